"""A place in an individual, and the children that changing it gives."""

from typing import NamedTuple

import numpy as np

from mgp.engine.interpreter import is_fixed
from mgp.engine.jit import helper
from mgp.engine.programs import Nodes, end_of, joined, on_edge, tree_at, tree_count, without
from mgp.search.features.builder import Builder, index_below, standing_in


class Child(NamedTuple):
    """Two programs: the trees that are as a parent had them, and those that are to be tuned."""

    kept: np.ndarray
    changed: np.ndarray


class Site(NamedTuple):
    """The subtree `nodes`, at `start` in one feature of a program."""

    program: np.ndarray
    feature: int
    start: int
    nodes: Nodes


@helper
def site_at(program: np.ndarray, feature: int, start: int) -> Site:
    tree = tree_at(program, feature)
    return Site(program, feature, start, tree[start : end_of(tree, start)])


@helper
def random_site(builder: Builder, program: np.ndarray) -> Site:
    feature = index_below(builder, tree_count(program))
    tree = tree_at(program, feature)
    start = index_below(builder, tree.size)
    while is_fixed(tree[start]):
        start = index_below(builder, tree.size)
    return site_at(program, feature, start)


@helper
def replaced(site: Site, nodes: Nodes) -> Child:
    """Put `nodes` at the site, on their own edge."""
    tree = tree_at(site.program, site.feature)
    changed = joined(joined(tree[: site.start], nodes), tree[site.start + site.nodes.size :])
    return Child(without(site.program, site.feature), changed)


@helper
def refilled(site: Site, nodes: Nodes) -> Child:
    """Put `nodes` at the site, on the edge that was there."""
    return replaced(site, on_edge(nodes, float(site.nodes[0].weight), float(site.nodes[0].offset)))


@helper
def imitated(builder: Builder, site: Site, nodes: Nodes) -> Child:
    """Put `nodes` at the site, on the edge that disturbs the rest of the tree least."""
    return replaced(site, standing_in(builder, site.nodes, nodes) if site.start else nodes)

"""Blind variation: changes of shape, which tuning then makes the best of. `coefficients` are the parent's."""

import numpy as np

from mgp.engine.columns import summary_of
from mgp.engine.interpreter import is_fixed
from mgp.engine.jit import helper, refcount_free
from mgp.engine.programs import (
    argument_at,
    arity,
    call,
    head_size,
    joined,
    on_edge,
    plain,
    single,
    start_of,
    tree_at,
    tree_count,
    without,
)
from mgp.search.features.builder import (
    ADD,
    LOG,
    POWER,
    Builder,
    draw,
    fraction,
    from_zero,
    index_below,
    is_unary,
    normal,
    over,
    over_two,
    random_leaf,
    sprout,
    wrapped,
)
from mgp.search.features.site import Child, Site, imitated, random_site, refilled, replaced, site_at

# The ways to simplify at one node. At a root, the last two remove its tree.
_FIRST_ARGUMENT, _SECOND_ARGUMENT, _POWER_TO_LOG, _NO_OFFSET, _UNCENTRED, _REMOVED, _REMOVED_AND_RETUNED = range(7)
PRUNINGS_OF_A_NODE = 7


@helper
def add_sprout(builder: Builder, site: Site) -> Child:
    """Add a random feature, sometimes in place of an old one."""
    kept = site.program if fraction(builder) < 0.7 else without(site.program, site.feature)
    return Child(kept, sprout(builder, 1 + index_below(builder, 3)))


@helper
def wrap(builder: Builder, site: Site) -> Child:
    """Put a subtree under a random primitive."""
    return imitated(builder, site, wrapped(builder, site.nodes, fraction(builder) < 0.5))


@helper
def swap(builder: Builder, site: Site) -> Child:
    """Change an input to another, or a primitive to another with as many arguments."""
    nodes = site.nodes
    if nodes.size == 1:
        return refilled(site, random_leaf(builder))
    stock, argument = builder.unary if is_unary(nodes) else builder.binary, argument_at(nodes, 0)
    head = draw(builder, stock) if stock.program.size else plain(nodes[: head_size(nodes)])
    if not is_unary(nodes):
        return refilled(site, over_two(builder, head, argument, argument_at(nodes, 1)))
    if arity(head) == arity(nodes) == 1 and fraction(builder) < 0.5:
        return refilled(site, joined(head, argument))
    return imitated(builder, site, over(builder, head, argument, argument))


@helper
def hoist(builder: Builder, site: Site) -> Child:
    """Replace a primitive by one of its arguments, or failing that drop a feature."""
    for _ in range(3):
        if site.nodes.size > 1:
            return imitated(builder, site, argument_at(site.nodes, index_below(builder, arity(site.nodes))))
        site = random_site(builder, site.program)
    return Child(without(site.program, site.feature), site.nodes[:0])


@helper
def _is_centred_input(builder: Builder, site: Site) -> bool:
    return site.nodes.size == 1 and builder.uncentred[site.nodes[0].column] != site.nodes[0].column


@helper
def _uncentre(builder: Builder, site: Site) -> Child:
    return replaced(site, on_edge(from_zero(builder, site.nodes), float(site.nodes[0].weight), 0.0))


@helper
def toggle_offset(builder: Builder, site: Site) -> Child:
    """Give an edge an offset or take it away, or take away an input's centring."""
    top = site.nodes[0]
    if _is_centred_input(builder, site) and fraction(builder) < 0.5:
        return _uncentre(builder, site)
    return replaced(site, on_edge(site.nodes, float(top.weight), 0.0 if top.offset else normal(builder, 0.3)))


@refcount_free
def _strength(coefficients: np.ndarray, feature: int) -> float:
    total = 0.0
    for target in range(coefficients.shape[1]):
        total += abs(coefficients[feature, target])
    return total


@helper
def drop(builder: Builder, site: Site, coefficients: np.ndarray) -> Child:
    """Remove the weaker of two features. Sometimes the rest are then tuned together."""
    other = index_below(builder, len(coefficients))
    weaker = other if _strength(coefficients, other) < _strength(coefficients, site.feature) else site.feature
    rest = without(site.program, weaker)
    return Child(rest[:0], rest) if fraction(builder) < 0.2 else Child(rest, rest[:0])


@helper
def link(builder: Builder, program: np.ndarray, coefficients: np.ndarray) -> Child:
    """Put the fitted sum of some or all of the features under one primitive, as a link function."""
    count, target = len(coefficients), index_below(builder, coefficients.shape[1])
    wanted = count if fraction(builder) < 0.5 else 2 + index_below(builder, 2)
    terms = kept = program[:0]
    for feature in range(count):
        tree = tree_at(program, feature)
        if index_below(builder, count - feature) < wanted:
            scale = coefficients[feature, target] / summary_of(builder.engine, tree).spread
            terms, wanted = joined(terms, on_edge(tree, scale, 0.0)), wanted - 1
        else:
            kept = joined(kept, tree)
    while tree_count(terms) > 1:  # Pairing from the front keeps the sum shallow.
        terms = joined(terms[start_of(terms, 2) :], call(ADD, tree_at(terms, 0), tree_at(terms, 1)))
    return Child(kept, wrapped(builder, terms, False))


@helper
def pruned(builder: Builder, program: np.ndarray, number: int) -> Child:
    """Make the individual one step simpler, in the way of this number. The child is empty where that cannot be done."""
    start, way, feature = number // PRUNINGS_OF_A_NODE, number % PRUNINGS_OF_A_NODE, 0
    nothing = program[:0]
    if is_fixed(program[start]):
        return Child(nothing, nothing)
    while start >= tree_at(program, feature).size:
        start, feature = start - tree_at(program, feature).size, feature + 1
    site = site_at(program, feature, start)
    top = site.nodes[0]
    if way in (_FIRST_ARGUMENT, _SECOND_ARGUMENT) and way < arity(site.nodes):
        return imitated(builder, site, argument_at(site.nodes, way))
    if way == _POWER_TO_LOG and top.opcode == POWER and builder.allows[LOG]:  # A small exponent imitates a logarithm.
        return imitated(builder, site, joined(single(LOG, 0), argument_at(site.nodes, 0)))
    if way == _NO_OFFSET and top.offset:
        return replaced(site, on_edge(site.nodes, float(top.weight), 0.0))
    if way == _UNCENTRED and _is_centred_input(builder, site):
        return _uncentre(builder, site)
    if way in (_REMOVED, _REMOVED_AND_RETUNED) and not start:
        rest = without(program, feature)
        return Child(rest, nothing) if way == _REMOVED else Child(nothing, rest)
    return Child(nothing, nothing)

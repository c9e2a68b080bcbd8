"""Edits of trees and of lists of trees, each returning a new one."""

from collections.abc import Sequence
from typing import Any

from deap import gp

from mgp.operators.convention import Trees
from mgp.program.individual import Limits


def grafted(tree: gp.PrimitiveTree, start: int, nodes: Sequence[Any]) -> gp.PrimitiveTree:
    """Return the tree with `nodes` in place of the subtree at `start`."""
    return type(tree)([*tree[:start], *nodes, *tree[tree.searchSubtree(start).stop :]])


def replaced(trees: Trees, index: int, tree: Any, limits: Limits | None = None) -> Trees:
    """Return the trees with one replaced, unless the new one breaks the limits."""
    if limits and not limits.admit([tree]):
        return list(trees)
    return [*trees[:index], tree, *trees[index + 1 :]]


def without(trees: Trees, index: int) -> Trees:
    return trees[:index] + trees[index + 1 :]

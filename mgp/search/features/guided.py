"""Guided variation: the residual says what to add. `coefficients` are those of the parent's fit."""

import math
from typing import NamedTuple

import numpy as np

from mgp.engine.columns import summary_of
from mgp.engine.jit import helper
from mgp.engine.programs import Nodes, call, joined, on_edge, plain, tree_at, tree_count
from mgp.engine.screening import ADDED, ALONE, GATED, SCALED, screen, select_forward
from mgp.search.features.builder import (
    ADD,
    DIV,
    MUL,
    POWER,
    Builder,
    Library,
    constant,
    draw,
    fraction,
    from_zero,
    index_below,
    member,
    over,
    wrapped,
)
from mgp.search.features.site import Child, Site, replaced


class Suggestion(NamedTuple):
    """``step * (tree - mean)`` is the change that best explains the residual."""

    tree: Nodes
    mean: float
    step: float


@helper
def suggest(builder: Builder, library: Library, site: Site, coefficients: np.ndarray, use: int) -> Suggestion:
    engine, feature = builder.engine, site.feature
    index, step = screen(engine, site.program, coefficients, feature, site.start, use, library.columns, builder.state)
    summary, spread = library.summaries[index], summary_of(engine, tree_at(site.program, feature)).spread
    return Suggestion(member(library.trees, index), float(summary.mean), step * spread / summary.spread)


@helper
def _suggest_any(builder: Builder, site: Site, coefficients: np.ndarray, use: int) -> Suggestion:
    library = builder.shapes if fraction(builder) < builder.shaped_share else builder.inputs
    return suggest(builder, library, site, coefficients, use)


@helper
def _tempered(step: float, most: float) -> float:
    """Keep a first-order step within the range where it means something, and off zero."""
    return max(-most, min(most, step)) if step and math.isfinite(step) else 0.01


@helper
def add_feature(builder: Builder, site: Site, coefficients: np.ndarray) -> Child:
    """Add the library tree that best explains the residual. A bare input sometimes goes under a random primitive."""
    tree = _suggest_any(builder, site, coefficients, ALONE).tree
    return Child(site.program, wrapped(builder, tree, False) if tree.size == 1 and fraction(builder) < 0.4 else tree)


@helper
def add_product(builder: Builder, site: Site, coefficients: np.ndarray) -> Child:
    """Add the product of a subtree and the library tree that makes it best explain the residual."""
    tree, mean, _ = _suggest_any(builder, site, coefficients, GATED)
    offset = (-mean if mean else 1e-3) if fraction(builder) < 0.6 else 0.0
    return Child(site.program, call(MUL, site.nodes, on_edge(tree, 1.0, offset)))


@helper
def insert_term(builder: Builder, site: Site, coefficients: np.ndarray) -> Child:
    """Replace a subtree t by ``t + step * c``, with the best library tree c."""
    tree, mean, step = _suggest_any(builder, site, coefficients, ADDED)
    top, step = site.nodes[0], _tempered(step, 2.0)
    weight = top.weight if top.weight else 1.0
    total = call(ADD, plain(site.nodes), on_edge(tree, step / weight, 0.0))
    return replaced(site, on_edge(total, weight, top.offset - step * mean if top.offset else 0.0))


@helper
def insert_factor(builder: Builder, site: Site, coefficients: np.ndarray) -> Child:
    """Replace a subtree t by ``t * (1 + step * c)``, with the best library tree c, or in a law by ``t * f(c)``."""
    tree, mean, step = _suggest_any(builder, site, coefficients, SCALED)
    if builder.natural and builder.unary.program.size and tree.size == 1:
        factor = over(builder, draw(builder, builder.unary), from_zero(builder, tree), tree)
    else:
        factor = on_edge(tree, _tempered(step, 1.0), 1 - _tempered(step, 1.0) * mean)
    return replaced(site, call(MUL, site.nodes, factor))


@helper
def insert_power(builder: Builder, site: Site, coefficients: np.ndarray) -> Child:
    """Replace a subtree t by ``t * x ** p``. Along p that moves as ``t * log x``, so logarithms are screened."""
    logarithm, _, step = suggest(builder, builder.logarithms, site, coefficients, SCALED)
    base = logarithm[1:]
    if builder.allows[POWER] and fraction(builder) < 0.5:
        return replaced(site, call(MUL, site.nodes, call(POWER, base, constant(builder, _tempered(step, 3.0)))))
    return replaced(site, call(DIV if step < 0 and builder.allows[DIV] else MUL, site.nodes, base))


@helper
def cross_forward(builder: Builder, first: np.ndarray, second: np.ndarray) -> Child:
    """StageXO with every coefficient refitted at each pick, and a number of features that may move by one."""
    pool, kept = joined(first, second), first[:0]
    most = max(1, tree_count(first) + index_below(builder, 3) - 1)
    # Selection stops at a gain that noise could bring.
    for pick in select_forward(builder.engine, pool, most, 2 / builder.engine.table.weights.size):
        kept = joined(kept, tree_at(pool, pick))
    return Child(kept, first[:0])

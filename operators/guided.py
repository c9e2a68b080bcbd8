"""The default search's guided variation: the residual says what to add."""

import math
from random import Random

from mgp.engine.evaluator import Evaluator
from mgp.engine.library import Library
from mgp.engine.screening import Use
from mgp.operators.builder import Builder, on_edge
from mgp.operators.convention import GLOBAL_RANDOM, Trees, crossover, mutation
from mgp.operators.site import Site
from mgp.program.individual import Individual
from mgp.program.tree import Tree


@mutation
def mut_add_feature(individual: Individual, builder: Builder, library: Library, rng: Random = GLOBAL_RANDOM) -> Trees:
    """Add the library tree that best explains the residual. A bare input sometimes goes under a random primitive."""
    nodes = library.suggest(individual, 0, 0, Use.ALONE, rng).tree[:]
    if len(nodes) == 1 and rng.random() < 0.4:
        nodes = builder.over(rng.choice(builder.drawn), nodes, 0, rng)
    return [*individual, Tree(nodes)]


@mutation
def mut_add_product(individual: Individual, builder: Builder, library: Library, rng: Random = GLOBAL_RANDOM) -> Trees:
    """Add the product of a subtree and the library tree that makes it best explain the residual."""
    site = Site.at_random(individual, rng)
    tree, mean, _ = library.suggest(individual, site.feature, site.start, Use.GATED, rng)
    offset = (-mean or 1e-3) if rng.random() < 0.6 else 0.0
    return [*individual, Tree([builder.functions["mul"], *site.nodes, *on_edge(tree, 1.0, offset)])]


@mutation
def mut_insert_term(individual: Individual, builder: Builder, library: Library, rng: Random = GLOBAL_RANDOM) -> Trees:
    """Replace a subtree t by ``t + step * c``, with the best library tree c."""
    site = Site.at_random(individual, rng)
    tree, mean, step = library.suggest(individual, site.feature, site.start, Use.ADDED, rng)
    weight, offset, step = site.top.weight or 1.0, site.top.offset, _tempered(step, 2)
    top = builder.functions["add"].with_edge(weight, offset - step * mean if offset else 0.0)
    return site.replaced_by([top, *on_edge(site.nodes), *on_edge(tree, step / weight)])


@mutation
def mut_insert_factor(individual: Individual, builder: Builder, library: Library, rng: Random = GLOBAL_RANDOM) -> Trees:
    """Replace a subtree t by ``t * (1 + step * c)``, with the best library tree c, or in a law by ``t * f(c)``."""
    site = Site.at_random(individual, rng)
    tree, mean, step = library.suggest(individual, site.feature, site.start, Use.SCALED, rng)
    if builder.natural and builder.unary and len(tree) == 1:
        factor = builder.over(rng.choice(builder.unary), builder.from_zero(tree), 0, rng)
    else:
        factor = on_edge(tree, _tempered(step, 1), 1 - _tempered(step, 1) * mean)
    return site.replaced_by([builder.functions["mul"], *site.nodes, *factor])


@mutation
def mut_insert_power(individual: Individual, builder: Builder, library: Library, rng: Random = GLOBAL_RANDOM) -> Trees:
    """Replace a subtree t by ``t * x ** p``. Along p that moves as ``t * log x``, so the library holds logarithms."""
    site, functions = Site.at_random(individual, rng), builder.functions
    (_, base), _, step = library.suggest(individual, site.feature, site.start, Use.SCALED, rng)
    if "power" in functions and rng.random() < 0.5:
        exponent = builder.one.with_edge(_tempered(step, 3))
        return site.replaced_by([functions["mul"], *site.nodes, functions["power"], base, exponent])
    return site.replaced_by([functions["div" if step < 0 and "div" in functions else "mul"], *site.nodes, base])


def _tempered(step: float, most: float) -> float:
    """Keep a first-order step within the range where it means something, and off zero."""
    return max(-most, min(most, step)) if step and math.isfinite(step) else 0.01


@crossover
def cx_forward(first: Trees, second: Trees, evaluator: Evaluator, rng: Random = GLOBAL_RANDOM) -> Trees:
    """StageXO with every coefficient refitted at each pick, and a number of features that may move by one."""
    pool = list({tree.code: tree for tree in [*first, *second]}.values())
    return evaluator.select_forward(pool, max(1, len(first) + rng.randint(-1, 1)))

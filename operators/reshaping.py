"""The default search's blind mutations: changes of shape, which tuning then makes the best of."""

from random import Random

import numpy as np

from mgp.operators.builder import Builder, Nodes, is_unary, on_edge
from mgp.operators.convention import GLOBAL_RANDOM, Trees, mutation
from mgp.operators.editing import without
from mgp.operators.site import Site
from mgp.program.individual import Individual
from mgp.program.tree import Tree


@mutation
def mut_sprout(individual: Trees, builder: Builder, rng: Random = GLOBAL_RANDOM) -> Trees:
    """Add a random feature, sometimes in place of an old one."""
    kept = individual if rng.random() < 0.7 else without(individual, rng.randrange(len(individual)))
    return [*kept, Tree(builder.sprout(rng.randint(1, 3), rng))]


@mutation
def mut_wrap(individual: Trees, builder: Builder, rng: Random = GLOBAL_RANDOM) -> Trees:
    """Put a subtree under a random primitive."""
    site = Site.at_random(individual, rng)
    return site.imitated_by(builder.over(rng.choice(builder.drawn), site.nodes, rng.randrange(2), rng), builder)


@mutation
def mut_swap(individual: Trees, builder: Builder, rng: Random = GLOBAL_RANDOM) -> Trees:
    """Change an input to another, or a primitive to another with as many arguments."""
    site = Site.at_random(individual, rng)
    if not site.top.arity:
        return site.refilled_by(builder.leaf(rng))
    if not is_unary(site.top):
        return site.refilled_by(builder.join(rng.choice(builder.binary or [site.top]), site.arguments, rng))
    function, argument = rng.choice(builder.unary or [site.top]), site.arguments[0]
    if function.arity == site.top.arity == 1 and rng.random() < 0.5:
        return site.refilled_by([function, *argument])
    return site.imitated_by(builder.over(function, argument, 0, rng), builder)


@mutation
def mut_hoist(individual: Trees, builder: Builder, rng: Random = GLOBAL_RANDOM) -> Trees:
    """Replace a primitive by one of its arguments, or failing that drop a feature."""
    for _ in range(3):
        site = Site.at_random(individual, rng)
        if site.top.arity:
            return site.imitated_by(rng.choice(site.arguments), builder)
    return without(individual, site.feature)


@mutation
def mut_offset(individual: Trees, builder: Builder, rng: Random = GLOBAL_RANDOM) -> Trees:
    """Give an edge an offset or take it away, or take away an input's centring."""
    site = Site.at_random(individual, rng)
    top = site.top
    if not top.arity and top.symbol.column in builder.uncentred and rng.random() < 0.5:
        return site.replaced_by(on_edge(builder.from_zero(site.nodes), top.weight))
    return site.replaced_by(on_edge(site.nodes, top.weight, 0.0 if top.offset else rng.gauss(0, 0.3)))


@mutation
def mut_drop(individual: Individual, rng: Random = GLOBAL_RANDOM) -> Trees:
    """Remove the weaker of two features. Sometimes the rest are then tuned together."""
    kept = without(individual, min(rng.choices(range(len(individual)), k=2), key=individual.coefficients.__getitem__))
    return _to_be_tuned(kept) if rng.random() < 0.2 else kept


@mutation
def mut_link(individual: Individual, builder: Builder, rng: Random = GLOBAL_RANDOM) -> Trees:
    """Put the fitted sum of some or all of the features under one primitive, as a link function."""
    count = len(individual) if rng.random() < 0.5 else rng.randint(2, 3)
    order, coefficients = rng.sample(range(len(individual)), len(individual)), rng.choice(individual.fit.coefficients.T)
    total = fitted_sum([individual[index] for index in order[:count]], coefficients[order[:count]], builder)
    linked = Tree(builder.over(rng.choice(builder.drawn), total, 0, rng))
    return [*(individual[index] for index in order[count:]), linked]


def fitted_sum(trees: Trees, coefficients: np.ndarray, builder: Builder) -> Nodes:
    """Return one subtree that adds the trees up, given the coefficients of their standardised outputs."""
    scales = coefficients / [builder.evaluator.summary(tree).spread for tree in trees]
    terms = list(map(on_edge, trees, scales.tolist()))
    while len(terms) > 1:  # Pairing from the front keeps the sum shallow.
        terms = [*terms[2:], [builder.functions["add"], *terms[0], *terms[1]]]
    return terms[0]


def prunings(individual: Individual, builder: Builder) -> list[Trees]:
    """List every way to make the individual one step simpler, and also the individual to be tuned as a whole."""
    found = [without(individual, feature) for feature in range(len(individual))]
    found += [_to_be_tuned(trees) for trees in [*found, individual]]
    for site in (
        Site(individual, feature, start) for feature, tree in enumerate(individual) for start in range(len(tree))
    ):
        top = site.top
        found += [site.imitated_by(nodes, builder) for nodes in site.arguments]
        if top.name == "power" and "log" in builder.functions:  # A small exponent imitates a logarithm.
            found.append(site.imitated_by([builder.functions["log"], *site.arguments[0]], builder))
        if top.offset:
            found.append(site.replaced_by(on_edge(site.nodes, top.weight)))
        if not top.arity and top.symbol.column in builder.uncentred:
            found.append(site.replaced_by(on_edge(builder.from_zero(site.nodes), top.weight)))
    return found


def _to_be_tuned(trees: Trees) -> Trees:
    return [Tree(tree) for tree in trees]

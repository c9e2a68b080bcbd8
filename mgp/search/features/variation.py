"""The one kernel through which the toolbox's steps reach every operator."""

import numpy as np
from numba import types

from mgp.engine.jit import DOUBLE_ROWS, helper, kernel
from mgp.engine.programs import height, joined, tree_count
from mgp.engine.workspace import PROGRAM
from mgp.search.features.builder import BUILDER, Builder, fraction, index_below, sprout, weighted_index
from mgp.search.features.guided import add_feature, add_product, cross_forward, insert_factor, insert_power, insert_term
from mgp.search.features.reshaping import add_sprout, drop, hoist, link, pruned, swap, toggle_offset, wrap
from mgp.search.features.site import Child, random_site

CREATE, MATE, MUTATE, PRUNE = range(4)
# In the order of `Builder.mutation_chances`, and named as in `Tuning`
MUTATIONS = (
    *("drop", "sprout", "wrap", "swap", "hoist", "offset", "link"),
    *("add_feature", "add_product", "insert_term", "insert_factor", "insert_power"),
)
_DROP, _SPROUT, _WRAP, _SWAP, _HOIST, _OFFSET, _LINK, _ADD_FEATURE, _ADD_PRODUCT, _TERM, _FACTOR, _POWER = range(12)


@helper
def _create(builder: Builder, nothing: np.ndarray) -> Child:
    trees = nothing
    for _ in range(max(1, index_below(builder, 4))):
        trees = joined(trees, sprout(builder, 2))
    return Child(nothing, trees)


@helper
def _mutate(builder: Builder, program: np.ndarray, coefficients: np.ndarray) -> Child:
    mutation, site = weighted_index(builder, builder.mutation_chances), random_site(builder, program)
    if mutation == _DROP:
        return drop(builder, site, coefficients)
    if mutation == _SPROUT:
        return add_sprout(builder, site)
    if mutation == _WRAP:
        return wrap(builder, site)
    if mutation == _SWAP:
        return swap(builder, site)
    if mutation == _HOIST:
        return hoist(builder, site)
    if mutation == _OFFSET:
        return toggle_offset(builder, site)
    if mutation == _LINK:
        return link(builder, program, coefficients)
    if mutation == _ADD_FEATURE:
        return add_feature(builder, site, coefficients)
    if mutation == _ADD_PRODUCT:
        return add_product(builder, site, coefficients)
    if mutation == _TERM:
        return insert_term(builder, site, coefficients)
    if mutation == _FACTOR:
        return insert_factor(builder, site, coefficients)
    return insert_power(builder, site, coefficients)


@kernel(BUILDER, types.int64, PROGRAM, DOUBLE_ROWS, PROGRAM, types.int64)
def vary(
    builder: Builder, step: int, parent: np.ndarray, coefficients: np.ndarray, other: np.ndarray, seed: int
) -> tuple[np.ndarray, int, int, int]:
    """Return the first four fields of a `FlatIndividual`. To `PRUNE`, the `seed` is the number of the pruning."""
    builder.state[0] = seed
    builder.natural = fraction(builder) < builder.natural_share
    if step == CREATE:
        child = _create(builder, parent[:0])
    elif step == MATE:
        child = cross_forward(builder, parent, other)
    elif step == MUTATE:
        child = _mutate(builder, parent, coefficients)
    else:
        child = pruned(builder, parent, seed)
    program = joined(child.kept, child.changed)
    return program, child.kept.size, tree_count(program), height(child.changed)

"""Random choices that trees, genes and graphs share."""

import numpy as np
from numpy import uint64

from mgp.baselines.layout import BRANCHES, LEAVES, Record
from mgp.engine.jit import inlined, refcount_free
from mgp.engine.splitmix import below


@inlined
def _any_choice(among: int, wanted: int, settings: Record, state: np.ndarray) -> np.uint64:
    first, count = settings.first_choice[among, uint64(wanted)], settings.n_choices[among, uint64(wanted)]
    return uint64(first + below(state, count))


@inlined
def any_leaf(wanted: int, settings: Record, state: np.ndarray) -> int:
    """Draw a terminal of the `wanted` type. If it has none, draw a function that starts one of its smallest trees."""
    choice = _any_choice(LEAVES, wanted, settings, state)
    return settings.choice_symbols[choice] + below(state, settings.choice_sizes[choice])


@inlined
def any_function(wanted: int, settings: Record, state: np.ndarray) -> int:
    """Draw a function of the `wanted` type, or a leaf if it has none."""
    if not settings.n_choices[BRANCHES, uint64(wanted)]:
        return any_leaf(wanted, settings, state)
    return settings.choice_symbols[_any_choice(BRANCHES, wanted, settings, state)]


@inlined
def any_symbol(wanted: int, settings: Record, state: np.ndarray) -> int:
    return any_function(wanted, settings, state) if below(state, 2) else any_leaf(wanted, settings, state)


@refcount_free
def stand_in(symbol: int, among: int, wanted: int, settings: Record) -> int:
    """Return the symbol of the `wanted` type that one of another type is always read as."""
    choice = settings.first_choice[among, wanted] + symbol % settings.n_choices[among, wanted]
    return settings.choice_symbols[choice] + symbol % settings.choice_sizes[choice]


@refcount_free
def ramped_depths(settings: Record, state: np.ndarray) -> tuple[int, int]:
    """Draw the depths between which a new tree's leaves lie, for Koza's ramped half-and-half. A root has depth 0."""
    deepest = settings.min_depth + below(state, settings.max_depth - settings.min_depth + 1)
    return (deepest if below(state, 2) else min(1, deepest)), deepest


@inlined
def symbol_at(depth: int, wanted: int, leaf_depths: tuple[int, int], settings: Record, state: np.ndarray) -> int:
    shallowest, deepest = leaf_depths
    if depth >= deepest:
        return any_leaf(wanted, settings, state)
    return any_function(wanted, settings, state) if depth < shallowest else any_symbol(wanted, settings, state)


@refcount_free
def gap(log_miss: float, draw: float) -> int:
    """Turn a uniform draw into the number of places before the next hit, given the log of the chance to miss one."""
    return int(min(np.log(1 - draw) / log_miss, 1e9)) if log_miss < 0 else 10**9

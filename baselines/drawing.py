"""Random choices that trees, genes and graphs share."""

import numpy as np

from mgp.baselines.functions import FIRST_TERMINAL
from mgp.baselines.layout import Record
from mgp.engine.jit import lean
from mgp.engine.splitmix import below


@lean
def any_function(settings: Record, state: np.ndarray) -> int:
    return settings.functions[below(state, settings.n_functions)]


@lean
def any_terminal(settings: Record, state: np.ndarray) -> int:
    """Draw a variable half of the time, and otherwise a constant, if there are any."""
    is_constant = below(state, 2) * (settings.n_constants > 0)
    choices = settings.n_constants if is_constant else settings.n_variables
    return FIRST_TERMINAL + is_constant * settings.n_variables + below(state, choices)


@lean
def any_symbol(settings: Record, state: np.ndarray) -> int:
    return any_function(settings, state) if below(state, 2) else any_terminal(settings, state)


@lean
def ramped_depths(settings: Record, state: np.ndarray) -> tuple[int, int]:
    """Draw the depths between which a new tree's leaves lie, for Koza's ramped half-and-half. A root has depth 0."""
    deepest = settings.min_depth + below(state, settings.max_depth - settings.min_depth + 1)
    return (deepest if below(state, 2) else min(1, deepest)), deepest


@lean
def symbol_at(depth: int, leaf_depths: tuple[int, int], settings: Record, state: np.ndarray) -> int:
    shallowest, deepest = leaf_depths
    if depth >= deepest:
        return any_terminal(settings, state)
    return any_function(settings, state) if depth < shallowest else any_symbol(settings, state)


@lean
def gap(log_miss: float, draw: float) -> int:
    """Turn a uniform draw into the number of places before the next hit, given the log of the chance to miss one."""
    return int(min(np.log(1 - draw) / log_miss, 1e9)) if log_miss < 0 else 10**9

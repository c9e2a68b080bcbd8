"""Semi-dynamic ε-lexicase selection (La Cava, Helmuth, Spector and Moore, 2019)."""

import numpy as np
from numba import types

from mgp.engine.jit import FLOAT_ROWS, FLOATS, INDICES, kernel, lean
from mgp.engine.splitmix import below

_WORST = np.finfo(np.float32).max / 4  # Leaves room to add ε.


def lexicase(errors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Pick `count` rows of `errors`, which has a row for each individual and a column for each case."""
    with np.errstate(over="ignore"):
        by_case = np.ascontiguousarray(np.fmin(errors, _WORST).T, np.float32)
    # ε is each case's median absolute deviation over the whole population.
    epsilon = _row_medians(np.abs(by_case - _row_medians(by_case)[:, None]))
    chosen = np.empty(count, np.int64)
    _select(by_case, epsilon, np.array([seed], np.uint64), np.arange(len(by_case)), np.arange(len(errors)), chosen)
    return chosen


def _row_medians(rows: np.ndarray) -> np.ndarray:
    # NumPy's sort uses vector instructions, which makes it several times faster than its `median`.
    ordered, count = np.sort(rows, axis=1), rows.shape[1]
    return (ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2


@lean
def _keep_near_best(errors: np.ndarray, epsilon: float, pool: np.ndarray) -> int:
    """Move those within ε of the pool's best to its front, and count them."""
    best = errors[pool[0]]
    for candidate in pool:
        best = min(best, errors[np.uint64(candidate)])
    kept = 0
    for candidate in pool:
        pool[np.uint64(kept)] = candidate
        kept += errors[np.uint64(candidate)] <= best + epsilon
    return kept


@kernel(FLOAT_ROWS, FLOATS, types.uint64[::1], INDICES, INDICES, INDICES)
def _select(
    errors: np.ndarray, epsilon: np.ndarray, state: np.ndarray, cases: np.ndarray, pool: np.ndarray, chosen: np.ndarray
) -> None:
    for pick in range(chosen.size):
        for candidate in range(pool.size):
            pool[candidate] = candidate
        remaining = pool.size
        for step in range(cases.size):
            # The cases are shuffled only as far as they are read.
            other = step + below(state, cases.size - step)
            cases[step], cases[other] = cases[other], cases[step]
            remaining = _keep_near_best(errors[cases[step]], epsilon[cases[step]], pool[:remaining])
            if remaining == 1:
                break
        chosen[pick] = pool[below(state, remaining)]

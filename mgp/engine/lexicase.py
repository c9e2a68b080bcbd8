"""Semi-dynamic ε-lexicase selection (La Cava, Helmuth, Spector and Moore, 2019)."""

from typing import NamedTuple

import numpy as np
from numba import types
from numpy import uint64

from mgp.engine.bits import WORD, count_bits, lowest_bit, pack
from mgp.engine.jit import FLOAT_ROWS, FLOATS, INDICES, kernel, refcount_free
from mgp.engine.splitmix import below

_WORST = np.finfo(np.float32).max / 4  # Leaves room to add ε.


class _Cases(NamedTuple):
    """Each field has a row or a value for each case."""

    errors: np.ndarray
    epsilon: np.ndarray  # The median absolute deviation over the whole population
    best: np.ndarray  # The set of those with the least error
    near_best: np.ndarray  # The set of those within ε of it
    is_pass_or_fail: np.ndarray  # All others tie, so the case cannot tell apart a pool without one of the best.


_WORDS, _SETS = types.uint64[::1], types.uint64[:, ::1]
_CASES = types.NamedTuple([FLOAT_ROWS, FLOATS, _SETS, _SETS, types.boolean[::1]], _Cases)


def lexicase(errors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Pick `count` rows of `errors`, which has a row for each individual and a column for each case."""
    chosen, everyone = np.empty(count, np.int64), pack(np.ones((1, len(errors)), bool))[0]
    _select(_prepare(errors), everyone, np.array([seed], uint64), chosen)
    return chosen


def _row_medians(rows: np.ndarray) -> np.ndarray:
    # NumPy's sort uses vector instructions, which makes it several times faster than its `median`.
    ordered, count = np.sort(rows, axis=1), rows.shape[1]
    return (ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2


def _prepare(errors: np.ndarray) -> _Cases:
    with np.errstate(over="ignore"):
        by_case = np.ascontiguousarray(np.fmin(errors, _WORST).T, np.float32)
    epsilon = _row_medians(np.abs(by_case - _row_medians(by_case)[:, None]))
    least = by_case.min(axis=1, keepdims=True)
    is_best = by_case == least
    is_pass_or_fail = (is_best | (by_case == by_case.max(axis=1, keepdims=True))).all(axis=1)
    return _Cases(by_case, epsilon, pack(is_best), pack(by_case <= least + epsilon[:, None]), is_pass_or_fail)


@refcount_free
def _overlap(first: np.ndarray, second: np.ndarray) -> bool:
    shared = uint64(0)
    for word in range(first.size):
        shared |= first[word] & second[word]
    return shared != 0


@refcount_free
def _keep_members(pool: np.ndarray, members: np.ndarray) -> int:
    kept = 0
    for word in range(pool.size):
        pool[word] &= members[word]
        kept += count_bits(pool[word])
    return kept


@refcount_free
def _list_members(pool: np.ndarray, out: np.ndarray) -> int:
    count = 0
    for word in range(pool.size):
        bits = pool[word]
        while bits:
            out[uint64(count)] = word * WORD + lowest_bit(bits)
            bits &= bits - uint64(1)
            count += 1
    return count


@refcount_free
def _keep_near_best(errors: np.ndarray, epsilon: float, pool: np.ndarray) -> int:
    """Move those within ε of the pool's best to its front, and count them."""
    best = errors[pool[0]]
    for candidate in pool:
        best = min(best, errors[uint64(candidate)])
    kept = 0
    for candidate in pool:
        pool[uint64(kept)] = candidate
        kept += errors[uint64(candidate)] <= best + epsilon
    return kept


@refcount_free
def _pick(cases: _Cases, order: np.ndarray, pool: np.ndarray, listed: np.ndarray, state: np.ndarray) -> int:
    """Filter the set `pool` by each case in turn, and draw one of those that are left.

    It stays a set, filtered 64 individuals at a time, for as long as no case needs their errors to be read.
    """
    remaining, is_listed = listed.size, False
    for step in range(order.size):
        # The cases are shuffled only as far as they are read.
        other = step + below(state, order.size - step)
        order[step], order[other] = order[other], order[step]
        case = order[step]
        if not is_listed and _overlap(pool, cases.best[case]):
            remaining = _keep_members(pool, cases.near_best[case])
        elif is_listed or not cases.is_pass_or_fail[case]:
            if not is_listed:
                remaining, is_listed = _list_members(pool, listed), True
            remaining = _keep_near_best(cases.errors[case], cases.epsilon[case], listed[:remaining])
        if remaining == 1:
            break
    if not is_listed:
        _list_members(pool, listed)
    return listed[below(state, remaining)]


@kernel(_CASES, _WORDS, _WORDS, INDICES)
def _select(cases: _Cases, everyone: np.ndarray, state: np.ndarray, chosen: np.ndarray) -> None:
    n_cases, size = cases.errors.shape
    order, listed, pool = np.arange(n_cases), np.empty(size, np.int64), np.empty_like(everyone)
    for pick in range(chosen.size):
        for word in range(pool.size):
            pool[word] = everyone[word]
        chosen[pick] = _pick(cases, order, pool, listed, state)

"""A user's initialisation, crossover or mutation written in Numba, and the functions that it may call.

Such a step takes its parents as arrays of symbols, and then the run's settings. It returns the child's array.
"""

import inspect
import random
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.core.errors import TypingError

from mgp.baselines.layout import CREATE, MATE, MUTATE, ROOT_TYPE, SYMBOL, Record, arity, copy, fits
from mgp.baselines.trees import MAX_DEPTH, grow, subtree_end, wanted_type
from mgp.engine.jit import helper, kernel, refcount_free

__all__ = ["ROOT_TYPE", "arity", "fits", "random_tree", "subtree_end", "wanted_type"]


@helper
def random_tree(wanted: int, depth: int, settings: Record) -> np.ndarray:
    """Grow a tree of the `wanted` type to at most this depth, and shallower if it would be too long."""
    tree, state = np.empty(settings.max_length, SYMBOL), np.empty(1, np.uint64)
    state[0] = random.getrandbits(64)
    length, deepest = 0, min(max(depth, 0), MAX_DEPTH)
    while not length and deepest >= 0:
        length = grow(tree, wanted, (0, deepest), settings, state)
        deepest -= 1
    return tree[:length]


@kernel(types.uint32)
def seed_numba(seed: int) -> None:
    """Seed the generators that `random` and `numpy.random` stand for in compiled code."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


@refcount_free
def _store(child: np.ndarray, parent: np.ndarray, out: np.ndarray) -> int:
    return copy(child, out) if child.size <= out.size else copy(parent, out)


@cache
def as_step(name: str, function: Any) -> Any:
    """Compile a step with the signature that the loops call. It may edit the copies that it gets."""

    def create(out: np.ndarray, settings: Record, state: np.ndarray) -> int:
        return _store(function(settings), out[:0], out)

    def mate(first: np.ndarray, second: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray) -> int:
        return _store(function(first.copy(), second.copy(), settings), first, out)

    def mutate(parent: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray) -> int:
        return _store(function(parent.copy(), settings), parent, out)

    step, signature, takes = {
        "create": (create, CREATE, ["settings"]),
        "mate": (mate, MATE, ["first", "second", "settings"]),
        "mutate": (mutate, MUTATE, ["tree", "settings"]),
    }[name]
    # For these two slips, Numba's own error is pages long and points into this file.
    misfit = TypeError(f"In Numba, {function.__name__} must take ({', '.join(takes)}) and return one child's array")
    try:
        inspect.signature(function.py_func).bind(*takes)
    except TypeError:
        raise misfit from None
    try:
        return numba.njit(signature)(step)
    except TypingError:
        if any(not isinstance(each.return_type, types.Array) for each in function.nopython_signatures):
            raise misfit from None
        raise

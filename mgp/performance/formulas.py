"""How short and how common the formulas are, over AND, OR, NAND and NOR, for every function of four inputs.

A function is the 16-bit number whose bit r is its output on row r. The AND of two functions is then the intersection of
two sets of rows, so a sum over supersets turns "every pair of operands" into a plain product.
"""

from functools import cache

import numpy as np

from mgp.problems.problem import input_rows

INPUTS = 4
ROW_BITS = 1 << np.arange(2**INPUTS)
_FUNCTIONS = 2 ** len(ROW_BITS)
_VARIABLES = ROW_BITS @ input_rows(INPUTS)


@cache
def smallest_sizes() -> np.ndarray:
    """The fewest gates in a formula for each function."""
    sizes = np.full(_FUNCTIONS, -1)
    operands: list[np.ndarray] = []  # The superset sums of the functions of each size
    sizes[_VARIABLES] = 0
    while (sizes < 0).any():
        # NAND and NOR make negation free, but for that of a lone variable.
        newest = np.where(sizes == len(operands), 1, 0)
        operands.append(_over_supersets(np.array([newest, newest[::-1]]), 1))
        pairs = np.einsum("s...,s...->...", operands, operands[::-1])
        sizes[(_through_gates(pairs) > 0) & (sizes < 0)] = len(operands)
    return sizes


@cache
def within(gates: int) -> np.ndarray:
    """The functions that have a formula of at most so many gates."""
    return np.flatnonzero(smallest_sizes() <= gates)


@cache
def chances(depth: int) -> np.ndarray:
    """The chance that a random full tree of this depth computes each function."""
    if not depth:
        return np.bincount(_VARIABLES, minlength=_FUNCTIONS) / INPUTS
    below = chances(depth - 1)
    return np.maximum(_through_gates(_over_supersets(np.array([below, below[::-1]]), 1) ** 2) / 4, 0)


def _through_gates(pairs: np.ndarray) -> np.ndarray:
    """Total the four gates' outputs. `pairs` has the superset sums of the operands, then of their negations."""
    conjunctions = _over_supersets(pairs, -1).sum(axis=0)  # AND, and NOR as the AND of negations
    return conjunctions + conjunctions[::-1]  # Reversing the order negates every function.


def _over_supersets(weights: np.ndarray, sign: int) -> np.ndarray:
    """Add to each function's weight those of the functions that it implies. A `sign` of -1 undoes that."""
    for _ in ROW_BITS:
        without, within = weights[:, ::2], weights[:, 1::2]
        weights = np.hstack([without + sign * within, within])
    return weights

"""How short and how common the formulas are, over a system's gates, for every function of four inputs.

A function is the 16-bit number whose bit r is its output on row r. A gate acts on each row alone, so one change of
basis for each row turns "every pair of operands" into a plain product. For AND that is the sum over supersets, and for
XOR the Walsh transform.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from mgp.performance.gates import Gates
from mgp.problems.problem import input_rows

INPUTS = 4
ROW_BITS = 1 << np.arange(2**INPUTS)
_PARTNERS = 2048  # The commonest functions, which stand for all that a random subtree may compute
_FUNCTIONS = 2 ** len(ROW_BITS)
_VARIABLES = ROW_BITS @ input_rows(INPUTS)


class _Operation(NamedTuple):
    """A gate of two operands. Its changes of basis are each (rows, 2, 2)."""

    share: float  # Of the nodes of a random tree
    masks: np.ndarray  # (2, 2): for each pair of operand values, the rows on which the gate gives 1
    left: np.ndarray
    right: np.ndarray
    output: np.ndarray


@cache
def smallest_sizes(gates: Gates) -> np.ndarray:
    """The fewest gates in a formula for each function. One that has no formula gets one more than any that has."""
    operations, sizes = _operations(gates), np.where(_leaves(gates) > 0, 0, -1)
    lefts: list[list[np.ndarray]] = []  # For each size, its functions as the operands of each operation
    rights: list[list[np.ndarray]] = []
    while (sizes < 0).any() and len(lefts) <= 2 * sizes.max():
        newest = np.where(sizes == len(lefts), 1.0, 0.0)
        lefts.append([_by_rows(each.left, newest) for each in operations])
        rights.append([_by_rows(each.right, newest) for each in operations])
        for index, each in enumerate(operations):
            pairs = np.sum([a[index] * b[index] for a, b in zip(lefts, rights[::-1], strict=True)], axis=0)
            sizes[(_by_rows(each.output, pairs) > 0.5) & (sizes < 0)] = len(lefts)
    return np.where(sizes < 0, sizes.max() + 1, sizes)


@cache
def within(gates: Gates, size: int) -> np.ndarray:
    """The functions that have a formula of at most so many gates."""
    return np.flatnonzero(smallest_sizes(gates) <= size)


@cache
def chances(gates: Gates, depth: int) -> np.ndarray:
    """The chance that a random full tree of this depth computes each function."""
    if not depth:
        return _leaves(gates)
    below, total = chances(gates, depth - 1), np.zeros(_FUNCTIONS)
    for each in _operations(gates):
        total += each.share * _by_rows(each.output, _by_rows(each.left, below) * _by_rows(each.right, below))
    return np.maximum(total, 0)


@cache
def commonest(gates: Gates) -> tuple[np.ndarray, np.ndarray]:
    """All functions, commonest first, and their chances among random trees of depths 1 to 5."""
    mixed = np.mean([chances(gates, depth) for depth in range(1, 6)], axis=0)
    # Renaming inputs gives equally common functions, whose order must not hang on rounding.
    order = np.argsort(-mixed.round(12), kind="stable")
    return order.astype(np.uint16), mixed[order]


def repair_chances(gates: Gates, starts: np.ndarray, goal: int) -> np.ndarray:
    """The chance that a random gate, joining each of the functions `starts` to a random tree, gives `goal`."""
    partners, weights = (each[:_PARTNERS] for each in commonest(gates))
    total = np.zeros(len(starts))
    for each in _operations(gates):
        for masks in (each.masks, each.masks.T):
            with_zero, with_one = (
                (~starts & masks[0, bit] | starts & masks[1, bit]).astype(np.uint16) for bit in (0, 1)
            )
            open_rows, to_change = with_zero ^ with_one, with_zero ^ np.uint16(goal)
            able = to_change & open_rows == to_change
            total[able] += each.share / 2 * ((partners & open_rows[able, None] == to_change[able, None]) @ weights)
    return total


def _leaves(gates: Gates) -> np.ndarray:
    leaves = [*_VARIABLES, *(int(table) * (_FUNCTIONS - 1) for table in gates if len(table) == 1)]
    return np.bincount(leaves, minlength=_FUNCTIONS) / len(leaves)


@cache
def _operations(gates: Gates) -> list[_Operation]:
    forms = [list(_binary_forms(table)) for table in gates if len(table) > 1]
    return [
        _Operation(
            1 / len(forms) / len(own), np.tensordot(ROW_BITS, by_row, 1), *np.stack(list(map(_bases, by_row)), axis=1)
        )
        for own in forms
        for by_row in own
    ]


def _binary_forms(table: str) -> Iterator[np.ndarray]:
    """Yield a gate's (rows, 2, 2) outputs as a function of two operands.

    A unary gate ignores the second. A gate of three takes an input as one of them, in every possible way, since all
    triples of functions are too many.
    """
    outputs = np.array(list(table), int)
    if len(outputs) <= 4:
        yield np.broadcast_to(outputs.reshape(2, -1), (len(ROW_BITS), 2, 2))
    else:
        for place in range(3):
            for values in input_rows(INPUTS).T.astype(int):
                yield np.moveaxis(outputs.reshape(2, 2, 2), place, 0)[values]


def _bases(outputs: np.ndarray) -> np.ndarray:
    """Write a 2 × 2 table as ``offset + slope * outer(u, v)``, and return the three changes of basis that follow."""
    for offset, slope in ((0, 1), (1, -1), (0.5, -0.5)):
        product = (outputs - offset) / slope
        if product[0, 0] * product[1, 1] == product[0, 1] * product[1, 0]:
            break
    row, column = divmod(np.abs(product).argmax(), 2)
    u, v = product[:, column], product[row] * product[row, column]
    return np.array([[(1, 1), u], [(1, 1), v], [(1 - offset, -slope), (offset, slope)]])


def _by_rows(matrices: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Multiply a weight for each function by the Kronecker product of a matrix for each row."""
    for matrix in matrices:
        weights = (matrix @ weights.reshape(-1, 2).T).ravel()
    return weights

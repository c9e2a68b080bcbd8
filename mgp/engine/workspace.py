"""The arrays that the kernels share. Each data column is one contiguous float32 row."""

import math
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.extending import register_jitable

from mgp.engine.jit import FLOAT_ROWS, FLOATS, INDICES
from mgp.program.primitives import INSTRUCTION

# Rows are padded to a multiple of this, so that no vector loop ends in a slow scalar tail.
LANES = 32
_CACHE_LINE = 16  # In float32s


Record = Any  # One element of a structured array, whose fields compiled code reads as attributes


class Table(NamedTuple):
    """The data of one search. Held-out rows and padding have weight zero."""

    inputs: np.ndarray  # (columns, rows)
    targets: np.ndarray  # (targets, rows), standardised
    weights: np.ndarray  # (rows,), summing to 1
    observation_weights: np.ndarray  # (rows,) the weight that goes when one observation is left out
    validation_weights: np.ndarray  # (rows,), summing to 1 if any rows are held out


class Summary(NamedTuple):
    """What is known of a tree's column, besides its values."""

    mean: float
    spread: float  # Zero for a constant or non-finite tree
    low: float  # The bounds while each input stays in its box
    high: float
    extrapolation: float  # How many times further from its mean than in the data it can stray there
    size: float  # An estimate of the nodes that it adds to the final formula
    freedom: float  # Its tuned parameters, and a share for each choice of node


class Tape(NamedTuple):
    """The interpreter's memory, with one entry for each node of the program."""

    values: np.ndarray  # (nodes, block) each node's output, before its edge
    adjoints: np.ndarray  # (nodes, block) the slope of the root along each node's output, after its edge
    ends: np.ndarray  # (nodes,) where each node's subtree ends, which is where its right sibling starts


SUMMARY = np.dtype([(name, "f4") for name in Summary._fields])
PROGRAM = numba.from_dtype(INSTRUCTION)[::1]
SUMMARIES = numba.from_dtype(SUMMARY)[::1]
TABLE = types.NamedTuple([FLOAT_ROWS, FLOAT_ROWS, FLOATS, FLOATS, FLOATS], Table)
TAPE = types.NamedTuple([FLOAT_ROWS, FLOAT_ROWS, INDICES], Tape)


def padded(rows: int) -> int:
    return -(-rows // LANES) * LANES


@register_jitable
def _aligned(count: int) -> np.ndarray:
    memory = np.zeros(count + _CACHE_LINE, np.float32)
    start = -np.int64(memory.ctypes.data // memory.itemsize) % _CACHE_LINE
    return memory[start : start + count]


def aligned_zeros(*shape: int) -> np.ndarray:
    """Return float32 zeros that start on a cache line, so that no vector load straddles two."""
    return _aligned(math.prod(shape)).reshape(shape)


@register_jitable
def new_tape(nodes: int, block: int) -> Tape:
    both = _aligned(2 * nodes * block).reshape((2, nodes, block))
    return Tape(both[0], both[1], np.empty(nodes, np.int64))

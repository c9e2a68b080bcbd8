"""Interval arithmetic: how far a tree can stray when each input roams over a given range."""

import numpy as np
from numpy import float32

from mgp.engine.codegen import apply
from mgp.engine.interpreter import argument, child
from mgp.engine.jit import refcount_free
from mgp.engine.workspace import Record, Tape
from mgp.program.primitives import ARGUMENT, LEAF, PRIMITIVES, Boolean, Shape

_IS_BOOLEAN = np.array([primitive.ret is Boolean for primitive in PRIMITIVES])
_IS_WAVE = np.array([primitive.shape is Shape.WAVE for primitive in PRIMITIVES])
_CANDIDATES = 9  # Three for each of two arguments


@refcount_free
def _carried(low: float32, high: float32, edge: Record) -> tuple[float32, float32]:
    return edge.weight * low + edge.offset, edge.weight * high + edge.offset


@refcount_free
def _candidate(low: float32, high: float32, edge: Record, which: int) -> float32:
    """Return where the edge takes either end of an interval, or the point between them that is nearest to zero."""
    ends = _carried(low, high, edge)
    return ends[which] if which < 2 else min(max(float32(0), min(ends)), max(ends))


@refcount_free
def find_bounds(program: np.ndarray, box: np.ndarray, tape: Tape) -> None:
    """Write each node's least and greatest value to the first two of its `tape.values`. `box` has them for each input.

    A primitive that is monotone on each side of zero has its extremes where each argument is at an end or at zero, so
    its own formula bounds it. The roots' edges must be clear, and the adjoints are overwritten.
    """
    bounds, plain = tape.values, program[0]
    for node in range(program.size - 1, -1, -1):
        opcode = program[node].opcode
        if opcode == LEAF:
            low, high = box[program[node].column, 0], box[program[node].column, 1]
        elif opcode == ARGUMENT:
            source = argument(program, tape.ends, node)
            ends = _carried(bounds[source, 0], bounds[source, 1], program[source])
            low, high = min(ends), max(ends)
        elif _IS_BOOLEAN[opcode]:
            low, high = float32(0), float32(1)
        else:
            left, right = node + 1, child(program, tape.ends, node, 1)
            spare = tape.adjoints[node]
            a, b, out = spare[:_CANDIDATES], spare[_CANDIDATES:], spare[2 * _CANDIDATES : 3 * _CANDIDATES]
            for index in range(_CANDIDATES):
                a[index] = _candidate(bounds[left, 0], bounds[left, 1], program[left], index % 3)
                b[index] = _candidate(bounds[right, 0], bounds[right, 1], program[right], index // 3)
            gap = (a[1] - a[0]) / float32(_CANDIDATES - 1)
            for index in range(_CANDIDATES if _IS_WAVE[opcode] else 0):
                a[index] = a[0] + float32(index) * gap
            apply(opcode, (a, plain, b, plain), out)
            low, high = float32(np.inf), float32(-np.inf)
            for value in out:
                # Past a pole anything may happen.
                low = min(low, value) if np.isfinite(value) else float32(-np.inf)
                high = max(high, value) if np.isfinite(value) else float32(np.inf)
            if _IS_WAVE[opcode]:  # Between evenly spaced samples, a wave can overshoot them by no more than this.
                slack = gap * gap / float32(8) if abs(gap) < 4 else float32(2)
                low, high = max(float32(-1), low - slack), min(float32(1), high + slack)
        bounds[node, 0], bounds[node, 1] = low, high

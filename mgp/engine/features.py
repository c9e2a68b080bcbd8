"""Turn a tree into a standardised column, with a summary of its cost and its risk."""

import numpy as np
from numpy import float32

from mgp.engine.bounds import find_bounds
from mgp.engine.interpreter import ARITY, child, forward, free_parameters, is_fixed, link
from mgp.engine.jit import refcount_free
from mgp.engine.vectors import peak, scale, standardise
from mgp.engine.workspace import Record, Table, Tape
from mgp.program.primitives import LEAF, OPCODES

_ADD, _MUL = OPCODES["add"], OPCODES["mul"]
_CONSTANT_SIZE = 2  # A constant, and the sum or product that joins it on
_FREEDOM_OF_A_NODE = 0.5  # Choosing a node fits the data too, though less than tuning a weight does.


@refcount_free
def _count(program: np.ndarray, tape: Tape, sizes: np.ndarray, summary: Record) -> None:
    """Estimate the nodes that the tree adds to the final formula, and its degrees of freedom."""
    ends, bounds = tape.ends, tape.values
    summary.size, summary.freedom = _CONSTANT_SIZE - (program[0].opcode == _MUL), 0
    for node in range(program.size):
        opcode = program[node].opcode
        if opcode == LEAF and bounds[node, 0] == bounds[node, 1]:  # A constant is counted as the weight on its edge.
            summary.size -= _CONSTANT_SIZE
            continue
        summary.size += sizes[opcode]
        summary.freedom += _FREEDOM_OF_A_NODE * (not is_fixed(program[node]))
        for position in range(ARITY[opcode]):
            weight, offset = free_parameters(program, ends, node, position)
            flattened = program[child(program, ends, node, position)].opcode == opcode and opcode in (_ADD, _MUL)
            summary.size += _CONSTANT_SIZE * (weight + offset) - flattened
            summary.freedom += weight + offset


@refcount_free
def write_feature(
    tree: np.ndarray, table: Table, tape: Tape, box: np.ndarray, sizes: np.ndarray, column: np.ndarray, summary: Record
) -> None:
    """Fill `column` and `summary`. The root's edge must be clear. `box` and `sizes` are as in `Engine`."""
    link(tree, tape.ends)
    rows, block = table.weights.size, tape.values.shape[1]
    for first_row in range(0, rows, block):
        forward(tree, table.inputs, first_row, min(block, rows - first_row), tape)
        scale(float32(1), tape.values[0], column[first_row : first_row + block])
    find_bounds(tree, box, tape)
    summary.mean, summary.spread = standardise(column, table.weights)
    summary.low, summary.high = tape.values[0, 0], tape.values[0, 1]
    furthest = max(summary.mean - summary.low, summary.high - summary.mean)
    summary.extrapolation = furthest / (summary.spread * peak(column)) if summary.spread else 0
    _count(tree, tape, sizes, summary)

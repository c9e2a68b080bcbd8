"""Turn trees into standardised columns, each with a summary of its cost and its risk."""

import numpy as np
from numpy import float32

from mgp.engine.bounds import find_bounds
from mgp.engine.interpreter import ARITY, child, clear_root_edges, forward, is_fixed, link
from mgp.engine.jit import FLOAT_ROWS, INDICES, kernel, lean
from mgp.engine.levenberg import free_parameters
from mgp.engine.vectors import peak, scale, standardise
from mgp.engine.workspace import PROGRAM, SUMMARIES, TABLE, TAPE, Record, Table, Tape
from mgp.program.expression import Variable, size
from mgp.program.parsing import parse
from mgp.program.primitives import LEAF, OPCODES, PRIMITIVES

_ADD, _MUL = OPCODES["add"], OPCODES["mul"]
_OWN_SIZE = np.array(
    [max(size(parse(each.formula, {"a": Variable(0), "b": Variable(1)})) - len(each.args), 0) for each in PRIMITIVES]
    + [1, 1]
)
_CONSTANT_SIZE = 2  # A constant, and the sum or product that joins it on
_FREEDOM_OF_A_NODE = 0.5  # Choosing a node fits the data too, though less than tuning a weight does.


@lean
def _count(program: np.ndarray, tape: Tape, root: int, summary: Record) -> None:
    """Estimate the nodes that the tree adds to the final formula, and its degrees of freedom."""
    ends, bounds = tape.ends, tape.values
    summary.size, summary.freedom = _CONSTANT_SIZE - (program[root].opcode == _MUL), 0
    for node in range(root, ends[root]):
        opcode = program[node].opcode
        if opcode == LEAF and bounds[node, 0] == bounds[node, 1]:  # A constant is counted as the weight on its edge.
            summary.size -= _CONSTANT_SIZE
            continue
        summary.size += _OWN_SIZE[opcode]
        summary.freedom += _FREEDOM_OF_A_NODE * (not is_fixed(program[node]))
        for position in range(ARITY[opcode]):
            weight, offset = free_parameters(program, ends, node, position)
            flattened = program[child(program, ends, node, position)].opcode == opcode and opcode in (_ADD, _MUL)
            summary.size += _CONSTANT_SIZE * (weight + offset) - flattened
            summary.freedom += weight + offset


@kernel(PROGRAM, INDICES, TABLE, TAPE, FLOAT_ROWS, FLOAT_ROWS, SUMMARIES)
def write_features(
    program: np.ndarray,
    slots: np.ndarray,
    table: Table,
    tape: Tape,
    box: np.ndarray,
    columns: np.ndarray,
    summaries: np.ndarray,
) -> None:
    """Write each tree's column and summary to its slot. `box` has the least and greatest value of each input."""
    link(program, tape.ends)
    clear_root_edges(program, tape.ends)
    rows, block = table.weights.size, tape.values.shape[1]
    for first_row in range(0, rows, block):
        forward(program, table.inputs, first_row, min(block, rows - first_row), tape)
        root = 0
        for slot in slots:
            scale(float32(1), tape.values[root], columns[slot, first_row : first_row + block])
            root = tape.ends[root]
    find_bounds(program, box, tape)
    root = 0
    for slot in slots:
        summary = summaries[slot]
        summary.mean, summary.spread = standardise(columns[slot], table.weights)
        summary.low, summary.high = tape.values[root, 0], tape.values[root, 1]
        furthest = max(summary.mean - summary.low, summary.high - summary.mean)
        summary.extrapolation = furthest / (summary.spread * peak(columns[slot])) if summary.spread else 0
        _count(program, tape, root, summary)
        root = tape.ends[root]

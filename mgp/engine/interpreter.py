"""Forward and backward passes over a program: one or more trees in prefix order, one after another."""

import numpy as np
from numpy import float32

from mgp.engine.codegen import apply, chain
from mgp.engine.jit import refcount_free
from mgp.engine.vectors import add_scaled, fill, scale
from mgp.engine.workspace import Record, Tape
from mgp.program.primitives import ARGUMENT, FIXED, LEAF, PRIMITIVES, Edge

ARITY = np.array([len(primitive.args) for primitive in PRIMITIVES] + [0, 0])
_IS_SMOOTH = np.array([bool(primitive.slopes) for primitive in PRIMITIVES] + [False, False])
WEIGHT, OFFSET = int(Edge.WEIGHT), int(Edge.OFFSET)
NONLINEAR = np.array([[*primitive.nonlinear, Edge.NONE, Edge.NONE][:2] for primitive in PRIMITIVES], np.int64)


@refcount_free
def link(program: np.ndarray, ends: np.ndarray) -> int:
    """Note where each subtree ends, and count the trees. Every other pass needs this first."""
    trees = 0
    for node in range(program.size - 1, -1, -1):
        end = node + 1
        for _ in range(ARITY[program[node].opcode]):
            end = ends[end]
        ends[node] = end
        trees += 1 - ARITY[program[node].opcode]
    return trees


@refcount_free
def child(program: np.ndarray, ends: np.ndarray, node: int, position: int) -> int:
    """Return the node's first or second argument. The second argument of a unary node is its first again."""
    return ends[node + 1] if position and ARITY[program[node].opcode] == 2 else node + 1


@refcount_free
def argument(program: np.ndarray, ends: np.ndarray, node: int) -> int:
    """Return the node that a leaf in the body of a user's primitive reads."""
    first = node + program[node].column // 2
    return ends[first] if program[node].column % 2 else first


@refcount_free
def is_fixed(instruction: Record) -> bool:
    """Say whether the edge above this node belongs to the definition of a user's primitive."""
    return instruction.opcode == ARGUMENT or (instruction.opcode != LEAF and instruction.column == FIXED)


@refcount_free
def free_parameters(program: np.ndarray, ends: np.ndarray, node: int, position: int) -> tuple[bool, bool]:
    """Say whether the weight and the offset of one edge are tuned. An offset of exactly zero is absent."""
    edge = program[child(program, ends, node, position)]
    nonlinear = 0 if is_fixed(edge) else NONLINEAR[program[node].opcode, position]
    return nonlinear & WEIGHT != 0, nonlinear & OFFSET != 0 and edge.offset != 0


@refcount_free
def forward(program: np.ndarray, inputs: np.ndarray, first_row: int, rows: int, tape: Tape) -> None:
    """Fill `tape.values` for `rows` rows of the inputs."""
    values = tape.values
    for node in range(program.size - 1, -1, -1):
        if program[node].opcode == LEAF:
            scale(float32(1), inputs[program[node].column, first_row : first_row + rows], values[node, :rows])
            continue
        if program[node].opcode == ARGUMENT:
            source = argument(program, tape.ends, node)
            fill(program[source].offset, values[node, :rows])
            add_scaled(program[source].weight, values[source], values[node, :rows])
            continue
        left, right = node + 1, child(program, tape.ends, node, 1)
        arguments = (values[left], program[left], values[right], program[right])
        apply(program[node].opcode, arguments, values[node, :rows])


@refcount_free
def backward(program: np.ndarray, rows: int, tape: Tape) -> None:
    """Carry the adjoints that the caller put at the roots down to every other node."""
    values, adjoints = tape.values, tape.adjoints
    for node in range(program.size):
        opcode = program[node].opcode
        if opcode == ARGUMENT:
            add_scaled(program[node].weight, adjoints[node], adjoints[argument(program, tape.ends, node), :rows])
        for position in range(ARITY[opcode]):
            left, right = node + 1, child(program, tape.ends, node, 1)
            arguments = (values[left], program[left], values[right], program[right])
            out = adjoints[right if position else left, :rows]
            if _IS_SMOOTH[opcode]:
                chain(2 * opcode + position, arguments, values[node], program[node].weight, adjoints[node], out)
            else:
                fill(float32(0), out)


@refcount_free
def clear_root_edges(program: np.ndarray, ends: np.ndarray) -> None:
    """A root has no parent, and the linear model supplies its scale."""
    root = 0
    while root < program.size:
        program[root].weight, program[root].offset = 1, 0
        root = ends[root]

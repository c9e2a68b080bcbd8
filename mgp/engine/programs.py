"""Cut and join flat programs: arrays of `INSTRUCTION` that hold one or more trees in prefix order.

A user's primitive takes up several instructions. They are its head, which for any other node is one instruction.
"""

import numpy as np

from mgp.engine.interpreter import ARITY, is_fixed
from mgp.engine.jit import helper, refcount_free
from mgp.program.primitives import INSTRUCTION, LEAF

Nodes = np.ndarray  # One subtree, or one head


@refcount_free
def end_of(program: np.ndarray, start: int) -> int:
    """Return the index after the subtree that is rooted at `start`."""
    unfilled = 1
    while unfilled:
        unfilled += ARITY[program[start].opcode] - 1
        start += 1
    return start


@refcount_free
def tree_count(program: np.ndarray) -> int:
    count = 0
    for instruction in program:
        count += 1 - ARITY[instruction.opcode]
    return count


@refcount_free
def node_count(program: np.ndarray) -> int:
    count = 0
    for instruction in program:
        count += not is_fixed(instruction)
    return count


@refcount_free
def start_of(program: np.ndarray, tree: int) -> int:
    start = 0
    for _ in range(tree):
        start = end_of(program, start)
    return start


@refcount_free
def head_size(nodes: Nodes) -> int:
    size = 1
    while size < nodes.size and is_fixed(nodes[size]):
        size += 1
    return size


@refcount_free
def arity(nodes: Nodes) -> int:
    return 1 - tree_count(nodes[: head_size(nodes)])


@helper
def height(program: np.ndarray) -> int:
    """Return the height of the highest tree."""
    pending, count, highest = np.empty(program.size + 1, np.int64), 0, 0  # The depths of arguments still to come
    for place in range(program.size):
        if not is_fixed(program[place]):
            depth, count = (pending[count - 1], count - 1) if count else (0, 0)
            highest = max(highest, depth)
            for _ in range(arity(program[place:])):
                pending[count], count = depth + 1, count + 1
    return highest


@helper
def tree_at(program: np.ndarray, tree: int) -> Nodes:
    start = start_of(program, tree)
    return program[start : end_of(program, start)]


@helper
def argument_at(nodes: Nodes, position: int) -> Nodes:
    return tree_at(nodes[head_size(nodes) :], position)


@helper
def single(opcode: int, column: int) -> Nodes:
    """Return one instruction, on an edge that changes nothing."""
    nodes = np.empty(1, INSTRUCTION)
    nodes[0].opcode, nodes[0].column, nodes[0].weight, nodes[0].offset = opcode, column, 1, 0
    return nodes


@helper
def input_leaf(column: int) -> Nodes:
    return single(LEAF, column)


@helper
def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    program = np.empty(first.size + second.size, INSTRUCTION)
    for place in range(first.size):
        program[place] = first[place]
    for place in range(second.size):
        program[first.size + place] = second[place]
    return program


@helper
def call(opcode: int, first: Nodes, second: Nodes) -> Nodes:
    """Return a built-in primitive over two arguments."""
    return joined(joined(single(opcode, 0), first), second)


@helper
def on_edge(nodes: Nodes, weight: float, offset: float) -> Nodes:
    """Return the subtree with another edge above it."""
    moved = joined(nodes, nodes[:0])
    moved[0].weight, moved[0].offset = weight, offset
    return moved


@helper
def plain(nodes: Nodes) -> Nodes:
    return on_edge(nodes, 1.0, 0.0)


@helper
def without(program: np.ndarray, tree: int) -> np.ndarray:
    start = start_of(program, tree)
    return joined(program[:start], program[end_of(program, start) :])

"""New subtrees for the search for features, with edges that start where tuning has a fair chance."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import types

from mgp.engine.columns import ENGINE, Engine, slots_of, summary_of
from mgp.engine.interpreter import NONLINEAR, OFFSET, WEIGHT
from mgp.engine.jit import DOUBLES, FLOAT_ROWS, INDICES, helper, kernel
from mgp.engine.programs import Nodes, arity, input_leaf, joined, on_edge, plain
from mgp.engine.references import ReferenceType, refer_to
from mgp.engine.splitmix import below, uniform
from mgp.engine.vectors import dot, multiply
from mgp.engine.workspace import PROGRAM, SUMMARIES
from mgp.program.primitives import FIRST, OPCODES

ADD, SUB, MUL, DIV, LOG, POWER, _SQRT, _RELU = (
    OPCODES[name] for name in ("add", "sub", "mul", "div", "log", "power", "sqrt", "relu")
)
_EXPONENTS = np.array([-2.0, -1.0, -1.0, -0.5, 0.5, 0.5, 1.5, 3.0])
_WEIGHT_SPREAD = 1.5


class Stock(NamedTuple):
    """Several trees, or heads of primitives, in one program."""

    program: np.ndarray
    starts: np.ndarray  # With the end of the last


class Library(NamedTuple):
    """Small trees with their columns, from which guided variation draws."""

    trees: Stock
    columns: np.ndarray
    summaries: np.ndarray


@dataclass
class Builder:
    """What variation builds from.

    Measurements are best explained by centred inputs with offsets. Laws are written without either, and centring would
    hide their products and quotients, so a `natural` change reads inputs from their own zero and seldom adds offsets.
    """

    engine: Engine
    functions: Stock  # Each as often as it should be drawn
    unary: Stock  # A power counts as unary, since its exponent starts as a constant.
    binary: Stock
    allows: np.ndarray  # Whether each opcode may be used
    leaves: np.ndarray  # The columns that may be drawn,
    leaf_chances: np.ndarray  # and their cumulative chances
    uncentred: np.ndarray  # For each column, the same one merely scaled, or else itself
    one: int  # The column from which an edge's weight makes a constant
    inputs: Library
    shapes: Library  # The inputs, and their squares, steps, hinges and logarithms
    logarithms: Library
    mutation_chances: np.ndarray  # Cumulative
    natural_share: float
    shaped_share: float
    state: np.ndarray  # Of the random generator
    natural: bool = False


_STOCK = types.NamedTuple([PROGRAM, INDICES], Stock)
_LIBRARY = types.NamedTuple([_STOCK, FLOAT_ROWS, SUMMARIES], Library)
BUILDER = ReferenceType(
    Builder,
    ENGINE,
    *[_STOCK] * 3,
    *[types.boolean[::1], INDICES, DOUBLES, INDICES, types.int64],
    *[_LIBRARY] * 3,
    *[DOUBLES, types.float64, types.float64, types.uint64[::1], types.boolean],
)


@kernel(BUILDER.contents)
def share_builder(contents: tuple) -> Builder:
    return refer_to(contents, BUILDER)


@helper
def fraction(builder: Builder) -> float:
    return uniform(builder.state)


@helper
def index_below(builder: Builder, limit: int) -> int:
    return below(builder.state, limit)


@helper
def normal(builder: Builder, spread: float) -> float:
    """Box and Muller's transform."""
    return spread * math.sqrt(-2 * math.log(1 - fraction(builder))) * math.cos(2 * math.pi * fraction(builder))


@helper
def weighted_index(builder: Builder, cumulative: np.ndarray) -> int:
    point, low, high = fraction(builder) * cumulative[-1], 0, cumulative.size - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if point < cumulative[middle] else (middle + 1, high)
    return low


@helper
def member(stock: Stock, index: int) -> Nodes:
    return stock.program[stock.starts[index] : stock.starts[index + 1]]


@helper
def draw(builder: Builder, stock: Stock) -> Nodes:
    return member(stock, index_below(builder, stock.starts.size - 1))


@helper
def is_unary(nodes: Nodes) -> bool:
    return arity(nodes) == 1 or nodes[0].opcode == POWER


@helper
def constant(builder: Builder, value: float) -> Nodes:
    return on_edge(input_leaf(builder.one), value, 0.0)


@helper
def from_zero(builder: Builder, nodes: Nodes) -> Nodes:
    """Return the subtree on a plain edge, and uncentred if it is an input."""
    return input_leaf(builder.uncentred[nodes[0].column]) if nodes.size == 1 else plain(nodes)


@helper
def random_leaf(builder: Builder) -> Nodes:
    column = builder.leaves[weighted_index(builder, builder.leaf_chances)]
    return input_leaf(builder.uncentred[column] if builder.natural else column)


@helper
def _calibrated(builder: Builder, nodes: Nodes, scaled: bool, shifted: bool) -> Nodes:
    """Give the argument a spread near 1, and if `shifted` an offset that puts the primitive's bend in the data."""
    if not (scaled or shifted):
        return plain(nodes)
    summary = summary_of(builder.engine, nodes)
    weight = normal(builder, _WEIGHT_SPREAD) if scaled else 1.0 - 2 * index_below(builder, 2)
    weight /= summary.spread if summary.spread else 1.0
    return on_edge(nodes, weight, normal(builder, 1.0) - weight * summary.mean if shifted else 0.0)


@helper
def _off_zero(builder: Builder, nodes: Nodes) -> Nodes:
    """Return the argument, most often as it is if it keeps one sign, and otherwise shifted until it does."""
    nodes = from_zero(builder, nodes)
    summary = summary_of(builder.engine, nodes)
    if not summary.high - summary.low < 1e6 or (summary.low * summary.high > 0 and fraction(builder) < 0.75):
        return nodes
    margin = -summary.spread * math.log(1 - fraction(builder)) / 2
    if fraction(builder) < 0.7:
        return on_edge(nodes, 1.0, margin - summary.low)
    return on_edge(nodes, -1.0, margin + summary.high)


@helper
def _as_argument(builder: Builder, opcode: np.int64, position: int, nodes: Nodes) -> Nodes:
    has_singularity = opcode == DIV if position else opcode in (LOG, _SQRT, POWER)
    if has_singularity:
        return _off_zero(builder, nodes)
    if opcode in (ADD, SUB):
        return on_edge(nodes, normal(builder, 0.5) if position else 1.0, 0.0)
    # Nothing is known of the shape of a user's primitive.
    nonlinear = WEIGHT | OFFSET if opcode == FIRST else NONLINEAR[opcode, position]
    chance = 1.0 if opcode == _RELU else 0.1 if builder.natural else 0.7
    return _calibrated(builder, nodes, nonlinear & WEIGHT != 0, nonlinear & OFFSET != 0 and fraction(builder) < chance)


@helper
def over_two(builder: Builder, head: Nodes, first: Nodes, second: Nodes) -> Nodes:
    nodes = joined(head, _as_argument(builder, np.int64(head[0].opcode), 0, first))
    return joined(nodes, _as_argument(builder, np.int64(head[0].opcode), 1, second))


@helper
def over(builder: Builder, head: Nodes, nodes: Nodes, other: Nodes) -> Nodes:
    """Put a subtree under a primitive. A binary one takes `other` too, on either side."""
    opcode = np.int64(head[0].opcode)
    if not is_unary(head):
        first, second = (nodes, other) if opcode == ADD or fraction(builder) < 0.5 else (other, nodes)
        return over_two(builder, head, first, second)
    nodes = joined(head, _as_argument(builder, opcode, 0, nodes))
    if opcode == POWER:
        return joined(nodes, constant(builder, _EXPONENTS[index_below(builder, _EXPONENTS.size)]))
    return nodes


@helper
def wrapped(builder: Builder, nodes: Nodes, may_branch: bool) -> Nodes:
    """Put a subtree under a random primitive. A second argument is an input, or perhaps a primitive over inputs."""
    head, other = draw(builder, builder.functions), random_leaf(builder)
    if may_branch and not is_unary(head) and fraction(builder) < 0.75:
        other = over(builder, draw(builder, builder.functions), other, random_leaf(builder))
    return over(builder, head, nodes, other)


@helper
def sprout(builder: Builder, depth: int) -> Nodes:
    """Grow a random subtree."""
    nodes = random_leaf(builder)
    for level in range(depth):
        if fraction(builder) < 0.25:
            break
        nodes = wrapped(builder, nodes, level > 0)
    return nodes


@helper
def standing_in(builder: Builder, old: Nodes, new: Nodes) -> Nodes:
    """Return `new` on the edge that makes it most like `old`, so that their parent sees little change."""
    engine, edge = builder.engine, old[0]
    slots = slots_of(engine, joined(old, new))
    before, after = engine.summaries[slots[-2]], engine.summaries[slots[-1]]
    if not (before.spread and after.spread):
        return on_edge(new, edge.weight * (before.mean / after.mean if after.mean else 1.0), float(edge.offset))
    product = engine.columns[engine.first_spare]
    multiply(engine.columns[slots[-2]], engine.columns[slots[-1]], product)
    weight = edge.weight * math.copysign(1.0, dot(product, engine.table.weights)) * before.spread / after.spread
    offset = edge.offset + edge.weight * before.mean - weight * after.mean
    # An offset is one more constant in the formula, so a new one is added only where it matters.
    return on_edge(new, weight, offset if edge.offset or abs(offset) > abs(edge.weight) * before.spread else 0.0)

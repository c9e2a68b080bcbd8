"""The paper's weight tuning: stochastic gradient descent, with the ridge refitted at each step."""

import numpy as np
from numba import types
from numpy import float32

from mgp.engine.interpreter import ARITY, backward, child, clear_root_edges, forward, is_fixed, link
from mgp.engine.jit import FLOAT_ROWS, FLOATS, kernel, refcount_free
from mgp.engine.linear import RIDGE, extend_gram, find_residuals, solve
from mgp.engine.vectors import add_scaled, dot, fill, multiply, scale, standardise
from mgp.engine.workspace import PROGRAM, TABLE, TAPE, Table, Tape
from mgp.program.primitives import PRIMITIVES, Boolean, Edge, Primitive

_NONE, _WEIGHT, _OFFSET = int(Edge.NONE), int(Edge.WEIGHT), int(Edge.OFFSET)


def _parameter_of(primitive: Primitive) -> int:
    """Say what the paper's one number on each edge is. In gauss, exp(-(w - a)²), it is an offset."""
    return _NONE if primitive.ret is Boolean else _OFFSET if primitive.name == "gauss" else _WEIGHT


_PARAMETERS = np.array([_parameter_of(primitive) for primitive in PRIMITIVES] + [_NONE, _NONE])


@refcount_free
def _settle_edges(program: np.ndarray, ends: np.ndarray) -> None:
    """Leave each edge only the parameter that its parent takes, since variation gives nodes new parents."""
    clear_root_edges(program, ends)
    for node in range(program.size):
        parameter = _PARAMETERS[program[node].opcode]
        for position in range(ARITY[program[node].opcode]):
            edge = program[child(program, ends, node, position)]
            if is_fixed(edge):
                continue
            if parameter != _OFFSET:
                edge.offset = 0
            elif edge.offset == 0:
                edge.offset = -edge.weight
            if parameter != _WEIGHT:
                edge.weight = 1


@refcount_free
def _seed_roots(
    coefficients: np.ndarray, spreads: np.ndarray, weighted_residuals: np.ndarray, rows: int, tape: Tape
) -> None:
    """Set each root's adjoint to the slope of the squared error along that feature."""
    features, targets = coefficients.shape
    root = 0
    for feature in range(features):
        fill(float32(0), tape.adjoints[root, :rows])
        for target in range(targets if spreads[feature] else 0):
            slope = -2 * coefficients[feature, target] / spreads[feature] / targets
            add_scaled(float32(slope), weighted_residuals[target], tape.adjoints[root, :rows])
        root = tape.ends[root]


@refcount_free
def _step(program: np.ndarray, rate: float, ones: np.ndarray, tape: Tape) -> None:
    for node in range(program.size):
        parameter = _PARAMETERS[program[node].opcode]
        for position in range(ARITY[program[node].opcode] if parameter != _NONE else 0):
            below = child(program, tape.ends, node, position)
            slope = dot(tape.adjoints[below, : ones.size], tape.values[below] if parameter == _WEIGHT else ones)
            if is_fixed(program[below]) or not np.isfinite(slope):
                continue
            if parameter == _WEIGHT:
                program[below].weight -= rate * slope
            else:
                program[below].offset -= rate * slope


@refcount_free
def _copy_edges(source: np.ndarray, destination: np.ndarray) -> None:
    for node in range(source.size):
        destination[node].weight, destination[node].offset = source[node].weight, source[node].offset


@kernel(PROGRAM, PROGRAM, TABLE, TAPE, FLOAT_ROWS, types.int64, FLOATS, types.int64, types.float64)
def descend(
    best: np.ndarray,
    program: np.ndarray,
    table: Table,
    tape: Tape,
    scratch: np.ndarray,
    first_row: int,
    weights: np.ndarray,
    steps: int,
    rate: float,
) -> None:
    """Tune `program` on the batch of rows that `weights` covers, and leave the best edges seen in its copy `best`.

    The rate falls linearly from `rate` towards zero. `scratch` needs a row for each feature, two for each target, and
    one more.
    """
    rows, targets, features = weights.size, len(table.targets), link(program, tape.ends)
    slots = np.arange(targets + features)
    gram, factor = np.empty((slots.size, slots.size)), np.empty((slots.size, slots.size))
    coefficients, spreads = np.empty((features, targets)), np.empty(features)
    ones, residuals = scratch[slots.size, :rows], scratch[slots.size + 1 :]
    fill(float32(1), ones)
    for target in range(targets):
        scale(float32(1), table.targets[target, first_row:], scratch[target, :rows])
        add_scaled(-dot(weights, scratch[target]), ones, scratch[target, :rows])
    _settle_edges(program, tape.ends)
    least_error = np.inf
    for step in range(steps + 1):
        forward(program, table.inputs, first_row, rows, tape)
        root = 0
        for feature in range(features):
            scale(float32(1), tape.values[root], scratch[targets + feature, :rows])
            spreads[feature] = standardise(scratch[targets + feature, :rows], weights)[1]
            root = tape.ends[root]
        extend_gram(scratch, slots, weights, targets, gram)
        solve(gram, targets, RIDGE, factor, coefficients)
        error = find_residuals(scratch, slots, weights, coefficients, residuals)
        if step == 0 or error < least_error:
            least_error = error
            _copy_edges(program, best)
        if step == steps or program.size == features:
            break
        for target in range(targets):
            multiply(residuals[target], weights, residuals[target, :rows])
        _seed_roots(coefficients, spreads, residuals, rows, tape)
        backward(program, rows, tape)
        _step(program, rate * (1 - step / steps), ones, tape)

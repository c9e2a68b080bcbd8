"""Weight tuning by Levenberg-Marquardt steps, with the linear coefficients projected out (Kaufman, 1975)."""

from typing import NamedTuple

import numpy as np
from numpy import float32

from mgp.engine.interpreter import ARITY, backward, child, clear_root_edges, forward, free_parameters, link
from mgp.engine.jit import helper, refcount_free
from mgp.engine.linear import RIDGE, explained, extend_gram, find_residuals, project, solve
from mgp.engine.vectors import fill, multiply, scale, standardise
from mgp.engine.workspace import Table, Tape

MOST_PARAMETERS = 64
_FIRST_DAMPING, _AFTER_SUCCESS, _AFTER_FAILURE = 1e-2, 0.15, 10.0
_LEAST_GAIN = 2e-4  # A step that promises a smaller share of the error is not tried.
# While each step cuts the error to this share, up to this many times the steps are taken.
_FAST_CONVERGENCE, _LONGEST_RUN = 0.7, 4
_TRUST = 100.0  # A parameter that the rows barely determine must not leap: this damps it in its own units.

_PARAMETER = np.dtype([("node", "i8"), ("is_weight", "?"), ("feature", "i8"), ("start", "f4"), ("spread", "f8")])


class _System(NamedTuple):
    """A least-squares problem, laid out as `mgp.engine.linear` expects."""

    gram: np.ndarray
    factor: np.ndarray
    solution: np.ndarray


@refcount_free
def _list_parameters(program: np.ndarray, ends: np.ndarray, feature: int, parameters: np.ndarray) -> int:
    count, next_root = 0, ends[0]
    for node in range(program.size):
        if node == next_root:
            feature, next_root = feature + 1, ends[node]
        for position in range(ARITY[program[node].opcode]):
            free = free_parameters(program, ends, node, position)
            for kind in range(2):
                if free[kind] and count < parameters.size:
                    parameters[count].node = child(program, ends, node, position)
                    parameters[count].is_weight, parameters[count].feature = kind == 0, feature
                    count += 1
    return count


@refcount_free
def _move(program: np.ndarray, parameters: np.ndarray, step: np.ndarray, length: float) -> None:
    for index in range(parameters.size):
        parameter = parameters[index]
        value = parameter.start + length * step[index, 0] if length else parameter.start
        if parameter.is_weight:
            program[parameter.node].weight = value
        else:
            program[parameter.node].offset = value


@refcount_free
def _write_features(
    program: np.ndarray, table: Table, tape: Tape, columns: np.ndarray, slots: np.ndarray, spreads: np.ndarray
) -> None:
    """Put each tree's standardised output in its slot."""
    forward(program, table.inputs, 0, table.weights.size, tape)
    root = 0
    for tree in range(slots.size):
        scale(float32(1), tape.values[root], columns[slots[tree]])
        spreads[tree] = standardise(columns[slots[tree]], table.weights)[1]
        root = tape.ends[root]


@refcount_free
def _write_slopes(
    program: np.ndarray, parameters: np.ndarray, weights: np.ndarray, tape: Tape, spreads: np.ndarray, out: np.ndarray
) -> None:
    """Write the slope of its standardised feature along each parameter, as a standardised column and a spread."""
    root = 0
    while root < program.size:
        fill(float32(1), tape.adjoints[root])
        root = tape.ends[root]
    backward(program, weights.size, tape)
    for index in range(parameters.size):
        parameter = parameters[index]
        if parameter.is_weight:
            parameter.start = program[parameter.node].weight
            multiply(tape.adjoints[parameter.node], tape.values[parameter.node], out[index])
        else:
            parameter.start = program[parameter.node].offset
            scale(float32(1), tape.adjoints[parameter.node], out[index])
        feature_spread = spreads[parameter.feature]
        parameter.spread = standardise(out[index], weights)[1] / feature_spread if feature_spread else 0.0


@refcount_free
def _reduce(linear: _System, parameters: np.ndarray, reduced: np.ndarray) -> None:
    """Write the Gauss-Newton equations of the parameters, once the features have explained all that they can."""
    gram, factor, coefficients = linear
    targets = coefficients.shape[1]
    stop = targets + len(coefficients)
    for index in range(parameters.size):
        row, parameter = stop + index, parameters[index]
        project(gram, targets, row, stop, factor)
        gradient = 0.0
        for target in range(targets):
            unexplained = gram[row, target] - explained(factor, targets, stop, row, target)
            gradient += coefficients[parameter.feature, target] * unexplained
        reduced[1 + index, 0] = parameter.spread * gradient / targets
        for other in range(index + 1):
            coupling = 0.0
            for target in range(targets):
                coupling += coefficients[parameter.feature, target] * coefficients[parameters[other].feature, target]
            unexplained = gram[row, stop + other] - explained(factor, targets, stop, row, stop + other)
            reduced[1 + index, 1 + other] = (
                parameter.spread * parameters[other].spread * coupling * unexplained / targets
            )


@refcount_free
def _damped_step(reduced: np.ndarray, damping: float, noise: float, damped: _System) -> float:
    """Solve for the step, and return the fall in error that it promises."""
    count = len(damped.solution)
    for row in range(1, 1 + count):
        for column in range(row):
            damped.gram[row, column] = reduced[row, column]
        damped.gram[row, row] = reduced[row, row] * (1 + damping) + damping * _TRUST * noise
    solve(damped.gram, 1, 0.0, damped.factor, damped.solution)
    return explained(damped.factor, 1, 1 + count, 0, 0)


@helper
def _new_system(size: int, unknowns: int, targets: int) -> _System:
    return _System(np.empty((size, size)), np.empty((size, size)), np.empty((unknowns, targets)))


@helper
def tune(
    program: np.ndarray,
    kept: np.ndarray,
    table: Table,
    tape: Tape,
    columns: np.ndarray,
    first_spare: int,
    steps: int,
    cutoff: float,
) -> float:
    """Tune the edges of `program` in place, beside the targets and features in the slots `kept`. Return the error.

    Tuning ends once it no longer promises an error under `cutoff`. From `first_spare` on, `columns` needs a spare
    row for each target, each tree and each of `MOST_PARAMETERS`.
    """
    weights, targets, trees = table.weights, len(table.targets), link(program, tape.ends)
    clear_root_edges(program, tape.ends)
    parameters = np.empty(MOST_PARAMETERS, _PARAMETER)
    parameters = parameters[: _list_parameters(program, tape.ends, kept.size - targets, parameters)]
    stop = kept.size + trees
    slots = np.empty(stop + parameters.size, np.int64)
    for index in range(slots.size):
        slots[index] = kept[index] if index < kept.size else first_spare + targets + index - kept.size
    residuals, slopes = columns[first_spare:], columns[first_spare + targets + trees :]
    linear, spreads = _new_system(slots.size, stop - targets, targets), np.empty(stop - targets)
    damped = _new_system(1 + parameters.size, parameters.size, 1)
    reduced = np.empty(damped.gram.shape)

    least_error, damping = np.inf, _FIRST_DAMPING / _AFTER_SUCCESS
    for step in range(_LONGEST_RUN * steps + 1):
        _write_features(program, table, tape, columns, slots[kept.size : stop], spreads[kept.size - targets :])
        extend_gram(columns, slots[:stop], weights, kept.size if step else targets, linear.gram)
        solve(linear.gram, targets, RIDGE, linear.factor, linear.solution)
        error = find_residuals(columns, slots, weights, linear.solution, residuals)
        improved, is_fast = step == 0 or error < least_error, error < _FAST_CONVERGENCE * least_error
        if improved:
            least_error, damping = error, damping * _AFTER_SUCCESS
        else:
            _move(program, parameters, damped.solution, 0.0)
            damping *= _AFTER_FAILURE
        if not parameters.size or step == _LONGEST_RUN * steps or (step >= steps and not is_fast):
            break
        if improved:
            _write_slopes(program, parameters, weights, tape, spreads, slopes)
            extend_gram(columns, slots, weights, stop, linear.gram)
            _reduce(linear, parameters, reduced)
        gain = _damped_step(reduced, damping, least_error / weights.size, damped)
        if not (gain > _LEAST_GAIN * least_error and least_error - 2 * gain < cutoff):
            break
        _move(program, parameters, damped.solution, 1.0)
    return least_error

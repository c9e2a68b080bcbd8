"""Cheap first-order tests of many possible changes at once, so that only a promising one is tuned."""

import numpy as np
from numpy import float32

from mgp.engine.columns import Engine, slots_of, tape_for
from mgp.engine.interpreter import backward, forward, link
from mgp.engine.jit import helper, reduction, refcount_free
from mgp.engine.linear import extend_gram, find_residuals
from mgp.engine.programs import tree_at
from mgp.engine.splitmix import below, uniform
from mgp.engine.vectors import add_scaled, dot, fill, multiply, scale
from mgp.engine.workspace import Table, Tape

MOST_SCREENED = 96
_LEAST_NEW_VARIANCE = 1e-4

# Where a candidate column c would go
ALONE = 0  # A new feature c
GATED = 1  # A new feature node * c
ADDED = 2  # node + step * c, in place of the node
SCALED = 3  # node * (1 + step * c), in place of the node


@reduction
def _match(
    candidate: np.ndarray, pull: np.ndarray, weighted: np.ndarray, squared: np.ndarray
) -> tuple[float32, float32]:
    """Return the covariance with the residual, and the variance, of the change that a candidate would make."""
    covariance = mean = square = float32(0)
    for row in range(candidate.size):
        covariance += pull[row] * candidate[row]
        mean += weighted[row] * candidate[row]
        square += squared[row] * candidate[row] * candidate[row]
    return covariance, square - mean * mean


@refcount_free
def _sensitivity(program: np.ndarray, node: int, use: int, table: Table, tape: Tape, out: np.ndarray) -> None:
    """Write what a candidate is multiplied by on its way to the feature's output."""
    fill(float32(1), out)
    if use == ALONE:
        return
    link(program, tape.ends)
    forward(program, table.inputs, 0, out.size, tape)
    if use != ADDED:
        fill(program[node].offset, out)
        add_scaled(program[node].weight, tape.values[node], out)
    if use != GATED:
        fill(float32(1), tape.adjoints[0])
        backward(program, out.size, tape)
        multiply(out, tape.adjoints[node], out)


@helper
def screen(
    engine: Engine,
    program: np.ndarray,
    coefficients: np.ndarray,
    feature: int,
    node: int,
    use: int,
    candidates: np.ndarray,
    state: np.ndarray,
) -> tuple[int, float]:
    """Find a candidate that explains much of a fit's residual when it is used at a node of one of its features.

    Returns the candidate and its least-squares coefficient, as if the feature's own coefficient were 1. Merits are
    jittered, so that asking again gives the runners-up a turn.
    """
    table, slots, tree = engine.table, slots_of(engine, program), tree_at(program, feature)
    targets, spare = len(table.targets), engine.columns[engine.first_spare :]
    pull, weighted, squared, sensitivity = spare[targets], spare[targets + 1], spare[targets + 2], spare[targets + 3]
    find_residuals(engine.columns, slots, table.weights, coefficients, spare)
    _sensitivity(tree, node, use, table, tape_for(engine, tree), sensitivity)
    multiply(sensitivity, table.weights, weighted)
    multiply(sensitivity, weighted, squared)
    # A change inside a feature moves all targets along its coefficients. A new feature is aimed at one target.
    if use < ADDED:
        scale(float32(1), spare[below(state, targets)], pull)
    else:
        fill(float32(0), pull)
        length = 1e-18
        for target in range(targets):
            add_scaled(float32(coefficients[feature, target]), spare[target], pull)
            length += coefficients[feature, target] ** 2
        scale(float32(1 / length), pull, pull)
    multiply(pull, weighted, pull)

    start, best, best_merit, best_step = below(state, len(candidates)), 0, -1.0, 0.0
    least_variance = _LEAST_NEW_VARIANCE * dot(sensitivity, weighted) + 1e-30
    for offset in range(min(len(candidates), MOST_SCREENED)):
        index = (start + offset) % len(candidates)
        covariance, variance = _match(candidates[index], pull, weighted, squared)
        step = covariance / (variance + least_variance)
        merit = step * covariance * (0.1 + uniform(state) ** 2)
        if merit > best_merit:
            best, best_merit, best_step = int(index), merit, float(step)
    return best, best_step


@helper
def select_forward(engine: Engine, program: np.ndarray, most: int, least_gain: float) -> np.ndarray:
    """Pick up to `most` features, each the one that lowers the refitted error most, by at least that share of it."""
    targets, slots = len(engine.table.targets), slots_of(engine, program)
    rest = np.empty((slots.size, slots.size))  # The Gram matrix of what the picks so far leave unexplained
    extend_gram(engine.columns, slots, engine.table.weights, 0, rest)
    picks, pivot = np.empty(most, np.int64), np.empty(slots.size)
    for count in range(most):
        best, best_gain = -1, 0.0
        for target in range(targets if count else 0):
            best_gain += least_gain * rest[target, target]
        for feature in range(targets, slots.size):
            gain = 0.0
            for target in range(targets if rest[feature, feature] > _LEAST_NEW_VARIANCE else 0):
                gain += rest[feature, target] ** 2 / rest[feature, feature]
            if gain > max(best_gain, 0.0):
                best, best_gain = feature, gain
        if best < 0:
            return picks[:count]
        picks[count] = best - targets
        for row in range(slots.size):
            pivot[row] = rest[max(row, best), min(row, best)]
        for row in range(slots.size):
            for column in range(row + 1):
                rest[row, column] -= pivot[row] * pivot[column] / pivot[best]
    return picks

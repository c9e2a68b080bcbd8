"""Fit a formula of power products by Levenberg-Marquardt, with real exponents, and then round the exponents."""

import math

import numpy as np
from numba import types

from mgp.engine.jit import DOUBLE_ROWS, helper, kernel, reduction, refcount_free
from mgp.engine.power_products import (
    EXP,
    LOG,
    PROGRAM,
    SAMPLE,
    TERM,
    Program,
    Sample,
    differentiate,
    forward,
    new_trace,
    residuals,
)

ROUNDING_ERROR = 1e-26  # No squared error is trusted below this.
_LEAST_DAMPING = 1e-13
_WHOLE_PRICE, _HALF_PRICE = 1.0, 3.0  # In nats, over that of an exponent of zero
_LONGEST_LINEAR_MOVE = 0.3  # Exponents may move this far in all before the fit is made again.
_CONSTRAINT_WEIGHT = 1e4
_MOST_CORRECTIONS = 2
_NO_EFFECT = 1e-24  # The squared change in the residuals when a coefficient is doubled
_PROMISING = 1e-6  # An error below this earns more steps.


@reduction
def _dot(first: np.ndarray, second: np.ndarray, length: int) -> float:
    total = 0.0
    for index in range(length):
        total += first[index] * second[index]
    return total


@refcount_free
def _project(jacobian: np.ndarray, misfit: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(out)):
        out[index] = _dot(jacobian[index], misfit, len(misfit))


@helper
def _free_places(program: Program) -> np.ndarray:
    """List the node and the slot of each free number."""
    places, count = np.empty((program.free.size, 2), np.int64), 0
    for node in range(program.free.shape[0]):
        for slot in range(program.free.shape[1]):
            if program.free[node, slot]:
                places[count, 0], places[count, 1] = node, slot
                count += 1
    return places[:count]


@refcount_free
def _write_gram(jacobian: np.ndarray, places: np.ndarray, constraint: np.ndarray, gram: np.ndarray) -> None:
    """Write the lower triangle, with a stiff penalty on any step that would change a term's dimension."""
    for first in range(len(places)):
        for second in range(first + 1):
            gram[first, second] = _dot(jacobian[first], jacobian[second], jacobian.shape[1])
    start = 0
    while len(constraint) and start < len(places):
        end, stiffness = start, 0.0
        while end < len(places) and places[end, 0] == places[start, 0] and places[end, 1]:
            stiffness += _CONSTRAINT_WEIGHT * gram[end, end]
            end += 1
        for first in range(start, end):
            for second in range(start, first + 1):
                gram[first, second] += stiffness * constraint[places[first, 1] - 1, places[second, 1] - 1]
        start = max(end, start + 1)


@refcount_free
def _pin_idle_coefficients(program: Program, places: np.ndarray, gram: np.ndarray) -> None:
    """Hold still each coefficient whose slope is only rounding error, as that of π is in cos(πn). It would leap."""
    for index in range(len(places)):
        value = program.numbers[places[index, 0], 0]
        if places[index, 1] == 0 and value != 0 and gram[index, index] * value * value < _NO_EFFECT:
            gram[index, index] = 1 / (_NO_EFFECT * value * value)


@refcount_free
def _cholesky(gram: np.ndarray, damping: float, lower: np.ndarray) -> None:
    for row in range(len(gram)):
        for column in range(row):
            lower[row, column] = (gram[row, column] - _dot(lower[row], lower[column], column)) / lower[column, column]
        rest = gram[row, row] - _dot(lower[row], lower[row], row)
        lower[row, row] = math.sqrt(max(rest, 0.0) + damping * gram[row, row] + 1e-290)


@refcount_free
def _solve_lower(lower: np.ndarray, vector: np.ndarray) -> None:
    for row in range(len(vector)):
        vector[row] = (vector[row] - _dot(lower[row], vector, row)) / lower[row, row]


@refcount_free
def _solve_upper(lower: np.ndarray, vector: np.ndarray) -> None:
    for row in range(len(vector) - 1, -1, -1):
        vector[row] /= lower[row, row]
        for column in range(row):
            vector[column] -= lower[row, column] * vector[row]


@refcount_free
def _moves_in_logs(program: Program, node: int) -> bool:
    """Say whether a coefficient is best moved in logs: it is inside one, or makes up for an exponent below it."""
    if program.functions[node - 1] == LOG and program.ends[node - 1] == program.ends[node]:
        return True
    child = node + 1
    while child < program.ends[node]:
        if program.functions[child] == EXP or program.free[child, 0]:
            return True
        child = program.ends[child]
    return False


@refcount_free
def _move(program: Program, sample: Sample, places: np.ndarray, step: np.ndarray) -> None:
    numbers = program.numbers
    for index in range(len(places)):
        node, slot = places[index, 0], places[index, 1]
        if slot == 0 and program.functions[node] == TERM and _moves_in_logs(program, node):
            numbers[node, 0] *= math.exp(step[index] / numbers[node, 0])
        else:
            numbers[node, slot] += step[index]
        if slot:
            numbers[node, 0] *= math.exp(-step[index] * sample.centres[slot - 1])


@refcount_free
def _copy(source: np.ndarray, out: np.ndarray) -> None:
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            out[row, column] = source[row, column]


@helper
def _levenberg_marquardt(
    program: Program, sample: Sample, constraint: np.ndarray, steps: int
) -> tuple[float, np.ndarray]:
    """Fit the free numbers in place, going beyond `steps` while the error falls fast. Return it and the Gram matrix."""
    places, trace, rows = _free_places(program), new_trace(program, sample), len(sample.target)
    count, accepted = len(places), np.empty(program.numbers.shape)
    jacobian, gram, lower = np.empty((count, rows)), np.zeros((count, count)), np.empty((count, count))
    misfit, gradient, step = np.empty(rows), np.empty(count), np.empty(count)
    error, damping, corrections = math.inf, 1e-5, 0
    _copy(program.numbers, accepted)
    for turn in range(8 * steps + 1):
        forward(program, sample, trace, turn == 0)
        residuals(trace.values[0], sample, misfit)
        trial = _dot(misfit, misfit, rows)
        is_slow = not trial < 0.8 * error
        if trial < error:
            error, damping, corrections = trial, max(damping / 10, _LEAST_DAMPING), 0
            _copy(program.numbers, accepted)
            differentiate(program, sample, trace, jacobian)
            _write_gram(jacobian, places, constraint, gram)
            _pin_idle_coefficients(program, places, gram)
            _project(jacobian, misfit, gradient)
        elif turn and trial < 1 and corrections < _MOST_CORRECTIONS:
            # A step along a curved valley lands on its side, from where the old Jacobian still knows the way down.
            corrections += 1
            _project(jacobian, misfit, step)
            _solve_lower(lower, step)
            if trial - _dot(step, step, count) < error + 0.1 * trial:
                _solve_upper(lower, step)
                _move(program, sample, places, step)
                continue
        if trial > error or math.isnan(trial):
            damping, corrections = max(damping * 30, 1e-9), 0
        if not ROUNDING_ERROR < error < math.inf or (turn >= (steps if error > _PROMISING else 3 * steps) and is_slow):
            break
        _copy(accepted, program.numbers)
        _cholesky(gram, damping, lower)
        for index in range(count):
            step[index] = gradient[index]
        _solve_lower(lower, step)
        promised = _dot(step, step, count)
        if not promised > (2e-4 if damping < 1e-6 else 1e-7) * error:
            break
        _solve_upper(lower, step)
        _move(program, sample, places, step)
    _copy(accepted, program.numbers)
    return error, gram


@helper
def _inverse(gram: np.ndarray) -> np.ndarray:
    lower, inverse = np.empty(gram.shape), np.zeros(gram.shape)
    _cholesky(gram, _LEAST_DAMPING * 100, lower)
    for row in range(len(gram)):
        inverse[row, row] = 1.0
        _solve_lower(lower, inverse[row])
        _solve_upper(lower, inverse[row])
    return inverse


@refcount_free
def _rounded(exponent: float, parity: int, stiffness: float, evidence: float, real_price: float) -> float:
    """Return the value with the least price plus loss of likelihood, or NaN if it is best left as a real number.

    A `parity` of 0 or 1 allows only even or odd values, and -1 any. `stiffness` is the error's relative rise for a
    move of one, and `evidence` the number of independent rows.
    """
    whole = np.rint(exponent) if parity < 0 else 2 * np.rint((exponent - parity) / 2) + parity
    best, least = math.nan, real_price if parity < 0 else math.inf
    for value, price in ((0.0, 0.0), (whole, _WHOLE_PRICE), (np.floor(exponent) + 0.5, _HALF_PRICE)):
        total = price + evidence / 2 * math.log1p(stiffness * (value - exponent) ** 2)
        if total < least and (parity < 0 or value % 2 == parity):
            best, least = value, total
    return best


@refcount_free
def _parity(program: Program, sample: Sample, node: int, slot: int) -> int:
    if slot:
        for sign in sample.signs[slot - 1]:
            if sign < 0:
                return int(program.odd[node, slot - 1])
    return -1


@helper
def _round_batch(
    program: Program, sample: Sample, gram: np.ndarray, error: float, evidence: float, real_price: float
) -> bool:
    """Fix exponents, those nearest a round value first, and say whether there were any.

    The other numbers follow each one by the linear model of the fit, as in Hassibi and Stork's Optimal Brain Surgeon.
    """
    places, covariance = _free_places(program), _inverse(gram)
    count, moved = len(places), 0.0
    step, fixed, parities = np.zeros(count), np.full(count, math.nan), np.empty(count, np.int64)
    for index in range(count):
        parities[index] = _parity(program, sample, places[index, 0], places[index, 1])
    while moved < _LONGEST_LINEAR_MOVE:
        chosen, goal, gap = -1, 0.0, math.inf
        for index in range(count):
            node, slot = places[index, 0], places[index, 1]
            now = program.numbers[node, slot] + step[index]
            is_exponent = slot > 0 or program.functions[node] != TERM
            if is_exponent and math.isnan(fixed[index]) and abs(now - np.rint(2 * now) / 2) < abs(gap):
                stiffness = 1 / (max(covariance[index, index], 1e-290) * max(error, 1e-20))
                value = _rounded(now, parities[index], min(stiffness, 1e30), evidence, real_price)
                if abs(value - now) < abs(gap):
                    chosen, goal, gap = index, value, value - now
        if chosen < 0 or (moved and moved + abs(gap) > 2 * _LONGEST_LINEAR_MOVE):
            break
        fixed[chosen], pivot = goal, covariance[chosen]
        moved += abs(gap) + 1e-300
        for index in range(count):
            if math.isnan(fixed[index]) and pivot[chosen] > 0:
                share, row = pivot[index] / pivot[chosen], covariance[index]
                step[index] += share * gap
                for other in range(count):
                    row[other] -= share * pivot[other]
        step[chosen] += gap
    _move(program, sample, places, step)
    for index in range(count):
        if not math.isnan(fixed[index]):
            program.numbers[places[index, 0], places[index, 1]] = fixed[index]
            program.free[places[index, 0], places[index, 1]] = False
    return moved > 0


@helper
def _hold_powers_of_negatives(program: Program, sample: Sample) -> None:
    nodes = [node for node, function in enumerate(program.functions) if function != TERM and program.free[node, 0]]
    if nodes:
        trace = new_trace(program, sample)
        forward(program, sample, trace, np.bool_(True))
        for node in nodes:
            for base in trace.bases[node]:
                program.free[node, 0] &= base >= 0


@kernel(PROGRAM, SAMPLE, DOUBLE_ROWS, types.int64, types.float64, types.float64, types.float64)
def fit(
    program: Program,
    sample: Sample,
    constraint: np.ndarray,
    steps: int,
    cutoff: float,
    evidence: float,
    real_price: float,
) -> tuple[float, np.ndarray]:
    """Fit the free numbers in place, and if the error comes below `cutoff`, round the exponents that cost too much.

    `constraint` is DᵀD for the matrix D of the columns' dimensions, or empty. Return the error, and the (nodes, nodes)
    covariance of the coefficients, per unit of residual variance.
    """
    _hold_powers_of_negatives(program, sample)
    error, gram = _levenberg_marquardt(program, sample, constraint, steps)
    by_node = np.zeros((len(program.functions), len(program.functions)))
    if not error < cutoff:
        return math.inf, by_node
    while error < math.inf and _round_batch(program, sample, gram, error, evidence, real_price):
        error, gram = _levenberg_marquardt(program, sample, constraint, steps // 3 + 1)
    places, covariance = _free_places(program), _inverse(gram)
    for first in range(len(places)):
        for second in range(len(places)):
            if places[first, 1] == places[second, 1] == 0:
                by_node[places[first, 0], places[second, 0]] = covariance[first, second]
    return error, by_node

"""Fit a plain formula: tune some of its terms, shrink them all, drop those not worth their price, and score it."""

import numpy as np
from numba import types
from numpy import float32

from mgp.engine.factors import (
    MOST_FACTORS,
    RULES,
    SAMPLE,
    SUMMARIES,
    TERMS,
    Rules,
    Sample,
    free_parameters,
    order,
    price,
    write_product,
    write_slope,
    write_term,
)
from mgp.engine.jit import FLOAT_ROWS, FLOATS, helper, kernel, refcount_free
from mgp.engine.sweeping import (
    error_of,
    extrapolation_risk,
    gain_of,
    mean_square,
    regress,
    repeats,
    shrink,
    sweep,
    write_gram,
    write_residuals,
)
from mgp.engine.vectors import add_scaled, dot, fill, multiply, scale

MOST_PARAMETERS = 96
_KNOT, _SCALE, _OFFSET = range(3)
_PARAMETER = np.dtype([("term", "i8"), ("place", "i8"), ("kind", "i8")])
_STEPS, _FIRST_DAMPING, _AFTER_SUCCESS, _AFTER_FAILURE = 5, 0.02, 0.2, 10.0
_TRUST = 100.0  # A parameter that the rows barely determine must not leap: this damps it in its own units.
_LEAST_GAIN = 0.1  # A step that promises fewer nats is not tried.
_LEAST_ERROR_ON_ODD_ROWS, _MOST_LOG_EXCESS = 0.05, 10.0
_LEAST_SHARE_LEFT = float32(1e-3)


@helper
def _list_parameters(terms: np.ndarray, first: int) -> np.ndarray:
    parameters, count = np.empty(MOST_PARAMETERS, _PARAMETER), 0
    for term in range(first, len(terms)):
        for place in range(order(terms[term])):
            free = free_parameters(terms[term, place])
            for kind in range(3):
                if free[kind] and count < MOST_PARAMETERS:
                    parameters[count].term, parameters[count].place, parameters[count].kind = term, place, kind
                    count += 1
    return parameters[:count]


@refcount_free
def _write_derivative(
    term: np.ndarray, place: int, kind: int, sample: Sample, factors: np.ndarray, column: np.ndarray, out: np.ndarray
) -> None:
    """Write the derivative of a term's column along one parameter, times the term's spread."""
    if kind == _OFFSET:
        fill(float32(1), out)
    else:
        write_slope(term[place], kind == _KNOT, sample.values[term[place].input], factors[place], out)
    for other in range(order(term)):
        if other != place:
            multiply(out, factors[other], out)
    multiply(out, sample.roots, out)
    # The column keeps its mean of zero and its length.
    add_scaled(-dot(out, sample.roots), sample.roots, out)
    add_scaled(-dot(out, column), column, out)


@helper
def _write_columns(
    terms: np.ndarray,
    first: int,
    parameters: np.ndarray,
    sample: Sample,
    rules: Rules,
    columns: np.ndarray,
    summaries: np.ndarray,
    gram: np.ndarray,
) -> int:
    """Write the terms from `first` on, the derivatives, and their part of the Gram matrix. Counts the usable terms."""
    targets, factors = len(sample.targets), columns[-MOST_FACTORS:]
    stop, usable = targets + len(terms), 0
    for term in range(first, len(terms)):
        column, summary = columns[targets + term], summaries[term]
        write_term(terms[term], sample, rules, factors, column, summary)
        for index in range(parameters.size):
            if parameters[index].term == term:
                place, kind, out = parameters[index].place, parameters[index].kind, columns[stop + index]
                _write_derivative(terms[term], place, kind, sample, factors, column, out)
                scale(float32(1 / summary.spread if summary.spread else 0), out, out)
    write_gram(columns, targets + first if first else 0, stop + parameters.size, gram)
    for term in range(len(terms)):
        if term >= first and repeats(gram, targets, targets + term, summaries[:term]):
            summaries[term].spread = 0
        usable += summaries[term].spread > 0
    return usable


@helper
def _normal_equations(swept: np.ndarray, targets: int, parameters: np.ndarray, summaries: np.ndarray) -> np.ndarray:
    """Return the Gauss-Newton system, gradient first, with the linear coefficients projected out (Kaufman, 1975)."""
    system, stop = np.zeros((1 + parameters.size, 1 + parameters.size)), targets + summaries.size
    for index in range(parameters.size):
        for target in range(targets):
            coefficient = swept[targets + parameters[index].term, target] / targets
            system[0, 1 + index] += coefficient * swept[stop + index, target]
            for other in range(parameters.size):
                coupling = coefficient * swept[targets + parameters[other].term, target]
                system[1 + index, 1 + other] += coupling * swept[stop + index, stop + other]
        system[1 + index, 0] = system[0, 1 + index]
    return system


@helper
def _step(system: np.ndarray, damping: float, noise: float, parameters: np.ndarray, terms: np.ndarray) -> float:
    """Move the parameters by one damped step, and return the gain in log-likelihood that it promises."""
    damped = system.copy()
    for row in range(len(damped)):
        for column in range(len(damped)):
            damped[row, column] /= noise
    for row in range(1, len(damped)):
        damped[row, row] += damping * (system[row, row] / noise + _TRUST)
        sweep(damped, row, True)
    for index in range(parameters.size):
        factor, change = terms[parameters[index].term, parameters[index].place], damped[1 + index, 0]
        if parameters[index].kind == _KNOT:
            factor.knot += change
        elif parameters[index].kind == _SCALE:
            factor.scale *= np.exp(min(max(change, -2), 2))
        else:
            factor.offset += change
    return -damped[0, 0] / 2


@refcount_free
def _copy_terms(terms: np.ndarray, out: np.ndarray) -> None:
    for term in range(len(terms)):
        for place in range(MOST_FACTORS):
            out[term, place] = terms[term, place]


@helper
def _tune(
    terms: np.ndarray, first: int, sample: Sample, rules: Rules, columns: np.ndarray, summaries: np.ndarray
) -> np.ndarray:
    """Tune the terms from `first` on by Levenberg-Marquardt steps. Writes all columns, and returns the Gram matrix."""
    targets, parameters = len(sample.targets), _list_parameters(terms, first)
    stop = targets + len(terms) + parameters.size
    gram = np.empty((stop, stop))
    usable = _write_columns(terms, 0, parameters, sample, rules, columns, summaries, gram)
    if not parameters.size:
        return gram
    shrink(gram, targets, summaries, rules)
    best, least_error, damping, system = terms.copy(), np.inf, _FIRST_DAMPING / _AFTER_SUCCESS, gram
    improved = False
    for step in range(_STEPS + 1):
        moved = parameters[: parameters.size * (step < _STEPS)]  # The last step needs no derivatives.
        intact = not step or _write_columns(terms, first, moved, sample, rules, columns, summaries, gram) >= usable
        swept = regress(gram, stop - parameters.size + moved.size, targets, summaries)
        improved = intact and error_of(swept, targets) < least_error
        if improved:
            _copy_terms(terms, best)
            least_error, system = error_of(swept, targets), _normal_equations(swept, targets, moved, summaries)
        else:
            _copy_terms(best, terms)
        damping *= _AFTER_SUCCESS if improved else _AFTER_FAILURE
        noise = least_error / (rules.observations * targets)
        if step == _STEPS or not _step(system, damping, noise, parameters, terms) > _LEAST_GAIN:
            break
    _copy_terms(best, terms)
    if not improved:
        _write_columns(terms, first, parameters[:0], sample, rules, columns, summaries, gram)
    return gram


@refcount_free
def _weakest(swept: np.ndarray, targets: int, summaries: np.ndarray, rules: Rules, strictness: float) -> int:
    """Write each term's gain. Return a term of the wrong sign, or the one furthest short of its price, or else -1."""
    weakest, least = -1, 0.0
    for term in range(summaries.size):
        summary = summaries[term]
        if summary.spread:
            summary.gain = gain_of(swept, targets, targets + term, rules.observations)
            surplus = summary.gain - strictness * (price(summary, rules) + targets - 1)
            for target in range(targets):
                if summary.sign * swept[targets + term, target] < 0:
                    surplus = -1e9 - summary.gain
            if surplus < least:
                weakest, least = term, surplus
    return weakest


@helper
def _leave_one_out(swept: np.ndarray, sample: Sample, summaries: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return each row's weighted squared error had one observation there not been fitted, given the residuals."""
    targets, count = len(sample.targets), summaries.size
    inverse = np.zeros((count, count), np.float32)
    for term in range(count):
        for other in range(count):
            if summaries[term].spread and summaries[other].spread:
                inverse[term, other] = -swept[targets + term, targets + other]
    terms, solved = columns[targets : targets + count], columns[targets + count : targets + 2 * count]
    np.dot(inverse, terms, solved)
    leverage, errors = sample.weights.copy(), np.zeros(sample.weights.size, np.float32)
    for term in range(count):
        for row in range(errors.size):
            leverage[row] += terms[term, row] * solved[term, row]
    for target in range(targets):
        for row in range(errors.size):
            left = max(float32(1) - sample.inverse_counts[row] * leverage[row], _LEAST_SHARE_LEFT)
            errors[row] += (columns[target, row] / left) ** 2 / float32(targets)
    return errors


@helper
def _overshoot(
    terms: np.ndarray, coefficients: np.ndarray, summaries: np.ndarray, probes: Sample, log_unit: float
) -> float:
    """Return the mean square by which the predictions for probes leave a range, which their `targets` hold.

    A logarithm's excess counts as the share of the range that it comes to under the exponential.
    """
    targets, count = coefficients.shape[1], probes.weights.size
    predictions, spare = np.zeros((targets, count), np.float32), np.empty((1 + MOST_FACTORS, count), np.float32)
    for term in range(len(terms)):
        if summaries[term].spread:
            write_product(terms[term], probes, spare[1:], spare[0])
            for target in range(targets):
                slope, mean = (
                    float32(coefficients[term, target] / summaries[term].spread),
                    float32(summaries[term].mean),
                )
                for row in range(count):
                    predictions[target, row] += slope * (spare[0, row] - mean)
    total = 0.0
    for target in range(targets):
        low, high = probes.targets[target, 0], probes.targets[target, 1]
        for value in predictions[target]:
            excess = max(low - value, value - high, 0.0)
            if log_unit and value > high:
                excess = np.expm1(min(excess * log_unit, _MOST_LOG_EXCESS)) * (high - low)
            total += excess**2
    return total / predictions.size


@kernel(TERMS, types.int64, types.float64, SAMPLE, SAMPLE, RULES, FLOAT_ROWS, SUMMARIES, FLOATS)
def fit_terms(
    terms: np.ndarray,
    first_tuned: int,
    strictness: float,
    sample: Sample,
    probes: Sample,
    rules: Rules,
    columns: np.ndarray,
    summaries: np.ndarray,
    case_errors: np.ndarray,
) -> tuple[np.ndarray, float, float]:
    """Tune the last terms in place, and fill `summaries` and `case_errors` (the first rows' squared errors).

    A term whose gain is under `strictness` times its price is dropped, which leaves it a spread of zero. `columns` is
    scratch. Returns the coefficients, the training error, and the leave-one-out error with a penalty for extrapolation.
    """
    targets = len(sample.targets)
    for target in range(targets):
        scale(float32(1), sample.targets[target], columns[target])
    gram = _tune(terms, first_tuned, sample, rules, columns, summaries)
    swept = shrink(gram, targets, summaries, rules)
    for _ in range(len(terms)):
        weakest = _weakest(swept, targets, summaries, rules, strictness)
        if weakest < 0:
            break
        sweep(swept, targets + weakest, False)
        summaries[weakest].spread = 0
    coefficients = write_residuals(columns, swept, targets, summaries)
    errors = _leave_one_out(swept, sample, summaries, columns)
    training_error, validation_error = 0.0, 0.0
    for target in range(targets):
        training_error += float(dot(columns[target], columns[target])) / targets
    for row in range(errors.size):
        validation_error += errors[row]
    # A near-exact formula has earned some trust outside the range, so its error counts as no less than a floor.
    overshoot = np.log1p(_overshoot(terms, coefficients, summaries, probes, rules.log_unit))
    penalty = rules.odd_row_share * overshoot / max(training_error, _LEAST_ERROR_ON_ODD_ROWS)
    for term in range(len(terms)):
        if summaries[term].spread:
            risk = extrapolation_risk(swept, targets, targets + term, summaries[term].excess, rules)
            penalty += 2 * risk / (rules.observations * targets)
            penalty += (
                rules.cancellation_ridge * mean_square(swept, targets, targets + term) * summaries[term].peak ** 2
            )
    for row in range(case_errors.size):
        case_errors[row] = errors[row] / max(sample.weights[row], float32(1e-30))
    return coefficients, training_error, validation_error * np.exp(penalty)

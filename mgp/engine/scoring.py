"""Fit the linear model on cached columns, and measure it on rows that it did not fit."""

from typing import NamedTuple

import numpy as np
from numba import types
from numpy import float32

from mgp.engine.columns import ENGINE, Engine
from mgp.engine.jit import FLOAT_ROWS, FLOATS, INDICES, helper, kernel, refcount_free
from mgp.engine.linear import RIDGE, extend_gram, find_residuals, solve
from mgp.engine.vectors import add_scaled, dot, fill, scale, standardise
from mgp.engine.workspace import Table

_LEAST_SHARE_LEFT = float32(1e-3)


@refcount_free
def _leave_one_out(
    columns: np.ndarray, features: np.ndarray, factor: np.ndarray, table: Table, spare: np.ndarray, errors: np.ndarray
) -> None:
    """Raise each row's squared error to what it would be had one observation there not been fitted."""
    targets = len(table.targets)
    leverage, basis = spare[0], spare[1:]
    fill(float32(1), leverage)  # The intercept's share
    for feature in range(features.size):
        coordinates, unit = factor[targets + feature], basis[feature]
        inverse = 1 / coordinates[targets + feature]
        scale(float32(inverse), columns[features[feature]], unit)
        for earlier in range(feature):
            add_scaled(float32(-inverse * coordinates[targets + earlier]), basis[earlier], unit)
        for row in range(unit.size):
            leverage[row] += unit[row] * unit[row]
    weights = table.observation_weights
    for row in range(errors.size):
        left = max(float32(1) - weights[row] * leverage[row], _LEAST_SHARE_LEFT)
        errors[row] /= left * left


class Score(NamedTuple):
    """The first six fields are those of a `Fit`."""

    coefficients: np.ndarray
    training_error: float
    validation_error: float
    case_errors: np.ndarray
    size: int
    freedom: float
    extrapolation: float  # How many times further than in the data the wildest feature can stray
    useless: int  # The number of constant, non-finite or dependent features, whose coefficients are zero


@helper
def score(engine: Engine, slots: np.ndarray, shrinkage: float, leave_one_out: bool, cases: int) -> Score:
    """Fit the features in `slots`, and give the squared errors of the first `cases` rows.

    The ridge grows by `shrinkage` times the training error, so an exact fit is not shrunk.
    """
    table, columns, summaries = engine.table, engine.columns, engine.summaries
    targets, spare = len(table.targets), columns[engine.first_spare :]
    coefficients, case_errors = np.empty((slots.size - targets, targets)), np.empty(cases, float32)
    gram, factor = np.empty((slots.size, slots.size)), np.empty((slots.size, slots.size))
    extend_gram(columns, slots, table.weights, targets, gram)
    training_error = 0.0
    for _ in range(2 if shrinkage else 1):
        solve(gram, targets, RIDGE + shrinkage * training_error, factor, coefficients)
        training_error = find_residuals(columns, slots, table.weights, coefficients, spare)
    errors = spare[targets]
    fill(float32(0), errors)
    for target in range(targets):
        residual = spare[target]
        for row in range(errors.size):
            errors[row] += residual[row] * residual[row] * (float32(1) / float32(targets))
    if leave_one_out:
        _leave_one_out(columns, slots[targets:], factor, table, spare[targets + 1 :], errors)
    scale(float32(1), errors, case_errors)
    validation_error = float(dot(errors, table.weights if leave_one_out else table.validation_weights))
    size, freedom, extrapolation, useless = 0, 0.0, 0.0, 0
    for feature in range(targets, slots.size):
        summary = summaries[slots[feature]]
        size, freedom, extrapolation = (
            size + int(summary.size),
            freedom + summary.freedom,
            max(extrapolation, summary.extrapolation),
        )
        useless += factor[feature, feature] == np.inf
    return Score(coefficients, training_error, validation_error, case_errors, size, freedom, extrapolation, useless)


@kernel(ENGINE, INDICES, types.boolean, types.int64)
def score_unshrunk(engine: Engine, slots: np.ndarray, leave_one_out: bool, cases: int) -> Score:
    return score(engine, slots, 0.0, leave_one_out, cases)


@kernel(FLOAT_ROWS, INDICES, FLOATS)
def correlate(columns: np.ndarray, slots: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the whole matrix of correlations among standardised columns."""
    gram = np.empty((slots.size, slots.size))
    extend_gram(columns, slots, weights, 0, gram)
    for row in range(slots.size):
        for column in range(row):
            gram[column, row] = gram[row, column]
    return gram


@kernel(FLOAT_ROWS, FLOATS)
def standardise_all(columns: np.ndarray, weights: np.ndarray) -> None:
    for index in range(len(columns)):
        standardise(columns[index], weights)

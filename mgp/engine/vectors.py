"""Loops over float32 columns of equal length. Unlike array expressions, they allocate nothing."""

import numpy as np
from numpy import float32

from mgp.engine.jit import reduction, refcount_free

# A column whose spread is a smaller part of its mean than this is mostly rounding error.
_LEAST_RELATIVE_SPREAD = float32(1e-4)
_LEAST_SPREAD, _MOST_SPREAD = float32(1e-12), float32(1e15)


@refcount_free
def fill(value: float32, out: np.ndarray) -> None:
    for row in range(out.size):
        out[row] = value


@refcount_free
def scale(factor: float32, column: np.ndarray, out: np.ndarray) -> None:
    for row in range(out.size):
        out[row] = factor * column[row]


@refcount_free
def multiply(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    for row in range(out.size):
        out[row] = first[row] * second[row]


@refcount_free
def add_scaled(factor: float32, column: np.ndarray, out: np.ndarray) -> None:
    for row in range(out.size):
        out[row] += factor * column[row]


@reduction
def dot(first: np.ndarray, second: np.ndarray) -> float32:
    total = float32(0)
    for row in range(first.size):
        total += first[row] * second[row]
    return total


@reduction
def mean_square(column: np.ndarray, centre: float32, weights: np.ndarray) -> float32:
    total = float32(0)
    for row in range(column.size):
        total += weights[row] * (column[row] - centre) * (column[row] - centre)
    return total


@refcount_free
def peak(column: np.ndarray) -> float32:
    """Return the largest magnitude. Magnitudes sort as their bits do, and a maximum of integers vectorises."""
    bits = np.int32(0)
    for row in range(column.size):
        bits = max(bits, float32(abs(column[row])).view(np.int32))
    return np.int32(bits).view(float32)


@refcount_free
def standardise(column: np.ndarray, weights: np.ndarray) -> tuple[float32, float32]:
    """Standardise in place, and return the mean and spread. A constant or broken column becomes zeros, of spread 0."""
    mean = dot(column, weights)
    spread = np.sqrt(mean_square(column, mean, weights))
    if not _LEAST_SPREAD + _LEAST_RELATIVE_SPREAD * abs(mean) < spread < _MOST_SPREAD:
        fill(float32(0), column)
        return mean if np.isfinite(spread) else float32(0), float32(0)
    inverse = float32(1) / spread
    for row in range(column.size):
        column[row] = (column[row] - mean) * inverse
    return mean, spread

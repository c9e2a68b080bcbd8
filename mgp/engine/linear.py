"""Ridge regression on standardised columns, through their Gram matrix.

`slots` lists the rows of `columns` in play: the targets first, then the features. Matrices are indexed in that order,
and only their lower triangles are filled.
"""

import numpy as np
from numpy import float32

from mgp.engine.jit import reduction, refcount_free
from mgp.engine.vectors import add_scaled, mean_square, scale

RIDGE = 1e-6
# A feature of which the earlier ones leave less than this share is lost in float32 rounding, and is left out.
_LEAST_NEW_VARIANCE = 1e-5


@reduction
def _four_products(
    column: np.ndarray, weights: np.ndarray, columns: np.ndarray, slots: np.ndarray
) -> tuple[float32, float32, float32, float32]:
    """Return weighted inner products with up to four columns in one pass, which halves the loads."""
    last = slots.size - 1
    a, b, c, d = columns[slots[0]], columns[slots[min(1, last)]], columns[slots[min(2, last)]], columns[slots[last]]
    with_a = with_b = with_c = with_d = float32(0)
    for row in range(weights.size):
        weighted = weights[row] * column[row]
        with_a += weighted * a[row]
        with_b += weighted * b[row]
        with_c += weighted * c[row]
        with_d += weighted * d[row]
    return with_a, with_b, with_c, with_d


@refcount_free
def extend_gram(columns: np.ndarray, slots: np.ndarray, weights: np.ndarray, first: int, gram: np.ndarray) -> None:
    """Fill the rows of `gram` from `first` on."""
    for row in range(first, slots.size):
        for start in range(0, row + 1, 4):
            stop = min(start + 4, row + 1)
            products = _four_products(columns[slots[row]], weights, columns, slots[start:stop])
            for other in range(start, stop):
                gram[row, other] = products[other - start]


@refcount_free
def project(gram: np.ndarray, targets: int, row: int, stop: int, factor: np.ndarray) -> None:
    """Write to ``factor[row]`` that column's coordinates in the orthonormal basis of the features before `stop`."""
    for feature in range(targets, stop):
        rest = gram[row, feature] - explained(factor, targets, feature, row, feature)
        factor[row, feature] = rest / factor[feature, feature]


@refcount_free
def explained(factor: np.ndarray, targets: int, stop: int, first: int, second: int) -> float:
    """Return the part of two columns' inner product that the features before `stop` account for."""
    total = 0.0
    for feature in range(targets, stop):
        total += factor[first, feature] * factor[second, feature]
    return total


@refcount_free
def solve(gram: np.ndarray, targets: int, ridge: float, factor: np.ndarray, coefficients: np.ndarray) -> None:
    """Fit `coefficients` (features, targets) by Cholesky's method. A dependent feature gets exactly zero.

    `factor` receives the Cholesky factor, and in its first rows the targets' coordinates in the same basis.
    """
    stop = targets + len(coefficients)
    for feature in range(targets, stop):
        project(gram, targets, feature, feature, factor)
        new = gram[feature, feature] + ridge - explained(factor, targets, feature, feature, feature)
        # Dividing by an infinite pivot removes the feature from everything that follows.
        independent = new > _LEAST_NEW_VARIANCE * gram[feature, feature] + ridge
        factor[feature, feature] = np.sqrt(new) if independent else np.inf
        for target in range(targets):
            rest = gram[feature, target] - explained(factor, targets, feature, feature, target)
            factor[target, feature] = rest / factor[feature, feature]
    for target in range(targets):
        for feature in range(stop - 1, targets - 1, -1):
            rest = factor[target, feature]
            for later in range(feature + 1, stop):
                rest -= factor[later, feature] * coefficients[later - targets, target]
            coefficients[feature - targets, target] = rest / factor[feature, feature]


@refcount_free
def find_residuals(
    columns: np.ndarray, slots: np.ndarray, weights: np.ndarray, coefficients: np.ndarray, residuals: np.ndarray
) -> float:
    """Fill `residuals` (targets, rows), and return their mean square. The Gram matrix would give it only to 1e-6."""
    features, targets = coefficients.shape
    error = 0.0
    for target in range(targets):
        residual = residuals[target, : weights.size]
        scale(float32(1), columns[slots[target]], residual)
        for feature in range(features):
            add_scaled(float32(-coefficients[feature, target]), columns[slots[targets + feature]], residual)
        error += float(mean_square(residual, float32(0), weights))
    return error / targets

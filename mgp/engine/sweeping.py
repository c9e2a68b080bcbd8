"""Stepwise ridge regression by the sweep operator (Goodnight, 1979), with a ridge for each term by empirical Bayes.

A Gram matrix lists the targets first, then the terms. Once a term is swept in, its row holds its coefficients, and its
diagonal minus that of the inverse. The rest of the matrix holds what the swept terms leave unexplained.
"""

import numpy as np

from mgp.engine.factors import Rules
from mgp.engine.jit import helper, refcount_free
from mgp.engine.vectors import add_scaled

LEAST_RIDGE = 2e-6  # A Gram matrix of float32 columns is good to about this.
SAME = 0.9998  # Two terms of a greater correlation are one.
_BLOCK, _ROUNDS, _USUAL_PEAK = 24, 4, 3.0


@helper
def write_gram(columns: np.ndarray, first: int, stop: int, gram: np.ndarray) -> None:
    """Fill the rows and columns of `gram` from `first` to `stop`. Working in blocks spares most of the upper half."""
    for start in range(first, stop, _BLOCK):
        end = min(start + _BLOCK, stop)
        products = np.dot(columns[start:end], columns[:end].T)
        for row in range(start, end):
            for other in range(row + 1):
                gram[row, other] = gram[other, row] = products[row - start, other]


@refcount_free
def sweep(matrix: np.ndarray, pivot: int, entering: bool) -> None:
    """Bring a column into the regression, or take it out again."""
    inverse = 1 / (max(matrix[pivot, pivot], LEAST_RIDGE / 4) if entering else matrix[pivot, pivot])
    source, side = matrix[pivot], inverse if entering else -inverse
    for row in range(len(matrix)):
        if row != pivot:
            changed, factor = matrix[row], matrix[row, pivot] * inverse
            for column in range(len(matrix)):
                changed[column] -= factor * source[column]
    for row in range(len(matrix)):
        matrix[row, pivot] = source[row] = source[row] * side
    source[pivot] = -inverse


@helper
def regress(gram: np.ndarray, stop: int, targets: int, summaries: np.ndarray) -> np.ndarray:
    """Return the first `stop` rows and columns of a Gram matrix, with every usable term swept in under its ridge."""
    swept = gram[:stop, :stop].copy()
    for term in range(summaries.size):
        if summaries[term].spread:
            swept[targets + term, targets + term] += summaries[term].ridge + LEAST_RIDGE
            sweep(swept, targets + term, True)
    return swept


@refcount_free
def error_of(swept: np.ndarray, targets: int) -> float:
    """Return the mean squared error, with the ridges' penalty."""
    total = 0.0
    for target in range(targets):
        total += swept[target, target]
    return max(total / targets, LEAST_RIDGE)


@refcount_free
def mean_square(swept: np.ndarray, targets: int, row: int) -> float:
    """Return the mean, over the targets, of a row's squared entries."""
    total = 0.0
    for target in range(targets):
        total += swept[row, target] ** 2
    return total / targets


@refcount_free
def gain_of(swept: np.ndarray, targets: int, row: int, observations: float) -> float:
    """Return the log-likelihood that a term brings, whether it is swept in already or not."""
    change, error = mean_square(swept, targets, row) / swept[row, row], error_of(swept, targets)
    return observations * targets / 2 * abs(np.log(max(1 - change / error, 1e-9)))


@refcount_free
def extrapolation_risk(swept: np.ndarray, targets: int, row: int, excess: float, rules: Rules) -> float:
    """Return the log-likelihood to be lost where a term, swept in or not, goes on growing beyond the training rows."""
    square = mean_square(swept, targets, row) / (swept[row, row] ** 2 if swept[row, row] > 0 else 1.0)
    return rules.extrapolation_price * np.log1p(square * excess * excess / error_of(swept, targets))


@refcount_free
def prior_share(peak: float, rules: Rules) -> float:
    """Return a term's prior variance over the usual one. A rare category or a long tail is expected to explain less."""
    return min(1.0, _USUAL_PEAK / peak) ** rules.peak_power


@helper
def shrink(gram: np.ndarray, targets: int, summaries: np.ndarray, rules: Rules) -> np.ndarray:
    """Set each term's ridge, and return the regression on them.

    Coefficients have a Student prior of unknown scale, fitted by MacKay's (1992) updates. Weak terms are shrunk
    together as in a ridge regression, and a strong one escapes. A further ridge, which does not fade as the rows grow,
    works against huge terms that cancel, since they stop cancelling on a row with one odd value.
    """
    stop, observations = targets + summaries.size, rules.observations
    for term in range(summaries.size):
        summaries[term].ridge = 1 / (observations * prior_share(summaries[term].peak, rules))
    swept, relative = regress(gram, stop, targets, summaries), np.ones(summaries.size)
    for _ in range(_ROUNDS):
        error, determined, squares = error_of(swept, targets), 1e-9, 1e-12
        for term in range(summaries.size):
            if summaries[term].spread:
                row, ridge = targets + term, summaries[term].ridge + LEAST_RIDGE
                square = mean_square(swept, targets, row)
                error -= ridge * square
                determined += 1 + ridge * swept[row, row]
                squares += square / (relative[term] * prior_share(summaries[term].peak, rules))
        noise = max(error, LEAST_RIDGE) / max(observations - 1 - determined, 0.5)
        for term in range(summaries.size):
            row, usual = targets + term, squares / determined * prior_share(summaries[term].peak, rules)
            own = mean_square(swept, targets, row) + noise * abs(swept[row, row])
            relative[term] = 1 + rules.adaptivity * (own / usual - 1)
            against_cancelling = rules.cancellation_ridge * max(error, 0) * summaries[term].peak ** 2
            summaries[term].ridge = min(noise / (usual * relative[term]) + against_cancelling, 100.0)
        swept = regress(gram, stop, targets, summaries)
    return swept


@refcount_free
def repeats(gram: np.ndarray, targets: int, row: int, summaries: np.ndarray) -> bool:
    """Say whether a column is one of these terms again, which a ridge would take for an improvement."""
    closest = 0.0
    for term in range(summaries.size):
        if summaries[term].spread:
            closest = max(closest, abs(gram[row, targets + term]))
    return closest > SAME


@helper
def write_residuals(columns: np.ndarray, swept: np.ndarray, targets: int, summaries: np.ndarray) -> np.ndarray:
    """Replace the targets, in the first rows of `columns`, by their residuals. Returns the coefficients."""
    coefficients = np.zeros((summaries.size, targets))
    for term in range(summaries.size):
        for target in range(targets if summaries[term].spread else 0):
            coefficients[term, target] = swept[targets + term, target]
            add_scaled(np.float32(-coefficients[term, target]), columns[targets + term], columns[target])
    return coefficients

"""Sparse linear models: LARS (Efron et al., 2004) orders the columns, and least squares refits the first few."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.model_selection import KFold

from mgp.problems.measures import standardise
from mgp.threads import one_thread

_LEAST_VARIANCE, _LEAST_CORRELATION = 1e-10, 1e-12  # Anything less is rounding error.


class LinearFit(NamedTuple):
    columns: np.ndarray
    weights: np.ndarray
    intercept: float


def fit_by_lars(X: np.ndarray, y: np.ndarray, terms: int | None = None, folds: int = 5) -> LinearFit:
    """Fit up to `terms` columns, or as many as give the least squared error over `folds` unshuffled folds."""
    with one_thread():
        if terms is None:
            terms = int(cross_validated_errors(X, y, folds, X.shape[1]).argmin())
        columns, weights = _nested_fits(X, y, terms)
    return LinearFit(columns, weights[:, -1], float(y.mean() - X[:, columns].mean(axis=0) @ weights[:, -1]))


def cross_validated_errors(
    X: np.ndarray, y: np.ndarray, folds: int, terms: int, columns_are_rows: bool = False
) -> np.ndarray:
    """Return the held-out squared error with each number of columns, from none to at most `terms`.

    If each column describes the row of its number, as distances do, those of held-out rows are held out too.
    """
    if len(y) < folds:
        raise ValueError(f"Cross-validation with {folds} folds needs at least {folds} rows, not {len(y)}")
    errors = []
    for train, test in KFold(folds).split(X):
        offered = X[:, train] if columns_are_rows else X
        columns, weights = _nested_fits(offered[train], y[train], terms)
        predictions = y[train].mean() + (offered[test] - offered[train].mean(axis=0))[:, columns] @ weights
        errors.append(np.square(predictions - y[test, None]).sum(axis=0))
    return np.array([sum(by_fold) for by_fold in zip(*errors, strict=False)])


def _nested_fits(X: np.ndarray, y: np.ndarray, terms: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns in LARS's order, and a matrix whose column k has the weights of the first k."""
    columns = lars_order(X, y, terms)
    basis, triangle = np.linalg.qr(X[:, columns] - X[:, columns].mean(axis=0))
    # One factorisation serves every k: a fit on fewer columns only leaves out the later projections.
    projections = np.triu(np.tile(((y - y.mean()) @ basis)[:, None], len(columns) + 1), 1)
    return columns, solve_triangular(triangle, projections) if len(columns) else projections


def lars_order(X: np.ndarray, y: np.ndarray, terms: int) -> np.ndarray:
    """Return up to `terms` columns as they join the least angle path. One that the others span is passed over.

    scikit-learn's ``lars_path`` turns round when a weight changes sign, even for ``method="lar"``. From there its order
    is not LARS's, and its weights can overflow.
    """
    scaled = standardise(X) / np.sqrt(len(y))
    gram, factor = scaled.T @ scaled, np.empty((min(terms, X.shape[1], len(y) - 1), X.shape[1]))
    residual_variance = gram.diagonal().copy()  # Each column's variance outside the span of those chosen
    correlations = np.zeros(X.shape[1])  # With the path's residual, in units that keep the chosen columns' at ±1
    # With the least-squares residual, towards which the path moves
    residual_correlation = scaled.T @ standardise(y) / np.sqrt(len(y))
    order: list[int] = []
    for step in range(len(factor)):
        candidates = np.flatnonzero(
            (residual_variance > _LEAST_VARIANCE) & (np.abs(residual_correlation) > _LEAST_CORRELATION)
        )
        if not len(candidates):
            break
        slopes = residual_correlation[candidates]
        distances = (np.sign(slopes) - correlations[candidates]) / slopes
        order.append(column := candidates[distances.argmin()])
        correlations += distances.min() * residual_correlation
        # One step of a Cholesky factorisation takes the new column out of all the others.
        factor[step] = (gram[column] - factor[:step, column] @ factor[:step]) / np.sqrt(residual_variance[column])
        residual_correlation -= factor[step] * (residual_correlation[column] / np.sqrt(residual_variance[column]))
        residual_variance -= np.square(factor[step])
    return np.array(order, int)

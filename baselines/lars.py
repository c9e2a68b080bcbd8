"""Sparse linear models: LARS (Efron et al., 2004) orders the columns, and least squares refits the first few."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path
from sklearn.model_selection import KFold

from mgp.problems.measures import standardise
from mgp.threads import one_thread


class LinearFit(NamedTuple):
    columns: np.ndarray
    weights: np.ndarray
    intercept: float


def fit_by_lars(X: np.ndarray, y: np.ndarray, terms: int | None = None, folds: int = 5) -> LinearFit:
    """Fit up to `terms` columns, or as many as give the least squared error over `folds` unshuffled folds."""
    with one_thread():
        columns, weights = _nested_fits(X, y, _best_terms(X, y, folds) if terms is None else terms)
    return LinearFit(columns, weights[:, -1], float(y.mean() - X[:, columns].mean(axis=0) @ weights[:, -1]))


def _best_terms(X: np.ndarray, y: np.ndarray, folds: int) -> int:
    if len(y) < folds:
        raise ValueError(f"Cross-validation with {folds} folds needs at least {folds} rows, not {len(y)}")
    errors = [held_out_errors(X, y, train, test) for train, test in KFold(folds).split(X)]
    return int(np.argmin([sum(by_fold) for by_fold in zip(*errors, strict=False)]))


def held_out_errors(X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    columns, weights = _nested_fits(X[train], y[train], X.shape[1])
    predictions = y[train].mean() + (X[test] - X[train].mean(axis=0))[:, columns] @ weights
    return np.square(predictions - y[test, None]).sum(axis=0)


def _nested_fits(X: np.ndarray, y: np.ndarray, terms: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns in LARS's order, and a matrix whose column k has the weights of the first k."""
    columns = _order(X, y, terms)
    basis, triangle = np.linalg.qr(X[:, columns] - X[:, columns].mean(axis=0))
    # One factorisation serves every k: a fit on fewer columns only leaves out the later projections.
    projections = np.triu(np.tile(((y - y.mean()) @ basis)[:, None], len(columns) + 1), 1)
    return columns, solve_triangular(triangle, projections) if len(columns) else projections


def _order(X: np.ndarray, y: np.ndarray, terms: int) -> np.ndarray:
    scaled, target = standardise(X), standardise(y)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # It says that a collinear column was passed over.
        # A step that only turns a coefficient's sign adds no column, so more steps than terms are allowed.
        active = lars_path(scaled, target, Gram="auto", method="lar", max_iter=4 * terms, return_path=False)[1]
    columns = np.array(active[: len(y) - 1], int)
    novelty = np.abs(np.diag(np.linalg.qr(scaled[:, columns], mode="r")))
    return columns[novelty > 1e-6 * np.sqrt(len(y))][:terms]

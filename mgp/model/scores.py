"""Score a formula on rows, beside a baseline: a linear model for a number, and the majority rule for a class."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.preprocessing import StandardScaler

from mgp.model.formula import Formula
from mgp.program.constants import constants_in
from mgp.rows import fixed_sample
from mgp.tables.inputs import as_table

_MOST_CELLS = 4_000_000  # That the linear model is fitted to
_FOLDS, _BINS = 5, 5
_LEAST_CHANCE = 1e-15


class Sample(NamedTuple):
    """Rows with their target."""

    X: Any
    y: np.ndarray
    weights: np.ndarray
    sigma: np.ndarray | None = None  # Each row's known standard error

    @classmethod
    def of(cls, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None, sigma: ArrayLike | None = None) -> Self:
        table = as_table(X)
        shares = np.ones(len(table)) if weights is None else np.asarray(weights, float)
        errors = None if sigma is None else np.broadcast_to(np.asarray(sigma, float), len(table))
        return cls(table, np.asarray(y), shares, errors)

    @property
    def precisions(self) -> np.ndarray:
        """The weights of a fit."""
        return self.weights if self.sigma is None else self.weights * np.square(self.sigma.min() / self.sigma)

    def take(self, rows: np.ndarray) -> Sample:
        table = self.X.iloc[rows] if hasattr(self.X, "iloc") else self.X[rows]
        return Sample(table, self.y[rows], self.weights[rows], None if self.sigma is None else self.sigma[rows])


class Trial(NamedTuple):
    """What a formula and its baseline predicted for some rows. For classes, both have a column of chances for each."""

    actual: np.ndarray
    weights: np.ndarray
    predicted: np.ndarray
    baseline: np.ndarray
    classes: np.ndarray | None
    kind: str  # "Held-out", "Training", or empty where that is not known
    basis: str  # What it was measured on, in sentences

    @property
    def hits(self) -> np.ndarray:
        """Mark each row's class among the columns. A class that the formula does not know has none."""
        return _hits(self.actual, self.classes)


def is_stated(formula: Formula) -> bool:
    """Say whether the user gave the formula's form."""
    return formula.uncertainty is not None and formula.uncertainty.is_stated


def rows_with_gaps(formula: Formula, X: Any) -> np.ndarray:
    """Mark the rows that lack a number which the formula reads."""
    unfilled = tuple(each._replace(fill=math.nan) for each in formula.inputs.definitions)
    columns = formula.inputs._replace(definitions=unfilled).encode(X, formula.definitions, warn=False)
    return np.isnan([np.zeros(len(X)), *columns.values()]).any(axis=0)


def counted_rows(formula: Formula, sample: Sample) -> np.ndarray:
    """List the rows that count: those with a weight and, for a stated formula, with every number that it reads."""
    counts = sample.weights > 0
    if is_stated(formula) or formula.functions:
        counts &= ~rows_with_gaps(formula, sample.X)
    return np.flatnonzero(counts)


def run_trial(formula: Formula, training: Sample | None, test: Sample, kind: str, basis: str) -> Trial:
    """The baseline learns from `training`. Without that, the linear model is cross-validated on the test rows."""
    test = test.take(counted_rows(formula, test))
    if not len(test.y):
        raise ValueError("No row can be scored: each has a gap in the formula's columns, or no weight")
    training = training and training.take(counted_rows(formula, training))
    if formula.classes is None:
        baseline = _linear(formula, training, test) if training else _cross_validated(formula, test)
        return Trial(test.y.astype(float), test.weights, formula.predict(test.X), baseline, None, kind, basis)
    known = training or test
    shares = np.tile(known.weights @ _hits(known.y, formula.labels) / known.weights.sum(), (len(test.y), 1))
    return Trial(test.y, test.weights, formula.predict_proba(test.X), shares, formula.labels, kind, basis)


def _linear(formula: Formula, training: Sample, test: Sample) -> np.ndarray:
    """Predict by ridge regression on all of the formula's possible inputs, with the penalty chosen by leave-one-out."""
    wanted = range(len(formula.inputs.definitions))
    training = training.take(fixed_sample(len(training.y), _MOST_CELLS // max(len(wanted), 1)))
    if len(training.y) < 2 or not wanted:
        return np.full(len(test.y), np.nan)
    known, new = (np.transpose([*formula.inputs.encode(each.X, wanted, False).values()]) for each in (training, test))
    # In these units no square overflows.
    sizes, unit = np.abs(known).max(axis=0) + 1e-300, np.abs(training.y).max() or 1.0
    scaler, weights = StandardScaler().fit(known / sizes), training.precisions / training.precisions.mean()
    with np.errstate(all="ignore"):
        ridge = RidgeCV(np.logspace(-6, 4, 21)).fit(scaler.transform(known / sizes), training.y / unit, weights)
        return unit * ((new / sizes - scaler.mean_) / scaler.scale_ @ ridge.coef_ + ridge.intercept_)


def _cross_validated(formula: Formula, sample: Sample) -> np.ndarray:
    predicted, order = np.empty(len(sample.y)), np.random.default_rng(0).permutation(len(sample.y))
    for fold in np.array_split(order, min(_FOLDS, len(order))):
        predicted[fold] = _linear(formula, sample.take(np.delete(np.arange(len(order)), fold)), sample.take(fold))
    return predicted


def _hits(y: np.ndarray, classes: np.ndarray | None) -> np.ndarray:
    return np.asarray(y[:, None] == classes)


def regression_measures(trial: Trial, predicted: np.ndarray) -> dict[str, float]:
    """Return R², errors in the target's units, and errors as shares of the target. One that has no meaning is NaN."""
    y, weights, unit = trial.actual, trial.weights, np.abs(trial.actual).max() or 1.0
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(np.abs(y - predicted), nan=np.inf, posinf=np.inf)
        r2 = (
            r2_score(y / unit, predicted / unit, sample_weight=weights)
            if np.isfinite(errors).all() and np.ptp(y)
            else -np.inf
        )
        relative = np.quantile(errors / np.abs(y), 0.5, weights=weights, method="inverted_cdf") if y.all() else np.nan
        return {
            "r2": r2 if np.ptp(y) else np.nan,
            "rms": unit * math.sqrt(np.average(np.square(errors / unit), weights=weights)),
            "absolute": np.average(errors, weights=weights),
            "share": weights @ errors / (weights @ np.abs(y)),
            "relative": relative,
        }


def class_measures(trial: Trial, chances: np.ndarray) -> dict[str, float]:
    """With several classes, the AUC is the mean of each one's against the rest."""
    hits, weights, chances = trial.hits, trial.weights, np.nan_to_num(chances)
    is_right = hits[np.arange(len(hits)), chances.argmax(axis=1)] & chances.any(axis=1)
    areas = [
        roc_auc_score(marks, column, sample_weight=weights)
        for marks, column in zip(hits.T, chances.T, strict=True)
        if marks.any() and not marks.all()
    ]
    said, seen, counts = calibration(trial, chances)
    return {
        "accuracy": np.average(is_right, weights=weights),
        "balanced": np.mean([np.average(is_right, weights=weights * each) for each in hits.T if each.any()] or np.nan),
        "auc": np.mean(areas or np.nan),
        "log_loss": _log_loss(hits, chances, weights),
        "calibration": np.average(np.abs(said - seen), weights=counts),
    }


def _log_loss(hits: np.ndarray, chances: np.ndarray, weights: np.ndarray) -> float:
    return float(np.average(-np.log(np.maximum((chances * hits).sum(axis=1), _LEAST_CHANCE)), weights=weights))


def calibration(trial: Trial, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean chance given, the share that came true, and the rows, for each fifth of the scale that has any.

    The chance is that of the second class of two, or else of the predicted class.
    """
    chances = np.nan_to_num(chances)
    events = np.arange(len(chances)), chances.argmax(axis=1) if chances.shape[1] > 2 else 1
    _, bins = np.unique(np.minimum(chances[events] * _BINS, _BINS - 1).astype(int), return_inverse=True)
    counts, said, seen = (np.bincount(bins, trial.weights * each) for each in (1, chances[events], trial.hits[events]))
    return said / counts, seen / counts, counts


def confusion(trial: Trial) -> tuple[list[str], np.ndarray]:
    """Return the actual classes, and the count of rows by actual class and by predicted class."""
    assert trial.classes is not None
    labels, hits = list(map(str, trial.classes)), trial.hits
    if (is_new := ~hits.any(axis=1)).any():
        labels, hits = [*labels, "any other"], np.column_stack([hits, is_new])
    weights = trial.weights * ~np.isnan(trial.predicted[:, 0])  # A row without a prediction has no column.
    return labels, (hits.T * weights) @ np.eye(len(trial.classes))[trial.predicted.argmax(axis=1)]


def loss(formula: Formula, sample: Sample) -> float:
    """Return what `training_error` is on the training rows: the mean squared error, or the log loss."""
    if formula.classes is not None:
        return _log_loss(_hits(sample.y, formula.labels), formula.predict_proba(sample.X), sample.weights)
    return float(np.average(np.square(formula.predict(sample.X) - sample.y), weights=sample.precisions))


def was_fitted_to(formula: Formula, sample: Sample) -> bool:
    """Recognise the training rows by their error. Rows that are not recognised may still be some of them."""
    return formula.training_error > 0 and math.isclose(loss(formula, sample), formula.training_error, rel_tol=1e-6)


def chi_square(formula: Formula, sample: Sample, is_fitted: bool) -> tuple[float, int]:
    """Return χ² against the known error bars, and its degrees of freedom."""
    assert sample.sigma is not None
    constants = constants_in(formula.uncertainty.template).values() if formula.uncertainty and is_fitted else ()
    squares = np.square((sample.y - formula.predict(sample.X)) / sample.sigma)
    total = len(squares) * np.average(squares, weights=sample.weights)
    return float(total), len(squares) - sum(not each.fixed for each in constants)

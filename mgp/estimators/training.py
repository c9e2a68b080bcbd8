"""Check what `fit` is given."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from mgp.tables.inputs import as_table


class Training(NamedTuple):
    table: Any
    labels: np.ndarray
    target: str  # Its name
    sample_weights: np.ndarray
    precisions: np.ndarray  # Weights that do not stand for repeats: of classes, or from error bars and with a mean of 1
    sigma: float | None  # The known error of an observation of average weight

    @property
    def weights(self) -> np.ndarray:
        return self.sample_weights * self.precisions

    def relative_to(self, kept: np.ndarray | slice) -> Training:
        """Measure the error bars against the average of these rows."""
        mean = float(np.average(self.precisions[kept], weights=self.sample_weights[kept]))
        return self._replace(precisions=self.precisions / mean, sigma=self.sigma and self.sigma / mean**0.5)


def checked_training(
    estimator: Any, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, sigma: ArrayLike | None = None
) -> Training:
    if y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None")
    table, labels = as_table(X, estimator), column_or_1d(np.asarray(y), warn=True)
    check_consistent_length(range(len(table)), labels)
    if len(table) < 2 or not table.shape[1]:
        raise ValueError(
            f"A fit needs 2 rows and a column at least, but has {len(table)} sample(s) of {table.shape[1]} columns"
        )
    weights = np.ones(len(table)) if sample_weight is None else _column("sample_weight", sample_weight, len(table))
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, and must hold at least one non-zero weight")
    name = name if isinstance(name := getattr(y, "name", None), str) and name else "y"
    if sigma is None:
        return Training(table, labels, name, weights, np.ones(len(table)), None)
    errors = checked_sigma(sigma, len(table))
    return Training(table, labels, name, weights, np.square(errors.min() / errors), float(errors.min())).relative_to(
        slice(None)
    )


def checked_sigma(sigma: ArrayLike, rows: int) -> np.ndarray:
    errors = _column("sigma", np.full(rows, sigma) if np.ndim(sigma) == 0 else sigma, rows)
    if errors.min() <= 0:
        raise ValueError(f"sigma must be above zero, but row {errors.argmin()} has {errors.min():g}")
    return errors


def _column(name: str, values: ArrayLike, rows: int) -> np.ndarray:
    column = check_array(values, ensure_2d=False, dtype=np.float64, input_name=name)
    if column.shape != (rows,):
        raise ValueError(f"{name} has shape {column.shape}, but there are {rows} rows")
    return column


def numeric_target(y: np.ndarray) -> np.ndarray:
    if y.dtype.kind in "Mm":
        raise ValueError("The target y must hold numbers, not dates or durations; convert it to a unit such as days")
    try:
        numbers = y if y.dtype.kind == "c" else y.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The target y must hold numbers: {error}") from None
    return check_array(numbers, ensure_2d=False, input_name="y")

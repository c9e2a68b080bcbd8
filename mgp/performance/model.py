"""Our own performance model: more indicators, kernel regression, bounds and intervals."""

import warnings
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict

from mgp.checks import check_number
from mgp.performance.added import FIT_ERRORS, indicators_in_class
from mgp.performance.estimator import ProblemRegressor, Problems
from mgp.performance.gates import gate_sets_of
from mgp.performance.kernel import KernelFit, fit_kernel
from mgp.problems import Problem
from mgp.threads import one_thread

_MARGIN = 0.25  # How far past an indicator's training range a problem may lie, as a share of that range
_ARRAYS = ("indicator_range_", "bounds_", "mean_", "dispersion_")


class UnfamiliarProblemWarning(UserWarning):
    """A problem is unlike those that the model was trained on."""


class PerformanceModel(ProblemRegressor):
    """Predict performance from the paper's indicators and ours, with an interval.

    If every training value lies from 0 to 1, as success rates do, so do the predictions. If none is negative, no
    prediction is.

    Parameters
    ----------
    regressor : a scikit-learn regressor to use in place of kernel regression, such as `FeatRegressor`, which gives a
        formula in the indicators' names. It models one system at a time.
    systems : the system whose performance is modelled, or a list or dict of them. The indicators of truth tables are
        derived from their Boolean functions, which by default are the paper's AND, OR, NAND and NOR.

    Attributes
    ----------
    regressor_ : the fitted regressor.
    indicator_names_, indicator_range_ : the indicators, and their least and greatest training values.
    held_out_ : the prediction for each training problem by a fit to the others. It is not stored by `to_arrays`.
    """

    def __init__(self, regressor: Any = None, *, systems: Any = None) -> None:
        self.regressor = regressor
        self.systems = systems

    def fit(self, problems: Problems, performance: ArrayLike, noise: ArrayLike | None = None) -> Self:
        """Learn `performance`, which has a value for each problem, or a column for each system with NaN if not run.

        `noise` is the variance of each of those values: that between runs, over their number. With it, intervals are
        for the mean of endless runs. Without it, or where it is NaN, they are for a value measured as these were.
        """
        listed, values = self._training_set(problems, performance, several=self.regressor is None)
        variances = np.zeros(values.shape) if noise is None else np.nan_to_num(np.asarray(noise, float))
        if variances.shape != values.shape or (variances < 0).any():
            raise ValueError(f"noise must hold variances, none negative, in the performance's shape {values.shape}")
        self.gate_sets_ = gate_sets_of(self.systems) if listed[0].kind == "boolean" else []
        table = self._indicators(listed)
        self.indicator_names_ = list(table.columns)
        self.indicator_range_ = np.array([table.min(), table.max()])
        least, greatest = np.nanmin(values), np.nanmax(values)
        self.bounds_ = np.array([0 if least >= 0 else -np.inf, 1 if 0 <= least <= greatest <= 1 else np.inf])
        self.mean_ = np.nanmean(values, axis=0)
        if self.regressor is None:
            with one_thread():
                self.regressor_, held_out = fit_kernel(table.to_numpy(), values.reshape(len(values), -1))
        else:
            self.regressor_ = clone(self.regressor).fit(table, values)
            held_out = cross_val_predict(self.regressor, table, values)
        self.held_out_ = self._bounded(held_out)
        self.dispersion_ = self._dispersion(values, self.held_out_, variances)
        return self

    def predict(self, problems: Problems) -> np.ndarray:
        listed = self._new_problems(problems)
        table = self._fitted_indicators(listed)
        if doubts := list(filter(None, self._doubts(table))):
            message = f"{len(doubts)} of {len(listed)} problems are unlike the training ones. The first: {doubts[0]}"
            warnings.warn(message, UnfamiliarProblemWarning, stacklevel=2)
        return self._bounded(self.regressor_.predict(table.to_numpy() if self.regressor is None else table))

    def predict_interval(self, problems: Problems, coverage: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower and upper ends of an interval that should hold the share `coverage` of performances."""
        check_number("coverage", coverage, Real, 0.01, 0.999)
        predicted = self.predict(problems)
        reach = ndtri((1 + coverage) / 2) * np.sqrt(self.dispersion_ * self._variance_shape(predicted))
        return self._bounded(predicted - reach), self._bounded(predicted + reach)

    def doubts(self, problems: Problems) -> list[str]:
        """Say for each problem how it lies outside the training problems, or give "" if it does not."""
        return self._doubts(self._fitted_indicators(self._new_problems(problems)))

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The fitted model as plain arrays, which `from_arrays` takes."""
        if self.regressor is not None:
            raise ValueError("Only a model with the default regressor can be stored as arrays")
        own = {name: np.asarray(getattr(self, name)) for name in (*_ARRAYS, "indicator_names_", "problem_class_")}
        gate_sets = np.array([" ".join(gates) for gates in self.gate_sets_], str)
        return own | {"gate_sets_": gate_sets} | self.regressor_._asdict()

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        model = cls()
        for name in _ARRAYS:
            setattr(model, name, arrays[name])
        model.indicator_names_ = arrays["indicator_names_"].tolist()
        model.problem_class_ = arrays["problem_class_"].item()
        model.gate_sets_ = [tuple(gates.split()) for gates in arrays["gate_sets_"].tolist()]
        model.regressor_ = KernelFit(*(arrays[name] for name in KernelFit._fields))
        return model

    def _bounded(self, predicted: np.ndarray) -> np.ndarray:
        return np.clip(predicted, *self.bounds_).reshape(-1, *self.mean_.shape)

    def _variance_shape(self, predicted: np.ndarray) -> np.ndarray:
        """Errors shrink towards a bound, though not to nothing, since a prediction may sit there by mistake."""
        floor, ceiling = self.bounds_
        if np.isfinite(ceiling):
            return predicted * (1 - predicted) + 0.05
        return predicted + 0.2 * self.mean_ if np.isfinite(floor) else np.ones_like(predicted)

    def _dispersion(self, values: np.ndarray, held_out: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """The variance of held-out errors that noise does not explain, as a multiple of `_variance_shape`."""
        excess = np.square(values - held_out) - variances
        # With few runs the excess is mostly chance and may be negative, so it is taken one standard error high.
        uncertainty = np.nanstd(excess, axis=0) / np.sqrt(np.isfinite(excess).sum(axis=0))
        shape = np.nanmean(self._variance_shape(held_out), axis=0)
        return (np.maximum(np.nanmean(excess, axis=0), 0) + uncertainty) / np.maximum(shape, np.finfo(float).tiny)

    def _doubts(self, table: pd.DataFrame) -> list[str]:
        low, high = self.indicator_range_
        overshoots = _overshoots(table.to_numpy(), low, high)
        by_ratio = np.array([bool(FIT_ERRORS.fullmatch(name)) for name in table.columns])
        logarithms = (np.log(each[..., by_ratio] + 1e-6) for each in (table.to_numpy(), low, high))
        overshoots[:, by_ratio] = np.maximum(overshoots[:, by_ratio], _overshoots(*logarithms))
        doubts = []
        for row, overshoot in zip(table.to_numpy(), overshoots, strict=True):
            # The worst offender is named. An indicator that never varied, such as the number of rows, comes first.
            worst = int(np.where(low == high, 1e9 * (overshoot > 1), overshoot).argmax())
            seen = f"always {low[worst]:.3g}" if low[worst] == high[worst] else f"{low[worst]:.3g} to {high[worst]:.3g}"
            doubt = f"its indicator {table.columns[worst]!r} is {row[worst]:.3g}, where training had {seen}"
            doubts.append(doubt if overshoot[worst] > 1 else "")
        return doubts

    def _indicators(self, problems: list[Problem]) -> pd.DataFrame:
        rows = [indicators_in_class(problem, self.problem_class_, self.gate_sets_) for problem in problems]
        return pd.DataFrame(rows, dtype=float)

    def _fitted_indicators(self, problems: list[Problem]) -> pd.DataFrame:
        """A model from an earlier release reads only the indicators that there were then."""
        table = self._indicators(problems)
        if not set(self.indicator_names_) <= set(table.columns):
            raise ValueError("The model was fitted by a version of mgp with other indicators. Fit it again")
        return table[self.indicator_names_]


def _overshoots(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """How far each value lies outside its range, as a multiple of the margin that is allowed."""
    return np.maximum(low - values, values - high) / (_MARGIN * (high - low) + 1e-6)

"""What every regressor offers besides its formula: its noise model, its constants' errors, and intervals."""

import warnings

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from mgp.estimators.fitted import FittedMixin
from mgp.estimators.training import Training, checked_sigma
from mgp.noise.regression import Robust


class UncertainRegressor(RegressorMixin, FittedMixin):
    @property
    def noise_(self) -> str:
        """The noise model that the formula was fitted under."""
        return self._fitted.noise

    @property
    def constants_(self) -> pd.DataFrame:
        """By name, each constant's value, standard error, 95% limits, and a note if it needs one."""
        return self._fitted.constants

    def predict_interval(self, X: ArrayLike, level: float = 0.9, sigma: ArrayLike | None = None) -> np.ndarray:
        """Return (rows, 2): the limits within which a new observation falls with the chance `level`.

        `sigma` is the new observations' own error, if it is known.
        """
        formula, table = self._fitted, self._table(X)
        return formula.predict_interval(table, level, None if sigma is None else checked_sigma(sigma, len(table)))

    def _list_outliers(self, training: Training, y: np.ndarray, fitted: np.ndarray | bool = True) -> None:
        """`fitted` marks the rows that the fit has seen, if not all."""
        formula, self.outliers_ = self.formula_, np.zeros(0, int)
        if formula.noise == Robust.name and formula.uncertainty:
            with warnings.catch_warnings(action="ignore"):
                residuals = y - formula.predict(training.table)
            is_outlying = Robust(formula.uncertainty.scale).outliers(residuals, training.weights)
            self.outliers_ = np.flatnonzero(is_outlying & fitted)

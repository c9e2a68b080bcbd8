"""Any system as a scikit-learn regressor."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from mgp.baselines.system import System
from mgp.baselines.systems import GP
from mgp.problems.problem import RegressionProblem


class SystemRegressor(RegressorMixin, BaseEstimator):
    """Runs `system`, by default ``GP()``, on the training rows as they are. The run is kept in ``result_``."""

    def __init__(self, system: System | None = None, random_state: Any = None) -> None:
        self.system = system
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True)
        problem = RegressionProblem(X, y, names=getattr(self, "feature_names_in_", None))
        self.result_ = (self.system or GP()).run(problem, self._seed())
        self.size_, self.n_evaluations_ = self.result_.program.size, self.result_.evaluations
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.result_.predict(validate_data(self, X, reset=False))

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        if self.random_state is None:  # Fresh entropy, so that the global generator is left alone.
            return int(np.random.default_rng().integers(2**63))
        return int(check_random_state(self.random_state).randint(2**31))

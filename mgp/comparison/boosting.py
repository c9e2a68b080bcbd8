"""XGBoost as a peer. Only this module needs that package."""

from itertools import product
from typing import Any, Self

import numpy as np
import xgboost
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin


class TunedXGBoost(RegressorMixin, BaseEstimator):
    """Chooses depth, leaf size and the number of trees by cross-validation on the training rows."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows = xgboost.DMatrix(X, y, nthread=1)
        shared = {"eta": 0.05, "subsample": 0.8, "nthread": 1, "seed": self.random_state}
        trials = []
        for depth, leaf in product((2, 4, 6, 8), (1, 5)):
            settings = shared | {"max_depth": depth, "min_child_weight": leaf}
            curve: Any = xgboost.cv(settings, rows, 1000, nfold=3, early_stopping_rounds=30, seed=self.random_state)
            trials.append((curve["test-rmse-mean"].iloc[-1], len(curve), settings))
        _, trees, best = min(trials, key=lambda trial: trial[:2])
        self.booster_ = xgboost.train(best, rows, trees)
        return self

    def get_booster(self) -> xgboost.Booster:
        return self.booster_

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.booster_.inplace_predict(X)

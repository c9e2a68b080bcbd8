"""FEAT for regression."""

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array

from mgp.estimators.base import FeatEstimator


class FeatRegressor(RegressorMixin, FeatEstimator):
    __doc__ = f"Find a short formula that predicts a number.\n\n    {FeatEstimator.__doc__}"

    def _targets(self, y: np.ndarray, weights: np.ndarray) -> tuple[list[np.ndarray], None]:
        if y.dtype.kind in "Mm":
            raise ValueError(
                "The target y must hold numbers, not dates or durations; convert it to a unit such as days"
            )
        try:
            numbers = y if y.dtype.kind == "c" else y.astype(float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"The target y must hold numbers: {error}") from None
        return [check_array(numbers, ensure_2d=False, input_name="y")], None

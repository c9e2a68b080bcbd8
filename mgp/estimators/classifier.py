"""FEAT for classification."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from mgp.estimators.base import FeatEstimator
from mgp.estimators.training import checked_training

MOST_CLASSES = 100


class FeatClassifier(ClassifierMixin, FeatEstimator):
    __doc__ = f"""Find short formulas whose softmax gives each class's probability.

    Every formula is fitted, and chosen, by the likelihood of logistic regression.

    {FeatEstimator.__doc__}"""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Search for the formulas. A weight counts as that many repeats. Ctrl-C keeps the best model so far."""
        self._check_settings()
        training = checked_training(self, X, y, sample_weight)
        self._search(training, *self._targets(training.labels, training.weights))
        return self

    def _targets(self, y: np.ndarray, weights: np.ndarray) -> tuple[list[np.ndarray], tuple[Any, ...]]:
        if pd.isna(y).any():
            raise ValueError(f"Input y contains NaN: row {pd.isna(y).argmax()} has no class")
        if y.dtype.kind == "M":  # Finer units would come back as integers.
            y = y.astype("datetime64[us]")
        labels = np.array(y.tolist()) if y.dtype == object and len(set(map(type, y))) == 1 else y
        if labels.dtype == object and len(set(map(type, y))) > 1:
            raise ValueError("The labels in y must all be of one type, such as text or whole numbers")
        if labels.dtype.kind in "fc":  # As in scikit-learn, fractions are taken for a regression's target.
            check_classification_targets(labels)
        classes = np.unique(labels[weights > 0])
        if not 2 <= len(classes) <= MOST_CLASSES:
            raise ValueError(f"A classifier needs from 2 to {MOST_CLASSES} classes, but y has {len(classes)} class(es)")
        return [1.0 * (labels == each) for each in classes[len(classes) == 2 :]], tuple(classes.tolist())

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return a column of probabilities for each of ``classes_``."""
        return self._fitted.predict_proba(self._table(X))

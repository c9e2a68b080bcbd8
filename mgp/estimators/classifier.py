"""FEAT for classification."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from mgp.checks import check_number
from mgp.estimators.base import FeatEstimator
from mgp.estimators.training import checked_training
from mgp.tables.cells import listed, text_of

MOST_CLASSES = 100


@dataclass(kw_only=True, eq=False, repr=False)
class FeatClassifier(ClassifierMixin, FeatEstimator):
    __doc__ = f"""Find short formulas whose softmax gives each class's probability.

    Every formula is fitted, and chosen, by the likelihood of logistic regression.

    `class_weight` says how much each class's rows count: ``{{"fraud": 10}}``, where any other class has 1, or
    "balanced", which gives every class the same total. The probabilities are then those of classes that common.

    {FeatEstimator.__doc__}"""

    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Search for the formulas. A weight counts as that many repeats. Ctrl-C keeps the best model so far."""
        self._check_settings()
        training = checked_training(self, X, y, sample_weight)
        targets, classes = self._targets(training.labels, training.weights)
        if self.class_weight is not None:
            members = np.array([1 - targets[0], *targets] if len(classes) == 2 else targets)
            factors = self._class_weights(classes, members @ training.weights) @ members
            training = training._replace(precisions=factors / np.average(factors, weights=training.weights))
        self._search(training, targets, classes)
        return self

    def _class_weights(self, classes: tuple[Any, ...], totals: np.ndarray) -> np.ndarray:
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            return 1 / totals
        if not isinstance(self.class_weight, Mapping):
            raise ValueError(
                f"class_weight must be 'balanced' or a dict from classes to weights, not {self.class_weight!r}"
            )
        # A class may be given by its text, as the shell and a model file give it.
        places: dict[Any, int] = {
            key: place
            for place, each in enumerate(classes)
            for key in (text_of(each), str(each).lower() if isinstance(each, bool) else str(each))
        } | {each: place for place, each in enumerate(classes)}
        weights = np.ones(len(classes))
        for label, weight in self.class_weight.items():
            if label not in places:
                raise ValueError(f"class_weight names {label!r}, but the classes are {listed(classes)}")
            check_number(f"The weight of the class {label!r}", weight, Real, 1e-9, 1e9)
            weights[places[label]] = weight
        return weights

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

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy. A row on which the formula has no value counts as wrong."""
        return self._fitted.score(self._table(X), y, sample_weight)

"""What can be told about a fitted scikit-learn regressor: its size, and how entangled its features are."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline

from mgp.problems.measures import mean_squared_correlation

MOST_FEATURES = 2000  # Their correlations take the square of this in memory.
_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda values: values,
    "logistic": lambda values: np.tanh(values / 2) / 2 + 0.5,
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
}


def unwrapped(model: Any, X: Any) -> tuple[Any, Any]:
    """Return the regressor inside any searches and pipelines, and the rows as it gets them."""
    if hasattr(model, "best_estimator_"):
        return unwrapped(model.best_estimator_, X)
    if isinstance(model, TransformedTargetRegressor):
        return unwrapped(model.regressor_, X)
    if isinstance(model, Pipeline):
        return unwrapped(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    return model, X


def size_of(model: Any) -> int | None:
    """Count the nodes of a formula or of trees, or a network's weights. A model may also give its own ``size_``."""
    if hasattr(model, "size_"):
        return min(int(model.size_), 2**53)  # A graph can stand for a tree too large for a table of results.
    if hasattr(model, "formula_"):
        return model.formula_.size
    if hasattr(model, "tree_"):
        return int(model.tree_.node_count)
    if hasattr(model, "get_booster"):
        return sum(tree.count("\n") for tree in model.get_booster().get_dump())
    if isinstance(model, MLPRegressor):
        return sum(layer.size for layer in model.coefs_ + model.intercepts_)
    if hasattr(model, "estimators_"):
        members = list(model.estimators_.flat if isinstance(model.estimators_, np.ndarray) else model.estimators_)
        sizes = list(
            map(size_of, [*members, model.final_estimator_] if hasattr(model, "final_estimator_") else members)
        )
        return None if None in sizes else sum(filter(None, sizes))
    if isinstance(coefficients := getattr(model, "coef_", None), np.ndarray):
        terms = int(np.count_nonzero(coefficients))
        return 3 * terms + 2 if terms else 1  # As a formula: a sum, its constant, and a product of two for each term
    return None


def features_of(model: Any, X: Any) -> Any:
    """Return the columns that the model's last, linear step combines, if it has one."""
    if hasattr(model, "formula_"):
        return model.formula_.transform(X)
    if isinstance(model, MLPRegressor):
        for weights, biases in zip(model.coefs_[:-1], model.intercepts_, strict=False):
            X = _ACTIVATIONS[model.activation](X @ weights + biases)
        return X
    return X if hasattr(model, "coef_") else None


def correlation_of(features: Any) -> float | None:
    """Eq. 4 of La Cava and Moore (2020), over the features that vary."""
    if features is None or features.shape[1] > MOST_FEATURES:
        return None
    columns = np.asarray(features.toarray() if issparse(features) else features, float).T
    with np.errstate(all="ignore"):
        spans = np.ptp(columns, axis=1, keepdims=True)
        varying = (columns / spans)[(np.isfinite(spans) & (spans > 0)).ravel()]
    return mean_squared_correlation(np.corrcoef(varying)) if len(varying) > 1 else 0.0

"""What can be told about a fitted scikit-learn regressor: its size, its choices, and its features' correlation."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline

from mgp.problems.measures import mean_squared_correlation
from mgp.studies.measures import counted
from mgp.studies.settings import label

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


def findings_of(model: Any, is_bare: bool = True) -> dict[str, Any]:
    """Return the settings that a search chose, and the program, unless a wrapper stands between it and the data."""
    if hasattr(model, "best_estimator_"):
        chosen = {f"best_{name}": label(value) for name, value in model.best_params_.items()}
        return chosen | findings_of(model.best_estimator_, is_bare)
    if isinstance(model, TransformedTargetRegressor | Pipeline):
        return findings_of(model[-1] if isinstance(model, Pipeline) else model.regressor_, is_bare=False)
    program = getattr(model, "formula_", getattr(getattr(model, "result_", None), "program", None))
    return {"program": program} if is_bare and program is not None else {}


def size_of(model: Any) -> int | None:
    """Count the nodes of a formula, of trees or of a network. A model may also give its own ``size_``."""
    if hasattr(model, "size_"):
        return counted(model.size_)
    if hasattr(model, "formula_"):
        return model.formula_.size
    if hasattr(model, "tree_"):
        return int(model.tree_.node_count)
    if hasattr(model, "get_booster"):
        return sum(tree.count("\n") for tree in model.get_booster().get_dump())
    if isinstance(model, MLPRegressor):
        return model.n_features_in_ + sum(layer.size for layer in model.intercepts_)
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
    return mean_squared_correlation(np.asarray(np.corrcoef(varying))) if len(varying) > 1 else 0.0

"""One run of a scikit-learn regressor, and what can be told about the model that it fits."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import r2_score
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import Pipeline

from mgp.problems import ForecastProblem, Problem, nbrf
from mgp.rows import hold_out
from mgp.search.paper import mean_squared_correlation
from mgp.studies.runs import TEST_SHARE, Measures
from mgp.threads import one_thread

_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda values: values,
    "logistic": lambda values: np.tanh(values / 2) / 2 + 0.5,
    "relu": lambda values: np.maximum(values, 0),
    "tanh": np.tanh,
}


def fit_and_measure(regressor: Any, problem: Problem, seed: int) -> Measures:
    """Fit on three quarters of the rows, and score on the rest. Every ``random_state`` in it is set from the seed."""
    X, y = problem.X.astype(float), problem.y.astype(float)
    if isinstance(problem, ForecastProblem):
        train, test = np.split(np.arange(len(y)), [len(problem.split(1 - TEST_SHARE)[0].y)])
    else:
        train, test = hold_out(X, y, TEST_SHARE, seed)
    if np.isnan(X).any():
        X = SimpleImputer(strategy="median", keep_empty_features=True).fit(X[train]).transform(X)
    model = clone(regressor)
    model.set_params(**{name: seed for name in model.get_params() if name.rpartition("__")[2] == "random_state"})
    with one_thread():  # The fit may have to load a library that the batch's limit has not seen.
        predicted = model.fit(X[train], y[train]).predict(X[test])
    core, inputs = _unwrapped(model, X[train])
    return Measures(
        r2=float(r2_score(y[test], predicted)),
        nbrf=nbrf(y[test], np.ravel(predicted)),
        evaluations=getattr(core, "n_evaluations_", None),
        size=size_of(core),
        correlation=_correlation(_features(core, inputs)),
    )


def _unwrapped(model: Any, X: np.ndarray) -> tuple[Any, Any]:
    """Return the regressor inside any searches and pipelines, and the rows as it gets them."""
    if hasattr(model, "best_estimator_"):
        return _unwrapped(model.best_estimator_, X)
    if isinstance(model, TransformedTargetRegressor):
        return _unwrapped(model.regressor_, X)
    if isinstance(model, Pipeline):
        return _unwrapped(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    return model, X


def size_of(model: Any) -> int | None:
    """Count the nodes of a formula or of trees, or a network's weights. A model may also give its own ``size_``."""
    if hasattr(model, "size_"):
        return min(int(model.size_), 2**63 - 1)  # A graph can stand for a tree too large for a study file.
    if hasattr(model, "formula_"):
        return model.formula_.size
    if hasattr(model, "tree_"):
        return int(model.tree_.node_count)
    if hasattr(model, "get_booster"):
        return sum(tree.count("\n") for tree in model.get_booster().get_dump())
    if isinstance(model, MLPRegressor):
        return sum(layer.size for layer in model.coefs_ + model.intercepts_)
    if hasattr(model, "estimators_"):
        members = model.estimators_
        sizes = [size_of(each) for each in (members.flat if isinstance(members, np.ndarray) else members)]
        return None if None in sizes else sum(filter(None, sizes))
    if isinstance(coefficients := getattr(model, "coef_", None), np.ndarray):
        terms = int(np.count_nonzero(coefficients))
        return 3 * terms + 2 if terms else 1  # As a formula: a sum, its constant, and a product of two for each term
    return None


def _features(model: Any, X: Any) -> Any:
    """Return the columns that the model's last, linear step combines, if it has one."""
    if hasattr(model, "formula_"):
        return model.formula_.transform(X)
    if isinstance(model, MLPRegressor):
        for weights, biases in zip(model.coefs_[:-1], model.intercepts_, strict=False):
            X = _ACTIVATIONS[model.activation](X @ weights + biases)
        return X
    return X if hasattr(model, "coef_") else None


def _correlation(features: Any) -> float | None:
    """Eq. 4 of La Cava and Moore (2020), over the features that vary."""
    if features is None or np.ndim(features) != 2:
        return None
    columns = np.asarray(features, float).T
    with np.errstate(all="ignore"):
        spans = np.ptp(columns, axis=1, keepdims=True)
        varying = (columns / spans)[(np.isfinite(spans) & (spans > 0)).ravel()]
    return mean_squared_correlation(np.corrcoef(varying)) if len(varying) > 1 else 0.0

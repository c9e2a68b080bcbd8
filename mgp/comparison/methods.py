"""The methods that can be asked for by name: ours, and the peers of La Cava and Moore (2020).

Each peer tunes itself by cross-validation on its training rows, over a part of the paper's Table 6.
"""

import pkgutil
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNetCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mgp.baselines import comparison_systems
from mgp.baselines.estimator import SystemRegressor
from mgp.baselines.functions import FORECAST_SET
from mgp.estimators.regressor import FeatRegressor
from mgp.search.paper import VARIANTS

_FOLDS = KFold(3, shuffle=True, random_state=0)  # Many tables are stored in a designed order.


class _Standardised(TransformedTargetRegressor):
    def fit(self, X: Any, y: Any) -> Self:
        # Most settings in a grid are poor ones, and those that fail to converge simply lose.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return super().fit(X, y)


def _standardised(regressor: Any) -> Any:
    return _Standardised(make_pipeline(StandardScaler(), regressor), transformer=StandardScaler())


def _tuned(regressor: Any, **grid: list[Any]) -> Any:
    return _standardised(GridSearchCV(regressor, grid, scoring="neg_mean_squared_error", cv=_FOLDS))


def _elastic_net() -> Any:
    return _standardised(ElasticNetCV(l1_ratio=[0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1], cv=_FOLDS))


def _kernel_ridge() -> Any:
    return _tuned(KernelRidge(kernel="rbf"), alpha=[1e-3, 1e-2, 0.1, 1], gamma=[1e-3, 0.01, 0.03, 0.1, 0.3, 1, 10])


def _mlp() -> Any:
    network = MLPRegressor(solver="lbfgs", max_iter=300)
    return _tuned(network, hidden_layer_sizes=[(100,), (100, 50, 10)], activation=["relu", "tanh"], alpha=[0.01, 1])


def _random_forest() -> Any:
    return _tuned(RandomForestRegressor(100), max_features=[1 / 3, 1.0], min_samples_leaf=[1, 5])


def _xgboost() -> Any:
    try:
        from mgp.comparison.boosting import TunedXGBoost
    except ModuleNotFoundError:
        raise ValueError("The method 'xgboost' needs that package: pip install xgboost") from None
    return _standardised(TunedXGBoost())


def _tree_gp(name: str) -> Any:
    """The length limit is that of the paper's Table 7."""
    system: Any = comparison_systems()[name]
    return _standardised(
        SystemRegressor(replace(system, max_length=64, functions=FORECAST_SET, constant_range=(-1, 1)))
    )


METHODS: dict[str, Callable[[], Any]] = {
    "mgp": FeatRegressor,
    **{variant: partial(FeatRegressor.from_paper, variant) for variant in VARIANTS},
    "elasticnet": _elastic_net,
    "kernel-ridge": _kernel_ridge,
    "mlp": _mlp,
    "random-forest": _random_forest,
    "xgboost": _xgboost,
    **{name: partial(_tree_gp, name) for name in comparison_systems()},
}


def named_method(name: str) -> Any:
    """Return one of `METHODS`, or what ``module:name`` imports: a regressor, or a class or function that makes one."""
    if name in METHODS:
        return METHODS[name]()
    if ":" not in name:
        raise ValueError(f"There is no method {name!r}. Give one of {', '.join(METHODS)}, or your own as module:name")
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"The method {name!r} cannot be imported: {error}") from None
    try:
        return found() if callable(found) else found
    except TypeError as error:
        raise ValueError(
            f"The method {name!r} cannot be made without arguments ({error}). Name a function that builds it"
        ) from None

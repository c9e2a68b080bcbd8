"""The methods that can be asked for by name: ours, and the peers of La Cava and Moore (2020).

A peer that has a grid tunes itself by cross-validation on its training rows. The grids are from Tables 6 and 7.
"""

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
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mgp.baselines import GSGP, MRGP, comparison_systems
from mgp.baselines.estimator import SystemRegressor
from mgp.baselines.functions import FORECAST_SET
from mgp.estimators.regressor import FeatRegressor
from mgp.search.paper import VARIANTS
from mgp.studies.importing import imported

_SCORING = "neg_mean_squared_error"
_FOLDS = KFold(3, shuffle=True, random_state=0)  # Many tables are stored in a designed order.


class _Standardised(TransformedTargetRegressor):
    def fit(self, X: Any, y: Any) -> Self:
        # Most settings in a grid are poor ones, and those that fail to converge simply lose.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return super().fit(X, y)


def _standardised(regressor: Any) -> Any:
    return _Standardised(make_pipeline(StandardScaler(), regressor), transformer=StandardScaler())


def _tuned(regressor: Any, **grid: list[Any]) -> Any:
    return _standardised(GridSearchCV(regressor, grid, scoring=_SCORING, cv=_FOLDS))


def _elastic_net() -> Any:
    return _standardised(ElasticNetCV(l1_ratio=[0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1], cv=_FOLDS))


def _kernel_ridge() -> Any:
    return _tuned(KernelRidge(kernel="rbf"), alpha=[1e-3, 1e-2, 0.1, 1], gamma=[1e-3, 0.01, 0.03, 0.1, 0.3, 1, 10])


def mlp(draws: int = 108) -> Any:
    """Table 6's network, tuned on so many of the 108 settings of its grid. L-BFGS has no learning rate."""
    shared = {
        "hidden_layer_sizes": [(100,), (100, 50, 10), (100, 50, 20, 10, 10, 8)],
        "activation": ["logistic", "tanh", "relu"],
        "alpha": [1e-5, 1e-4, 1e-3],
    }
    grid = [shared | {"solver": ["lbfgs"]}, shared | {"solver": ["adam"], "learning_rate_init": [1e-4, 1e-3, 1e-2]}]
    network = MLPRegressor(max_iter=10_000, early_stopping=True)
    return _standardised(RandomizedSearchCV(network, grid, n_iter=draws, scoring=_SCORING, cv=_FOLDS))


def _random_forest() -> Any:
    return _tuned(RandomForestRegressor(100), max_features=[1 / 3, 1.0], min_samples_leaf=[1, 5])


def _xgboost() -> Any:
    try:
        from mgp.comparison.boosting import TunedXGBoost
    except ModuleNotFoundError:
        raise ValueError("The method 'xgboost' needs that package: pip install xgboost") from None
    return _standardised(TunedXGBoost())


def _tree_gp(name: str, **settings: int) -> Any:
    system: Any = comparison_systems()[name]
    return _standardised(SystemRegressor(replace(system, functions=FORECAST_SET, constant_range=(-1, 1), **settings)))


def _gsgp() -> Any:
    sizes, rates = (100, 200, 1000), (0.0, 0.1, 0.2)
    grid = [
        GSGP(population_size=size, generations=100_000 // size, crossover_rate=rate) for size in sizes for rate in rates
    ]
    return _tuned(SystemRegressor(), system=grid)


def _mrgp() -> Any:
    return _standardised(SystemRegressor(MRGP()))


METHODS: dict[str, Callable[[], Any]] = {
    "mgp": FeatRegressor,
    **{variant: partial(FeatRegressor.from_paper, variant) for variant in VARIANTS},
    "elasticnet": _elastic_net,
    "kernel-ridge": _kernel_ridge,
    "mlp": mlp,
    "random-forest": _random_forest,
    "xgboost": _xgboost,
    "eplex": partial(_tree_gp, "eplex", max_length=64),
    "eplex-1m": partial(_tree_gp, "eplex", max_length=100, generations=1000),
    "afp": partial(_tree_gp, "afp", max_length=64),
    "gsgp": _gsgp,
    "mrgp": _mrgp,
}


def named_method(name: str) -> Any:
    """Return one of `METHODS`, or what ``module:name`` imports: a regressor, or a class or function that makes one."""
    if name in METHODS:
        return METHODS[name]()
    if ":" not in name:
        raise ValueError(f"There is no method {name!r}. Give one of {', '.join(METHODS)}, or your own as module:name")
    return imported(name, "method")

"""The regressors under comparison, each as ``fit(X, y, seed) -> Fitted``."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import sympy
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.protocol import count_nodes
from mgp.studies.inspection import size_of

_ALL_SYMBOLS = "add,mul,aq,exp,log,sin,tanh,constant,variable"


class Fitted(NamedTuple):
    predict: Callable[[np.ndarray], np.ndarray]
    size: Callable[[], int]  # Deferred, so that counting nodes is not timed.


def fit_mgp(X: np.ndarray, y: np.ndarray, seed: int, variant: str = "", **settings: object) -> Fitted:
    from mgp import FeatRegressor

    make = partial(FeatRegressor.from_paper, variant) if variant else FeatRegressor
    model = make(random_state=seed, **settings).fit(X, y)
    return Fitted(model.predict, lambda: count_nodes(model.to_sympy()))


def fit_operon(X: np.ndarray, y: np.ndarray, seed: int, symbols: str, objectives: tuple[str, ...] = ("r2",)) -> Fitted:
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols=symbols,
        population_size=500,
        pool_size=500,
        max_length=50,
        optimizer_iterations=5,
        generations=100_000,
        max_evaluations=500_000,
        max_time=60,
        objectives=list(objectives),
        model_selection_criterion="bayesian_information_criterion",  # Its default needs the noise to be known.
        n_threads=1,
        random_state=seed,
    ).fit(np.asfortranarray(X), y)
    return Fitted(
        lambda rows: model.predict(np.asfortranarray(rows)),
        lambda: count_nodes(sympy.sympify(model.get_model_string(model.model_, 12))),
    )


def fit_xgboost(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    from mgp.comparison.boosting import TunedXGBoost

    model = TunedXGBoost(seed).fit(X, y)
    return Fitted(model.predict, lambda: size_of(model))


def fit_ridge(X: np.ndarray, y: np.ndarray, seed: int) -> Fitted:
    model = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 3, 13))).fit(X, y)
    return Fitted(model.predict, lambda: 3 * X.shape[1] + 2)


METHODS: dict[str, Callable[[np.ndarray, np.ndarray, int], Fitted]] = {
    "mgp": fit_mgp,
    "mgp-effort-4": partial(fit_mgp, effort=4),
    "mgp-effort-16": partial(fit_mgp, effort=16),
    "feat-stagexo": partial(fit_mgp, variant="stagexo"),
    "operon-arithmetic": partial(fit_operon, symbols="add,mul,aq,constant,variable"),
    "operon-full": partial(fit_operon, symbols=_ALL_SYMBOLS),
    "operon-short": partial(fit_operon, symbols=_ALL_SYMBOLS, objectives=("r2", "length")),
    "xgboost": fit_xgboost,
    "ridge": fit_ridge,
}

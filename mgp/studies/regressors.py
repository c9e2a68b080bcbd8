"""One run of a scikit-learn regressor."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.utils import assert_all_finite

from mgp.problems import ForecastProblem, Problem, nbrf
from mgp.problems.forecast import TRAIN_SHARE
from mgp.problems.measures import rmse
from mgp.rows import hold_out
from mgp.studies.inspection import correlation_of, features_of, findings_of, size_of, unwrapped
from mgp.studies.measures import Measures, packed, scores_on_test_rows
from mgp.threads import one_thread


def fit_and_measure(regressor: Any, problem: Problem, seed: int) -> Measures:
    """Fit on the training rows, and score on the others. Every ``random_state`` in it is set from the seed."""
    X_train, y_train, X_test, y_test = _split(problem, seed)
    model = clone(regressor)
    model.set_params(**{name: seed for name in model.get_params() if name.rpartition("__")[2] == "random_state"})
    with one_thread(), _whole_or_interrupted():  # The fit may load a library that the batch's limit has not seen.
        predicted = np.ravel(model.fit(X_train, y_train).predict(X_test))
    assert_all_finite(predicted, input_name="the predictions")
    measures = Measures(nbrf=nbrf(y_test, predicted), **scores_on_test_rows(y_test, predicted))
    with suppress(Exception):  # A model that cannot be looked into still keeps its score.
        measures = measures._replace(train_rmse=rmse(y_train, np.ravel(model.predict(X_train))))
        core, inputs = unwrapped(model, X_train)
        measures = measures._replace(size=size_of(core), **packed(findings_of(model)))
        measures = measures._replace(evaluations=int(getattr(core, "n_evaluations_", 0)) or None)
        measures = measures._replace(correlation=correlation_of(features_of(core, inputs)))
    return measures


def _split(problem: Problem, seed: int) -> tuple[Any, np.ndarray, Any, np.ndarray]:
    """A problem without test rows of its own gives up a quarter of its rows."""
    X, y = problem.X.astype(float), problem.y.astype(float)
    if problem.test is not None:
        X, y = np.vstack([X, problem.test.X]), np.append(y, problem.test.y)
        train, test = np.split(np.arange(len(y)), [len(problem.y)])
    elif isinstance(problem, ForecastProblem):
        train, test = np.split(np.arange(len(y)), [len(problem.split()[0].y)])
    else:
        train, test = hold_out(X, y, 1 - TRAIN_SHARE, seed)
    if np.isnan(X).any():
        X = SimpleImputer(strategy="median", keep_empty_features=True).fit(X[train]).transform(X)
    sides = (
        pd.DataFrame(X[rows], columns=problem.names) if problem.kind == "table" else X[rows] for rows in (train, test)
    )
    return next(sides), y[train], next(sides), y[test]


@contextmanager
def _whole_or_interrupted() -> Iterator[None]:
    """Some regressors, ours among them, answer Ctrl-C with the best model so far. That must not pass for a run."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    interrupted = threading.Event()

    def note(*_: object) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if interrupted.is_set():
        raise KeyboardInterrupt

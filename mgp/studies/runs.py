"""One run of one system on one problem."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mgp.problems import ForecastProblem, nbrf
from mgp.threads import one_thread

TEST_SHARE = 0.25


class Measures(NamedTuple):
    """What is kept of one run. What does not apply to it is None."""

    success: bool | None = None
    nbrf: float | None = None
    evaluations: int | None = None
    r2: float | None = None  # A scikit-learn regressor's, on held-out rows
    size: int | None = None
    error: str | None = None  # What the run raised


class Batch(NamedTuple):
    system: int  # A position in the study's systems
    runs: list[tuple[int, int, int]]  # A problem's position, a run's number and its seed


class Runner:
    """Holds a study's systems and problems, here or in an actor."""

    def __init__(self, systems: Sequence[Any], problems: Sequence[Any]) -> None:
        self._systems, self._problems = systems, problems

    def __call__(self, batch: Batch) -> list[tuple]:
        """Return each run's `Measures` followed by its CPU seconds, as plain tuples, which travel fastest."""
        with one_thread():
            return self._run_all(batch)

    def _run_all(self, batch: Batch) -> list[tuple]:
        system, results = self._systems[batch.system], []
        measure = _run_search if hasattr(system, "run") else _fit_regressor
        for problem, _, seed in batch.runs:
            start = time.process_time()
            try:
                measures = measure(system, self._problems[problem], seed)
            except Exception as error:
                measures = Measures(error=f"{type(error).__name__}: {error}")
            results.append((*measures, time.process_time() - start))
        return results


def _run_search(system: Any, problem: Any, seed: int) -> Measures:
    """A forecaster is scored on the days after those that it was fitted on."""
    if isinstance(problem, ForecastProblem):
        earlier, later = problem.split(1 - TEST_SHARE)
        result = system.run(earlier, seed=seed)
        forecast = result.predict(later.X)
        return Measures(later.is_solved_by(forecast), later.nbrf(forecast), int(result.evaluations))
    result = system.run(problem, seed=seed)
    return Measures(bool(result.success), float(result.nbrf), int(result.evaluations))


def _fit_regressor(regressor: Any, problem: Any, seed: int) -> Measures:
    """Fit on three quarters of the rows, and score on the rest. Every ``random_state`` in it is set from the seed."""
    # A study of baselines alone should not make each actor wait for scikit-learn.
    from sklearn.base import clone
    from sklearn.metrics import r2_score

    from mgp.rows import hold_out

    X, y = problem.X.astype(float), problem.y.astype(float)
    if isinstance(problem, ForecastProblem):
        train, test = np.split(np.arange(len(y)), [len(problem.split(1 - TEST_SHARE)[0].y)])
    else:
        train, test = hold_out(X, y, TEST_SHARE, seed)
    model = clone(regressor)
    model.set_params(**{name: seed for name in model.get_params() if name.rpartition("__")[2] == "random_state"})
    with one_thread():  # The fit may have to load a library that the batch's limit has not seen.
        predicted = model.fit(X[train], y[train]).predict(X[test])
    size = model.formula_.size if hasattr(model, "formula_") else None
    r2 = float(r2_score(y[test], predicted))
    return Measures(None, nbrf(y[test], predicted), getattr(model, "n_evaluations_", None), r2, size)

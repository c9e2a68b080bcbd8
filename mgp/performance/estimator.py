"""What every performance model shares: it is a scikit-learn regressor whose samples are problems."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from mgp.performance.grids import is_scattered
from mgp.problems import BooleanProblem, ForecastProblem, Problem
from mgp.problems.problem import check_problem

Problems = Iterable[Problem] | Mapping[str, Problem]

LEAST_PROBLEMS = 10  # Two for each of five folds
TABLES = "tables"  # The class of scattered rows, to which any regression problem can be counted


def problem_class(problem: Problem) -> str:
    """Describe the problems that have the same indicators as this one."""
    check_problem(problem)
    if isinstance(problem, ForecastProblem):
        return "forecasts"
    if is_scattered(problem):
        return TABLES
    count = len(problem.names)
    noun, unit = ("truth tables", "input") if isinstance(problem, BooleanProblem) else ("grids", "variable")
    return f"{noun} of {count} {unit}{'s' * (count > 1)}"


class ProblemRegressor(RegressorMixin, BaseEstimator):
    """`score` is R², which is 1 − RSE."""

    def _training_set(
        self, problems: Problems, performance: ArrayLike, several: bool = False
    ) -> tuple[list[Problem], np.ndarray]:
        """Check what `fit` was given, and remember the problems' class. `several` allows a column for each system."""
        listed, values = as_list(problems), np.asarray(performance, float)
        if values.shape[:1] != (len(listed),) or values.ndim > 1 + several:
            raise ValueError(f"{len(listed)} problems need a performance each, not an array of shape {values.shape}")
        classes = sorted(set(map(problem_class, listed)))
        if len(classes) > 1 and all(problem.kind == "regression" for problem in listed):
            classes = [TABLES]
        if len(classes) > 1:
            raise ValueError(f"The problems are of mixed classes ({'; '.join(classes)}). Fit a model to each class")
        not_run = np.isnan(values) & (values.ndim == 2)
        if (count := (~not_run).sum(axis=0).min()) < LEAST_PROBLEMS:
            raise ValueError(f"Too few problems: a model needs at least {LEAST_PROBLEMS} for each system, not {count}")
        for position in np.argwhere(~np.isfinite(values) & ~not_run)[:1]:
            value = values[tuple(position)]
            raise ValueError(f"The performance on problem {position[0]} is {value}, but it must be finite")
        for row in np.flatnonzero(not_run.reshape(len(listed), -1).all(axis=1))[:1]:
            raise ValueError(f"No system has a performance on problem {row}")
        if (np.nanmin(values, axis=0) == np.nanmax(values, axis=0)).all():
            raise ValueError("The performance is constant over the problems, so there is nothing to model")
        self.problem_class_ = classes[0]
        return listed, values

    def _new_problems(self, problems: Problems) -> list[Problem]:
        check_is_fitted(self)
        if not (listed := as_list(problems)):
            raise ValueError("There are no problems to predict for")
        for problem in listed:
            other = problem_class(problem)
            if other != self.problem_class_ and not (self.problem_class_ == TABLES and problem.kind == "regression"):
                raise ValueError(f"The model was trained on {self.problem_class_}, and says nothing about {other}")
        return listed


def as_list(problems: Problems) -> list[Problem]:
    if isinstance(problems, Problem):
        raise TypeError("Expected several problems; put a single one in a list")
    return list(problems.values() if isinstance(problems, Mapping) else problems)

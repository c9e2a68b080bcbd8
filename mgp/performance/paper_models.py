"""The two linear models of Graff, Poli and Flores (2013)."""

from collections.abc import Callable
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from mgp.baselines.lars import cross_validated_errors, fit_by_lars
from mgp.checks import check_choice, check_number
from mgp.performance.estimator import TABLES, ProblemRegressor, Problems
from mgp.performance.grids import as_grid, as_path
from mgp.performance.indicators import CURVE_ORDER, default_order, paper_indicators
from mgp.problems import BooleanProblem, Problem
from mgp.threads import one_thread

MOST_REFERENCES = 300  # The paper's models have about 120. Without a limit, the work grows as the problems cubed.

# Each takes (targets, values) and (references, values), and gives (targets, references).
DISTANCES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "squared": lambda t, p: cdist(t, p, "sqeuclidean") / t.shape[1],
    "absolute": lambda t, p: cdist(t, p, "cityblock"),
    "quadratic": lambda t, p: (t @ p.T) ** 2,
    "cubic": lambda t, p: (t @ p.T) ** 3,
    "gaussian": lambda t, p: np.exp(-cdist(t, p, "sqeuclidean")),
    "logarithmic": lambda t, p: np.array([np.log1p(np.abs(row - p)).sum(axis=1) for row in t]),
    # Our reading. A system finds -f about as easily as f, so the sign should not set two problems apart.
    "unsigned": lambda t, p: np.minimum(cdist(t, p), cdist(t, -p)),
}


class IndicatorModel(ProblemRegressor):
    """Eq. 9 and 10: performance as a linear function of difficulty indicators. ``print(model)`` shows the equation.

    LARS orders the indicators, cross-validation on `folds` folds picks how many to keep unless `terms` says, and least
    squares fits those. `order` is Eq. 10's m; by default, the most that the smallest training problem allows.

    Attributes
    ----------
    coef_ : the weights of the indicators kept, by name, in LARS's order.
    intercept_ : a₀.
    """

    def __init__(self, *, order: int | None = None, terms: int | None = None, folds: int = 5) -> None:
        self.order = order
        self.terms = terms
        self.folds = folds

    def fit(self, problems: Problems, performance: ArrayLike) -> Self:
        check_number("folds", self.folds, Integral, 2)
        if self.terms is not None:
            check_number("terms", self.terms, Integral, 1)
        listed, values = self._training_set(problems, performance)
        most = min(default_order(problem, self.problem_class_ == TABLES) for problem in listed)
        self.order_ = most if self.order is None else self.order
        table = self._indicators(listed)
        columns, weights, self.intercept_ = fit_by_lars(table.to_numpy(), values, self.terms, self.folds)
        self.coef_ = pd.Series(weights, table.columns[columns])
        return self

    def predict(self, problems: Problems) -> np.ndarray:
        table = self._indicators(self._new_problems(problems))
        return self.intercept_ + table[self.coef_.index].to_numpy() @ self.coef_.to_numpy()

    def __str__(self) -> str:
        if not hasattr(self, "coef_"):
            return repr(self)
        terms = (f" {'-' if weight < 0 else '+'} {abs(weight):.4g}·{name}" for name, weight in self.coef_.items())
        return f"P = {self.intercept_:.4g}{''.join(terms)}"

    def _indicators(self, problems: list[Problem]) -> pd.DataFrame:
        return pd.DataFrame(
            [paper_indicators(problem, self.order_, self.problem_class_ == TABLES) for problem in problems]
        )


class ReferenceModel(ProblemRegressor):
    """Eq. 1: performance as a linear function of the distances to reference problems, which LARS picks.

    Cross-validation on `folds` folds chooses their number, up to 300, and the `distance` unless it names one of
    `DISTANCES`. A truth table is coded as ±1. Other targets are standardised, with zeros for gaps and after the end of
    a shorter one. Scattered rows are coded as 21 stretches of the path from each to its nearest neighbour.

    Attributes
    ----------
    distance_ : the name of the distance.
    references_, coef_, intercept_ : the coded reference problems, their weights, and a₀.
    """

    def __init__(self, *, distance: str | None = None, folds: int = 5) -> None:
        self.distance = distance
        self.folds = folds

    def fit(self, problems: Problems, performance: ArrayLike) -> Self:
        check_choice("distance", self.distance, [None, *DISTANCES])
        check_number("folds", self.folds, Integral, 2)
        listed, values = self._training_set(problems, performance)
        coded = [self._coded(problem) for problem in listed]
        self.shape_ = tuple(np.max([each.shape for each in coded], axis=0))
        targets = self._same_length(coded)
        distances = {name: DISTANCES[name](targets, targets) for name in DISTANCES if self.distance in (None, name)}
        with one_thread():
            trials = {
                name: cross_validated_errors(matrix, values, self.folds, MOST_REFERENCES, columns_are_rows=True)
                for name, matrix in distances.items()
            }
            self.distance_ = min(trials, key=lambda name: trials[name].min())
            terms = int(trials[self.distance_].argmin())
            columns, self.coef_, self.intercept_ = fit_by_lars(distances[self.distance_], values, terms)
        self.references_ = targets[columns]
        return self

    def predict(self, problems: Problems) -> np.ndarray:
        targets = self._same_length([self._coded(problem) for problem in self._new_problems(problems)])
        return self.intercept_ + DISTANCES[self.distance_](targets, self.references_) @ self.coef_

    def _same_length(self, coded: list[np.ndarray]) -> np.ndarray:
        padded = np.zeros((len(coded), *self.shape_))
        for row, target in zip(padded, coded, strict=True):
            shared = tuple(map(slice, np.minimum(target.shape, self.shape_)))
            row[shared] = target[shared]
        return padded.reshape(len(coded), -1)

    def _coded(self, problem: Problem) -> np.ndarray:
        if isinstance(problem, BooleanProblem):
            return np.where(problem.y, 1.0, -1.0)
        if self.problem_class_ == TABLES:
            # Repeating each value lets a path of any length be cut into equal stretches.
            stretches = CURVE_ORDER + 1
            return as_path(problem).standardised().values.repeat(stretches).reshape(stretches, -1).mean(axis=1)
        return np.nan_to_num(as_grid(problem).standardised().values)

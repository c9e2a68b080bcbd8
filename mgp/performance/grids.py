"""A continuous target laid out as its indicators need: on an evenly spaced grid, or along a path through its rows."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from mgp.problems import BooleanProblem, ForecastProblem, Problem
from mgp.problems.measures import standardise
from mgp.problems.problem import check_problem

MOST_ROWS = 1000  # Indicators of scattered rows compare every pair, so they take a sample of a longer table.
_SLACK = 0.02  # The share of a step by which a coordinate may be off, since files round them
_LEAST_FILLED = 0.5  # Any rounded numbers lie on a fine enough grid, but they leave most of it empty.


class Grid(NamedTuple):
    values: np.ndarray  # One axis for each variable, with NaN in the gaps
    steps: tuple[float, ...]  # The h of each axis

    def standardised(self) -> Grid:
        values, known = self.values.copy(), ~np.isnan(self.values)
        values[known] = standardise(values[known])
        return Grid(values, self.steps)


def as_grid(problem: Problem) -> Grid:
    """A forecast's target is a function of the day alone (Graff, Poli and Flores, 2013, Section 4.3)."""
    check_problem(problem)
    if isinstance(problem, BooleanProblem):
        raise ValueError("A truth table has no continuous indicators; use boolean_indicators")
    if isinstance(problem, ForecastProblem):
        return Grid(problem.series, (1.0,))
    positions, steps = zip(*map(_axis, problem.names, problem.X.T, strict=True), strict=True)
    shape = [int(along.max()) + 1 for along in positions]
    if len(problem.y) <= _LEAST_FILLED * (points := np.prod(shape, dtype=float)):
        raise ValueError(
            f"The grid is irregular: its {len(problem.y)} rows fill no more than half of the {points:.6g} evenly "
            "spaced points that would hold them"
        )
    values = np.full(shape, np.nan)
    values[positions] = problem.y
    if repeats := len(problem.y) - np.count_nonzero(~np.isnan(values)):
        raise ValueError(f"The grid is irregular: {repeats} of its rows repeat the inputs of another")
    return Grid(values, steps)


def is_scattered(problem: Problem) -> bool:
    """Say whether a regression problem's rows fail to make a grid."""
    if problem.kind != "regression":
        return False
    try:
        as_grid(problem)
    except ValueError:
        return True
    return False


def sampled_rows(problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Return the inputs and the target of up to `MOST_ROWS` rows, shuffled alike whatever order they came in."""
    chosen = np.random.default_rng(0).permutation(np.lexsort((problem.y, *problem.X.T)))[:MOST_ROWS]
    return problem.X[chosen], problem.y[chosen]


def as_path(problem: Problem) -> Grid:
    """Lay scattered rows out as a series, by stepping from the outermost row to the nearest one not yet visited.

    Distances are between standardised inputs, so the rows of a single variable come in their order. Each step counts
    as 1, since dividing by the distance between two close rows would mostly magnify their noise.
    """
    X, y = sampled_rows(problem)
    inputs = standardise(X)
    distances = cdist(inputs, inputs, "sqeuclidean")
    path = [distances.sum(axis=1).argmax()]
    for _ in range(len(y) - 1):
        distances[:, path[-1]] = np.inf
        path.append(distances[path[-1]].argmin())
    return Grid(y[path], (1.0,))


def _axis(name: str, column: np.ndarray) -> tuple[np.ndarray, float]:
    """Return how many steps each row is from the least value, and the step."""
    levels, level_of_row = np.unique(column, return_inverse=True)
    if len(levels) < 2:
        raise ValueError(f"A grid needs two or more values of each variable, but {name!r} is always {levels[0]:g}")
    gaps = np.diff(levels)
    counts = np.append(0, np.rint(gaps / gaps.min()).cumsum())
    step = (levels[-1] - levels[0]) / counts[-1]
    if np.abs(levels[0] + counts * step - levels).max() > _SLACK * step or counts[-1] > 2**53:
        raise ValueError(
            f"The grid is irregular: {name!r} must be evenly spaced, but its steps run from {gaps.min():.4g} to "
            f"{gaps.max():.4g}"
        )
    return counts.astype(int)[level_of_row], float(step)

"""The four families of difficulty indicators of Graff, Poli and Flores (2013): θ, φ, ρ and ς."""

from collections.abc import Iterator
from functools import cache
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import comb

from mgp.checks import check_number
from mgp.performance.grids import Grid, as_grid, as_path, is_scattered
from mgp.problems import BooleanProblem, ForecastProblem, Problem
from mgp.problems.problem import check_problem

CURVE_ORDER, SERIES_ORDER = 20, 80  # The paper's m
_INPUTS_AT_ONCE = 11  # The derivatives have 3**N values in all, so larger tables are taken in parts.


def boolean_indicators(problem: Problem) -> np.ndarray:
    """Return θ₁ to θ_N, then φ₂ to φ_N. φ₁ is left out, as a multiple of θ₁."""
    check_problem(problem)
    if not isinstance(problem, BooleanProblem):
        raise ValueError("Only a truth table has Boolean indicators; use continuous_indicators")
    return np.append(theta(problem.truth_table), phi(problem.truth_table)[1:])


def continuous_indicators(
    problem: Problem, order: int | None = None, standardised: bool = False, scattered: bool = False
) -> np.ndarray:
    """Return ρ₁ to ρ_m, then ς₂ to ς_m, where m is `order`. ς₁ is left out, since it equals ρ₁.

    By default m is the number of steps along the grid's longest side, up to 20, or up to 80 for a forecast.
    The models take the indicators of the `standardised` target.

    Rows that make no grid, or any rows with `scattered`, are taken along a path from each row to its nearest neighbour.
    The sums are then divided by the number of rows, so that tables of any length compare.
    """
    check_problem(problem)
    scattered = is_scattered(problem) or (scattered and problem.kind == "regression")
    grid = as_path(problem) if scattered else as_grid(problem)
    order = default_order(problem, scattered) if order is None else order
    check_number("order", order, Integral, 1)
    grid = grid.standardised() if standardised else grid
    return np.append(rho(grid, order), sigma(grid, order)[1:]) / (grid.values.size if scattered else 1)


def default_order(problem: Problem, scattered: bool = False) -> int:
    if isinstance(problem, BooleanProblem):
        return problem.n_inputs
    most = SERIES_ORDER if isinstance(problem, ForecastProblem) else CURVE_ORDER
    return min(most, (len(problem.y) if scattered else max(as_grid(problem).values.shape)) - 1)


def paper_indicators(problem: Problem, order: int, scattered: bool = False) -> dict[str, float]:
    """Return by name the terms of Eq. 9 or Eq. 10."""
    if isinstance(problem, BooleanProblem):
        (first, second), order, values = "θφ", problem.n_inputs, boolean_indicators(problem)
    else:
        (first, second), values = "ρς", continuous_indicators(problem, order, standardised=True, scattered=scattered)
    names = [f"{first}{k}" for k in range(1, order + 1)] + [f"{second}{k}" for k in range(2, order + 1)]
    return dict(zip(names, values.tolist(), strict=True))


def theta(table: np.ndarray) -> np.ndarray:
    """Eq. 3: the share of pairs of rows whose outputs differ, at each Hamming distance from 1 to N."""
    # The transform of the squared spectrum is the autocorrelation, so no pair has to be visited.
    agreement = walsh(walsh(np.where(table, 1, -1)) ** 2) / len(table) ** 2
    distance = np.bitwise_count(np.arange(len(table)))
    inputs = int(distance[-1])
    return np.bincount(distance, (1 - agreement) / 2)[1:] / comb(inputs, np.arange(1, inputs + 1))


def phi(table: np.ndarray) -> np.ndarray:
    """Eq. 5: the number of 1s in all the derivatives of each order from 1 to N."""
    return _derivative_ones(table)[1:].astype(float)


def _derivative_ones(table: np.ndarray) -> np.ndarray:
    """Count the 1s in the derivatives of each order from 0 to N."""
    inputs = len(table).bit_length() - 1
    if inputs > _INPUTS_AT_ONCE:
        # Derivatives by the first variable are those of Eq. 4's xor, and the others are those of the two halves.
        low, high = np.split(table, 2)
        without = _derivative_ones(low) + _derivative_ones(high)
        return np.append(without, 0) + 2 * np.append(0, _derivative_ones(low ^ high))
    for _ in range(inputs):
        low, high = table[::2], table[1::2]
        table = np.concatenate([low, high, low ^ high])
    # A derivative ignores its own variables, so each of its values stands for 2**order rows.
    return np.bincount(_orders(inputs)[table], minlength=inputs + 1) << np.arange(inputs + 1)


@cache
def _orders(inputs: int) -> np.ndarray:
    """The order of the derivative at each of the 3**inputs places that `_derivative_ones` fills."""
    if not inputs:
        return np.zeros(1, int)
    fewer = _orders(inputs - 1)
    return np.concatenate([fewer, fewer, fewer + 1])


def walsh(values: np.ndarray) -> np.ndarray:
    """The Walsh-Hadamard transform, in N passes. SciPy has only the matrix, which has 4**N entries."""
    for _ in range(len(values).bit_length() - 1):
        values = np.concatenate([values[::2] + values[1::2], values[::2] - values[1::2]])
    return values


def rho(grid: Grid, order: int) -> np.ndarray:
    """Eq. 7: the summed absolute slope between points 1 to `order` steps apart. A term that meets a gap is 0."""
    totals = np.zeros(order)
    for axis, step in enumerate(grid.steps):
        values = np.moveaxis(grid.values, axis, 0)
        for k in range(1, min(order + 1, len(values))):
            totals[k - 1] += _absolute_sum(values[k:] - values[:-k]) / (k * step)
    return totals


def sigma(grid: Grid, order: int) -> np.ndarray:
    """Eq. 8: the summed absolute finite differences of each order from 1 to `order`."""

    def differences(values: np.ndarray, first_axis: int, taken: int) -> Iterator[tuple[int, np.ndarray]]:
        # Axes never go backwards, so each multiset of variables comes once.
        for axis in range(first_axis, values.ndim):
            if taken < order and values.shape[axis] > 1:
                difference = np.diff(values, axis=axis) / grid.steps[axis]
                yield taken, difference
                yield from differences(difference, axis, taken + 1)

    totals = np.zeros(order)
    for index, difference in differences(grid.values, 0, 0):
        totals[index] += _absolute_sum(difference)
    return totals


def _absolute_sum(terms: ArrayLike) -> float:
    return np.fmax(np.abs(terms), 0).sum()  # fmax turns NaN into 0, several times faster than nansum.

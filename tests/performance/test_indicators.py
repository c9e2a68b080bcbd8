from itertools import combinations, combinations_with_replacement, product
from math import comb

import numpy as np
import pandas as pd
import pytest

from mgp.performance import all_indicators, boolean_indicators, continuous_indicators, formulas, indicators
from mgp.performance.grids import as_grid
from mgp.problems import BooleanProblem, ForecastProblem, RegressionProblem, parity, random_boolean, rational_problem

TABLE_3 = RegressionProblem(
    [(x1, x2) for x2 in (-0.5, 0, 0.5) for x1 in (-0.5, 0, 0.5)], [-1.1, -0.6, -0.1, -0.5, 1.0, 0.5, 0.1, 0.6, 1.1]
)


@pytest.mark.parametrize(
    ("problem", "theta", "phi"),
    [
        (BooleanProblem([1, 1, 0, 1, 0, 0, 0, 1]), (1 / 2, 2 / 3, 1 / 2), (12, 16, 0)),
        (parity(4), (1, 0, 1, 0), (64, 0, 0, 0)),
        (BooleanProblem([0] * 15 + [1]), (1 / 8,) * 4, (8, 24, 32, 16)),
    ],
)
def test_boolean_worked_examples(problem, theta, phi):
    assert boolean_indicators(problem) == pytest.approx([*theta, *phi[1:]])
    assert indicators.phi(problem.y) == pytest.approx(phi)


@pytest.mark.parametrize("inputs", [1, 2, 5, 6])
def test_boolean_indicators_follow_their_definitions(inputs, monkeypatch):
    monkeypatch.setattr(indicators, "_INPUTS_AT_ONCE", 4)
    problem, rows = random_boolean(inputs, seed=inputs), np.arange(2**inputs)
    theta, phi = np.zeros(inputs), np.zeros(inputs)
    for size in range(1, inputs + 1):
        for bits in combinations(1 << np.arange(inputs), size):
            theta[size - 1] += (problem.y != problem.y[rows ^ sum(bits)]).mean() / comb(inputs, size)
            derivative = problem.y
            for bit in bits:
                derivative = derivative ^ derivative[rows ^ bit]
            phi[size - 1] += derivative.sum()
    assert boolean_indicators(problem) == pytest.approx([*theta, *phi[1:]])


def test_a_large_parity_has_no_higher_derivatives():
    assert boolean_indicators(parity(14)) == pytest.approx([1, 0] * 7 + [0] * 13)


def test_continuous_worked_examples():
    assert continuous_indicators(TABLE_3) == pytest.approx([16.8, 6.6, 32])
    assert indicators.sigma(as_grid(TABLE_3), 4) == pytest.approx([16.8, 32, 64, 64])
    squares = RegressionProblem([0, 0.5, 1, 1.5], [0, 1, 4, 9])
    assert continuous_indicators(squares) == pytest.approx([18, 12, 6, 16, 0])


def test_a_shuffled_grid_with_holes_follows_the_definitions():
    rng, steps, order = np.random.default_rng(0), np.array([0.5, 2.0, 0.1]), 3
    points = rng.permutation(list(product(range(4), range(3), range(5))))[:52]
    f = dict(zip(map(tuple, points), rng.normal(size=len(points)), strict=True))

    def difference(point, axes, k=1):
        if not axes:
            return f.get(tuple(point), np.nan)
        ahead = point + k * np.eye(3, dtype=int)[axes[0]]
        return (difference(ahead, axes[1:]) - difference(point, axes[1:])) / (k * steps[axes[0]])

    rho = [np.nansum([abs(difference(p, [j], k)) for p in points for j in range(3)]) for k in range(1, order + 1)]
    sigma = [
        np.nansum([abs(difference(p, axes)) for p in points for axes in combinations_with_replacement(range(3), i)])
        for i in range(2, order + 1)
    ]
    problem = RegressionProblem(points * steps - 7, list(f.values()))
    assert continuous_indicators(problem, order) == pytest.approx(rho + sigma)


def test_a_series_counts_calendar_days_across_a_gap():
    table = pd.DataFrame({"WDSP": [9, 1, 2, np.nan, 7, 11]}, pd.date_range("2020-01-01", periods=6))
    assert continuous_indicators(ForecastProblem(table, lags=1), 2) == pytest.approx([1 + 4, 5 / 2, 0])


def test_standardised_indicators_ignore_scale_and_offset():
    y = np.random.default_rng(0).normal(size=21)
    expected = continuous_indicators(rational_problem((y - y.mean()) / y.std()))
    assert continuous_indicators(rational_problem(5 * y + 3), standardised=True) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        ([0, 1, 2.5, 3.7], "irregular: 'x0' must be evenly spaced"),
        ([0, 1, 7, 20], "irregular: its 4 rows fill no more than half"),
        ([0, 1, 1, 2], "irregular: 1 of its rows repeat"),
        ([3, 3, 3, 3], "'x0' is always 3"),
    ],
)
def test_an_irregular_grid_is_refused(x, cause):
    with pytest.raises(ValueError, match=cause):
        continuous_indicators(RegressionProblem(x, [1, 2, 4, 3]))


def test_rounded_coordinates_still_make_a_grid():
    assert as_grid(RegressionProblem(np.linspace(0, 1, 31).round(4), np.arange(31))).steps == pytest.approx([1 / 30])


def test_each_family_refuses_the_other_class():
    with pytest.raises(ValueError, match="use continuous_indicators"):
        boolean_indicators(TABLE_3)
    with pytest.raises(ValueError, match="use boolean_indicators"):
        continuous_indicators(parity(3))


def gates(left, right):
    left, right = np.asarray(left)[:, None], np.asarray(right)
    return np.ravel([left & right, left | right, (left & right) ^ 0xFFFF, (left | right) ^ 0xFFFF])


def test_formula_sizes_and_chances_match_enumeration():
    levels = [[0xAAAA, 0xCCCC, 0xF0F0, 0xFF00]]
    for size in range(1, 6):
        made = np.concatenate([gates(levels[left], levels[size - 1 - left]) for left in range(size)])
        levels.append(np.setdiff1d(made, np.concatenate(levels)))
        assert np.flatnonzero(formulas.smallest_sizes() == size).tolist() == levels[size].tolist()
    shallow = gates(levels[0], levels[0])
    trees = gates(shallow, shallow)
    np.testing.assert_allclose(formulas.chances(2), np.bincount(trees, minlength=2**16) / len(trees), atol=1e-14)
    assert all_indicators(parity(4))["gates"] == 15  # Khrapchenko's bound of 16 leaves is tight.
    assert all_indicators(parity(2))["gates"] == 3


def test_a_sum_of_short_products_is_covered_but_not_matched():
    a, b, c, d = parity(4).X.T
    found = all_indicators(BooleanProblem(a & b | c & d))
    assert (found["uncovered1"], found["wrong_rows2"] > 0, found["wrong_rows4"]) == (0, True, 0)
    assert all_indicators(parity(4))["uncovered2"] == 8


def test_cheap_fits_tell_a_cubic_from_a_pole():
    x = np.linspace(-1, 1, 21)
    cubic, pole = (all_indicators(rational_problem(y)) for y in (x**3 - x, 1 / (x - 0.16)))
    assert cubic["polynomial3"] < 1e-4 < 0.1 < cubic["polynomial2"]
    assert pole["pole0"] < 0.05 < 0.2 < pole["polynomial3"]


@pytest.mark.parametrize(
    "problem", [TABLE_3, rational_problem([2, 2, 2]), rational_problem([0, 1]), parity(1), parity(6)]
)
def test_added_indicators_are_finite_on_unusual_problems(problem):
    assert np.isfinite(list(all_indicators(problem).values())).all()

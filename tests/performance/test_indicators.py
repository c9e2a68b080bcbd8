import operator
import random
from functools import partial
from itertools import combinations, combinations_with_replacement, product
from math import comb
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from deap import gp

from mgp.baselines import GP
from mgp.performance import all_indicators, boolean_indicators, continuous_indicators, formulas, indicators
from mgp.performance.gates import PAPER_GATES, gates_of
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
def test_irregular_rows_make_no_grid(x, cause):
    with pytest.raises(ValueError, match=cause):
        as_grid(RegressionProblem(x, [1, 2, 4, 3]))


def test_scattered_rows_are_differenced_along_their_path():
    # The rows lie in order along a line, with the targets 0, 1, 4 and 9.
    along, y = np.array([2.5, 0, 3.7, 1]), [4, 0, 9, 1]
    expected = np.array([9, 12 / 2, 9 / 3, 4, 0]) / 4
    assert continuous_indicators(RegressionProblem(along, y)) == pytest.approx(expected)
    assert continuous_indicators(RegressionProblem(np.outer(along, [1, -300]), y)) == pytest.approx(expected)
    assert continuous_indicators(RegressionProblem([2, 0, 3, 1], y), scattered=True) == pytest.approx(expected)


def test_rounded_coordinates_still_make_a_grid():
    assert as_grid(RegressionProblem(np.linspace(0, 1, 31).round(4), np.arange(31))).steps == pytest.approx([1 / 30])


def test_each_family_refuses_the_other_class():
    with pytest.raises(ValueError, match="use continuous_indicators"):
        boolean_indicators(TABLE_3)
    with pytest.raises(ValueError, match="use boolean_indicators"):
        continuous_indicators(parity(3))


XOR_SET = GP(functions=("and_", "or_", "xor", "not_"))
VARIABLES = [0xAAAA, 0xCCCC, 0xF0F0, 0xFF00]


def through(gates, left, right):
    """Apply each gate, bit by bit, to every pair of functions."""
    a, b = np.asarray(left)[:, None], np.asarray(right)
    known = {"0001": a & b, "0111": a | b, "1110": ~(a & b), "1000": ~(a | b), "0110": a ^ b, "10": ~a | 0 * b}
    return np.ravel([(known | {"0010": a & ~b})[gate] & 0xFFFF for gate in gates])


@pytest.mark.parametrize("gates", [PAPER_GATES, gates_of(XOR_SET), ("0001", "0010")])
def test_formula_sizes_and_chances_match_enumeration(gates):
    levels = [VARIABLES]
    for size in range(1, 6):
        made = np.concatenate([through(gates, levels[left], levels[size - 1 - left]) for left in range(size)])
        levels.append(np.setdiff1d(made, np.concatenate(levels)))
        assert np.flatnonzero(formulas.smallest_sizes(gates) == size).tolist() == levels[size].tolist()
    shallow = through(gates, VARIABLES, VARIABLES)
    trees = through(gates, shallow, shallow)
    np.testing.assert_allclose(formulas.chances(gates, 2), np.bincount(trees, minlength=2**16) / len(trees), atol=1e-14)


@pytest.mark.parametrize("gates", [gates_of(XOR_SET), ("0001", "0010")])
def test_chances_of_a_repair_match_enumeration(gates):
    goal, starts = 0x8880, np.array([0x8888, 0x8080, 0x8881, 0x777F], np.uint16)
    partners, weights = (each[: formulas._PARTNERS] for each in formulas.commonest(gates))
    expected = []
    for start in starts:
        outputs = np.append(through(gates, [start], partners), through(gates, partners, [start]))
        expected.append(((outputs.reshape(-1, len(partners)) == goal) @ weights).mean())
    assert min(expected[:1]) > 0
    assert formulas.repair_chances(gates, starts, goal) == pytest.approx(expected)


def test_indicators_follow_the_systems_own_functions():
    assert all_indicators(parity(4))["gates"] == 15  # Khrapchenko's bound of 16 leaves is tight.
    assert all_indicators(parity(2))["gates"] == 3
    assert all_indicators(parity(4, even=False), XOR_SET)["gates"] == 3
    both = all_indicators(parity(4), {"paper": GP(), "same": GP(elites=1), "xor": XOR_SET})
    assert (both["gates"], both["gates_set2"], "gates_set3" in both) == (15, 4, False)
    monotone = formulas.smallest_sizes(gates_of(GP(functions=("and_", "or_"))))
    assert (monotone < monotone.max()).sum() == 168 - 2  # Dedekind's number, less the constants


def test_gates_are_read_from_a_deap_primitive_set():
    pset = gp.PrimitiveSet("main", 4)
    pset.addPrimitive(operator.not_, 1)
    pset.addPrimitive(lambda a, b, c: b if a else c, 3, name="if_then_else")
    pset.addPrimitive(lambda *bits: all(bits), 4, name="too_wide")
    pset.addTerminal(1)
    pset.addTerminal(False, name="off")
    pset.renameArguments(ARG0="a")
    assert (gates := gates_of(GP(pset=pset))) == ("0", "01010011", "1", "10")
    leaves = [*VARIABLES, 0, 0xFFFF]
    made = {(a & b | ~a & c) & 0xFFFF for a, b, c in product(leaves, repeat=3)}
    assert set(formulas.within(gates, 1)) == made

    typed = gp.PrimitiveSetTyped("main", [bool] * 4, bool)
    typed.addPrimitive(operator.xor, [bool, bool], bool)
    typed.addPrimitive(operator.lt, [float, float], bool)
    typed.addEphemeralConstant("coin", partial(random.getrandbits, 1), bool)
    assert gates_of(SimpleNamespace(pset=typed)) == ("0", "0110", "1")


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

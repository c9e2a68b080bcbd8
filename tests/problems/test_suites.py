import math

import numpy as np
import pandas as pd
import pytest
import sympy

from mgp.problems import SUITES, RegressionProblem, suite

PROBLEMS = suite(*SUITES)
# Each is the formula, written again for SymPy, and the numbers of training and test rows.
EXPECTED = {
    "koza-1": ("x0*(1 + x0)*(1 + x0**2)", 20, 1000),
    "koza-2": ("x0*(x0**2 - 1)**2", 20, 1000),
    "koza-3": ("(x0**3 - x0)**2", 20, 1000),
    "nguyen-4": ("(x0**7 - x0)/(x0 - 1)", 20, 1000),
    "nguyen-7": ("log(x0**3 + x0**2 + x0 + 1)", 20, 1000),
    "nguyen-10": ("sin(x0 + x1) + sin(x0 - x1)", 100, 1000),
    "keijzer-3": ("3*x0*sin(pi*x0)*cos(pi*x0)/5", 61, 6001),
    "keijzer-4": ("x0**3*sin(2*x0)*(sin(x0)*sin(2*x0) - 2)/(4*exp(x0))", 201, 201),
    "keijzer-9": ("log(x0 + sqrt(x0**2 + 1))", 101, 1001),
    "keijzer-14": ("8/(2 + x0**2 + x1**2)", 20, 601**2),
    "korns-8": ("6.87 + sqrt(874.83*x0*x3*x4)", 10_000, 10_000),
    "korns-13": ("32 - 3*tan(x0)*cot(x1)*tan(x2)*cot(x3)", 10_000, 10_000),
    "vladislavleva-1": ("exp(2*x0 - x0**2 - 1)/(x1**2 - 5*x1 + 7.45)", 100, 45**2),
    "vladislavleva-3": ("(x1 - 5)*x0**3*sin(2*x0)*(sin(x0)*sin(2*x0) - 2)/(4*exp(x0))", 600, 221 * 23),
    "vladislavleva-5": ("30*(x0*x2 - x0 - x2 + 1)/(x0*x1**2 - 10*x1**2)", 300, 15 * 12 * 15),
    "vladislavleva-8": ("((x0 - 3)**4 + (x1 - 2)*(x1 - 3)*(x1 - 4))/((x1 - 2)**4 + 10)", 50, 34**2),
    "pagie-1": ("x0**4/(1 + x0**4) + x1**4/(1 + x1**4)", 26**2, 1000),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_problem_is_its_formula_on_its_rows(name):
    problem, (formula, *counts) = PROBLEMS[name], EXPECTED[name]
    function = sympy.lambdify(sympy.symbols(problem.names), sympy.sympify(formula))
    for rows, count in zip((problem, problem.test), counts, strict=True):
        assert len(np.unique(rows.X, axis=0) if count < 20_000 else rows.X) == count
        np.testing.assert_allclose(rows.y, function(*rows.X.T), rtol=1e-9, atol=1e-12)


def test_the_suites_are_whole():
    counts = {name: sum(each.startswith(name) for each in PROBLEMS) for name in SUITES}
    assert counts == {"koza": 3, "nguyen": 12, "keijzer": 15, "korns": 15, "vladislavleva": 8, "pagie": 1}


def test_test_rows_reach_as_far_as_published():
    harmonic, ball = PROBLEMS["keijzer-6"], PROBLEMS["vladislavleva-4"]
    assert (harmonic.X.max(), harmonic.test.X.max()) == (50, 120)
    assert harmonic.test.y[-1] == pytest.approx(math.fsum(1 / n for n in range(1, 121)))
    assert [round(end(rows.X), 2) for rows in (ball, ball.test) for end in (np.min, np.max)] == [
        0.05,
        6.05,
        -0.25,
        6.35,
    ]


def test_only_the_inputs_of_a_root_or_logarithm_are_kept_positive():
    assert (PROBLEMS["korns-9"].X.min(axis=0) > 0).tolist() == [True, True, False, False, False]


def test_a_problem_depends_on_its_name_and_the_seed_alone():
    assert suite("Nguyen-7") == {"nguyen-7": PROBLEMS["nguyen-7"]} != suite("nguyen-7", seed=1)
    assert suite("koza-1", tolerance=0.2)["koza-1"].tolerance == 0.2


@pytest.mark.parametrize("names", [(), ("nguyen-13",), ("kozza",), (["koza"],)])
def test_an_unknown_name_is_refused_with_the_known_ones(names):
    with pytest.raises(ValueError, match="vladislavleva"):
        suite(*names)


def test_test_rows_are_checked_and_are_part_of_the_problem():
    X, y = pd.DataFrame({"a": [1, 2], "b": [3, 5]}), [1, 2]
    assert len({RegressionProblem(X, y, test=test) for test in (None, (X, y), (X.to_numpy(), y), (X, [1, 3]))}) == 3
    for test in ((X[["b", "a"]], y), (np.ones((2, 3)), y), (X, [1, np.nan]), X):
        with pytest.raises(ValueError, match="test"):
            RegressionProblem(X, y, test=test)

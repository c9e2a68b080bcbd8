import math

import numpy as np
import pytest

from mgp.program.expression import ARITY, FUNCTIONS, Call, Product, Sum, Variable, evaluate
from mgp.program.intervals import bounds, is_monotone, slope_bounds
from mgp.program.parsing import parse_typed


def formula(text):
    return parse_typed(text, {"x": Variable(0), "z": Variable(1)})


def random_expression(rng, depth):
    if not depth:
        return Variable(int(rng.integers(2)))
    first, second = (random_expression(rng, int(rng.integers(depth))) for _ in range(2))
    match rng.integers(4):
        case 0:
            return Sum(rng.normal(), ((first, rng.normal()), (second, rng.normal())))
        case 1:
            return Product(((first, float(rng.choice([-2, -1, -0.5, 0.3, 1, 2, 3]))), (second, 1.0)))
    function = str(rng.choice(list(FUNCTIONS)))
    return Call(function, (first, second)[: ARITY[function]])


def test_bounds_hold_every_sampled_value_and_difference_quotient():
    rng, finite = np.random.default_rng(0), 0
    for _ in range(1500):
        expression = random_expression(rng, 3)
        box = np.sort(rng.normal(size=(2, 1)) + rng.normal(size=(2, 2)) * rng.choice([0.2, 2]), axis=1)
        points = rng.uniform(*box.T, (200, 2)).T
        moved = np.array([rng.uniform(*box[0], 200), points[1]])
        values = evaluate(expression, points)
        with np.errstate(all="ignore"):
            quotients = (evaluate(expression, moved) - values) / (moved[0] - points[0])
        for sampled, (low, high) in (values, bounds(expression, box)), (quotients, slope_bounds(expression, 0, box)):
            slack = 1e-6 * (1 + np.abs(values) + np.abs(sampled))
            assert not ((sampled < low - slack) | (sampled > high + slack)).any(), (expression, box)
            finite += math.isfinite(high - low)
    assert finite > 1800


@pytest.mark.parametrize(
    ("text", "expected"),
    [("x^2 - z", (-2, 8)), ("sin(x)", (math.sin(-1), 1)), ("max(x, 2)*z", (2, 6)), ("1/x", (-math.inf, math.inf))],
)
def test_bounds_are_exact_where_each_input_occurs_once(text, expected):
    assert bounds(formula(text), np.array([[-1, 3], [1, 2]])) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "rises", "falls"),
    [
        ("sqrt(x) + max(x, 2)*z", True, False),
        ("exp(-x*z - tanh(x - 1))", False, True),
        ("x/(0.5 + x)", True, False),  # Only once the box is halved
        ("x + 0.9*sin(x)", True, False),
        ("sin(z)", True, True),
        ("x*(z - 1.001)", False, False),
        ("1/(x - 2)", False, False),  # It falls on each side of its pole.
        ("x - 0.001*tanh(5000*(x - 1.2345))", False, False),  # A dip that sampling would miss
        ("log(x - 1)", False, False),
    ],
)
def test_only_what_is_monotone_is_proved_so(text, rises, falls):
    box = np.array([[0, 5], [1, 2]])
    assert (is_monotone(formula(text), 0, 1, box), is_monotone(formula(text), 0, -1, box)) == (rises, falls)

"""What a law costs to write down. The unit is the cost of naming one input."""

import math
from functools import lru_cache

from mgp.engine.power_products import ABS, ACOS, ASIN, ATAN, COS, EXP, LOG, RELU, SIN, SUM, TANH
from mgp.search.laws.nodes import Exponents, Factor

NATS_PER_UNIT, FITTED_CONSTANT = 2.5, 1.5
_ANOTHER_TERM, _NESTED_FUNCTION = 0.5, 1.0
_FUNCTIONS = {
    SUM: 0.3,
    EXP: 1.0,
    LOG: 1.3,
    RELU: 1.5,
    SIN: 1.6,
    COS: 1.6,
    TANH: 2,
    ABS: 2,
    ASIN: 2.2,
    ACOS: 2.2,
    ATAN: 2.4,
}
_POWERS = {1.0: 0.0, -1.0: 0.2, 2.0: 0.5, -2.0: 0.7, 0.5: 0.6, -0.5: 0.7, 3.0: 1.4}
_ODD_ROOT = 1.3  # Roots in nature are mostly of sums of squares, and seldom of x + c.
_OTHER_POWER = 2.0  # Of a factor. Any power but the usual few is as good as a fitted constant.
# The chance that a coefficient is each of these, and the range of the logs of those that are not round
_ROUND_CONSTANTS = {1.0: 0.4} | dict.fromkeys((2, 1 / 2, 3, 1 / 3, 4, 1 / 4, math.pi, math.tau, math.pi / 180), 0.04)
_SPAN_OF_LOGS = 8


def _power_cost(power: float) -> float:
    return _POWERS.get(power, min(0.6 + 0.2 * abs(power), 2.2) + 0.1 * (power < 0) if power % 0.5 == 0 else 2.2)


def _exponent_cost(exponent: float) -> float:
    return 1 + 0.7 * _power_cost(exponent) + 0.5 * (exponent % 1 != 0) + 1.5 * (abs(exponent) > 6) if exponent else 0.0


@lru_cache(maxsize=50_000)
def cheapest_factoring(inner: Exponents, outer: float, power: float, shifts: Exponents) -> tuple[float, float]:
    """Return the least cost of one input in ``x**outer * (Σ x**inner ...)**power``, and which shift to take outside."""
    return min(
        (sum(_exponent_cost(each - shift) for each in inner) + _exponent_cost(outer + shift * power), shift)
        for shift in shifts
    )


@lru_cache(maxsize=20_000)
def _sum_cost(terms: tuple[Exponents, ...]) -> float:
    costs = [cheapest_factoring(column, 0.0, 1.0, (0.0, *column))[0] for column in zip(*terms, strict=True)]
    return sum(costs) + _ANOTHER_TERM * (len(terms) - 1)


def structure_cost(factor: Factor, depth: int = 0) -> float:
    """Return the cost of all but the coefficients. A sum pays once for an input that could be factored out of it."""
    depth += factor.function != SUM
    cost = _sum_cost(tuple([term.exponents for term in factor.terms]))
    for term in factor.terms:
        for inner in term.factors:
            cost += _FUNCTIONS[inner.function] + _POWERS.get(inner.power, _OTHER_POWER) + structure_cost(inner, depth)
            cost += _NESTED_FUNCTION * (depth > 0 and inner.function != SUM)
            cost += _NESTED_FUNCTION * (factor.power != 1 and inner.function not in (SUM, EXP))
            cost += _ODD_ROOT * (inner.power in (0.5, -0.5) and _is_first_degree(inner))
    return cost


def _is_first_degree(factor: Factor) -> bool:
    return sum(abs(exponent) for term in factor.terms for exponent in term.exponents) <= 1


def constant_cost(value: float, standard_error: float, inputs: int) -> float:
    """A coefficient is cheaper by the evidence that it is a round number, and is not merely near one by chance.

    With one input there is seldom a group without units, and so less reason for a round coefficient.
    """
    size, tolerance = abs(value), max(2 * standard_error, 1e-9)
    if 3 * tolerance < size < 7:
        for number, prior in _ROUND_CONSTANTS.items():
            if abs(size - number) < tolerance:
                odds = prior * (0.3 if inputs == 1 else 1) * _SPAN_OF_LOGS * number / (2 * tolerance)
                return max(FITTED_CONSTANT - math.log(max(odds, 1)) / NATS_PER_UNIT, 0.2 if number == 1 else 0.8)
    return FITTED_CONSTANT

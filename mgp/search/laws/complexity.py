"""What a law costs to write down. The unit is the cost of naming one input."""

import math
from functools import lru_cache

import numpy as np

from mgp.engine.power_products import ABS, ACOS, ASIN, ATAN, COS, EXP, LOG, RELU, SIN, SUM, TANH, TERM, Program
from mgp.search.laws.nodes import Exponents, Factor

NATS_PER_UNIT, FITTED_CONSTANT = 2.5, 1.5
_ANOTHER_TERM, _NESTED_FUNCTION, _KNOWN_GROUP = 0.5, 1.0, 1.3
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
_ODD_INNER_POWER, _SIGMOID = 1.2, 1.5  # On a curve: what the first adds, and what the second saves
_OTHER_POWER = 2.0  # Of a factor. Any power but the usual few is as good as a fitted constant.
# The chance that a coefficient is each of these, and the range of the logs of those that are not round
_ROUND_CONSTANTS = {1.0: 0.4} | dict.fromkeys((2, 1 / 2, 3, 1 / 3, 4, 1 / 4, math.pi, math.tau, math.pi / 180), 0.04)
_SPAN_OF_LOGS = 8
_CHANCE_OF_A_TIE = 0.3  # That two terms with the same powers of the inputs have coefficients of one size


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


def structure_cost(law: Factor) -> float:
    """Return the cost of all but the coefficients. A group of inputs that recurs, as in tanh(u)/u, is paid for once."""
    sums: list[tuple[Exponents, ...]] = []
    cost = _nested_cost(law, 0, sums)
    return cost - _saving_on_groups(tuple(sums)) if len(sums) > 1 else cost


@lru_cache(maxsize=20_000)
def _saving_on_groups(sums: tuple[tuple[Exponents, ...], ...]) -> float:
    costs: dict[Exponents, list[float]] = {}
    for terms in sums:
        groups = {_direction(exponents): exponents for exponents in terms if len(exponents) - exponents.count(0) > 1}
        for direction, exponents in groups.items():
            costs.setdefault(direction, []).append(sum(map(_exponent_cost, exponents)))
    return sum(cost - _KNOWN_GROUP for each in costs.values() for cost in sorted(each)[:-1])


def _direction(exponents: Exponents) -> Exponents:
    """Return what the powers of one group of inputs have in common."""
    first = next(filter(None, exponents))
    return tuple([exponent / first for exponent in exponents])


def _nested_cost(factor: Factor, depth: int, sums: list[tuple[Exponents, ...]]) -> float:
    """A sum pays once for an input that could be factored out of it. Each sum's exponents are added to `sums`."""
    depth += factor.function != SUM
    sums.append(tuple([term.exponents for term in factor.terms]))
    cost = _sum_cost(sums[-1])
    for term in factor.terms:
        for inner in term.factors:
            cost += _FUNCTIONS[inner.function] + _POWERS.get(inner.power, _OTHER_POWER)
            cost += _nested_cost(inner, depth, sums)
            cost += _NESTED_FUNCTION * (depth > 0 and inner.function != SUM)
            cost += _NESTED_FUNCTION * (factor.power != 1 and inner.function not in (SUM, EXP))
            cost += _ODD_ROOT * (inner.power in (0.5, -0.5) and _is_first_degree(inner))
            cost += _ODD_INNER_POWER * (len(term.exponents) <= 2 and _has_inner_root(inner))
            cost += _prior_on_curves(inner) if len(term.exponents) == 1 else 0.0
    return cost


def _has_inner_root(factor: Factor) -> bool:
    return any(exponent % 1 == 0.5 for term in factor.terms for exponent in term.exponents)


def _prior_on_curves(factor: Factor) -> float:
    """Measured curves often level off as sigmoids do, and seldom have a power inside a square or a wave."""
    wants_a_line = factor.function in (SIN, COS) or (factor.function == SUM and factor.power == 2)
    is_odd = wants_a_line and any(term.exponents[0] not in (0, 0.5, 1) for term in factor.terms)
    return _ODD_INNER_POWER * is_odd - _SIGMOID * _is_sigmoid(factor)


def _is_sigmoid(factor: Factor) -> bool:
    """Say whether a factor is Gompertz's exp(-b·exp(k·x)) or the logistic 1/(a + b·exp(k·x)), or a close relative."""
    exponentials = [
        term for term in factor.terms if not term.exponents[0] and any(map(_is_plain_exponential, term.factors))
    ]
    if not exponentials or len(factor.terms) > 2:
        return False
    if factor.function == EXP:
        return exponentials[0].coefficient < 0
    return factor.function == SUM and factor.power < 0 and not any(term.exponents[0] for term in factor.terms)


def _is_plain_exponential(factor: Factor) -> bool:
    return factor.function == EXP and [term[1:] for term in factor.terms] == [((1,), ())]


def _is_first_degree(factor: Factor) -> bool:
    return all(sum(map(abs, term.exponents)) <= 1 for term in factor.terms)


def coefficient_costs(program: Program, covariance: np.ndarray) -> list[float]:
    """Return what each node's coefficient costs. It is cheap if it is round, or a repeat, as in a - a·exp(-x)."""
    numbers, covariances = program.numbers.tolist(), covariance.tolist()
    fitted = np.flatnonzero(program.free[:, 0] & (program.functions == TERM)).tolist()
    costs = [0.0] * len(numbers)
    for place, node in enumerate(fitted):
        value, *exponents = numbers[node]
        costs[node] = _cost_if_round(abs(value), covariances[node][node], len(exponents))
        for other in fitted[:place]:
            if numbers[other][1:] == exponents:
                shared = covariances[node][other] * math.copysign(2, value * numbers[other][0])
                variance = covariances[node][node] + covariances[other][other] - shared
                cost = _cost_if_equal(abs(value), abs(numbers[other][0]), variance, _CHANCE_OF_A_TIE)
                costs[node] = min(costs[node], max(cost, 0.4))
    return costs


def _cost_if_round(size: float, variance: float, inputs: int) -> float:
    """With one input there is seldom a group without units, and so less reason for a round coefficient."""
    if size < 7:
        for number, chance in _ROUND_CONSTANTS.items():
            cost = _cost_if_equal(size, number, variance, chance * (0.3 if inputs == 1 else 1))
            if cost < FITTED_CONSTANT:
                return max(cost, 0.2 if number == 1 else 0.8)
    return FITTED_CONSTANT


def _cost_if_equal(size: float, known: float, variance: float, chance: float) -> float:
    """A coefficient is cheaper by the evidence that it is a known number, and is not merely near it by accident."""
    tolerance = max(2 * math.sqrt(max(variance, 0)), 1e-9 * known)
    if not abs(size - known) < tolerance < size / 3:
        return FITTED_CONSTANT
    odds = chance * _SPAN_OF_LOGS * known / (2 * tolerance)
    return FITTED_CONSTANT - math.log(max(odds, 1)) / NATS_PER_UNIT

"""Interval arithmetic (Moore, 1966): bounds on an expression, and on its slope, while each input roams over a range.

Bounds may be wider than the truth, and are never narrower by more than float64's rounding. A part that may be
undefined, or have a pole, counts as unbounded.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mgp.program.expression import FUNCTIONS, Call, Expression, Product, Sum, Variable, columns_used, evaluate

type Box = ArrayLike  # (columns, 2) the least and the greatest value of each input

_MOST_BOXES, _PROBES = 200, 256


class Interval(NamedTuple):
    low: float
    high: float


_ZERO, _ONE, _ANYTHING = Interval(0.0, 0.0), Interval(1.0, 1.0), Interval(-math.inf, math.inf)


def bounds(expression: Expression, box: Box) -> Interval:
    with np.errstate(all="ignore"):
        return _value_and_slope(expression, None, np.asarray(box, float))[0]


def slope_bounds(expression: Expression, column: int, box: Box) -> Interval:
    """Bound the change in the expression over that in one input, between any two points that differ only in it."""
    with np.errstate(all="ignore"):
        return _value_and_slope(expression, column, np.asarray(box, float))[1]


def is_monotone(expression: Expression, column: int, direction: int, box: Box) -> bool:
    """Say whether it is proved that the expression never falls (1), or never rises (-1), along a column in the box.

    Where the bounds are too wide to tell, the box is halved, up to a limit. So False may also mean "not proved".
    """
    used, box = columns_used(expression), np.asarray(box, float)
    if column not in used:
        return True
    if _has_counterexample(expression, column, direction, box):
        return False
    widths, pending = np.ptp(box[used], axis=1), [box]
    for _ in range(_MOST_BOXES):
        part = pending.pop(0)
        slope = _times(_point(direction), slope_bounds(expression, column, part))
        if slope.high < 0:
            return False
        if slope.low < 0:
            widest = used[int(np.argmax(np.ptp(part[used], axis=1) / np.where(widths, widths, 1)))]
            lower, upper = part.copy(), part.copy()
            lower[widest, 1] = upper[widest, 0] = part[widest].mean()
            pending += [lower, upper]
        if not pending:
            return True
    return False


def _has_counterexample(expression: Expression, column: int, direction: int, box: np.ndarray) -> bool:
    """Try some short steps, which settles most failures long before halving would give up."""
    rng = np.random.default_rng(0)
    starts = {each: rng.uniform(box[each, 0], box[each, 1], _PROBES) for each in columns_used(expression)}
    ends = starts | {column: starts[column] + 0.02 * (box[column, 1] - starts[column])}
    before, after = (direction * evaluate(expression, points) for points in (starts, ends))
    with np.errstate(all="ignore"):
        return bool((after < before - 1e-9 * np.abs(before).max()).any())


def _value_and_slope(expression: Expression, column: int | None, box: np.ndarray) -> tuple[Interval, Interval]:
    match expression:
        case Variable(index):
            return Interval(*map(float, box[index])), _ONE if index == column else _ZERO
        case Sum(constant, terms):
            value, slope = _point(constant), _ZERO
            for term, coefficient in terms:
                part, change = (_times(_point(coefficient), each) for each in _value_and_slope(term, column, box))
                value, slope = _plus(value, part), _plus(slope, change)
            return value, slope
        case Product(factors):
            return reduce(
                _product_rule, (_raised(*_value_and_slope(base, column, box), power) for base, power in factors)
            )
        case Call("pow", (base, exponent)):
            if _value_and_slope(base, None, box)[0].low < 0:
                return _ANYTHING, _ANYTHING if column in columns_used(expression) else _ZERO
            logarithm = Product(((exponent, 1.0), (Call("log", (base,)), 1.0)))
            return _value_and_slope(Call("exp", (logarithm,)), column, box)
        case Call("max", args):
            (first, first_slope), (second, second_slope) = (_value_and_slope(arg, column, box) for arg in args)
            if first.low >= second.high or second.low >= first.high:
                return (first, first_slope) if first.low >= second.high else (second, second_slope)
            return Interval(max(first.low, second.low), max(first.high, second.high)), _hull(
                *first_slope, *second_slope
            )
        case Call(function, (argument,)):
            inner, slope = _value_and_slope(argument, column, box)
            value = _image(function, inner)
            return value, _times(_ANYTHING if value == _ANYTHING else _DERIVATIVES[function](inner), slope)
    return _point(expression), _ZERO  # type: ignore[arg-type]


def _point(value: float) -> Interval:
    return Interval(value, value)


def _hull(*values: float) -> Interval:
    return _ANYTHING if any(map(math.isnan, values)) else Interval(float(min(values)), float(max(values)))


def _plus(first: Interval, second: Interval) -> Interval:
    return _hull(first.low + second.low, first.high + second.high)


def _times(first: Interval, second: Interval) -> Interval:
    return _hull(*(a * b if a and b else 0.0 for a in first for b in second))


def _product_rule(first: tuple[Interval, Interval], second: tuple[Interval, Interval]) -> tuple[Interval, Interval]:
    return _times(first[0], second[0]), _plus(_times(first[1], second[0]), _times(first[0], second[1]))


def _turning_points(interval: Interval) -> np.ndarray:
    """Return where a function that is monotone on each side of zero can have its extremes."""
    return np.array([*interval, min(max(0.0, interval.low), interval.high)]) + 0.0  # Adding zero turns -0.0 into 0.0.


def _power(base: Interval, exponent: float) -> Interval:
    if exponent < 0 and base.low < 0 <= base.high:
        return _ANYTHING
    return _hull(*_turning_points(base) ** exponent)


def _raised(base: Interval, slope: Interval, exponent: float) -> tuple[Interval, Interval]:
    if exponent == 1:
        return base, slope
    value = _power(base, exponent)
    derivative = _ANYTHING if value == _ANYTHING else _times(_point(exponent), _power(base, exponent - 1))
    return value, _times(derivative, slope)


def _image(function: str, argument: Interval) -> Interval:
    if function not in ("sin", "cos"):
        return _hull(*FUNCTIONS[function](_turning_points(argument)))
    if not argument.high - argument.low < 2 * math.pi:
        return Interval(-1.0, 1.0)
    quarter_turns = np.arange(math.ceil(argument.low / (math.pi / 2)), math.floor(argument.high / (math.pi / 2)) + 1)
    return _hull(*FUNCTIONS[function](np.array([*argument, *quarter_turns * (math.pi / 2)])))


def _one_plus_square(argument: Interval, sign: float) -> Interval:
    return _plus(_ONE, _times(_point(sign), _power(argument, 2)))


_DERIVATIVES: dict[str, Callable[[Interval], Interval]] = {
    "abs": lambda x: _hull(1.0 if x.low >= 0 else -1.0, 1.0 if x.high > 0 else -1.0),
    "acos": lambda x: _times(_point(-1.0), _power(_one_plus_square(x, -1), -0.5)),
    "asin": lambda x: _power(_one_plus_square(x, -1), -0.5),
    "atan": lambda x: _power(_one_plus_square(x, 1), -1),
    "cos": lambda x: _times(_point(-1.0), _image("sin", x)),
    "cosh": lambda x: _image("sinh", x),
    "exp": lambda x: _image("exp", x),
    "log": lambda x: _power(x, -1),
    "sign": lambda x: Interval(0.0, math.inf) if x.low <= 0 <= x.high else _ZERO,
    "sin": lambda x: _image("cos", x),
    "sinh": lambda x: _image("cosh", x),
    "tanh": lambda x: _one_plus_square(_image("tanh", x), -1),
}

"""A template's exact slopes along its constants, by forward differentiation."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from mgp.program.expression import FUNCTIONS, Call, Columns, Constant, Expression, Product, Sum, Variable

Slopes = dict[str, Any]  # By constant: a number, or an array that broadcasts against the value

# For each argument, the slope as a function of the result and the arguments.
_SLOPES: dict[str, tuple[Callable[..., Any], ...]] = {
    "abs": (lambda value, a: np.sign(a),),
    "acos": (lambda value, a: -1 / np.sqrt(1 - a * a),),
    "asin": (lambda value, a: 1 / np.sqrt(1 - a * a),),
    "atan": (lambda value, a: 1 / (1 + a * a),),
    "cos": (lambda value, a: -np.sin(a),),
    "cosh": (lambda value, a: np.sinh(a),),
    "exp": (lambda value, a: value,),
    "log": (lambda value, a: 1 / a,),
    "max": (lambda value, a, b: 1.0 * (a >= b), lambda value, a, b: 1.0 * (a < b)),
    "pow": (lambda value, a, b: b * a ** (b - 1), lambda value, a, b: value * np.log(np.where(a == 0, 1, a))),
    "sign": (lambda value, a: 0.0,),
    "sin": (lambda value, a: np.cos(a),),
    "sinh": (lambda value, a: np.cosh(a),),
    "tanh": (lambda value, a: 1 - value * value,),
}


def linearised(
    template: Expression, columns: Columns, values: Mapping[str, Any], along: Iterable[str], rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the template's value (..., rows), and its Jacobian (..., constants, rows) `along` some constants.

    `values` stand in for the constants' own. Given as columns, they evaluate many starts at once. A slope that does
    not exist, as that of a root at zero, counts as 0.
    """
    along = list(along)
    with np.errstate(all="ignore"):
        value, slopes = _forward(template, columns, values, frozenset(along))
    value = np.broadcast_to(value, np.broadcast_shapes(np.shape(value), (rows,)))
    jacobian = np.empty((*value.shape[:-1], len(along), rows))
    for place, name in enumerate(along):
        jacobian[..., place, :] = slopes.get(name, 0.0)
    jacobian[~np.isfinite(jacobian)] = 0
    return value, jacobian


def _forward(
    template: Expression, columns: Columns, values: Mapping[str, Any], along: frozenset[str]
) -> tuple[Any, Slopes]:
    match template:
        case Variable(column):
            return columns[column], {}
        case Constant(name, own):
            return values.get(name, np.float64(own)), {name: 1.0} if name in along else {}
        case Sum(constant, terms):
            total: Any = np.float64(constant)
            slopes: Slopes = {}
            for term, coefficient in terms:
                value, inner = _forward(term, columns, values, along)
                total = total + coefficient * value
                _accumulate(slopes, inner, coefficient)
            return total, slopes
        case Product(factors):
            total, slopes = np.float64(1), {}
            for base, exponent in factors:
                value, inner = _forward(base, columns, values, along)
                power = value if exponent == 1 else value**exponent
                slopes = {name: slope * power for name, slope in slopes.items()}
                if inner:
                    _accumulate(slopes, inner, total if exponent == 1 else total * exponent * value ** (exponent - 1))
                total = total * power
            return total, slopes
        case Call(function, args):
            arguments, inners = zip(*(_forward(arg, columns, values, along) for arg in args), strict=True)
            value, slopes = FUNCTIONS[function](*arguments), {}
            for slope_of, inner in zip(_SLOPES[function], inners, strict=True):
                if inner:
                    _accumulate(slopes, inner, slope_of(value, *arguments))
            return value, slopes
    return np.float64(template), {}


def _accumulate(slopes: Slopes, inner: Slopes, factor: Any) -> None:
    for name, slope in inner.items():
        slopes[name] = slopes[name] + factor * slope if name in slopes else factor * slope

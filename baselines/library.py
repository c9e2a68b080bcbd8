"""The functions of Python, `math` and NumPy that cannot take a placeholder, written again so that they can."""

import math
import operator
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from mgp.baselines.machine import BOOL, FLOAT, INT, KINDS, LIBM, NOT_BOOL, NOT_WHOLE, NUMPY
from mgp.baselines.placeholders import Number
from mgp.baselines.tracing import Operand

_OVERFLOWING = ("exp", "expm1", "sinh", "cosh")
_TOTAL = ("atan", "tanh", "asinh", "erf")


def _of_kind(kind: int, like: Number, value: Operand) -> Number:
    return Number(like.trace, value, float(kind))


def _math(name: str, x: Number) -> Number:
    result = x.trace(name, x.value)
    if name not in _TOTAL and x.trace.decide(x.trace("fails", x.value, result)):
        raise OverflowError if name in _OVERFLOWING else ValueError
    return _of_kind(FLOAT, x, result)


def _log(x: Number, base: Number | None = None) -> Number:
    return _math("log", x) if base is None else _math("log", x) / _math("log", base)


def _math_of_two(name: str, a: Number, b: Number) -> Number:
    return _of_kind(FLOAT, a, a.trace(name, a.value, b.value))


def _pow(a: Number, b: Number) -> Number:
    power = _math_of_two("pow", a, b)
    if _is_finite(a) & _is_finite(b) & (_is_finite(power) == 0):
        raise OverflowError if _is_infinite(power) & (a != 0) else ValueError
    return power


def _fmod(a: Number, b: Number) -> Number:
    rest = _math_of_two("fmod", a, b)
    if (rest != rest) & (a == a) & (b == b):
        raise ValueError
    return rest


def _is_finite(x: Number) -> Number:
    return _of_kind(BOOL, x, x.is_finite())


def _is_infinite(x: Number) -> Number:
    return _of_kind(BOOL, x, x.trace("equal", x.trace("abs", x.value), math.inf))


def _is_nan(x: Number) -> Number:
    return _of_kind(BOOL, x, (x != x).value)


def _truth(x: Number) -> Number:
    return _of_kind(BOOL, x, x.trace("where", x.value, 1, 0))


def is_instance(value: Any, classes: Any) -> bool:
    if not isinstance(value, Number):
        return isinstance(value, classes)
    kinds = [kind for python_type, kind in KINDS.items() if issubclass(python_type, classes)]
    return any(value.trace.decide(value.trace("equal", value.kind, kind)) for kind in kinds)


def _as_numpy(function: Callable[..., Number]) -> Callable[..., Number]:
    """NumPy's function is Python's on NumPy's types, and returns one of those."""

    def converted(x: Number) -> Number:
        return x.joined(_of_kind(NUMPY, x, 0.0))

    return lambda *numbers, **options: converted(function(*map(converted, numbers), **options))


def _elementary(name: str, *numbers: Number) -> Number:
    trace = numbers[0].trace
    trace.leave_to_python(trace("equal", numbers[0].joined(numbers[-1]).has(NOT_BOOL), 0))  # Those give float16.
    return _of_kind(FLOAT, numbers[0], trace(name, *(number.value for number in numbers)))


def _where(condition: Number, a: Number, b: Number) -> Number:
    return Number(a.trace, a.trace("where", condition.value, a.value, b.value), a.joined(b).kind)


def _maximum(a: Number, b: Number) -> Number:
    return _where((a > b) | (a != a), a, b)


def _minimum(a: Number, b: Number) -> Number:
    return _where((a < b) | (a != a), a, b)


def _nan_to_num(
    x: Number, *, nan: Any = 0.0, posinf: Any = sys.float_info.max, neginf: Any = -sys.float_info.max
) -> Number:
    infinite = _where(x > 0, x.like(posinf), x.like(neginf))
    return Number(x.trace, _where(x != x, x.like(nan), _where(_is_infinite(x), infinite, x)).value, x.kind)


def _floor(x: Number) -> Number:
    x.trace.leave_to_python(x.trace("equal", x.has(NOT_WHOLE), 0))  # The type of an integer's depends on the version.
    return _elementary("floor", x)


_IN_NUMPY: dict[Any, Callable[..., Number]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.floor_divide: operator.floordiv,
    np.mod: operator.mod,
    np.power: operator.pow,
    np.negative: operator.neg,
    np.abs: operator.abs,
    np.square: lambda x: x * x,
    np.sign: lambda x: _where(x > 0, x.like(1), _where(x < 0, x.like(-1), abs(x))),
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: operator.ge,
    np.equal: operator.eq,
    np.not_equal: operator.ne,
    np.logical_and: lambda a, b: _truth(a) & _truth(b),
    np.logical_or: lambda a, b: _truth(a) | _truth(b),
    np.logical_xor: lambda a, b: _truth(a) ^ _truth(b),
    np.logical_not: lambda x: x == 0,
    np.isfinite: _is_finite,
    np.isinf: _is_infinite,
    np.isnan: _is_nan,
    np.where: _where,
    np.maximum: _maximum,
    np.minimum: _minimum,
    np.clip: lambda x, low, high: _minimum(_maximum(x, low), high),
    np.floor: _floor,
    np.nan_to_num: _nan_to_num,
    np.float64: lambda x: _of_kind(FLOAT, x, x.value),
    np.fabs: partial(_elementary, "abs"),
    **{getattr(np, name): partial(_elementary, name) for name in (*LIBM, "sqrt", "atan2") if hasattr(np, name)},
}

REWRITTEN: dict[Any, Callable[..., Number]] = {
    **{getattr(math, name): partial(_math, name) for name in (*LIBM, "sqrt")},
    **{getattr(math, name): partial(_math_of_two, name) for name in ("atan2", "copysign")},
    math.log: _log,
    math.degrees: lambda x: _of_kind(FLOAT, x, (x * (180 / math.pi)).value),
    math.radians: lambda x: _of_kind(FLOAT, x, (x * (math.pi / 180)).value),
    math.pow: _pow,
    math.fmod: _fmod,
    math.fabs: lambda x: _of_kind(FLOAT, x, x.trace("abs", x.value)),
    math.isfinite: _is_finite,
    math.isinf: _is_infinite,
    math.isnan: _is_nan,
    bool: _truth,
    int: lambda x: _of_kind(INT, x, x.__trunc__().value),
    float: lambda x: _of_kind(FLOAT, x, x.value),
    divmod: lambda a, b: (a // b, a % b),  # type: ignore[dict-item,return-value]
    **{function: _as_numpy(rewritten) for function, rewritten in _IN_NUMPY.items()},
}

# These reach a placeholder through its own methods.
UNCHANGED = {
    *(abs, all, any, enumerate, len, list, map, max, min, pow, range, reversed, round, sorted, sum, tuple, zip),
    *(math.floor, math.ceil, math.trunc, math.prod),
    *(getattr(operator, name) for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "neg", "pos")),
    *(getattr(operator, name) for name in ("abs", "and_", "or_", "xor", "invert", "inv", "lshift", "rshift")),
    *(getattr(operator, name) for name in ("lt", "le", "eq", "ne", "ge", "gt", "not_", "truth")),
}

"""Float64 elementary functions as vector instructions, good to about one unit in the last place.

Unlike the float32 ones, they may not give up on large arguments: an evolved program freely takes ``sin(exp(x))``.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache

import numpy as np
from numba import types
from numpy.typing import ArrayLike

from mgp.engine.jit import DOUBLES, kernel
from mgp.engine.lanes import BLOCK_ROWS, Lanes, block_switch

_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
_WHOLE = 2.0**_MANTISSA_BITS  # Adding this to a small whole number puts that number in the lowest bits.
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_SMALLEST_NORMAL = 2.0 ** (1 - _EXPONENT_BIAS)

# Each as a head and the rest. Small multiples of the head of ln 2 are exact.
_LN2_HEAD, _LN2_REST = 0.6931471803691238, 1.9082149292705877e-10
_QUARTER_TURN_HEAD, _QUARTER_TURN_REST = math.pi / 2, 6.123233995736766e-17
_LARGE_ANGLE = 2.0**54  # From here on, some leading bits of 2/π add only whole turns.
_ANGLE_SCALE = 2**128  # Keeps the later bits of 2/π clear of underflow.

# Taylor coefficients, highest power first. The leading terms are left out, to be added last.
_EXP_SERIES = [1 / math.factorial(power) for power in range(13, 1, -1)]
_ATANH_SERIES = [2 / power for power in range(23, 1, -2)]
_SIN_SERIES = [(-1) ** (power // 2) / math.factorial(power) for power in range(17, 1, -2)]
_COS_SERIES = [(-1) ** (power // 2) / math.factorial(power) for power in range(16, 2, -2)]


def _polynomial(coefficients: Sequence[float], x: Lanes) -> Lanes:
    total = x.times_plus(coefficients[0], coefficients[1])
    for coefficient in coefficients[2:]:
        total = total.times_plus(x, coefficient)
    return total


def _exact_product(a: Lanes, b: Lanes | float) -> tuple[Lanes, Lanes]:
    """Return the rounded product, and what the rounding lost."""
    product = a * b
    return product, a.times_plus(b, -product)


def _exact_sum(a: Lanes, b: Lanes | float) -> tuple[Lanes, Lanes]:
    """Return the rounded sum, and what the rounding lost (Knuth's two-sum)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) - (from_b - b)


def _power_of_two(exponent: Lanes) -> Lanes:
    return ((exponent + (_WHOLE + _EXPONENT_BIAS)).reinterpret() << _MANTISSA_BITS).reinterpret()


def _remainder(x: Lanes, period: float) -> Lanes:
    """Subtract the nearest multiple of a power of two, which is exact."""
    return (x * (1 / period)).rint().times_plus(-period, x)


def exp(x: Lanes) -> Lanes:
    x = (x > 710.0).where(710.0, (x < -746.0).where(-746.0, x))  # These already give infinity and zero.
    doublings = (x * (1 / math.log(2))).rint()
    head, tail = doublings.times_plus(-_LN2_HEAD, x), doublings * -_LN2_REST
    rest = head + tail
    linear, lost = _exact_sum(head, 1.0)
    value = linear + (rest * rest).times_plus(_polynomial(_EXP_SERIES, rest), lost + tail)
    half = (doublings * 0.5).rint()  # In two steps, because the whole power may be out of range when the result is not.
    return value * _power_of_two(half) * _power_of_two(doublings - half)


def log(x: Lanes) -> Lanes:
    is_tiny = x < _SMALLEST_NORMAL
    bits = is_tiny.where(x * _WHOLE, x).reinterpret()
    shift = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    excess = (bits - (shift << _MANTISSA_BITS)).reinterpret() - 1.0  # Of a mantissa between √½ and √2 over 1
    offset = 1.5 * _WHOLE  # Its lowest bits can take a shift of either sign.
    exponent = (shift + int(np.float64(offset).view(np.int64))).reinterpret() - offset
    exponent = is_tiny.where(exponent - float(_MANTISSA_BITS), exponent)
    ratio, half_square = excess / (excess + 2.0), excess * excess * 0.5
    series = (ratio * ratio).times_plus(_polynomial(_ATANH_SERIES, ratio * ratio), half_square)
    head, lost = _exact_sum(exponent * _LN2_HEAD, excess)
    value = head + (ratio.times_plus(series, exponent.times_plus(_LN2_REST, lost)) - half_square)
    value = (x > 0.0).where(value, (x < 0.0).where(math.nan, -math.inf))
    return (x < math.inf).where(value, x)


@cache
def _quarter_turns_per_radian() -> np.ndarray:
    """Return 2/π as three doubles for each exponent of an angle, less the bits that would add only whole turns."""
    import sympy  # Slow to import, and needed only while compiling.

    whole = Fraction(str((2 / sympy.pi).evalf(400)))
    table = np.empty((2 * (_EXPONENT_BIAS + 1), 3))
    for field, row in enumerate(table):
        last_place = Fraction(2) ** (field - _EXPONENT_BIAS - _MANTISSA_BITS)
        rest = whole % (4 / last_place) * _ANGLE_SCALE if last_place * int(_WHOLE) >= _LARGE_ANGLE else whole
        for part in range(len(row)):
            row[part] = float(rest)
            rest -= Fraction(row[part])
    return table


def _reduce_angle(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Split an angle into a few whole quarter turns and a small angle in two parts (Payne and Hanek, 1983)."""
    is_large = abs(x) > math.nextafter(_LARGE_ANGLE, 0)
    first, second, third = (abs(x).reinterpret() >> _MANTISSA_BITS).look_up(_quarter_turns_per_radian(), is_large)
    x = is_large.where(x * (1 / _ANGLE_SCALE), x)
    (coarse, coarse_lost), (fine, fine_lost) = _exact_product(x, first), _exact_product(x, second)
    coarse = _remainder(coarse, 4.0)
    fine, sum_lost = _exact_sum(coarse_lost, fine)
    quarters = (coarse + fine).rint()
    head, tail = _exact_sum(coarse - quarters, fine)
    tail = tail + x.times_plus(third, sum_lost + fine_lost)
    angle, lost = _exact_product(head, _QUARTER_TURN_HEAD)
    return quarters, angle, head.times_plus(_QUARTER_TURN_REST, tail.times_plus(_QUARTER_TURN_HEAD, lost))


def _wave(x: Lanes, phase: float) -> Lanes:
    """Return the sine of `x` plus `phase` quarter turns."""
    quarters, angle, tail = _reduce_angle(x)
    square = angle * angle
    leading = square.times_plus(-0.5, 1.0)
    lost = (angle * -0.5).times_plus(angle, -leading + 1.0) - angle * tail
    cosine = leading + (square * square).times_plus(_polynomial(_COS_SERIES, square), lost)
    sine = angle + (angle * square).times_plus(_polynomial(_SIN_SERIES, square), tail * leading)
    quarters = quarters + phase
    value = (abs(_remainder(quarters, 2.0)) > 0.5).where(cosine, sine)
    return (abs(_remainder(quarters - 0.5, 4.0)) > 1.0).where(-value, value)


def sin(x: Lanes) -> Lanes:
    return _wave(x, 0.0)


def cos(x: Lanes) -> Lanes:
    return _wave(x, 1.0)


def sqrt(x: Lanes) -> Lanes:
    return x.sqrt()


ELEMENTARY = {function.__name__: function for function in (sin, cos, exp, log, sqrt)}
_apply = block_switch(dict(enumerate(ELEMENTARY.values())))


@kernel(types.int64, DOUBLES)
def _overwrite(number: int, values: np.ndarray) -> None:
    for start in range(0, values.size, BLOCK_ROWS):
        _apply(number, values[start:], values[start:], values[start:])


def on_arrays(name: str) -> Callable[[ArrayLike], np.ndarray]:
    """Return a function for NumPy arrays that agrees with the vector instructions to the last bit."""
    number = list(ELEMENTARY).index(name)

    def function(values: ArrayLike) -> np.ndarray:
        size = np.size(values)
        padded = np.zeros(size + -size % BLOCK_ROWS)
        padded[:size] = np.ravel(values)
        _overwrite(number, padded)
        return padded[:size].reshape(np.shape(values))[()]

    return function

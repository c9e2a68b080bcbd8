"""Float32 elementary functions without branches or library calls, so that loops over them vectorise.

Numba's own versions call the C library once for each value. These are good to about one part in a million, and
they pass NaN on, so that a broken feature cannot look healthy.
"""

import math

import numpy as np
from numpy import float32, int32

from mgp.engine.jit import inlined

_HALF, _ONE, _TWO = float32(0.5), float32(1), float32(2)
_INFINITY, _NAN = float32(np.inf), float32(np.nan)
_MANTISSA_BITS, _EXPONENT_BIAS = int32(23), int32(127)
_SMALLEST_NORMAL = np.finfo(float32).smallest_normal
_ROOT_HALF_BITS = float32(math.sqrt(0.5)).view(int32)

# ln 2 and π, each as a short head whose small multiples are exact, and the rest.
_LN2_HEAD, _LN2_REST = float32(355 / 512), float32(math.log(2) - 355 / 512)
_PI_HEAD, _PI_REST = float32(201 / 64), float32(math.pi - 201 / 64)
_LARGEST_EXPONENT = float32(87)
_LARGEST_ANGLE = float32(1e4)  # Beyond this, float32 has too few digits left to place an angle in its period.

# Taylor coefficients, highest power first.
_EXP_SERIES = tuple(float32(1 / math.factorial(power)) for power in range(6, -1, -1))
_SIN_SERIES = tuple(float32((-1) ** power / math.factorial(2 * power + 1)) for power in range(5, -1, -1))
_ATANH_SERIES = tuple(float32(1 / power) for power in (9, 7, 5, 3, 1))
_TANH_SERIES = tuple(float32(term) for term in (62 / 2835, -17 / 315, 2 / 15, -1 / 3, 1))


@inlined
def _polynomial(coefficients: tuple[float32, ...], x: float32) -> float32:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


@inlined
def exp(x: float32) -> float32:
    safe = x if abs(x) < _LARGEST_EXPONENT else float32(0)
    doublings = np.floor(safe * float32(1 / math.log(2)) + _HALF)
    rest = safe - doublings * _LN2_HEAD - doublings * _LN2_REST
    power_of_two = int32((int32(doublings) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(float32)
    extreme = float32(0) if x < 0 else x * _INFINITY
    return _polynomial(_EXP_SERIES, rest) * power_of_two if abs(x) < _LARGEST_EXPONENT else extreme


@inlined
def log(x: float32) -> float32:
    bits = float32(x).view(int32)
    exponent = int32(int32(bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS)
    mantissa = int32(bits - (exponent << _MANTISSA_BITS)).view(float32)  # Between √½ and √2
    ratio = (mantissa - _ONE) / (mantissa + _ONE)
    value = float32(exponent) * float32(math.log(2)) + _TWO * ratio * _polynomial(_ATANH_SERIES, ratio * ratio)
    value = value if x < _INFINITY else x
    value = -_INFINITY if x < _SMALLEST_NORMAL else value
    return _NAN if x < 0 else value


@inlined
def _wave(x: float32, phase: float32) -> float32:
    """Return sin(x + phase * π)."""
    half_turns = np.floor(x * float32(1 / math.pi) + phase + _HALF)
    rest = x - (half_turns - phase) * _PI_HEAD - (half_turns - phase) * _PI_REST
    value = rest * _polynomial(_SIN_SERIES, rest * rest)
    value = value if np.floor(half_turns * _HALF) * _TWO == half_turns else -value
    return value if abs(x) < _LARGEST_ANGLE else _NAN


@inlined
def sin(x: float32) -> float32:
    return _wave(x, float32(0))


@inlined
def cos(x: float32) -> float32:
    return _wave(x, _HALF)


@inlined
def tanh(x: float32) -> float32:
    near_zero = x * _polynomial(_TANH_SERIES, x * x)  # Where the other form would lose its digits
    elsewhere = _ONE - _TWO / (exp(_TWO * x) + _ONE)
    return near_zero if abs(x) < float32(0.3) else elsewhere


@inlined
def power(base: float32, exponent: float32) -> float32:
    """Return ``base ** exponent`` for a base that is not negative."""
    value = exp(exponent * log(base))
    return _ONE if exponent == 0 else value


@inlined
def maximum(a: float32, b: float32) -> float32:
    return b if (a < b) | (b != b) else a

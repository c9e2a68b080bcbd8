"""The Fourier sums of unevenly spaced samples, from which a periodogram is made."""

import math

import numpy as np
from numba import types

from mgp.engine.jit import DOUBLES, kernel, reduction


@reduction
def _rotate(real: np.ndarray, imaginary: np.ndarray, cosines: np.ndarray, sines: np.ndarray) -> complex:
    """Turn each complex number by its own angle, and return their sum."""
    real_sum, imaginary_sum = 0.0, 0.0
    for row in range(len(real)):
        turned = real[row] * cosines[row] - imaginary[row] * sines[row]
        imaginary[row] = real[row] * sines[row] + imaginary[row] * cosines[row]
        real[row] = turned
        real_sum += turned
        imaginary_sum += imaginary[row]
    return complex(real_sum, imaginary_sum)


@kernel(DOUBLES, DOUBLES, types.float64, types.int64)
def fourier_sums(times: np.ndarray, values: np.ndarray, spacing: float, count: int) -> np.ndarray:
    """Return ``Σ values * exp(iω * times)`` for ω from `spacing` to ``count * spacing``."""
    space, sums = np.zeros((4, len(times))), np.empty(count, np.complex128)
    real, imaginary, cosines, sines = space[0], space[1], space[2], space[3]
    for row in range(len(times)):
        real[row], cosines[row], sines[row] = (
            values[row],
            math.cos(spacing * times[row]),
            math.sin(spacing * times[row]),
        )
    for index in range(count):
        sums[index] = _rotate(real, imaginary, cosines, sines)
    return sums

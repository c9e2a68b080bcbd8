"""Schuster's periodogram of unevenly spaced points."""

import math

import numpy as np
from numba import types

from mgp.engine.jit import DOUBLE_ROWS, DOUBLES, kernel, reduction

_OVERSAMPLING, _MOST_CYCLES = 5, 200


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


@kernel(DOUBLE_ROWS, DOUBLES, DOUBLES, types.float64)
def highest_peaks(angles: np.ndarray, misfit: np.ndarray, slopes: np.ndarray, share: float) -> np.ndarray:
    """Fit ``misfit ≈ slopes * (a cos ωt + b sin ωt)`` for each row t of `angles`. Return the gain, ω, a and b of each.

    Only the `share` of the points with the least |t| count, since a few far ones would call for too fine a grid.
    """
    peaks, space = np.zeros((len(angles), 4)), np.empty((4, len(misfit)))
    real, imaginary, cosines, sines = space[0], space[1], space[2], space[3]
    for index, times in enumerate(angles):
        reach = np.sort(np.abs(times))[int(share * (len(times) - 1))]
        spacing = math.tau / (min(times.max(), reach) - max(times.min(), -reach)) / _OVERSAMPLING
        weight = 1e-300
        for row, time in enumerate(times):
            slope = slopes[row] * (abs(time) <= reach)
            real[row], imaginary[row] = misfit[row] * slope, 0.0
            cosines[row], sines[row] = math.cos(spacing * time), math.sin(spacing * time)
            weight += slope * slope / 2
        peak = peaks[index]
        for step in range(1, _OVERSAMPLING * min(len(times) // 2 + 1, _MOST_CYCLES)):
            total = _rotate(real, imaginary, cosines, sines)
            gain = (total.real**2 + total.imag**2) / weight
            if step > 2 and gain > 1.001 * peak[0]:  # On an even grid, the first of several aliases is the true one.
                peak[0], peak[1], peak[2], peak[3] = gain, step * spacing, total.real / weight, total.imag / weight
    return peaks

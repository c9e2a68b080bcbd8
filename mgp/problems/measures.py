"""The papers' measures of a result."""

import math

import numpy as np
from numpy.typing import ArrayLike

_ROUNDING_NOISE = 1e-13  # A spread this small beside the values themselves is all that (x + c) - x leaves of x.


def standardise(values: ArrayLike) -> np.ndarray:
    """Give each column mean 0 and population deviation 1. A constant column becomes zeros."""
    columns = np.asarray(values, float)
    peak = np.abs(columns).max(axis=0)
    scaled = columns / np.where(peak > 0, peak, 1)  # So that squares cannot overflow.
    centred = scaled - scaled.mean(axis=0)
    spread = np.sqrt(np.square(centred).mean(axis=0))
    return centred / np.where(spread > _ROUNDING_NOISE, spread, np.inf)


def nbrf(target: ArrayLike, output: ArrayLike) -> float:
    """Normalised best-of-run fitness (Graff, Poli and Flores, 2013).

    It sums the absolute differences between the two, each standardised. An output that is not finite gives infinity.
    """
    if np.shape(target) != np.shape(output):
        raise ValueError(f"The target has the shape {np.shape(target)}, but the output has {np.shape(output)}")
    if not np.isfinite(output).all():
        return np.inf
    return float(np.abs(standardise(target) - standardise(output)).sum())


def rmse(target: np.ndarray, output: ArrayLike) -> float:
    """The root mean squared error. It is 0 where only rounding is left, and infinite if an output is not finite."""
    if np.shape(target) != np.shape(output):
        raise ValueError(f"The target has the shape {np.shape(target)}, but the output has {np.shape(output)}")
    with np.errstate(all="ignore"):
        error = float(np.fmin(np.sqrt(np.square(output - target).mean()), np.inf))
        return 0.0 if error < _ROUNDING_NOISE * np.abs(target).mean() else error


def mean_squared_correlation(correlations: np.ndarray) -> float:
    """Eq. 4 of La Cava and Moore (2020), over the pairs of features."""
    count = len(correlations)
    return float(np.square(np.triu(correlations, 1)).sum() / math.comb(count, 2)) if count > 1 else 0.0

"""Steele, Lea and Flood's SplitMix64 generator, for compiled code. Its state is an array of one ``uint64``."""

import numpy as np
from numpy import uint64

from mgp.engine.jit import python_callable


@python_callable
def next_bits(state: np.ndarray) -> uint64:
    state[0] += uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return bits ^ (bits >> uint64(31))


@python_callable
def below(state: np.ndarray, limit: int) -> int:
    """Draw an integer from 0 to ``limit - 1``, for a limit far under 2**32."""
    return int(np.int64(((next_bits(state) >> uint64(32)) * uint64(limit)) >> uint64(32)))


@python_callable
def uniform(state: np.ndarray) -> np.float64:
    return np.float64(next_bits(state) >> uint64(11)) * 2.0**-53

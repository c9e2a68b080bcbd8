"""Feedback from the linear model: a feature with a small coefficient is more likely to be varied."""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np


class Feedback(NamedTuple):
    """The settings of Eq. 2 in La Cava and Moore (2020)."""

    gamma: float = 0.25
    softmax: bool = False

    def pick(self, individual: Sequence[object], rng: Random, coefficients: np.ndarray | None = None) -> int:
        """Draw a feature's index. An individual without ``coefficients`` gives each feature the same chance."""
        if self.gamma and coefficients is None:
            coefficients = getattr(individual, "coefficients", None)
        if not self.gamma or coefficients is None or len(coefficients) != len(individual):
            return rng.randrange(len(individual))
        return rng.choices(range(len(individual)), feedback_probabilities(coefficients, *self))[0]


def feedback_probabilities(
    coefficients: Sequence[float] | np.ndarray, gamma: float = 0.25, softmax: bool = False
) -> list[float]:
    """Return each feature's probability of being varied, from the coefficients of the standardised features."""
    sizes = np.abs(coefficients).tolist()
    count, total = len(sizes), sum(sizes)
    if count == 1 or not 0 < total < math.inf:
        return [1 / count] * count
    weaknesses = [math.exp(1 - size / total) if softmax else 1 - size / total for size in sizes]
    total_weakness = sum(weaknesses)
    return [gamma * weakness / total_weakness + (1 - gamma) / count for weakness in weaknesses]

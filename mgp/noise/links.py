"""Links, as in a generalised linear model: from the scores that a sum of terms gives to the mean of the target."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

_LARGEST_SCORE = 700.0  # Its exponential is still finite.
LEAST_CHANCE = 1e-12


class Link(NamedTuple):
    name: str
    score: Callable[[np.ndarray], np.ndarray]
    mean: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]  # Of the mean along the score, given the mean


def _chances(values: np.ndarray) -> np.ndarray:
    return values.clip(LEAST_CHANCE, 1 - LEAST_CHANCE)


def _logistic_slope(chances: np.ndarray) -> np.ndarray:
    return chances * (1 - chances)


IDENTITY = Link("identity", np.asarray, np.asarray, np.ones_like)
LOG = Link("log", np.log, lambda scores: np.exp(scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)), np.asarray)
LOGIT = Link("logit", logit, lambda scores: _chances(expit(scores)), _logistic_slope)
SOFTMAX = Link("softmax", np.log, lambda scores: _chances(softmax(scores, axis=0)), _logistic_slope)

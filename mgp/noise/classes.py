"""The noise models of a class. A target is 1 in the rows of its class, and the mean is that class's chance."""

import numpy as np

from mgp.noise.base import Noise
from mgp.noise.links import LOGIT, SOFTMAX
from mgp.rows import Rows


class Bernoulli(Noise):
    """Two classes, with one target for the second."""

    name, link = "bernoulli", LOGIT
    least_ridge = 0.1  # It keeps separable classes from getting infinite scores.

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return -2 * np.log(np.where(y == 1, mean, 1 - mean))

    def deviation(self, mean: np.ndarray) -> np.ndarray:
        return np.sqrt(mean * (1 - mean))

    def left_out(self, y: np.ndarray, mean: np.ndarray, leverage: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Take one Newton step away from each row, after Pregibon."""
        pull = leverage / np.maximum(1 - leverage, 1e-3) * (y - mean) / self.link.slope(mean)
        return self.deviance(y, self.link.mean(self.link.score(mean) - pull)).sum(axis=0)

    def losses(self, y: np.ndarray, deviances: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return deviances / 2

    def inflation(self, y: np.ndarray, mean: np.ndarray, deviances: np.ndarray, rows: Rows) -> float:
        """Go by Kish's design effect of unequal weights. The choice averages this with 1, which is undone here."""
        return 2 * float(rows.counts @ (rows.counts / rows.observations) / rows.observations.sum()) - 1


class Multinomial(Bernoulli):
    """Three classes or more, with a target for each."""

    name, link = "multinomial", SOFTMAX

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return -2 * y * np.log(mean)

"""What every noise model gives: a loss, its working response and weights, and a link to the mean."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from mgp.noise.links import IDENTITY, Link
from mgp.rows import Rows

PRECISION = 1e-10  # No fit is trusted beyond this share of the target's spread.


@dataclass(frozen=True)
class Noise(ABC):
    """Targets `y` and their `mean` are arrays (targets, rows). `shares` are the rows' weights, and sum to 1.

    The variance of an observation is the dispersion times the square of `deviation`.
    """

    name: ClassVar[str]
    link: ClassVar[Link] = IDENTITY  # Under which sums of terms are searched for
    least_ridge: ClassVar[float] = 0.0  # The precision of a prior on each standardised coefficient

    @classmethod
    def of(cls, y: np.ndarray, shares: np.ndarray) -> Self:
        """Return the model for these targets, or refuse them with the reason."""
        return cls()

    def first_guess(self, y: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return means from which reweighting can start."""
        return (y + (y @ shares)[:, None]) / 2

    def updated(self, y: np.ndarray, mean: np.ndarray, shares: np.ndarray) -> Self:
        """Return the model with any parameter of its own fitted to these residuals."""
        return self

    @abstractmethod
    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Return each cell's unit deviance, whose weighted sum a fit minimises. An impossible mean gives NaN."""

    @abstractmethod
    def deviation(self, mean: np.ndarray) -> np.ndarray:
        """Return the root of the variance function."""

    def root_weights(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Return the roots of the weights under which least squares has the deviance's gradient."""
        return 1 / self.deviation(mean)

    def working(self, y: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the working response on the link's scale, and the roots of its weights, for a step of IRLS."""
        slope = self.link.slope(mean)
        return self.link.score(mean) + (y - mean) / slope, slope * self.root_weights(y, mean)

    def left_out(self, y: np.ndarray, mean: np.ndarray, leverage: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Estimate each row's deviance under a fit to the other rows.

        A row that only its own constant explains has no residual, and so counts with the error to be expected there.
        """
        deviances, rest = self.deviance(y, mean)[0], np.maximum(1 - leverage[0], 1e-12)
        return np.maximum(deviances / rest**2, (shares @ deviances) * leverage[0] ** 2 / rest)

    def losses(self, y: np.ndarray, deviances: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return each row's negative log-likelihood, with the dispersion that fits best.

        This is the extended quasi-likelihood of Nelder and Pregibon, so that noise models can be compared.
        """
        deviances = deviances + self.resolution(y, shares)
        dispersion = shares @ deviances
        return (deviances / dispersion + math.log(2 * math.pi * dispersion)) / 2 + shares @ self._log_deviation(y)

    def inflation(self, y: np.ndarray, mean: np.ndarray, deviances: np.ndarray, rows: Rows) -> float:
        """Return the kurtosis factor: how much more a search can gain by chance here than under normal noise."""
        shares = rows.weights * deviances / (rows.weights @ deviances or 1)
        return max(1.0, float(rows.observations.sum() * (shares**2 / rows.observations).sum()) / 3)

    def resolution(self, y: np.ndarray, shares: np.ndarray) -> float:
        """Return the deviance that rounding alone may cause."""
        return PRECISION**2

    def _log_deviation(self, y: np.ndarray) -> np.ndarray:
        return np.log(self.deviation(y)[0])

"""The noise models of a number."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy import special

from mgp.noise.base import PRECISION, Noise
from mgp.noise.links import LOG
from mgp.rows import Rows, mean_and_spread

DEGREES_OF_FREEDOM = 4  # Of the robust model's t distribution
_OUTLYING = 7.0  # In units of its scale, which is 0.8 standard deviations of normal noise


class RegressionNoise(Noise):
    information: ClassVar[float] = 1.0  # Fisher's information in an observation, over its working weight

    def dispersion(self, pearson: float, residual_freedom: float) -> float:
        """Return the dispersion, given the sum of squared Pearson residuals."""
        return pearson / residual_freedom

    @abstractmethod
    def quantile(self, chance: float, mean: np.ndarray, spread: np.ndarray, residual_freedom: float) -> np.ndarray:
        """Return the value that a new observation of this mean and spread stays under with this chance."""


@dataclass(frozen=True)
class Normal(RegressionNoise):
    """The same scatter everywhere: least squares."""

    name = "normal"
    scale: float = 1.0  # Residuals are measured in this, so that their squares cannot overflow.

    @classmethod
    def of(cls, y: np.ndarray, shares: np.ndarray) -> Self:
        mean, spread = mean_and_spread(y[0], shares)
        return cls(spread or abs(mean) or 1.0)

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return np.square((y - mean) / self.scale)

    def deviation(self, mean: np.ndarray) -> np.ndarray:
        return np.full(np.shape(mean), self.scale)

    def resolution(self, y: np.ndarray, shares: np.ndarray) -> float:
        return PRECISION**2 + float(shares @ np.square(1e-15 * y[0] / self.scale))

    def quantile(self, chance: float, mean: np.ndarray, spread: np.ndarray, residual_freedom: float) -> np.ndarray:
        return mean + spread * special.stdtrit(residual_freedom, chance)


@dataclass(frozen=True)
class Robust(Normal):
    """Student's t distribution, under which a wild row has next to no say. `scale` is its own, and is fitted."""

    name = "robust"
    information = (DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + 3)

    def first_guess(self, y: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return np.full(y.shape, np.median(y))

    def updated(self, y: np.ndarray, mean: np.ndarray, shares: np.ndarray) -> Self:
        """Find the scale of greatest likelihood, by Kent, Tyler and Vardi's form of the EM algorithm."""
        squares, variance = np.square((y - mean)[0] / self.scale), 1.0
        least = (PRECISION * float(np.median(np.abs(y))) / self.scale) ** 2 + 1e-100
        for _ in range(100):
            weights = shares / (DEGREES_OF_FREEDOM * variance + squares)
            variance, before = max(float(weights @ squares / weights.sum()), least), variance
            if not abs(variance - before) > 1e-9 * before:
                break
        return replace(self, scale=self.scale * math.sqrt(variance))

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return (DEGREES_OF_FREEDOM + 1) * np.log1p(super().deviance(y, mean) / DEGREES_OF_FREEDOM)

    def root_weights(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return np.sqrt((DEGREES_OF_FREEDOM + 1) / (DEGREES_OF_FREEDOM + super().deviance(y, mean))) / self.scale

    def outliers(self, residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Mark the rows that have next to no say, and that scatter more than their weight leads one to expect."""
        return self._squares(residuals, weights) > _OUTLYING**2

    def is_called_for(self, rows: Rows, mean: np.ndarray) -> bool:
        """Say whether a few rows stand apart from the rest, and hold most of the squared error.

        Tails that are merely heavy do not count: they are part of the mean that the formula should predict.
        """
        residuals, observations = (rows.targets - mean)[0], rows.observations
        squares = self._squares(residuals, rows.weights / observations)
        outlying = squares > _OUTLYING**2
        total, count = observations.sum(), observations[outlying].sum()
        doubtful = observations[(squares > (_OUTLYING / 2) ** 2) & ~outlying].sum()
        is_few = count <= max(0.12 * total, total >= 8)
        is_apart = doubtful <= 1 + 0.01 * total + count / 2 or squares.max() > 0.9 * squares @ observations
        return bool(is_few and is_apart and 2 * (squares * outlying) @ observations > squares @ observations)

    def _squares(self, residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return the squared residuals in units of the scale. Less than the mean weight allows a row more scatter."""
        return np.square(residuals / self.scale) * np.minimum(weights / weights[weights > 0].mean(), 1)

    def losses(self, y: np.ndarray, deviances: np.ndarray, shares: np.ndarray) -> np.ndarray:
        normaliser = math.sqrt(DEGREES_OF_FREEDOM) * special.beta(0.5, DEGREES_OF_FREEDOM / 2)
        return deviances / 2 + math.log(self.scale * normaliser)

    def quantile(self, chance: float, mean: np.ndarray, spread: np.ndarray, residual_freedom: float) -> np.ndarray:
        return super().quantile(chance, mean, spread, min(residual_freedom, DEGREES_OF_FREEDOM))


class Relative(RegressionNoise):
    """Scatter in proportion to the mean: a gamma distribution. The formula gives the mean, and not the median."""

    name, link = "relative", LOG

    @classmethod
    def of(cls, y: np.ndarray, shares: np.ndarray) -> Self:
        if not y.all():
            raise ValueError("Relative noise needs a target that is never zero. For counts, the noise is 'poisson'")
        return cls()

    def first_guess(self, y: np.ndarray, shares: np.ndarray) -> np.ndarray:
        return y

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return _twice_the_gap(y / mean)

    def deviation(self, mean: np.ndarray) -> np.ndarray:
        return np.abs(mean)

    def working(self, y: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.log(mean) + y / mean - 1, np.ones(y.shape)

    def quantile(self, chance: float, mean: np.ndarray, spread: np.ndarray, residual_freedom: float) -> np.ndarray:
        return _gamma_quantile(chance, mean, spread, residual_freedom)


class Poisson(RegressionNoise):
    """Counts, whose variance is their mean, or a multiple of it where the data demands that."""

    name, link = "poisson", LOG

    @classmethod
    def of(cls, y: np.ndarray, shares: np.ndarray) -> Self:
        if y.min() < 0 or not y.any():
            raise ValueError("Poisson noise needs a target that is never negative, and not always zero")
        return cls()

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.where(y > 0, y * _twice_the_gap(mean / y), np.where(mean >= 0, 2 * mean, np.nan))

    def deviation(self, mean: np.ndarray) -> np.ndarray:
        return np.sqrt(np.maximum(mean, 1e-100))

    def _log_deviation(self, y: np.ndarray) -> np.ndarray:
        return np.log(y[0] + 1 / 6) / 2  # Their correction, which keeps a count of zero finite

    def dispersion(self, pearson: float, residual_freedom: float) -> float:
        return 1.0 if 0.001 < special.chdtr(residual_freedom, pearson) < 0.99 else pearson / residual_freedom

    def quantile(self, chance: float, mean: np.ndarray, spread: np.ndarray, residual_freedom: float) -> np.ndarray:
        from scipy.stats import nbinom  # Half a second, which only an interval should pay

        mean = np.where(mean < 0, np.nan, np.maximum(mean, 1e-100))
        excess = np.maximum(spread**2 / mean - 1, 1e-9)
        # No negative binomial scatters less than a count does, as amounts in large units may.
        amounts = _gamma_quantile(chance, mean, spread, residual_freedom)
        return np.where(spread**2 < 0.999 * mean, amounts, nbinom.ppf(chance, mean / excess, 1 / (1 + excess)))


def _gamma_quantile(chance: float, mean: np.ndarray, spread: np.ndarray, residual_freedom: float) -> np.ndarray:
    shape = 1 / np.maximum(np.square(spread / mean), PRECISION**2)
    chance = special.ndtr(special.stdtrit(residual_freedom, chance))  # The dispersion is only an estimate.
    return mean * special.gammaincinv(shape, np.where(mean > 0, chance, 1 - chance)) / shape


@np.errstate(all="ignore")
def _twice_the_gap(ratio: np.ndarray) -> np.ndarray:
    """Return 2(r - 1 - log r), by its series where the difference would lose its digits."""
    gap = ratio - 1
    return np.where(np.abs(gap) < 1e-4, gap * gap * (1 - gap * (2 / 3 - gap / 2)), 2 * (gap - np.log(ratio)))


NOISES: dict[str, type[RegressionNoise]] = {each.name: each for each in (Normal, Relative, Poisson, Robust)}

"""The relative squared error, as measured and as it would be with more runs."""

import numpy as np
from numpy.typing import ArrayLike

PAPER_RUNS = 100


def rse(actual: ArrayLike, predicted: ArrayLike, noise: float = 0.0) -> float:
    """Σ(P − P̂)² / Σ(P − P̄)², so that 0 is perfect and 1 is no better than the mean of `actual`.

    Run-to-run noise adds the same amount to both sums. Give `excess_noise` as `noise` to take it out of them.
    """
    truth, guess = np.asarray(actual, float), np.asarray(predicted, float)
    if truth.ndim != 1 or truth.shape != guess.shape or not truth.size:
        raise ValueError(f"RSE needs a prediction for each value, but the shapes are {truth.shape} and {guess.shape}")
    if not np.ptp(truth):
        raise ValueError(f"The performance is constant, {truth[0]:g} on every problem, so RSE is undefined")
    # Measuring the spread from the sample's own mean has already removed one part in n of the noise.
    spread = truth.var() - noise * (1 - 1 / len(truth))
    if spread <= 0:
        raise ValueError("The problems differ by less than the noise of their runs, so RSE needs more runs")
    return float((np.mean(np.square(truth - guess)) - noise) / spread)


def excess_noise(variance: ArrayLike, runs: ArrayLike, wanted_runs: float = PAPER_RUNS) -> float:
    """How much more the means of `runs` runs vary by chance than those of `wanted_runs` would.

    `variance` is that between each problem's runs.
    """
    counts = np.asarray(runs, float)
    if counts.min() < 2:
        raise ValueError("Measuring the noise needs two or more runs on every problem")
    return float(np.mean(np.asarray(variance, float) * (1 / counts - 1 / wanted_runs)))

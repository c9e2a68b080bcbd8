"""The weighted least-squares problems that stand in for a noise model, since the searches solve nothing else."""

import numpy as np

from mgp.noise.base import Noise
from mgp.noise.classes import Bernoulli
from mgp.noise.regression import Poisson, Relative, Robust
from mgp.rows import Rows

_LEAST_WEIGHT = 1e-8  # Of the largest. A row keeps a place in the engine's table only with a positive weight.
_LEAST_VARIANCE = 0.1  # Of the largest. A row that is confidently misclassified would get a boundless response.
_LEAST_SHARE_OF_A_COUNT = 0.1  # So would a count whose mean is far too low.


def working_rows(rows: Rows, noise: Noise, mean: np.ndarray) -> Rows:
    """Return the rows with the working response and weights of a step of IRLS from `mean`, on the link's scale."""
    if isinstance(noise, Bernoulli):  # All classes have to share one weight.
        variances = noise.link.slope(mean).max(axis=0)
        variances = np.maximum(variances, _LEAST_VARIANCE * variances.max())
        scores = noise.link.score(mean)
        centred = scores - scores.mean(axis=0) * (len(mean) > 1)
        return _reweighted(rows, np.sqrt(variances))._replace(targets=centred + (rows.targets - mean) / variances)
    if isinstance(noise, Relative):  # About the target itself, the response is its logarithm, which no misfit can skew.
        mean = rows.targets
    elif isinstance(noise, Poisson):
        mean = np.maximum(mean, _LEAST_SHARE_OF_A_COUNT * rows.targets)
    response, root_weights = noise.working(rows.targets, mean)
    return _reweighted(rows, root_weights[0])._replace(targets=response)


def without_outliers(rows: Rows, noise: Noise, mean: np.ndarray) -> Rows:
    """Return the rows in their own units, with next to no weight on those that a robust fit has set aside."""
    if not isinstance(noise, Robust):
        return rows
    return _reweighted(rows, np.where(noise.outliers((rows.targets - mean)[0], rows.weights / rows.observations), 0, 1))


def _reweighted(rows: Rows, root_weights: np.ndarray) -> Rows:
    return rows._replace(weights=rows.weights * np.maximum(np.square(root_weights / root_weights.max()), _LEAST_WEIGHT))

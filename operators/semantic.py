"""The semantic crossovers of La Cava and Moore (2020), Section 3.2.1.

Both take ``outputs``, which maps a tree to its column of values, and the ``target`` on the same rows, with optional
row ``weights``. They need only the correlations among those columns, so residuals are tracked as covariances.
"""

from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mgp.engine.linear import RIDGE
from mgp.engine.scoring import correlate, standardise_all
from mgp.operators.convention import GLOBAL_RANDOM, Trees, crossover, on_features
from mgp.operators.editing import replaced
from mgp.operators.feedback import Feedback

Outputs = Callable[[Any], ArrayLike]


@crossover
@on_features
def cx_residual(
    first: Trees,
    second: Trees,
    outputs: Outputs,
    target: ArrayLike,
    weights: ArrayLike | None = None,
    feedback: Feedback = Feedback(gamma=0),
    rng: Random = GLOBAL_RANDOM,
) -> Trees:
    """ResXO: swap one feature for the other parent's that best matches the residual left without it."""
    own, others = slice(len(first)), slice(len(first), None)
    among, with_target, usable = _correlations([*first, *second], outputs, target, weights)
    coefficients = np.linalg.solve(among[own, own] + RIDGE * np.eye(len(first)), with_target[own])
    dropped = feedback.pick(first, rng, np.abs(coefficients).sum(axis=1))
    coefficients[dropped] = 0
    with_residual = with_target[others] - among[others, own] @ coefficients
    return replaced(first, dropped, second[_best_match(with_residual, usable[others])])


@crossover
@on_features
def cx_stagewise(
    first: Trees,
    second: Trees,
    outputs: Outputs,
    target: ArrayLike,
    weights: ArrayLike | None = None,
    rng: Random = GLOBAL_RANDOM,
) -> Trees:
    """StageXO: refill a parent from both parents' features by forward stagewise regression. It draws nothing."""
    pool = [*first, *second]
    among, with_residual, usable = _correlations(pool, outputs, target, weights)
    merit = usable.astype(float)
    child = []
    for _ in first:
        best = _best_match(with_residual, merit)
        with_residual -= np.outer(among[best], with_residual[best])
        merit[best] = -np.inf
        child.append(pool[best])
    return child


def _best_match(with_residual: np.ndarray, merit: np.ndarray) -> int:
    """Return the feature with the largest squared correlation, among those of the highest `merit`."""
    return int(np.where(merit == merit.max(), np.square(with_residual).sum(axis=1), -1).argmax())


def _correlations(
    trees: Trees, outputs: Outputs, target: ArrayLike, weights: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the correlations among the trees and with each target, and which trees are finite and not constant."""
    targets = np.atleast_2d(np.transpose(target))
    if not np.isfinite(targets).all():
        raise ValueError("The target must be finite, but it has NaN or infinite values")
    columns = np.empty((len(trees) + len(targets), targets.shape[1]), np.float32)
    with np.errstate(all="ignore"):
        for index, values in enumerate(map(np.asarray, [*map(outputs, trees), *targets])):
            if values.size not in (1, targets.shape[1]):
                raise ValueError(f"A tree has {values.size} outputs, but the target has {targets.shape[1]} rows")
            columns[index] = _within_float32(values)
    shares = np.ones(targets.shape[1]) if weights is None else np.asarray(weights)
    shares = (shares / shares.sum()).astype(np.float32)
    standardise_all(columns, shares)
    correlations, features = correlate(columns, np.arange(len(columns)), shares), slice(len(trees))
    return correlations[features, features], correlations[features, len(trees) :], correlations.diagonal()[features] > 0


def _within_float32(values: np.ndarray) -> np.ndarray:
    """Shift and scale wider numbers, which changes no correlation, so that single precision keeps their variation."""
    if values.dtype == np.float32:
        return values
    deviations = values - np.float64(values.flat[0])
    return deviations / np.abs(deviations).max()

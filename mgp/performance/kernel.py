"""Kernel ridge regression for noisy targets, several of which can lend each other strength.

scikit-learn's `KernelRidge` would need a refit for each penalty and each held-out row. Here one eigendecomposition
gives all of them, and the leave-one-out predictions that intervals are made from.
"""

from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Matern

_WIDTH = 4.0  # In deviations of the indicators. Wide, because performance is nearly linear in them.
_PENALTIES = np.logspace(-4, 3, 22)


class KernelFit(NamedTuple):
    scale: np.ndarray  # (indicators,)
    rows: np.ndarray  # (training rows, indicators)
    weights: np.ndarray  # (training rows, targets)
    intercepts: np.ndarray  # (targets,)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.intercepts + _similarity(X / self.scale, self.rows / self.scale) @ self.weights


def fit_kernel(X: np.ndarray, targets: np.ndarray) -> tuple[KernelFit, np.ndarray]:
    """Fit `targets`, which is (rows, targets) with NaN where unknown. Also return their leave-one-out predictions.

    With several targets, their average is fitted first, since it has far less noise than any one of them. Each target
    is then a multiple of that fit, plus as much of a fit of its own as its leave-one-out error supports.
    """
    spread = X.std(axis=0)
    scale = np.where(spread > 1e-9 * np.abs(X).max(axis=0), spread, np.inf)  # A constant indicator counts for nothing.
    similarity = _similarity(X / scale, X / scale)
    smoothers: dict[bytes, _Smoother] = {}

    def smooth(values: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        known = ~np.isnan(values)
        if (key := known.tobytes()) not in smoothers:
            smoothers[key] = _Smoother(similarity, known)
        return smoothers[key].fit(values)

    if targets.shape[1] == 1:
        fits = [smooth(targets[:, 0])]
    else:
        shared_weights, shared_intercept, shared = smooth(np.nanmean(targets - np.nanmean(targets, axis=0), axis=1))
        fits = []
        for target in targets.T:
            known = ~np.isnan(target)
            slope = np.linalg.lstsq(np.vander(shared[known], 2), target[known])[0][0]
            weights, intercept, held_out = smooth(target - slope * shared)
            fits.append(
                (weights + slope * shared_weights, intercept + slope * shared_intercept, held_out + slope * shared)
            )
    all_weights, intercepts, all_held_out = (np.array(part).T for part in zip(*fits, strict=True))
    return KernelFit(scale, X, all_weights, intercepts), all_held_out


class _Smoother:
    """Fits any target that is known on the same rows."""

    def __init__(self, similarity: np.ndarray, known: np.ndarray) -> None:
        self._known = known
        # The added 1 lets the intercept move, so that a held-out row has no say through the mean.
        eigenvalues, self._vectors = np.linalg.eigh(similarity[np.ix_(known, known)] + 1)
        self._inverses = 1 / (eigenvalues[:, None] + _PENALTIES)
        self._diagonals = np.square(self._vectors) @ self._inverses

    def fit(self, values: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
        """Return the weights, intercept and leave-one-out predictions under the best penalty."""
        target = values[self._known]
        candidates = self._vectors @ (self._inverses * ((target - target.mean()) @ self._vectors)[:, None])
        residuals = candidates / self._diagonals
        best = np.square(residuals).sum(axis=0).argmin()
        weights, held_out = np.zeros(len(values)), np.full(len(values), np.nan)
        weights[self._known], held_out[self._known] = candidates[:, best], target - residuals[:, best]
        return weights, target.mean() + weights.sum(), held_out


def _similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return Matern(_WIDTH * np.sqrt(first.shape[1]), nu=1.5)(first, second)

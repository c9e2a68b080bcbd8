"""Fit a template's constants by maximum likelihood, in float64."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from mgp.noise.base import Noise
from mgp.program.constants import constants_in, with_values
from mgp.program.derivatives import linearised
from mgp.program.expression import Expression
from mgp.rows import Rows

Bounds = Mapping[str, tuple[float, float]]

_MOST_UPDATES = 50  # Of a noise model's own parameter, each followed by a fit
_LEAST_SINGULAR_VALUE = 1e-9  # Of the Jacobian with unit rows. Along less, the data does not tell constants apart.


class Fit(NamedTuple):
    template: Expression
    noise: Noise
    mean: np.ndarray  # (1, rows)
    loss: float  # The mean negative log-likelihood, which is infinite if the template fails on a row
    converged: bool = True


def measured(template: Expression, rows: Rows, noise: Noise) -> Fit:
    """Score a template with its constants as they are."""
    mean, shares = linearised(template, rows.inputs, {}, (), rows.length)[0][None], rows.shares
    with np.errstate(all="ignore"):
        if not np.isfinite(noise.deviance(rows.targets, mean)).all():
            return Fit(template, noise, mean, math.inf, converged=False)
        noise = noise.updated(rows.targets, mean, shares)
        loss = float(shares @ noise.losses(rows.targets, noise.deviance(rows.targets, mean)[0], shares))
    return Fit(template, noise, mean, loss if math.isfinite(loss) else math.inf)


def fit_constants(
    template: Expression,
    rows: Rows,
    noise: Noise,
    bounds: Bounds | None = None,
    steps: int = 5000,
    tolerance: float = 1e-14,
) -> Fit:
    """Go from the constants' present values to the nearest optimum, in at most `steps` evaluations.

    The fit ends once a step lowers the deviance by under `tolerance` times itself. It is never worse than its start.
    """
    fit = measured(template, rows, noise)
    for _ in range(_MOST_UPDATES if math.isfinite(fit.loss) and free_constants(template) else 0):
        moved, converged = _least_deviance(fit, rows, bounds or {}, steps, tolerance)
        before, fit = fit, measured(moved, rows, fit.noise)._replace(converged=converged)
        if not fit.loss <= before.loss:
            return before._replace(converged=converged)
        if fit.noise == before.noise or before.loss - fit.loss <= tolerance:
            break
    return fit


def free_constants(template: Expression) -> dict[str, float]:
    return {name: each.value for name, each in constants_in(template).items() if not each.fixed}


def _least_deviance(start: Fit, rows: Rows, bounds: Bounds, steps: int, tolerance: float) -> tuple[Expression, bool]:
    """The deviance is the sum of squares of the deviance residuals, so a least-squares solver minimises it."""
    template, noise, y, root_shares = start.template, start.noise, rows.targets[0], np.sqrt(rows.shares)
    names, values = zip(*free_constants(template).items(), strict=True)

    def residuals_at(mean: np.ndarray) -> np.ndarray:
        return np.copysign(np.sqrt(noise.deviance(y, mean)), mean - y)

    def linearised_at(moves: np.ndarray, along: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        return linearised(template, rows.inputs, dict(zip(names, moves * units, strict=True)), along, rows.length)

    def jacobian(moves: np.ndarray) -> np.ndarray:
        mean, slopes = linearised_at(moves, names)
        root_weights, residuals = noise.root_weights(y, mean), residuals_at(mean)
        chain = np.where(np.abs(residuals) > 1e-8, (mean - y) * root_weights / residuals, 1) * root_weights
        return np.nan_to_num(slopes * units[:, None] * (chain * root_shares), posinf=0, neginf=0).T

    # The solver's tolerances suit numbers near 1, and constants such as 6.6e-34 are not.
    units = np.array([2.0 ** math.frexp(value)[1] for value in values])
    low, high = np.array([bounds.get(name, (-math.inf, math.inf)) for name in names]).T
    with np.errstate(all="ignore"):
        try:
            found = least_squares(
                lambda moves: residuals_at(linearised_at(moves, ())[0]) * root_shares,
                values / units,
                jacobian,
                (low / units, high / units),
                method="trf",  # SciPy 1.17's "lm" can give the same call different last digits.
                x_scale="jac",
                max_nfev=steps,
                ftol=tolerance,
                xtol=1e-15,
                gtol=None,
            )
        except ValueError, np.linalg.LinAlgError:  # The slopes overflowed.
            return template, False
    return with_values(template, dict(zip(names, found.x * units, strict=True))), found.status > 0


class Curvature(NamedTuple):
    """What the rows say of some constants, for a dispersion of 1."""

    root: np.ndarray  # (constants, rank); the covariance is ``root @ root.T``
    basis: np.ndarray  # (rank, rows) the constants' weighted slopes, in the coordinates that `root` maps back
    confounded: np.ndarray  # (constants,) whether others can make up for a change in each

    @property
    def leverage(self) -> np.ndarray:
        return np.square(self.basis).sum(axis=0)


def curvature(fit: Fit, rows: Rows, names: list[str], ridge: float = 0.0) -> Curvature:
    """Invert Fisher's information. `ridge` is added to the diagonal of the correlations of the constants' slopes."""
    _, slopes = linearised(fit.template, rows.inputs, {}, names, rows.length)
    with np.errstate(all="ignore"):
        root_weights = fit.noise.root_weights(rows.targets, fit.mean)[0] * np.sqrt(rows.counts)
        slopes = np.nan_to_num(slopes * root_weights, posinf=0, neginf=0)
        largest = np.abs(slopes).max(axis=1, initial=1e-300, keepdims=True)
    slopes /= largest
    lengths = np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1)
    slopes /= lengths
    intercept = fit.noise.link.slope(fit.mean)[0] * root_weights
    intercept /= np.abs(intercept).max()
    variances = np.maximum(1 - np.square(slopes @ intercept) / (intercept @ intercept), 0)
    triangle = np.linalg.qr(np.vstack([slopes.T, np.diag(np.sqrt(ridge * variances))]), mode="r")
    _, singular_values, directions = np.linalg.svd(triangle)
    known = singular_values > _LEAST_SINGULAR_VALUE
    root = directions[known].T / singular_values[known]
    return Curvature(root / (largest * lengths), root.T @ slopes, np.linalg.norm(directions[~known], axis=0) > 1e-3)

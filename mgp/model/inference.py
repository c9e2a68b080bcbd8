"""Estimate a fitted formula's uncertainty from its training rows."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, ndtr, stdtrit

from mgp.model.fitter import Bounds, Curvature, Fit, curvature, measured
from mgp.model.uncertainty import KNOWN_DISPERSION, NORMAL_SCORES, PREDICTION, Trend, Uncertainty
from mgp.noise.regression import Normal, RegressionNoise
from mgp.program.constants import constants_in, with_values
from mgp.program.expression import Expression, columns_used
from mgp.rows import Rows, fixed_sample

ROUNDED, SHRUNK, AT_BOUND, CONFOUNDED = "rounded", "shrunk", "at its bound", "cannot be told apart from others"

_MOST_IN_A_COVARIANCE = 150  # Its size in a model file grows with the square.
_NOTABLE_RIDGE, _PROBE_ROWS = 1e-3, 2000
_MOST_TRENDS, _MOST_BINS, _LEAST_ROWS_IN_A_BIN, _LEVEL_OF_A_TREND = 3, 10, 15, 0.02
_ROWS_OF_PRIOR = 3  # Each quantile is drawn towards Student's as if that rested on this many rows in its tail.


class _Scatter(NamedTuple):
    residuals: np.ndarray  # Pearson's
    curvature: Curvature
    dispersion: float
    residual_freedom: float
    unit: float  # The noise model's own scale, if it has one


def classical(fit: Fit, rows: Rows, bounds: Bounds, sigma: float | None) -> Uncertainty:
    """The large-sample theory of a formula that was stated beforehand, under the noise model as it was stated.

    `sigma` is the known error of an observation of average weight.
    """
    constants = constants_in(fit.template)
    scatter = _scatter(fit, rows, 0.0, sigma)
    notes = _faults(fit, scatter, bounds)
    # Zero must be a value that the constant may take, and must not leave another without meaning.
    probe = rows.take(fixed_sample(rows.length, _PROBE_ROWS))
    tested = () if any(notes) or len(constants) > _MOST_IN_A_COVARIANCE else constants
    testable = tuple(name for name in tested if name not in bounds and _can_vanish(fit.template, probe, name))
    return _uncertainty(fit, scatter, notes, 1.0, math.inf)._replace(testable=testable)


def after_search(
    fit: Fit, rows: Rows, ridge: float, optimism: float, sigma: float | None, bounds: Bounds | None = None
) -> Uncertainty:
    """Allow for a search, which also chose the formula's shape to suit these rows, and for a wrong noise model.

    The residuals are studentised, and grow by the `optimism`: the loss that the search hid, for each observation.
    Their own quantiles set the interval, and their size may follow the prediction or an input.
    """
    scatter = _scatter(fit, rows, ridge, sigma)
    notes = [
        fault or (ROUNDED if each.fixed else SHRUNK * (ridge > _NOTABLE_RIDGE))
        for each, fault in zip(constants_in(fit.template).values(), _faults(fit, scatter, bounds or {}), strict=True)
    ]
    uncertainty = _uncertainty(fit, scatter, notes, math.exp(optimism), _MOST_IN_A_COVARIANCE)
    leverage = np.minimum(scatter.curvature.leverage / rows.observations, 0.99)
    # With no covariance to add the error of the mean, the residuals have to hold it.
    residuals = scatter.residuals / (np.sqrt(1 - leverage) if uncertainty.root else 1 - leverage)
    residuals /= math.sqrt(scatter.dispersion) or 1
    weights, trends = rows.counts, list[Trend]()
    if sigma is None:
        drivers = {PREDICTION: fit.mean[0]} | {each: rows.inputs[each] for each in columns_used(fit.template)}
        binned = {along: _Bins.of(values) for along, values in drivers.items()}
        while len(trends) < _MOST_TRENDS and (trend := _strongest_trend(np.abs(residuals), binned)):
            residuals = residuals / trend.at(drivers[trend.along])
            del binned[trend.along]
            trends.append(trend)
    else:
        residuals, weights = residuals * np.sqrt(weights / rows.observations), rows.observations
        # Rows that scatter more than their error bars widen the interval, but none is narrower than the bars say.
        residuals /= min(math.sqrt(np.mean(residuals**2)), 1) or 1
    quantiles = _quantiles(residuals, weights, scatter.residual_freedom)
    return uncertainty._replace(
        trends=tuple(trends), quantiles=tuple(quantiles.tolist()), is_nonnegative=bool(rows.targets.min() >= 0)
    )


def _scatter(fit: Fit, rows: Rows, ridge: float, sigma: float | None) -> _Scatter:
    noise, y = fit.noise, rows.targets
    assert isinstance(noise, RegressionNoise)
    found = curvature(fit, rows, list(constants_in(fit.template)), ridge)
    residual_freedom = max(float(rows.observations.sum() - found.leverage.sum()), 1.0)
    pearson = float(np.square((y - fit.mean) * noise.root_weights(y, fit.mean))[0] @ rows.counts)
    dispersion, unit = noise.dispersion(pearson, residual_freedom), noise.scale if isinstance(noise, Normal) else 1.0
    if sigma is not None and type(noise) is Normal:
        dispersion, residual_freedom = (sigma / unit) ** 2, KNOWN_DISPERSION
    residuals = ((y - fit.mean) / noise.deviation(fit.mean))[0]
    return _Scatter(
        residuals, found._replace(root=found.root / math.sqrt(noise.information)), dispersion, residual_freedom, unit
    )


def _uncertainty(fit: Fit, scatter: _Scatter, notes: list[str], inflation: float, most_kept: float) -> Uncertainty:
    deviation = math.sqrt(scatter.dispersion) * inflation
    root = scatter.curvature.root * deviation
    errors = np.where(np.isin(notes, (AT_BOUND, CONFOUNDED)), np.nan, np.hypot.reduce(root, axis=1, initial=0))
    kept = root.tolist() if len(root) <= most_kept and np.isfinite(root).all() else []
    return Uncertainty(
        fit.template,
        tuple(errors.tolist()),
        tuple(notes),
        tuple(map(tuple, kept)),
        scatter.residual_freedom,
        deviation * scatter.unit,
    )


def _faults(fit: Fit, scatter: _Scatter, bounds: Bounds) -> list[str]:
    """Say why each constant has no standard error, if it has none."""
    errors = np.hypot.reduce(scatter.curvature.root, axis=1, initial=0) * math.sqrt(scatter.dispersion)
    return [
        AT_BOUND
        if any(math.isclose(each.value, limit, abs_tol=1e-4 * error) for limit in bounds.get(each.name, ()))
        else CONFOUNDED * bool(is_confounded)
        for each, error, is_confounded in zip(
            constants_in(fit.template).values(), errors, scatter.curvature.confounded, strict=True
        )
    ]


def _can_vanish(template: Expression, rows: Rows, name: str) -> bool:
    """Say whether the other constants keep their meaning when this one is zero, as a Wald test assumes."""
    without = measured(with_values(template, {name: 0.0}), rows, Normal.of(rows.targets, rows.shares))
    return without.converged and not curvature(without, rows, list(constants_in(template))).confounded.any()


class _Bins(NamedTuple):
    """The rows, divided at the quantiles of some values."""

    members: np.ndarray  # (rows,) each one's bin
    counts: np.ndarray  # (bins,) at least 1, even for an empty bin
    centres: np.ndarray  # (bins,)

    @classmethod
    def of(cls, values: np.ndarray) -> _Bins:
        bins = min(_MOST_BINS, int(math.sqrt(len(values) / _LEAST_ROWS_IN_A_BIN)) + 1)
        edges = np.sort(values)[np.arange(1, bins) * len(values) // bins]
        # Ties with an edge form a bin of their own, so that a mark of 0 or 1 is always divided.
        members = edges.searchsorted(values) + edges.searchsorted(values, "right")
        counts = np.maximum(np.bincount(members), 1)
        return cls(members, counts, np.bincount(members, values) / counts)


def _strongest_trend(sizes: np.ndarray, drivers: Mapping[int, _Bins]) -> Trend | None:
    """Find the driver between whose bins the residuals' sizes differ most surely, by Levene's test."""
    sizes = np.minimum(sizes, np.sort(sizes)[int(0.99 * (len(sizes) - 1))])  # One wild row is no trend.
    mean, variance, least_chance, strongest = sizes.mean(), sizes.var(), _LEVEL_OF_A_TREND, None
    for along, (members, counts, centres) in drivers.items() if np.ptp(sizes) else ():
        if (bins := np.count_nonzero(large := counts >= _LEAST_ROWS_IN_A_BIN)) < 2:
            continue
        gaps = np.bincount(members, sizes - mean) / counts
        squares = counts * gaps**2
        ratio = squares @ large / (bins - 1) / max(variance - squares.sum() / len(sizes), 1e-12 * variance)
        # The prediction is tested first, and the inputs share what is left of the level.
        tests = 1 if along == PREDICTION else len(drivers)
        if (chance := tests * fdtrc(bins - 1, len(sizes) - bins, ratio) + 1e-300 / ratio) < least_chance:
            factors = 1 + (1 - 1 / ratio) * gaps / mean  # Shrunk after James and Stein
            least_chance, strongest = (
                chance,
                Trend(along, *(tuple(each[large].tolist()) for each in (centres, factors))),
            )
    return strongest


def _quantiles(residuals: np.ndarray, weights: np.ndarray, residual_freedom: float) -> np.ndarray:
    """Blend the residuals' own quantiles with Student's, which take over in a tail that holds few rows."""
    chances, order = ndtr(NORMAL_SCORES), np.argsort(residuals)
    # The k-th of n residuals has k / (n + 1) of a new one's chance below it.
    shares = weights[order] / weights.mean()
    own = np.interp(chances, (np.cumsum(shares) + (1 - shares) / 2) / (len(shares) + 1), residuals[order])
    typical = math.sqrt(np.average(np.minimum(residuals**2, 25 * np.median(residuals**2) + 25), weights=weights))
    students = typical * stdtrit(min(residual_freedom, 30), chances)
    in_tail = len(residuals) * np.minimum(chances, 1 - chances)
    return np.sort((in_tail * own + _ROWS_OF_PRIOR * students) / (in_tail + _ROWS_OF_PRIOR))

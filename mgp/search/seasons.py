"""Harmonic regression: a trend, and waves whose frequencies are multiples of one.

The search for laws pays for each frequency apart, so it stops short of the several harmonics that a real season has.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from mgp.engine.periodogram import highest_peaks
from mgp.noise.links import LOG, Link
from mgp.program import literal
from mgp.program.expression import Call, Constant, Expression, Product, Sum, Variable, evaluate
from mgp.program.numbers import nearest_round, round_origin
from mgp.rows import Rows
from mgp.search.method import Settings
from mgp.search.proposal import Law

_MOST_INPUTS, _LEAST_TIMES, _LEAST_CYCLES, _MOST_HARMONICS = 4, 16, 2.5, 6
_SUBHARMONICS = 3  # The strongest wave need not be the fundamental: a day has two rush hours.
_EVIDENCE_OF_A_SEASON = 6.0  # In nats, beyond what the best of all frequencies gains by chance
_MOST_STANDARD_ERRORS, _SIDEBANDS = 3.5, (-2, -1, 1, 2)  # From a round period, and where its error is estimated
_FREEDOM = 2.0  # Besides one for each harmonic


class Season(NamedTuple):
    frequency: float  # Angular, of the fundamental
    harmonics: tuple[float, ...]


def seasonal_laws(rows: Rows, link: Link, settings: Settings) -> list[Law]:
    """Propose laws for each input along which the target repeats. The target is on the scale of `link`."""
    needed = {"add", "mul", "cos", *["exp"] * (link is LOG)}
    if len(rows.inputs) > _MOST_INPUTS or not needed.issubset(settings.primitives or needed):
        return []
    dates = {column for column, each in enumerate(settings.definitions) if each.clock}  # These bring their own seasons.
    columns = [at for at, times in enumerate(rows.inputs) if at not in dates and len(np.unique(times)) >= _LEAST_TIMES]
    return [law for column in columns for law in HarmonicRegression(rows, column).laws(link)]


class HarmonicRegression:
    """One input is the time, and any others enter linearly."""

    def __init__(self, rows: Rows, column: int) -> None:
        self._rows, self._time, self._times = rows, Variable(column), rows.inputs[column]
        self._roots, self._span = np.sqrt(rows.shares), float(np.ptp(self._times))
        self._nyquist = math.pi / float(np.median(np.diff(np.unique(self._times))))
        origin = round_origin(self._times.min(), self._span)
        elapsed = (
            Sum(0.0, ((self._time, 1.0), (Constant("origin", origin, fixed=True), -1.0))) if origin else self._time
        )
        others = [Variable(each) for each, values in enumerate(rows.inputs) if each != column and np.ptp(values)]
        powers: list[Expression] = [elapsed, Product(((elapsed, 2.0),))]
        self._trends = [[1.0, *others, *powers[:degree]] for degree in range(3)]

    def laws(self, link: Link) -> Iterator[Law]:
        """Yield the best season with each number of its harmonics, on a level, a line and a parabola."""
        if season := self._season():
            for count in range(1, len(season.harmonics) + 1):
                for trend in self._trends:
                    scores = self._expression(trend, Season(season.frequency, season.harmonics[:count]))
                    yield Law(Call("exp", (scores,)) if link is LOG else scores, _FREEDOM + count, is_written_out=True)

    def _season(self) -> Season | None:
        residuals = self._fit(self._trends[-1], trend_alone := Season(0.0, ()))[1]
        centred = self._times - self._times.mean()
        peak = float(highest_peaks(centred[None], residuals, self._roots, 1.0)[0, 1])
        frequencies = [peak / each for each in range(1, _SUBHARMONICS + 1)]
        seasons = [self._grown(each) for each in frequencies if each * self._span >= _LEAST_CYCLES * math.tau]
        best = min(seasons, key=self._cost, default=trend_alone)
        if not self._cost(best) < self._cost(trend_alone) - _EVIDENCE_OF_A_SEASON:
            return None
        return self._grown(self._with_round_period(self._tuned(best)).frequency)

    def _grown(self, frequency: float) -> Season:
        """Add the best harmonic for as long as one pays. On an even grid, those past Nyquist's limit are aliases."""
        season, most = Season(frequency, ()), min(_MOST_HARMONICS, max(1, int(1.02 * self._nyquist / frequency)))
        while True:
            untried = [each for each in range(1, most + 1) if each not in season.harmonics]
            best = min([season, *(Season(frequency, (*season.harmonics, each)) for each in untried)], key=self._cost)
            if best is season:
                return season
            season = best

    def _tuned(self, season: Season) -> Season:
        reach = math.pi / 2 / self._span
        found = minimize_scalar(
            lambda shift: self._error(Season(season.frequency + shift * reach, season.harmonics)), bounds=(-1, 1)
        )
        return Season(season.frequency + float(found.x) * reach, season.harmonics)

    def _with_round_period(self, season: Season) -> Season:
        """A season that changes over the years leaves power beside its frequency. That is the noise to judge by."""
        resolution = math.tau / self._span / season.frequency
        sidebands = tuple(season.harmonics[0] + resolution * step for step in _SIDEBANDS)
        error = self._error(season)
        gain = error - self._error(Season(season.frequency, season.harmonics + sidebands))
        allowed = _MOST_STANDARD_ERRORS**2 * gain / (2 * len(sidebands))
        periods = (ratio.value for _, ratio in nearest_round(math.tau / season.frequency) if ratio.value)
        rounded = (Season(math.tau / period, season.harmonics) for period in periods)
        return next((each for each in rounded if self._error(each) <= error + allowed), season)

    def _cost(self, season: Season) -> float:
        """Schwarz's criterion, in nats."""
        length, constants = self._rows.length, len(self._trends[-1]) + 2 * len(season.harmonics)
        if 2 * constants > length:
            return math.inf
        return (length * math.log(self._error(season)) + constants * math.log(length)) / 2

    def _error(self, season: Season) -> float:
        residuals = self._fit(self._trends[-1], season)[1]
        return max(float(residuals @ residuals), np.finfo(float).tiny)

    def _fit(self, trend: list[Expression], season: Season) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients of the trend, the cosines and the sines, and the weighted residuals."""
        terms = np.array([evaluate(each, self._rows.inputs) for each in trend])
        angles = np.outer(season.harmonics, season.frequency * self._times)
        scales = np.r_[np.abs(terms).max(axis=1), np.ones(2 * len(angles))]
        design = (np.vstack([terms, np.cos(angles), np.sin(angles)]) * self._roots).T / scales
        target = self._rows.targets[0] * self._roots
        coefficients = np.linalg.lstsq(design, target, rcond=1e-6)[0]
        return coefficients / scales, target - design @ coefficients

    def _expression(self, trend: list[Expression], season: Season) -> Expression:
        coefficients = self._fit(trend, season)[0]
        cosines, sines = coefficients[len(trend) :].reshape(2, -1).tolist()
        terms = list(zip(trend, coefficients.tolist(), strict=False))
        for harmonic, cosine, sine in sorted(zip(season.harmonics, cosines, sines, strict=True)):
            frequency = Constant(f"frequency {harmonic}", harmonic * season.frequency, fixed=True)
            phase = round(math.atan(-sine / cosine), 6)  # At Nyquist's limit it is zero but for rounding error.
            angle = Sum(phase, ((Product(((frequency, 1.0), (self._time, 1.0))), 1.0),))
            terms.append((Call("cos", (angle,)), math.copysign(math.hypot(cosine, sine), cosine)))
        return literal.linear(terms)

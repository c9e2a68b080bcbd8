"""Fit a template whose constants have no start, or a poor one.

The linear constants need none, since least squares gives them for any values of the others (variable projection).
The others evolve from draws on the scales of the data, and the best few are then fitted in full.
"""

import math
from collections.abc import Collection

import numpy as np

from mgp.model.fitter import Bounds, Fit, curvature, fit_constants, free_constants
from mgp.noise.base import Noise
from mgp.program.constants import linear_constants, with_values
from mgp.program.derivatives import linearised
from mgp.program.expression import Expression, columns_used
from mgp.rows import Rows, fixed_sample

_MOST_ROWS = 300
_POPULATION_SIZE, _GENERATIONS_FOR_A_CONSTANT = 256, 10
_FINALISTS, _STEPS_OF_A_FINALIST = 12, 60


def fit_from_anywhere(template: Expression, rows: Rows, noise: Noise, bounds: Bounds, started: Collection[str]) -> Fit:
    """Fit from the constants' values if they have all been `started`, and search for a start where that will not do."""
    names, fits = list(free_constants(template)), []
    if set(names) <= set(started):
        fits.append(fit_constants(template, rows, noise, bounds))
        if not names or _is_sound(fits[0], rows):
            return fits[0]
    linear = linear_constants(template)
    # The user's starts are held while the rest are found, and given up only if that leads nowhere.
    for held in dict.fromkeys([tuple(name for name in started if name not in linear), ()]):
        fits.append(_search(template, rows, noise, bounds, held))
        if _is_sound(fits[-1], rows):
            break
    least = min(fit.loss for fit in fits)
    return next(fit for fit in fits if fit.loss <= least + 1e-9)


def _is_sound(fit: Fit, rows: Rows) -> bool:
    return fit.converged and not curvature(fit, rows, list(free_constants(fit.template))).confounded.any()


def _search(template: Expression, rows: Rows, noise: Noise, bounds: Bounds, held: Collection[str]) -> Fit:
    sample = rows.take(fixed_sample(rows.length, _MOST_ROWS))
    starts = _Projection(template, sample, noise, bounds, held).evolved(np.random.default_rng(0))
    fits = [fit_constants(each, sample, noise, bounds, _STEPS_OF_A_FINALIST, 1e-8) for each in starts]
    least = min(fit.loss for fit in fits)
    # Of equal fits, such as those with w and -w under a square, people expect the one with positive constants.
    best = min((fit for fit in fits if fit.loss <= least + 1e-6), key=_negatives)
    return fit_constants(best.template, rows, noise, bounds)


def _negatives(fit: Fit) -> int:
    return sum(value < 0 for value in free_constants(fit.template).values())


class _Projection:
    """Scores many starts at once. A start is a row of values, for the linear constants and then the others."""

    def __init__(self, template: Expression, rows: Rows, noise: Noise, bounds: Bounds, held: Collection[str]) -> None:
        self._template, self._rows, self._linear = template, rows, linear_constants(template)
        self._drawn = [name for name in free_constants(template) if name not in (*self._linear, *held)]
        self._names = self._linear + self._drawn
        self._low, self._high = (
            np.array([bounds.get(name, (-math.inf, math.inf)) for name in self._names]).reshape(-1, 2).T
        )
        guess = noise.first_guess(rows.targets, rows.shares)
        self._noise = noise.updated(rows.targets, guess, rows.shares)
        self._root_weights = np.sqrt(rows.shares) * self._noise.root_weights(rows.targets, guess)[0]

    def evolved(self, rng: np.random.Generator) -> list[Expression]:
        """Return the best starts of a differential evolution, whose mutants also redraw or nudge single constants."""
        size = _POPULATION_SIZE if self._drawn else 1
        population, losses = self._scored(self._draws(4 * size, rng))
        kept = np.argsort(losses)[:size]
        population, losses = population[kept], losses[kept]
        for _ in range(_GENERATIONS_FOR_A_CONSTANT * min(len(self._drawn), 10)):
            drawn = population[:, len(self._linear) :]
            first, second = drawn[rng.integers(size, size=(2, size))]
            nudged = drawn * np.exp(rng.normal(size=drawn.shape) * rng.choice([0.03, 0.3], (size, 1)))
            options = np.stack([self._draws(size, rng), nudged, drawn + (first - second) / 2, first])
            mutants = options[rng.choice(4, size, p=[0.4, 0.3, 0.1, 0.2]), np.arange(size)]
            changes = rng.random(drawn.shape)
            changed = (changes < 0.25) | (changes == changes.min(axis=1, keepdims=True))
            trials, trial_losses = self._scored(np.where(changed, mutants, drawn))
            better = trial_losses < losses
            population[better], losses[better] = trials[better], trial_losses[better]
        # The best few often share one basin, so later finalists come from further down.
        ranks = np.unique(np.geomspace(1, (size + 1) / 2, _FINALISTS + 2).astype(int) - 1)
        finalists = population[np.argsort(losses)[ranks]]
        return [with_values(self._template, dict(zip(self._names, each, strict=True))) for each in finalists]

    def _draws(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Draw a place among a column's values, or a size near a power of its scale, of either sign."""
        rows, shape = self._rows, (count, len(self._drawn))
        columns = rows.inputs[columns_used(self._template) or slice(None)]
        sizes = np.concatenate([np.abs(columns).max(axis=1), np.ptp(columns, axis=1)])
        sizes, target = sizes[sizes > 0] / 3 if sizes.any() else np.ones(1), np.abs(rows.targets).max() or 1.0
        size = rng.choice(sizes, shape) ** rng.choice(
            [0, 1, -1, 2, -2, -3], shape, p=[0.25, 0.25, 0.3, 0.07, 0.08, 0.05]
        )
        size = size * target ** rng.choice([0.0, 1, -1], shape, p=[0.8, 0.1, 0.1])
        size *= np.exp(rng.normal(0, 1.5, shape)) * rng.choice([1, -1], shape, p=[0.75, 0.25])
        draws = np.where(rng.random(shape) < 0.2, rng.choice(columns.ravel(), shape), size)
        low, high = self._low[len(self._linear) :], self._high[len(self._linear) :]
        with np.errstate(invalid="ignore"):
            inside = np.where(np.isfinite(high - low), low + (high - low) * rng.random(shape), np.nan)
        reflected = np.where(np.isfinite(low), low + np.abs(draws), high - np.abs(draws))
        return np.where((low < draws) & (draws < high), draws, np.where(np.isnan(inside), reflected, inside))

    def _scored(self, drawn: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Complete each start with its linear constants, and return the starts and their deviances."""
        rows, count = self._rows, len(self._linear)
        starts = np.column_stack([np.zeros((len(drawn), count)), drawn])
        starts[:, count:] = drawn.clip(self._low[count:], self._high[count:])
        values = dict(zip(self._names, starts.T[..., None], strict=True))
        offset, design = linearised(self._template, rows.inputs, values, self._linear, rows.length)
        with np.errstate(all="ignore"):
            weighted = design * self._root_weights
            lengths = np.abs(weighted).max(axis=-1, keepdims=True) + 1e-300
            weighted = np.nan_to_num(weighted / lengths)
            pulls = weighted @ np.nan_to_num((rows.targets[0] - offset) * self._root_weights)[..., None]
            solved = np.linalg.solve(weighted @ weighted.mT + 1e-11 * np.eye(count), pulls) / lengths
            starts[:, :count] = np.nan_to_num(solved[..., 0]).clip(self._low[:count], self._high[:count])
            mean = offset + (starts[:, None, :count] @ design)[:, 0]
            losses = self._noise.deviance(rows.targets, mean) @ rows.shares
        return starts, np.where(np.isnan(losses), np.inf, losses)

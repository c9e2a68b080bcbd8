"""Fit a sum of fixed terms under a noise model's link: a generalised linear model, by reweighted least squares."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import lsq_linear

from mgp.model.tidying import shortened
from mgp.noise.base import Noise
from mgp.noise.links import LOG
from mgp.noise.regression import Normal
from mgp.program.algebra import as_sum, call, linear
from mgp.program.expression import Expression, Variable, evaluate, size
from mgp.rows import Rows, mean_and_spread

_MOST_STEPS, _MOST_HALVINGS, _TOLERANCE = 50, 20, 1e-7
_PROBE_ROWS, _MOST_ROWS_FOR_RANK = 256, 20_000
_LEAST_RELATIVE_SPREAD = 1e-13  # Below this a term is a constant and its rounding error.
_LEAST_NEW_VARIANCE = 1e-11  # Below this a term repeats those before it.
_MOST_ROUNDING = 1e-6  # The share of a score's spread by which writing it in the user's units may move it
_LONGEST_SHORTENED = 160  # In nodes. The time that it takes grows with their square.
_MOST_FOR_NEWTON = 400  # Classes times terms, beyond which L-BFGS is quicker


class Column(NamedTuple):
    """A term's values on some rows."""

    term: Expression
    standardised: np.ndarray
    mean: float
    spread: float  # Zero for a term that is constant, or not finite on some row

    @classmethod
    def of(cls, term: Expression, rows: Rows) -> Column:
        values = evaluate(term, rows.inputs, rows.length)
        with np.errstate(all="ignore"):
            mean, spread = mean_and_spread(values, rows.weights)
            return cls(
                term, (values - mean) / spread, mean, spread if spread > _LEAST_RELATIVE_SPREAD * abs(mean) else 0
            )


class LinearFit(NamedTuple):
    columns: list[Column]  # Those that were of use
    coefficients: np.ndarray  # (targets, 1 + columns) on the standardised columns, the intercept first
    noise: Noise
    mean: np.ndarray  # (targets, rows)
    leverage: np.ndarray  # (targets, rows) of one observation

    def expressions(self, rows: Rows) -> tuple[Expression, ...] | None:
        """Write the model in the user's units, or return None if float64 cannot hold it there."""
        probe, written = rows.inputs[:, :_PROBE_ROWS], []
        design = _design([each.standardised[:_PROBE_ROWS] for each in self.columns], probe.shape[1])
        for (intercept, *standardised), scores in zip(self.coefficients, self.coefficients @ design, strict=True):
            slopes = [
                (each, float(value / each.spread)) for each, value in zip(self.columns, standardised, strict=True)
            ]
            offset = float(intercept) - sum(each.mean * slope for each, slope in slopes)
            plain = linear([(each.term, slope) for each, slope in slopes], offset)
            allowed = _MOST_ROUNDING * np.abs(standardised).sum() + 1e-14 * abs(intercept)
            for form in (shortened(plain), plain) if size(plain) <= _LONGEST_SHORTENED else (plain,):
                if np.abs(evaluate(form, probe, len(scores)) - scores).max() <= allowed:
                    written.append(call("exp", form) if self.noise.link is LOG else form)
                    break
            else:
                return None
        return tuple(written)


def fit_linear(
    columns: Sequence[Column], ridges: Sequence[float], rows: Rows, noise: Noise, signs: Sequence[int] = ()
) -> LinearFit:
    """Fit an intercept and the columns. `ridges` are added to the diagonal of their correlation matrix."""
    kept = independent(columns, ridges, rows)
    design = _design([columns[place].standardised for place in kept], rows.length)
    shrinkage = np.array([0, *(ridges[place] for place in kept)], float)
    with np.errstate(all="ignore"):
        problem = _Problem(design, shrinkage, rows, noise)
        if len(rows.targets) > 1:
            coefficients = _multinomial(design, problem.penalties(1), rows)
        else:
            coefficients = problem.solve(np.array([0, *(signs[place] if signs else 0 for place in kept)]))
        mean = noise.link.mean(coefficients @ design)
        # The chances of all classes sum to 1, so one class's coefficients are not free.
        leverage = problem.leverage(mean) * (1 - (len(mean) > 1) / len(mean)) / rows.observations
    return LinearFit([columns[place] for place in kept], coefficients, problem.noise, mean, leverage)


def independent(columns: Sequence[Column], ridges: Sequence[float], rows: Rows) -> list[int]:
    """List the columns that vary and, unless they are shrunk, add something to those before them."""
    alive = [place for place, each in enumerate(columns) if 0 < each.spread < np.inf]
    if all(ridges[place] > _LEAST_NEW_VARIANCE for place in alive):
        return alive
    values = np.array([columns[place].standardised for place in alive]) * np.sqrt(rows.shares)
    correlations, factor, kept = values @ values.T, np.zeros((len(alive), len(alive))), []
    for index, place in enumerate(alive):
        new = correlations[index] - factor[:index, index] @ factor[:index]
        new[index] += ridges[place]
        if new[index] > _LEAST_NEW_VARIANCE:
            kept.append(place)
            factor[index] = new / np.sqrt(new[index])
    return kept


def without_dependent_terms(expression: Expression, rows: Rows) -> Expression:
    """Drop terms of the outer sum that the others determine on these rows, as x² does x on a column of two values."""
    rows, terms = rows.take(slice(_MOST_ROWS_FOR_RANK)), as_sum(expression).terms
    # Where terms outnumber rows, or are the marks of a category, their shrunk coefficients still differ on new rows.
    if len(terms) > rows.length / 2 or all(isinstance(term, Variable) for term, _ in terms):
        return expression
    columns, ridges = [Column.of(term, rows) for term, _ in terms], [0.0] * len(terms)
    if len(independent(columns, ridges, rows)) == len(terms) or not all(each.spread for each in columns):
        return expression
    rows = rows._replace(targets=evaluate(expression, rows.inputs)[None])
    return (fit_linear(columns, ridges, rows, Normal.of(rows.targets, rows.shares)).expressions(rows) or [expression])[
        0
    ]


def _design(columns: list[np.ndarray], rows: int) -> np.ndarray:
    return np.array([np.ones(rows), *columns])


class _Problem:
    """A penalised likelihood. Root weights are measured in a `unit`, their largest, so that no square overflows."""

    def __init__(self, design: np.ndarray, shrinkage: np.ndarray, rows: Rows, noise: Noise) -> None:
        self._design, self._shrinkage, self._y, self._shares = design, shrinkage, rows.targets, rows.shares
        self._guess = noise.first_guess(self._y, self._shares)
        self._root_shares, self._observations = np.sqrt(self._shares), float(rows.observations.sum())
        self._factored_for = self._factor = np.zeros(0)
        self.noise = noise

    def penalties(self, unit: float) -> np.ndarray:
        """Return what to add to the diagonal of the normal equations."""
        noise, guess = self.noise, self._guess
        typical_weight = np.square(noise.link.slope(guess) / noise.deviation(guess) / unit).max(axis=0) @ self._shares
        penalties = self._shrinkage * typical_weight + noise.least_ridge / self._observations / unit / unit
        penalties[0] = 0
        return penalties

    def solve(self, signs: np.ndarray) -> np.ndarray:
        """Return the coefficients, by Fisher scoring. `noise` is updated to suit them.

        Each step solves for the change, which also mends the rounding error of the step before.
        """
        design, y, shares, link = self._design, self._y, self._shares, self.noise.link
        mean, coefficients = self._guess, np.zeros(len(design))
        coefficients[0] = link.score(y @ shares)[0]
        for turn in range(_MOST_STEPS):
            self.noise = self.noise.updated(y, mean, shares)
            (response,), (root_weights,) = self.noise.working(y, mean)
            unit = root_weights.max()
            root_weights, penalties = root_weights / unit * self._root_shares, self.penalties(unit)
            gradient = design @ ((response - coefficients @ design) * root_weights**2) - penalties * coefficients
            step = _signed_step(self._cholesky(root_weights, penalties), gradient, coefficients, signs)
            before = after = self._deviance(coefficients, penalties, unit)
            for _ in range(_MOST_HALVINGS):
                if (trial := self._deviance(coefficients + step, penalties, unit)) <= before * (1 + 1e-14):
                    coefficients, after = coefficients + step, trial
                    break
                step /= 2
            mean = link.mean(coefficients @ design)[None]
            if turn and not before - after > _TOLERANCE * before:
                break
        self.noise = self.noise.updated(y, mean, shares)
        return coefficients[None]

    def leverage(self, mean: np.ndarray) -> np.ndarray:
        """Return each row's leverage on each target."""
        _, root_weights = self.noise.working(self._y, mean)
        unit = root_weights.max()
        penalties, leverage = self.penalties(unit), np.empty(mean.shape)
        for target, roots in enumerate(root_weights / unit * self._root_shares):
            inverse, _ = lapack.dtrtri(self._cholesky(roots, penalties), lower=True)
            basis = inverse @ self._design
            leverage[target] = np.einsum("ij,ij->j", basis, basis) * roots**2
        return leverage

    def _deviance(self, coefficients: np.ndarray, penalties: np.ndarray, unit: float) -> float:
        deviance = self.noise.deviance(self._y, self.noise.link.mean(coefficients @ self._design))[0] @ self._shares
        return float(deviance + penalties[1:] @ np.square(coefficients[1:] * unit))

    def _cholesky(self, root_weights: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        if not np.array_equal(root_weights, self._factored_for):  # Normal and relative noise keep their weights.
            weighted = self._design * root_weights
            gram = weighted @ weighted.T
            gram.flat[:: len(gram) + 1] += penalties + 1e-14 * gram.diagonal() + 1e-300
            self._factored_for, self._factor = root_weights, np.linalg.cholesky(gram)
        return self._factor


def _signed_step(factor: np.ndarray, gradient: np.ndarray, coefficients: np.ndarray, signs: np.ndarray) -> np.ndarray:
    step, _ = lapack.dpotrs(factor, gradient, lower=True)
    if not (signs * (coefficients + step) < 0).any():
        return step
    limits = np.where(signs > 0, -coefficients, -np.inf), np.where(signs < 0, -coefficients, np.inf)
    return lsq_linear(factor.T, factor.T @ step, limits, method="bvls").x.clip(*limits)


def _multinomial(design: np.ndarray, penalties: np.ndarray, rows: Rows) -> np.ndarray:
    """scikit-learn has one penalty for all columns, so each is scaled to feel its own."""
    from sklearn.linear_model import LogisticRegression

    if len(design) == 1:
        return np.log(rows.targets @ rows.shares)[:, None]
    least = penalties[1:].min()
    scales = np.sqrt(least / penalties[1:])
    solver = "newton-cholesky" if len(rows.targets) * len(design) <= _MOST_FOR_NEWTON else "lbfgs"
    model = LogisticRegression(alpha=least * rows.length, solver=solver, max_iter=30 if solver != "lbfgs" else 300)
    with warnings.catch_warnings(action="ignore"):  # Short of convergence, the fit is still a good one.
        model.fit(design[1:].T * scales, rows.targets.argmax(axis=0), rows.shares * rows.length)
    return np.column_stack([model.intercept_, model.coef_ * scales])

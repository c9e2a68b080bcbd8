"""Fit what a search proposes by a noise model's likelihood, and estimate how well it will predict."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from mgp.model.fitter import curvature, free_constants, measured
from mgp.model.glm import Column, fit_linear
from mgp.model.rounding import refitted
from mgp.noise.base import Noise
from mgp.noise.regression import RegressionNoise
from mgp.program.algebra import as_sum
from mgp.program.constants import constants_in, filled_in, template_of
from mgp.program.expression import Expression, Product, Variable, evaluate, size
from mgp.program.numbers import is_round
from mgp.rows import Rows, mean_and_spread
from mgp.search.proposal import Law, Proposal, Terms
from mgp.tables.exclusions import least_rows

_CACHE_BYTES = 128 << 20
# The search for laws covers a curve's short sums too, and also weighs how they carry on beyond the rows.
_FREEDOM_OF_TERMS_ON_A_CURVE = 3.0  # Besides counting their own twice
_FEW_ROWS = 100
_SCATTER_OF_A_CURVE = 0.07  # As a share of the target's variance
_MOST_PROBES = 1024
_NEAR_ZERO = {Terms: 0.5, Law: 0.19}  # A column's least value over its greatest
_MOST_OVERSHOOT = 2.0  # In widths of the target's range
_LAWLIKE = {Terms: 0.05, Law: 0.3}  # The residuals' spread over the target's


class Candidate(NamedTuple):
    proposal: Proposal
    expressions: tuple[Expression, ...]  # As fitted: the mean, or each class's score
    noise: Noise
    mean: np.ndarray  # (targets, rows)
    deviance: float  # The mean, on the rows that were fitted
    training_loss: float  # The mean negative log-likelihood there
    losses: np.ndarray  # (rows,) each observation's negative log-likelihood, had it been left out
    inflation: float  # How many times more than under normal noise a chance pattern in these residuals can gain
    parameters: float  # The effective number of constants, for which `losses` has allowed
    freedom: float  # The degrees of freedom that the search spent, for which it has not
    size: int


class Fitter:
    """Makes candidates on one set of rows. Proposals share many terms, whose columns are kept."""

    def __init__(self, rows: Rows, needs_support: bool = True) -> None:
        self.rows, column_of = rows, _supported_column if needs_support else Column.of
        self._column = lru_cache(_CACHE_BYTES // rows.weights.nbytes)(partial(column_of, rows=rows))
        self._zeroed = {kind: _with_zeros(rows.inputs, share) for kind, share in _NEAR_ZERO.items()}

    def __call__(self, proposal: Proposal, noise: Noise, loss_to_beat: float = math.inf) -> Candidate | None:
        """Return None if the proposal fails on some row. A law whose loss is above `loss_to_beat` is not refitted."""
        with np.errstate(all="ignore"):
            found = (
                self._terms(proposal, noise)
                if isinstance(proposal, Terms)
                else self._law(proposal, noise, loss_to_beat)
            )
        is_sound = found and np.isfinite(found.losses).all() and self._leaves_a_residual(found)
        return found if found and is_sound and not self._is_wild(found) else None

    def _leaves_a_residual(self, candidate: Candidate) -> bool:
        """As many constants as rows fit any table exactly, and a search can make up for one more."""
        terms = candidate.proposal.terms if isinstance(candidate.proposal, Terms) and candidate.freedom else ()
        inner = sum(len(constants_in(template_of(each))) for each in terms) if self.rows.length < _FEW_ROWS else 0
        spare = self.rows.observations.sum() * len(self.rows.targets) - candidate.parameters - inner
        return candidate.size == len(candidate.expressions) or spare > 0.5 + bool(candidate.freedom)

    def _is_wild(self, candidate: Candidate) -> bool:
        """Say whether a zero in a column of amounts sends a searched formula far past the target's range.

        A formula that fits closely enough to be a law may do that, as 1/x does.
        """
        zeroed = self._zeroed[type(candidate.proposal)]
        if not (zeroed.size and candidate.freedom and isinstance(candidate.noise, RegressionNoise)):
            return False
        (y,), (mean,), shares = self.rows.targets, candidate.mean, self.rows.shares
        if mean_and_spread(y - mean, shares)[1] < _LAWLIKE[type(candidate.proposal)] * mean_and_spread(y, shares)[1]:
            return False
        predictions, allowed = evaluate(candidate.expressions[0], zeroed), _MOST_OVERSHOOT * np.ptp(y)
        return not ((y.min() - allowed <= predictions) & (predictions <= y.max() + allowed)).all()

    def _terms(self, proposal: Terms, noise: Noise) -> Candidate | None:
        columns = list(map(self._column, proposal.terms))
        try:
            fit = fit_linear(columns, proposal.ridges, self.rows, noise, proposal.signs)
        except np.linalg.LinAlgError:  # The weights have left too few rows.
            return None
        expressions, freedom = fit.expressions(self.rows), proposal.freedom
        if freedom and len(self.rows.inputs) <= 2 and isinstance(noise, RegressionNoise):
            # Rows that scatter widely are no laboratory curve, and have no law to make way for.
            y, weights = self.rows.targets[0], self.rows.weights
            left = (mean_and_spread(y - fit.mean[0], weights)[1] / (mean_and_spread(y, weights)[1] or 1)) ** 2
            freedom += float(np.clip(2 - left / _SCATTER_OF_A_CURVE, 0, 1)) * (freedom + _FREEDOM_OF_TERMS_ON_A_CURVE)
        return (expressions and self._scored(proposal, expressions, fit.noise, fit.mean, fit.leverage, freedom)) or None

    def _law(self, law: Law, noise: Noise, loss_to_beat: float) -> Candidate | None:
        rows = self.rows
        if not (law.is_seed or all(self._column(term).spread for term, _ in as_sum(law.expression).terms)):
            return None
        fit = measured(template_of(law.expression, (lambda _: False) if law.is_seed else is_round), rows, noise)
        if not math.isfinite(fit.loss):
            return None
        fit = refitted(fit.template, rows, fit.noise) if fit.loss < loss_to_beat else fit
        leverage = curvature(fit, rows, list(free_constants(fit.template))).leverage / rows.observations
        expression = filled_in(fit.template)
        return self._scored(
            law._replace(expression=expression), (expression,), fit.noise, fit.mean, leverage[None], law.freedom
        )

    def _scored(
        self,
        proposal: Proposal,
        expressions: tuple[Expression, ...],
        noise: Noise,
        mean: np.ndarray,
        leverage: np.ndarray,
        freedom: float,
    ) -> Candidate:
        rows, y, shares = self.rows, self.rows.targets, self.rows.shares
        fitted, deviances = noise.deviance(y, mean).sum(axis=0), noise.left_out(y, mean, leverage, shares)
        return Candidate(
            proposal,
            expressions,
            noise,
            mean,
            float(fitted @ shares),
            float(noise.losses(y, fitted, shares) @ shares),
            noise.losses(y, deviances, shares),
            noise.inflation(y, mean, deviances, rows),
            float(leverage.sum(axis=0) @ rows.observations),
            freedom,
            sum(map(size, expressions)),
        )


def _with_zeros(inputs: np.ndarray, near_zero: float) -> np.ndarray:
    """Return copies of some rows, in each of which one amount is zero, for those amounts that come near it."""
    lows, highs = inputs.min(axis=1), inputs.max(axis=1)
    amounts = np.flatnonzero((lows >= 0) & (lows < near_zero * highs))[:_MOST_PROBES]
    changed = np.resize(amounts, min(_MOST_PROBES, len(amounts) * inputs.shape[1]))
    probes = inputs[:, : len(changed) // max(len(amounts), 1) + 1].repeat(len(amounts), axis=1)[:, : len(changed)]
    probes[changed, np.arange(len(changed))] = 0
    return probes


def _supported_column(term: Expression, rows: Rows) -> Column:
    """A term that is flat on all but a handful of rows says who they are and fits their noise, so it counts as flat."""
    column, least = Column.of(term, rows), min(least_rows(rows.observations.sum()), rows.length // 4)
    if 0 < column.spread < math.inf and any(0 < _support(part, rows) < least for part, _ in as_sum(term).terms):
        return column._replace(spread=0.0)
    return column


def _support(term: Expression, rows: Rows) -> float:
    """Count the observations on which a term acts. A product acts only where no factor has its usual value."""
    if isinstance(term, Variable):
        return math.inf
    factors = (
        [evaluate(base, rows.inputs) for base, _ in term.factors]
        if isinstance(term, Product)
        else [evaluate(term, rows.inputs)]
    )
    return float(rows.observations @ np.all([each != np.median(each) for each in factors], axis=0))

"""Fit what a search proposes by a noise model's likelihood, and estimate how well it will predict."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from mgp.model.fitter import curvature, free_constants, measured
from mgp.model.glm import Column, fit_linear
from mgp.model.rounding import refitted
from mgp.noise.base import Noise
from mgp.noise.regression import RegressionNoise
from mgp.program.algebra import as_sum
from mgp.program.constants import count_constants, filled_in, template_of
from mgp.program.expression import Expression, size
from mgp.program.numbers import is_round
from mgp.rows import Rows, mean_and_spread
from mgp.search.evidence import TRUST_IN_LAWS, TRUST_IN_TERMS, Evidence
from mgp.search.proposal import Law, Proposal, Terms
from mgp.tables.inputs import Definition

_CACHE_BYTES = 128 << 20
_FEW_ROWS = 100
_FREEDOM_OF_TERMS_ON_A_CURVE = 3.0  # Besides counting their own twice
_SCATTER_OF_A_CURVE = 0.07  # As a share of the target's variance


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
    """Makes candidates on one set of rows. Proposals share many terms, whose columns are kept.

    A searched formula is refused if it is wild. If it `needs_support`, it loses the terms that the rows do not support.
    """

    def __init__(self, rows: Rows, definitions: Sequence[Definition] = (), needs_support: bool = True) -> None:
        self.rows, self._evidence = rows, Evidence(rows, definitions)
        self._column = lru_cache(_CACHE_BYTES // rows.weights.nbytes)(partial(Column.of, rows=rows))
        self._supports = cache(self._evidence.supports) if needs_support else lambda _: True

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
        inner = sum(map(count_constants, terms)) if self.rows.length < _FEW_ROWS else 0
        spare = self.rows.observations.sum() * len(self.rows.targets) - candidate.parameters - inner
        return candidate.size == len(candidate.expressions) or spare > 0.5 + bool(candidate.freedom)

    def _is_wild(self, candidate: Candidate) -> bool:
        if not (candidate.freedom and isinstance(candidate.noise, RegressionNoise)):
            return False
        trust = TRUST_IN_LAWS if isinstance(candidate.proposal, Law) else TRUST_IN_TERMS
        return self._evidence.is_wild(candidate.expressions[0], candidate.mean[0], trust)

    def _terms(self, proposal: Terms, noise: Noise) -> Candidate | None:
        if proposal.freedom:
            proposal = proposal.only(list(map(self._supports, proposal.terms)))
        columns = list(map(self._column, proposal.terms))
        try:
            fit = fit_linear(columns, proposal.ridges, self.rows, noise, proposal.signs)
        except np.linalg.LinAlgError:  # The weights have left too few rows.
            return None
        expressions, freedom = fit.expressions(self.rows), proposal.freedom
        if freedom and len(self.rows.inputs) <= 2 and isinstance(noise, RegressionNoise):
            freedom += self._likeness_to_a_curve(fit.mean[0]) * (freedom + _FREEDOM_OF_TERMS_ON_A_CURVE)
        return (expressions and self._scored(proposal, expressions, fit.noise, fit.mean, fit.leverage, freedom)) or None

    def _likeness_to_a_curve(self, mean: np.ndarray) -> float:
        """Return 1 for one input, or for two with the little scatter of a laboratory. It is 0 from twice as much.

        On such a curve, terms make way for laws: that search covers the same short sums, and also weighs how they carry
        on beyond the rows.
        """
        if len(self.rows.inputs) == 1:
            return 1.0
        (y,), weights = self.rows.targets, self.rows.weights
        scatter = (mean_and_spread(y - mean, weights)[1] / (mean_and_spread(y, weights)[1] or 1)) ** 2
        return float(np.clip(2 - scatter / _SCATTER_OF_A_CURVE, 0, 1))

    def _law(self, law: Law, noise: Noise, loss_to_beat: float) -> Candidate | None:
        rows, terms = self.rows, [term for term, _ in as_sum(law.expression).terms]
        if not (law.is_seed or all(self._column(term).spread and self._supports(term) for term in terms)):
            return None
        fit = measured(template_of(law.expression, (lambda _: False) if law.is_seed else is_round), rows, noise)
        if not math.isfinite(fit.loss):
            return None
        fit = refitted(fit.template, rows, fit.noise) if fit.loss < loss_to_beat else fit
        leverage = curvature(fit, rows, list(free_constants(fit.template))).leverage / rows.observations
        expression = filled_in(fit.template)
        law = law if law.is_written_out else law._replace(expression=expression)
        return self._scored(law, (expression,), fit.noise, fit.mean, leverage[None], law.freedom)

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
            # These are studentised. Left out, one row of great leverage would pass for a heavy tail of the noise.
            noise.inflation(y, mean, np.sqrt(fitted * deviances), rows),
            float(leverage.sum(axis=0) @ rows.observations),
            freedom,
            sum(map(size, expressions)),
        )

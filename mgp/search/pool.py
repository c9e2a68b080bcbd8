"""All that the searches have proposed so far, fitted under each noise model that is in the running."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgp.model.rounding import with_round_constants
from mgp.noise.base import Noise
from mgp.noise.links import LOG, Link
from mgp.noise.regression import Normal, RegressionNoise, Robust
from mgp.program.expression import Expression
from mgp.rows import Rows
from mgp.search.candidates import Candidate, Fitter
from mgp.search.choice import Choice
from mgp.search.method import Settings
from mgp.search.proposal import Law, Proposal, Terms
from mgp.search.references import CONSTANT

_HOPELESS = 0.25  # Nats for each observation. A law that is further behind the best formula is not worth a refit.
_LAWS_TO_ROUND, _ROUNDING_NATS = 3, 30.0  # The best few, if they are within what rounding can save
_LONGEST_LAW = 70  # In nodes. Nobody reads a longer one as a law, and tidying it takes exponential time.
_EXACT = 1e-18  # A share of the constant's deviance


class _Entry(NamedTuple):
    proposal: Proposal
    link: Link | None  # That of a sum of terms. A law is the mean itself.


class Pool:
    """A proposal is fitted under the noise model that it was searched under. Only winners get to try the others."""

    def __init__(self, rows: Rows, noises: Sequence[Noise], settings: Settings) -> None:
        self.rows, self.noises, self._settings, self._tuning = rows, list(noises), settings, settings.tuning
        if not self.has_link(noises[0]):
            raise ValueError("A search under relative noise needs a positive target. Change its sign, or the noise.")
        self.fitter = Fitter(rows, settings.needs_support)
        self._entries: dict[_Entry, None] = {}
        self._polished: set[tuple[str, Expression]] = set()
        self._fitted: dict[str, dict[_Entry, Candidate | None]] = {noise.name: {} for noise in noises}
        self._constants = {
            noise.name: self._fit(_Entry(CONSTANT, noise.link), noise) for noise in noises if self.has_link(noise)
        }
        if not self.candidates(noises[0]):
            raise ValueError(f"No formula fits in max_size={settings.max_size}: each class needs a node of its own")

    def has_link(self, noise: Noise) -> bool:
        """Say whether sums of terms can be fitted under this noise model. An exponential is never negative."""
        return noise.link is not LOG or self.rows.targets.min() >= 0

    def constant(self, noise: Noise) -> Candidate | None:
        return self._constants.get(noise.name)

    def candidates(self, noise: Noise) -> list[Candidate]:
        found, dimensions = [each for each in self._fitted[noise.name].values() if each], self._settings.dimensions
        return [each for each in found if not dimensions or all(map(dimensions.admit, each.expressions))] or found

    def choice(self, noise: Noise) -> Choice:
        return Choice(self.candidates(noise), self.rows, self._tuning, self._settings.effort)

    def add(self, proposals: Sequence[Proposal], noise: Noise) -> list[Candidate | None]:
        """Enter what a search under this noise model has proposed, and return it as fitted."""
        entries = [_Entry(each, noise.link if isinstance(each, Terms) else None) for each in proposals]
        fitted = self._fit_all(entries, noise)
        for other in self.noises:
            # A search for laws tries additive and multiplicative noise at once.
            laws = [each for each in entries if not (each.link or isinstance(other, Robust))]
            self._fit_all(laws, other)
        for each in self.noises:
            self._polish(each)
        winners = [self._entry_of(self.choice(each).winner) for each in self.noises if self.candidates(each)]
        for each in self.noises:
            self._fit_all(winners, each)
        return fitted

    def complete(self, noise: Noise) -> None:
        """Fit everything under this noise model."""
        self._fit_all(list(self._entries), noise)
        self._polish(noise)

    def leader(self, link: Link | None = None) -> Candidate | None:
        """Return the best candidate of the noise model that is best borne out, among those of this link."""
        costs = []
        for noise in self.noises:
            if self.candidates(noise) and link in (None, noise.link):
                winner = (choice := self.choice(noise)).winner
                if self._may_lead(winner):
                    margin = self._tuning.margin_of_a_noise * (type(noise) is not Normal)
                    costs.append((choice.cost(winner) + margin, winner))
        return min(costs, key=lambda pair: pair[0])[1] if costs else None

    def is_exact(self, candidate: Candidate) -> bool:
        """Say whether the formula leaves only rounding error, with rows to spare."""
        spare = self.rows.length - candidate.parameters
        return isinstance(candidate.noise, RegressionNoise) and spare > 1.5 and self.unexplained(candidate) < _EXACT

    def unexplained(self, candidate: Candidate) -> float:
        """Return the deviance, as a share of that of a constant under the same noise model."""
        rows, noise = self.rows, candidate.noise
        constant = self.constant(noise)
        with np.errstate(all="ignore"):
            null = noise.deviance(rows.targets, constant.mean)[0] @ rows.shares if constant else 1.0
        return candidate.deviance / null if null else 0.0

    def _may_lead(self, candidate: Candidate) -> bool:
        """Robust noise that the user did not ask for needs outliers to call for it."""
        if len(self.noises) == 1 or not isinstance(candidate.noise, Robust):
            return True
        return candidate.noise.is_called_for(self.rows.targets, candidate.mean, self.rows.observations)

    def _entry_of(self, candidate: Candidate) -> _Entry:
        return next(entry for entry, each in self._fitted[candidate.noise.name].items() if each is candidate)

    def _fit_all(self, entries: Sequence[_Entry], noise: Noise) -> list[Candidate | None]:
        losses = [self.rows.shares @ each.losses for other in self.noises for each in self.candidates(other)]
        loss_to_beat = min(losses) + _HOPELESS
        return [
            self._fit(each, noise, loss_to_beat)
            if each.link in (None, noise.link) and (not each.link or self.has_link(noise))
            else None
            for each in entries
        ]

    def _fit(self, entry: _Entry, noise: Noise, loss_to_beat: float = math.inf) -> Candidate | None:
        fitted = self._fitted[noise.name]
        if entry not in fitted:
            is_seed = isinstance(entry.proposal, Law) and entry.proposal.is_seed
            candidate = self.fitter(entry.proposal, noise, math.inf if is_seed else loss_to_beat)
            self._entries[entry] = None
            fitted[entry] = candidate if candidate and self._settings.admit(candidate.expressions) else None
        return fitted[entry]

    def _polish(self, noise: Noise) -> None:
        """Enter the best laws again with their constants rounded. A near-exact sum of terms counts as a law."""
        if not (
            isinstance(noise, RegressionNoise) and self._settings.seeks_laws and (candidates := self.candidates(noise))
        ):
            return
        costs = self.choice(noise).costs
        least = min(min(self.choice(each).costs) for each in self.noises if self.candidates(each))
        for place in np.argsort(costs)[:_LAWS_TO_ROUND]:
            candidate, (expression,) = candidates[place], candidates[place].expressions
            is_law = isinstance(candidate.proposal, Law) or self.unexplained(candidate) < self._tuning.near_exact
            if (
                is_law
                and candidate.size <= _LONGEST_LAW
                and costs[place] < least + _ROUNDING_NATS
                and (noise.name, expression) not in self._polished
            ):
                law = Law(with_round_constants(expression, self.rows, candidate.noise), candidate.freedom)
                rounded = self._fit(_Entry(law, None), noise)
                self._polished |= {(noise.name, each.expressions[0]) for each in (candidate, rounded) if each}

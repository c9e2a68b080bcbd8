"""All that the searches have proposed so far, fitted under each noise model that is in the running."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from mgp.model.rounding import with_round_constants
from mgp.noise.base import Noise
from mgp.noise.links import LOG, Link
from mgp.noise.regression import Normal, RegressionNoise, Robust
from mgp.program.expression import Expression
from mgp.program.plainness import is_plain
from mgp.rows import Rows
from mgp.search.archive import Archive, Entry
from mgp.search.candidates import Candidate, Fitter
from mgp.search.choice import RIVAL_NATS, Choice, best_steps
from mgp.search.method import Settings
from mgp.search.proposal import Law, Proposal
from mgp.search.references import CONSTANT

_HOPELESS = 0.25  # Nats for each observation. A law that is further behind the best formula is not worth a refit.
_ERROR_OF_AN_ESTIMATE = 0.005  # Nats for each observation
_LAWS_TO_ROUND, _ROUNDING_NATS = 3, 30.0  # The best few, if they are within what rounding can save
_LONGEST_LAW = 70  # In nodes. Nobody reads a longer one as a law, and tidying it takes exponential time.
_ROWS_OF_A_CURVE = 1000
_EXACT = 1e-18  # A share of the constant's deviance
_LEAST_KURTOSIS_FOR_OUTLIERS = 1.25  # Over a normal distribution's


class Pool:
    """A proposal is fitted under the noise model that it was searched under. Only winners get to try the others."""

    def __init__(self, rows: Rows, noises: Sequence[Noise], settings: Settings) -> None:
        self.rows, self.noises, self._settings, self._tuning = rows, list(noises), settings, settings.tuning
        if not self.has_link(noises[0]):
            raise ValueError("A search under relative noise needs a positive target. Change its sign, or the noise.")
        self.fitter = Fitter(rows, settings.definitions, settings.needs_support)
        self._shares, self._observations = rows.shares, float(rows.observations.sum())
        self._entries: dict[Entry, None] = {}  # Those that are in no archive
        self._archives: list[Archive] = []
        self._polished: set[tuple[str, Expression]] = set()
        self._least_loss = math.inf
        self.is_curve = len(rows.inputs) <= 2 and rows.length <= _ROWS_OF_A_CURVE  # All its laws are worth a full fit.
        # By the name of the noise model
        self._fitted: dict[str, dict[Entry, Candidate | None]] = {noise.name: {} for noise in noises}
        self._candidates: dict[str, list[Candidate]] = {noise.name: [] for noise in noises}
        self._choices: dict[str, Choice] = {}
        self._constants = {noise.name: self._fit(Entry(CONSTANT, noise.link), noise) for noise in noises}
        if not self.candidates(noises[0]):
            raise ValueError(f"No formula fits in max_size={settings.max_size}: each class needs a node of its own")

    def has_link(self, noise: Noise) -> bool:
        """Say whether sums of terms can be fitted under this noise model. An exponential is never negative."""
        return noise.link is not LOG or self.rows.targets.min() >= 0

    def constant(self, noise: Noise) -> Candidate | None:
        return self._constants[noise.name]

    def candidates(self, noise: Noise) -> list[Candidate]:
        """A constant of the wrong dimensions is a candidate only while there is no other."""
        constant = self.constant(noise)
        return list(self._candidates[noise.name]) or ([constant] if constant else [])

    def choice(self, noise: Noise) -> Choice:
        if noise.name not in self._choices:
            self._choices[noise.name] = Choice(self.candidates(noise), self.rows, self._tuning, self._settings.effort)
        return self._choices[noise.name]

    def add(self, proposals: Sequence[Proposal], noise: Noise) -> list[Candidate | None]:
        """Enter proposals that were made under this noise model, and return them as fitted."""
        entries = [Entry.of(each, noise.link) for each in proposals]
        self._entries |= dict.fromkeys(entries)
        fitted = self._fit_all(entries, noise)
        for other in self.noises:
            self._fit_all([each for each in entries if not (each.link or isinstance(other, Robust))], other)
        self._compare_noises()
        return fitted

    def add_archive(self, proposals: Sequence[Proposal], errors: Sequence[float], noise: Noise) -> None:
        """Enter a search's archive, with the errors that it expects. Only members that could win are fitted now."""
        if proposals:
            self._archives.append(archive := Archive(proposals, errors, noise.link))
            # A search for laws tries additive and multiplicative noise at once.
            # One that is exact on the rows that it read may miss those with gaps, which robust noise sets aside.
            is_exact = min(errors) < _EXACT
            others = [each for each in self.noises if not archive.link and (is_exact or not isinstance(each, Robust))]
            for each in (noise, *others):
                self._fit_contenders(archive, each, RIVAL_NATS if archive.link else _ROUNDING_NATS)
            self._compare_noises()

    def complete(self, noise: Noise) -> None:
        """Fit under this noise model all that could win, or be on the front."""
        self._fit_all(list(self._entries), noise)
        archives = [each for each in reversed(self._archives) if self._can_fit(each.link, noise)]
        for archive in archives:
            for each in (noise, self.noises[0]) if self.is_curve and not archive.link else ():
                self._fit_all(archive.entries, each)
            self._fit_contenders(archive, noise, RIVAL_NATS if archive.link else _HOPELESS * self._observations)
        self._polish(noise)
        points = [(each.size, self._loss(each), None) for each in self.candidates(noise)] + [
            (size, loss, entry)
            for archive in archives
            for size, loss, entry in zip(archive.sizes, self._estimates(archive, noise), archive.entries, strict=True)
            if entry not in self._fitted[noise.name]
        ]
        sizes, losses, entries = zip(*points, strict=True)
        self._fit_all(filter(None, (entries[place] for place in best_steps(sizes, losses))), noise)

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

    def is_far_ahead_of_plain_formulas(self, candidate: Candidate) -> bool:
        choice, candidates = self.choice(candidate.noise), self.candidates(candidate.noise)
        plain = [choice.cost(each) for each in candidates if all(map(is_plain, each.expressions))]
        return min(plain, default=math.inf) > choice.cost(candidate) + self._tuning.lead_over_terms * self._observations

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
        return candidate.noise.is_called_for(self.rows, candidate.mean)

    def _compare_noises(self) -> None:
        """Fit each noise model's winner under the others. Robust noise joins in once residuals have heavy tails."""
        for noise in self.noises:
            self._polish(noise)
        winners = [self.choice(each).winner for each in self.noises if self.candidates(each)]
        entries = [self._entry_of(each) for each in winners]
        for noise in self.noises:
            if not isinstance(noise, Robust) or winners[0].inflation > _LEAST_KURTOSIS_FOR_OUTLIERS:
                self._fit_all(entries, noise)

    def _entry_of(self, candidate: Candidate) -> Entry:
        return next(entry for entry, each in self._fitted[candidate.noise.name].items() if each is candidate)

    def _loss(self, candidate: Candidate) -> float:
        return float(self._shares @ candidate.losses)

    def _estimates(self, archive: Archive, noise: Noise) -> np.ndarray:
        """Go by Akaike's estimate, since one row can ruin the leave-one-out loss of one member alone."""
        fitted, constant = map(self._fitted[noise.name].get, archive.entries), self.constant(noise)
        known = {
            place: each.training_loss + each.parameters / self._observations
            for place, each in enumerate(fitted)
            if each
        }
        return archive.estimated_losses(known, constant and constant.training_loss)

    def _fit_contenders(self, archive: Archive, noise: Noise, margin: float) -> None:
        """Fit the member of least estimated cost, for as long as that is within `margin` nats of the least cost."""
        fitted, loss_to_beat = self._fitted[noise.name], self._least_loss + _HOPELESS
        choice = self.choice(noise if self.candidates(noise) else self.noises[0])
        prices = np.add([*map(choice.price, archive.sizes)], [*map(choice.optimism, archive.freedoms)])
        least_cost, margin = min(choice.costs), margin + _ERROR_OF_AN_ESTIMATE * self._observations
        untried = [place for place in np.argsort(archive.errors) if archive.entries[place] not in fitted]
        while untried:
            costs = self._observations * self._estimates(archive, noise) + prices
            costs[archive.errors < self._tuning.near_exact] = -math.inf  # In float64, any of them could be exact.
            if costs[place := min(untried, key=costs.__getitem__)] > least_cost + margin:
                return
            untried.remove(place)
            if candidate := self._fit(archive.entries[place], noise, loss_to_beat):
                least_cost = min(least_cost, choice.cost(candidate))

    def _can_fit(self, link: Link | None, noise: Noise) -> bool:
        return link is None or (link is noise.link and self.has_link(noise))

    def _fit_all(self, entries: Iterable[Entry], noise: Noise) -> list[Candidate | None]:
        loss_to_beat = self._least_loss + _HOPELESS
        return [self._fit(each, noise, loss_to_beat) for each in entries]

    def _fit(self, entry: Entry, noise: Noise, loss_to_beat: float = math.inf) -> Candidate | None:
        fitted = self._fitted[noise.name]
        if entry not in fitted and self._can_fit(entry.link, noise):
            is_seed = isinstance(entry.proposal, Law) and entry.proposal.is_seed
            candidate = self.fitter(entry.proposal, noise, math.inf if is_seed or self.is_curve else loss_to_beat)
            fitted[entry] = candidate = candidate if candidate and self._settings.admit(candidate.expressions) else None
            dimensions = self._settings.dimensions
            if candidate and (not dimensions or all(map(dimensions.admit, candidate.expressions))):
                self._candidates[noise.name].append(candidate)
                self._choices.pop(noise.name, None)
                self._least_loss = min(self._least_loss, self._loss(candidate))
        return fitted.get(entry)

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
            proposal, is_close = candidate.proposal, self.unexplained(candidate) < self._tuning.near_exact
            if (
                (not proposal.is_written_out if isinstance(proposal, Law) else is_close)
                and candidate.size <= _LONGEST_LAW
                and costs[place] < least + _ROUNDING_NATS
                and (noise.name, expression) not in self._polished
            ):
                law = Law(with_round_constants(expression, self.rows, candidate.noise), candidate.freedom)
                self._entries[entry := Entry(law, None)] = None
                rounded = self._fit(entry, noise)
                self._polished |= {(noise.name, each.expressions[0]) for each in (candidate, rounded) if each}

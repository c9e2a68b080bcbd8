"""Fit a candidate law and score it."""

import math
from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np

from mgp.engine.power_fitting import fit
from mgp.engine.power_products import TERM, Program, Relax, Trace, linearise, misfit_of
from mgp.model.tidying import tidied
from mgp.operators.convention import GLOBAL_RANDOM
from mgp.program.expression import size
from mgp.program.individual import Fit, Individual
from mgp.program.tree import Tree
from mgp.search.laws.balancing import Balancer
from mgp.search.laws.complexity import NATS_PER_UNIT, coefficient_costs, structure_cost
from mgp.search.laws.nodes import Factor, from_trees, total
from mgp.search.laws.normal_form import normalised
from mgp.search.laws.plausibility import (
    extrapolates_badly,
    has_alias,
    is_free_of_poles,
    origin_surcharge,
    wave_surcharge,
)
from mgp.search.laws.programs import decode, encode, values_of
from mgp.search.laws.table import LawTable, View
from mgp.search.laws.themes import theme_of, themed
from mgp.search.laws.translation import Language
from mgp.search.method import Settings
from mgp.search.proposal import Law

EXACT = 1e-23  # Errors are floored here, so that the shortest of the exact laws wins.
NEAR_EXACT = 1e-3
_FREE_COMPLEXITY, _LEAST_FREEDOM = 2.5, 0.25  # Those of c·x, which takes next to no search
_MOST_STRUCTURE, _LARGEST_EXPONENT, _HOPELESS = 42, 14, 1e3
_REAL_PRICE, _NO_ROUNDING = 7.0, -1.0  # In nats, of leaving an exponent as a real number
_PRICE_OF_AN_INPUT = 0.7  # In log error, for one more in a term
_POLE = 100.0  # Added to the loss of a law with a pole among the data, which keeps it out of the archive
_BAD_EXTRAPOLATION = 1.0  # The added complexity of a curve that goes wrong just beyond the rows
_RELAXATIONS = (Relax.ALL,) * 5 + (Relax.PRESENT, Relax.POWERS) * 2 + (Relax.UNROUND,)
_CASES = 48


class Residuals(NamedTuple):
    """How a law misses the rows, under the scale of error that suits it best."""

    view: View
    values: np.ndarray
    error: float
    structure: float  # How far neighbouring rows agree in sign: 0 for noise, and near 1 for a smooth misfit

    @property
    def is_noise(self) -> bool:
        """Whether noise is much of what is left. A close fit to exact data misses roughly too, and needs more proof."""
        return self.structure < (0.45 if self.error > 3 * NEAR_EXACT else 0.2)

    @property
    def working_view(self) -> View:
        """A few rows show a smooth misfit as well as all do. It takes all to see beneath noise, or a rare misfit."""
        few = self.view.first_rows.length
        is_shown = self.values[:few] @ self.values[:few] > 0.15 * self.error * few / self.view.length
        return self.view.first_rows if self.error < 1e-7 or (is_shown and not self.is_noise) else self.view

    @property
    def unexplained(self) -> float:
        """The error as a share of a constant's on the same scale."""
        return self.error / self.view.variance

    @property
    def noise(self) -> float:
        """A low estimate of the share that no law could explain."""
        return self.unexplained * (1 - max(self.structure, 0)) ** 2


class Objective:
    """A law's `Fit` has its error on its likeliest scale as `validation_error`, and its complexity as `freedom`."""

    def __init__(self, table: LawTable, language: Language, balancer: Balancer | None, settings: Settings) -> None:
        self._table, self._language, self._settings = table, language, settings
        self._balancer = balancer
        self._constraint = self._balancer.constraint if self._balancer else np.zeros((0, 0))
        # The same move is often drawn twice, and many moves lead to the same law.
        self._tuned = lru_cache(maxsize=2000)(self._tune)
        self.residuals = lru_cache(maxsize=500)(self._residuals)
        self._working_error = lru_cache(maxsize=500)(self._error_on_working_view)

    def tune(self, trees: list[Tree], parent: Individual | None, rng: Random = GLOBAL_RANDOM) -> Individual | None:
        """Fit the exponents as real numbers and round them. Give up on a child that cannot beat its parent."""
        law, theme = normalised(from_trees(trees), self._table), theme_of(parent or trees)
        if law is None:
            return None
        ancestor = from_trees(parent) if parent else None
        view = self.residuals(ancestor).working_view if ancestor else rng.choice(self._table.views).first_rows
        relax = rng.choice(_RELAXATIONS)
        has_reals = relax is Relax.POWERS or any(isinstance(node, Factor) and node.power % 0.5 for node in trees[0])
        keeps_reals = rng.random() < (0.75 if has_reals else 0.45 * theme.has_fractions)
        with np.errstate(all="ignore"):
            tuned = self._tuned(law, ancestor, view, relax, keeps_reals)
        if tuned and theme.admits(tree := themed(tuned[0], theme)):
            return Individual([tree], tuned[1])
        return None

    def _tune(
        self, law: Factor, parent: Factor | None, view: View, relax: Relax, keeps_reals: bool
    ) -> tuple[Factor, Fit] | None:
        cost, cutoff = structure_cost(law), math.inf
        if cost > _MOST_STRUCTURE:
            return None
        if self._balancer and (balanced := self._balancer.balanced(law)) != law:
            law, relax = balanced, Relax.ALL
        if parent:
            cutoff = self._cutoff(parent, view, cost - structure_cost(parent))
        # Relaxing can lead away from exponents that were right, so the law is also fitted as it stands.
        is_noisy = not parent or self.residuals(parent).is_noise
        fits = [self._fit(law, view, each, keeps_reals, is_noisy, cutoff) for each in sorted({Relax.UNROUND, relax})]
        price = 2 * NATS_PER_UNIT / view.length if is_noisy else _PRICE_OF_AN_INPUT
        error, program = min(
            fits, key=lambda pair: math.log(pair[0] + EXACT) + price * np.count_nonzero(pair[1].numbers)
        )
        if not error < cutoff:
            return None
        if error < NEAR_EXACT**4:
            _drop_idle_terms(program, view)
        rounded = normalised(decode(program, law), self._table)
        if rounded is None:
            return None
        if parent:
            growth = structure_cost(rounded) - structure_cost(parent)
            is_parent_again = abs(growth) < 1e-9 and math.isclose(error, self._working_error(parent), rel_tol=1e-4)
            if is_parent_again or error > self._cutoff(parent, view, growth):
                return None
        return self._on_all_rows(rounded, view)

    def _fit(
        self, law: Factor, view: View, relax: Relax, keeps_reals: bool, is_noisy: bool, cutoff: float
    ) -> tuple[float, Program]:
        program = encode(law, self._table, relax)
        if relax and np.count_nonzero(program.free) > view.length / 2:
            return math.inf, program
        # A smooth misfit is not independent from row to row, and is worth only a few rows as evidence.
        evidence, price = (view.length if is_noisy else 10, _REAL_PRICE) if keeps_reals else (3, math.inf)
        steps = 14 if view.first_rows is view else 6
        error = fit(program, view.sample, self._constraint, steps, cutoff, evidence, price)[0]
        return error if np.abs(program.numbers[:, 1:]).max() <= _LARGEST_EXPONENT else math.inf, program

    def _cutoff(self, parent: Factor, view: View, growth: float) -> float:
        """Return the error that a child must beat, which is above its parent's only if the child is no longer."""
        error = max(self._working_error(parent), 1e4 * EXACT)
        if self.residuals(parent).is_noise:
            return error * math.exp(-growth * 2 / max(view.length, 30) if growth > 0.6 else 0.1 * (1 - growth))
        return error * (0.97 * math.exp(-0.06 * growth) if growth > 0.6 else math.exp(min(2 - growth, 4)))

    def _on_all_rows(self, law: Factor, view: View) -> tuple[Factor, Fit] | None:
        """Refit a law whose exponents are settled, and measure it."""
        table, program = self._table, encode(law, self._table)
        view = next(each for each in table.views if view in (each, each.first_rows))
        constants = int(np.count_nonzero(program.free))
        if constants > max(1, table.length - 2) or not self._is_allowed(law):
            return None
        error, covariance = fit(program, view.sample, self._constraint, 2, math.inf, table.length, _NO_ROUNDING)
        if not error < math.inf:
            return None
        law, trace = decode(program, law), linearise(program, view.sample, 0)[0]
        _, misfit, least = self._likeliest(trace.values[0])
        covariance *= error / max(1, table.length - constants)
        complexity = structure_cost(law) + self._cost_of_constants(program, trace, covariance, least)
        share = float(table.weights @ ((trace.values[0, : table.length] - table.target) / table.spread) ** 2)
        if not (share + complexity < math.inf and least < _HOPELESS):
            return None
        # As in generalised cross-validation, or a few rows would be matched exactly by as many constants.
        expected = max(least / (1 - constants / (table.length + 0.5)) ** 2, EXACT)
        cases = (misfit[: min(_CASES, table.length)] ** 2).astype(np.float32)
        return law, Fit(np.ones((1, 1)), share, expected, cases, round(complexity), round(complexity, 2))

    def _is_allowed(self, law: Factor) -> bool:
        most_nodes = self._settings.max_size
        is_sound = not self._balancer or self._balancer.balanced(law) == law
        is_short = not most_nodes or size(self._language.express(law)) <= most_nodes
        return is_sound and is_short and self._language.allows(law)

    def _cost_of_constants(self, program: Program, trace: Trace, covariance: np.ndarray, error: float) -> float:
        """Return the complexity that depends on the fitted values: that of each, and of what they make the law do."""
        table = self._table
        if has_alias(program, trace, table):
            return math.inf
        costs = coefficient_costs(program, covariance)
        cost = sum(costs) + _BAD_EXTRAPOLATION * extrapolates_badly(program, table)
        if error > NEAR_EXACT**3:
            cost += wave_surcharge(program, trace, costs, table) + origin_surcharge(program, table)
        return cost

    def _likeliest(self, output: np.ndarray) -> tuple[View, np.ndarray, float]:
        """Return the scale of error that suits this output best, with the residuals and the error on it."""
        misfits = [(view, misfit_of(output, view.sample)) for view in self._table.views]
        return min(((view, misfit, float(misfit @ misfit)) for view, misfit in misfits), key=lambda each: each[2])

    def _residuals(self, law: Factor) -> Residuals:
        return self.residuals_of(values_of(total(*law.terms), self._table, self._table.views[0].sample))

    def residuals_of(self, output: np.ndarray) -> Residuals:
        """Measure any formula by its values on the rows."""
        table = self._table
        view, misfit, error = self._likeliest(np.resize(output[: table.length], len(table.views[0].target)))
        error = max(error, EXACT) if error < math.inf else _HOPELESS
        return Residuals(view, misfit, error, table.agreement(misfit, tuple(range(table.width))))

    def _error_on_working_view(self, law: Factor) -> float:
        sample = self.residuals(law).working_view.sample
        return fit(encode(law, self._table), sample, self._constraint, 1, math.inf, 1, _NO_ROUNDING)[0]

    def leaves_noise(self, law: Factor) -> bool:
        used = np.flatnonzero(encode(law, self._table).numbers[:, 1:].any(axis=0))
        return not self._table.shows_pattern(self.residuals(law).values, used.tolist())

    def evaluate(self, individual: Individual, rng: Random = GLOBAL_RANDOM) -> tuple[float, float]:
        """Return the loss and the complexity. The loss bears half the price of the latter, for a short front."""
        table, error, complexity = self._table, individual.fit.validation_error, individual.fit.freedom
        price = NATS_PER_UNIT if table.width > 1 else NATS_PER_UNIT / 2  # A curve's rivals are worth keeping.
        loss = math.log(error) + price * complexity / max(table.length, 30)
        # A law may well have a pole, but the rows must vouch for it. A curve comes close by chance more easily.
        is_vouched_for = error < (NEAR_EXACT if table.width > 1 else NEAR_EXACT**2)
        is_trusted = is_vouched_for or is_free_of_poles(encode(from_trees(individual), table), table)
        return loss + _POLE * (not is_trusted), complexity

    def express(self, individual: Individual) -> Law:
        law = from_trees(individual)
        tuning = self._settings.tuning
        price = tuning.freedom_of_a_curve if self._table.width == 1 else tuning.freedom_of_a_law
        freedom = price * (individual.fit.freedom - _FREE_COMPLEXITY)
        constants = int(np.count_nonzero(encode(law, self._table).free))  # The leave-one-out loss allows for these.
        return Law(tidied(self._language.express(law)), max(freedom - constants, min(freedom, 1.0), _LEAST_FREEDOM))


def _drop_idle_terms(program: Program, view: View) -> None:
    """Zero the terms that an exact fit has left with nothing to do."""
    trace = linearise(program, view.sample, np.count_nonzero(program.free))[0]
    effects = ((trace.values * trace.adjoints) ** 2).sum(axis=1)
    program.numbers[(program.functions == TERM) & (effects < 100 * EXACT), 0] = 0.0


def description_length(individual: Individual, rows: int) -> float:
    """Return the nats that it takes to give the law, and then the targets."""
    return rows / 2 * math.log(individual.fit.validation_error) + NATS_PER_UNIT * individual.fit.freedom

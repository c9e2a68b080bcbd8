"""When to restart, and when to stop."""

import math
from itertools import islice, takewhile
from random import Random

import numpy as np

from mgp.program.individual import Individual, Limits
from mgp.search.laws.budget import Budget
from mgp.search.laws.complexity import FITTED_CONSTANT, structure_cost
from mgp.search.laws.library import Library
from mgp.search.laws.nodes import Factor, Term, from_trees, prefix_order
from mgp.search.laws.normal_form import normalised
from mgp.search.laws.objective import EXACT, NEAR_EXACT, Objective, description_length
from mgp.search.laws.plausibility import extrapolates_badly
from mgp.search.laws.population import LEAST_GAIN, penalised_loss
from mgp.search.laws.programs import encode
from mgp.search.laws.starts import first_starts, restart, sums_under_each_link
from mgp.search.laws.table import LawTable
from mgp.search.laws.themes import ALGEBRAIC, ANYTHING, EXPONENTIAL, LOGARITHMIC, PERIODIC, SATURATING, Theme, themed
from mgp.search.method import SearchState, Settings, Stage

EVALUATIONS_OF_A_RUN, _POPULATION_SIZE = 1200, 30
_LEAST_EVALUATIONS = 60  # Fewer would not get past the starts.
_SHORT_SEARCH = 200  # In evaluations. One that has earned more after so few goes on, and does not begin afresh.
_PATIENCE, _LEAST_PROGRESS = 5, 0.1
# Limits on complexity, beyond what the inputs take. Runs take turns at them, since long formulas crowd out short ones.
_FIRST_LIMIT, _LIMITS, _ROOM_TO_GROW = 17, (13, 10, 17, 24, 13), 12
_THEMES = (ANYTHING, EXPONENTIAL, ALGEBRAIC, ANYTHING, LOGARITHMIC, SATURATING, PERIODIC, ANYTHING, ANYTHING)
_THEMES_OF_A_CURVE = (
    ANYTHING,
    SATURATING,
    EXPONENTIAL,
    ALGEBRAIC,
    PERIODIC,
    LOGARITHMIC,
    EXPONENTIAL,
    ANYTHING,
    SATURATING,
)
_MAX_DEPTH, _TRIES, _MOST_STARTS = 12, 5, 3
_TURNS_APART = 10_007  # Of two islands. It is prime, so they are at different places in every cycle.


class Schedule:
    """Short runs from different starts, for as long as a better law looks likely."""

    def __init__(
        self, table: LawTable, library: Library, objective: Objective, seeds: list[Factor], settings: Settings
    ) -> None:
        self._table, self._library, self._objective, self._seeds = table, library, objective, seeds
        self._earlier = [from_trees(each) for each in settings.starts]
        self._budget, self._effort = Budget(table, objective, settings), settings.island_effort
        self._has_units = settings.dimensions is not None
        self.limits = Limits(1, _MAX_DEPTH, settings.max_size or math.inf)

    def __call__(self, state: SearchState) -> Stage | None:
        with np.errstate(all="ignore"):
            return self._later_run(state) if state.stages else self._first_run()

    def _first_run(self) -> Stage | None:
        starts = self._seeds + self._earlier + first_starts(self._table)
        evaluations = max(self._budget.evaluations(law, structure_cost(law)) for law in starts)
        if evaluations < _LEAST_EVALUATIONS and not self._has_units:  # With units, no other search proposes anything.
            return None
        return _within(evaluations, self._run("laws", starts, _FIRST_LIMIT))

    def _later_run(self, state: SearchState) -> Stage | None:
        ranked = sorted(state.archive, key=lambda each: description_length(each, self._table.length))
        if not ranked:
            return None
        law, error, complexity = from_trees(ranked[0]), ranked[0].fit.validation_error, ranked[0].fit.freedom
        # A run is named after the law that it has to beat, so the names tell how many have failed to.
        name = f"laws, to beat an error of {error:.2g} at a complexity of {complexity:.0f}"
        failures = len(list(takewhile(name.__eq__, reversed(state.stages))))
        turn = len(state.stages) + state.island * _TURNS_APART
        if error <= EXACT:
            return self._shortening_run(name, turn, failures, ranked)
        if failures >= self._confirmations(complexity) and self._objective.leaves_noise(law):
            return None
        left = max(self._budget.evaluations(from_trees(each), each.fit.freedom) for each in ranked) - state.evaluations
        if left < _LEAST_EVALUATIONS:
            return None
        if state.evaluations < _SHORT_SEARCH:
            return _within(left, self._run(name, list(map(from_trees, ranked)), _FIRST_LIMIT))
        return _within(left, self._restart(name, turn, ranked))

    def _shortening_run(self, name: str, turn: int, failures: int, ranked: list[Individual]) -> Stage | None:
        """An exact law is first shortened. If it stays long, or has a pole nearby, it may stand in for a better one."""
        law, complexity = from_trees(ranked[0]), ranked[0].fit.freedom
        is_suspect = extrapolates_badly(encode(law, self._table), self._table)
        if failures >= (complexity - 6 - self._table.width) / 2.5 + 2 * is_suspect:
            return None
        return self._restart(name, turn, ranked) if failures > is_suspect else self._run(name, [law], complexity)

    def _restart(self, name: str, turn: int, ranked: list[Individual]) -> Stage:
        """Begin afresh, or now and then go on from what is known: the best law of the theme, or any few."""
        themes = _THEMES_OF_A_CURVE if self._table.width == 1 else _THEMES
        rng, theme, limit = Random(turn), themes[turn % len(themes)], _LIMITS[turn % len(_LIMITS)]
        known = [each for each in ranked if theme.admits(each[0])]
        if ranked[0].fit.validation_error < NEAR_EXACT:  # The closest fit is then a long approximation.
            known.sort(key=penalised_loss)
        if turn % 8 == 7:
            return self._run(name, list(map(from_trees, rng.sample(ranked, min(4, len(ranked))))), limit)
        if turn % 16 == 3 and (starts := self._best_under_each_link(rng)):
            return self._run(name, starts, max(limit, *map(_room_for, starts)))
        if turn % 4 == 1 and known:
            return self._run(name, [from_trees(known[0])], known[0].fit.freedom + _ROOM_TO_GROW, theme)
        drawn = (restart(self._table, self._library, theme, rng) for _ in range(_TRIES))
        laws = (normalised(start, self._table) for start in drawn if start)
        admitted = (law for law in laws if law and theme.admits(prefix_order(law), is_tuned=False))
        starts = list(islice(admitted, _MOST_STARTS if self._table.width <= 2 else 1)) or first_starts(self._table)
        return self._run(name, starts, max(limit, *map(_room_for, starts)), theme)

    def _best_under_each_link(self, rng: Random) -> list[Factor]:
        def loss(law: Factor) -> float:
            return math.log(self._objective.residuals(law).error) + LEAST_GAIN * structure_cost(law)

        laws = (normalised(each, self._table) for each in sums_under_each_link(self._table, self._library, rng))
        return sorted(dict.fromkeys(filter(None, laws)), key=loss)[:_MOST_STARTS]

    def _confirmations(self, complexity: float) -> float:
        """Count the runs that must fail to beat a law that leaves only noise. A long one may be an approximation."""
        effort = self._effort * (2 if self._has_units else 1)  # No other search then needs the time.
        return effort * max(2, complexity - self._table.width + 3 * (self._table.length <= 300))

    def _run(self, name: str, starts: list[Factor], limit: float, theme: Theme = ANYTHING) -> Stage:
        trees = [[themed(starts[place % len(starts)], theme)] for place in range(max(_POPULATION_SIZE, len(starts)))]
        limits = self.limits._replace(max_size=min(self.limits.max_size, limit + 1.5 * self._table.width))
        return Stage(name, trees, limits, len(trees), EVALUATIONS_OF_A_RUN, _PATIENCE, _LEAST_PROGRESS)


def _room_for(start: Factor) -> float:
    """Return a limit on complexity that admits a start once it is fitted, and leaves it some room to grow."""
    terms = sum(isinstance(node, Term) for node in prefix_order(start))
    return max(2 * structure_cost(start), structure_cost(start) + FITTED_CONSTANT * terms)


def _within(evaluations: float, stage: Stage) -> Stage:
    return stage._replace(max_evaluations=min(max(evaluations, _LEAST_EVALUATIONS), stage.max_evaluations))

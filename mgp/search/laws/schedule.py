"""When to restart, and when to stop."""

import math
from itertools import takewhile
from random import Random

import numpy as np

from mgp.program.individual import Limits
from mgp.search.laws.complexity import structure_cost
from mgp.search.laws.library import Library
from mgp.search.laws.nodes import Factor, from_trees, prefix_order
from mgp.search.laws.normal_form import normalised
from mgp.search.laws.objective import EXACT, NEAR_EXACT, Objective, description_length
from mgp.search.laws.starts import first_starts, restart
from mgp.search.laws.table import Table
from mgp.search.laws.themes import ALGEBRAIC, ANYTHING, EXPONENTIAL, LOGARITHMIC, PERIODIC, SATURATING, Theme, themed
from mgp.search.method import SearchState, Settings, Stage

_RUNS, _EVALUATIONS_OF_A_RUN, _POPULATION_SIZE = 60, 1200, 30
_PATIENCE, _LEAST_PROGRESS = 5, 0.1
_SPARE_COMPLEXITIES = (13, 10, 17, 28, 13)  # Runs take turns at these limits, since long approximations crowd out laws.
_THEMES = (ANYTHING, EXPONENTIAL, ALGEBRAIC, ANYTHING, LOGARITHMIC, SATURATING, PERIODIC, ANYTHING, ANYTHING)
_MAX_DEPTH, _TRIES = 12, 5


class Schedule:
    """Short runs from different starts, for as long as a better law looks likely."""

    def __init__(
        self, table: Table, library: Library, objective: Objective, seeds: list[Factor], settings: Settings
    ) -> None:
        self._table, self._library, self._objective, self._seeds = table, library, objective, seeds
        self._earlier = [from_trees(each) for each in settings.starts]
        self._effort, self._share = settings.effort, settings.share
        self.limits = Limits(1, _MAX_DEPTH, settings.max_size or math.inf)

    def __call__(self, state: SearchState) -> Stage | None:
        with np.errstate(all="ignore"):
            return self._later_run(state) if state.stages else self._first_run()

    def _first_run(self) -> Stage | None:
        if (
            self._earlier
            and self._runs_deserved(min(self._objective.residuals(law).noise for law in self._earlier)) < 2
        ):
            return None
        stage = self._run("laws", self._seeds + self._earlier + first_starts(self._table), 17)
        return stage._replace(max_evaluations=_EVALUATIONS_OF_A_RUN * min(1.0, _RUNS * self._share * self._effort))

    def _later_run(self, state: SearchState) -> Stage | None:
        if not state.archive:
            return None
        runs, best = (
            len(state.stages),
            min(state.archive, key=lambda each: description_length(each, self._table.length)),
        )
        law, error, complexity = from_trees(best), best.fit.validation_error, best.fit.freedom
        name = f"laws, to beat an error of {error:.2g} at a complexity of {complexity:.0f}"
        failures = len(list(takewhile(name.__eq__, reversed(state.stages))))
        if error <= EXACT:
            # An exact law is first shortened. If it stays long, it may be a good approximation of a shorter one.
            if failures >= (complexity - 6 - self._table.width) / 3:
                return None
            if not failures:
                return self._run(name, [law], complexity)
        elif runs >= self._runs_deserved(self._objective.residuals(law).noise) or (
            failures >= self._confirmations(complexity) and self._objective.leaves_noise(law)
        ):
            return None
        rng, spare = Random(runs), _SPARE_COMPLEXITIES[runs % len(_SPARE_COMPLEXITIES)]
        if runs % 4 == 3:
            return self._run(name, list(map(from_trees, rng.sample(state.archive, min(4, len(state.archive))))), spare)
        theme = _THEMES[runs % len(_THEMES)]
        for _ in range(_TRIES):
            start = restart(self._table, self._library, rng)
            if (start := start and normalised(start, self._table)) and theme.admits(
                prefix_order(start), is_tuned=False
            ):
                return self._run(name, [start], max(spare, 1.7 * structure_cost(start)), theme)
        return self._run(name, first_starts(self._table), spare, theme)

    def _runs_deserved(self, noise: float) -> float:
        """Little noise makes an exact law likelier. Many columns or a rounded target make it less so."""
        table = self._table
        promise = min(1.0, (NEAR_EXACT / max(noise, EXACT)) ** 0.3) / (1 + (table.width / 10) ** 4)
        if table.width <= 2:
            promise = max(promise, 0.25)
        elif table.is_coarse:
            promise /= 8
        return _RUNS * promise * self._share * self._effort

    def _confirmations(self, complexity: float) -> float:
        """Count the runs that must fail to beat a law that leaves only noise. A long one may be an approximation."""
        return self._effort * max(2, complexity - self._table.width + 3 * (self._table.length <= 300))

    def _run(self, name: str, starts: list[Factor], spare: float, theme: Theme = ANYTHING) -> Stage:
        trees = [[themed(starts[place % len(starts)], theme)] for place in range(max(_POPULATION_SIZE, len(starts)))]
        limits = self.limits._replace(max_size=min(self.limits.max_size, spare + 1.5 * self._table.width))
        return Stage(name, trees, limits, len(trees), _EVALUATIONS_OF_A_RUN, _PATIENCE, _LEAST_PROGRESS)

"""Which laws breed, and when to restart or stop."""

import math
from collections.abc import Sequence
from itertools import takewhile
from random import Random

import numpy as np

from mgp.operators.convention import GLOBAL_RANDOM
from mgp.program.individual import Individual, Limits
from mgp.search.laws.nodes import Factor, from_trees, to_tree
from mgp.search.laws.objective import EXACT, Objective, description_length
from mgp.search.laws.starts import first_starts, restart
from mgp.search.laws.table import Table
from mgp.search.method import SearchState, Stage

POPULATION_SIZE = 20
_NICHE_WIDTH = 1.5


def survive(individuals: Sequence[Individual], k: int, rng: Random = GLOBAL_RANDOM) -> list[Individual]:
    """Keep the best law in each band of complexity, unless a simpler one is far better."""
    niches: dict[int, Individual] = {}
    for individual in sorted(individuals, key=lambda each: each.fit.validation_error * (1 + 0.03 * each.fit.freedom)):
        niches.setdefault(int(individual.fit.freedom / _NICHE_WIDTH), individual)
    survivors, least = [], math.inf
    for _, individual in sorted(niches.items()):
        if individual.fit.validation_error < 1.5 * least:
            survivors.append(individual)
        least = min(least, individual.fit.validation_error)
        if least <= EXACT:
            return survivors[-1:]
    return survivors[:k]


def select(population: Sequence[Individual], k: int, rng: Random = GLOBAL_RANDOM) -> list[Individual]:
    """Favour the laws that gain most over the simpler ones, for they have probably found a true part."""
    weights, least = [], 1.0
    for individual in sorted(population, key=lambda each: each.fit.freedom):
        gain = math.log(least / individual.fit.validation_error)
        weights.append((0.4 + min(max(gain, 0), 2)) / (10 + individual.fit.freedom))
        least = min(least, individual.fit.validation_error)
    return rng.choices(sorted(population, key=lambda each: each.fit.freedom), weights, k=k)


def progress(population: Sequence[Individual], rng: Random = GLOBAL_RANDOM) -> float:
    return min(math.log(each.fit.validation_error) + 0.2 * each.fit.freedom for each in population)


class Schedule:
    def __init__(self, table: Table, objective: Objective, seeds: list[Factor], limits: Limits, effort: float) -> None:
        self._table, self._objective, self._seeds, self._limits, self._effort = table, objective, seeds, limits, effort

    def __call__(self, state: SearchState) -> Stage | None:
        table, runs = self._table, len(state.stages)
        if not runs:
            with np.errstate(all="ignore"):
                return self._stage("laws", self._seeds + first_starts(table))
        if not state.archive:
            return None
        best = min(state.archive, key=lambda each: description_length(each, table.length))
        name = f"laws, to beat a complexity of {best.fit.freedom:.0f} and an error of {best.fit.validation_error:.2g}"
        failures = len(list(takewhile(name.__eq__, reversed(state.stages))))
        residuals = self._objective.residuals(from_trees(best))
        if best.fit.validation_error <= EXACT:
            if failures >= (best.fit.freedom - 20) / 3:
                return None
        elif residuals.is_noise and failures >= 3 * self._effort:
            return None
        if runs >= 40 * self._effort:
            return None
        rng = Random(runs)
        if runs % 4 == 3:
            return self._stage(
                name, [from_trees(each) for each in rng.sample(state.archive, min(4, len(state.archive)))]
            )
        start = None
        with np.errstate(all="ignore"):
            while not start:
                start = restart(table, rng)
        return self._stage(name, [start])

    def _stage(self, name: str, starts: list[Factor]) -> Stage:
        trees = [[to_tree(starts[place % len(starts)])] for place in range(max(POPULATION_SIZE, len(starts)))]
        return Stage(name, trees, self._limits, len(trees), 1200, 7, 0.1)

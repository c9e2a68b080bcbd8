"""Which laws breed, and when to restart or stop."""

import math
from bisect import bisect
from collections.abc import Callable, Hashable, Sequence
from itertools import takewhile
from random import Random

import numpy as np

from mgp.operators.convention import GLOBAL_RANDOM
from mgp.program.individual import Individual, Limits
from mgp.search.laws.complexity import structure_cost
from mgp.search.laws.library import Library
from mgp.search.laws.nodes import Factor, from_trees, to_tree
from mgp.search.laws.objective import EXACT, Objective, description_length
from mgp.search.laws.starts import first_starts, restart
from mgp.search.laws.table import Table
from mgp.search.method import SearchState, Stage

POPULATION_SIZE = 30
_NICHE_WIDTH = 1.5


import os
P = eval(os.environ.get("P", "{}"))

def survive(individuals: Sequence[Individual], k: int, rng: Random = GLOBAL_RANDOM) -> list[Individual]:
    """Keep the best law in each band of complexity, and then short laws of other shapes.

    The law that is one move from the answer is often a poor fit, and would lose its place to any good approximation.
    """
    ranked = sorted(individuals, key=lambda each: round(_loss(each) + 0.03 * each.fit.freedom, 3))
    if ranked[0].fit.validation_error <= EXACT:
        return [min((each for each in ranked if each.fit.validation_error <= EXACT), key=lambda each: each.fit.freedom)]
    leaders = _front(_first_of_each(ranked, lambda each: int(each.fit.freedom / _NICHE_WIDTH)))
    shapes = {_shape(from_trees(each)) for each in leaders}
    others = [each for each in _first_of_each(ranked, lambda each: _shape(from_trees(each))) if _shape(from_trees(each)) not in shapes]
    now, complexities = max(each.born for each in individuals), [each.fit.freedom for each in leaders]

    def handicap(individual: Individual) -> float:
        rival = leaders[max(0, bisect(complexities, individual.fit.freedom) - 1)]
        return individual.fit.freedom + P.get("lag", 0.7) * (_loss(individual) - _loss(rival)) + P.get("age", 0.5) * (now - individual.born)

    return [*leaders, *sorted(others, key=handicap)[:P.get("others", 10)]][:k]


def select(population: Sequence[Individual], k: int, rng: Random = GLOBAL_RANDOM) -> list[Individual]:
    """Favour the laws that gain most over the simpler ones, for they have probably found a true part."""
    weights, least = [], 0.0
    ordered = sorted(population, key=lambda each: each.fit.freedom)
    for individual in ordered:
        gain = least - _loss(individual)
        weights.append((P.get("base", 0.8) + min(max(gain, 0), 2)) / (10 + individual.fit.freedom))
        least = min(least, _loss(individual))
    return rng.choices(ordered, weights, k=k)


def _loss(individual: Individual) -> float:
    return math.log(individual.fit.validation_error)


def _first_of_each(individuals: list[Individual], kind: Callable[[Individual], Hashable]) -> list[Individual]:
    return list({kind(each): each for each in reversed(individuals)}.values())


def _front(individuals: list[Individual]) -> list[Individual]:
    front: list[Individual] = []
    for individual in sorted(individuals, key=lambda each: each.fit.freedom):
        if not front or _loss(individual) < _loss(front[-1]):
            front.append(individual)
    return front


def _shape(factor: Factor) -> tuple:
    """Return how the functions and powers nest, whatever the constants and the inputs."""
    terms = sorted([(any(term.exponents), *map(_shape, term.factors)) for term in factor.terms])
    return factor.function, factor.power if factor.power % 0.5 == 0 else 0.0, *terms


def progress(population: Sequence[Individual], rng: Random = GLOBAL_RANDOM) -> float:
    return min(math.log(each.fit.validation_error) + P.get("alpha", 0.2) * each.fit.freedom for each in population)


class Schedule:
    def __init__(self, table: Table, library: Library, objective: Objective, seeds: list[Factor], limits: Limits, effort: float) -> None:
        self._table, self._objective, self._seeds, self._limits, self._effort = table, objective, seeds, limits, effort

        self._library = library

    def __call__(self, state: SearchState) -> Stage | None:
        table, runs = self._table, len(state.stages)
        if not runs:
            with np.errstate(all="ignore"):
                return self._stage("laws", 0, self._seeds + first_starts(table))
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
        if runs >= 400 * self._effort:
            return None
        rng = Random(runs)
        if runs % 4 == 3:
            return self._stage(
                name, runs, [from_trees(each) for each in rng.sample(state.archive, min(4, len(state.archive)))]
            )
        start = None
        with np.errstate(all="ignore"):
            while not start:
                start = restart(table, self._library, rng)
        return self._stage(name, runs, [start])

    def _stage(self, name: str, runs: int, starts: list[Factor]) -> Stage:
        trees = [[to_tree(starts[place % len(starts)])] for place in range(max(POPULATION_SIZE, len(starts)))]
        caps = P.get("caps", (10, 7, 14, 25, 10))
        cap = caps[runs % len(caps)] + 3 + 1.5 * self._table.width
        cap = max(cap, structure_cost(starts[0]) * 1.7 + 3) if len(starts) == 1 else cap
        limits = self._limits._replace(max_size=min(self._limits.max_size, cap))
        return Stage(name, trees, limits, len(trees), 1200, P.get("pat", 5), 0.1)

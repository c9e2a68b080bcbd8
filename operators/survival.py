"""Survival: each operator takes the population followed by its offspring, and returns `k` of them."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from operator import attrgetter
from random import Random
from typing import Any

import moocore
import numpy as np

from mgp.operators.convention import GLOBAL_RANDOM
from mgp.program.individual import Individual

_MERITS = attrgetter("fitness.wvalues")


def losses(individuals: Sequence[Any]) -> np.ndarray:
    """Return a row of finite objectives to minimise for each individual. NaN is the worst value."""
    merits, worst = [individual.fitness.wvalues for individual in individuals], np.finfo(float).max / 4
    if not all(merits):
        raise ValueError("Every individual must be evaluated before selection, but one has no fitness values")
    return np.nan_to_num(-np.array(merits, float), False, worst, worst, -worst)


def pareto_ranks(objectives: np.ndarray) -> np.ndarray:
    """Number each row's front, from 0 for those that nothing dominates."""
    if objectives.shape[1] == 1:
        return np.unique(objectives, return_inverse=True)[1].ravel()
    ranks = moocore.pareto_rank(objectives)
    return ranks - ranks.min()


def crowded_order(individuals: Sequence[Any]) -> list[int]:
    """Sort indices as NSGA-II does (Deb et al., 2002): by Pareto rank, then by falling crowding distance."""
    objectives = losses(individuals)
    ranks = pareto_ranks(objectives)
    distances = np.zeros(len(ranks))
    for values in objectives.T:
        order = np.lexsort((values, ranks))
        ordered = values[order]
        starts = np.flatnonzero(np.diff(ranks[order], prepend=-1))
        ends = np.append(starts[1:], len(order)) - 1
        spans = (ordered[ends] - ordered[starts])[ranks[order]]
        gaps = np.zeros(len(order))
        gaps[1:-1] = ordered[2:] - ordered[:-2]
        gaps[starts] = gaps[ends] = 0
        distances[order] += gaps / np.where(spans > 0, spans, 1)
        distances[order[starts]] = distances[order[ends]] = np.inf
    return np.lexsort((-distances, ranks)).tolist()


def survive_nsga2(individuals: Sequence[Any], k: int, rng: Random = GLOBAL_RANDOM) -> list[Any]:
    """NSGA-II's survival, on any DEAP fitness. It draws nothing."""
    return [individuals[index] for index in crowded_order(individuals)[:k]]


def survive_distinct(individuals: Sequence[Any], k: int, rng: Random = GLOBAL_RANDOM) -> list[Any]:
    """Survival by Pareto rank on an error and a size, and then by error. It draws nothing.

    Of those whose sizes agree, and whose errors agree to three decimals, only the best takes part.
    """
    fronts: list[list[Any]] = []
    least_sizes: list[float] = []  # Of each front so far
    seen = set()
    for individual in sorted(individuals, key=_MERITS, reverse=True):
        merits = individual.fitness.wvalues
        size = -merits[1] if len(merits) > 1 else 0.0
        if (key := (merits[0] // 1e-3, size)) not in seen:
            seen.add(key)
            if (rank := bisect(least_sizes, size)) == len(fronts):
                fronts.append([])
            fronts[rank].append(individual)
            least_sizes[rank : rank + 1] = [size]
    return list(islice(chain.from_iterable(fronts), k))


def survive_offspring(individuals: Sequence[Any], k: int, rng: Random = GLOBAL_RANDOM) -> list[Any]:
    """Keep the last `k`, who are the offspring. The best on the first objective, if not there, replaces the worst."""
    errors = losses(individuals)[:, 0]
    survivors, best = list(individuals[-k:]), int(errors.argmin())
    if best < len(individuals) - k:
        survivors[int(errors[-k:].argmax())] = individuals[best]
    return survivors


def survive_annealing(
    individuals: Sequence[Individual], k: int, start: float = 10.0, cooling: float = 0.9, rng: Random = GLOBAL_RANDOM
) -> list[Individual]:
    """Eq. 7 of La Cava and Moore (2020): each offspring may take the place of the parent that it most resembles."""
    population = [individual for individual in individuals if not individual.parents][:k]
    places = {id(individual): place for place, individual in enumerate(population)}
    for child in (individual for individual in individuals if individual.parents):
        place = places[id(max(child.parents, key=lambda parent: _shared_nodes(child, parent)))]
        worsening = child.fitness.values[0] - population[place].fitness.values[0]
        # The test of exp(-worsening / temperature) against a uniform draw, in a form that cannot overflow.
        if worsening <= -start * cooling**child.born * math.log(1 - rng.random()):
            population[place] = child
    return population


def _shared_nodes(first: Individual, second: Individual) -> int:
    counts = [Counter(node.name for tree in individual for node in tree) for individual in (first, second)]
    return (counts[0] & counts[1]).total()

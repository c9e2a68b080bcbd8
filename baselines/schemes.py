"""How a population passes from one generation to the next."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.core.types import CompileResultWAP

from mgp.baselines.layout import (
    IMPROVEMENT,
    PROGRESS,
    SYMBOL,
    Cases,
    Population,
    Record,
    Run,
    Steps,
    empty_code,
    empty_population,
    empty_slots,
    record,
)
from mgp.baselines.loops import breed, is_over, populate, replace_steadily
from mgp.baselines.selection import roulette, tournament
from mgp.engine.jit import Kernel
from mgp.operators.survival import pareto_ranks


class Search:
    """One run's steps and state. It runs a loop compiled if it can, and otherwise from the same source in Python."""

    def __init__(self, steps: Steps, settings: Record, cases: Cases, state: np.ndarray) -> None:
        self.run = Run(
            settings=settings,
            progress=record(PROGRESS, best_error=np.inf),
            state=state,
            cases=cases,
            code=empty_code(settings),
            parent_code=empty_code(settings),
            best_code=empty_code(settings),
            slots=empty_slots(settings),
            crossed=np.empty(settings.max_length, SYMBOL),
            improvements=np.empty(settings.budget, IMPROVEMENT),
        )
        self._steps = Steps(*(step.entry if isinstance(step, Kernel) else step for step in steps))
        self._selects_in_python = steps.select not in (tournament, roulette)
        # Only the steady state selects inside a loop, so the others stay compiled whatever the selection is.
        kernels = steps._replace(select=tournament) if self._selects_in_python else steps
        self._pointers = Steps(*map(_pointer, kernels)) if all(isinstance(step, Kernel) for step in kernels) else None

    def population(self, size: int) -> Population:
        return empty_population(size, self.run.settings.max_length, self.run.cases.rows * self._selects_in_python)

    def call(self, loop: Kernel, *arguments: Any) -> None:
        if self._pointers and not (loop is replace_steadily and self._selects_in_python):
            loop.entry(self._pointers, self.run, *arguments)
        else:
            with np.errstate(over="ignore"):  # The random generator's arithmetic wraps around by design.
                loop.py_func(self._steps, self.run, *arguments)

    def breed(self, parents: Population, young: Population) -> None:
        chosen = np.empty(2 * len(young.errors), np.int64)
        self._steps.select(parents, chosen, self.run.settings, self.run.state)
        self.call(breed, parents, chosen, young)


@cache
def _pointer(step: Kernel) -> CompileResultWAP:
    """Wrap a kernel's address once. Given the kernel itself, Numba would look it up at every call of a loop."""
    return CompileResultWAP(step.compiled.overloads[step.compiled.signatures[0]])


def _part(population: Population, start: int, stop: int | None = None) -> Population:
    return Population(*(array[start:stop] for array in population))


def _take(source: Population, indices: np.ndarray, out: Population) -> None:
    for array, destination in zip(source, out, strict=True):
        destination[: len(indices)] = array[indices]


def generational(search: Search, size: int, elites: int) -> None:
    """Children replace the whole population, except for its `elites` best."""
    both = search.population(2 * size)  # The allocator keeps one block for the next run, but hands two back.
    population, following = _part(both, 0, size), _part(both, size)
    search.call(populate, population)
    while not is_over(search.run):
        if elites:
            _take(population, population.errors.argsort(kind="stable")[:elites], following)
        search.breed(population, _part(following, elites))
        population, following = following, population


def steady_state(search: Search, size: int, elites: int) -> None:
    """TinyGP's scheme (Poli, 2004). It has no generations for elites to survive."""
    population, young, pair = search.population(size), search.population(1), np.empty(2, np.int64)
    search.call(populate, population)
    while not is_over(search.run):
        search.call(replace_steadily, population, pair, young)


def age_fitness(search: Search, size: int, elites: int) -> None:
    """Schmidt and Lipson's age-fitness Pareto scheme, in which the best always survives.

    Parents, children and one random newcomer compete by Pareto rank on age and error, and then by error.
    """
    pool = search.population(2 * size)
    population, young, newcomer = _part(pool, 0, size), _part(pool, size, -1), _part(pool, -1)
    search.call(populate, population)
    while not is_over(search.run):
        population.ages[:] += 1
        search.breed(population, young)
        search.call(populate, newcomer)
        ranks = pareto_ranks(np.column_stack([pool.ages, np.nan_to_num(pool.errors)]))
        _take(pool, np.lexsort((pool.errors, ranks))[:size], population)


SCHEMES: dict[str, Callable[[Search, int, int], None]] = {
    "generational": generational,
    "steady_state": steady_state,
    "age_fitness": age_fitness,
}

"""How a population passes from one generation to the next."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.core.types import CompileResultWAP

from mgp.baselines.adapters import Callbacks
from mgp.baselines.cases import Cases
from mgp.baselines.layout import (
    CALLBACKS,
    IMPROVEMENT,
    PROGRESS,
    SYMBOL,
    Population,
    Record,
    Run,
    Steps,
    empty_code,
    empty_population,
    empty_slots,
    record,
)
from mgp.baselines.loops import CHILD, breed, is_over, populate, replace_steadily
from mgp.baselines.observer import Observer
from mgp.baselines.selection import roulette, tournament
from mgp.engine.jit import Kernel
from mgp.operators.survival import pareto_ranks


class Search:
    """One run's steps and state."""

    def __init__(
        self, steps: Steps, callbacks: Callbacks, settings: Record, cases: Cases, state: np.ndarray, observer: Observer
    ) -> None:
        self.run = Run(
            settings=settings,
            progress=record(PROGRESS, best_error=np.inf),
            callbacks=record(CALLBACKS),
            state=state,
            cases=cases.record,
            code=empty_code(settings.max_length),
            parent_code=empty_code(settings.max_length),
            best_genome=np.zeros(settings.max_length, SYMBOL),
            slots=empty_slots(settings),
            crossed=np.empty(settings.max_length, SYMBOL),
            improvements=np.empty(settings.budget, IMPROVEMENT),
        )
        self.observer = observer
        self._select = steps.select.entry if isinstance(steps.select, Kernel) else steps.select
        self._selects_in_python = steps.select not in (tournament, roulette)
        self._pointers = Steps(*map(_pointer, steps._replace(select=tournament) if self._selects_in_python else steps))
        self._callbacks, self._populations = callbacks, list[Population]()

    def population(self, size: int) -> Population:
        cases = self.run.cases.rows * self._selects_in_python
        self._populations.append(empty_population(size, self.run.settings.max_length, cases))
        return self._populations[-1]

    def symbols_in_use(self) -> list[int]:
        held = [each.genomes[np.arange(each.genomes.shape[1]) < each.lengths[:, None]] for each in self._populations]
        return np.unique(np.concatenate([self.run.best_genome, *held])).tolist()

    def call(self, loop: Kernel, *arguments: Any, **callbacks: Callable[..., float]) -> None:
        """Run a compiled loop. It holds only the addresses of the callbacks, which this call keeps alive."""
        callbacks = ({"improved": self._note_best} if self.observer.is_watching else {}) | self._callbacks | callbacks
        for name, callback in callbacks.items():
            self.run.callbacks[name] = id(callback)
        loop.entry(self._pointers, self.run, *arguments)

    def _note_best(self, genome: memoryview) -> float:
        self.observer.note_best(np.frombuffer(genome, SYMBOL), float(self.run.progress["best_error"]))
        return 0

    def note(self, population: Population) -> None:
        """Show the observer a finished generation."""
        self.observer.note_generation(population, self.run.progress)

    def breed(self, parents: Population, young: Population) -> None:
        """Fill `young`. The places that are left when the run ends have the length 0."""
        chosen = np.empty(2 * len(young.errors), np.int64)
        self._select(parents, chosen, self.run.settings, self.run.state)
        young.lengths[:], young.errors[:] = 0, np.inf
        self.call(breed, parents, chosen, young)

    def replace_steadily(self, population: Population, young: Population) -> None:
        pair = np.empty(2, np.int64)

        def select(_: memoryview) -> float:
            self._select(population, pair, self.run.settings, self.run.state)
            return 0

        self.call(replace_steadily, population, pair, young, **({"select": select} if self._selects_in_python else {}))

    def follow_lineage(self, loop: Kernel) -> None:
        """Run a loop that mutates one parent. It has no generations, so each new best individual is noted as one."""
        family, best = self.population(CHILD + 1), self.population(1)

        def improved(genome: memoryview) -> float:
            symbols = np.frombuffer(genome, SYMBOL)
            best.genomes[0, : len(symbols)], best.lengths[0] = symbols, len(symbols)
            best.errors[0] = self.run.progress["best_error"]
            self.observer.note_generation(best, self.run.progress)
            return 0

        self.call(loop, family, **({"improved": improved} if self.observer.is_watching else {}))
        self.observer.last = _part(family, 0, 1)


@cache
def _pointer(step: Any) -> CompileResultWAP:
    """Wrap a compiled step's address once. Given the step itself, Numba would look it up at every call of a loop."""
    compiled = step.compiled if isinstance(step, Kernel) else step
    return CompileResultWAP(compiled.overloads[compiled.signatures[0]])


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
    search.note(population)
    while not is_over(search.run):
        if elites:
            _take(population, population.errors.argsort(kind="stable")[:elites], following)
        search.breed(population, _part(following, elites))
        population, following = following, population
        search.note(population)


def steady_state(search: Search, size: int, elites: int) -> None:
    """TinyGP's scheme (Poli, 2004). It has no generations for elites to survive."""
    population, young = search.population(size), search.population(1)
    search.call(populate, population)
    search.note(population)
    while not is_over(search.run):
        search.replace_steadily(population, young)
        search.note(population)


def age_fitness(search: Search, size: int, elites: int) -> None:
    """Schmidt and Lipson's age-fitness Pareto scheme, in which the best always survives.

    Parents, children and one random newcomer compete by Pareto rank on age and error, and then by error.
    """
    pool = search.population(2 * size)
    population, young, newcomer = _part(pool, 0, size), _part(pool, size, -1), _part(pool, -1)
    search.call(populate, population)
    search.note(population)
    while not is_over(search.run):
        population.ages[:] += 1
        search.breed(population, young)
        search.call(populate, newcomer)
        ranks = pareto_ranks(np.column_stack([pool.ages, np.nan_to_num(pool.errors)]))
        _take(pool, np.lexsort((pool.errors, ranks))[:size], population)
        search.note(population)


SCHEMES: dict[str, Callable[[Search, int, int], None]] = {
    "generational": generational,
    "steady_state": steady_state,
    "age_fitness": age_fitness,
}

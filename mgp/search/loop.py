"""The one (μ + λ) loop, whose steps come from a toolbox."""

import math
import time
from collections.abc import Callable, Iterator
from random import Random

from mgp.operators.convention import seeded
from mgp.program.individual import Individual
from mgp.search.breeder import Task
from mgp.search.method import Setup

BreedAll = Callable[[list[Task]], Iterator[Individual | None]]


class Search:
    """The state of a search, which is whole after every generation and usable after an interrupt."""

    def __init__(self, seed: int) -> None:
        self.rng = Random(seed)
        self.population: list[Individual] = []
        self.archive: list[Individual] = []
        self.generation = self.evaluations = self.stalled = 0
        self.least_loss = math.inf

    def evolve(self, setup: Setup, breed_all: BreedAll, deadline: float) -> Iterator[list[Individual]]:
        """Yield each generation until the budget is spent, progress stalls, or `time.monotonic` passes the deadline."""
        toolbox, size, rng = setup.toolbox, setup.population_size, self.rng
        select, survive, progress = map(seeded, (toolbox.select, toolbox.survive, toolbox.progress))
        while setup.starts and self.evaluations < setup.max_evaluations and self.stalled < setup.patience:
            families: list[tuple[Individual, ...]]
            if self.population:
                parents = select(self.population, 2 * size, rng=rng)
                families = list(zip(parents[::2], parents[1::2], strict=True))
            else:
                families = [(Individual(trees),) for trees in setup.starts] + [()] * (size - len(setup.starts))
            tasks = [
                Task(family, rng.getrandbits(64)) for family in families[: setup.max_evaluations - self.evaluations]
            ]
            offspring = self._breed(tasks, breed_all, deadline)
            if candidates := self.population + offspring:
                self.population = list(survive(candidates, min(size, len(candidates)), rng=rng))
                self._note_progress(progress(self.population, rng=rng), setup.least_progress)
            for child in offspring:
                child.parents = ()
            self.generation += 1
            yield self.population
            if time.monotonic() > deadline:
                return

    def _breed(self, tasks: list[Task], breed_all: BreedAll, deadline: float) -> list[Individual]:
        offspring = []
        try:
            for task, child in zip(tasks, breed_all(tasks), strict=False):
                self.evaluations += 1
                if child is not None:
                    child.born, child.parents = self.generation, task.parents if self.population else ()
                    offspring.append(child)
                if time.monotonic() > deadline:
                    break
        finally:
            self.archive = pareto_front(self.archive + offspring)
        return offspring

    def _note_progress(self, loss: float, least_progress: float) -> None:
        if loss < self.least_loss - least_progress:
            self.least_loss, self.stalled = loss, 0
        else:
            self.stalled += 1


def pareto_front(individuals: list[Individual]) -> list[Individual]:
    """Return those that no other equals or beats on both the error and the second objective, simplest first."""
    front, best = [], -math.inf
    for individual in sorted(individuals, key=lambda each: each.fitness.wvalues[:2][::-1], reverse=True):
        if individual.fitness.wvalues[0] > best:
            front.append(individual)
            best = individual.fitness.wvalues[0]
    return front

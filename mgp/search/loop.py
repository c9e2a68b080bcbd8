"""The one (μ + λ) loop, whose steps come from a toolbox."""

import math
import time
from collections.abc import Callable, Iterator
from itertools import islice
from random import Random

from mgp.operators.convention import seeded
from mgp.program.individual import Individual
from mgp.search.breeder import Task
from mgp.search.method import SearchState, Setup, Stage

BreedAll = Callable[[list[Task]], Iterator[Individual | None]]


class Search:
    """The state of a search. It can stop after any offspring, be pickled, and go on as if it had not stopped."""

    def __init__(self, seed: int, island: int = 0) -> None:
        self.seed, self.rng, self.island = seed, Random(seed), island
        self.archive: list[Individual] = []
        self.alternatives: list[Individual] = []
        self.evaluations = 0
        self.history: list[tuple[int, float]] = []  # The evaluations made, whenever the least training error fell
        self.stages: list[str] = []
        self._begin(None)

    def _begin(self, stage: Stage | None) -> None:
        self.stage = stage
        self.population: list[Individual] = []
        self.offspring: list[Individual] = []
        self.tasks: list[Task] = []  # What is left of this generation
        self.evaluations_before, self.generation, self.stalled, self.least_loss = self.evaluations, 0, 0, math.inf

    def evolve(self, setup: Setup, breed_all: BreedAll, deadline: float) -> Iterator[list[Individual]]:
        """Yield each generation until the budget or the stages run out, or `time.monotonic` passes the deadline."""
        toolbox, rng = setup.toolbox, self.rng
        select, survive, progress = map(seeded, (toolbox.select, toolbox.survive, toolbox.progress))
        while self.evaluations < setup.max_evaluations and (stage := self._current_stage(setup)):
            if not self.tasks:
                self.tasks = [
                    Task(family, rng.getrandbits(64), stage.limits) for family in self._families(stage, select)
                ]
            self._breed(self.tasks[: setup.max_evaluations - self.evaluations], breed_all, deadline)
            if self.tasks:
                return
            if setup.keep_alternatives:
                self.alternatives = setup.keep_alternatives(self.alternatives + self.offspring)
            if candidates := self.population + self.offspring:
                self.population = list(survive(candidates, min(stage.population_size, len(candidates)), rng=rng))
            self._end_generation(progress(self.population, rng=rng) if candidates else math.inf, stage)
            yield self.population
            if time.monotonic() > deadline:
                return

    def take_in(self, migrants: list[Individual], to_breed: bool) -> None:
        """Enter other islands' individuals in the archive, and if they are `to_breed`, in the population."""
        self.archive = pareto_front(self.archive + migrants)
        if to_breed and self.population:
            self.population += migrants

    def _current_stage(self, setup: Setup) -> Stage | None:
        stage = self.stage
        if (
            stage
            and self.stalled < stage.patience
            and self.evaluations - self.evaluations_before < stage.max_evaluations
        ):
            return stage
        if stage := setup.next_stage(SearchState(self.stages, self.archive, self.island, self.evaluations)):
            self.stages.append(stage.name)
            self._begin(stage)
        return stage

    def _families(self, stage: Stage, select: Callable[..., list[Individual]]) -> list[tuple[Individual, ...]]:
        """Return the parents of each offspring."""
        if not self.population:
            return [*zip(stage.starts), *[()] * (stage.population_size - len(stage.starts))]
        parents = select(self.population, 2 * stage.population_size, rng=self.rng)
        return list(zip(parents[::2], parents[1::2], strict=True))

    def _breed(self, tasks: list[Task], breed_all: BreedAll, deadline: float) -> None:
        evaluations, born = self.evaluations, len(self.offspring)
        try:
            for task, child in zip(tasks, breed_all(tasks), strict=False):
                self.evaluations += 1
                if child is not None:
                    child.born, child.parents = self.generation, task.parents if self.population else ()
                    self.offspring.append(child)
                    if not self.history or child.fit.training_error < self.history[-1][1]:
                        self.history.append((self.evaluations, child.fit.training_error))
                if time.monotonic() > deadline:
                    break
        finally:
            del self.tasks[: self.evaluations - evaluations]
            self.archive = pareto_front([*self.archive, *islice(self.offspring, born, None)])

    def _end_generation(self, loss: float, stage: Stage) -> None:
        for child in self.offspring:
            child.parents = ()
        self.offspring, self.generation, self.stalled = [], self.generation + 1, self.stalled + 1
        if loss < self.least_loss - stage.least_progress:
            self.least_loss, self.stalled = loss, 0


def pareto_front(individuals: list[Individual]) -> list[Individual]:
    """Return those that no other equals or beats on both the error and the second objective, simplest first."""
    front, best = [], -math.inf
    for individual in sorted(individuals, key=lambda each: each.fitness.wvalues[:2][::-1], reverse=True):
        if individual.fitness.wvalues[0] > best:
            front.append(individual)
            best = individual.fitness.wvalues[0]
    return front

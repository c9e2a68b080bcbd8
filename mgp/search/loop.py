"""The one (μ + λ) loop, whose steps come from a toolbox."""

import math
import time
from collections.abc import Callable, Iterator
from random import Random

from mgp.operators.convention import seeded
from mgp.program.individual import Individual
from mgp.search.breeder import Task
from mgp.search.method import Setup, Stage, Standing

BreedAll = Callable[[list[Task]], Iterator[Individual | None]]


class Search:
    """The state of a search, which is whole after every generation and usable after an interrupt."""

    def __init__(self, seed: int) -> None:
        self.rng = Random(seed)
        self.archive: list[Individual] = []
        self.evaluations = 0
        self.stages: list[str] = []
        self._begin(None)

    def _begin(self, stage: Stage | None) -> None:
        self.stage = stage
        self.population: list[Individual] = []
        self.evaluations_before, self.generation, self.stalled, self.least_loss = self.evaluations, 0, 0, math.inf

    def evolve(self, setup: Setup, breed_all: BreedAll, deadline: float) -> Iterator[list[Individual]]:
        """Yield each generation until the budget or the stages run out, or `time.monotonic` passes the deadline."""
        toolbox, rng = setup.toolbox, self.rng
        select, survive, progress = map(seeded, (toolbox.select, toolbox.survive, toolbox.progress))
        while self.evaluations < setup.max_evaluations:
            stage = self.stage
            if stage is None or self.stalled >= stage.patience or self._left_of(stage) <= 0:
                stage = setup.next_stage(Standing(self.stages, self.archive, setup.max_evaluations - self.evaluations))
                if stage is None:
                    return
                self.stages.append(stage.name)
                self.evaluations += stage.spent
                self._begin(stage)
            left = min(self._left_of(stage), setup.max_evaluations - self.evaluations)
            families = self._families(stage, select)[:left]
            offspring = self._breed(
                [Task(each, rng.getrandbits(64), stage.limits) for each in families], breed_all, deadline
            )
            if candidates := self.population + offspring:
                self.population = list(survive(candidates, min(stage.population_size, len(candidates)), rng=rng))
            self._note_progress(progress(self.population, rng=rng) if candidates else math.inf, stage.least_progress)
            for child in offspring:
                child.parents = ()
            self.generation += 1
            yield self.population
            if time.monotonic() > deadline:
                return

    def _left_of(self, stage: Stage) -> int:
        return self.evaluations_before + stage.max_evaluations - self.evaluations

    def _families(self, stage: Stage, select: Callable[..., list[Individual]]) -> list[tuple[Individual, ...]]:
        """Return the parents of each offspring."""
        if not self.population:
            return [(Individual(trees),) for trees in stage.starts] + [()] * (stage.population_size - len(stage.starts))
        parents = select(self.population, 2 * stage.population_size, rng=self.rng)
        return list(zip(parents[::2], parents[1::2], strict=True))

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

"""The unit of work: from parents and a seed to one scored offspring."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mgp.operators.convention import child_maker, seeded
from mgp.program.individual import Individual, Limits
from mgp.search.method import Setup


class Task(NamedTuple):
    """Two parents are varied; one is scored as it is; with none, a random individual is made."""

    parents: tuple[Individual, ...]
    seed: int
    limits: Limits


class Breeder:
    """Varies and evaluates. The two go together because the semantic operators need the parents' columns."""

    def __init__(self, setup: Setup) -> None:
        toolbox = setup.toolbox
        self._crossover_rate = setup.crossover_rate
        self._mate, self._mutate = child_maker(toolbox.mate), child_maker(toolbox.mutate)
        self._individual, self._tune, self._evaluate = map(seeded, (toolbox.individual, toolbox.tune, toolbox.evaluate))
        self._rng = setup.generator()

    def breed(self, task: Task) -> Individual | None:
        """Return the offspring, or None if it is discarded. The result depends on the task alone."""
        rng = self._rng
        rng.seed(task.seed)
        parent = None
        if len(task.parents) == 2:
            parent = task.parents[0]
            mating = rng.random() < self._crossover_rate
            trees = self._mate(*task.parents, rng=rng) if mating else self._mutate(parent, rng=rng)
        else:
            trees = task.parents[0] if task.parents else self._individual(rng=rng)
        child = self._tune(trees, parent, rng=rng) if task.limits.admit(trees) else None
        if child is None or child.fit.size > task.limits.max_size:
            return None
        child.fitness.values = self._evaluate(child, rng=rng)
        return child

    def breed_all(self, tasks: Iterable[Task]) -> Iterator[Individual | None]:
        return map(self.breed, tasks)

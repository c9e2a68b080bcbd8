"""Searches that run side by side on one problem, and exchange their best individuals between epochs.

An epoch is a number of evaluations, and each island has its own seed, so where and when they run changes nothing.
"""

import copy
import math
import time
from collections.abc import Iterator

from mgp.program.individual import Individual
from mgp.search.loop import Search, pareto_front
from mgp.search.method import Setup
from mgp.search.parallel import Epoch, WorkerPool

_SEEDS_APART = 1_000_003


def islands_for(effort: float) -> int:
    """Split an effort about evenly between more islands and longer runs. A power of two suits most machines."""
    return 2 ** max(0, math.ceil(math.log2(effort) / 2))


class Islands:
    """The state of one phase. Like a `Search`, it can stop anywhere, be pickled, and go on as if it had not stopped."""

    def __init__(self, seed: int, count: int) -> None:
        self.searches = [Search(seed + island * _SEEDS_APART, island) for island in range(count)]
        self._before_epoch = [0] * count  # Each island's evaluations

    @property
    def evaluations(self) -> int:
        return sum(search.evaluations for search in self.searches)

    @property
    def archive(self) -> list[Individual]:
        return pareto_front([member for search in self.searches for member in search.archive])

    @property
    def improvements(self) -> list[tuple[int, float]]:
        """Each fall in an island's least training error, after the evaluations that all had made if they kept pace."""
        falls = sorted(fall for search in self.searches for fall in search.history)
        return [(sum(min(at, search.evaluations) for search in self.searches), error) for at, error in falls]

    def evolve(self, setup: Setup, workers: WorkerPool, budget: float, deadline: float) -> Iterator[object]:
        """Yield now and then, until all islands have ended, their shared `budget` is spent or the deadline passes."""
        if len(self.searches) == 1:
            alone = setup._replace(max_evaluations=int(min(setup.max_evaluations, budget)))
            yield from self.searches[0].evolve(alone, workers.breed_all, deadline)
            return
        while True:
            ends = [at + setup.migration_interval for at in self._before_epoch]
            yield from self._run_to([min(end, setup.max_evaluations) for end in ends], workers, budget, deadline)
            have_ended = all(search.evaluations < end for search, end in zip(self.searches, ends, strict=True))
            if have_ended or self.evaluations >= budget or time.monotonic() > deadline:
                return
            if not setup.merge:
                self._exchange(setup.migrants_breed)
            self._before_epoch = [search.evaluations for search in self.searches]

    def _run_to(self, ends: list[int], workers: WorkerPool, budget: float, deadline: float) -> Iterator[None]:
        """Bring each island to its end of the epoch. What an island that stops early leaves goes to the later ones."""
        running = dict(enumerate(ends))
        while time.monotonic() <= deadline and (epochs := self._allot(running, budget)):
            for search in workers.evolve_all(epochs, deadline):
                self.searches[search.island] = search
                yield
            for search, evaluations in epochs:
                if self.searches[search.island].evaluations < evaluations:
                    del running[search.island]

    def _allot(self, ends: dict[int, int], budget: float) -> list[Epoch]:
        """Serve the islands in order, so that a larger budget only adds to the work of a smaller one."""
        epochs, left = [], budget - self.evaluations
        for island, end in ends.items():
            search = self.searches[island]
            if (evaluations := int(min(end - search.evaluations, left))) > 0:
                epochs.append(Epoch(search, search.evaluations + evaluations))
                left -= evaluations
        return epochs

    def _exchange(self, to_breed: bool) -> None:
        """Give each island the members of the common front that it lacks."""
        front = self.archive
        for search in self.searches:
            own = {member.fitness.wvalues for member in search.archive}
            search.take_in([_migrant(each, search) for each in front if each.fitness.wvalues not in own], to_breed)


def _migrant(individual: Individual, host: Search) -> Individual:
    """Return a copy, since a search marks its individuals, and no other island may see those marks."""
    migrant = copy.copy(individual)
    migrant.born, migrant.parents = host.generation, ()
    return migrant

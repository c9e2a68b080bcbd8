"""Breed here or on Ray actors, whichever is quicker. Each task has its own seed, so the offspring are the same."""

import pickle
import time
from collections.abc import Callable, Iterator
from typing import Self

from mgp.cluster import Workers
from mgp.cluster.session import is_connected
from mgp.program.individual import Individual
from mgp.search.breeder import Breeder, Task
from mgp.search.method import Setup
from mgp.threads import one_thread

# Workers are started once the fit has run here for about as long as starting them takes. A fit that ends just then is
# at worst twice as slow, and a short one never pays.
SECONDS_BEFORE_ACTORS, SECONDS_BEFORE_RAY = 1.0, 5.0
LEAST_SECONDS_PER_TASK = 5e-4  # A quicker task takes about as long to send as to do.
_BATCH_SECONDS = 0.2

# The position of its first task, and the tasks. They travel as one pickle, since Ray handles each small array slowly.
Batch = tuple[int, bytes]


def _make_worker(set_up: Callable[[], Setup]) -> Callable[[Batch], bytes]:
    with one_thread():
        breeder = Breeder(set_up())
    return lambda batch: pickle.dumps(list(breeder.breed_all(pickle.loads(batch[1]))))


class WorkerPool:
    """Hands tasks to up to `n_jobs` actors, which serve one phase after another."""

    def __init__(self, n_jobs: int) -> None:
        self._n_jobs = n_jobs
        self._workers: Workers | None = None

    def begin(self, setup: Setup, set_up: Callable[[], Setup]) -> None:
        """Turn to a phase. Each actor that it needs calls `set_up` for a toolbox and columns of its own."""
        self._breeder, self._set_up, self._is_prepared = Breeder(setup), set_up, False
        self._seconds, self._tasks = 0.0, 0  # Spent and done here

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._workers:
            self._workers.close()

    def breed_all(self, tasks: list[Task]) -> Iterator[Individual | None]:
        """Yield the offspring in the order of their tasks."""
        if self._n_jobs == 1:
            return self._breeder.breed_all(tasks)
        return self._breed_anywhere(tasks)

    def _breed_anywhere(self, tasks: list[Task]) -> Iterator[Individual | None]:
        for position, task in enumerate(tasks):
            if workers := self._started_workers():
                yield from self._breed_on(workers, tasks[position:])
                return
            start = time.perf_counter()
            child = self._breeder.breed(task)
            self._seconds, self._tasks = self._seconds + time.perf_counter() - start, self._tasks + 1
            yield child

    def _started_workers(self) -> Workers | None:
        if not (self._workers and self._is_prepared):
            wait = SECONDS_BEFORE_ACTORS if is_connected() else SECONDS_BEFORE_RAY
            if self._seconds <= max(wait, LEAST_SECONDS_PER_TASK * self._tasks):
                return None
            if self._workers:
                self._workers.prepare_again((self._set_up,))
            else:
                self._workers = Workers(_make_worker, (self._set_up,), self._n_jobs)
            self._is_prepared = True
        return self._workers if self._workers.any_started() else None

    def _breed_on(self, workers: Workers, tasks: list[Task]) -> Iterator[Individual | None]:
        finished, position = {}, 0
        for (start, _), offspring in workers.run(self._batches(tasks, workers.count)):
            finished[start] = pickle.loads(offspring)
            while position in finished:
                offspring = finished.pop(position)
                position += len(offspring)
                yield from offspring

    def _batches(self, tasks: list[Task], workers: int) -> Iterator[Batch]:
        """Cut the tasks into batches that shrink towards the end, so that the actors finish together."""
        start, most = 0, _BATCH_SECONDS * self._tasks / self._seconds
        while start < len(tasks):
            size = int(max(1, most / 16, min(most, (len(tasks) - start) / (2 * workers))))
            yield start, pickle.dumps(tasks[start : start + size])
            start += size

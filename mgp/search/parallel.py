"""Share a search's work between this process and Ray actors. The result does not depend on who does what."""

import pickle
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

from mgp.cluster import Workers
from mgp.cluster.session import cpu_count, is_connected
from mgp.program.individual import Individual
from mgp.search.breeder import Breeder, Task
from mgp.search.loop import Search
from mgp.search.method import Setup
from mgp.threads import one_thread

# Actors are started once the fit has run here for about as long as starting them takes. A fit that ends just then is
# at worst twice as slow, and a short one never pays.
SECONDS_BEFORE_ACTORS, SECONDS_BEFORE_RAY = 1.0, 5.0
LEAST_SECONDS_PER_TASK = 5e-4  # A quicker task takes about as long to send as to do.
_EVIDENT = 5  # They start this many times sooner if the budget promises this many times more work.
_BATCH_SECONDS = 0.2


class Epoch(NamedTuple):
    """An island's work between two exchanges."""

    search: Search
    until: int  # The evaluations that it will then have made


class _Batch(NamedTuple):
    places: list[int]
    call: bytes  # A method of `_Worker` with its arguments. It is one pickle, since Ray handles small arrays slowly.


class _Worker:
    """One process's toolbox and columns for a phase."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.breeder = setup, Breeder(setup)

    def __call__(self, batch: _Batch) -> bytes:
        return pickle.dumps(pickle.loads(batch.call)(self))

    def breed(self, tasks: list[Task]) -> list[Individual | None]:
        return list(self.breeder.breed_all(tasks))

    def evolve(self, epoch: Epoch, deadline: float) -> Iterator[object]:
        if time.monotonic() <= deadline:
            setup = self.setup._replace(max_evaluations=epoch.until)
            yield from epoch.search.evolve(setup, self.breeder.breed_all, deadline)

    def finish(self, epoch: Epoch, seconds: float) -> list[Search]:
        """Run a whole epoch. It takes `seconds`, since a deadline means nothing on another machine's clock."""
        deque(self.evolve(epoch, time.monotonic() + seconds), maxlen=0)
        return [epoch.search]


def _make_worker(set_up: Callable[[], Setup]) -> _Worker:
    with one_thread():
        return _Worker(set_up())


class WorkerPool:
    """This process and up to `n_jobs` - 1 actors, which serve one phase after another."""

    def __init__(self, n_jobs: int) -> None:
        self._n_jobs, self._created = n_jobs, time.perf_counter()
        self._actors: Workers | None = None

    def begin(self, setup: Setup, set_up: Callable[[], Setup], islands: int) -> None:
        """Turn to a phase. Each actor that it needs calls `set_up` for a toolbox and columns of its own."""
        self._here, self._set_up, self._islands, self._is_prepared = _Worker(setup), set_up, islands, False
        self._seconds, self._tasks = 0.0, 0  # Spent on single tasks here, and their number

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._actors:
            self._actors.close()

    def breed_all(self, tasks: list[Task]) -> Iterator[Individual | None]:
        """Yield the offspring in the order of their tasks."""
        return self._here.breeder.breed_all(tasks) if self._n_jobs == 1 else self._breed_anywhere(tasks)

    def evolve_all(self, epochs: Sequence[Epoch], deadline: float) -> Iterator[Search]:
        """Yield an island whenever it has moved on. One that comes back from an actor is a new object."""

        def here(place: int) -> Iterator[Search]:
            return (epochs[place].search for _ in self._here.evolve(epochs[place], deadline))

        def batch(queue: deque[int]) -> _Batch:
            place = queue.popleft()
            call = partial(_Worker.finish, epoch=epochs[place], seconds=deadline - time.monotonic())
            return _Batch([place], pickle.dumps(call))

        return (search for _, search in self._share(len(epochs), here, batch))

    def _breed_anywhere(self, tasks: list[Task]) -> Iterator[Individual | None]:
        def here(place: int) -> Iterator[Individual | None]:
            start = time.perf_counter()
            child = self._here.breeder.breed(tasks[place])
            self._seconds, self._tasks = self._seconds + time.perf_counter() - start, self._tasks + 1
            yield child

        def batch(queue: deque[int]) -> _Batch:
            places = [queue.popleft() for _ in range(self._batch_size(len(queue)))]
            return _Batch(places, pickle.dumps(partial(_Worker.breed, tasks=[tasks[place] for place in places])))

        finished, position = {}, 0
        for place, child in self._share(len(tasks), here, batch):
            finished[place] = child
            while position in finished:
                yield finished.pop(position)
                position += 1

    def _batch_size(self, left: int) -> int:
        """Batches shrink towards the end of a generation, so that all workers finish together."""
        most, workers = _BATCH_SECONDS * self._tasks / self._seconds, 1 + (self._actors.count if self._actors else 0)
        return int(min(left, max(1, most / 16, min(most, left / (2 * workers)))))

    def _share(
        self, count: int, here: Callable[[int], Iterator[Any]], batch: Callable[[deque[int]], _Batch]
    ) -> Iterator[tuple[int, Any]]:
        """Yield the place of each job with its results. Between its own steps, this process serves the actors."""
        queue = deque(range(count))

        def serve(wait: bool) -> Iterator[tuple[int, Any]]:
            if actors := self._prepared_actors():
                for done, results in actors.poll(iter(lambda: batch(queue) if queue else None, None), wait):
                    yield from zip(done.places, pickle.loads(results), strict=True)
                queue.extendleft(place for lost in actors.take_back() for place in lost.places)

        yield from serve(wait=False)
        while queue or (self._is_prepared and self._actors and self._actors.has_work):
            if not queue:
                yield from serve(wait=True)
                continue
            for result in here(place := queue.popleft()):
                yield place, result
                yield from serve(wait=False)

    def _prepared_actors(self) -> Workers | None:
        if not self._is_prepared and self._n_jobs != 1 and self._would_gain():
            if self._actors:
                self._actors.prepare_again((self._set_up,))
            else:
                workers = self._n_jobs if self._n_jobs > 0 else cpu_count()
                useful = min(workers, self._islands) if self._islands > 1 else workers
                self._actors = Workers(_make_worker, (self._set_up,), max(1, useful - 1))
            self._is_prepared = True
        return self._actors if self._is_prepared else None

    def _would_gain(self) -> bool:
        wait = SECONDS_BEFORE_ACTORS if is_connected() else SECONDS_BEFORE_RAY
        if self._islands > 1:  # What one island has taken so far, each of the others will take too.
            return (time.perf_counter() - self._created) * self._islands > wait
        if self._seconds <= LEAST_SECONDS_PER_TASK * self._tasks:
            return False
        budget = self._here.setup.max_evaluations
        is_long = budget < sys.maxsize and self._seconds / self._tasks * budget > _EVIDENT * wait
        return self._seconds > (wait / _EVIDENT if is_long else wait)

"""A pool of actors that hold their data, take one batch at a time, and are replaced when they die."""

import gc
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple, Self

from mgp.cluster.modules import install, own_modules
from mgp.cluster.session import ClusterError, connect, cpu_count

_MOST_DEATHS = 4  # A batch that has killed this many actors is taken to be the cause.
_POLL_SECONDS = 1.0


def capacity_timeout() -> float:
    """Return the seconds to wait with no worker at all, which must cover a cloud node's start where one is needed."""
    return float(os.environ.get("MGP_CAPACITY_TIMEOUT", 60))


def no_capacity() -> ClusterError:
    return ClusterError(
        f"The Ray cluster had no free CPU for {capacity_timeout():g} seconds. "
        "Add a node or end other jobs, or set MGP_CAPACITY_TIMEOUT to wait longer."
    )


class _Actor:
    def __init__(self, modules: dict) -> None:
        install(modules)  # Before `prepare`, whose arguments need them to be unpickled

    def prepare(self, make_worker: Callable[..., Callable[[Any], Any]], arguments: tuple) -> None:
        self._work = make_worker(*arguments)
        gc.freeze()  # Otherwise every full collection walks all that the libraries have imported.

    def work(self, batch: Any) -> Any:
        return self._work(batch)


class _Job(NamedTuple):
    batch: Any
    deaths: int = 0


class Workers:
    """Up to `count` actors, each holding ``make_worker(*arguments)``; -1 asks for one on every CPU of the cluster.

    The arguments go to the object store once. Work goes only to actors that have started, so asking for more than the
    cluster can hold blocks nothing, and the rest are what makes an autoscaling cluster grow.
    """

    def __init__(self, make_worker: Callable[..., Callable[[Any], Any]], arguments: tuple, count: int) -> None:
        self._ray = ray = connect()
        self._actor_class = ray.remote(num_cpus=1)(_Actor)
        self._recipe = (ray.put(make_worker), ray.put(arguments))
        self._modules = ray.put(own_modules())
        self._idle: list[Any] = []
        self._starting: dict[Any, Any] = {}
        self._busy: dict[Any, tuple[Any, _Job]] = {}
        self._waiting: deque[_Job] = deque()
        self._failed_starts = 0
        self.count = count if count > 0 else cpu_count()
        for _ in range(self.count):
            self._start_actor()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the actors. Ray itself is left running."""
        for actor in self._actors():
            self._ray.kill(actor)
        self._idle, self._starting, self._busy = [], {}, {}

    def prepare_again(self, arguments: tuple) -> None:
        """Have the same actors make their workers from other arguments, which spares starting new ones."""
        actors = self._actors()
        self._recipe = (self._recipe[0], self._ray.put(arguments))
        self._idle, self._busy = [], {}
        self._starting = {actor.prepare.remote(*self._recipe): actor for actor in actors}

    def _actors(self) -> list[Any]:
        return [*self._idle, *self._starting.values(), *(actor for actor, _ in self._busy.values())]

    @property
    def has_work(self) -> bool:
        return bool(self._waiting or self._busy)

    def run(self, batches: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
        """Yield each batch with its result, once, in order of finishing. Batches are drawn as actors come free."""
        fresh, last_staffed = iter(batches), time.monotonic()
        while True:
            if not self.has_work:
                self._waiting.extend(map(_Job, islice(fresh, 1)))
            if not self.has_work:
                return
            if self._busy or self._idle:
                last_staffed = time.monotonic()
            elif time.monotonic() - last_staffed > capacity_timeout():
                raise no_capacity()
            yield from self.poll(fresh, wait=True)

    def poll(self, batches: Iterator[Any], wait: bool) -> Iterator[tuple[Any, Any]]:
        """Hand batches to the idle actors, and yield one that has finished, if any has, with its result."""
        self._dispatch(batches)
        for reference in self._ray.wait([*self._busy, *self._starting], timeout=_POLL_SECONDS * wait)[0]:
            if reference in self._starting:
                self._welcome(reference)
            else:
                yield from self._collect(reference, batches)

    def take_back(self) -> list[Any]:
        """Return the batches whose actors have died, for a caller that can do them itself."""
        lost, self._waiting = self._waiting, deque()
        return [job.batch for job in lost]

    def _dispatch(self, batches: Iterator[Any]) -> None:
        while self._idle and (job := self._waiting.popleft() if self._waiting else next(map(_Job, batches), None)):
            actor = self._idle.pop()
            self._busy[actor.work.remote(job.batch)] = actor, job

    def _collect(self, reference: Any, batches: Iterator[Any]) -> Iterator[tuple[Any, Any]]:
        actor, job = self._busy[reference]
        try:
            result = self._get(reference)
        except self._ray.exceptions.RayError as death:
            del self._busy[reference]
            self._ray.kill(actor)
            if job.deaths + 1 == _MOST_DEATHS:
                raise ClusterError(
                    f"{_MOST_DEATHS} workers died on the same batch of work. The last: {death}"
                ) from None
            self._waiting.append(_Job(job.batch, job.deaths + 1))
            self._start_actor()
            return
        self._idle.append(self._busy.pop(reference)[0])
        self._dispatch(batches)  # The actor works on while the caller handles the result.
        yield job.batch, result

    def _start_actor(self) -> None:
        actor = self._actor_class.remote(self._modules)
        self._starting[actor.prepare.remote(*self._recipe)] = actor

    def _welcome(self, reference: Any) -> None:
        try:
            self._get(reference)
        except self._ray.exceptions.RayError as death:
            self._ray.kill(self._starting.pop(reference))
            self._failed_starts += 1
            if self._failed_starts > _MOST_DEATHS * self.count:
                raise ClusterError(f"Workers keep dying as they start. The last: {death}") from None
            self._start_actor()
        else:
            self._idle.append(self._starting.pop(reference))
            self._failed_starts = 0

    def _get(self, reference: Any) -> Any:
        """Return a result. What the work itself raised is raised as it was, so that a `RayError` means a death."""
        try:
            return self._ray.get(reference)
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from error

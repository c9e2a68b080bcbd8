"""Make a fit that is far too small for actors use them all the same."""

from mgp.cluster import Workers
from mgp.search import parallel


def poll_once_started(workers, batches, wait, poll=Workers.poll):
    while workers._starting:
        yield from poll(workers, iter(()), wait=True)
    yield from poll(workers, batches, wait=wait and workers.has_work)


def use_actors_at_once(patch):
    for name in ("SECONDS_BEFORE_RAY", "SECONDS_BEFORE_ACTORS", "LEAST_SECONDS_PER_TASK"):
        patch(parallel, name, 0)
    patch(Workers, "poll", poll_once_started)

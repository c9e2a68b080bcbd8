"""What Ray buys: a study, a large fit and islands on one worker and on two, and what limits more workers."""

import argparse
import pickle
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
from sklearn.datasets import make_friedman1

from benchmarks.protocol import read_set
from mgp import FeatRegressor, Study
from mgp.baselines import paper_systems
from mgp.cluster import connect
from mgp.search.islands import islands_for
from mgp.search.parallel import Epoch, WorkerPool
from mgp.studies.paper import boolean_problems, rational_problems

ANSWER = SimpleNamespace(success=True, nbrf=0.5, evaluations=50_000)


@dataclass(frozen=True)
class Instant:
    def run(self, problem: object, seed: int) -> SimpleNamespace:
        return ANSWER


def compare(name: str, job: Callable[[int], object]) -> None:
    """Time a job by the clock on the wall. The actors' start is included, and Ray's is given apart."""
    start = time.perf_counter()
    connect()
    if (ray_start := time.perf_counter() - start) > 0.1:
        print(f"Ray started in {ray_start:.1f} s")
    seconds, results = [], []
    for n_jobs in (1, 2):
        start = time.perf_counter()
        results.append(job(n_jobs))
        seconds.append(time.perf_counter() - start)
    print(
        f"{name}: {seconds[0]:.2f} s alone, {seconds[1]:.2f} s on two workers, {seconds[0] / seconds[1]:.2f} times, "
        f"with {'the same' if results[0] == results[1] else 'ANOTHER'} result"
    )


def study(options: argparse.Namespace) -> None:
    folder, problems = options.folder, boolean_problems(50) | rational_problems(50)
    Study(folder / "warm.db", paper_systems(), boolean_problems(1) | rational_problems(1)).compute()
    compare("Study", lambda n_jobs: Study(folder / f"{n_jobs}.db", paper_systems(), problems).compute(n_jobs))
    seconds = Study(folder / "1.db", paper_systems(), problems).results(seconds=True).seconds.mean()
    print(f"A run of the paper's study takes {seconds:.3f} CPU seconds on average")


def paper(options: argparse.Namespace) -> None:
    X, y = make_friedman1(100_000, noise=1, random_state=0)
    make = partial(FeatRegressor.from_paper, random_state=0)
    make(max_evaluations=600).fit(X[:300], y[:300])
    compare("from_paper, 100,000 rows", lambda n_jobs: make(n_jobs=n_jobs, max_evaluations=15_000).fit(X, y).front_)


def islands(options: argparse.Namespace) -> None:
    X, y = read_set(options.table)
    FeatRegressor(effort=0.02).fit(X, y)
    compare(f"Effort {options.effort:g}", lambda n_jobs: _on_islands(options, n_jobs).fit(X, y).front_)


def _on_islands(options: argparse.Namespace, n_jobs: int) -> FeatRegressor:
    return FeatRegressor(effort=options.effort, max_evaluations=options.max_evaluations, n_jobs=n_jobs, random_state=0)


def forecast(options: argparse.Namespace) -> None:
    """Estimate the gain from more workers, out of the CPU time that each island's epochs take in one process."""
    X, y = read_set(options.table)
    FeatRegressor(effort=0.02).fit(X, y)
    actor_start, rounds = time.process_time(), []  # An actor imports and loads what this process has by now.

    def timed(pool: WorkerPool, epochs: list[Epoch], deadline: float, run=WorkerPool.evolve_all) -> Iterator:
        rounds.append([])
        for epoch in epochs:
            start = time.process_time()
            yield from run(pool, [epoch], deadline)
            evolved = time.process_time()
            pickle.loads(pickle.dumps(epoch))
            rounds[-1].append((evolved - start, time.process_time() - evolved))

    with patch.object(WorkerPool, "evolve_all", timed):
        _on_islands(options, 1).fit(X, y)
    work, sending = np.concatenate(rounds).sum(axis=0)
    serial = time.process_time() - actor_start - work - sending
    print(
        f"{work:.1f} s on islands, in {len(rounds)} epochs, and {serial:.1f} s outside them. Pickling every epoch "
        f"takes {sending:.1f} s at each end, and an actor's start {actor_start:.1f} s."
    )
    for workers in 2 ** np.arange(1, islands_for(options.effort).bit_length()):
        seconds = serial + actor_start * (1 - 1 / workers) + sum(_makespan(each, workers) for each in rounds)
        print(f"Estimate for {workers} workers: {(work + serial) / seconds:.2f} times faster")


def _makespan(epochs: list[tuple[float, float]], workers: int) -> float:
    """The first worker to be free takes the next epoch. The driver is one, and also pickles for all the others."""
    busy = np.zeros(workers)
    for work, sending in epochs:
        worker = int(busy.argmin())
        busy[worker] += work
        if worker:
            busy[[0, worker]] += sending
    return float(busy.max())


def driver(options: argparse.Namespace) -> None:
    folder = options.folder
    connect()
    for runs in (100, 1000):
        many = Study(folder / f"driver-{runs}.db", {"instant": Instant()}, boolean_problems(1000), runs)
        start, cpu = time.perf_counter(), time.process_time()
        count = many.compute(n_jobs=2)
        print(
            f"{count:,} results: {count / (time.perf_counter() - start):,.0f} a second, "
            f"{count / (time.process_time() - cpu):,.0f} a driver CPU second, "
            f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
        )
    with patch("mgp.studies.study.MOST_RUNS_IN_A_BATCH", 1):
        cpu = time.process_time()
        count = Study(folder / "single.db", {"instant": Instant()}, boolean_problems(1), 3000).compute(n_jobs=2)
    print(f"A batch costs the driver {1000 * (time.process_time() - cpu) / count:.2f} ms of CPU")


def main() -> None:
    parts = {part.__name__: part for part in (forecast, driver, study, paper, islands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", type=Path, help="for islands and forecast; its label is the column 'target'")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--effort", type=float, default=32.0)
    parser.add_argument("--max-evaluations", type=int, help="cuts the fit on islands short")
    options = parser.parse_args()
    if not options.table and {"forecast", "islands"} & set(options.parts):
        parser.error("islands and forecast need --table")
    with tempfile.TemporaryDirectory() as folder:
        options.folder = Path(folder)
        for name in (name for name in parts if name in options.parts):  # `forecast` needs a fresh process.
            parts[name](options)


if __name__ == "__main__":
    main()

"""What Ray buys: a study and a large fit on one worker and on two, and how many results one driver can take."""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from sklearn.datasets import make_friedman1

from mgp import FeatRegressor, Study
from mgp.baselines import paper_systems
from mgp.cluster import connect
from mgp.studies.paper import boolean_problems, rational_problems

ANSWER = SimpleNamespace(success=True, nbrf=0.5, evaluations=50_000)


@dataclass(frozen=True)
class Instant:
    def run(self, problem: object, seed: int) -> SimpleNamespace:
        return ANSWER


def compare(name: str, job: Callable[[int], object]) -> None:
    """Time a job by the clock on the wall, with the actors' start included."""
    seconds = []
    for n_jobs in (1, 2):
        start = time.perf_counter()
        job(n_jobs)
        seconds.append(time.perf_counter() - start)
    print(f"{name}: {seconds[0]:.2f} s alone, {seconds[1]:.2f} s on two workers, {seconds[0] / seconds[1]:.2f} times")


def study(folder: Path) -> None:
    problems = boolean_problems(50) | rational_problems(50)
    Study(folder / "warm.db", paper_systems(), boolean_problems(1) | rational_problems(1)).compute()
    compare("Study", lambda n_jobs: Study(folder / f"{n_jobs}.db", paper_systems(), problems).compute(n_jobs))
    seconds = Study(folder / "1.db", paper_systems(), problems).results(seconds=True).seconds.mean()
    print(f"A run of the paper's study takes {seconds:.3f} CPU seconds on average")


def fit(folder: Path) -> None:
    large, small = (make_friedman1(rows, noise=1, random_state=0) for rows in (100_000, 300))
    FeatRegressor.from_paper(max_evaluations=600).fit(*small)
    FeatRegressor(max_evaluations=600).fit(*small)
    compare("Small fit", lambda n_jobs: FeatRegressor(n_jobs=n_jobs, random_state=0).fit(*small))
    settings = {"max_evaluations": 15_000, "random_state": 0}
    compare("Large fit", lambda n_jobs: FeatRegressor.from_paper(n_jobs=n_jobs, **settings).fit(*large))


def driver(folder: Path) -> None:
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
    parts = {part.__name__: part for part in (driver, study, fit)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    names = parser.parse_args().parts
    connect()
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()

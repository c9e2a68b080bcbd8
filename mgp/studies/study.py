"""The one runner for systems × problems × independent runs."""

import hashlib
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import islice
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd
from tqdm import tqdm

from mgp.checks import check_choice, check_jobs, check_number
from mgp.cluster import Workers
from mgp.files import PLOT, check_writable, write_atomically, write_figure
from mgp.identity import identity
from mgp.problems import Problem
from mgp.studies.runs import Batch, Runner
from mgp.studies.settings import settings_of
from mgp.studies.store import Store
from mgp.tables.writing import to_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BATCH_SECONDS = 0.25  # Long beside the cost of a call, and short enough for the workers to finish together
_MOST_BATCHES_A_SECOND = 50  # With many workers the batches grow, so that the driver keeps up.
MOST_RUNS_IN_A_BATCH = 5000


class Ids(NamedTuple):
    """The file's ids of the study's systems and problems, in order."""

    systems: list[int]
    problems: list[int]


class Study:
    """Run each system `runs` times on each problem, and keep the results in the file at `path`.

    A system is a baseline, a scikit-learn regressor, or anything whose ``run(problem, seed=...)`` returns a dict or an
    object of results. A run's seed comes from `seed`, the problem's name and the run's number, so results depend
    neither on the workers nor on what else is in the study, and all regressors meet the same splits.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        systems: Mapping[str, Any],
        problems: Mapping[str, Any],
        runs: int = 1,
        seed: int = 0,
    ) -> None:
        check_number("runs", runs, Integral, 1)
        check_number("seed", seed, Integral, 0)
        for kind, named in (("systems", systems), ("problems", problems)):
            if not (isinstance(named, Mapping) and named and all(isinstance(name, str) for name in named)):
                raise ValueError(f"{kind} must be a dict from names to {kind}, with at least one")
        for name, system in systems.items():
            if isinstance(system, type) or not (hasattr(system, "run") or hasattr(system, "fit")):
                raise ValueError(f"System {name!r} must be a baseline or a scikit-learn regressor, not {system!r}")
        for name, problem in problems.items():
            if not isinstance(problem, Problem) and not all(hasattr(each, "run") for each in systems.values()):
                raise ValueError(
                    f"Problem {name!r} must be one such as RegressionProblem(X, y), for a regressor to fit it"
                )
        self.path, self.systems, self.problems = Path(path), dict(systems), dict(problems)
        self.runs, self.seed = int(runs), int(seed)
        self._computed: Ids | None = None

    def run(self, n_jobs: int = 1, verbose: bool | None = None) -> pd.DataFrame:
        """Do the runs that the file lacks, and return `results`. `n_jobs` of -1 uses every CPU of the cluster."""
        self.compute(n_jobs, verbose)
        return self.results()

    def compute(self, n_jobs: int = 1, verbose: bool | None = None) -> int:
        """Do the runs that the file lacks or that raised, in flat memory, and return their number."""
        check_jobs(n_jobs)
        with ExitStack() as stack:
            store = stack.enter_context(Store(self.path))
            ids, total = self.ids_in(store), len(self.systems) * len(self.problems) * self.runs
            self._computed = ids  # A system may keep state, and so be described differently once it has run.
            counts = [store.count_done(system, self.runs) for system in ids.systems]
            done = sum(count.get(problem, 0) for count in counts for problem in ids.problems)
            if done == total:
                return 0
            if store.is_read_only:
                raise OSError(f"{self.path} is read-only, and lacks {total - done:,} runs. Give the study a copy of it")
            sizes = [1] * len(self.systems)
            batches = self._batches(store, ids, counts, sizes)
            held = (list(self.systems.values()), list(self.problems.values()))
            if n_jobs == 1:
                runner, count = Runner(*held), 1
                finished: Iterator[tuple[Batch, list[tuple]]] = ((batch, runner(batch)) for batch in batches)
            else:
                workers = stack.enter_context(Workers(Runner, held, min(n_jobs, total - done)))
                finished, count = workers.run(batches), workers.count
            hidden = None if verbose is None else not verbose
            bar = stack.enter_context(tqdm(total=total, initial=done, unit=" runs", smoothing=0, disable=hidden))
            batch_seconds = max(_BATCH_SECONDS, count / _MOST_BATCHES_A_SECOND)
            for batch, results in finished:
                _record(batch, results, store, ids)
                sizes[batch.system] = _next_size(results, batch_seconds)
                bar.update(len(results))
        return total - done

    def results(self, seconds: bool = False, details: bool = False) -> pd.DataFrame:
        """Return a row for each of this study's runs that is in the file. Only the CPU `seconds` differ on a rerun.

        `details` adds each run's ``program`` and ``curve``, and whatever else it returned that is not a single value.
        """
        table = self._table(list(self.problems), details)
        return table if seconds else table.drop(columns="seconds")

    def against(self, baseline: str, measure: str | None = None, higher_is_better: bool | None = None) -> pd.DataFrame:
        """Test each system against `baseline` on each problem. `statistics.against_baseline` describes the table."""
        from mgp.studies.statistics import against_baseline

        return against_baseline(self.results(seconds=True), baseline, measure, higher_is_better)

    def plot_convergence(
        self, path: str | PathLike[str] | None = None, problems: Sequence[str] | None = None
    ) -> "Figure":
        """Draw each system's best error against evaluations, with a panel for each problem, and save it at `path`."""
        from mgp.studies.convergence import check_panels, plot_convergence

        names = [problems] if isinstance(problems, str) else list(dict.fromkeys(problems or self.problems))
        check_panels(len(names))
        for name in names:
            check_choice("Each of problems", name, self.problems)
        if path is not None:
            check_writable(Path(path), self.path, kind=PLOT)
        figure = plot_convergence(self._table(names, details=True))
        if path is not None:
            write_figure(Path(path), figure)
        return figure

    def _table(self, problems: list[str], details: bool) -> pd.DataFrame:
        with Store(self.path) as store:
            ids = self._computed or self.ids_in(store)
            problem_ids = dict(zip(self.problems, ids.problems, strict=True))
            table = store.table(ids.systems, [problem_ids[name] for name in problems], self.runs, details)
        for column, names in (("system", list(self.systems)), ("problem", problems)):
            table[column] = pd.Series(names).take(table[column]).array
        if len(failed := table[table.error.notna()]):
            first = "{system!r} on {problem!r}: {error}".format_map(failed.iloc[0])
            warnings.warn(
                f"{len(failed)} of {len(table)} runs raised; see the column 'error'. First, {first}", stacklevel=3
            )
        return table

    @staticmethod
    def read(path: str | PathLike[str], details: bool = False) -> pd.DataFrame:
        """Return every run in a study file, also those of systems and problems that have changed since."""
        if not Path(path).is_file():
            raise FileNotFoundError(f"There is no study file {path}")
        with Store(Path(path)) as store:
            return store.everything(details)

    def to_csv(self, path: str | PathLike[str], seconds: bool = False, programs: bool = False) -> None:
        """Write `results`. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
        check_writable(Path(path), self.path)
        table = self.results(seconds)
        if programs:
            table["program"] = self.results(details=True).get("program")
        write_atomically(path, to_csv(table).encode())

    def ids_in(self, store: Store) -> Ids:
        """Enter the systems and problems in the file, if they are new, and return their ids."""
        # The study's seed is part of what a problem is, since it decides every run on it.
        systems = {name: identity(system) for name, system in self.systems.items()}
        problems = {name: identity({"problem": problem, "seed": self.seed}) for name, problem in self.problems.items()}
        ids = Ids(store.register("systems", systems), store.register("problems", problems))
        store.describe(dict(zip(ids.systems, map(settings_of, self.systems.values()), strict=True)))
        return ids

    def _batches(self, store: Store, ids: Ids, counts: list[dict[int, int]], sizes: list[int]) -> Iterator[Batch]:
        """Yield the missing runs, each system's in batches of its current entry in `sizes`."""
        first_seeds = [hashlib.sha256(f"{self.seed} {name}".encode()).digest()[:4] for name in self.problems]

        def missing(system: int) -> Iterator[tuple[int, int, int]]:
            for position, problem in enumerate(ids.problems):
                count, first_seed = counts[system].get(problem, 0), int.from_bytes(first_seeds[position])
                if count < self.runs:
                    done = store.runs_done(ids.systems[system], problem) if count else ()
                    # An odd stride visits every 32-bit seed, and keeps one problem's seeds away from another's.
                    yield from (
                        (position, run, (first_seed + run * 0x9E3779B1) % 2**32)
                        for run in range(self.runs)
                        if run not in done
                    )

        for system in range(len(self.systems)):
            pending = missing(system)
            while runs := list(islice(pending, sizes[system])):
                yield Batch(system, runs)


def _record(batch: Batch, results: list[tuple], store: Store, ids: Ids) -> None:
    system, pairs = ids.systems[batch.system], zip(batch.runs, results, strict=True)
    store.add((system, ids.problems[problem], run, seed, *result) for (problem, run, seed), result in pairs)
    store.commit()


def _next_size(results: list[tuple], seconds: float) -> int:
    """Return how many such runs fill the seconds. One quick batch may be luck, so sizes grow by doubling."""
    fitting = seconds * len(results) / (sum(result[-1] for result in results) + 1e-9)
    return int(max(1, min(fitting, 2 * len(results), MOST_RUNS_IN_A_BATCH)))

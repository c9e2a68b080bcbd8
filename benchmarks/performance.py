"""Extend the recorded runs of the 2013 paper's studies, and report on the models: ``python -m benchmarks.performance``.

With --runs it first does the runs that the record lacks, and refits the shipped models. It can be stopped at any time.
"""

import argparse
import warnings
from collections import defaultdict
from pathlib import Path

from benchmarks import performance_tables as tables
from benchmarks import performance_uses as uses
from benchmarks.performance_data import CLASSES, NEED_DATA, PAPERS, SHIPPED, load_bench
from mgp import Study
from mgp.baselines import AR
from mgp.performance import UnfamiliarProblemWarning
from mgp.performance.record import extend_scores
from mgp.performance.scores import DATA
from mgp.threads import one_thread


def ship(bench):
    """Refit the models of ``mgp advise``. They never see a validation problem."""
    uses.trained(bench).save(DATA / f"{bench.kind}-advisor.npz")


PARTS = {
    "table": tables.table,
    "targets": tables.targets,
    "many-runs": tables.many_runs,
    "training-runs": tables.training_runs,
    "distances": tables.distances,
    "gates": tables.gates,
    "landmarks": tables.landmarks,
    "per-day": tables.per_day,
    "feat": tables.feat,
    "choice": uses.choice,
    "shipped": uses.shipped,
    "cost": uses.cost,
    "pictures": uses.pictures,
    "ship": ship,
}


def extend(bench, options):
    systems = {name: bench.systems[name] for name in options.systems or bench.systems}
    problems = dict(list(bench.problems.items())[options.first : options.problems])
    options.scratch.mkdir(parents=True, exist_ok=True)
    by_runs, new = defaultdict(dict), 0
    for name, system in systems.items():
        by_runs[1 if isinstance(system, AR) else options.runs][name] = system  # Nothing in AR is random.
    for runs, chosen in by_runs.items():
        study = Study(options.scratch / f"{bench.kind}.db", chosen, problems, runs)
        new += extend_scores(bench.path, study, options.jobs)
    print(f"{bench.kind}: {new:,} new runs")
    if bench.kind in SHIPPED:
        ship(bench)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", nargs="*", choices=PARTS, default=["table", "targets"])
    parser.add_argument("--classes", nargs="+", choices=CLASSES, default=PAPERS)
    parser.add_argument(
        "--data",
        type=Path,
        help="wind: a folder of GSOD files; curves: a file of one a line; real: the folder of tables/, regression/",
    )
    parser.add_argument("--runs", type=int, help="of each system on each problem; the paper has 100, and 10 for wind")
    parser.add_argument("--systems", nargs="+", metavar="NAME", help="run only these")
    parser.add_argument("--first", type=int, default=0, help="run only from this problem on")
    parser.add_argument("--problems", type=int, help="run only up to this problem")
    parser.add_argument("--jobs", type=int, default=-1, help="Ray workers; 1 runs without Ray")
    parser.add_argument("--scratch", type=Path, default=Path("build/performance"), help="for the study files")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UnfamiliarProblemWarning)  # Every problem is scored, and "choice" counts these.
    for kind in options.classes:
        if kind in NEED_DATA and not options.data:
            parser.error(f"{kind} needs --data")
        bench = load_bench(kind, options.data)
        if unknown := set(options.systems or ()) - set(bench.systems):
            parser.error(f"{kind} has no system {min(unknown)}; it has {', '.join(bench.systems)}")
        if options.runs:
            extend(bench, options)
        for part in options.show:
            print(f"\n{kind}: {part}", flush=True)
            with one_thread():
                PARTS[part](bench)


if __name__ == "__main__":
    main()

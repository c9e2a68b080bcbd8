"""Run one of the 2013 paper's studies. Running it again resumes, and computes only what is new."""

import argparse
from pathlib import Path
from typing import Any

from mgp.checks import check_choice
from mgp.files import STUDY_RUNS, check_writable, write_atomically


def add_to(commands: Any) -> None:
    parser = commands.add_parser("study", help="run systems on problems many times", description=__doc__)
    parser.add_argument("kind", choices=["boolean", "rational", "wind"], help="the class of problems")
    parser.add_argument("--out", type=Path, help="the study file (default KIND.db)")
    parser.add_argument("--runs", type=int, help="of each system on each problem (default 100, and 10 for wind)")
    parser.add_argument("--problems", type=int, help="only the first so many (default 1,100, or every station)")
    parser.add_argument("--systems", nargs="+", metavar="NAME", help="only these (default: all of the paper's)")
    parser.add_argument("--data", type=Path, help="for wind, a folder of NOAA GSOD files")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1, help="Ray workers (default -1, every CPU); 1 runs without Ray")
    parser.add_argument("--csv", type=Path, help="also write a row for each run here")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from mgp.baselines import paper_systems
    from mgp.studies import paper
    from mgp.studies.study import Study
    from mgp.tables.writing import to_csv

    is_wind, count = options.kind == "wind", options.problems
    systems = paper.wind_systems() if is_wind else paper_systems()
    for name in options.systems or ():
        check_choice("Each of --systems", name, systems)
    if not is_wind:
        make = paper.boolean_problems if options.kind == "boolean" else paper.rational_problems
        problems = make(paper.PROBLEMS if count is None else count)
    elif options.data:
        problems = paper.wind_problems(options.data, count)
    else:
        raise ValueError("The wind study needs --data, a folder of NOAA GSOD files")
    runs = (10 if is_wind else 100) if options.runs is None else options.runs
    path = options.out or Path(f"{options.kind}.db")
    study = Study(path, {name: systems[name] for name in options.systems or systems}, problems, runs, options.seed)

    if options.csv:
        check_writable(options.csv, path, kind=STUDY_RUNS)
    new = study.compute(options.jobs)
    table = study.results()
    average = "median" if is_wind else "mean"  # One forecast that overflows would make a mean infinite.
    means = table.groupby("system", sort=False)[["success", "nbrf", "evaluations"]].agg(average).astype(float)
    print(f"The {average} of each system's runs:")
    print(means.round({"success": 3, "nbrf": 3, "evaluations": 0}).to_string())
    print(f"\n{len(table):,} runs, {new:,} of them new, are in {path}")
    if options.csv:
        write_atomically(options.csv, to_csv(table).encode())

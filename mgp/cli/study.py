"""Run systems on problems many times. Running it again resumes, and computes only what is new."""

import argparse
import ast
import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from mgp.checks import check_choice, check_number
from mgp.files import PLOT, STUDY_RUNS, Kind, check_writable, write_atomically

_PROBLEMS = """boolean, rational or wind (the 2013 paper's); koza, nguyen, keijzer, korns, vladislavleva or pagie, or
one of their problems, such as keijzer-6; or your own dict of problems, as module:name"""
_SYSTEMS = """only these, or your own system or dict of them as module:name (default: the paper's on its problems, and
otherwise gp, gep, cgp, sihc, eplex, afp, gsgp and mrgp)"""
_PAPERS_RUNS = {"boolean": 100, "rational": 100, "wind": 10}
_WORDS = {"true": True, "false": False}
_OUTER_COMMA = re.compile(r",(?![^(\[]*[)\]])")  # One that no closing bracket follows before an opening one
_TABLE = Kind("a table against a baseline", rb"problem,system,runs,")


def add_to(commands: Any) -> None:
    parser = commands.add_parser("study", help="run systems on problems many times", description=__doc__)
    parser.add_argument("kinds", nargs="+", metavar="PROBLEMS", help=_PROBLEMS)
    parser.add_argument("--out", type=Path, help="the study file (default: the first of PROBLEMS, with .db)")
    parser.add_argument(
        "--runs", type=int, help="of each system on each problem (default 30, or the paper's 100 or 10)"
    )
    parser.add_argument("--problems", type=int, help="only the first so many of each kind")
    parser.add_argument("--systems", nargs="+", metavar="NAME", help=_SYSTEMS)
    parser.add_argument("--sweep", nargs="+", metavar="SETTING=A,B", help="run each system with these values")
    parser.add_argument("--data", type=Path, help="for wind, a folder of NOAA GSOD files")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1, help="Ray workers (default -1, every CPU); 1 runs without Ray")
    parser.add_argument("--baseline", metavar="NAME", help="test every other system against this one")
    parser.add_argument(
        "--measure", metavar="COLUMN", help="for those tests (default: the test error, if there is one)"
    )
    parser.add_argument("--table", type=Path, help="write those tests here, as CSV")
    parser.add_argument("--plot", type=Path, help="draw the convergence here, as PNG, PDF or SVG")
    parser.add_argument("--csv", type=Path, help="write a row for each run here")
    parser.add_argument("--programs", action="store_true", help="put each run's program in that file too")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from mgp.studies.study import Study
    from mgp.tables.writing import to_csv

    first = options.kinds[0]
    problems = _merged((_problems(kind, options) for kind in options.kinds), "problems")
    runs = _PAPERS_RUNS.get(first, 30) if options.runs is None else options.runs
    path = options.out or Path(f"{first.rpartition(':')[2]}.db")
    study = Study(path, _systems(options), problems, runs, options.seed)
    _check_requests(options, study)

    new = study.compute(options.jobs)
    results = study.results()
    print(_summary(results, "mean" if first in ("boolean", "rational") else "median"))
    print(f"\n{len(results):,} runs, {new:,} of them new, are in {path}")
    if options.csv:
        study.to_csv(options.csv, programs=options.programs)
    if options.baseline:
        table = study.against(options.baseline, options.measure)
        print(f"\nAgainst {options.baseline}:\n{table.to_string(float_format='{:.3g}'.format, na_rep='')}")
        if options.table:
            write_atomically(
                options.table, to_csv(table.reset_index().assign(measure=table.columns.name)).encode(), _TABLE
            )
    if options.plot:
        study.plot_convergence(options.plot)


def _problems(kind: str, options: argparse.Namespace) -> dict[str, Any]:
    from mgp.problems import suite
    from mgp.studies import paper

    if (count := options.problems) is not None:
        check_number("The number of problems", count, Integral, 1)
    if kind == "wind":
        if not options.data:
            raise ValueError("The wind study needs --data, a folder of NOAA GSOD files")
        return paper.wind_problems(options.data, count)
    if make := {"boolean": paper.boolean_problems, "rational": paper.rational_problems}.get(kind):
        return make(count or paper.PROBLEMS)
    return dict(list((_own(kind, "problem") if ":" in kind else suite(kind)).items())[:count])


def _merged(groups: Iterable[dict[str, Any]], noun: str) -> dict[str, Any]:
    from mgp.identity import identity

    merged: dict[str, Any] = {}
    for group in groups:
        for name, each in group.items():
            if name in merged and identity(merged[name]) != identity(each):
                raise ValueError(f"Two different {noun} are named {name!r}. Rename your own")
            merged[name] = each
    return merged


def _own(name: str, noun: str) -> dict[str, Any]:
    from mgp.studies.importing import imported

    found = imported(name, noun)
    return dict(found) if isinstance(found, Mapping) else {name: found}


def _systems(options: argparse.Namespace) -> dict[str, Any]:
    from mgp.baselines import GEP, GP, paper_systems
    from mgp.studies import paper, sweep

    usual = {"boolean": paper_systems, "rational": paper_systems, "wind": paper.wind_systems}
    known = usual.get(options.kinds[0], paper.regression_systems)()
    names = options.systems or known
    for name in names:
        if ":" not in name:
            check_choice("Each of --systems", name, known)
    systems = _merged((_own(name, "system") if ":" in name else {name: known[name]} for name in names), "systems")
    if not options.sweep:
        return systems
    settings = dict(map(_setting, options.sweep))
    if len(settings) < len(options.sweep):
        raise ValueError("--sweep names a setting twice. Give its values together, as in elites=0,1")
    swept = {
        name + label[label.index("(") :]: each
        for name, system in systems.items()
        for label, each in sweep(system, **settings).items()
    }
    for name, system in swept.items():
        if "generations" in settings and isinstance(system, GP | GEP) and system.max_evaluations:
            raise ValueError(
                f"{name} runs for its max_evaluations, {system.max_evaluations:,}, whatever its generations. "
                "Sweep that instead, or add max_evaluations=None"
            )
    return swept


def _setting(text: str) -> tuple[str, list[Any]]:
    name, _, values = text.partition("=")
    if not values:
        raise ValueError(f"Each of --sweep must be such as tournament_size=2,7, not {text!r}")
    return name, [_literal(value) for value in _OUTER_COMMA.split(values)]


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError:
        return _WORDS.get(text, text)


def _check_requests(options: argparse.Namespace, study: Any) -> None:
    """Refuse before the runs what would fail after them."""
    if options.baseline:
        check_choice("--baseline", options.baseline, study.systems)
    elif options.table or options.measure:
        raise ValueError("--table and --measure need --baseline")
    if options.programs and not options.csv:
        raise ValueError("--programs needs --csv")
    if options.plot:
        from mgp.studies.convergence import check_panels

        check_panels(len(study.problems))
    taken = [study.path]
    for path, kind in ((options.csv, STUDY_RUNS), (options.table, _TABLE), (options.plot, PLOT)):
        if path:
            check_writable(path, *taken, kind=kind)
            taken.append(path)


def _summary(results: Any, average: str) -> str:
    """The paper takes means on its own problems. Elsewhere one program that overflows would make a mean infinite."""
    measures = (
        ["nbrf", "evaluations"] if average == "mean" else ["nbrf", "train_rmse", "test_rmse", "size", "evaluations"]
    )
    by_system = results.groupby("system", sort=False)
    table = (
        by_system.agg({"success": "mean"} | dict.fromkeys(measures, average)).astype(float).dropna(axis=1, how="all")
    )
    counts = dict.fromkeys(("size", "evaluations"), "{:,.6g}".format)
    cells = table.to_string(formatters=counts, float_format="{:.4g}".format, na_rep="")
    return f"Each system's success rate, and the {average} of its runs:\n{cells}"

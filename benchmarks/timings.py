"""CPU seconds of every feature, in Python and in the shell, on a small input, a large one and ten times that."""

import argparse
import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import mgp as package
from benchmarks import timings_inputs as made
from benchmarks.checkouts import figures
from mgp import FeatClassifier, FeatRegressor, compare, load, read_table
from mgp.baselines import AR, CGP, GEP, GP, SIHC
from mgp.model.report import report
from mgp.performance import IndicatorModel, PerformanceModel, ReferenceModel, all_indicators
from mgp.problems import random_boolean
from mgp.threads import one_thread

ROWS, FEW_ROWS, TERMS = (10_000, 100_000, 1_000_000), (200, 2000, 20_000), (3, 30, 300)
FIT_ROWS, PROBLEMS, RUNS = (1000, 100_000, 1_000_000), (20, 200, 2000), (10_500, 105_000, 1_050_000)
STATED = "top[batch]*dose/(half + dose)/mass"
UNITS = "--ignore batch --units dose=mol mass=kg --target-unit 1/kg --constant-units mol"


def python(*arguments, **variables):
    checkout = str(Path(package.__file__).parents[1])
    environment = os.environ | {"PYTHONPATH": checkout, "OPENBLAS_NUM_THREADS": "1"} | variables
    command = [sys.executable, *map(str, arguments)]
    return partial(subprocess.run, command, env=environment, check=True, capture_output=True)


def mgp(*arguments, **variables):
    return python("-m", "mgp", *arguments, **variables)


def _tiny_fit(noise, **variables):
    return mgp("fit", made.tiny(noise), "--target", "y", **variables)


def _fit(rows, make=FeatRegressor, **settings):
    return partial(make(random_state=0, **settings).fit, made.inputs(rows), made.orders(rows).cost)


def _with_units(rows):
    X, y = made.assay(rows)
    units = {"units": {"dose": "mol", "mass": "kg"}, "target_unit": "1/kg", "constant_units": ["mol"]}
    return partial(FeatRegressor(random_state=0, **units).fit, X.drop(columns="batch"), y)


def _stated(formula, rows):
    return partial(package.FormulaRegressor(formula, random_state=0).fit, *made.assay(rows))


def _on_assay(rows, *options):
    made.assay(rows)
    return mgp("fit", f"assay-{rows}.csv", "--target", "rate", *options)


def _with_model(command, *arguments):
    made.fitted()
    return mgp(command, "model.json", *arguments)


def _exported(terms, name):
    made.long_model(terms)
    return mgp("export", f"{terms}.json", "--format", name)


def _loading(terms):
    made.long_model(terms)
    return partial(load, f"{terms}.json")


def _model_fit(model, count):
    scored = made.scored_problems(count)
    return partial(model().fit, scored.problems, scored.values)


def _resumed(runs, *options):
    made.finished_study(runs)
    return mgp("study", "boolean", "--out", f"{runs}.db", "--runs", 10, "--problems", runs // 210, *options)


def _advised(_):
    Path("table.txt").write_text("0111010000101101")
    return mgp("advise", "table.txt")


def _compared(count):
    tables = {str(rows): made.orders(rows) for rows in range(100, 100 + count)}
    return lambda: compare(["sklearn.linear_model:Ridge"], tables, target="cost", path=f"c{count}.db").save(f"c{count}")


# A name, its sizes, and a function from a size to the call that is timed.
FEATURES = [
    ("shell: --help", (1,), lambda _: mgp("--help")),
    ("shell: first fit, with compiling", (30,), lambda _: _tiny_fit(2, NUMBA_CACHE_DIR="no-kernels")),
    ("shell: tiny fit, exact", (30,), lambda _: _tiny_fit(0)),
    ("shell: tiny fit, noisy", (30,), lambda _: _tiny_fit(2)),
    *(
        (f"import {name}", (1,), lambda _, name=name: python("-c", f"from mgp import {name}"))
        for name in ("FeatRegressor", "load", "Study", "operators", "baselines", "performance", "compare")
    ),
    *(
        (f"read {name}, rows", sizes, lambda n, name=name: partial(read_table, made.saved(n, name)))
        for name, sizes in {
            **dict.fromkeys(("csv", "numbers.csv", "european.csv", "parquet"), ROWS),
            "xlsx": FEW_ROWS,
        }.items()
    ),
    ("fit, rows", FIT_ROWS, _fit),
    (
        "from_paper, 5,000 evaluations, rows",
        FEW_ROWS,
        partial(_fit, make=FeatRegressor.from_paper, max_evaluations=5000),
    ),
    ("monotone, rows", FEW_ROWS, partial(_fit, monotone={"n0": 1, "n3": -1})),
    ("robust noise, rows", FEW_ROWS, partial(_fit, noise="robust")),
    ("dates, rows", FEW_ROWS, lambda n: partial(FeatRegressor(random_state=0).fit, *made.sales(n))),
    ("units, rows", FEW_ROWS, _with_units),
    ("stated formula, rows", FIT_ROWS, partial(_stated, STATED)),
    ("unknown function, rows", FEW_ROWS, partial(_stated, "f(dose)/mass")),
    (
        "classify, rows",
        FIT_ROWS,
        lambda n: partial(FeatClassifier(random_state=0).fit, made.inputs(n), made.classes(n)),
    ),
    ("shell: fit, rows", FIT_ROWS, lambda n: mgp("fit", made.saved(n), "--target", "cost")),
    (
        "shell: fit --classify, rows",
        FIT_ROWS,
        lambda n: mgp("fit", made.saved(n, "classes.csv"), "--target", "cost", "--classify"),
    ),
    ("shell: fit --formula, rows", FIT_ROWS, lambda n: _on_assay(n, "--formula", STATED)),
    ("shell: fit --monotone, rows", FEW_ROWS, lambda n: _on_assay(n, "--monotone", "dose=1")),
    ("shell: fit --units, rows", FEW_ROWS, lambda n: _on_assay(n, *UNITS.split())),
    ("shell: score, rows", ROWS, lambda n: mgp("score", "20*n0*sqrt(n1)", made.saved(n), "--target", "cost")),
    ("intervals, rows", ROWS, lambda n: partial(made.fitted().predict_interval, made.inputs(n))),
    ("predict, rows", ROWS, lambda n: partial(made.fitted().predict, made.inputs(n))),
    ("transform, rows", ROWS, lambda n: partial(made.fitted().transform, made.inputs(n))),
    *(
        (
            f"shell: predict{extra}, rows",
            ROWS,
            lambda n, extra=extra: _with_model("predict", made.saved(n), *extra.split()),
        )
        for extra in ("", " --keep id", " --interval")
    ),
    ("report, rows", ROWS, lambda n: partial(report, made.fitted(), made.inputs(n), made.orders(n).cost)),
    ("shell: report, rows", ROWS, lambda n: _with_model("report", made.saved(n))),
    *(
        (f"to_{name}, terms", TERMS, lambda n, name=name: getattr(made.long_model(n), f"to_{name}"))
        for name in ("text", "latex", "numpy", "sympy")
    ),
    ("to_spreadsheet, terms", TERMS[:2], lambda n: made.long_model(n).to_spreadsheet),
    ("shell: export, terms", TERMS, lambda n: _exported(n, "numpy")),
    ("save, terms", TERMS, lambda n: partial(made.long_model(n).save, "again.json")),
    ("load, terms", TERMS, _loading),
    *(
        (f"{system.__name__}, rows", (50, 500, 5000), lambda n, system=system: partial(system().run, made.numbers(n)))
        for system in (GP, GEP, CGP, SIHC)
    ),
    ("GP, truth table's inputs", (6, 9, 12), lambda n: partial(GP().run, random_boolean(n, seed=0))),
    ("AR, days", (300, 3000, 30_000), lambda n: partial(AR().run, made.weather(n))),
    ("indicators, truth table's inputs", (10, 13, 16), lambda n: partial(all_indicators, random_boolean(n, seed=n))),
    ("indicators, curve's points", FEW_ROWS, lambda n: partial(all_indicators, made.curve(n))),
    ("indicators, days", (300, 3000, 30_000), lambda n: partial(all_indicators, made.weather(n))),
    *(
        (f"{model.__name__}, problems", PROBLEMS, partial(_model_fit, model))
        for model in (IndicatorModel, ReferenceModel, PerformanceModel)
    ),
    ("shell: advise", (1,), _advised),
    ("resume a study, runs", RUNS, lambda n: made.finished_study(n).compute),
    ("a study's results, runs", RUNS, lambda n: made.finished_study(n).results),
    ("shell: resume with --csv, runs", RUNS, lambda n: _resumed(n, "--csv", "runs.csv")),
    ("compare and save, tables", (1, 10, 100), _compared),
]


def cpu_seconds(call):
    """Child processes count too. The clock ticks a hundred times a second."""
    start = sum(os.times()[:4])
    call()
    return sum(os.times()[:4]) - start


def timed(name, sizes, prepare):
    if not name.startswith(("shell", "import")):
        prepare(sizes[0] + 1)()  # Imports and kernels are paid for once a process.
    return [cpu_seconds(prepare(size)) for size in sizes]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""], help="time only the features whose name has one of these")
    parser.add_argument("--sizes", type=int, nargs="+", choices=(1, 2, 3), default=(1, 2, 3), help="which of the three")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="add each time as a share of this one's")
    parser.add_argument("--json", action="store_true", help="print JSON, and skip the features that fail")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    asked = (*options.patterns, "--json", "--sizes", *options.sizes)
    theirs, ours = figures(options.against, "timings", *asked) if options.against else {}, {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), one_thread():
        _tiny_fit(0)()  # So that the kernels and the bytecode are cached
        for name, every_size, prepare in FEATURES:
            sizes = [size for place, size in enumerate(every_size, 1) if place in options.sizes]
            if not (sizes and any(re.search(each, name) for each in options.patterns)):
                continue
            with contextlib.suppress(Exception if options.json else ()):
                ours[name] = timed(name, sizes, prepare)
            if not options.json:
                cells = [f"{size:>10,} {seconds:6.2f} s" for size, seconds in zip(sizes, ours[name], strict=True)]
                pairs = zip(ours[name], theirs.get(name, ()), strict=False)
                print(f"{name:36}", *cells, *(f"  ×{own / other:.2f}" for own, other in pairs if other), flush=True)
    if options.json:
        print(json.dumps(ours))


if __name__ == "__main__":
    main()

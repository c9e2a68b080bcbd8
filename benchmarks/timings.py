"""CPU seconds of every feature, through Python and through the shell, at three sizes that are ten times apart."""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

from benchmarks import timings_inputs as made
from mgp import FeatClassifier, FeatRegressor, compare, load, read_table
from mgp.baselines import AR, CGP, GEP, GP, SIHC
from mgp.model.report import report
from mgp.performance import IndicatorModel, PerformanceModel, ReferenceModel, all_indicators
from mgp.problems import random_boolean
from mgp.threads import one_thread

ROWS, FEW_ROWS, TERMS = (10_000, 100_000, 1_000_000), (200, 2000, 20_000), (3, 30, 300)
PROBLEMS, RUNS = (20, 200, 2000), (10_500, 105_000, 1_050_000)


def python(*arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, *map(str, arguments)]
    return partial(subprocess.run, command, env=environment, check=True, capture_output=True)


def mgp(*arguments):
    return python("-m", "mgp", *arguments)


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
    *(
        (f"import {name}", (1,), lambda _, name=name: python("-c", f"from mgp import {name}"))
        for name in ("FeatRegressor", "load", "Study", "operators", "baselines", "performance", "compare")
    ),
    *(
        (f"read {name}, rows", sizes, lambda n, name=name: partial(read_table, made.saved(n, name)))
        for name, sizes in (("csv", ROWS), ("european.csv", ROWS), ("parquet", ROWS), ("xlsx", FEW_ROWS))
    ),
    ("fit, rows", ROWS, lambda n: partial(FeatRegressor(random_state=0).fit, made.inputs(n), made.orders(n).cost)),
    ("classify, rows", ROWS, lambda n: partial(FeatClassifier(random_state=0).fit, made.inputs(n), made.classes(n))),
    ("shell: fit, rows", ROWS, lambda n: mgp("fit", made.saved(n), "--target", "cost")),
    (
        "shell: fit --classify, rows",
        ROWS,
        lambda n: mgp("fit", made.saved(n, "classes.csv"), "--target", "cost", "--classify"),
    ),
    ("predict, rows", ROWS, lambda n: partial(made.fitted().predict, made.inputs(n))),
    ("transform, rows", ROWS, lambda n: partial(made.fitted().transform, made.inputs(n))),
    ("shell: predict, rows", ROWS, lambda n: _with_model("predict", made.saved(n), "--keep", "id")),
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="time only the features whose name has one of these")
    parser.add_argument("--sizes", type=int, default=3, help="how many of the three")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), one_thread():
        for name, sizes, prepare in FEATURES:
            if any(word in name for word in options.words):
                if not name.startswith(("shell", "import")):
                    prepare(sizes[0] + 1)()  # Imports and kernels are paid for once a process.
                cells = (f"{size:>10,} {cpu_seconds(prepare(size)):6.2f} s" for size in sizes[: options.sizes])
                print(f"{name:34}", *cells, flush=True)


if __name__ == "__main__":
    main()

"""Find a formula for a table, and score it on rows that it has not seen."""

import argparse
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from mgp.checks import check_number
from mgp.cli.layout import add_layout_options, layout_of
from mgp.files import MODEL, check_writable

_SETTINGS = ("effort", "max_evaluations", "max_time", "max_size", "primitives", "seed_formulas", "checkpoint", "n_jobs")


def add_to(commands: Any) -> None:
    parser = commands.add_parser("fit", help="find a formula for a table", description=__doc__)
    parser.add_argument("table", type=Path, help="CSV or other text, gzipped or not, Parquet or xlsx")
    parser.add_argument("--target", required=True, help="the column to predict")
    parser.add_argument("--out", type=Path, help="save the model here, as JSON")
    parser.add_argument("--front", action="store_true", help="also list the smaller and larger formulas")
    data = parser.add_argument_group("data")
    data.add_argument("--classify", action="store_true", help="the target's values are classes")
    data.add_argument("--categories", nargs="+", default=[], metavar="COLUMN", help="read these as categories")
    data.add_argument("--ignore", nargs="+", default=[], metavar="COLUMN", help="leave these out")
    add_layout_options(parser)
    split = data.add_mutually_exclusive_group()
    split.add_argument("--test", type=Path, metavar="FILE", help="score on this table, and fit on all of the other")
    split.add_argument("--test-size", type=float, default=0.25, help="the share of rows held out (default 0.25)")
    search = parser.add_argument_group("search")
    search.add_argument("--seed", type=int, default=0, help="fixes the split and the search (default 0)")
    search.add_argument("--effort", type=float, default=1.0, help="scales the budget and the size allowed (default 1)")
    search.add_argument("--max-evaluations", type=int, help="the number of offspring to make and score")
    search.add_argument("--max-time", type=float, help="seconds after which the best model so far is taken")
    search.add_argument("--max-size", type=int, help="the most nodes in the formula")
    search.add_argument("--primitives", type=lambda text: text.replace(",", " ").split(), help="such as add,mul,log")
    search.add_argument(
        "--start-from", dest="seed_formulas", action="append", metavar="FORMULA", help="seed the search"
    )
    search.add_argument("--checkpoint", type=Path, metavar="FILE", help="keep the search here, and resume from it")
    search.add_argument("--paper", metavar="VARIANT", help="run feat, resxo, stagexo, corr or cn as published")
    search.add_argument("--jobs", dest="n_jobs", type=int, default=1, help="Ray workers, or -1 for every CPU")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from mgp import FeatClassifier, FeatRegressor

    check_number("--test-size", options.test_size, Real, 0, 0.9)
    check_number("--seed", options.seed, Integral, 0)
    if options.out:
        check_writable(options.out, options.table, options.test, options.checkpoint, kind=MODEL)
    training, test = _training_and_test(options)
    kind = FeatClassifier if options.classify else FeatRegressor
    settings = {name: getattr(options, name) for name in _SETTINGS} | {"random_state": options.seed}
    model = (kind.from_paper(options.paper, **settings) if options.paper else kind(**settings)).fit(*training)
    try:  # The file comes first, since printing fails if the reader has gone.
        if options.out:
            model.save(options.out)
    finally:
        _describe(model, training, test, options)


def _describe(model: Any, training: tuple[Any, Any], test: tuple[Any, Any], options: argparse.Namespace) -> None:
    from mgp.cli.data import note

    for name, reason in model.left_out_.items():
        note(f"left out the column {name!r}: {reason}")
    print(f"{model.to_text()}\n")
    measure = "accuracy" if options.classify else "R²"
    for label, (X, y) in (("Held-out", test), ("Training", training)):
        if len(y):
            print(f"{label} {measure}  {model.formula_.score(X, y):.4f}  ({len(y)} rows)")
    print(f"{model.formula_.size} nodes, after {model.n_evaluations_:,} evaluations")
    if options.front:
        print("\nMember  Size  Score    Formula")
        for row in model.front_table(*(test if len(test[1]) else training)).itertuples():
            print(f"{'*' if row.chosen else '':>2}{row.Index:4}  {row.size:4}  {row.score:7.4f}  {row.formula}")


def _training_and_test(options: argparse.Namespace) -> list[tuple[Any, Any]]:
    import numpy as np
    import pandas as pd

    from mgp.cli.data import scored_rows
    from mgp.model.formula import Formula
    from mgp.rows import hold_out
    from mgp.tables.cells import as_numbers, find_column
    from mgp.tables.inputs import learn_inputs
    from mgp.tables.reading import read_table
    from mgp.tables.target import split_target

    verbatim = options.categories + options.ignore + [options.target] * options.classify
    table = read_table(options.table, [options.target], verbatim, **layout_of(options))
    X, y = split_target(table, options.target, options.classify, " If its values are classes, use --classify.")
    X = X.astype({find_column(name, X.columns): "category" for name in options.categories})
    X = X.drop(columns=[find_column(name, X.columns) for name in options.ignore])
    # Judged on all the rows, so that a faulty cell is named before the search wherever the split would put it.
    inputs = learn_inputs(X, np.ones(len(X)))
    X = X.astype(dict.fromkeys(inputs.categories, "category"))
    if options.test:
        classes = tuple(np.unique(y).tolist()) if options.classify else None
        test_X, test_y = scored_rows(Formula((0.0,), inputs, str(y.name), classes), options.test, layout_of(options))
        inputs.encode(test_X, range(len(inputs.definitions)), warn=False)
        return [(X, y), (test_X, test_y)]
    columns = inputs.encode(X, range(len(inputs.definitions)), warn=False).values()
    labels = pd.factorize(y, sort=True)[0] if options.classify else as_numbers(y)
    sides = hold_out(np.transpose([*columns, np.zeros(len(X))]), labels, options.test_size, options.seed)
    return [(X.iloc[rows], y.iloc[rows]) for rows in sides]

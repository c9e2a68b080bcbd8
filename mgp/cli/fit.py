"""``mgp fit``: from a table to a formula and its held-out R²."""

import argparse
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from mgp.checks import check_number


def add_to(commands: Any) -> None:
    parser = commands.add_parser("fit", help="find a formula for a table", description=__doc__.replace("``", ""))
    parser.add_argument("table", type=Path, help="a CSV file with a header row")
    parser.add_argument("--target", required=True, help="the column to predict")
    parser.add_argument("--test-size", type=float, default=0.25, help="the share of rows held out (default 0.25)")
    parser.add_argument("--seed", type=int, default=0, help="fixes the split and the search (default 0)")
    parser.add_argument("--effort", type=float, default=1.0, help="scales the budget and the size allowed (default 1)")
    parser.add_argument("--max-evaluations", type=int, help="the most offspring to make and score")
    parser.add_argument("--max-time", type=float, help="seconds after which the best model so far is taken")
    parser.add_argument("--max-size", type=int, help="the most nodes in the formula")
    parser.add_argument("--primitives", type=lambda text: text.replace(",", " ").split(), help="such as add,mul,log")
    parser.add_argument("--paper", metavar="VARIANT", help="run feat, resxo, stagexo, corr or cn as published")
    parser.add_argument("--jobs", dest="n_jobs", type=int, default=1, help="Ray workers, or -1 for every CPU")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from mgp.regressor import FeatRegressor
    from mgp.rows import hold_out
    from mgp.tables import read_table, split_target

    check_number("--test-size", options.test_size, Real, 0, 0.9)
    check_number("--seed", options.seed, Integral, 0)
    X, y = split_target(read_table(options.table), options.target)
    train, test = hold_out(X.to_numpy(), y.to_numpy(), options.test_size, options.seed)
    names = ("effort", "max_evaluations", "max_time", "max_size", "primitives", "n_jobs")
    settings = {name: getattr(options, name) for name in names} | {"random_state": options.seed}
    model = FeatRegressor.from_paper(options.paper, **settings) if options.paper else FeatRegressor(**settings)
    model.fit(X.iloc[train], y.iloc[train])

    print(f"{y.name} = {model.formula_}\n")
    if len(test):
        print(f"Held-out R²  {model.score(X.iloc[test], y.iloc[test]):.4f}  ({len(test)} rows)")
    print(f"Training R²  {model.score(X.iloc[train], y.iloc[train]):.4f}  ({len(train)} rows)")
    print(f"Size         {model.formula_.size} nodes, after {model.n_evaluations_:,} evaluations")

"""``mgp fit``: from a table to a formula and its held-out R²."""

import argparse
from pathlib import Path
from typing import Any

# With fewer rows than this on either side, a split leaves nothing to fit or nothing to score.
_LEAST_ROWS = 2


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
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from mgp.regressor import FeatRegressor
    from mgp.tables import read_table, split_target

    X, y = split_target(read_table(options.table), options.target)
    train, test = _hold_out(X.to_numpy(), y.to_numpy(), options.test_size, options.seed)
    names = ("effort", "max_evaluations", "max_time", "max_size", "primitives")
    settings = {name: getattr(options, name) for name in names} | {"random_state": options.seed}
    model = FeatRegressor.from_paper(options.paper, **settings) if options.paper else FeatRegressor(**settings)
    model.fit(X.iloc[train], y.iloc[train])

    print(f"{y.name} = {model.formula_}\n")
    if len(test):
        print(f"Held-out R²  {model.score(X.iloc[test], y.iloc[test]):.4f}  ({len(test)} rows)")
    print(f"Training R²  {model.score(X.iloc[train], y.iloc[train]):.4f}  ({len(train)} rows)")
    print(f"Size         {model.formula_.size} nodes, after {model.n_evaluations_:,} evaluations")


def _hold_out(X: Any, y: Any, share: float, seed: int) -> tuple[Any, Any]:
    """Return the training and test rows. Copies of a row stay together, or the score would be of rows already seen."""
    from numbers import Integral, Real

    import numpy as np

    from mgp.checks import check_number
    from mgp.rows import copy_groups

    check_number("--test-size", share, Real, 0, 0.9)
    check_number("--seed", seed, Integral, 0)
    groups = copy_groups(X, y)
    count = groups.max() + 1
    held = np.random.default_rng(seed).permutation(count)[groups] < round(share * count)
    if share and min(held.sum(), (~held).sum()) < _LEAST_ROWS:
        raise ValueError(f"{count} distinct rows are too few to hold out {share:.0%}; --test-size 0 fits on them all")
    return np.flatnonzero(~held), np.flatnonzero(held)

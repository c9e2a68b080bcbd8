"""Find a formula for a table, or fit your own, and score it on rows that it has not seen."""

import argparse
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from mgp.checks import check_number
from mgp.cli.layout import add_layout_options
from mgp.files import MODEL, check_writable

_SETTINGS = ("effort", "max_evaluations", "max_time", "max_size", "primitives", "seed_formulas", "checkpoint", "n_jobs")


def add_to(commands: Any) -> None:
    parser = commands.add_parser("fit", help="find a formula for a table, or fit your own", description=__doc__)
    parser.add_argument("table", type=Path, help="CSV or other text, gzipped or not, Parquet or xlsx")
    parser.add_argument("--target", required=True, help="the column to predict")
    parser.add_argument("--out", type=Path, help="save the model here, as JSON")
    parser.add_argument("--front", action="store_true", help="also list the smaller and larger formulas")
    own = parser.add_argument_group("your own formula")
    own.add_argument("--formula", help="fit the constants of this, such as 'Vm*conc/(K + conc)', and search for none")
    own.add_argument("--start", nargs="+", type=_start, metavar="NAME=VALUE", help="such as K=0.1")
    own.add_argument("--bounds", nargs="+", type=_bounds, metavar="NAME=LOW:HIGH", help="such as K=0: or n=1:4")
    noise = parser.add_argument_group("noise")
    noise.add_argument(
        "--noise",
        choices=["auto", "normal", "relative", "poisson", "robust"],
        help="default: auto; for --formula, normal",
    )
    noise.add_argument("--sigma", metavar="COLUMN", help="each row's known standard error")
    noise.add_argument("--weights", metavar="COLUMN", help="how much each row counts")
    data = parser.add_argument_group("data")
    data.add_argument("--classify", action="store_true", help="the target's values are classes")
    data.add_argument("--categories", nargs="+", default=[], metavar="COLUMN", help="read these as categories")
    data.add_argument("--ignore", nargs="+", default=[], metavar="COLUMN", help="leave these out")
    add_layout_options(parser)
    split = data.add_mutually_exclusive_group()
    split.add_argument("--test", type=Path, metavar="FILE", help="score on this table, and fit on all of the other")
    split.add_argument("--test-size", type=float, help="the share of rows held out (default 0.25; for --formula, 0)")
    search = parser.add_argument_group("search")
    search.add_argument("--seed", type=int, default=0, help="fixes the split and the search (default 0)")
    search.add_argument("--effort", type=float, help="scales the budget and the size allowed (default 1)")
    search.add_argument("--max-evaluations", type=int, help="the number of offspring to make and score")
    search.add_argument("--max-time", type=float, help="seconds after which the best model so far is taken")
    search.add_argument("--max-size", type=int, help="the most nodes in the formula")
    search.add_argument("--primitives", type=lambda text: text.replace(",", " ").split(), help="such as add,mul,log")
    search.add_argument(
        "--start-from", dest="seed_formulas", action="append", metavar="FORMULA", help="seed the search"
    )
    search.add_argument(
        "--monotone", nargs="+", type=_direction, metavar="COLUMN=SIGN", help="only rise or fall: age=1 water=-1"
    )
    search.add_argument("--checkpoint", type=Path, metavar="FILE", help="keep the search here, and resume from it")
    search.add_argument("--paper", metavar="VARIANT", help="run feat, resxo, stagexo, corr or cn as published")
    search.add_argument("--jobs", dest="n_jobs", type=int, help="Ray workers, or -1 for every CPU")
    parser.set_defaults(run=run)


def _start(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like K=0.1") from None


def _direction(text: str) -> tuple[str, int]:
    name, _, sign = text.rpartition("=")
    if sign.strip() not in ("1", "+1", "-1"):
        raise argparse.ArgumentTypeError(f"{text!r} is not like age=1 or water=-1")
    return name.strip(), int(sign)


def _bounds(text: str) -> tuple[str, tuple[float | None, float | None]]:
    name, _, limits = text.rpartition("=")
    try:
        low, high = (float(each) if each.strip() else None for each in limits.split(":"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like K=0:10, K=0: or K=:10") from None
    return name.strip(), (low, high)


def run(options: argparse.Namespace) -> None:
    from mgp.cli.splitting import training_and_test
    from mgp.cli.summary import describe

    if options.test_size is None:
        options.test_size = 0 if options.formula else 0.25
    check_number("--test-size", options.test_size, Real, 0, 0.9)
    check_number("--seed", options.seed, Integral, 0)
    model = _estimator(options)
    if options.out:
        check_writable(options.out, options.table, options.test, options.checkpoint, kind=MODEL)
    training, test = training_and_test(options)
    model.fit(training.X, training.y, **training.weights)
    try:  # The file comes first, since printing fails if the reader has gone.
        if options.out:
            model.save(options.out)
    finally:
        describe(model, training, test, options.front, is_saved=bool(options.out))


def _estimator(options: argparse.Namespace) -> Any:
    from mgp import FeatClassifier, FeatRegressor, FormulaRegressor

    settings = {name: value for name in _SETTINGS if (value := getattr(options, name)) is not None}
    settings |= {"monotone": dict(options.monotone)} if options.monotone else {}
    noise = {"noise": options.noise} if options.noise else {}
    if options.classify and (noise or options.sigma or options.formula or options.monotone):
        raise ValueError("--monotone, --noise, --sigma and --formula are for a target of numbers, not for --classify")
    if options.formula is not None:
        if settings or options.paper:
            raise ValueError("--formula makes no search, so it takes none of the search's options")
        return FormulaRegressor(
            options.formula,
            start=options.start and dict(options.start),
            bounds=options.bounds and dict(options.bounds),
            **noise,
        )
    if options.start or options.bounds:
        raise ValueError("--start and --bounds need --formula. To seed a search, use --start-from.")
    kind, settings = (
        FeatClassifier if options.classify else FeatRegressor,
        settings | noise | {"random_state": options.seed},
    )
    return kind.from_paper(options.paper, **settings) if options.paper else kind(**settings)

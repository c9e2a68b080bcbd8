"""Find a formula for a table, or fit your own, and score it on rows that it has not seen."""

import argparse
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from mgp.checks import check_number
from mgp.cli.layout import add_layout_options
from mgp.files import MODEL, REPORT, check_writable

_SETTINGS = ("effort", "max_evaluations", "max_time", "max_size", "primitives", "seed_formulas", "checkpoint", "n_jobs")
_BY_COLUMN = ("monotone", "units")
_OF_UNITS = ("target_unit", "constant_units")


def add_to(commands: Any) -> None:
    parser = commands.add_parser("fit", help="find a formula for a table, or fit your own", description=__doc__)
    parser.add_argument("table", type=Path, help="CSV or other text, gzipped or not, Parquet or xlsx")
    parser.add_argument("--target", required=True, help="the column to predict")
    parser.add_argument("--out", type=Path, help="save the model, which has learnt from every row, as JSON")
    parser.add_argument("--report", type=Path, metavar="FILE", help="write a page with the scores and plots, as HTML")
    parser.add_argument("--front", action="store_true", help="also list the smaller and larger formulas")
    own = parser.add_argument_group("your own formula")
    own.add_argument("--formula", help="fit this, such as 'Vm*conc/(K + conc)' or 'dose*f(time) + base'")
    own.add_argument("--start", nargs="+", type=_start, metavar="NAME=VALUE", help="such as K=0.1")
    own.add_argument("--bounds", nargs="+", type=_bounds, metavar="NAME=LOW:HIGH", help="such as K=0: or n=1:4")
    known = parser.add_argument_group("what you know")
    known.add_argument(
        "--monotone", nargs="+", type=_direction, metavar="COLUMN=SIGN", help="only rise or fall: age=1 water=-1"
    )
    known.add_argument("--units", nargs="+", type=_unit, metavar="COLUMN=UNIT", help="of every input: v=m/s n=1")
    known.add_argument("--target-unit", metavar="UNIT")
    known.add_argument("--constant-units", nargs="+", metavar="UNIT", help="units that a constant may carry")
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
    data.add_argument(
        "--class-weight", nargs="+", metavar="CLASS=WEIGHT", help="how much each class counts, or: balanced"
    )
    data.add_argument("--categories", nargs="+", default=[], metavar="COLUMN", help="read these as categories")
    data.add_argument("--ignore", nargs="+", default=[], metavar="COLUMN", help="leave these out")
    add_layout_options(parser)
    scoring = parser.add_argument_group("scoring")
    source = scoring.add_mutually_exclusive_group()
    source.add_argument("--test", type=Path, metavar="FILE", help="score on this table, which is not learnt from")
    source.add_argument("--test-size", type=float, help="the share of rows held out (default 0.25; for --formula, 0)")
    split = scoring.add_mutually_exclusive_group()
    split.add_argument("--group", metavar="COLUMN", help="keep the rows of each subject on one side of the split")
    split.add_argument(
        "--split",
        choices=["random", "last"],
        help="the rows to hold out (default: the last, if they are in time order)",
    )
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
    search.add_argument("--checkpoint", type=Path, metavar="FILE", help="keep the search here, and resume from it")
    search.add_argument("--paper", metavar="VARIANT", help="run feat, resxo, stagexo, corr or cn as published")
    search.add_argument("--jobs", dest="n_jobs", type=int, help="processes to search in, or -1 for every CPU")
    parser.set_defaults(run=run)


def _start(text: str) -> tuple[str, float]:
    name, _, value = text.rpartition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not like K=0.1") from None


def _unit(text: str) -> tuple[str, str]:
    column, _, unit = text.rpartition("=")
    if not (column and unit):
        raise argparse.ArgumentTypeError(f"write a column and its unit as in v=m/s, not {text!r}")
    return column, unit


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


def _class_weight(words: list[str]) -> str | dict[str, float]:
    if words == ["balanced"]:
        return "balanced"
    try:
        return dict(map(_start, words))
    except argparse.ArgumentTypeError:
        raise ValueError(f"--class-weight takes balanced, or pairs such as yes=5, not {' '.join(words)!r}") from None


def run(options: argparse.Namespace) -> None:
    from mgp.cli.assessing import Assessment
    from mgp.cli.dataset import read_dataset
    from mgp.cli.summary import describe, write_report

    if options.test_size is not None:
        check_number("--test-size", options.test_size, Real, 0, 0.9)
    if options.test and options.split:
        raise ValueError("--test gives the rows to score on, so there is no --split")
    check_number("--seed", options.seed, Integral, 0)
    model, inputs = _estimator(options), (options.table, options.test, options.checkpoint)
    if options.out:
        check_writable(options.out, *inputs, kind=MODEL)
    if options.report:
        check_writable(options.report, *inputs, options.out, kind=REPORT)
    dataset = read_dataset(options)
    for name in _BY_COLUMN:
        if pairs := getattr(options, name):
            model.set_params(**{name: {dataset.input_named(column): value for column, value in pairs}})
    assessment = Assessment(model, dataset, options)
    assessment.fit()
    try:  # The files come first, since printing fails if the reader has gone.
        if options.out:
            model.save(options.out)
        if options.report:
            write_report(model, dataset.sample, assessment.trial, options)
    finally:
        describe(model, dataset, assessment.trial, options)


def _estimator(options: argparse.Namespace) -> Any:
    from mgp import FeatClassifier, FeatRegressor, FormulaRegressor
    from mgp.program.parsing import unknowns_in

    settings = {name: value for name in _SETTINGS if (value := getattr(options, name)) is not None}
    noise = {"noise": options.noise} if options.noise else {}
    settings |= {name: value for name in _OF_UNITS if (value := getattr(options, name))}
    knows = any(getattr(options, name) for name in _BY_COLUMN + _OF_UNITS)
    if options.classify and (noise or options.sigma or options.formula or knows):
        raise ValueError("--noise, --sigma, --monotone, --units and --formula are for numbers, not for --classify")
    if (options.units or settings.keys() & _OF_UNITS) and not (options.units and options.target_unit):
        raise ValueError("Give both --units, such as v=m/s m=kg, and --target-unit, such as J")
    if options.class_weight:
        if not options.classify:
            raise ValueError("--class-weight needs --classify")
        settings["class_weight"] = _class_weight(options.class_weight)
    if options.formula is not None:
        allowed = {"effort", "max_time"} if unknowns_in(options.formula) else set()
        if settings.keys() - allowed or options.paper or knows:
            raise ValueError(
                "--formula takes none of the search's options, except --effort and --max-time for an unknown function"
            )
        return FormulaRegressor(
            options.formula,
            start=options.start and dict(options.start),
            bounds=options.bounds and dict(options.bounds),
            random_state=options.seed,
            **settings | noise,
        )
    if options.start or options.bounds:
        raise ValueError("--start and --bounds need --formula. To seed a search, use --start-from.")
    kind, settings = (
        FeatClassifier if options.classify else FeatRegressor,
        settings | noise | {"random_state": options.seed},
    )
    return kind.from_paper(options.paper, **settings) if options.paper else kind(**settings)

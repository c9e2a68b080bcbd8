"""The commands that use a model: predict, score, export and report."""

import argparse
import re
import sys
from numbers import Real
from pathlib import Path
from typing import Any

from mgp.checks import check_number
from mgp.cli.layout import add_layout_options, layout_of
from mgp.files import PREDICTIONS, REPORT, Kind, check_writable, is_stream, write_atomically

_FORMATS = ("text", "latex", "numpy", "spreadsheet")


def add_to(commands: Any) -> None:
    def with_model(name: str, run: Any, out: str, default: Path | None = None) -> argparse.ArgumentParser:
        parser = commands.add_parser(name, help=run.__doc__[0].lower() + run.__doc__[1:-1], description=run.__doc__)
        parser.add_argument("model", type=Path, help="a file from mgp fit --out")
        parser.add_argument("--member", type=int, help="use this member of the front, and not the chosen one")
        parser.add_argument("--out", type=Path, default=default, help=out)
        add_layout_options(parser)
        parser.set_defaults(run=run)
        return parser

    parser = with_model("predict", predict, "a CSV file (default: the standard output)")
    parser.add_argument("table", type=Path)
    parser.add_argument("--keep", nargs="+", default=[], metavar="COLUMN", help="copy these beside the predictions")
    parser.add_argument(
        "--interval",
        type=float,
        nargs="?",
        const=0.9,
        metavar="LEVEL",
        help="add the limits of a new observation (default 0.9)",
    )
    parser.add_argument("--sigma", metavar="COLUMN", help="for --interval, each new observation's known standard error")
    parser = with_model("export", export, "a file (default: the standard output)")
    parser.add_argument("--format", choices=_FORMATS, default="text")
    parser.add_argument("--table", type=Path, help="for a spreadsheet, the table to whose first row it should refer")
    parser = with_model("report", report, "the page (default report.html)", Path("report.html"))
    parser.add_argument("table", type=Path, nargs="?", help="rows to score and plot on, best ones held out")
    parser.add_argument("--sigma", metavar="COLUMN", help="each row's known standard error")
    parser = commands.add_parser("score", help="score a typed-in formula on a table", description=score.__doc__)
    parser.add_argument("formula", help="such as 'm*v^2/2'; a name with spaces goes in backticks")
    parser.add_argument("table", type=Path)
    parser.add_argument("--target", required=True)
    add_layout_options(parser)
    parser.set_defaults(run=score)


def _check_out(options: argparse.Namespace, kind: Kind) -> None:
    if options.out:
        check_writable(options.out, options.model, options.table, kind=kind)


def _write(text: str, path: Path | None, kind: Kind) -> None:
    if path:
        write_atomically(path, text.encode(), kind)
    else:
        sys.stdout.write(text)


def predict(options: argparse.Namespace) -> None:
    """Predict each row of a table, in its order."""
    import pandas as pd

    from mgp.cli.data import grid_for, load_formula, positive_column
    from mgp.tables.cells import find_column, stripped
    from mgp.tables.reading import without_filler
    from mgp.tables.target import warn_of_rows
    from mgp.tables.writing import to_csv

    if options.sigma and options.interval is None:
        raise ValueError("--sigma changes only the limits, so it needs --interval")
    _check_out(options, PREDICTIONS)
    formula = load_formula(options.model, options.member)
    grid = grid_for(formula, options.table, layout_of(options), options.keep)
    table = without_filler(grid)
    inner = grid.loc[: table.index.max() if len(table) else 0]
    table = inner if grid.shape[1] == 1 else table  # In one column, a blank row can only be a gap.
    warn_of_rows(inner.index.difference(table.index), "without data will get no prediction")
    columns = {name: stripped(table[name]) for name in (find_column(each, table.columns) for each in options.keep)}
    columns[f"predicted {formula.target}"] = formula.predict(table)
    if options.interval is not None:
        check_number("--interval", options.interval, Real, 0.0001, 0.9999)
        sigma = positive_column(table, options.sigma) if options.sigma else None
        limits = formula.predict_interval(table, options.interval, sigma)
        columns[f"low {formula.target}"], columns[f"high {formula.target}"] = limits.T
    if formula.classes is not None:
        columns |= {
            f"P({label})": chances
            for label, chances in zip(formula.classes, formula.predict_proba(table).T, strict=True)
        }
    _write(to_csv(pd.DataFrame(columns)), options.out, PREDICTIONS)


def export(options: argparse.Namespace) -> None:
    """Write a model as text, LaTeX, NumPy code or a spreadsheet formula."""
    from mgp.cli.data import grid_for, load_formula, note
    from mgp.model.exports import row_of_cells

    formula = load_formula(options.model, options.member)
    if options.format != "spreadsheet":
        return _write_export(getattr(formula, f"to_{options.format}")(), options)
    cells = row_of_cells(formula.inputs.columns)
    if options.table:
        grid = grid_for(formula, options.table, layout_of(options))
        cells = row_of_cells(tuple(grid.columns), max(grid.first_valid_index() or 0, 2))
    _write_export(formula.to_spreadsheet(cells), options)
    for column in dict.fromkeys(each.column for each in formula.definitions.values()):
        note(f"{cells[column]} is {column!r}")


def _write_export(text: str, options: argparse.Namespace) -> None:
    if options.format == "numpy":
        kind = Kind("a NumPy export", rb".*\ndef _cells\(X.*\ndef predict\(X")
    elif options.format == "spreadsheet":
        kind = Kind("a spreadsheet formula", rb"=[^=\s]")
    else:  # Many files start with an equation, so it must have the same left side.
        left = re.split(" &?= ", text.removeprefix(r"\begin{aligned}"))[0]
        kind = Kind(f"a formula for {left}", rb"(\\begin\{aligned\})?%b &?= " % re.escape(left.encode()))
    _check_out(options, kind)
    _write(text.rstrip() + "\n", options.out, kind)


def report(options: argparse.Namespace) -> None:
    """Describe a model in one self-contained HTML page."""
    from mgp.cli.data import positive_column, scored_rows
    from mgp.estimators.loading import load
    from mgp.model import report

    _check_out(options, REPORT)
    model = load(options.model)
    model = model if options.member is None else model.select(options.member)
    if options.sigma and (not options.table or model.formula_.classes):
        raise ValueError("--sigma needs a table, and a target of numbers")
    if options.table:
        X, y = scored_rows(model.formula_, options.table, layout_of(options))
        sigma = positive_column(X, options.sigma) if options.sigma else None
        page = report.report(model, X, y, options.table.name, sigma=sigma)
    else:
        page = report.report(model)
    _write(page, options.out, REPORT)
    if not is_stream(options.out):
        print(f"Wrote {options.out}")


def score(options: argparse.Namespace) -> None:
    """Score a typed-in formula on a table, as it stands."""
    from dataclasses import replace

    from mgp.cli.data import scored_rows
    from mgp.model.formula import Formula
    from mgp.model.scores import rows_with_gaps
    from mgp.tables.target import warn_of_rows

    formula = replace(Formula.parse(options.formula), target=options.target.strip())
    X, y = scored_rows(formula, options.table, layout_of(options))
    has_gap = rows_with_gaps(formula, X)
    if has_gap.all():
        raise ValueError("No row can be scored: each has a gap in the formula's columns")
    warn_of_rows(X.index[has_gap], "with a gap in the formula's columns will be left out")
    X, y = X[~has_gap], y[~has_gap]
    print(f"R²  {formula.score(X, y):.4f}  ({len(y)} rows)")

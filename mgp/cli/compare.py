"""Compare regressors on a folder of tables. Running it again resumes, and fits only what is new."""

import argparse
from pathlib import Path
from typing import Any

from mgp.cli.layout import add_layout_options, layout_of
from mgp.files import COMPARISON, PLOT, check_writable

_METHODS = """mgp (the default search); feat, resxo, stagexo, corr, cn (as published); elasticnet, kernel-ridge, mlp,
random-forest, xgboost, eplex, eplex-1m, afp, gsgp, mrgp; or any scikit-learn regressor as module:name,
such as sklearn.svm:SVR"""
_OUTPUTS = {COMPARISON: ("runs.csv", "summary.csv", "wilcoxon.csv"), PLOT: ("summary.png", "tables.png")}


def add_to(commands: Any) -> None:
    parser = commands.add_parser("compare", help="compare regressors on a folder of tables", description=__doc__)
    parser.add_argument("folder", type=Path, help="of CSV, TSV, Parquet or xlsx files")
    parser.add_argument("--target", default="target", help="the column to predict in every table (default target)")
    parser.add_argument("--categories", nargs="+", default=[], metavar="COLUMN", help="read these as categories")
    usual = ["mgp", "elasticnet", "random-forest"]
    parser.add_argument(
        "--methods", nargs="+", default=usual, metavar="NAME", help=f"{_METHODS} (default {' '.join(usual)})"
    )
    parser.add_argument("--splits", type=int, default=5, help="random 75/25 splits of each table (default 5)")
    parser.add_argument("--max-rows", type=int, default=10_000, help="sample a longer table (default 10,000)")
    parser.add_argument("--out", type=Path, default=Path("comparison"), help="a folder (default comparison)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1, help="Ray workers (default -1, every CPU); 1 runs without Ray")
    add_layout_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from mgp.comparison import compare

    if options.out.resolve() == options.folder.resolve():
        raise ValueError("--out must not be the folder of tables, or the results would be read as tables next time")
    if options.out.is_dir():
        for kind, names in _OUTPUTS.items():
            for name in names:
                check_writable(options.out / name, kind=kind)
    comparison = compare(
        options.methods,
        _tables(options),
        target=options.target,
        categories=options.categories,
        splits=options.splits,
        max_rows=options.max_rows,
        path=options.out / "runs.db",
        seed=options.seed,
        n_jobs=options.jobs,
    )
    if comparison.runs.error.notna().all():
        raise ValueError(f"Every fit failed. The first: {comparison.runs.error.iloc[0]}")
    print(comparison)
    comparison.save(options.out)
    print(f"\nThe runs, the tests and the box plots are in {options.out}")


def _tables(options: argparse.Namespace) -> Any:
    from mgp.comparison.folder import find_tables
    from mgp.tables.reading import read_table

    if not (layout := layout_of(options)):
        return options.folder
    paths = find_tables(options.folder)
    return {name: read_table(path, [options.target], options.categories, **layout) for name, path in paths.items()}

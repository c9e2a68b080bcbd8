"""Tables as problems that any regressor can take."""

import re
import warnings
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mgp.problems import Problem
from mgp.rows import fixed_sample
from mgp.tables.cells import find_column, listed, loose
from mgp.tables.inputs import learn_inputs
from mgp.tables.reading import read_table
from mgp.tables.target import split_target

Tables = str | PathLike[str] | Mapping[str, Any]

LEAST_ROWS = 10
_TABLE_FILE = re.compile(r"(?P<name>.+?)\.([ct]sv(\.gz)?|parquet|pq|xls[xm])", re.IGNORECASE)


class TableProblem(Problem):
    """A table's inputs as numbers. Gaps stay NaN, so that each split can fill them from its own training rows."""

    kind, tolerance = "table", 0.0

    def __init__(self, table: pd.DataFrame, target: str, max_rows: int, categories: Collection[str]) -> None:
        X, y = split_target(table.rename(columns=str), target)
        if len(y) > max_rows:
            warnings.warn(f"A fixed sample of {max_rows:,} of its {len(y):,} rows is used", stacklevel=2)
            X, y = (each.iloc[fixed_sample(len(each), max_rows)] for each in (X, y))
        if len(y) < LEAST_ROWS:
            raise ValueError(f"A comparison needs {LEAST_ROWS} rows or more, and it has {len(y)}")
        if y.min() == y.max():
            raise ValueError(f"A comparison needs a target that varies, and this one is always {y.min():g}")
        codes = [name for name in X if loose(name) in map(loose, categories)]
        inputs = learn_inputs(X := X.astype(dict.fromkeys(codes, "category")), np.ones(len(X)))
        for name, reason in inputs.left_out.items():
            warnings.warn(f"The column {name!r} is left out: {reason}", stacklevel=2)
        if not inputs.definitions:
            raise ValueError("No column besides the target can serve as an input")
        unfilled = inputs._replace(definitions=tuple(each._replace(fill=None) for each in inputs.definitions))
        columns = unfilled.encode(X, range(len(inputs.definitions)), warn=False)
        self.X, self.y, self.names = np.column_stack([*columns.values()]), y.to_numpy(), inputs.names


def find_tables(folder: Path) -> dict[str, Path]:
    """Name each table after its file. Hidden files, and the lock files of spreadsheets, are passed over."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    found: dict[str, Path] = {}
    others = []
    for path in sorted(each for each in folder.iterdir() if each.is_file() and not each.name.startswith((".", "~$"))):
        if not (match := _TABLE_FILE.fullmatch(path.name)):
            others.append(path.name)
        elif (other := found.setdefault(match["name"], path)) != path:
            raise ValueError(f"{listed([other.name, path.name])} would both be the table {match['name']!r}")
    if not found:
        raise ValueError(f"{folder} holds no CSV, TSV, Parquet or xlsx file")
    if others:
        warnings.warn(f"Not CSV, TSV, Parquet or xlsx, and so passed over: {listed(others)}", stacklevel=4)
    return found


def table_problems(tables: Tables, target: str, max_rows: int, categories: Collection[str]) -> dict[str, Problem]:
    """Read every table before any is fitted, and put its name on whatever has to be said about it."""
    sources = tables if isinstance(tables, Mapping) else find_tables(Path(tables))
    if not sources:
        raise ValueError("There must be at least one table")
    problems, faults = {}, []
    columns: list[str] = []
    for name, source in sources.items():
        with warnings.catch_warnings(record=True, action="always") as remarks:
            try:
                table = _opened(source, target, categories)
                if isinstance(table, pd.DataFrame):
                    columns += map(loose, map(str, table.columns))
                    table = TableProblem(table, target, max_rows, categories)
                problems[name] = table
            except ValueError as error:
                faults.append(f"Table {name!r}: {error}")
        for remark in remarks or ():
            warnings.warn(f"Table {name!r}: {remark.message}", stacklevel=3)
    if faults:
        raise ValueError("\n".join(faults))
    for name in categories:
        find_column(name, dict.fromkeys(columns))  # A misspelt one would leave its codes as numbers.
    return problems


def _opened(source: Any, target: str, categories: Collection[str]) -> Any:
    if isinstance(source, str | PathLike):
        source = read_table(source, [target], categories)
    if not isinstance(source, pd.DataFrame | Problem):
        raise ValueError(f"it must be a file, a pandas DataFrame or a RegressionProblem, not a {type(source).__name__}")
    return source

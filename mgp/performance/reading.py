"""Read a truth table, or any table of inputs and an output, from a user's file."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mgp.problems import BooleanProblem, Problem, RegressionProblem
from mgp.tables.cells import find_column, place_of, try_numbers
from mgp.tables.inputs import learn_inputs, report_left_out
from mgp.tables.reading import read_table
from mgp.tables.target import split_target

_BITS = re.compile("[01]+")


def read_problem(
    path: Path, target: str | None = None, *, ignore: Sequence[str] = (), categories: Sequence[str] = (), **layout: Any
) -> Problem:
    """Read a table whose last column, or `target`, is the output.

    One of only 0s and 1s, with about a row for each combination, is a truth table. That may also be just its
    outputs, in the order of `BooleanProblem`. In any other table, text, dates and gaps become numbers as they do for a
    fit. `layout` goes to `read_table`.
    """
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if _BITS.fullmatch(bits := "".join(text.split())):
        return BooleanProblem([int(bit) for bit in bits])
    table = read_table(path, [] if target is None else [target], [*ignore, *categories], **layout)
    if "header" not in layout and pd.to_numeric(table.columns, errors="coerce").notna().all():
        raise ValueError(f"{path} must start with a row of column names, such as x,y, but starts with numbers")
    table = table.astype({find_column(name, table.columns): "category" for name in categories})
    table = table.drop(columns=[find_column(name, table.columns) for name in ignore])
    if len(table.columns) < 2:
        raise ValueError(f"{path} needs columns of inputs and an output, but has only {list(table.columns)}")
    name = table.columns[-1] if target is None else find_column(target, table.columns)
    # A few rows too many or too few are a slip in a truth table, and deserve an error.
    if 0.75 <= len(table) / 2 ** (len(table.columns) - 1) <= 1.25 and (truths := _as_bits(table)) is not None:
        return _truth_table(truths.drop(columns=name).to_numpy(), truths[name].to_numpy())
    X, y = split_target(table, name, advice=" The output, by default the last column, must be numbers.")
    report_left_out(inputs := learn_inputs(X, np.ones(len(X))))
    columns = inputs.encode(X, range(len(inputs.names)), warn=False)
    return RegressionProblem(np.column_stack(list(columns.values())), y, names=inputs.names)


def _as_bits(table: pd.DataFrame) -> pd.DataFrame | None:
    """Return a table of nothing but 0s and 1s as numbers, and None for any other."""
    columns = {}
    for name, column in table.items():
        columns[name], strange = try_numbers(column)
        if strange.any() or not np.isin(np.nan_to_num(columns[name]), (0, 1)).all():
            return None
    bits = pd.DataFrame(columns)
    for row, position in np.argwhere(bits.isna())[:1]:
        raise ValueError(f"Column {table.columns[position]!r} has no value in {place_of(table, row)}")
    return bits.astype(int)


def _truth_table(inputs: np.ndarray, output: np.ndarray) -> BooleanProblem:
    width, distinct = inputs.shape[1], len(np.unique(inputs, axis=0))
    if not len(inputs) == distinct == 2**width:
        raise ValueError(
            f"A truth table of {width} inputs needs each of its {2**width} rows once, but this has {len(inputs)} rows, "
            f"{distinct} of them different"
        )
    return BooleanProblem(output[np.lexsort(inputs.T[::-1])])

"""Read a truth table or a sampled function from a user's file."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mgp.performance.grids import as_grid
from mgp.problems import BooleanProblem, Problem, RegressionProblem
from mgp.tables.cells import as_numbers, find_column, place_of
from mgp.tables.reading import read_table

_BITS = re.compile("[01]+")


def read_problem(path: Path, target: str | None = None, **layout: Any) -> Problem:
    """Read a table whose last column, or `target`, is the output. If it has only 0s and 1s, it is a truth table.

    A truth table may also be just its outputs, in the order of `BooleanProblem`. `layout` goes to `read_table`.
    """
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if _BITS.fullmatch(bits := "".join(text.split())):
        return BooleanProblem([int(bit) for bit in bits])
    table = read_table(path, [] if target is None else [target], **layout)
    if len(table.columns) < 2:
        raise ValueError(f"{path} needs columns of inputs and an output, but has only {table.columns[0]!r}")
    if "header" not in layout and pd.to_numeric(table.columns, errors="coerce").notna().all():
        raise ValueError(f"{path} must start with a row of column names, such as x,y, but starts with numbers")
    inputs = pd.DataFrame({name: as_numbers(column) for name, column in table.items()}, table.index)
    for row, column in np.argwhere(inputs.isna())[:1]:
        raise ValueError(f"Column {table.columns[column]!r} has no value in {place_of(table, row)}")
    output = inputs.pop(table.columns[-1] if target is None else find_column(target, table.columns))
    try:
        if inputs.isin((0, 1)).all(axis=None) and output.isin((0, 1)).all():
            return _truth_table(inputs.to_numpy(int), output.to_numpy())
        as_grid(problem := RegressionProblem(inputs, output))
        return problem
    except ValueError as error:
        # An output in another column than the last shows up as bad inputs.
        raise ValueError(f"{error}. The column {output.name!r} was taken as the output") from None


def _truth_table(inputs: np.ndarray, output: np.ndarray) -> BooleanProblem:
    width, distinct = inputs.shape[1], len(np.unique(inputs, axis=0))
    if not len(inputs) == distinct == 2**width:
        raise ValueError(
            f"A truth table of {width} inputs needs each of its {2**width} rows once, but this has {len(inputs)} rows, "
            f"{distinct} of them different"
        )
    return BooleanProblem(output[np.lexsort(inputs.T[::-1])])

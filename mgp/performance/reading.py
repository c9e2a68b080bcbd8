"""Read a truth table or a sampled function from a user's file."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from mgp.problems import BooleanProblem, Problem, RegressionProblem
from mgp.tables import read_table, split_target

_BITS = re.compile(r"[01][01 ]*")


def read_problem(path: Path, target: str | None = None) -> Problem:
    """Read a CSV whose last column, or `target`, is the output. If it has only 0s and 1s, it is a truth table.

    A truth table may also be just one line of outputs, in the order of `BooleanProblem`.
    """
    table = read_table(path)
    header = [str(name).strip() for name in table.columns]
    if table.empty and len(header) == 1 and _BITS.fullmatch(header[0]):
        return BooleanProblem([int(bit) for bit in header[0].replace(" ", "")])
    if len(header) < 2:
        raise ValueError(f"{path} needs input and output columns with commas between them, but starts {header[0]!r}")
    if pd.to_numeric(pd.Series(header), errors="coerce").notna().all():
        raise ValueError(f"{path} must start with a row of column names, such as x,y, but starts with numbers")
    inputs, output = split_target(table, table.columns[-1] if target is None else target)
    if inputs.isin((0, 1)).all(axis=None) and output.isin((0, 1)).all():
        return _truth_table(inputs.to_numpy(int), output.to_numpy())
    return RegressionProblem(inputs, output)


def _truth_table(inputs: np.ndarray, output: np.ndarray) -> BooleanProblem:
    width, distinct = inputs.shape[1], len(np.unique(inputs, axis=0))
    if not len(inputs) == distinct == 2**width:
        raise ValueError(
            f"A truth table of {width} inputs needs each of its {2**width} rows once, but this has {len(inputs)} rows, "
            f"{distinct} of them different"
        )
    return BooleanProblem(output[np.lexsort(inputs.T[::-1])])

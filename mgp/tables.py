"""Read a user's table."""

from pathlib import Path

import numpy as np
import pandas as pd


def read_table(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(path)
    except ValueError as error:
        raise ValueError(f"{path} cannot be read as a table: {str(error).strip()}") from None


def split_target(table: pd.DataFrame, target: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return the inputs and the target as numbers, or name the first cell that is not one."""
    if target not in table.columns:
        raise ValueError(f"There is no column {target!r}. The columns are: {', '.join(table.columns)}")
    if table.empty or len(table.columns) < 2:
        raise ValueError("The table needs rows, and a column besides the target")
    numbers = table.apply(pd.to_numeric, errors="coerce").astype(float)
    for row, column in np.argwhere(~np.isfinite(numbers.to_numpy()))[:1]:
        cell = table.iat[row, column]
        found = "no value" if pd.isna(cell) else f"{str(cell)!r}, which is not a finite number"
        raise ValueError(f"Column {table.columns[column]!r}, data row {row + 1} holds {found}")
    return numbers.drop(columns=target), numbers[target]

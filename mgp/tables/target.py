"""Part a table into its inputs and its target."""

import warnings

import pandas as pd

from mgp.tables.cells import NO_VALUE, as_numbers, as_text, find_column, listed

_NO_CLASS = NO_VALUE - {"none", "-", "--"}  # Which are likely names of classes
_WHOLE_NUMBER = r"(0|-?[1-9]\d{0,14})(\.0+)?"


def split_target(
    table: pd.DataFrame, target: str, is_class: bool = False, advice: str = ""
) -> tuple[pd.DataFrame, pd.Series]:
    """Return the inputs and the target, without the rows that have no target, and say which those were."""
    name = find_column(target, table.columns)
    if is_class:
        y = pd.Series(as_text(table[name]), table.index)
        gaps = y.str.lower().isin(_NO_CLASS)
    else:
        y = pd.Series(as_numbers(table[name], advice), table.index)
        gaps = y.isna()
    if gaps.all():
        raise ValueError(f"No row has a value of {name!r}")
    warn_of_rows(table.index[gaps], f"with no {name!r} will be left out")
    y = y[~gaps].rename(name)
    if is_class and y.str.fullmatch(_WHOLE_NUMBER).all():
        y = y.astype(float).astype(int)
    return table[~gaps].drop(columns=name), y


def warn_of_rows(rows: pd.Index, what: str) -> None:
    if len(rows):
        place, plural = rows.name or "row", "s" * (len(rows) > 1)
        warnings.warn(f"{len(rows)} row{plural} {what}: {place}{plural} {listed(rows, 10)}", stacklevel=3)

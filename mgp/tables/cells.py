"""What a column's cells mean, whichever library or file they came from."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

# In a column of numbers these mean that there is no value. Among categories they are names like any other.
NO_VALUE = frozenset(["", "na", "n/a", "#n/a", "#na", "nan", "<na>", "null", "none", "?", "-", "--", "–", "—", "."])
_TRUTH = {"true": "1", "false": "0"}
_FORMULA = re.compile(r"(?=[=+\-@\t\r])(?![+-][\d.]+(?:[eE][+-]?\d+)?$)")  # A signed number is none.


def is_frame(table: Any) -> bool:
    return hasattr(table, "columns") and hasattr(table, "shape")


def as_frame(table: Any) -> Any:
    """Return a pandas or Polars frame as it is, and a pyarrow Table, whose `columns` are not names, as pandas'."""
    return table.to_pandas(date_as_object=False) if hasattr(table, "column_names") else table


def series(table: Any, position: int) -> pd.Series:
    """Return one column of a pandas or Polars frame."""
    if isinstance(table, pd.DataFrame):
        return table.iloc[:, position]
    column = table[table.columns[position]]
    if getattr(column.dtype, "time_zone", None):  # `to_numpy` would give the time in Greenwich.
        column = column.dt.replace_time_zone(None)
    is_category = str(column.dtype).startswith(("Categorical", "Enum"))
    return pd.Series(column.to_numpy(), name=column.name, dtype="category" if is_category else None)


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "biuf"


def text_of(cell: Any) -> str:
    """Spell a cell so that a code is the same whether it was read as 7, 7.0 or " 7"."""
    return str(int(cell)) if isinstance(cell, float | np.floating) and cell.is_integer() else str(cell).strip()


def as_text(column: pd.Series) -> np.ndarray:
    """Return each cell's text, which is empty where it is missing. An accent is joined to its letter."""
    codes, distinct = pd.factorize(column)
    return np.array([*(unicodedata.normalize("NFC", text_of(cell)) for cell in distinct), ""], object)[codes]


def try_numbers(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's number or NaN, and which cells hold something that is not a number."""
    if is_numeric(column):
        return column.to_numpy(float, na_value=np.nan), np.zeros(len(column), bool)
    codes, distinct = pd.factorize(column)
    words = [text_of(cell).lower() for cell in distinct] + [""]
    numbers = np.array([_number(_TRUTH.get(word, word)) for word in words])
    return numbers[codes], (np.isnan(numbers) & [word not in NO_VALUE for word in words])[codes]


def _number(word: str) -> float:
    try:
        return np.nan if "_" in word else float(word.replace("−", "-"))
    except ValueError:
        return np.nan


def as_numbers(column: pd.Series, advice: str = "") -> np.ndarray:
    """Return the numbers, with NaN where there is none, or name the first cell that is something else."""
    numbers, strange = try_numbers(column)
    for row in np.flatnonzero(strange | np.isinf(numbers))[:1]:
        place, cell = place_of(column, row), text_of(column.iloc[row])
        raise ValueError(f"Column {column.name!r} must hold finite numbers, but {place} has {cell!r}.{advice}")
    return numbers


def place_of(table: pd.Series | pd.DataFrame, row: int) -> str:
    """Name a row as its user knows it. A table from a file is indexed by line."""
    return f"{table.index.name or 'row'} {table.index[row]}"


def find_column(name: str, columns: Iterable[str]) -> str:
    """Return the column of this name, forgiving stray spaces and letter case where only one column fits."""
    columns = list(columns)
    matches = [each for each in columns if each == name.strip()] or [
        each for each in columns if loose(each) == loose(name)
    ]
    if len(matches) > 1:
        raise ValueError(f"{name!r} could be any of the columns {listed(matches)}")
    if not matches:
        raise ValueError(f"There is no column {name!r}. The columns are {listed(columns)}")
    return matches[0]


def loose(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def listed(names: Iterable[object], most: int = 20) -> str:
    names = list(names)
    return ", ".join(map(repr, names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")


def inert(text: pd.Series) -> pd.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if is_numeric(text):
        return text
    live = {cell: f"'{cell}" for cell in text.dropna().unique() if isinstance(cell, str) and _FORMULA.match(cell)}
    return text.astype(object).map(lambda cell: live.get(cell, cell)) if live else text


def to_csv(table: pd.DataFrame) -> str:
    """Return CSV in which all text, the header's too, is `inert`."""
    safe = pd.DataFrame({place: inert(table.iloc[:, place]) for place in range(table.shape[1])})
    return safe.to_csv(index=False, header=inert(pd.Series(table.columns)).tolist(), lineterminator="\n")

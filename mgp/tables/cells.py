"""What a column's cells mean, whichever library or file they came from."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# In a column of numbers these mean that there is no value. Among categories they are names like any other.
NO_VALUE = frozenset(["", "na", "n/a", "#n/a", "#na", "nan", "<na>", "null", "none", "?", "-", "--", "–", "—", "."])
_TRUTH = {"true": "1", "false": "0"}


def is_frame(table: Any) -> bool:
    return hasattr(table, "columns") and hasattr(table, "shape")


def as_frame(table: Any) -> Any:
    """Return a pandas or Polars frame as it is, and a pyarrow Table, whose `columns` are not names, as pandas'."""
    return table.to_pandas(date_as_object=False) if hasattr(table, "column_names") else table


def named_columns(table: Any, names: Sequence[str], needed: Collection[str]) -> Iterator[tuple[Any, pd.Series]]:
    """Yield some columns of a pandas or Polars frame, whose columns are taken to have these names."""
    if isinstance(table, pd.DataFrame):  # `items` is several times quicker than asking for each column.
        table = table.set_axis(pd.Index(names, object), axis=1)
        return iter((table if tuple(needed) == tuple(names) else table[list(needed)]).items())
    columns = dict(zip(names, table.get_columns(), strict=True))
    return ((name, _from_polars(columns[name], name)) for name in needed)


def _from_polars(column: Any, name: str) -> pd.Series:
    if getattr(column.dtype, "time_zone", None):  # `to_numpy` would give the time in Greenwich.
        column = column.dt.replace_time_zone(None)
    is_category = str(column.dtype).startswith(("Categorical", "Enum"))
    return pd.Series(column.to_numpy(), name=name, dtype="category" if is_category else None)


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "biuf"


def text_of(cell: Any) -> str:
    """Spell a cell so that a code is the same whether it was read as 7, 7.0 or " 7"."""
    return str(int(cell)) if isinstance(cell, float | np.floating) and cell.is_integer() else str(cell).strip()


def as_text(column: pd.Series) -> np.ndarray:
    """Return each cell's text, which is empty where it is missing. An accent is joined to its letter."""
    codes, distinct = pd.factorize(column)
    return np.array([*(unicodedata.normalize("NFC", text_of(cell)) for cell in distinct), ""], object)[codes]


def stripped(column: pd.Series) -> pd.Series:
    """Return the text as a column of pyarrow's, which is far quicker than `as_text` where most cells differ."""
    text = column if isinstance(column.dtype, pd.StringDtype) else pd.Series(as_text(column), column.index)
    return text.astype("string[pyarrow]").str.strip().fillna("")


def cast_cells(cells: pa.Array, kind: str = "double") -> np.ndarray | None:
    """Return text as numbers, or None unless every cell is plainly a number of this type, or is null."""
    try:
        cells[:100].cast(kind)  # pyarrow is slow to fail, since it goes on to the end.
        numbers = np.require(np.asarray(cells.cast(kind)), requirements=["WRITEABLE"])
    except pa.ArrowInvalid:
        return None
    return numbers if np.isnan(numbers).sum() == cells.null_count else None


def gaps_as_null(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(NO_VALUE)), None, cells)


def try_numbers(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's number or NaN, and which cells hold something that is not a number."""
    if is_numeric(column):
        return column.to_numpy(float), np.zeros(len(column), bool)
    if isinstance(column.dtype, pd.StringDtype) and (plain := cast_cells(gaps_as_null(pa.array(column)))) is not None:
        return plain, np.zeros(len(column), bool)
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
    if (wrong := strange | np.isinf(numbers)).any():
        row = int(wrong.argmax())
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

"""Read a table as people really save it: as text, gzipped or not, as Parquet or as xlsx."""

import csv
import gzip
import zipfile
import zlib
from collections.abc import Collection
from os import PathLike
from pathlib import Path

import pandas as pd

from mgp.tables.cells import loose, try_numbers
from mgp.tables.delimited import read_text
from mgp.tables.filler import without_filler
from mgp.tables.layout import Layout, names_of
from mgp.tables.sheets import read_sheet


def read_table(
    path: str | PathLike[str],
    expected: Collection[str] = (),
    as_they_are: Collection[str] = (),
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
) -> pd.DataFrame:
    """Return the table, indexed by its place in the file, without its title, units, blank rows or totals.

    Parameters
    ----------
    expected : names that the header holds, which help to find it, the separator and the sheet.
    as_they_are : columns that stay text.
    separator : the character between cells. A space stands for any run of spaces and tabs.
    decimal : the decimal mark, "." or ",".
    header : the line that holds the names, counted from 1. With False, the columns are x0, x1 and so on.
    """
    grid = read_grid(Path(path), expected, as_they_are, Layout(separator, decimal, header))
    table = without_filler(grid)
    left_out, verbatim = grid.drop(index=table.index), set(map(loose, as_they_are))
    for name in table.columns:  # A label such as Total may have been the only text among a column's numbers.
        if len(left_out) and loose(name) not in verbatim and try_numbers(left_out[name])[1].any():
            numbers, strange = try_numbers(table[name])
            table = table if strange.any() else table.assign(**{name: numbers})
    return table


def read_grid(path: Path, expected: Collection[str], as_they_are: Collection[str], layout: Layout) -> pd.DataFrame:
    """Return every row and column under the header, blank ones too."""
    suffix, wanted, verbatim = path.suffix.lower(), set(map(loose, expected)), set(map(loose, as_they_are))
    try:
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        return (read_sheet if suffix in (".xlsx", ".xlsm") else read_text)(path, wanted, verbatim, layout)
    except (ValueError, KeyError, EOFError, csv.Error, gzip.BadGzipFile, zlib.error, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} cannot be read: {' '.join(str(error).split())}") from None


def _read_parquet(path: Path) -> pd.DataFrame:
    table = pd.read_parquet(path)
    table = table.reset_index(drop=not any(table.index.names))
    return table.set_axis(names_of(table.columns), axis=1).set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))

"""Read a table as people really save it: CSV, TSV, either gzipped, Parquet or xlsx."""

import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from mgp.tables.cells import NO_VALUE, as_text, is_numeric, listed, loose, text_of

_SAMPLE_LINES = 200
_DELIMITERS = "\t;|,"  # In order of preference: a decimal comma is as regular as the semicolon beside it.

_SPACE = r"[ \u00a0\u202f']"
_WITH_DECIMAL_COMMA = re.compile(rf"[+\-−]?(\d*|\d{{1,3}}((\.|{_SPACE})\d{{3}})+)(,\d+)?([eE][+-]?\d+)?")
_WITH_DECIMAL_POINT = re.compile(rf"[+\-−]?(\d*|\d{{1,3}}((,|{_SPACE})\d{{3}})+)(\.\d*)?([eE][+-]?\d+)?")


def read_table(
    path: Path, expected: Collection[str] = (), as_they_are: Collection[str] = (), keep_gaps: bool = False
) -> pd.DataFrame:
    """Return the table, indexed by its place in the file, without blank rows and with whatever lay above it gone.

    The header is the first row that holds an `expected` name. Columns named in `as_they_are` stay text. With
    `keep_gaps`, a blank row in a table of one column is a missing value, since it cannot be told from one.
    """
    suffix, wanted, verbatim = path.suffix.lower(), set(map(loose, expected)), set(map(loose, as_they_are))
    try:
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        table = _read_sheet(path, wanted) if suffix in (".xlsx", ".xlsm") else _read_text(path, wanted, verbatim)
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8", xlsx or Parquet.') from None
    except (ValueError, KeyError, EOFError, csv.Error, gzip.BadGzipFile, zlib.error, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} cannot be read: {' '.join(str(error).split())}") from None
    return table.loc[: table.last_valid_index()] if keep_gaps and table.shape[1] == 1 else _without_blanks(table)


def _read_parquet(path: Path) -> pd.DataFrame:
    table = pd.read_parquet(path)
    table = table.reset_index(drop=not any(table.index.names))
    return table.set_axis(_names(table.columns), axis=1).set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))


def _read_sheet(path: Path, wanted: set[str]) -> pd.DataFrame:
    """Read the first sheet that has a wanted column, or else the first."""
    with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which hold no data
        sheets = pd.read_excel(path, None, header=None, dtype=object, keep_default_na=False, engine="openpyxl")
    tops = {
        name: [list(map(text_of, row)) for row in sheet.head(_SAMPLE_LINES).to_numpy()]
        for name, sheet in sheets.items()
    }
    name = max(tops, key=lambda each: any(loose(cell) in wanted for row in tops[each] for cell in row))
    header = _header_position(tops[name], wanted)
    table = sheets[name][header + 1 :].set_axis(_names(tops[name][header]), axis=1)
    return table.set_axis((table.index + 1).rename("row")).where(lambda cells: cells != "").infer_objects()


def _read_text(path: Path, wanted: set[str], verbatim: set[str]) -> pd.DataFrame:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as stream:
        text = stream.read()
    lines = list(islice(io.StringIO(text[:10_000_000]), _SAMPLE_LINES))
    delimiter = _delimiter([line for line in lines if line.strip()])
    rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    header = _header_position(rows, wanted)
    spare = max(map(len, rows[header:])) - len(rows[header])  # Rows may end in delimiters that the header lacks.
    names, sample = _names(rows[header] + [""] * spare), rows[header + 1 :]
    comma = _uses_decimal_comma([cell.strip() for row in sample for cell in row], delimiter)
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        table = pd.read_csv(
            io.StringIO(text),
            sep=delimiter,
            names=names,
            index_col=False,
            skiprows=header + 1,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            decimal="," if comma else ".",
            dtype={name: object for name in names if loose(name) in verbatim},
        )
    table.index = pd.RangeIndex(header + 2, header + 2 + len(table), name="line")
    for name in names[len(names) - spare :]:
        if (line := table[name].first_valid_index()) is not None:
            raise ValueError(f"line {line} has more cells than the header. Is there a stray {delimiter!r} in it?")
    for name in names:
        if not is_numeric(table[name]) and loose(name) not in verbatim:
            table[name] = _with_plain_numbers(table[name], comma)
    return table


def _delimiter(lines: list[str]) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:  # A title would mislead it, so it sees the later lines, and nothing between quotes.
        return sniffer.sniff(re.sub(r'"[^"]*"|\'', "", "".join(lines[len(lines) // 2 :][:40])), _DELIMITERS).delimiter
    except csv.Error:  # Ragged rows. Reading will name the line.
        return max(_DELIMITERS, key=lambda each: sum(each in line for line in lines))


def _header_position(rows: Sequence[Sequence[str]], wanted: set[str]) -> int:
    counts = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(counts):
        raise ValueError("there is no table in it")
    full = [place for place, count in enumerate(counts) if 2 * count > np.median([each for each in counts if each])]
    return max(full, key=lambda place: sum(loose(cell) in wanted for cell in rows[place]))


def _names(header: Sequence[object]) -> list[str]:
    names = [text_of(cell) or f"Unnamed: {place}" for place, cell in enumerate(header)]
    if repeated := pd.Index(names)[pd.Index(names).duplicated()].unique().tolist():
        raise ValueError(f"more than one column is named {listed(repeated)}. Is the header row missing?")
    return names


def _uses_decimal_comma(cells: list[str], delimiter: str) -> bool:
    """Decide by the cells that can be read only one way. 1,234 and 1.234 can be read both ways."""
    readings = {
        cell: (bool(_WITH_DECIMAL_COMMA.fullmatch(cell)), bool(_WITH_DECIMAL_POINT.fullmatch(cell))) for cell in cells
    }
    commas, points = (
        [cell for cell, fits in readings.items() if fits == only] for only in ((True, False), (False, True))
    )
    if commas or points:
        return len(commas) > len(points)
    for cell, fits in readings.items():
        if all(fits) and "," in cell and delimiter != ";":
            raise ValueError(f"the comma in {cell!r} could mark thousands or decimals. Save numbers without it.")
    return any(all(fits) and "," in cell for cell, fits in readings.items())


def _with_plain_numbers(column: pd.Series, comma: bool) -> pd.Series:
    """Respell the cells that are numbers in the file's style, if most are. Any other number stays a visible fault."""
    pattern, thousands = (_WITH_DECIMAL_COMMA, ".") if comma else (_WITH_DECIMAL_POINT, ",")
    plain = {}
    for cell in column.dropna().unique():
        if isinstance(cell, str) and cell.strip().lower() not in NO_VALUE and pattern.fullmatch(cell.strip()):
            plain[cell] = re.sub(f"{_SPACE}|[{thousands}]", "", cell.strip()).replace(",", ".")
    respelled = column.map(plain)
    return respelled.where(respelled.notna(), column) if plain else column


def _without_blanks(table: pd.DataFrame) -> pd.DataFrame:
    empty = pd.DataFrame(
        {name: cells.isna() if is_numeric(cells) else as_text(cells) == "" for name, cells in table.items()},
        table.index,
    )
    return table.loc[~empty.all(axis=1), ~(empty.all() & table.columns.str.startswith("Unnamed: "))]

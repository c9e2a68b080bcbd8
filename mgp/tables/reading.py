"""Read a table as people really save it: CSV, TSV, either gzipped, Parquet or xlsx."""

import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from mgp.tables.cells import as_text, is_numeric, listed, loose, place_of, text_of
from mgp.tables.separators import has_separators, with_plain_numbers

_SAMPLE_LINES = 200
_DELIMITERS = "\t;|,"  # In order of preference: a decimal comma is as regular as the semicolon beside it.
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?")


@dataclass(frozen=True)
class Layout:
    """What the user has said about a file. None leaves a thing to be worked out."""

    separator: str | None = None
    decimal: str | None = None
    header: int | None = None

    def __post_init__(self) -> None:
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise ValueError(f"The separator must be one ASCII character, such as ';', not {self.separator!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {self.decimal!r}")
        if not (self.header is None or self.header is False or (isinstance(self.header, int) and self.header > 0)):
            raise ValueError(f"header must be a line's number, from 1, or False if there is none, not {self.header!r}")


def read_table(
    path: str | PathLike[str],
    expected: Collection[str] = (),
    as_they_are: Collection[str] = (),
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
) -> pd.DataFrame:
    """Return the table, indexed by its place in the file, without its title, blank rows or a last row of totals.

    The header is the first row that holds the `expected` names. Columns named in `as_they_are` stay text.
    """
    return without_filler(read_grid(Path(path), expected, as_they_are, Layout(separator, decimal, header)))


def read_grid(path: Path, expected: Collection[str], as_they_are: Collection[str], layout: Layout) -> pd.DataFrame:
    """Return every row and column under the header, blank ones too."""
    suffix, wanted, verbatim = path.suffix.lower(), set(map(loose, expected)), set(map(loose, as_they_are))
    try:
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        return (
            _read_sheet(path, wanted, layout)
            if suffix in (".xlsx", ".xlsm")
            else _read_text(path, wanted, verbatim, layout)
        )
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8", xlsx or Parquet.') from None
    except (ValueError, KeyError, EOFError, csv.Error, gzip.BadGzipFile, zlib.error, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} cannot be read: {' '.join(str(error).split())}") from None


def without_filler(table: pd.DataFrame) -> pd.DataFrame:
    """Drop blank rows, blank columns that have no name, and a last row of totals."""
    texts = {name: as_text(cells) for name, cells in table.items() if not is_numeric(cells)}
    empty = table.isna().assign(**{name: text == "" for name, text in texts.items()})
    kept = ~empty.all(axis=1).to_numpy()
    for last in np.flatnonzero(kept)[-1:]:
        if any(_TOTAL.fullmatch(loose(text[last])) and (text == text[last]).sum() == 1 for text in texts.values()):
            warnings.warn(f"The totals in {place_of(table, last)} are left out.", stacklevel=3)
            kept[last] = False
    return table.loc[kept, ~(empty.all() & table.columns.str.startswith("Unnamed: "))]


def _read_parquet(path: Path) -> pd.DataFrame:
    table = pd.read_parquet(path)
    table = table.reset_index(drop=not any(table.index.names))
    return table.set_axis(_names(table.columns), axis=1).set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))


def _read_sheet(path: Path, wanted: set[str], layout: Layout) -> pd.DataFrame:
    """Read the first sheet that has a wanted column, or else the first. pandas would turn #DIV/0! into a gap."""
    import openpyxl

    # Its warnings are about styles and extensions, which hold no data.
    with warnings.catch_warnings(action="ignore"), closing(openpyxl.load_workbook(path, True, data_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs record them wrongly.
        mentions = {each: _mentions(_top_of(each.iter_rows(values_only=True)), wanted) for each in book.worksheets}
        sheet, *rivals = (each for each, count in mentions.items() if count == max(mentions.values()))
        grid = pd.DataFrame(sheet.iter_rows(values_only=True), dtype=object)
    if rivals and mentions[sheet]:
        warnings.warn(
            f"Only the sheet {sheet.title!r} is read, and not {listed(each.title for each in rivals)}.", stacklevel=4
        )
    top = _top_of(grid.head(_SAMPLE_LINES).to_numpy())
    start, header = _header(top, wanted, layout.header)
    table = grid[start:].set_axis(_names(header), axis=1)
    return table.set_axis((table.index + 1).rename("row")).infer_objects()


def _top_of(rows: Collection[Sequence[object]]) -> list[list[str]]:
    return [["" if pd.isna(cell) else text_of(cell) for cell in row] for row in islice(rows, _SAMPLE_LINES)]


def _mentions(rows: Sequence[Sequence[str]], wanted: set[str]) -> int:
    return len(wanted & {loose(cell) for row in rows for cell in row})


def _read_text(path: Path, wanted: set[str], verbatim: set[str], layout: Layout) -> pd.DataFrame:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as stream:
        text = stream.read()
    lines = list(islice(io.StringIO(text[:10_000_000]), _SAMPLE_LINES))
    delimiter = layout.separator or _delimiter([line for line in lines if line.strip()], wanted)
    rows = _cells(lines, delimiter)
    start, header = _header(rows, wanted, layout.header)
    spare = max(map(len, [header, *rows[start:]])) - len(header)  # Rows may end in delimiters that the header lacks.
    names = _names(header + [""] * spare)
    parse = partial(_parse, text.encode(), delimiter, names, start)
    table = parse(as_text=[name for name in names if loose(name) in verbatim])
    _check_lines(table, delimiter, names[len(names) - spare :], '"' in text)
    free = [name for name in names if loose(name) not in verbatim]
    if (
        layout.decimal
        or delimiter == ";"
        or any(has_separators(table[name]) for name in free if not is_numeric(table[name]))
    ):
        table[free] = with_plain_numbers(parse(as_text=names)[free], delimiter, layout.decimal)
    return table


def _cells(lines: list[str], delimiter: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def _parse(content: bytes, delimiter: str, names: list[str], skipped: int, as_text: list[str]) -> pd.DataFrame:
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        table = pd.read_csv(
            io.BytesIO(content),
            sep=delimiter,
            names=names,
            index_col=False,
            skiprows=skipped,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            dtype=dict.fromkeys(as_text, "string"),
        )
    return table.set_axis(pd.RangeIndex(skipped + 1, skipped + 1 + len(table), name="line"))


def _check_lines(table: pd.DataFrame, delimiter: str, spare: list[str], has_quotes: bool) -> None:
    """Refuse a stray delimiter, which shifts a row, and a stray quotation mark, which swallows rows."""
    for name, cells in table.items():
        if name in spare and (line := cells.first_valid_index()) is not None:
            raise ValueError(f"line {line} has more cells than the header. Is there a stray {delimiter!r} in it?")
        if has_quotes and not is_numeric(cells):
            for row, cell in enumerate(as_text(cells)):
                if "\n" in cell and cell.count(delimiter) >= cell.count("\n") * max(table.shape[1] - len(spare) - 1, 1):
                    raise ValueError(f"a cell in {place_of(table, row)} holds whole rows. Is there a stray '\"' in it?")


def _delimiter(lines: list[str], wanted: set[str]) -> str:
    """Let the sniffer pick among those that bring out the wanted names, and are on the most lines."""
    merits = {
        each: (_mentions(_cells(lines, each), wanted), sum(each in line for line in lines)) for each in _DELIMITERS
    }
    best = max(merits.values())
    sniffer = csv.Sniffer()
    sniffer.preferred = [each for each in _DELIMITERS if merits[each] == best] if best[1] else [","]
    try:  # A title would mislead it, so it sees the later lines, and nothing between quotes.
        sample = re.sub(r'"[^"]*"|\'', "", "".join(lines[len(lines) // 2 :][:40]))
        return sniffer.sniff(sample, "".join(sniffer.preferred)).delimiter
    except csv.Error:  # One column, or ragged rows, whose line reading will name
        return sniffer.preferred[0]


def _header(rows: list[list[str]], wanted: set[str], line: int | None) -> tuple[int, list[str]]:
    """Return how many rows come before the data, and the header's cells."""
    if line is False:
        return 0, [f"x{place}" for place in range(max(map(len, rows), default=0))]
    line = line or _header_position(rows, wanted) + 1
    if line > len(rows):
        raise ValueError(f"it has no line {line}")
    return line, rows[line - 1]


def _header_position(rows: Sequence[Sequence[str]], wanted: set[str]) -> int:
    """Return the first row that has the most wanted names and is as wide as the table."""
    widths = {
        place: filled[-1]
        for place, row in enumerate(rows)
        if (filled := [at for at, cell in enumerate(row) if cell.strip()])
    }
    if not widths:
        raise ValueError("there is no table in it")
    usual = np.median(list(widths.values()))
    return max(widths, key=lambda place: (_mentions([rows[place]], wanted), widths[place] >= usual))


def _names(header: Sequence[object]) -> list[str]:
    names = [text_of(cell) or f"Unnamed: {place}" for place, cell in enumerate(header)]
    if repeated := pd.Index(names)[pd.Index(names).duplicated()].unique().tolist():
        raise ValueError(f"more than one column is named {listed(repeated)}. Is the header row missing?")
    return names

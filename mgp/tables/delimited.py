"""Read a table from text, whose cells are parted by one character or by runs of spaces."""

import csv
import gzip
import io
import math
import re
from collections import Counter
from itertools import islice, takewhile, zip_longest
from operator import itemgetter
from pathlib import Path

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from mgp.tables.cells import is_numeric, loose
from mgp.tables.layout import SAMPLE_ROWS, Layout, find_header, has_quantity, mentions, names_of
from mgp.tables.separators import are_decimals, typed_columns, usual_mark

_SEPARATORS = "\t;|,"  # In order of preference: a decimal comma is as regular as the semicolon beside it.
_SPACES = " "
_LINE = re.compile(r".*\n|.+")
_ROW_NAMES = "row names\0"  # No header can hold this.
_TEXT = pd.ArrowDtype(pa.string())


def read_text(path: Path, wanted: set[str], verbatim: set[str], layout: Layout) -> pd.DataFrame:
    text = _decoded(gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes())
    separator = layout.separator or _separator(_top(text, layout), wanted)
    text = _without_comments(text, separator, wanted, layout)
    lines = _top(text, layout)
    rows = _cells(lines, separator)
    header, start = find_header(rows, wanted, layout.header)
    header = [_ROW_NAMES] * _has_row_names(header, lines[start:], separator) + header
    spare = max(map(len, [header, *rows[start:]])) - len(header)  # Rows may end in separators that the header lacks.
    names = names_of(header + [""] * spare)
    content, has_quotes = text.encode(), '"' in text
    mark, table = layout.decimal or usual_mark(separator), None
    # A cell that spans lines, or a stray quotation mark, leaves it unclear where a row starts.
    if separator != _SPACES and len(rows) == len(lines) and not (has_quotes and text.count('"') % 2):
        columns = zip(names, zip_longest(*rows[start:], fillvalue=""), strict=False)
        numbers = [name for name, top in columns if loose(name) not in verbatim and are_decimals(top, mark)]
        body = pa.py_buffer(content)[len("".join(lines[:start]).encode()) :]
        table = _regular_rows(body, separator, names, numbers, mark, has_quotes)
    table = _any_rows(content, separator, names, start) if table is None else table
    table.index = pd.RangeIndex(start + 1, start + 1 + len(table), name="line")
    _check_lines(table, separator, names[len(header) :], has_quotes)
    return typed_columns(table.drop(columns=_ROW_NAMES, errors="ignore"), verbatim, separator, layout.decimal)


def _regular_rows(
    body: pa.Buffer, separator: str, names: list[str], numbers: list[str], mark: str, has_quotes: bool
) -> pd.DataFrame | None:
    """Read the columns of `numbers` as such, which is four times quicker than by way of text.

    Return None if a row is ragged, a cell is padded, or one among the numbers is something else.
    """
    types = dict.fromkeys(names, pa.string()) | dict.fromkeys(numbers, pa.float64())
    try:
        table = arrow_csv.read_csv(
            body,
            arrow_csv.ReadOptions(use_threads=False, column_names=names),
            arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=types, null_values=[""], strings_can_be_null=True, decimal_point=mark
            ),
        )
    except pa.ArrowInvalid:
        return None
    faults = (pc.starts_with(each, " ") if each.type == pa.string() else pc.is_nan(each) for each in table.columns)
    if any(pc.any(each).as_py() for each in faults):
        return None
    return table.to_pandas(types_mapper={pa.string(): _TEXT}.get, use_threads=False)


def _any_rows(content: bytes, separator: str, names: list[str], skipped: int) -> pd.DataFrame:
    return pd.read_csv(
        io.BytesIO(content),
        sep=r"\s+" if separator == _SPACES else separator,
        names=names,
        index_col=False,
        skiprows=skipped,
        skip_blank_lines=False,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=[""],
        dtype=_TEXT,
    )


def _decoded(content: bytes) -> str:
    # Sampling one byte turns off the scoring of plausibility, which can prefer Windows-1252 to valid UTF-8.
    text = charset_normalizer.from_bytes(
        content, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if text is None or "\0" in str(text):
        raise ValueError('it is not text in UTF-8, UTF-16 or Windows-1252. Save it as "CSV UTF-8", xlsx or Parquet.')
    return io.IncrementalNewlineDecoder(None, translate=True).decode(str(text), final=True)


def _is_remark(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")


def _top(text: str, layout: Layout) -> list[str]:
    """Return the lines by which the layout is judged."""
    remarks = sum(1 for _ in takewhile(_is_remark, map(itemgetter(0), _LINE.finditer(text))))
    return [line[0] for line in islice(_LINE.finditer(text), max(remarks, layout.header or 0) + SAMPLE_ROWS)]


def _cells(lines: list[str], separator: str) -> list[list[str]]:
    if separator == _SPACES:
        lines = [line.replace("\t", " ").strip() for line in lines]
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _separator(lines: list[str], wanted: set[str]) -> str:
    """Pick the one that brings out the wanted names, then is on the most lines, and then parts them most evenly."""
    data = [line for line in lines if not _is_remark(line)]
    later = data[len(data) // 2 :][:40]  # A title would mislead.

    def merit(separator: str) -> tuple[int, int, int]:
        widths = Counter(len(row) for row in _cells(later, separator) if len(row) > 1)
        names_found = mentions(_cells(lines, separator), wanted)
        return names_found, sum(separator in line for line in data), max(widths.values(), default=0)

    merits = {each: merit(each) for each in _SEPARATORS if each == "," or any(each in line for line in data)}
    best = max(merits, key=merits.__getitem__)
    names_found, lines_parted, _ = merits[best]
    if _is_spaced(data, later):
        names_by_spaces = mentions(_cells([line.lstrip("# ") for line in lines], _SPACES), wanted)
        is_parted = 2 * lines_parted > len(data) and ("," in data[0] or "\t" in later[0])
        if names_by_spaces > names_found or not (names_found or is_parted):
            return _SPACES
    return best


def _is_spaced(data: list[str], later: list[str]) -> bool:
    """Say whether spaces part the lines into numbers and words, with no sign of another separator."""
    has_separator = any(re.search(r"[;|]|\D,|,\D|,\d*[.,]", re.sub(r'"[^"]*"', '""', line)) for line in later)
    rows = _cells(data[:1] + later, _SPACES)
    return not has_separator and all(len(row) > 1 for row in rows) and any(map(has_quantity, rows))


def _without_comments(text: str, separator: str, wanted: set[str], layout: Layout) -> str:
    """Empty the lines that start with #, but for the header, which may be among the first of them."""
    if "#" not in text:
        return text
    lines = _top(text, layout)
    count = sum(1 for _ in takewhile(_is_remark, lines))
    remarks = [line.lstrip("# \t") if separator == _SPACES else line for line in lines[:count]]
    first, *_ = *_cells(lines[count : count + 1], separator), []
    rows = [_cells([line], separator)[0] for line in remarks]
    fitting = [at for at, row in enumerate(rows) if (len(row) == len(first) if separator == _SPACES else len(row) > 1)]
    merits = {place: (mentions([rows[place]], wanted), place) for place in fitting}
    header = max(merits, key=merits.__getitem__, default=None)
    if layout.header is not None:
        header = layout.header - 1
    elif header is not None and merits[header][0] < mentions([first], wanted) + (not has_quantity(first)):
        header = None
    body = text[sum(map(len, lines[:count])) :]
    if len(first) > 1:  # Further down, a cell such as #12 or #N/A may start a row.
        body = re.sub(r"(?m)^[ \t]*#.*" if separator == _SPACES else f'(?m)^#[^\n"{re.escape(separator)}]*$', "", body)
    return "".join(line if place == header else "\n" for place, line in enumerate(remarks)) + body


def _has_row_names(header: list[str], lines: list[str], separator: str) -> bool:
    """R's write.table starts each row with a name, quoted or counted from 1, for which the header has no cell."""
    rows = [row for row in _cells(lines, separator) if row]
    names = [row[0] for row in rows]
    if not any(row[-1] for row in rows) or any(len(row) != len(header) + 1 for row in rows):
        return False
    if all(line.startswith('"') for line in lines if line.strip()):
        return len(set(names)) == len(names)
    # With commas, the extra cell could come of a decimal comma.
    is_counted = names == [str(number) for number in range(1, len(rows) + 1)]
    return separator != "," and (is_counted or (len(set(names)) == len(names) and not has_quantity(names)))


def _check_lines(table: pd.DataFrame, separator: str, spare: list[str], has_quotes: bool) -> None:
    """Refuse a stray or missing separator, which shifts a row, and a stray quotation mark, which swallows rows."""
    width = table.shape[1] - len(spare)
    for name, cells in table.items():
        if name in spare and (line := cells.first_valid_index()) is not None:
            raise ValueError(f"line {line} has more cells than the header. Is there a stray {separator!r} in it?")
        if has_quotes and not is_numeric(cells):
            for line, cell in cells[cells.str.contains("\n", regex=False, na=False)].str.strip().items():
                if cell.count(separator) >= cell.count("\n") * max(width - 1, 1) > 0:
                    raise ValueError(f"a cell in line {line} holds whole rows. Is there a stray '\"' in it?")
    if separator == _SPACES and (short := table.iloc[:, 0].notna() & table.iloc[:, width - 1].isna()).any():
        raise ValueError(f"line {short.idxmax()} has fewer cells than the header. Between spaces, write a gap as NA.")

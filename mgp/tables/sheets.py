"""Read a table from a workbook, cell by cell, since pandas would turn #DIV/0! into a gap."""

import re
import warnings
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from mgp.tables.cells import listed, text_of
from mgp.tables.layout import SAMPLE_ROWS, Layout, find_header, mentions, names_of
from mgp.tables.separators import typed_columns

# openpyxl shows these two only if it loads a workbook again, in a way that is three times slower.
_MERGED = re.compile(r'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCOMPUTED = re.compile(  # A result of empty text has another type than "n".
    r'c r="(\w+)"(?![^>]* t="[^n])[^>/]*>\s*<(\w+:|)f\b[^>]*(?:/>|>[^<]*</\2f>)\s*(?:<\2v ?/>|<\2v></\2v>|</\2c>)'
)


def read_sheet(path: Path, wanted: set[str], verbatim: set[str], layout: Layout) -> pd.DataFrame:
    """Read the first sheet that has the wanted columns, and a hidden one only if no other has any."""
    import openpyxl
    from openpyxl.worksheet.cell_range import CellRange

    # Its warnings are about styles and extensions, which hold no data.
    with warnings.catch_warnings(action="ignore"), closing(openpyxl.load_workbook(path, True, data_only=True)) as book:
        merits = {each: _merit(each, wanted if len(book.worksheets) > 1 else set()) for each in book.worksheets}
        sheet, *rivals = (each for each, merit in merits.items() if merit == max(merits.values()))
        grid = pd.DataFrame(sheet.iter_rows(values_only=True), dtype=object)
        with sheet._get_source() as stream:
            source = stream.read().decode(errors="replace")
    if "f>" in source and (formula := _UNCOMPUTED.search(source)):
        raise ValueError(f"the formula in {formula[1]} has not been computed. Open and save the file in Excel.")
    _fill_merged(grid, map(CellRange, _MERGED.findall(source)))
    if rivals and merits[sheet][0]:
        warnings.warn(
            f"Only the sheet {sheet.title!r} is read, and not {listed(each.title for each in rivals)}.", stacklevel=4
        )
    header, start = find_header(_top(grid.to_numpy(), layout.header or 0), wanted, layout.header)
    table = grid[start:].set_axis(names_of(header), axis=1)
    table = table.set_axis((table.index + 1).rename("row")).infer_objects()
    texts = [name for name in table if pd.api.types.infer_dtype(table[name]) == "string"]
    return table.assign(**typed_columns(table[texts], verbatim, "", layout.decimal))


def _top(rows: Iterable[Sequence[object]], more: int = 0) -> list[list[str]]:
    return [["" if pd.isna(cell) else text_of(cell) for cell in row] for row in islice(rows, SAMPLE_ROWS + more)]


def _merit(sheet: Any, wanted: set[str]) -> tuple[bool, bool, int]:
    sheet.reset_dimensions()  # Some programs record them wrongly.
    count = mentions(_top(sheet.iter_rows(values_only=True)), wanted) if wanted else 0
    return count > 0, sheet.sheet_state == "visible", count


def _fill_merged(grid: pd.DataFrame, ranges: Iterable[Any]) -> None:
    """Give each of the merged cells the value of the first. Text does not spread sideways: it is a heading."""
    for each in ranges:
        row, column = each.min_row - 1, each.min_col - 1
        if row < grid.shape[0] and column < grid.shape[1]:
            value = grid.iloc[row, column]
            grid.iloc[row : each.max_row, column : column + 1 if isinstance(value, str) else each.max_col] = value

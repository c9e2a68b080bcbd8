"""Where a table's header and data lie among the first rows of a file."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from mgp.tables.cells import NO_VALUE, listed, loose, text_of

SAMPLE_ROWS = 200
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d([eE][-+]?\d+)?")
_QUANTITY = re.compile(r"[-+−(<>$€£¥ ]*[.,]?(?!1/\D)\d")  # How a number, an amount or a date starts, but not 1/s

Rows = Sequence[Sequence[str]]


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


def mentions(rows: Rows, wanted: set[str]) -> int:
    cells = loose("\0".join(chain(*rows))).split("\0")  # At once, since a wide table has a million of them
    return len(wanted.intersection(map(str.strip, cells)))


def has_quantity(row: Sequence[str]) -> bool:
    return any(map(_QUANTITY.match, row))


def find_header(rows: Rows, wanted: set[str], line: int | None) -> tuple[list[str], int]:
    """Return the header's cells, and how many rows come before the data."""
    filled = {place: row for place, row in enumerate(rows) if any(map(str.strip, row))}
    if not filled:
        raise ValueError("there is no table in it")
    if line is False:
        return [f"x{place}" for place in range(max(map(len, rows)))], 0
    if line and line - 1 not in filled:
        raise ValueError(f"line {line} is empty, so it cannot be the header")
    place = line - 1 if line else _header_position(filled, wanted)
    header, below = rows[place], [each for each in filled if each > place]
    if below and not line and not mentions([header], wanted) and _is_data(header, rows[below[0]]):
        raise ValueError(
            f"line {place + 1} holds numbers, and not a row of column names. Is the header row missing? Then give "
            f"--header none (header=False) to name the columns x0, x1 and so on; or else --header {place + 1}."
        )
    if len(header) > 1 and len(below) > 1 and _is_units(rows[below[0]], [rows[each] for each in below[1:]]):
        units = listed(filter(None, rows[below[0]]), 5)
        warnings.warn(f"Line {below[0] + 1} is taken to hold units, and is left out: {units}", stacklevel=5)
        return list(header), below[0] + 1
    return list(header), place + 1


def names_of(header: Sequence[object]) -> list[str]:
    names = [text_of(cell) or f"Unnamed: {place}" for place, cell in enumerate(header)]
    if repeated := pd.Index(names)[pd.Index(names).duplicated()].unique().tolist():
        raise ValueError(f"more than one column is named {listed(repeated)}. Is the header row missing?")
    return names


def _header_position(rows: dict[int, Sequence[str]], wanted: set[str]) -> int:
    """Return the first row that has the most wanted names and is as wide as the table."""
    widths = {place: max(at for at, cell in enumerate(row, 1) if cell.strip()) for place, row in rows.items()}
    usual = np.median(list(widths.values()))

    def is_wide(place: int) -> bool:
        # R gives its column of row names no name.
        is_short_header = widths[place] > 1 and not has_quantity(rows[place]) and has_quantity(rows.get(place + 1, ()))
        return bool(widths[place] + is_short_header >= usual)

    return max(rows, key=lambda place: (mentions([rows[place]], wanted), is_wide(place)))


def _is_data(row: Sequence[str], next_row: Sequence[str]) -> bool:
    """Names may be years beside a word, or pandas' 0, 1, 2. Other numbers, above numbers, are data."""
    numbers, numbers_below = (
        {at: cell.strip() for at, cell in enumerate(each) if _NUMBER.fullmatch(cell.strip())}
        for each in (row, next_row)
    )
    if list(numbers.values()) == [str(place) for place in range(len(numbers))]:
        return False
    has_fraction = not all(map(str.isdecimal, numbers.values()))
    return len(numbers) == sum(map(bool, row)) or (has_fraction and numbers.keys() == numbers_below.keys())


def _is_units(row: Sequence[str], below: Rows) -> bool:
    """Units have no number among them, recur in no column, and stand above some column of numbers."""
    if set(map(loose, row)) - {""} == {"-"}:  # No column has a unit.
        return True
    columns = [[cell for cell in column if cell.strip()] for column in zip_longest(*below, fillvalue="")]
    words = [(cell, column) for cell, column in zip(row, columns, strict=False) if loose(cell) not in NO_VALUE]
    return (
        not has_quantity(row)
        and not any(word in column for word, column in words)
        and any(sum(has_quantity([cell]) for cell in column) > 0.8 * len(column) for _, column in words)
    )

"""Read numbers that are written with units, decimal commas or thousands separators, and refuse to guess at a mark."""

import re
import warnings
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mgp.tables.cells import NO_VALUE, is_numeric, place_of

_SPACE = "[ \u00a0\u202f']"
_NUMBER = r"[+\-−]?(\d*|[1-9]\d?\d?(([{thousands}]|{space})\d\d\d)+)([{decimal}]\d*)?([eE][+-]?\d+)?"
_AMOUNT = (
    r"^(?P<open>\(?)(?P<sign>[-+−]?)(?P<currency>[A-Z]{0,2}[$€£¥₹])?\s?"
    rf"(?P<number>[-−]?[.,]?\d(?:[\d.,]|{_SPACE}\d{{3}})*(?:[eE][-+]?\d+)?)"
    r"(?!(?:st|nd|rd|th|[A-Z])$)"  # 3rd and 3B are names.
    r"\s?(?P<unit>(?:[%‰°$€£¥₹]|[^\W\d_])[^\s\d)]{0,7}[23]?)?\)?$"
)
_EITHER_MARK = "could have a mark of thousands or of decimals. Give the decimal mark, with --decimal (decimal=)."
_SURE_POINT = re.compile(r"-?(0\.\d+|\d*\.(\d\d?|\d{4,}))([eE].*)?")
_OTHER = {",": ".", ".": ","}


class _Column(NamedTuple):
    cells: pd.Series  # Those that are numbers with either decimal mark
    fits: dict[str, pd.Series]  # For each decimal mark, which of them are numbers with it
    unit: str  # Which the cells had

    def needing(self, mark: str) -> pd.Series:
        return self.cells[~self.fits[_OTHER[mark]]]

    def ambiguous(self, mark: str) -> pd.Series:
        """Return the cells, like 1,234, in which this mark could also separate thousands."""
        return self.cells[self.fits[","] & self.fits["."] & self.cells.str.contains(mark, regex=False)]


def _present(text: pd.Series) -> pd.Series:
    cells = text.dropna().astype("string").str.strip()
    return cells[~cells.str.lower().isin(NO_VALUE)]


def _without_unit(cells: pd.Series) -> tuple[pd.Series, str]:
    """Take off the unit that most cells have. A cell with another keeps it, to be named later."""
    if 2 * _units(cells.iloc[:: len(cells) // 100 + 1].str.extract(_AMOUNT)).ne("").mean() < 1:
        return cells, ""
    parts = cells.str.extract(_AMOUNT)
    units = _units(parts)
    unit = units[units != ""].mode().iloc[0]
    has_it = units == unit
    numbers = parts.sign.mask(parts.open == "(", "-") + parts.number  # Accountants bracket a negative amount.
    if not has_it.all() and (has_it.mean() < 0.5 or numbers[has_it].nunique() < 4):
        return cells, ""  # Categories, such as 2 years and 6 months
    if len(bare := cells[(units == "") & parts.number.str.contains("[1-9]", na=False)]):
        raise _unclear(bare, f"lacks the {unit!r} of the rest of its column. Add it.")
    return cells.mask(has_it, numbers), unit


def _units(parts: pd.DataFrame) -> pd.Series:
    return parts.currency.fillna("") + parts.unit.fillna("")


def _numbers_in(text: pd.Series) -> _Column | None:
    """Return None unless most of the column's cells are numbers."""
    if (cells := _present(text)).empty:
        return None
    cells, unit = _without_unit(cells)
    fits = {
        mark: cells.str.fullmatch(_NUMBER.format(decimal=mark, thousands=other, space=_SPACE))
        for mark, other in _OTHER.items()
    }
    numbers = fits[","] | fits["."]
    return (
        _Column(cells[numbers], {mark: each[numbers] for mark, each in fits.items()}, unit)
        if 2 * numbers.sum() + bool(unit) > len(cells)
        else None
    )


def needs_respelling(table: pd.DataFrame, sample: Iterable[str]) -> bool:
    """Say whether a table that was parsed with plain decimal points may hold numbers written otherwise."""
    columns = filter(None, (_numbers_in(cells) for _, cells in table.items() if not is_numeric(cells)))
    if any(column.unit or column.cells.str.contains(f",|−|{_SPACE}").any() for column in columns):
        return True
    # Among whole numbers, a point may mark thousands, unless some cell of the sample shows that it marks decimals.
    has_whole = any((cells.round() == cells).any() for _, cells in table.items() if cells.dtype.kind == "f")
    return has_whole and not any(map(_SURE_POINT.fullmatch, sample))


def plain_numbers(table: pd.DataFrame, delimiter: str, decimal: str | None) -> dict[str, Any]:
    """Respell the columns of numbers in a table of text. A cell that is no number stays, to be named later."""
    columns = {name: column for name, text in table.items() if (column := _numbers_in(text))}
    in_file = {mark for mark in _OTHER for column in columns.values() if len(column.needing(mark))}
    respelled = {}
    for name, column in columns.items():
        mark = decimal or _decimal_mark(column, in_file, delimiter)
        plain = (
            column.cells[column.fits[mark]]
            .str.replace(f"{_SPACE}|[{_OTHER[mark]}]", "", regex=True)
            .str.replace(",", ".")
            .str.replace("−", "-")
        )
        if column.unit == "%":
            plain = plain.map(lambda number: str(Decimal(number).scaleb(-2))).astype("string")
        if column.unit:
            reading = "as fractions, so 12% is 0.12" if column.unit == "%" else f"as numbers, without {column.unit!r}"
            warnings.warn(f"The cells of {name!r} are read {reading}.", stacklevel=5)
        respelled[name] = plain.reindex(table.index).fillna(table[name])
        try:
            respelled[name] = respelled[name].to_numpy(object, na_value=np.nan).astype(float)
        except ValueError:
            continue
    return respelled


def _decimal_mark(column: _Column, in_file: set[str], delimiter: str) -> str:
    """Go by the column's own cells, then by the rest of the file, then by its delimiter."""
    own = sorted((mark for mark in _OTHER if len(column.needing(mark))), key=lambda mark: len(column.needing(mark)))
    if len(own) == 2:
        raise _unclear(column.needing(own[0]), "has another decimal mark than the rest of its column. Correct it.")
    usual = "," if delimiter == ";" else "."
    mark = own[0] if own else next(iter(in_file)) if len(in_file) == 1 else usual
    if not own and in_file != {"."} and mark == "." and _looks_grouped(column):
        raise _unclear(column.ambiguous("."), _EITHER_MARK)
    if len(grouped := column.ambiguous(_OTHER[mark])):
        # A column that separates thousands and has decimals shows both in one cell, sooner or later.
        certain = column.needing(mark).str.contains(_OTHER[mark], regex=False).any()
        has_decimals = column.cells.str.contains(mark, regex=False).any()
        certain |= mark == "." and column.unit in ("$", "£")
        if not (certain or (in_file == {mark} and not has_decimals and (mark, delimiter) != (",", ","))):
            raise _unclear(grouped, _EITHER_MARK)
    return mark


def _looks_grouped(column: _Column) -> bool:
    """In 950, 1.200, 870 a decimal point would be odd: 950 has no padding, and the rest are far larger than 1.2."""
    dotted = column.ambiguous(".")
    whole = column.cells.drop(dotted.index)
    if dotted.empty or whole.empty or not whole.str.fullmatch(r"-?\d{1,3}").all():
        return False
    sizes, dotted_sizes = (each.str.extract(r"(\d+)")[0].astype(int) for each in (whole, dotted))
    is_padded = dotted.str.endswith("0").any() and sizes.any()
    return bool(is_padded or sizes.median() > 10 * dotted_sizes.median())


def _unclear(cells: pd.Series, why: str) -> ValueError:
    return ValueError(f"{cells.iloc[0]!r} in column {cells.name!r}, {place_of(cells, 0)}, {why}")

"""Read numbers that are written with decimal commas or thousands separators, and refuse to guess between them."""

from typing import NamedTuple

import pandas as pd

from mgp.tables.cells import NO_VALUE, place_of

_SPACE = "[ \u00a0\u202f']"
_NUMBER = r"[+\-−]?(\d*|[1-9]\d?\d?(([{thousands}]|{space})\d\d\d)+)([{decimal}]\d*)?([eE][+-]?\d+)?"
_OTHER = {",": ".", ".": ","}


class _Column(NamedTuple):
    cells: pd.Series  # Those that are numbers with either decimal mark
    fits: dict[str, pd.Series]  # For each decimal mark, which of them are numbers with it

    def needing(self, mark: str) -> pd.Series:
        return self.cells[~self.fits[_OTHER[mark]]]

    def ambiguous(self, mark: str) -> pd.Series:
        """Return the cells, like 1,234, in which this mark could also separate thousands."""
        return self.cells[self.fits[","] & self.fits["."] & self.cells.str.contains(mark, regex=False)]


def _numbers_in(text: pd.Series) -> _Column | None:
    """Return None unless most of the column's cells are numbers."""
    cells = text.dropna().astype("string").str.strip()
    cells = cells[~cells.str.lower().isin(NO_VALUE)]
    fits = {
        mark: cells.str.fullmatch(_NUMBER.format(decimal=mark, thousands=other, space=_SPACE))
        for mark, other in _OTHER.items()
    }
    numbers = fits[","] | fits["."]
    return (
        _Column(cells[numbers], {mark: each[numbers] for mark, each in fits.items()})
        if 2 * numbers.sum() > len(cells)
        else None
    )


def has_separators(text: pd.Series) -> bool:
    column = _numbers_in(text)
    return column is not None and bool(column.cells.str.contains(f",|−|{_SPACE}").any())


def with_plain_numbers(table: pd.DataFrame, delimiter: str, decimal: str | None) -> pd.DataFrame:
    """Respell the numbers in a table of text. A cell that is no number stays as it is, to be named later."""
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
        respelled[name] = plain.reindex(table.index).fillna(table[name])
        try:
            respelled[name] = respelled[name].astype("Float64").astype(float)
        except ValueError:
            continue
    return table.assign(**respelled)


def _decimal_mark(column: _Column, in_file: set[str], delimiter: str) -> str:
    """Go by the column's own cells, then by the rest of the file, then by its delimiter."""
    own = sorted((mark for mark in _OTHER if len(column.needing(mark))), key=lambda mark: len(column.needing(mark)))
    if len(own) == 2:
        raise _unclear(column.needing(own[0]), "has another decimal mark than the rest of its column")
    usual = "," if delimiter == ";" else "."
    mark = own[0] if own else next(iter(in_file)) if len(in_file) == 1 else usual
    if len(grouped := column.ambiguous(_OTHER[mark])):
        # A column that separates thousands and has decimals shows both in one cell, sooner or later.
        certain = column.needing(mark).str.contains(_OTHER[mark], regex=False).any()
        has_decimals = column.cells.str.contains(mark, regex=False).any()
        if not (certain or (in_file == {mark} and not has_decimals and (mark, delimiter) != (",", ","))):
            raise _unclear(grouped, "could have a mark of thousands or of decimals")
    return mark


def _unclear(cells: pd.Series, why: str) -> ValueError:
    return ValueError(
        f"{cells.iloc[0]!r} in column {cells.name!r}, {place_of(cells, 0)}, {why}. Save the numbers plainly."
    )

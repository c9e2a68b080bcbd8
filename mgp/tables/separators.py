"""Turn text into numbers, with or without units, decimal commas or thousands separators, and never guess at a mark."""

import re
import warnings
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mgp.tables.cells import NO_VALUE, cast_cells, gaps_as_null, is_numeric, loose, place_of, stripped

_SPACE = "[ \u00a0\u202f']"
_NUMBER = r"[+\-−]?(\d*|[1-9]\d?\d?(([{thousands}]|{space})\d\d\d)+)([{decimal}]\d*)?([eE][+-]?\d+)?"
_AMOUNT = (
    r"^(?P<open>\(?)(?P<sign>[-+−]?)(?P<currency>[A-Z]{0,2}[$€£¥₹])?\s?"
    rf"(?P<number>[-−]?[.,]?\d(?:[\d.,]|{_SPACE}\d{{3}})*(?:[eE][-+]?\d+)?)"
    r"(?!(?:st|nd|rd|th|[A-Z])$)"  # 3rd and 3B are names.
    r"\s?(?P<unit>(?:[%‰°$€£¥₹]|[^\W\d_])[^\s\d)]{0,7}[23]?)?\)?$"
)
_EITHER_MARK = "could have a mark of thousands or of decimals. Give the decimal mark, with --decimal (decimal=)."
_SURE_DECIMAL = re.compile(r"-?((0|\d{4,})[.,]\d+|\d*[.,](\d\d?|\d{4,}))([eE].*)?")  # Cannot be thousands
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


def usual_mark(separator: str) -> str:
    return "," if separator == ";" else "."


def are_decimals(cells: Sequence[str], mark: str) -> bool:
    """Say whether the cells are bare numbers or gaps, and one of them shows this mark to be the decimal one."""
    is_bare = re.fullmatch(rf"[-+\deE{mark}]*", "".join(cells))
    return bool(is_bare) and any(map(_SURE_DECIMAL.fullmatch, cells))


def typed_columns(table: pd.DataFrame, verbatim: set[str], separator: str, decimal: str | None) -> pd.DataFrame:
    """Convert a table's text. Among numbers, a cell that is no number stays, to be named later.

    A column that holds numbers already has passed `are_decimals`, with the mark that was given or else the usual one.
    """
    usual = usual_mark(separator)
    typed = {name: column for name, column in table.items() if is_numeric(column)}
    in_file = {decimal or usual} if typed else set()  # The marks that some cell shows to be decimal
    texts = {name: column for name, column in table.items() if name not in typed}
    cells = {name: pa.array(text, pa.string()) for name, text in texts.items() if loose(name) not in verbatim}
    samples = {name: _sample(each) for name, each in cells.items()}
    marks = {name: _marks_in(cells[name], sample) for name, sample in samples.items() if _may_be_numbers(sample)}
    is_usual = in_file.union(*marks.values()) == {usual}
    typed |= {name: text.astype("string") for name, text in texts.items() if name not in cells}
    in_doubt = {}
    for name, own in marks.items():
        is_shown = len(own) == 1 and any(map(_SURE_DECIMAL.fullmatch, samples[name]))
        # Where a mark separates thousands, some number is small enough to lack it, or the file has the other mark.
        is_clear = own <= {decimal} if decimal or not own else is_shown or (is_usual and _all_have(cells[name], usual))
        if is_clear and (values := _plain(cells[name], own)) is not None:
            typed[name] = values
            in_file |= own if is_shown else set()
        elif column := _numbers_in(table[name]):
            in_doubt[name] = column
            in_file |= {mark for mark in _OTHER if len(column.needing(mark))}
    for name, column in in_doubt.items():
        plainly = _respelled(column, decimal or _decimal_mark(column, in_file, separator)).reindex(table.index)
        cells[name] = pc.coalesce(pa.array(plainly, pa.string()), cells[name])
        if (numbers := cast_cells(cells[name])) is not None:
            typed[name] = numbers
    columns = {name: typed[name] if name in typed else _words(cells[name]) for name in table}
    return pd.DataFrame(columns, table.index, copy=False)


def _sample(cells: pa.Array) -> list[str]:
    sample = cells[:: len(cells) // 200 + 1].to_pylist()
    return [cell for cell in map(str.strip, filter(None, sample)) if cell.lower() not in NO_VALUE]


def _may_be_numbers(sample: list[str]) -> bool:
    return not sample or any(re.match(_AMOUNT, cell) for cell in sample)


def _marks_in(cells: pa.Array, sample: list[str]) -> set[str]:
    return {mark for mark in _OTHER if mark in "".join(sample) or pc.any(pc.match_substring(cells, mark)).as_py()}


def _all_have(cells: pa.Array, mark: str) -> bool:
    return pc.all(pc.match_substring(cells, mark)).as_py()


def _are_truths(cells: pa.Array) -> bool:
    return pc.all(pc.is_in(pc.ascii_lower(cells), pa.array(["true", "false"]))).as_py()


def _words(cells: pa.Array) -> Any:
    is_truth = all(_are_truths(each) for each in (cells[:100], cells))
    return (cells.cast("bool") if is_truth else cells).to_pandas().array


def _plain(cells: pa.Array, marks: set[str]) -> Any:
    """Return the values of a column that has only digits and a decimal mark, as most have, or else None."""
    cells = pc.replace_substring(cells, ",", ".") if "," in marks else cells
    if (numbers := cast_cells(cells)) is None:
        if not cells.equals(trimmed := pc.ascii_trim_whitespace(cells)):
            return _plain(trimmed, marks)
        # NA stays as text, since it may yet be the name of a category.
        return None if cast_cells(gaps_as_null(cells)) is None else _words(cells)
    whole = None if marks else cast_cells(cells, "int64")
    return numbers if whole is None else whole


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
    cells = stripped(text.astype("string[pyarrow]")).rename(text.name)
    if (cells := cells[~cells.str.lower().isin(NO_VALUE)]).empty:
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


def _respelled(column: _Column, mark: str) -> pd.Series:
    """Spell plainly the cells that are numbers with this decimal mark."""
    plain = column.cells[column.fits[mark]].str.replace(f"{_SPACE}|[{_OTHER[mark]}]", "", regex=True)
    plain = plain.str.replace(",", ".").str.replace("−", "-")
    if column.unit:
        reading = "as fractions, so 12% is 0.12" if column.unit == "%" else f"as numbers, without {column.unit!r}"
        warnings.warn(f"The cells of {plain.name!r} are read {reading}.", stacklevel=6)
    return plain.map(lambda number: str(Decimal(number).scaleb(-2))).astype("string") if column.unit == "%" else plain


def _decimal_mark(column: _Column, in_file: set[str], delimiter: str) -> str:
    """Go by the column's own cells, then by the rest of the file, then by its delimiter."""
    own = sorted((mark for mark in _OTHER if len(column.needing(mark))), key=lambda mark: len(column.needing(mark)))
    if len(own) == 2:
        raise _unclear(column.needing(own[0]), "has another decimal mark than the rest of its column. Correct it.")
    mark = own[0] if own else next(iter(in_file)) if len(in_file) == 1 else usual_mark(delimiter)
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

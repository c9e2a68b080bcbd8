"""Named definitions that turn a table's columns into the numbers that a formula reads."""

import math
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from mgp.tables.cells import (
    as_frame,
    as_numbers,
    as_text,
    is_frame,
    is_numeric,
    listed,
    named_columns,
    text_of,
    try_numbers,
)
from mgp.tables.exclusions import CONSTANT, EMPTY, fault_of_numbers, fault_of_text, is_date_of_birth, least_rows
from mgp.tables.times import Clock, UnreadableTimesError, clocks_for, holds_times, read_times

MOST_CATEGORIES = 100  # Of one column. The rarer ones get no indicator.
_AMOUNT = re.compile(r"[(+-]?([$€£¥] ?-?[\d.,]+|[\d.,]+ ?[%$€£¥]|\d+[.,]\d+ ?[^\d\s]{1,6})\)?")


class InputWarning(UserWarning):
    """Rows hold something that the training rows did not: a new category, a gap, or a value far out of range."""


class LeftOutWarning(InputWarning):
    """A fit did without a column that varies."""


class Definition(NamedTuple):
    """One symbol of a formula."""

    column: str
    kind: Literal["number", "missing", "category"] = "number"
    category: str = ""  # The symbol is 1 where the column has this text, which is empty for a missing cell.
    fill: float | None = None  # For a missing number: the training median
    had_gaps: bool = False
    low: float | None = None  # The training range of a number
    high: float | None = None
    clock: Clock | None = None  # For a column of dates or durations

    @property
    def name(self) -> str:
        if self.kind == "number":
            return self.clock.name(self.column) if self.clock else self.column
        return (
            f"{self.column} is {self.category or 'missing'}"
            if self.category != "missing"
            else f"{self.column} is 'missing'"
        )


class _Texts(NamedTuple):
    """A column of categories, in which each distinct one has to be compared only once."""

    texts: np.ndarray
    places: np.ndarray  # Of each cell's text


class Inputs(NamedTuple):
    columns: tuple[str, ...]  # Of the training table, in order
    definitions: tuple[Definition, ...]
    categories: dict[str, list[str]]  # For each text column, those that the inputs tell apart, commonest first
    left_out: dict[str, str]  # Columns, with the reason

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(definition.name for definition in self.definitions)

    def commonest(self, column: str) -> str:
        """Name the category that a new one counts as."""
        return repr(self.categories[column][0]) if self.categories[column][0] else "a missing one"

    def encode(self, X: Any, wanted: Iterable[int], warn: bool = True, marks: type = float) -> dict[int, np.ndarray]:
        """Return the values of some definitions. A frame is matched by name, and an array by position.

        `marks` is the type of the categories' indicators, of which there may be thousands.
        """
        definitions = {index: self.definitions[index] for index in wanted}
        readers = {each.column: each for each in definitions.values()}
        cells = {name: self._cells(readers[name], column) for name, column in self._columns_of(as_table(X), readers)}
        if warn:
            self._warn_of_surprises(cells, definitions.values())
        return {index: self._values(each, cells[each.column], marks) for index, each in definitions.items()}

    def indicated(self, definition: Definition) -> tuple[list[str], bool]:
        """Return some categories, and whether a category's indicator is 1 on them or else on everything but them."""
        commonest, *others = self.categories[definition.column]
        return (others, False) if definition.category == commonest else ([definition.category], True)

    def _cells(self, definition: Definition, column: pd.Series) -> Any:
        if definition.kind == "category":
            return _categories(column, self.categories[definition.column])
        return read_times(column, definition.clock.order)[0] if definition.clock else as_numbers(column)

    def _values(self, definition: Definition, cells: Any, marks: type = float) -> np.ndarray:
        if definition.kind == "category":
            categories, holds = self.indicated(definition)
            return np.isin(cells.texts, np.array(categories, object), invert=not holds).astype(marks)[cells.places]
        gaps = np.isnan(cells)
        if definition.kind == "missing":
            return gaps.astype(float)
        cells = definition.clock.of(cells) if definition.clock else cells
        return np.where(gaps, definition.fill, cells) if definition.fill is not None and gaps.any() else cells

    def _columns_of(self, table: Any, needed: Collection[str]) -> Iterator[tuple[str, pd.Series]]:
        given, by_position = column_names(table), self.columns == _numbered(len(self.columns))
        if given is None and any(each.kind == "number" and each.fill is None for each in self.definitions):
            given = _numbered(table.shape[1])  # A typed-in formula has no training order to go by.
        elif given is None or (by_position and needed and not set(needed) & set(given)):
            if table.shape[1] != len(self.columns):
                raise ValueError(f"X has {table.shape[1]} features, but the formula is expecting {len(self.columns)}")
            given = self.columns
        present = set(given)
        if absent := [name for name in needed if name not in present]:
            raise ValueError(
                f"The formula needs the column{'s' * (len(absent) > 1)} {listed(absent)}, which the table lacks"
            )
        return named_columns(table, given, needed)

    def _warn_of_surprises(self, cells: dict[str, Any], definitions: Iterable[Definition]) -> None:
        messages, far = [], []
        for name, known in self.categories.items():
            if name in cells and (new := sorted(set(cells[name].texts) - set(known))):
                messages.append(
                    f"In {name!r}, {listed(new, 5)} did not occur in training, or too seldom, "
                    f"and count as {self.commonest(name)}."
                )
        for each in definitions:
            if each.low is None or each.high is None:
                continue
            values, width = self._values(each, cells[each.column]), each.high - each.low
            # Far is further beyond either end than the training data is wide.
            if ((values < each.low - width) | (values > each.high + width)).any():
                far.append(each.column)
            if not each.had_gaps and np.isnan(cells[each.column]).any():
                fill = "0" if each.clock and each.clock.is_season else f"the median, {each.fill:g}"
                messages.append(f"{each.name!r} had no gaps in training; its gaps count as {fill}.")
        for message in messages + [f"Some rows lie far outside the training range of {listed(far)}."] * bool(far):
            warnings.warn(message, InputWarning, stacklevel=5)


def _categories(column: pd.Series, known: list[str]) -> _Texts:
    """Return the cells' texts. A code such as 007 that has been read as a number is given its spelling back."""
    places, distinct = pd.factorize(column)
    spellings, cells = code_spellings(known), distinct.tolist()
    texts = [
        text if isinstance(cell, str) else spellings.get(text, text)
        for cell, text in zip(cells, as_text(pd.Series(cells, dtype=object)), strict=True)
    ]
    return _Texts(np.array(texts + [""] * bool((places < 0).any()), object), places)


def code_spellings(known: list[str]) -> dict[str, str]:
    """Return the category that each number or Boolean stands for, where the two are spelled differently."""
    pairs = zip(try_numbers(pd.Series(known))[0].tolist(), known, strict=True)
    codes = {text_of(number): each for number, each in pairs if not np.isnan(number)}
    codes |= {truth: codes[digit] for truth, digit in (("True", "1"), ("False", "0")) if digit in codes}
    return {code: each for code, each in codes.items() if code not in known}


def as_table(X: Any, estimator: Any = None) -> Any:
    """Return a frame with its names, and anything else as a pandas frame without any, by scikit-learn's rules."""
    if is_frame(X):
        return as_frame(X)
    from sklearn.utils import check_array  # Most of a second, which `mgp predict` should not pay

    cells = check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator, input_name="X")
    if cells.dtype.kind in "Mm":
        return pd.DataFrame(cells)
    if cells.dtype.kind in "US" or (
        cells.dtype == object and any(isinstance(cell, str | date | timedelta) for cell in cells.flat)
    ):
        return pd.DataFrame(np.array(X, object))
    return pd.DataFrame(cells.astype(float, copy=False), copy=False)


def column_names(table: Any) -> tuple[str, ...] | None:
    """Return the names of a frame's columns, unless they are merely numbered in order."""
    if set(table.columns) == set(range(table.shape[1])):
        return None if list(table.columns) == sorted(table.columns) else tuple(f"x{each}" for each in table.columns)
    names = pd.Index(map(str, table.columns))
    if names.has_duplicates:
        raise ValueError(f"More than one column is named {listed(names[names.duplicated()].unique())}")
    return tuple(names)


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(f"x{position}" for position in range(count))


def learn_inputs(table: Any, weights: np.ndarray, groups: Collection[str] = ()) -> Inputs:
    """Decide, from the rows of positive weight, what each column is.

    A column named in `groups` gets an indicator for every value, whatever it holds and however few rows each has.
    """
    names, kept = column_names(table) or _numbered(table.shape[1]), weights > 0
    if absent := [name for name in groups if name not in names]:
        raise ValueError(f"There is no column {listed(absent)} to group by. The columns are {listed(names)}")
    weights = weights[kept]
    repeats = np.ones(len(weights)) if (weights % 1).any() else weights  # Only whole weights stand for rows.
    definitions, categories, left_out = [], {}, {}
    for name, whole in named_columns(table, names, names):
        column = whole if len(weights) == len(kept) else whole[kept]
        if name in groups:
            categories[name] = _counts(column, repeats).index.tolist()
            definitions += [Definition(name, "category", each) for each in categories[name]]
        elif holds_times(column):
            try:
                days, order = read_times(column)
            except UnreadableTimesError as error:
                left_out[name] = error.reason
                continue
            if reason := fault_of_numbers(name, days, repeats):
                left_out[name] = reason
            else:
                definitions += of_times(name, days, order, weights, repeats)
        elif _holds_numbers(column):
            numbers = as_numbers(column, " Correct the cell, or mark the column as categories.")
            if reason := fault_of_numbers(name, numbers, repeats):
                left_out[name] = reason
            else:
                definitions += _of_numbers(name, numbers, weights, repeats)
        else:
            counts, is_declared = _counts(column, repeats), isinstance(column.dtype, pd.CategoricalDtype)
            if reason := fault_of_text(name, counts, is_declared):
                left_out[name] = reason
            else:
                common = counts[counts >= least_rows(counts.sum(), len(counts) * is_declared)]
                categories[name] = common.index[: 1 + MOST_CATEGORIES].tolist()
                # The commonest category has no indicator, so a rare or new one counts as it.
                definitions += [Definition(name, "category", each) for each in categories[name][1:]]
    inputs = Inputs(names, tuple(definitions), categories, left_out)
    if clashes := [name for name, count in pd.Series(inputs.names).value_counts().items() if count > 1]:
        raise ValueError(f"The column {listed(clashes)} has the name of another column's symbol; rename it")
    return inputs


def report_left_out(inputs: Inputs) -> None:
    """Warn of the columns that vary and yet were left out. If no input remains, that is an error."""
    advice = (
        'To use a column of categories, give it `astype("category")` or --categories. '
        "Rename a measurement that is named like an identifier."
    )
    reasons = {name: f"{name!r} ({reason})" for name, reason in inputs.left_out.items()}
    if not inputs.definitions:
        shown = ", ".join(list(reasons.values())[:20]) + " and more" * (len(reasons) > 20)
        raise ValueError(f"No column can serve as an input: {shown}. A fit needs one that varies. {advice}")
    if varying := [text for name, text in reasons.items() if inputs.left_out[name] not in (EMPTY, CONSTANT)]:
        warnings.warn(f"The fit leaves out {', '.join(varying)}. {advice}", LeftOutWarning, stacklevel=3)


def _counts(column: pd.Series, repeats: np.ndarray) -> pd.Series:
    """Return the number of rows that have each text, commonest first."""
    return pd.Series(repeats).groupby(as_text(column)).sum().sort_values(ascending=False, kind="stable")


def _holds_numbers(column: pd.Series) -> bool:
    """Say whether most cells are meant as numbers, so that a slip in one cannot turn the rest into categories."""
    if is_numeric(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return is_numeric(column)
    numbers, strange = try_numbers(column)
    others = as_text(column[strange][:100])
    return bool((~np.isnan(numbers)).sum() >= strange.sum() or all(map(_AMOUNT.fullmatch, others)))


def _of_numbers(name: str, numbers: np.ndarray, weights: np.ndarray, repeats: np.ndarray) -> list[Definition]:
    known = ~np.isnan(numbers)
    present, counts, had_gaps = numbers[known], weights[known], not known.all()
    low, high = float(present.min()), float(present.max())
    number = Definition(name, fill=_median(present, counts), had_gaps=had_gaps, low=low, high=high)
    has_many_gaps = had_gaps and repeats[~known].sum() >= least_rows(repeats.sum())
    return [number, Definition(name, "missing")] if has_many_gaps else [number]


def _median(numbers: np.ndarray, weights: np.ndarray) -> float:
    """Return the lower median. Without weights, `np.quantile` would spend most of a wide table's time on its checks."""
    if (weights != weights[0]).any():
        return float(np.quantile(numbers, 0.5, method="inverted_cdf", weights=weights))
    middle = (len(numbers) - 1) // 2
    return float(np.partition(numbers, middle)[middle])


def of_times(name: str, days: np.ndarray, order: str, weights: np.ndarray, repeats: np.ndarray) -> list[Definition]:
    """Define the symbols of a column of dates or durations.

    The first, last and median dates may each be one person's, so the trend keeps them only in whole units. A season's
    range is the whole cycle, which the next rows will come to.
    """
    is_personal = is_date_of_birth(name)
    first, *seasons = clocks_for(days, order, is_personal)
    trend, *missing = (each._replace(clock=first) for each in _of_numbers(name, first.of(days), weights, repeats))
    if first.measure == "since":
        assert trend.fill is not None and trend.high is not None
        step = 10.0 if is_personal else 1.0
        trend = trend._replace(fill=math.floor(trend.fill) + 0.5, low=0.0, high=(trend.high // step + 1) * step)
    return [trend, *(trend._replace(clock=each, fill=0.0, low=-1.0, high=1.0) for each in seasons), *missing]

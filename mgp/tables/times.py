"""Dates and durations as a formula's symbols: a trend, the sine and cosine of each season, or a length of time."""

import math
from collections.abc import Callable, Iterable
from datetime import date, datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from mgp.tables.cells import NO_VALUE, as_text, is_numeric, place_of, text_of
from mgp.tables.time_text import EPOCH, date_parts, days_of_duration, readings

DAYS_IN = {"year": 365.2425, "week": 7.0, "day": 1.0, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86400}
ORDERS = ("", "day first", "month first", "duration")
SEASONS = {"year": "New Year", "week": "the start of Monday", "day": "midnight"}  # With where the angle is 0

_LEAST_CYCLES = {"year": 0.9, "week": 3, "day": 3}  # That the dates must span. Twelve monthly rows span 0.92 years.
_WIDEST_GAP = 0.7  # Of a cycle: the part that may have no rows, as the night has none in office hours
_MOST_DAYS = 90  # A longer trend is counted in years.
_SAMPLE = 200
_EXPECTED = {"duration": "duration such as 1:30:00", "": "date with a clear century"}
_AMBIGUOUS = "dates in which either the day or the month could come first; write them year first, as in 2024-01-31"


class Clock(NamedTuple):
    """How one symbol is computed from a column of dates or durations."""

    measure: Literal["since", "sin", "cos", "length"]
    unit: str  # A key of `DAYS_IN`: what is counted, or the season's period
    order: str = ""  # One of `ORDERS`: how the training table wrote its text
    origin: int = 0  # In days since `EPOCH`

    def name(self, column: str) -> str:
        return f"{self.measure}_{self.unit}({column})" if self.is_season else f"{self.unit}s({column})"

    @property
    def is_season(self) -> bool:
        return self.measure in ("sin", "cos")

    @property
    def start(self) -> date:
        return (EPOCH + timedelta(days=self.origin)).date()

    @property
    def rate(self) -> float:
        """The units in a day, or for a season the radians."""
        return (2 * math.pi if self.is_season else 1) / DAYS_IN[self.unit]

    def of(self, days: np.ndarray) -> np.ndarray:
        elapsed = (days - self.origin) * self.rate
        return getattr(np, self.measure)(elapsed) if self.is_season else elapsed


class UnreadableTimesError(ValueError):
    """`reason` quotes no cell, so a model file may hold it."""

    def __init__(self, column: pd.Series, reason: str, row: int | None = None) -> None:
        cell = "" if row is None else f": {text_of(column.iloc[row])!r}"
        super().__init__(f"Column {column.name!r} has {reason}{cell}")
        self.reason = reason


def holds_times(column: pd.Series) -> bool:
    """Say whether most cells are dates or durations. A column that is declared a category has neither."""
    if column.dtype.kind in "Mm" or is_numeric(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return column.dtype.kind in "Mm"
    return _are_mostly(column, date_parts) or _holds_durations(column)


def _holds_durations(column: pd.Series) -> bool:
    # Without a clock, as in "7 days", they are the names of categories or amounts with a unit.
    return column.dtype.kind == "m" or _are_mostly(column, lambda text: days_of_duration(text) if ":" in text else None)


def _are_mostly(column: pd.Series, read: Callable[[str], object]) -> bool:
    present = column.dropna()
    sample = [text for text in as_text(present.iloc[:: len(present) // _SAMPLE + 1]) if text.lower() not in NO_VALUE]
    return 2 * sum(read(text) is not None for text in sample) > len(sample)


def read_times(column: pd.Series, order: str | None = None) -> tuple[np.ndarray, str]:
    """Return each cell's days, with NaN in a gap, and the order that they were read in. None leaves that open."""
    order = "duration" * _holds_durations(column) if order is None else order
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_localize(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == ("m" if order == "duration" else "M"):
        elapsed = column.to_numpy() if order == "duration" else column.to_numpy() - np.datetime64(EPOCH, "s")
        return elapsed / np.timedelta64(1, "D"), order
    places, texts = pd.factorize(as_text(column))
    (order, found), *others = readings(texts.tolist(), order).items()
    days = np.array(found, float)[places]
    is_gap = np.array([each.lower() in NO_VALUE for each in texts], bool)[places]
    if len(strange := np.flatnonzero(np.isnan(days) & ~is_gap)):
        place, kind = place_of(column, strange[0]), _EXPECTED.get(order, f"date with the {order} and a clear century")
        raise UnreadableTimesError(column, f"a cell, in {place}, that is no {kind}", strange[0])
    if others:
        raise UnreadableTimesError(column, _AMBIGUOUS)
    return days, order


def clocks_for(days: np.ndarray, order: str, is_personal: bool) -> list[Clock]:
    """Choose the symbols of a column: its trend or length first, and then the seasons that its dates can show."""
    distinct = np.unique(days[~np.isnan(days)])
    if order == "duration":
        typical = np.median(np.abs(distinct))
        unit = next((each for each in ("day", "hour", "minute") if typical >= 2 * DAYS_IN[each]), "second")
        return [Clock("length", unit, order)]
    trend = Clock("since", "day", order, math.floor(distinct[0]))
    if is_personal or np.ptp(distinct) > _MOST_DAYS:
        year = trend.start.year
        start = datetime(max(year - year % 10 * is_personal, 1), 1, 1)
        trend = Clock("since", "year", order, (start - EPOCH).days)
    seasons = [unit for unit in SEASONS if not is_personal and _shows_season(distinct, unit)]
    return [trend, *(Clock(wave, unit, order) for unit in seasons for wave in ("sin", "cos"))]


def _shows_season(distinct: np.ndarray, unit: str) -> bool:
    """Say whether the dates span enough cycles, come thrice in a cycle at least, and are spread around it."""
    cycles = distinct / DAYS_IN[unit]
    if np.ptp(cycles) < _LEAST_CYCLES[unit] or np.median(np.diff(cycles)) > 0.34:
        return False
    phases = np.unique(np.round(cycles * 24) % 24) / 24
    return bool(len(phases) > 2 and np.diff(phases, append=phases[0] + 1).max() <= _WIDEST_GAP)


def notes(symbols: Iterable[tuple[str, Clock]], quoted: Callable[[str], str]) -> list[str]:
    """Explain the symbols of each column, given with their clocks, in one line."""
    parts: dict[str, dict[str, None]] = {}
    for column, clock in symbols:
        if clock.is_season:
            angle = f"the time of {clock.unit}, as an angle that is 0 at {SEASONS[clock.unit]}"
            part = f"sin_{clock.unit} and cos_{clock.unit} are the sine and cosine of {angle}"
        elif clock.measure == "since":
            part = f"{quoted(clock.name(column))} is the time since {clock.start}, in {clock.unit}s"
        else:
            part = f"{quoted(clock.name(column))} is the duration in {clock.unit}s"
        parts.setdefault(column, {})[part] = None
    return [f"Of {quoted(column)}: {'; '.join(each)}." for column, each in parts.items()]

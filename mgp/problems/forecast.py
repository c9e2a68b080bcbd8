"""Forecasting a daily series from earlier days of several."""

import copy
from numbers import Integral, Real
from typing import TYPE_CHECKING, Self

import numpy as np

from mgp.checks import check_choice, check_number
from mgp.problems.problem import RegressionProblem

if TYPE_CHECKING:
    import pandas as pd

TRAIN_SHARE = 0.75  # Of the rows, wherever a study fits on some and scores on the rest


class ForecastProblem(RegressionProblem):
    """Predict the column `target` of a table indexed by date from the `lags` days before, of every column.

    Lag k always means k calendar days earlier. A missing input takes its column's last earlier value, if that is at
    most `max_gap` days older. A day that then still lacks an input, or has no target, gives no row. A column that is
    missing on more than the share `max_missing` of the target's days is left out.
    """

    kind = "forecast"

    def __init__(
        self, table: "pd.DataFrame", target: str = "WDSP", lags: int = 30, max_gap: int = 7, max_missing: float = 0.5
    ) -> None:
        daily = _by_day(table)
        check_choice("target", target, daily.columns)
        check_number("lags", lags, Integral, 1)
        check_number("max_gap", max_gap, Integral, 0)
        check_number("max_missing", max_missing, Real, 0, 1)
        known = daily[target].notna().to_numpy()
        inputs = daily.loc[:, daily[known].isna().mean() <= max_missing]
        history = (inputs.ffill(limit=max_gap) if max_gap else inputs).to_numpy(float)
        days = lags + np.flatnonzero(known[lags:])
        windows = history[days[:, None] - np.arange(1, lags + 1)]  # (days, lags, columns)
        whole = ~np.isnan(windows).any(axis=(1, 2))
        if whole.sum() < 2:
            raise ValueError(
                f"The series is too short for a window of {lags} days: of its {known.sum()} days with {target}, "
                f"{whole.sum()} have a whole window before them, and at least 2 must"
            )
        names = [f"{column}_lag{lag}" for column in inputs.columns for lag in range(1, lags + 1)]
        rows = windows[whole].swapaxes(1, 2).reshape(-1, len(names))
        super().__init__(rows, daily[target].to_numpy(float)[days[whole]], names=names)
        self.dates = daily.index.to_numpy()[days[whole]]  # Of the rows

    @property
    def series(self) -> np.ndarray:
        """The target on each calendar day from the first row to the last, with NaN where there is no row."""
        days = np.rint((self.dates - self.dates[0]) / np.timedelta64(1, "D")).astype(int)
        series = np.full(days[-1] + 1, np.nan)
        series[days] = self.y
        return series

    def split(self, train_share: float = TRAIN_SHARE) -> tuple[Self, Self]:
        """Return the earlier rows, to fit on, and the later ones, to score on."""
        check_number("train_share", train_share, Real, 0, 1)
        cut = round(train_share * len(self.y))
        if not 0 < cut < len(self.y):
            raise ValueError(f"A train_share of {train_share} leaves one side with none of the {len(self.y)} rows")
        return self._part(slice(cut)), self._part(slice(cut, None))

    def _part(self, rows: slice) -> Self:
        part = copy.copy(self)
        RegressionProblem.__init__(part, self.X[rows], self.y[rows], names=self.names)
        part.dates = self.dates[rows]
        return part


def _by_day(table: "pd.DataFrame") -> "pd.DataFrame":
    """Return a row for every calendar day, in order."""
    if not hasattr(table, "columns") or table.index.dtype.kind != "M" or table.index.hasnans:
        raise ValueError("The table must be a DataFrame indexed by dates (a DatetimeIndex), none of them missing")
    for name, dtype in table.dtypes.items():
        if dtype.kind not in "biuf":
            raise ValueError(f"The column {name!r} must hold numbers, not {dtype}")
    days = table.index.tz_localize(None).normalize()
    if days.has_duplicates:
        raise ValueError(f"The table has more than one row for {days[days.duplicated()][0].date()}")
    return table.set_axis(days).sort_index().asfreq("D")

"""Choose the rows that ``mgp fit`` holds out, so that they are as new to the formula as its next rows will be."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from mgp.cli.dataset import Dataset
from mgp.rows import hold_out
from mgp.tables.cells import loose, try_numbers
from mgp.tables.times import UnreadableTimesError, holds_times, read_times

_TIME_NAME = re.compile(r"(time|timestamp|date|datetime|year|quarter|month|week|day|period)( ?[(\[].*)?")
_LEAST_TIMES = 8  # Fewer are batches, or the times at which an experiment was read.
_SERIAL_CORRELATION = 0.5  # Of neighbouring residuals. Rows that are merely sorted by some trait seldom have as much.
_LEAST_SERIAL_CORRELATION = 0.2  # Enough where a column also counts the rows off


class Split(NamedTuple):
    is_held: np.ndarray
    description: str  # Of the rows that are held out


def at_random(dataset: Dataset, share: float, seed: int) -> Split:
    """Copies of a row stay on one side."""
    (X, y, *_), inputs = dataset.sample, dataset.inputs
    if inputs:
        columns = [*inputs.encode(X, range(len(inputs.definitions)), warn=False).values()]
    else:
        columns = [pd.factorize(X[name])[0] for name in X]
    labels = y if y.dtype.kind == "f" else pd.factorize(y, sort=True)[0]
    _, test = hold_out(np.transpose([*columns, np.zeros(len(X))]), labels, share, seed)
    return Split(np.isin(np.arange(len(X)), test), f"{len(test):,} rows, held out at random")


def by_group(groups: pd.Series, share: float, seed: int) -> Split:
    codes, names = pd.factorize(groups, sort=True)
    if len(names) < 2:
        raise ValueError(f"--group needs two groups at least, but {groups.name!r} has one value")
    count = min(max(round(share * len(names)), 1), len(names) - 1)
    is_held = np.random.default_rng(seed).permutation(len(names))[codes] < count
    return Split(
        is_held, f"{is_held.sum():,} rows: all those of {count:,} of the {len(names):,} groups of {groups.name!r}"
    )


def by_time(table: pd.DataFrame, share: float) -> Split | None:
    """Hold out the latest rows, if a column of times only rises or only falls. Rows of one time stay together."""
    for name, times in _times(table):
        steps = np.diff(times[~np.isnan(times)])
        if np.count_nonzero(steps) + 1 >= _LEAST_TIMES and (steps.min() >= 0 or steps.max() <= 0):
            filled = pd.Series(times).ffill().bfill().to_numpy()
            first = max(np.quantile(filled, 1 - share, method="higher"), np.unique(filled)[1])
            return Split(
                filled >= first, f"the latest {(filled >= first).sum():,} rows, since they are in order of {name!r}"
            )
    return None


def _times(table: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
    for name in table.columns:
        if holds_times(table[name]):
            try:
                yield name, read_times(table[name])[0]
            except UnreadableTimesError:
                continue
        elif _TIME_NAME.fullmatch(loose(name)):
            yield name, try_numbers(table[name])[0]


def last(rows: int, share: float, reason: str = "") -> Split:
    count = round(share * rows)
    if min(count, rows - count) < 2:
        raise ValueError(f"{rows} rows are too few to hold out {share:.0%} of them")
    return Split(np.arange(rows) >= rows - count, f"the last {count:,} rows{reason}")


def is_series(table: pd.DataFrame, y: np.ndarray, predicted: np.ndarray) -> bool:
    """Say whether neighbouring rows share their errors, so that each would give away the next in a random split."""
    residuals = pd.Series(y - predicted)
    if not residuals.abs().median() > 1e-9 * np.abs(y).max():
        return False
    has_counter = any(_counts_rows(try_numbers(table[name])[0]) for name in table.columns)
    steps = np.diff(y)
    if not has_counter and (steps.min() >= 0 or steps.max() <= 0):  # The table was sorted by its target.
        return False
    ranks = residuals[residuals.diff() != 0].rank()  # Copies are dealt with otherwise.
    if len(ranks) < _LEAST_TIMES:
        return False
    least = _LEAST_SERIAL_CORRELATION if has_counter else _SERIAL_CORRELATION
    return bool(ranks.autocorr() > max(least, 2.5 / math.sqrt(len(ranks))))


def _counts_rows(numbers: np.ndarray) -> bool:
    steps = np.diff(numbers)
    return bool(steps[0] > 0 and np.allclose(steps, steps[0], rtol=0.01, atol=0))

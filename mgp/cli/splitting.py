"""Choose the rows that ``mgp fit`` holds out, so that they are as new to the formula as its next rows will be."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from mgp.cli.dataset import Dataset
from mgp.model.formula import Formula
from mgp.model.scores import Sample
from mgp.rows import hold_out
from mgp.tables.cells import loose, try_numbers
from mgp.tables.times import UnreadableTimesError, holds_times, read_times

_TIME_NAME = re.compile(r"(time|timestamp|date|datetime|year|quarter|month|week|day|period)( ?[(\[].*)?")
_LEAST_TIMES = 8  # Fewer are batches, or the times at which an experiment was read.
_SERIAL_CORRELATION = 0.5  # Of neighbours. Rows that are merely sorted by some trait seldom have as much.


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


def is_series(formula: Formula, sample: Sample) -> bool:
    """Say whether, in a random split, each row that is held out would be given away by its neighbours."""
    y, residuals = sample.y, sample.y - formula.predict(sample.X)
    if not np.median(np.abs(residuals)) > 1e-9 * np.abs(y).max():  # An exact law holds on any rows.
        return False
    # A formula of the row's number can follow a short series so closely that its residuals show nothing.
    if any((np.diff(try_numbers(sample.X[each.column])[0]) == 1).all() for each in formula.definitions.values()):
        return _is_serial(y) or _is_serial(residuals)
    is_sorted_by_target = (np.diff(y) >= 0).all() or (np.diff(y) <= 0).all()
    return not is_sorted_by_target and _is_serial(residuals)


def _is_serial(values: np.ndarray) -> bool:
    ranks = pd.Series(values[np.diff(values, prepend=np.nan) != 0]).rank()  # Copies are dealt with otherwise.
    return len(ranks) >= _LEAST_TIMES and bool(ranks.autocorr() > _SERIAL_CORRELATION)

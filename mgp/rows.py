"""Training rows in a canonical form, so that neither their order nor the way repeats are given changes a result."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from pandas.util import hash_array


class Rows(NamedTuple):
    """Distinct rows of positive weight, in an order that is random but depends only on their contents and a seed."""

    inputs: np.ndarray  # (columns, rows)
    targets: np.ndarray  # (targets, rows)
    weights: np.ndarray  # (rows,)
    observations: np.ndarray  # (rows,) how many independent observations each stands for

    @property
    def length(self) -> int:
        return len(self.weights)

    def take(self, rows: slice) -> "Rows":
        return Rows(*(array[..., rows] for array in self))


def distinct_rows(inputs: Sequence[np.ndarray], targets: Sequence[np.ndarray], weights: np.ndarray, seed: int) -> Rows:
    """Given columns, drop the rows of weight zero, merge identical ones into their weights, and shuffle."""
    kept = np.flatnonzero(weights)
    input_keys = _fingerprints(inputs, np.full(len(weights), seed, np.uint64))
    _, first, merged = np.unique(_fingerprints(targets, input_keys)[kept], return_index=True, return_inverse=True)
    order, totals = kept[first], np.bincount(merged, weights[kept])
    observations = 1 + (np.maximum(totals, 1) - 1) * _chance_share(input_keys[order], totals)
    rows = Rows(np.empty((len(inputs), len(order))), np.empty((len(targets), len(order))), totals, observations)
    for column, out in zip([*inputs, *targets], [*rows.inputs, *rows.targets], strict=True):
        out[:] = column[order]
    return rows


def hold_out(X: np.ndarray, y: np.ndarray, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return training and test rows. Copies of a row stay together, or the score would be of rows already seen."""
    groups = copy_groups(X, y)
    count = groups.max() + 1
    held = np.random.default_rng(seed).permutation(count)[groups] < round(share * count)
    if share and min(held.sum(), (~held).sum()) < 2:
        raise ValueError(f"{count} distinct rows are too few to hold out {share:.0%} of them")
    return np.flatnonzero(~held), np.flatnonzero(held)


def copy_groups(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Label the rows so that copies of one observation share a label, and a split can keep them on one side."""
    input_keys = _fingerprints(X.T, np.zeros(len(X), np.uint64))
    _, first, groups, counts = np.unique(_fingerprints([y], input_keys), True, True, True)
    return groups if _chance_share(input_keys[first], counts) < 0.5 else np.arange(len(X))


def _chance_share(input_keys: np.ndarray, counts: np.ndarray) -> float:
    """Estimate the share of repeats that are separate observations, not copies.

    A copy must not vouch for its original in cross-validation. But coarse data repeats by chance, and then the same
    inputs also turn up with other targets.
    """
    _, groups, targets_seen = np.unique(input_keys, return_inverse=True, return_counts=True)
    repeats = np.maximum(counts - 1, 0)
    return float(repeats[targets_seen[groups] > 1].sum() / repeats.sum()) if repeats.any() else 0.0


def _fingerprints(columns: Iterable[np.ndarray], keys: np.ndarray) -> np.ndarray:
    for column in columns:
        keys = hash_array(keys) ^ hash_array(column + 0.0)  # Adding zero turns -0.0 into 0.0.
    return hash_array(keys)


def mean_and_spread(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the weighted mean and standard deviation, which is exactly zero for a constant and never overflows."""
    deviations = values - values[0]
    unit = float(np.abs(deviations).max())
    if not unit:
        return float(values[0]), 0.0
    shares, deviations = weights / weights.sum(), deviations / unit
    mean = float((shares * deviations).sum())
    return float(values[0]) + unit * mean, unit * float(np.sqrt((shares * (deviations - mean) ** 2).sum()))

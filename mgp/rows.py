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

    @property
    def shares(self) -> np.ndarray:
        return self.weights / self.weights.sum()

    @property
    def counts(self) -> np.ndarray:
        """The weights, scaled so that they sum to the number of observations."""
        return self.shares * self.observations.sum()

    def take(self, rows: slice | np.ndarray) -> Rows:
        return Rows(*(array[..., rows] for array in self))


def distinct_rows(inputs: Sequence[np.ndarray], targets: Sequence[np.ndarray], weights: np.ndarray, seed: int) -> Rows:
    """Given columns, drop the rows of weight zero, merge identical ones into their weights, and shuffle."""
    kept = np.flatnonzero(weights)
    input_keys = _fingerprints(inputs, np.full(len(weights), seed, np.uint64))
    _, first, merged = np.unique(_fingerprints(targets, input_keys)[kept], return_index=True, return_inverse=True)
    order, totals = kept[first], np.bincount(merged, weights[kept])
    merged_inputs, merged_targets = np.empty((len(inputs), len(order))), np.empty((len(targets), len(order)))
    for column, out in zip([*inputs, *targets], [*merged_inputs, *merged_targets], strict=True):
        out[:] = column[order]
    share = _chance_share(input_keys[order], totals) or _must_repeat(merged_inputs, merged_targets, totals)
    return Rows(merged_inputs, merged_targets, totals, 1 + (np.maximum(totals, 1) - 1) * share)


def with_validation(rows: Rows, share: float) -> tuple[Rows, int]:
    """Return the rows with a `share` of the observations moved to the end, and the number of rows there.

    A row that stands for several is divided. Held out whole, it would leave its inputs with the other targets alone.
    """
    counts = np.round(np.minimum(rows.observations, 1e15)).astype(np.int64)  # Weights may be beyond any integer.
    is_last = np.arange(rows.length) >= rows.length - int(share * rows.length)
    held = np.where(counts > 1, np.random.default_rng(0).binomial(counts, share) / counts, is_last)
    held[0] *= held.min() < 1  # Something must be left to train on.
    shares = np.concatenate([1 - held, held])
    order, shares = np.flatnonzero(shares) % rows.length, shares[shares > 0]
    inputs, targets, weights, observations = (array.take(order, axis=-1) for array in rows)
    return Rows(inputs, targets, weights * shares, np.maximum(observations * shares, 1)), int((held > 0).sum())


def fixed_sample(rows: int, most: int) -> np.ndarray:
    """Return up to `most` of the row numbers, in order, and the same ones each time."""
    return np.sort(np.random.default_rng(0).permutation(rows)[:most])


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
    # Rows repeat by chance only if the target is as coarse as the inputs. Replicates of a measurement never do.
    by_chance = min(_chance_share(input_keys[first], counts), _chance_share(y[first], counts))
    return np.arange(len(X)) if by_chance >= 0.5 or _must_repeat(X[first].T, y[first], counts) else groups


def _chance_share(input_keys: np.ndarray, counts: np.ndarray) -> float:
    """Estimate the share of repeats that are separate observations, not copies.

    A copy must not vouch for its original in cross-validation. But coarse data repeats by chance, and then the same
    inputs also turn up with other targets.
    """
    _, groups, targets_seen = np.unique(input_keys, return_inverse=True, return_counts=True)
    repeats = np.maximum(counts - 1, 0)
    return float(repeats[targets_seen[groups] > 1].sum() / repeats.sum()) if repeats.any() else 0.0


def _must_repeat(inputs: np.ndarray, targets: np.ndarray, counts: np.ndarray) -> bool:
    """Say whether these are labels of so few categories that a row is likely to have a twin by chance.

    Labels without noise never give the same inputs another target, so `_chance_share` cannot see this.
    """
    if (targets % 1).any() or not all(np.isin(column, (0, 1)).all() for column in inputs):
        return False
    ones = inputs @ counts / counts.sum()
    return bool(counts.sum() * np.prod(ones**2 + (1 - ones) ** 2) >= 2)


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

"""The engine as Python sees it: trees in, columns and fits out."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from mgp.engine.descent import descend
from mgp.engine.features import write_features
from mgp.engine.levenberg import MOST_PARAMETERS, tune
from mgp.engine.scoring import correlate, score
from mgp.engine.screening import select_forward
from mgp.engine.workspace import SUMMARY, Summary, Table, Tape, aligned_zeros, new_tape, padded
from mgp.program.individual import Fit
from mgp.program.tree import Tree, encode, with_tuned_edges

CACHE_BYTES = 128 << 20
MOST_CACHED_COLUMNS = 4096
MOST_CASES = 1000


class Assessment(NamedTuple):
    fit: Fit
    extrapolation: float  # How many times further than in the data the wildest feature can stray
    useless: int  # The number of constant, non-finite or dependent features, whose coefficients are zero


class Evaluator:
    """Holds one table, and a cache of feature columns that never changes a result.

    `box` gives the range of each input over which extrapolation is measured. The interpreter takes `block` rows at
    a time; `tune` needs all of them at once.
    """

    def __init__(self, table: Table, box: np.ndarray, max_features: int, block: int | None = None) -> None:
        self.table, self.box = table, box
        self.targets, rows = table.targets.shape
        self.training_rows = int(np.count_nonzero(table.weights))
        self._holds_out = bool(table.validation_weights.any())
        self._tape = new_tape(64, min(padded(block or rows), rows))
        # The targets come first, then the cache, which has room for two parents at least, then the kernels' spare rows.
        capacity = max(2 * max_features + 2, min(CACHE_BYTES // (4 * rows), MOST_CACHED_COLUMNS))
        self.first_spare = self.targets + capacity
        self.columns = aligned_zeros(self.first_spare + 2 * self.targets + max_features + MOST_PARAMETERS + 2, rows)
        self.columns[: self.targets] = table.targets
        self.summaries = np.zeros(self.first_spare, SUMMARY)
        self._batch = aligned_zeros(2 * self.targets + max_features + 1, self._tape.values.shape[1])
        self._slots: dict[bytes, int] = {}
        self._target_slots = list(range(self.targets))

    def tape_for(self, program: np.ndarray) -> Tape:
        if len(program) > len(self._tape.ends):
            self._tape = new_tape(2 * len(program), self._tape.values.shape[1])
        return self._tape

    def slots(self, trees: Sequence[Tree]) -> np.ndarray:
        """Return the rows of `columns` that hold the targets and then the trees' outputs, until the next call."""
        cached = self._slots
        if missing := {tree.code: tree for tree in trees if tree.code not in cached}:
            start = self.targets + len(cached)
            if start + len(missing) > self.first_spare:
                cached.clear()
                return self.slots(trees)
            program, slots = encode(missing.values()), np.arange(start, start + len(missing))
            write_features(program, slots, self.table, self.tape_for(program), self.box, self.columns, self.summaries)
            cached.update(zip(missing, range(start, self.first_spare), strict=False))
        return np.array(self._target_slots + [cached[tree.code] for tree in trees])

    def output(self, tree: Tree) -> np.ndarray:
        """Return a copy of the tree's standardised output on the training rows."""
        return self.columns[self.slots([tree])[-1], : self.training_rows].copy()

    def summary(self, tree: Tree) -> Summary:
        return Summary(*self.summaries.item(self._slots.get(tree.code) or self.slots([tree])[-1]))

    def select_forward(self, trees: Sequence[Tree], most: int) -> list[Tree]:
        """Return up to `most` of the trees, by forward selection. It stops at a gain that noise could bring."""
        picks = select_forward(self.slots(trees), self.table, self.columns, most, 2 / self.training_rows)
        return [trees[pick] for pick in picks.tolist()]

    def correlations(self, trees: Sequence[Tree]) -> np.ndarray:
        """Return the matrix of the trees' correlations. A constant tree has none, even with itself."""
        return correlate(self.columns, self.slots(trees)[self.targets :], self.table.weights)

    def assess(self, trees: Sequence[Tree], shrinkage: float = 0.0) -> Assessment:
        """Fit the linear model. Unless the table holds rows out, each row is left out in turn."""
        coefficients = np.empty((len(trees), self.targets))
        cases = np.empty(min(self.training_rows, MOST_CASES), np.float32)
        training, validation, size, freedom, extrapolation, useless = score(
            self.slots(trees),
            self.table,
            self.columns,
            self.summaries,
            self.first_spare,
            shrinkage,
            not self._holds_out,
            coefficients,
            cases,
        )
        return Assessment(
            Fit(coefficients, training, validation, cases, size, freedom, shrinkage * training), extrapolation, useless
        )

    def descend(self, trees: Sequence[Tree], steps: int, rate: float, batch: int, rng: Random) -> list[Tree]:
        """Return the trees after gradient descent on a run of `batch` rows, which are in random order."""
        batch = min(batch, self.training_rows)
        first_row = rng.randint(0, min(self.training_rows - batch, len(self.table.weights) - padded(batch)))
        weights = aligned_zeros(padded(batch))
        weights[:batch] = self.table.weights[first_row : first_row + batch]
        weights /= weights.sum()
        best = encode(trees)
        descend(best, encode(trees), self.table, self.tape_for(best), self._batch, first_row, weights, steps, rate)
        return with_tuned_edges(trees, best)

    def tune(
        self, trees: Sequence[Tree], beside: Sequence[Tree], steps: int, cutoff: float = np.inf
    ) -> list[Tree] | None:
        """Return the trees after Levenberg-Marquardt steps, or None if the training error stays over `cutoff`."""
        program, slots = encode(trees), self.slots(beside)
        error = tune(program, slots, self.table, self.tape_for(program), self.columns, self.first_spare, steps, cutoff)
        return with_tuned_edges(trees, program) if error < cutoff else None

"""The engine as Python sees it: trees in, columns and fits out."""

from collections.abc import Sequence
from random import Random

import numpy as np

from mgp.engine.columns import Engine, look_up, share_engine
from mgp.engine.descent import descend
from mgp.engine.levenberg import MOST_PARAMETERS
from mgp.engine.scoring import correlate, score_unshrunk
from mgp.engine.workspace import SUMMARY, Summary, Table, aligned_zeros, new_tape, padded
from mgp.program.expression import Variable, size
from mgp.program.individual import Fit
from mgp.program.parsing import parse
from mgp.program.primitives import PRIMITIVES
from mgp.program.tree import Tree, encode, with_tuned_edges

CACHE_BYTES = 128 << 20
MOST_CACHED_COLUMNS = 1024
MOST_CASES = 1000

_SIZES = np.array(
    [max(size(parse(each.formula, {"a": Variable(0), "b": Variable(1)})) - len(each.args), 0) for each in PRIMITIVES]
    + [1, 1]
)


class Evaluator:
    """Holds one table, and a cache of feature columns that never changes a result.

    `box` gives the range of each input over which extrapolation is measured. The interpreter takes `block` rows at
    a time; Levenberg-Marquardt needs all of them at once.
    """

    def __init__(self, table: Table, box: np.ndarray, max_features: int, block: int | None = None) -> None:
        self.table = table
        self.targets, rows = table.targets.shape
        self.training_rows = int(np.count_nonzero(table.weights))
        self.cases = min(self.training_rows, MOST_CASES)
        self._holds_out = bool(table.validation_weights.any())
        self._tape = new_tape(64, min(padded(block or rows), rows))
        # The cache has room for two parents at least.
        capacity = max(2 * max_features + 2, min(CACHE_BYTES // (4 * rows), MOST_CACHED_COLUMNS))
        self.first_spare = self.targets + capacity
        self.columns = aligned_zeros(self.first_spare + 2 * self.targets + max_features + MOST_PARAMETERS + 2, rows)
        self.columns[: self.targets] = table.targets
        self.summaries = np.zeros(self.first_spare, SUMMARY)
        self._batch = aligned_zeros(2 * self.targets + max_features + 1, self._tape.values.shape[1])
        keys = np.zeros(2 << capacity.bit_length(), np.uint64)
        engine = Engine(
            table=table,
            box=box,
            sizes=_SIZES,
            tape=self._tape,
            columns=self.columns,
            summaries=self.summaries,
            keys=keys,
            slots=np.empty(len(keys), np.int64),
            first_free=self.targets,
            first_spare=self.first_spare,
        )
        self.engine = share_engine(tuple(vars(engine).values()))

    def slots(self, trees: Sequence[Tree]) -> np.ndarray:
        """Return the rows of `columns` that hold the targets and then the trees' outputs, until the next call."""
        return look_up.entry(self.engine, encode(trees))

    def output(self, tree: Tree) -> np.ndarray:
        """Return a copy of the tree's standardised output on the training rows."""
        return self.columns[self.slots([tree])[-1], : self.training_rows].copy()

    def summary(self, tree: Tree) -> Summary:
        return Summary(*self.summaries.item(self.slots([tree])[-1]))

    def correlations(self, trees: Sequence[Tree]) -> np.ndarray:
        """Return the matrix of the trees' correlations. A constant tree has none, even with itself."""
        return correlate(self.columns, self.slots(trees)[self.targets :], self.table.weights)

    def fit(self, trees: Sequence[Tree]) -> Fit:
        """Fit the linear model. Unless the table holds rows out, each row is left out in turn."""
        return Fit(*score_unshrunk.entry(self.engine, self.slots(trees), not self._holds_out, self.cases)[:6])

    def descend(self, trees: Sequence[Tree], steps: int, rate: float, batch: int, rng: Random) -> list[Tree]:
        """Return the trees after gradient descent on a run of `batch` rows, which are in random order."""
        batch = min(batch, self.training_rows)
        first_row = rng.randint(0, min(self.training_rows - batch, len(self.table.weights) - padded(batch)))
        weights = aligned_zeros(padded(batch))
        weights[:batch] = self.table.weights[first_row : first_row + batch]
        weights /= weights.sum()
        best = encode(trees)
        if len(best) > len(self._tape.ends):
            self._tape = new_tape(2 * len(best), self._tape.values.shape[1])
        descend(best, encode(trees), self.table, self._tape, self._batch, first_row, weights, steps, rate)
        return with_tuned_edges(trees, best)

"""Compiled evaluation for a DEAP program that keeps its own loop."""

from collections.abc import Iterable
from threading import Lock
from typing import Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike

from mgp.baselines.encodings import Trees
from mgp.baselines.layout import MAX_SYMBOLS, SETTINGS, longest_code, record
from mgp.baselines.losses import Loss, check_loss
from mgp.baselines.own_alphabet import OwnAlphabet
from mgp.baselines.pickling import ByValue
from mgp.baselines.scorers import NO_CASE_ERRORS, TableScorer
from mgp.operators.convention import seeded_globals
from mgp.problems.problem import RegressionProblem

_MAX_LENGTH = 10_000
_SAMPLES = 20  # Of each ephemeral, to learn which types of number it draws


class Evaluator:
    """Scores trees of `pset` on the rows of `X`. Register it as a toolbox's ``evaluate``, or give it a population."""

    def __init__(self, pset: gp.PrimitiveSetTyped, X: ArrayLike, y: ArrayLike, loss: Loss = "absolute") -> None:
        check_loss(loss)
        problem = RegressionProblem(X, y)
        rows = problem.X.astype(given.dtype) if (given := np.asarray(X)).dtype.kind in "biu" else problem.X
        self._arguments, self._rows = (pset, rows, problem.y, loss), len(rows)
        with seeded_globals(0):  # The user's own run must draw what it would have drawn without this.
            alphabet = OwnAlphabet(pset, rows, _SAMPLES, MAX_SYMBOLS - longest_code(_MAX_LENGTH) - 1)
        self._encoding = Trees(alphabet, record(SETTINGS, max_length=_MAX_LENGTH, max_height=_MAX_LENGTH))
        self._scorer = TableScorer(alphabet, rows, problem.y, loss, _MAX_LENGTH)
        self._lock = Lock()  # All trees share the table of constants and the working space.

    def __reduce__(self) -> tuple:
        return _rebuilt, (ByValue(self._arguments),)

    def _expressed(self, tree: gp.PrimitiveTree) -> tuple[np.ndarray, np.ndarray]:
        genome = self._encoding.encode(tree)
        return genome, self._encoding.code(genome)

    def __call__(self, tree: gp.PrimitiveTree) -> tuple[float]:
        with self._lock:
            return (self._scorer.error(*self._expressed(tree), NO_CASE_ERRORS),)

    def errors(self, population: Iterable[gp.PrimitiveTree]) -> np.ndarray:
        """Return each tree's error."""
        return np.array([self(tree)[0] for tree in population])

    def outputs(self, population: Iterable[gp.PrimitiveTree]) -> np.ndarray:
        """Return an array of (trees, rows), which holds NaN where a tree's arithmetic fails."""
        with self._lock:
            outputs = [self._scorer.outputs(*self._expressed(tree)) for tree in population]
        return np.reshape(outputs, (-1, self._rows))


def _rebuilt(arguments: tuple[Any, ...]) -> Evaluator:
    return Evaluator(*arguments)

"""Geometric semantic GP (Moraglio, Krawiec and Johnson, 2012), as Castelli, Silva and Vanneschi (2015) compute it.

A child contains its parents whole, so trees would grow without bound. An individual is kept as its outputs instead,
with a record of its birth, from which the best one is computed again on new rows.
"""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from deap import gp
from numba import from_dtype, types
from numpy.typing import ArrayLike
from scipy.special import expit

from mgp.baselines.result import Result
from mgp.baselines.subtrees import ARITHMETIC, Language, check_numeric, result_of
from mgp.checks import check_number
from mgp.engine.jit import DOUBLE_ROWS, DOUBLES, reduction, refcount_free_kernel
from mgp.operators.convention import seeded
from mgp.problems.problem import Problem

# A child is the mutant `parent + step·(σ(tree) − σ(other))`, or the blend `σ(tree)·parent + (1 − σ(tree))·other`.
# `other` is thus a second random tree or a second parent. An elite is a mutant of step 0.
BIRTH = np.dtype([("parent", "i4"), ("tree", "i4"), ("other", "i4"), ("is_blend", "?"), ("step", "f8")], align=True)
_MUTATION_NODES, _CROSSOVER_NODES = 6, 7  # What each operator adds to the nodes of its parts


@refcount_free_kernel(types.void(from_dtype(BIRTH)[::1], DOUBLE_ROWS, DOUBLE_ROWS, DOUBLE_ROWS))
def _breed(births: np.ndarray, parents: np.ndarray, squashed: np.ndarray, children: np.ndarray) -> None:
    """Write each child's outputs, given those of the parents, and the logistic of those of the random trees."""
    for index in range(births.size):
        birth, child = births[index], children[index]
        parent, tree, step = parents[birth.parent], squashed[birth.tree], birth.step
        other = parents[birth.other] if birth.is_blend else squashed[birth.other]
        if birth.is_blend:
            for row in range(child.size):
                child[row] = tree[row] * parent[row] + (1 - tree[row]) * other[row]
        else:
            for row in range(child.size):
                child[row] = parent[row] + step * (tree[row] - other[row])


@reduction
def _absolute_error(output: np.ndarray, target: np.ndarray) -> float:
    total = 0.0
    for row in range(target.size):
        total += abs(output[row] - target[row])
    return total


@refcount_free_kernel(types.void(DOUBLE_ROWS, DOUBLES, DOUBLES))
def _score(outputs: np.ndarray, target: np.ndarray, errors: np.ndarray) -> None:
    for index in range(errors.size):
        error = _absolute_error(outputs[index], target)
        errors[index] = error if error < np.inf else np.inf


def _outputs(language: Language, trees: Sequence[Any], columns: np.ndarray) -> np.ndarray:
    outputs = np.empty((len(trees), columns.shape[1]))
    for tree, out in zip(trees, outputs, strict=True):
        out[:] = language.subtree_outputs(tree, columns)[1][-1]
    return outputs


@dataclass(frozen=True, eq=False, repr=False)
class Lineage:
    """An individual as the first trees that it descends from, and the `BIRTH` of its ancestors in each generation."""

    language: Language
    founders: list[Any]
    random_trees: list[Any]
    generations: list[np.ndarray]

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.language.in_blocks(X, self._outputs)

    def _outputs(self, columns: np.ndarray) -> np.ndarray:
        outputs = _outputs(self.language, self.founders, columns)
        squashed = expit(_outputs(self.language, self.random_trees, columns))
        for births in self.generations:
            _breed(births, outputs, squashed, outputs := np.empty((len(births), columns.shape[1])))
        return outputs[0]

    def _fold(self, values: list[Any], trees: list[Any], mutate: Callable[..., Any], cross: Callable[..., Any]) -> Any:
        """Pass a value of each founder down the generations, given one of each random tree."""

        def child(parent: int, tree: int, other: int, is_blend: bool, step: float) -> Any:
            if is_blend:
                return cross(values[parent], values[other], trees[tree])
            return mutate(values[parent], step, trees[tree], trees[other]) if step else values[parent]

        for births in self.generations:
            values = [child(*birth) for birth in births.tolist()]
        return values[0]

    @property
    def size(self) -> int:
        """The number of nodes of the individual as one tree, which each crossover about doubles."""
        return self._fold(
            list(map(len, self.founders)),
            list(map(len, self.random_trees)),
            lambda parent, _, tree, other: parent + tree + other + _MUTATION_NODES,
            lambda parent, other, tree: parent + other + 2 * tree + _CROSSOVER_NODES,
        )

    def __str__(self) -> str:
        """Print a line for each random tree and each ancestor, and then the name of the last."""
        lines: list[str] = []

        def named(text: str) -> str:
            lines.append(f"_{len(lines)} = {text}")
            return f"_{len(lines) - 1}"

        output = self._fold(
            [named(self.language.spelled(tree)) for tree in self.founders],
            [named(f"logistic({self.language.spelled(tree)})") for tree in self.random_trees],
            lambda parent, step, tree, other: named(f"{parent} + {step!r}*({tree} - {other})"),
            lambda parent, other, tree: named(f"{tree}*{parent} + (1 - {tree})*{other}"),
        )
        return "\n".join([*lines, output])

    def __repr__(self) -> str:
        return f"Lineage({len(self.generations)} generations)"


def _lineage(language: Language, founders: list, pool: list, history: list[np.ndarray], individual: int) -> Lineage:
    """Keep only the ancestors of one individual of the last generation, and the random trees that they use."""
    needed, generations = np.array([individual]), []
    for everyone in reversed(history):
        births = everyone[needed]
        blends = births["is_blend"]
        needed = np.union1d(births["parent"], births["other"][blends])
        births["parent"] = needed.searchsorted(births["parent"])
        births["other"][blends] = needed.searchsorted(births["other"][blends])
        generations.append(births)
    uses = [np.append(births["tree"], births["other"][~births["is_blend"]]) for births in generations]
    used = np.unique(np.concatenate([np.empty(0, int), *uses]))
    for births in generations:
        births["tree"] = used.searchsorted(births["tree"])
        births["other"] = np.where(births["is_blend"], births["other"], used.searchsorted(births["other"]))
    return Lineage(language, [founders[each] for each in needed], [pool[each] for each in used], generations[::-1])


@dataclass(frozen=True, kw_only=True)
class GSGP:
    """A child comes from geometric crossover, or else from geometric mutation. The best individual always survives."""

    population_size: int = 100
    generations: int = 1000  # The first is the random one.
    crossover_rate: float = 0.1
    tournament_size: int = 4
    max_depth: int = 6  # Of the first trees, and of the operators' random trees
    random_trees: int = 500  # The size of the pool from which those are drawn
    max_step: float = 1.0  # A mutation's step is uniform from 0 to this.

    def __post_init__(self) -> None:
        for name in ("population_size", "generations", "tournament_size", "random_trees"):
            check_number(name, getattr(self, name), Integral, 1)
        check_number("crossover_rate", self.crossover_rate, Real, 0, 1)
        check_number("max_depth", self.max_depth, Integral, 1, 12)
        check_number("max_step", self.max_step, Real, 0)

    def run(self, problem: Problem, seed: int = 0) -> Result:
        check_numeric(problem, "GSGP")
        check_number("seed", seed, Integral, 0)
        language, rng = Language(ARITHMETIC, problem.names), np.random.default_rng(seed)
        founders, pool = seeded(self._first_trees)(language.pset, rng=random.Random(int(seed)))
        columns, target = language.columns(problem.X), problem.y.copy()
        outputs, squashed = _outputs(language, founders, columns), expit(_outputs(language, pool, columns))
        children, errors = np.empty_like(outputs), np.empty(self.population_size)
        history: list[np.ndarray] = []
        improvements: list[tuple] = []
        for generation in range(self.generations):
            if generation:
                history.append(self._births(errors, rng))
                _breed(history[-1], outputs, squashed, children)
                outputs, children = children, outputs
            _score(outputs, target, errors)
            if not improvements or errors.min() < improvements[-1][1]:
                improvements.append(((generation + 1) * len(errors), errors.min()))
        best, evaluations = (
            _lineage(language, founders, pool, history, int(errors.argmin())),
            self.generations * len(errors),
        )
        return result_of(best, problem, improvements, evaluations, evaluations, mean_length=np.nan)

    def _first_trees(self, pset: gp.PrimitiveSet) -> list[list[Any]]:
        """Return the first population, and the pool of random trees."""
        depths, counts = (min(2, self.max_depth), self.max_depth), (self.population_size, self.random_trees)
        return [[gp.genHalfAndHalf(pset, *depths) for _ in range(count)] for count in counts]

    def _births(self, errors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw a generation, of which the first is the elite."""
        order, births = errors.argsort(kind="stable"), np.empty(len(errors), BIRTH)
        first, second = order[rng.integers(len(errors), size=(self.tournament_size, 2, len(errors))).min(axis=0)]
        tree, other_tree = rng.integers(self.random_trees, size=(2, len(errors)))
        is_blend = rng.random(len(errors)) < self.crossover_rate
        births["parent"], births["tree"], births["other"] = first, tree, np.where(is_blend, second, other_tree)
        births["is_blend"], births["step"] = is_blend, rng.uniform(0, self.max_step, len(errors))
        births[0] = order[0], 0, 0, False, 0.0
        return births

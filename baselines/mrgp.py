"""Multiple regression GP (Arnaldo, Krawiec and O'Reilly, 2014)."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from operator import attrgetter
from typing import Any, Self

import numpy as np
from deap import base, gp, tools
from numpy.typing import ArrayLike

from mgp.baselines.lasso import fullest_on_path, standardise_rows
from mgp.baselines.result import Result
from mgp.baselines.subtrees import ALL_FUNCTIONS, Language, check_numeric, result_of
from mgp.checks import check_number
from mgp.operators.convention import seeded
from mgp.operators.survival import crowded_order, survive_nsga2
from mgp.problems.problem import Problem


class _Objectives(base.Fitness):
    weights = (-1.0, -1.0)  # The squared error, and the sum of the sizes of all subtrees


class _Tree(gp.PrimitiveTree):
    fitness: _Objectives

    def __deepcopy__(self, memo: Any) -> Self:
        return type(self)(self)  # Nodes never change, and every copy is evaluated again.


@dataclass(frozen=True, eq=False, repr=False)
class SubtreeRegression:
    """A weighted sum of the subtrees of `tree` that start at `roots`."""

    language: Language
    tree: gp.PrimitiveTree
    roots: np.ndarray
    weights: np.ndarray
    intercept: float

    def _terms(self) -> list[tuple[float, list[Any]]]:
        pairs = zip(self.weights.tolist(), self.roots.tolist(), strict=True)
        return [(weight, self.tree[self.tree.searchSubtree(root)]) for weight, root in pairs if weight]

    @property
    def size(self) -> int:
        """The number of nodes of the sum as one tree."""
        terms = self._terms()
        return 1 + bool(terms) + sum(2 + len(subtree) for _, subtree in terms)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.language.in_blocks(X, self._outputs)

    def _outputs(self, columns: np.ndarray) -> np.ndarray:
        used = self.weights != 0  # The other subtrees need not be finite.
        return self.intercept + self.weights[used] @ self.language.subtree_outputs(self.tree, columns)[1][used]

    def __str__(self) -> str:
        terms = (f"{weight!r}*{self.language.spelled(subtree)}" for weight, subtree in self._terms())
        return " + ".join([repr(self.intercept), *terms])

    def __repr__(self) -> str:
        return f"SubtreeRegression(size={self.size})"


class _Evaluator:
    """Fits one problem's target to the subtrees of each tree, and keeps the model of least squared error."""

    def __init__(self, problem: Problem, language: Language) -> None:
        self._problem, self._language, self._columns = problem, language, language.columns(problem.X)
        self._mean, self._rows = problem.y.mean(), len(problem.y)
        self._target = np.pad(problem.y - self._mean, (0, self._columns.shape[1] - self._rows))
        self._best: SubtreeRegression | None = None
        self._least_error = math.inf
        self._improvements: list[tuple[int, float]] = []
        self._evaluations = self._computed = self._total_length = 0

    def fit(self, tree: gp.PrimitiveTree) -> tuple[SubtreeRegression, np.ndarray]:
        """Return the tree's model and its residuals."""
        roots, outputs = self._language.subtree_outputs(tree, self._columns)
        means, factors, weights = np.empty((3, len(roots)))
        standardise_rows(outputs, self._rows, means, factors)
        gram = np.zeros((len(roots) + 1, len(roots) + 1))
        gram[:-1, :-1], gram[-1, :-1] = outputs @ outputs.T, outputs @ self._target
        gram[:-1, -1] = gram[-1, :-1]
        fullest_on_path(gram / self._rows, weights)
        residuals = self._target - weights @ outputs
        weights *= factors
        return SubtreeRegression(self._language, tree, roots, weights, float(self._mean - weights @ means)), residuals

    def evaluate(self, trees: list[_Tree], parents: list[_Tree]) -> list[_Tree]:
        """Give each tree its objectives. One that equals any of the `parents` is not fitted again."""
        known = {_names(parent): parent.fitness for parent in parents}
        for tree in trees:
            self._evaluations += 1
            self._total_length += len(tree)
            if (names := _names(tree)) not in known:
                known[names] = _Objectives((self._squared_error(tree), subtree_complexity(tree)))
            tree.fitness = known[names]
        return trees

    def _squared_error(self, tree: _Tree) -> float:
        model, residuals = self.fit(tree)
        self._computed += 1
        if (error := float(residuals @ residuals)) < self._least_error or self._best is None:
            self._best, self._least_error = model, error
            self._improvements.append((self._evaluations, np.abs(residuals).sum()))
        return error

    def result(self) -> Result:
        mean_length = self._total_length / self._evaluations
        return result_of(self._best, self._problem, self._improvements, self._evaluations, self._computed, mean_length)


def _names(tree: Sequence[Any]) -> tuple[str, ...]:
    return tuple([node.name for node in tree])


def subtree_complexity(tree: Sequence[Any]) -> int:
    """Sum the sizes of all subtrees (Smits and Kotanchek, 2005)."""
    sizes: list[int] = []
    total = 0
    for node in reversed(tree):
        size = 1
        for _ in range(node.arity):
            size += sizes.pop()
        sizes.append(size)
        total += size
    return total


def _sel_crowded(individuals: Sequence[Any], k: int, size: int) -> list[Any]:
    """Hold tournaments of `size`, which the better front wins, and then the less crowded."""
    order = crowded_order(individuals)
    return [individuals[order[min(random.choices(range(len(order)), k=size))]] for _ in range(k)]


def _survive(individuals: Sequence[Any], k: int) -> list[Any]:
    """NSGA-II's survival among distinct objectives. Copies of the smallest trees would otherwise fill the front."""
    return survive_nsga2(list({each.fitness.wvalues: each for each in individuals}.values()), k)


@dataclass(frozen=True, kw_only=True)
class MRGP:
    """A tree's model is a Lasso regression on all of its subtrees. NSGA-II sets its error against its complexity.

    A child comes from subtree crossover, or else from subtree mutation. One that is too deep is a copy of its parent.
    The result has the model of least squared error, but its ``error`` sums absolute errors, as other systems' do.
    """

    population_size: int = 1000
    generations: int = 100  # The first is the random one.
    crossover_rate: float = 0.8
    tournament_size: int = 7
    max_depth: int = 6

    def __post_init__(self) -> None:
        for name in ("population_size", "generations", "tournament_size"):
            check_number(name, getattr(self, name), Integral, 1)
        check_number("crossover_rate", self.crossover_rate, Real, 0, 1)
        check_number("max_depth", self.max_depth, Integral, 1, 12)

    def run(self, problem: Problem, seed: int = 0) -> Result:
        check_numeric(problem, "MRGP")
        check_number("seed", seed, Integral, 0)
        return seeded(self._search)(problem, rng=random.Random(int(seed)))

    def _toolbox(self, pset: gp.PrimitiveSet) -> base.Toolbox:
        toolbox = base.Toolbox()
        ramped = partial(gp.genHalfAndHalf, pset, min(2, self.max_depth), self.max_depth)
        toolbox.register("individual", tools.initIterate, _Tree, ramped)
        toolbox.register("clone", _Tree)
        toolbox.register("mate", gp.cxOnePoint)
        toolbox.register("mutate", gp.mutUniform, expr=partial(gp.genGrow, min_=0, max_=4), pset=pset)
        for name in ("mate", "mutate"):
            toolbox.decorate(name, gp.staticLimit(attrgetter("height"), self.max_depth))
        toolbox.register("select", _sel_crowded, size=self.tournament_size)
        toolbox.register("survive", _survive)
        return toolbox

    def _offspring(self, toolbox: base.Toolbox, population: list[_Tree]) -> list[_Tree]:
        parents = map(toolbox.clone, toolbox.select(population, self.population_size + 1))
        children: list[_Tree] = []
        while len(children) < self.population_size:
            if random.random() < self.crossover_rate:
                children += toolbox.mate(next(parents), next(parents))
            else:
                children += [*toolbox.mutate(next(parents)), *toolbox.mutate(next(parents))]
        return children[: self.population_size]

    def _search(self, problem: Problem) -> Result:
        language = Language(ALL_FUNCTIONS, problem.names)
        toolbox, evaluator = self._toolbox(language.pset), _Evaluator(problem, language)
        population = evaluator.evaluate([toolbox.individual() for _ in range(self.population_size)], [])
        for _ in range(1, self.generations):
            offspring = evaluator.evaluate(self._offspring(toolbox, population), population)
            population = toolbox.survive(population + offspring, self.population_size)
        return evaluator.result()

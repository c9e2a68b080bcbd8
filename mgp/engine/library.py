"""A fixed stock of small trees with their columns, from which guided variation draws."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from mgp.engine.evaluator import Evaluator
from mgp.engine.screening import Use, screen
from mgp.engine.workspace import aligned_zeros
from mgp.program.individual import Individual
from mgp.program.tree import Tree, encode


class Suggestion(NamedTuple):
    """``step * (tree - mean)`` is the change that best explains the residual."""

    tree: Tree
    mean: float
    step: float


class Library:
    def __init__(self, trees: Sequence[Tree], evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self.trees = [tree for tree in trees if evaluator.summary(tree).spread]
        self._summaries = []
        self._columns = aligned_zeros(len(self.trees), evaluator.columns.shape[1])
        for tree, column in zip(self.trees, self._columns, strict=True):
            self._summaries.append(evaluator.summary(tree))
            column[:] = evaluator.columns[evaluator.slots([tree])[-1]]

    def suggest(self, individual: Individual, feature: int, node: int, use: Use, rng: Random) -> Suggestion:
        """Suggest one of the trees for this use at a node of one of the individual's features."""
        engine, program = self._evaluator, encode([individual[feature]])
        index, step = screen(
            engine.slots(individual),
            individual.fit.coefficients,
            program,
            feature,
            individual[feature].instruction(node),
            int(use),
            self._columns,
            engine.table,
            engine.tape_for(program),
            engine.columns,
            engine.first_spare,
            rng.getrandbits(62),
        )
        summary = self._summaries[index]
        return Suggestion(
            self.trees[index], summary.mean, step * engine.summary(individual[feature]).spread / summary.spread
        )

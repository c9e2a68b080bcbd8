"""How the search for features fits and scores an individual."""

import math
from random import Random

import numpy as np

from mgp.operators.convention import GLOBAL_RANDOM
from mgp.program.individual import Individual
from mgp.program.tree import Tree
from mgp.rows import Rows
from mgp.search.features.vocabulary import Vocabulary
from mgp.search.method import Settings
from mgp.search.scaling import Input

_EXACT = 1e-9  # Float32 cannot tell a smaller error from none.
_EXTRAPOLATION_ALLOWED = (2.5, 10.0)  # On the smallest tables, whose next row often lies outside, and on large ones
_ROWS_FOR_A_NODE = 4
_ERROR_OF_TRUST = 0.02  # The further an error falls below this, the further a model is trusted to extrapolate.


class Objective:
    """The toolbox's steps that look at errors. Their unit is the log of the error, which is two nats an observation."""

    def __init__(self, vocabulary: Vocabulary, rows: Rows, settings: Settings) -> None:
        self._evaluator, self._tuning = vocabulary.evaluator, settings.tuning
        # Kish's effective number, so that a few rows of great weight do not pass for many.
        self._observations = float(1 / (rows.shares**2 / rows.observations).sum())
        self._price_of_a_node = 2 * settings.tuning.price_of_a_node / settings.effort
        self._most_nodes = 50 * max(1, settings.effort) ** 0.25
        self._most_extrapolation = float(np.clip(math.sqrt(self._observations) / 4, *_EXTRAPOLATION_ALLOWED))
        # A tree on a 0/1 input has only the rows of its rarer value to go by, and a long one would memorise them.
        ones = [float(rows.observations @ each) if np.isin(each, (0, 1)).all() else None for each in rows.inputs]
        support = [math.inf if each is None else min(each, rows.observations.sum() - each) for each in ones]
        limits = [
            support[each.column] / _ROWS_FOR_A_NODE if isinstance(each, Input) else math.inf
            for each in vocabulary.inputs
        ]
        self._limits = {place: max(3, each) for place, each in enumerate(limits) if each < self._most_nodes}

    def tune(self, trees: list[Tree], parent: Individual | None, rng: Random = GLOBAL_RANDOM) -> Individual | None:
        """Tune the trees that changed and fit them all. Discard what is hopeless, redundant, or could run wild."""
        kept = [tree for tree in trees if tree.tuned]
        if changed := [tree for tree in trees if not tree.tuned]:
            if any(map(self._is_too_long, changed)):
                return None
            # A child no smaller than its parent and no better even on the training rows could not survive.
            grew = parent is not None and sum(map(len, trees)) >= sum(map(len, parent))
            cutoff = parent.fit.training_error if parent and grew else math.inf
            if (tuned := self._evaluator.tune(changed, kept, self._tuning.tuning_steps, cutoff)) is None:
                return None
            kept += tuned
        fit, extrapolation, useless = self._evaluator.assess(kept, self._tuning.shrinkage)
        error = fit.validation_error
        is_bounded = error < 10 * _EXACT or extrapolation <= self._most_extrapolation * max(1, _ERROR_OF_TRUST / error)
        return Individual(kept, fit) if is_bounded and not useless and error < 1e3 else None

    def _is_too_long(self, tree: Tree) -> bool:
        length, limits = len(tree), self._limits
        return length > self._most_nodes or (
            bool(limits) and any(length > limits.get(node.symbol.column, length) for node in tree if not node.arity)
        )

    def evaluate(self, individual: Individual, rng: Random = GLOBAL_RANDOM) -> tuple[float, float]:
        """Return the log of the leave-one-out error, and the size.

        Leave-one-out is honest about the linear coefficients alone, so the tuned weights get Akaike's penalty.
        """
        fit = individual.fit
        left = max(self._observations - fit.freedom - len(individual) - 1, 1)
        return math.log(fit.validation_error + _EXACT / 10) + 2 * fit.freedom / left, fit.size

    def progress(self, population: list[Individual], rng: Random = GLOBAL_RANDOM) -> float:
        return min(map(self.cost, population))

    def cost(self, individual: Individual) -> float:
        """Estimate the cost that the final choice will give the individual."""
        fit = individual.fit
        optimism = 2 * (fit.freedom + len(individual)) / self._observations if fit.freedom else 0
        return self.evaluate(individual)[0] + optimism + self._price_of_a_node * fit.size

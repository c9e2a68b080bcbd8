"""How the search for features fits and scores an individual."""

import math
from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np

from mgp.operators.convention import GLOBAL_RANDOM
from mgp.program.individual import Fit, FlatIndividual, Individual, Losses
from mgp.program.tree import Tree
from mgp.rows import Rows
from mgp.search.features.fitting import EXACT, Rules, fit_child
from mgp.search.features.vocabulary import Vocabulary
from mgp.search.method import Settings
from mgp.search.scaling import Input

_EXTRAPOLATION_ALLOWED = (2.5, 10.0)  # On the smallest tables, whose next row often lies outside, and on large ones
_ROWS_FOR_A_NODE = 4


class Objective:
    """The toolbox's steps that look at errors. Their unit is the log of the error, which is two nats an observation."""

    def __init__(self, vocabulary: Vocabulary, rows: Rows, settings: Settings) -> None:
        self._vocabulary, self._engine, tuning = vocabulary, vocabulary.evaluator.engine, settings.tuning
        # Kish's effective number, so that a few rows of great weight do not pass for many.
        self._observations = float(1 / (rows.shares**2 / rows.observations).sum())
        self._price_of_a_node = 2 * tuning.price_of_a_node / settings.effort
        self._least_gain = tuning.least_gain / self._observations + 2 * self._price_of_a_node
        most_nodes = 50 * max(1, settings.effort) ** 0.25
        most_extrapolation = float(np.clip(math.sqrt(self._observations) / 4, *_EXTRAPOLATION_ALLOWED))
        # A tree on a 0/1 input has only the rows of its rarer value to go by, and a long one would memorise them.
        ones = [float(rows.observations @ each) if np.isin(each, (0, 1)).all() else None for each in rows.inputs]
        support = [math.inf if each is None else min(each, rows.observations.sum() - each) for each in ones]
        limits = [
            support[each.column] / _ROWS_FOR_A_NODE if isinstance(each, Input) else math.inf
            for each in vocabulary.inputs
        ]
        self._rules = Rules(
            np.clip(limits, 3.0, most_nodes),
            most_extrapolation,
            tuning.tuning_steps,
            float(tuning.shrinkage),
            vocabulary.evaluator.cases,
        )

    def tune(self, trees: Sequence[Tree], parent: Any, rng: Random = GLOBAL_RANDOM) -> FlatIndividual | None:
        """Tune the trees that changed and fit them all, or discard the child."""
        child, rules = self._vocabulary.flat(trees), self._rules
        cutoff = self._cutoff(child, self._vocabulary.flat(parent), parent.fit.training_error) if parent else math.inf
        if not (found := fit_child.entry(self._engine, rules, child.program, child.tuned, cutoff)):
            return None
        program, score = found
        fitted = FlatIndividual.of(program, len(program), child.length, 0, child.own_primitives)
        fitted.fit, fitted.fitness = Fit._make((*score[:6], rules.shrinkage * score.training_error)), Losses()
        return fitted

    def _cutoff(self, child: FlatIndividual, parent: FlatIndividual, error: float) -> float:
        """Return the training error that a child must get under. One that is no smaller must pay for its new nodes."""
        growth = len(child.program) - len(parent.program)
        return error * math.exp(-(growth or 0.5) * self._least_gain) if growth >= 0 else math.inf

    def evaluate(self, individual: Individual, rng: Random = GLOBAL_RANDOM) -> tuple[float, float]:
        """Return the log of the leave-one-out error, and the size.

        Leave-one-out is honest about the linear coefficients alone, so the tuned weights get Akaike's penalty.
        """
        fit = individual.fit
        left = max(self._observations - fit.freedom - len(individual) - 1, 1)
        return math.log(fit.validation_error + EXACT / 10) + 2 * fit.freedom / left, fit.size

    def progress(self, population: list[Individual], rng: Random = GLOBAL_RANDOM) -> float:
        return min(map(self.cost, population))

    def cost(self, individual: Individual) -> float:
        """Estimate the cost that the final choice will give the individual."""
        fit = individual.fit
        optimism = 2 * (fit.freedom + len(individual)) / self._observations if fit.freedom else 0
        return self.evaluate(individual)[0] + optimism + self._price_of_a_node * fit.size

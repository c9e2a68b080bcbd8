"""How the default search fits, scores and finally chooses."""

import math
from random import Random
from statistics import median

import numpy as np
from sklearn.linear_model import RidgeCV

from mgp.engine.evaluator import MOST_CASES, Evaluator
from mgp.operators.convention import GLOBAL_RANDOM
from mgp.program.individual import Fit, Individual
from mgp.program.primitive_set import leaf
from mgp.program.tree import Tree
from mgp.rows import Rows

_EXACT = 1e-9  # Float32 cannot tell a smaller error from none.

_TUNING_STEPS = 6
_SHRINKAGE = 0.02
_RIDGES = np.geomspace(1e-7, 10, 17).tolist()
_REACH_ALLOWED = (2.5, 10.0)  # On the smallest tables, whose next row often lies outside, and on large ones
_ERROR_OF_TRUST = 0.02  # The further an error falls below this, the further a model is trusted to extrapolate.

# Charges, in units of log error. Leave-one-out is honest about the linear coefficients alone: the tuned weights and
# the shapes were fitted to all the rows, and the best of many candidates is lucky besides.
_CHARGE_FOR_TUNING = 2.0  # For each degree of freedom, over the observations left
_CHARGE_FOR_SEARCH = 2.0  # The same, over all observations, in the final choice only
_CHARGE_FOR_A_NODE = 0.0007


class Judge:
    """The toolbox's steps that look at errors."""

    def __init__(self, evaluator: Evaluator, rows: Rows, effort: float, max_size: float) -> None:
        observations = float(rows.observations.sum())
        self._evaluator, self._observations, self._max_size = evaluator, observations, max_size
        self._charge_for_a_node, self._most_nodes = _CHARGE_FOR_A_NODE / effort, 50 * max(1, effort) ** 0.25
        self._most_reach = float(np.clip(math.sqrt(observations) / 4, *_REACH_ALLOWED))

    def tune(self, trees: list[Tree], parent: Individual | None, rng: Random = GLOBAL_RANDOM) -> Individual | None:
        """Tune the trees that changed and fit them all. Discard what is hopeless, redundant, or could run wild."""
        kept = [tree for tree in trees if tree.tuned]
        if changed := [tree for tree in trees if not tree.tuned]:
            if max(map(len, changed)) > self._most_nodes:
                return None
            # A child no smaller than its parent and no better even on the training rows could not survive.
            grew = parent is not None and sum(map(len, trees)) >= sum(map(len, parent))
            bar = parent.fit.training_error if parent and grew else math.inf
            if (tuned := self._evaluator.tune(changed, kept, _TUNING_STEPS, bar)) is None:
                return None
            kept += tuned
        fit, reach, useless = self._evaluator.assess(kept, _SHRINKAGE)
        error = fit.validation_error
        tame = error < 10 * _EXACT or reach <= self._most_reach * max(1, _ERROR_OF_TRUST / error)
        return Individual(kept, fit) if tame and not useless and error < 1e3 else None

    def evaluate(self, individual: Individual, rng: Random = GLOBAL_RANDOM) -> tuple[float, float]:
        """Return the log of the leave-one-out error with a charge for tuning, and the size."""
        fit = individual.fit
        left = max(self._observations - fit.freedom - len(individual) - 1, 1)
        return math.log(fit.validation_error + _EXACT / 10) + _CHARGE_FOR_TUNING * fit.freedom / left, fit.size

    def progress(self, population: list[Individual], rng: Random = GLOBAL_RANDOM) -> float:
        return min(map(self._cost, population))

    def choose(self, front: list[Individual], rng: Random = GLOBAL_RANDOM) -> Individual:
        """Weigh error against luck and size, and distrust a gain that rests on a few rows.

        Of the models within half a standard error of the best, the smallest wins. Unless it is linear, it must then
        beat the best linear model by up to two. The heavier the tails of the errors, the more luck counts.
        """
        kurtosis = median([_kurtosis(each.errors) for each in front if each.fit.freedom] or [3])
        luck = max(1, kurtosis / 3)
        costs = {id(each): self._cost(each, luck) for each in front}
        best = min(front, key=lambda each: costs[id(each)])

        def near_best(rival: Individual, standard_errors: float) -> bool:
            gaps = _shares(rival.errors) - _shares(best.errors)
            standard_error = math.sqrt(np.square(gaps).sum() * len(gaps) / self._observations)
            return costs[id(rival)] <= costs[id(best)] + standard_errors * standard_error

        linear = [each for each in front if all(len(tree) == 1 for tree in each)]
        simplest = min((each for each in front if near_best(each, 0.5)), key=lambda each: each.fit.size)
        if not linear or any(each is simplest for each in linear):
            return simplest
        safest = min(linear, key=lambda each: costs[id(each)])
        return safest if near_best(safest, min(2, 0.75 * luck)) else simplest

    def _cost(self, individual: Individual, luck: float = 1.0) -> float:
        fit = individual.fit
        chances = _CHARGE_FOR_SEARCH * (fit.freedom + len(individual)) if fit.freedom else 0
        nodes = min(fit.size, self._max_size)
        return self.evaluate(individual)[0] + luck * chances / self._observations + self._charge_for_a_node * nodes


def _shares(squares: np.ndarray) -> np.ndarray:
    return squares / (squares.sum(dtype=float) or 1)


def _kurtosis(squares: np.ndarray) -> float:
    return float(len(squares) * np.square(_shares(squares)).sum())


def ridge_on_all(evaluator: Evaluator, columns: list[int]) -> Individual:
    """Return the ridge regression that a searched formula has to beat, with its strength chosen by leave-one-out."""
    table, rows = evaluator.table, evaluator.training_rows
    X, Y = table.inputs[columns, :rows].T.astype(float), table.targets[:, :rows].T.astype(float)
    weights = table.weights[:rows].astype(float)
    with np.errstate(all="ignore"):
        ridge = RidgeCV(_RIDGES, store_cv_results=True).fit(X, Y, weights)
    # RidgeCV keeps each row's leave-one-out error times its weight.
    errors = ridge.cv_results_.reshape(rows, -1, len(_RIDGES))[..., _RIDGES.index(ridge.alpha_)].mean(axis=1) / weights
    error, coefficients = float(weights @ errors), np.atleast_2d(ridge.coef_).T
    fit = Fit(coefficients, error, error, errors[:MOST_CASES], 3 * len(columns), ridge=float(ridge.alpha_))
    return Individual([Tree([leaf(column)]) for column in columns], fit)

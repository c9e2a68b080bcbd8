"""FEAT as La Cava and Moore (2020) describe it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from random import Random
from statistics import median
from typing import Any

import numpy as np
from deap.base import Toolbox
from sklearn.base import BaseEstimator

from mgp import operators
from mgp.checks import check_choice, check_number
from mgp.engine import columns, descent, scoring
from mgp.engine.compiling import compile_kernels
from mgp.engine.evaluator import Evaluator
from mgp.operators.convention import GLOBAL_RANDOM, crossover, mixture, mutation
from mgp.operators.feedback import Feedback
from mgp.problems.measures import mean_squared_correlation
from mgp.program.individual import Individual, Limits
from mgp.program.primitive_set import WeightedPrimitiveSet
from mgp.program.primitives import PAPER_PRIMITIVES, Boolean
from mgp.program.tree import Tree, complexity, leaf
from mgp.rows import Rows, with_validation
from mgp.search.method import Settings, Setup, Stage, only
from mgp.search.scaling import Input, as_terms, build_table, importances, standardised_inputs
from mgp.search.schedule import Phase, Plan, at_constant

# Table 5, and the third objectives of Section 3.3.1.
VARIANTS: dict[str, dict[str, Any]] = {
    "feat": {},
    "resxo": {"feature_crossover": "residual", "feature_crossover_rate": 0.5, "feedback": 0.0},
    "stagexo": {"feature_crossover": "stagewise", "feature_crossover_rate": 0.5},
    "corr": {"entanglement": "correlation"},
    "cn": {"entanglement": "condition"},
}
_KERNELS = (
    descent.descend,
    columns.share_engine,
    columns.look_up,
    scoring.score_unshrunk,
    scoring.correlate,
    scoring.standardise_all,
)


def _sel_at_random(individuals: list[Individual], k: int, rng: Random = GLOBAL_RANDOM) -> list[Individual]:
    return rng.choices(individuals, k=k)


# Appendix 9.2: each scheme's selection and survival.
SCHEMES: dict[str, tuple[Callable[..., list], Callable[..., list]]] = {
    "lexicase-nsga2": (operators.sel_lexicase, operators.survive_nsga2),
    "lexicase": (operators.sel_lexicase, operators.survive_offspring),
    "nsga2": (operators.sel_crowded_tournament, operators.survive_nsga2),
    "annealing": (_sel_at_random, operators.survive_annealing),
    "random": (_sel_at_random, operators.survive_offspring),
}


def condition_number(correlations: np.ndarray) -> float:
    """Eq. 5. The features' singular values are the roots of their correlation matrix's eigenvalues."""
    eigenvalues = np.linalg.eigvalsh(correlations)
    return math.sqrt(eigenvalues[-1] / eigenvalues[0]) if eigenvalues[0] > 0 else math.inf


ENTANGLEMENTS = {None: None, "correlation": mean_squared_correlation, "condition": condition_number}


@dataclass(eq=False, repr=False)
class PaperMethod(BaseEstimator):
    """The paper's search. The defaults are those of its Tables 5 and 6 for standard FEAT.

    Parameters
    ----------
    crossover_rate : the chance of crossover; otherwise a mutation is made.
    feature_crossover : "dimension", "residual" (ResXO) or "stagewise" (StageXO).
    feature_crossover_rate : the chance that a crossover is of features; otherwise it is of subtrees.
    feedback, softmax : γ of Eq. 2, and whether the softmax is applied.
    entanglement : a third objective: None, "correlation" (Eq. 4) or "condition" (Eq. 5).
    scheme : "lexicase-nsga2", "lexicase", "nsga2", "annealing" or "random".
    generations : how many follow the first population, at an effort of 1.
    stall : the search ends after this many generations with no gain in median validation loss.
    sgd_steps, learning_rate, batch_size : the gradient descent of each evaluation.
    validation_fraction : the share of rows held out for the stall rule and the final choice.
    """

    crossover_rate: float = 0.75
    feature_crossover: str = "dimension"
    feature_crossover_rate: float = 0.75
    feedback: float = 0.25
    softmax: bool = False
    entanglement: str | None = None
    scheme: str = "lexicase-nsga2"
    generations: int = 200
    stall: int = 50
    sgd_steps: int = 10
    learning_rate: float = 0.1
    batch_size: int = 1000
    validation_fraction: float = 0.25

    def check(self) -> None:
        for name in ("crossover_rate", "feature_crossover_rate", "feedback"):
            check_number(name, getattr(self, name), Real, 0, 1)
        for name, least in (("generations", 0), ("stall", 1), ("sgd_steps", 0), ("batch_size", 2)):
            check_number(name, getattr(self, name), Integral, least)
        check_number("learning_rate", self.learning_rate, Real, 0)
        check_number("validation_fraction", self.validation_fraction, Real, 0, 0.9)
        check_choice("feature_crossover", self.feature_crossover, ("dimension", "residual", "stagewise"))
        check_choice("entanglement", self.entanglement, ENTANGLEMENTS)
        check_choice("scheme", self.scheme, SCHEMES)

    def compile(self) -> None:
        compile_kernels(_KERNELS)

    def plan(self, settings: Settings, is_classifier: bool) -> Plan:
        """The paper has one phase, on all the rows, and leaves the noise model and the chosen features as they are."""
        settings = settings._replace(
            noise=settings.noise.replace("auto", "normal"), seeks_laws=False, needs_support=False
        )
        return Plan((Phase(self.set_up, at_constant),), settings, most_rows=None, has_references=False)

    def set_up(self, rows: Rows, settings: Settings) -> Setup:
        if settings.seeds:
            raise ValueError(
                "The paper's edges cannot hold a formula's constants; seed_formulas needs the default search"
            )
        inputs, usable = standardised_inputs(rows)
        binary = [column for column in usable if np.isin(rows.inputs[column], (0, 1)).all()]
        boolean_inputs = {column: len(inputs) + index for index, column in enumerate(binary)}
        inputs += [Input(column) for column in binary]
        divided, held_out = with_validation(rows, self.validation_fraction)
        table = build_table(divided, inputs, held_out=held_out)

        # Step 1 of Section 3: the linear model is the first individual, and sets each input's chance as a leaf.
        chances = dict(zip(usable, importances(table, usable, ridge=1e-6).tolist(), strict=True))
        leaves = [(leaf(column), chances[column]) for column in usable]
        leaves += [(leaf(boolean_inputs[column], Boolean), chances[column]) for column in binary]
        pset = WeightedPrimitiveSet(settings.functions(PAPER_PRIMITIVES), leaves, len(inputs))
        limits = Limits(settings.max_features or min(50, 2 * len(rows.inputs)), settings.max_depth or 10)
        strongest = sorted(sorted(usable, key=chances.__getitem__, reverse=True)[: limits.max_features])

        evaluator = Evaluator(table, np.zeros((len(inputs), 2), np.float32), limits.max_features, self.batch_size)
        size = settings.population_size or 500
        budget = settings.max_evaluations or size * (1 + round(settings.effort * self.generations))
        stage = Stage("paper", [[Tree([leaf(column)]) for column in strongest]], limits, size, math.inf, self.stall)
        toolbox, in_users_units = self._toolbox(evaluator, pset, limits), [each.expression(rows) for each in inputs]
        toolbox.register("express", as_terms, inputs=in_users_units)
        return Setup(
            toolbox=toolbox,
            next_stage=only(stage if usable and table.targets.any() else None),
            crossover_rate=0.0 if self.scheme == "random" else self.crossover_rate,
            max_evaluations=budget,
            max_time=60 * 60,
            constant=Individual(fit=evaluator.fit([])),
        )

    def _toolbox(self, evaluator: Evaluator, pset: WeightedPrimitiveSet, limits: Limits) -> Toolbox:
        toolbox = Toolbox()
        toolbox.pset, toolbox.limits, toolbox.outputs = pset, limits, evaluator.output
        select, survive = SCHEMES[self.scheme]
        toolbox.register("individual", random_individual, pset, limits)
        toolbox.register("select", select)
        toolbox.register("mate", self._crossover(evaluator, limits))
        toolbox.register("mutate", self._mutation(pset, limits))
        toolbox.register("tune", self._tune, evaluator)
        toolbox.register("evaluate", self._objectives, evaluator)
        toolbox.register("survive", survive)
        toolbox.register("progress", lambda population: median(each.fit.validation_error for each in population))
        toolbox.register("choose", lambda front: min(front, key=lambda each: each.fit.validation_error))
        return toolbox

    def _mutation(self, pset: WeightedPrimitiveSet, limits: Limits) -> Callable[..., tuple]:
        if self.scheme == "random":
            return mutation(lambda _, rng=GLOBAL_RANDOM: random_individual(pset, limits, rng))
        feedback = Feedback(self.feedback, self.softmax)
        return mixture(
            mutation,
            (1, partial(operators.mut_point, pset=pset, feedback=feedback)),
            (1, partial(operators.mut_insert, pset=pset, limits=limits, feedback=feedback)),
            (1, partial(operators.mut_delete, pset=pset, feedback=feedback)),
            (0.5, partial(operators.mut_insert_dimension, pset=pset, limits=limits)),
            (0.5, partial(operators.mut_delete_dimension, feedback=feedback)),
        )

    def _crossover(self, evaluator: Evaluator, limits: Limits) -> Callable[..., tuple]:
        feedback, table, rows = Feedback(self.feedback, self.softmax), evaluator.table, evaluator.training_rows
        data = {"outputs": evaluator.output, "target": table.targets[:, :rows].T, "weights": table.weights[:rows]}
        of_features = {
            "dimension": partial(operators.cx_dimension, feedback=feedback),
            "residual": partial(operators.cx_residual, feedback=feedback, **data),
            "stagewise": partial(operators.cx_stagewise, **data),
        }
        return mixture(
            crossover,
            (self.feature_crossover_rate, of_features[self.feature_crossover]),
            (1 - self.feature_crossover_rate, partial(operators.cx_subtree, limits=limits, feedback=feedback)),
        )

    def _tune(
        self, evaluator: Evaluator, trees: list[Tree], parent: Individual | None, rng: Random = GLOBAL_RANDOM
    ) -> Individual:
        tuned = evaluator.descend(trees, self.sgd_steps, self.learning_rate, self.batch_size, rng)
        return Individual(tuned, evaluator.fit(tuned))

    def _objectives(
        self, evaluator: Evaluator, individual: Individual, rng: Random = GLOBAL_RANDOM
    ) -> tuple[float, ...]:
        objectives = (individual.fit.training_error, float(sum(map(complexity, individual))))
        measure = ENTANGLEMENTS[self.entanglement]
        return (*objectives, measure(evaluator.correlations(individual))) if measure else objectives


def random_individual(pset: WeightedPrimitiveSet, limits: Limits, rng: Random = GLOBAL_RANDOM) -> Individual:
    count = rng.randint(1, limits.max_features)
    return Individual([Tree(pset.grow_feature(limits.max_depth, rng)) for _ in range(count)])

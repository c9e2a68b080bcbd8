"""The default search: FEAT's representation and loop, with tuned trees, guided variation and leave-one-out fitness."""

import math
from collections.abc import Callable
from functools import partial
from random import Random
from typing import NamedTuple

from deap.base import Toolbox

from mgp.engine import features, levenberg, scoring, screening
from mgp.operators import guided, reshaping
from mgp.operators.convention import GLOBAL_RANDOM, mixture, mutation
from mgp.operators.selection import sel_tournament
from mgp.operators.survival import survive_distinct
from mgp.program.individual import Individual, Limits
from mgp.program.primitive_set import leaf
from mgp.program.primitives import PRIMITIVES
from mgp.program.tree import Function, Tree
from mgp.rows import Rows
from mgp.search.judge import Judge, ridge_on_all
from mgp.search.method import Settings, Setup, Stage, only
from mgp.search.stages import Course
from mgp.search.vocabulary import Vocabulary

Shares = list[tuple[float, Callable[..., tuple]]]

DEFAULT_PRIMITIVES = ("add", "mul", "div", "square", "sqrt", "relu", "sin", "cos", "tanh", "exp", "log", "power")

# At an effort of 1. The budget counts work: it halves at the number of rows where they double an evaluation's cost.
_EVALUATIONS, _ROWS_THAT_DOUBLE_THE_COST = 36_000, 4500
_SHARE_FOR_LAWS = 1.5  # Added to the budget, for a small table; only a near-exact fit gets to spend it.
_PATIENCE, _LEAST_PROGRESS = 5000, 0.005  # In evaluations, and in log error
_MOST_ROWS, _MAX_SIZE, _MAX_FEATURES, _MAX_DEPTH = 10_000, 160, 24, 12
_POPULATION_SIZE, _CROSSOVER_RATE = 48, 0.08
_NATURAL_SHARE, _SHAPED_SHARE = 0.4, 0.7

_KERNELS = (
    features.write_features,
    levenberg.tune,
    scoring.score,
    scoring.correlate,
    screening.screen,
    screening.select_forward,
)


class DefaultMethod:
    def check(self) -> None:
        """It has no settings of its own."""

    def compile(self) -> None:
        for kernel in _KERNELS:
            _ = kernel.compiled

    def set_up(self, rows: Rows, settings: Settings) -> Setup:
        effort, growth = settings.effort, math.sqrt(settings.effort)
        sample = rows.take(slice(int(_MOST_ROWS * max(1, growth))))
        limits = Limits(
            settings.max_features or int(_MAX_FEATURES * max(1, growth)),
            settings.max_depth or _MAX_DEPTH,
            settings.max_size or _MAX_SIZE * max(0.25, growth),
        )
        recipe = _Recipe(_smooth(settings.functions(DEFAULT_PRIMITIVES)), limits, effort)
        vocabulary, judge = recipe.on(sample)
        evaluator = vocabulary.evaluator
        cost = 1 + min(sample.length, _MOST_ROWS) / _ROWS_THAT_DOUBLE_THE_COST
        budget = math.ceil(effort * _EVALUATIONS / cost)

        references, course = [Individual(fit=evaluator.assess([]).fit)], only(None)
        if vocabulary.strongest and evaluator.table.targets.any():
            references.append(ridge_on_all(evaluator, vocabulary.strongest[: settings.max_features]))
            size, starts = settings.population_size or _POPULATION_SIZE, _starts(vocabulary, settings, limits)
            # No stage depends on `max_evaluations`, so a search that it cut short can go on as if it never had been.
            main = Stage("main", starts, limits, size, budget, math.ceil(effort * _PATIENCE / size), _LEAST_PROGRESS)
            course = Course(main, sample, vocabulary, judge, recipe.side_search, bool(settings.max_evaluations))
        return Setup(
            toolbox=_toolbox(vocabulary, judge, limits),
            inputs=[each.expression(rows) for each in vocabulary.inputs],
            references=references,
            next_stage=course,
            crossover_rate=_CROSSOVER_RATE,
            max_evaluations=settings.max_evaluations or math.ceil(budget * (1 + _SHARE_FOR_LAWS / cost)),
            max_size=settings.max_size or math.inf,
            seeks_laws=True,
        )


class _Recipe(NamedTuple):
    """What stays the same when the search is set up on other targets."""

    primitives: tuple[Function, ...]
    limits: Limits
    effort: float

    def on(self, rows: Rows) -> tuple[Vocabulary, Judge]:
        vocabulary = Vocabulary(rows, self.primitives, self.limits.max_features)
        return vocabulary, Judge(vocabulary.evaluator, rows, self.effort, self.limits.max_size)

    def side_search(self, rows: Rows, stage: Stage) -> tuple[Setup, Vocabulary]:
        vocabulary, judge = self.on(rows)
        toolbox = _toolbox(vocabulary, judge, self.limits)
        return Setup(toolbox, [], [], only(stage), _CROSSOVER_RATE, int(stage.max_evaluations)), vocabulary


def _starts(vocabulary: Vocabulary, settings: Settings, limits: Limits) -> list[list[Tree]]:
    """List the user's seed formulas, and the linear models on ever more of the strongest inputs."""
    seeds = list(map(vocabulary.translated, settings.seeds))
    if not all(map(limits.admit, seeds)):
        raise ValueError(
            f"A seed formula must have 1 to {limits.max_features} terms, of depth up to {limits.max_depth}"
        )
    inputs = [Tree([leaf(column)]) for column in vocabulary.strongest[: limits.max_features]]
    return seeds + [inputs[: count + 1] for count in range(len(inputs))]


def _smooth(primitives: tuple[Function, ...]) -> tuple[Function, ...]:
    for each in primitives:
        if not PRIMITIVES[each.symbol.opcode].slopes:
            raise ValueError(f"The default search tunes by slopes, and {each.name!r} has none. from_paper can use it.")
    return primitives


def _toolbox(vocabulary: Vocabulary, judge: Judge, limits: Limits) -> Toolbox:
    toolbox = Toolbox()
    toolbox.pset, toolbox.limits, toolbox.outputs = vocabulary.pset, limits, vocabulary.evaluator.output
    toolbox.register("individual", _random_individual, vocabulary)
    toolbox.register("select", sel_tournament)
    toolbox.register("mate", guided.cx_forward, evaluator=vocabulary.evaluator)
    toolbox.register("mutate", mixture(mutation, *_mutations(vocabulary)))
    toolbox.register("tune", judge.tune)
    toolbox.register("evaluate", judge.evaluate)
    toolbox.register("survive", survive_distinct)
    toolbox.register("progress", judge.progress)
    toolbox.register("choose", judge.choose)
    return toolbox


def _random_individual(vocabulary: Vocabulary, rng: Random = GLOBAL_RANDOM) -> Individual:
    builder = rng.choice((vocabulary.builder, vocabulary.natural_builder))
    return Individual([Tree(builder.sprout(2, rng)) for _ in range(rng.choice((1, 1, 2, 3)))])


def _mutations(vocabulary: Vocabulary) -> Shares:
    """List the mutations that the chosen primitives allow, each with its share."""
    builder, logs = vocabulary.builder, vocabulary.log_library
    adds, multiplies = "add" in builder.functions, "mul" in builder.functions
    blind: Shares = [
        (3, reshaping.mut_sprout),
        (10, reshaping.mut_wrap),
        (6, reshaping.mut_swap),
        (8, reshaping.mut_hoist),
        (4, reshaping.mut_offset),
        (7 * adds, reshaping.mut_link),
        (10 * (multiplies and bool(logs.trees)), partial(guided.mut_insert_power, library=logs)),
    ]
    screened: Shares = [
        (share * part, partial(operator, library=library))
        for share, operator in (
            (5, guided.mut_add_feature),
            (6 * multiplies, guided.mut_add_product),
            (12 * adds, guided.mut_insert_term),
            (8 * multiplies, guided.mut_insert_factor),
        )
        for part, library in ((1 - _SHAPED_SHARE, vocabulary.bare_library), (_SHAPED_SHARE, vocabulary.shaped_library))
    ]
    built: Shares = [
        (share * part, partial(operator, builder=each))
        for share, operator in blind + screened
        for part, each in ((1 - _NATURAL_SHARE, builder), (_NATURAL_SHARE, vocabulary.natural_builder))
        if share
    ]
    return [(7, reshaping.mut_drop), *built]

"""The toolbox of the search for features."""

import math
from collections.abc import Callable
from functools import partial
from random import Random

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
from mgp.search.features.objective import Objective
from mgp.search.features.stages import next_stage
from mgp.search.features.vocabulary import Vocabulary
from mgp.search.method import Settings, Setup, Stage, only
from mgp.search.scaling import as_terms
from mgp.search.tuning import Tuning

Shares = list[tuple[float, Callable[..., tuple]]]

DEFAULT_PRIMITIVES = ("add", "mul", "div", "square", "sqrt", "relu", "sin", "cos", "tanh", "exp", "log", "power")

_SHARE_FOR_PRUNING = 0.1  # Added to the budget
_KERNELS = (
    features.write_features,
    levenberg.tune,
    scoring.score,
    scoring.correlate,
    screening.screen,
    screening.select_forward,
)


def compile() -> None:
    for kernel in _KERNELS:
        _ = kernel.compiled


def set_up(rows: Rows, settings: Settings) -> Setup:
    """With `settings.max_evaluations`, the search goes on until they are spent."""
    tuning, effort, growth = settings.tuning, settings.island_effort, math.sqrt(settings.effort)
    limits = Limits(
        settings.max_features or int(tuning.max_features * max(1, growth)),
        settings.max_depth or tuning.max_depth,
        settings.max_size or tuning.max_size * max(0.25, growth),
    )
    vocabulary = Vocabulary(rows, smooth(settings.functions(DEFAULT_PRIMITIVES)), limits.max_features)
    objective = Objective(vocabulary, rows, settings)
    toolbox = _toolbox(vocabulary, objective, limits, tuning)
    inputs = [each.expression(rows) for each in vocabulary.inputs]
    toolbox.register("express", as_terms, inputs=inputs, adaptivity=tuning.adaptivity)

    cost = 1 + min(rows.length, tuning.most_rows) / tuning.rows_that_double_the_cost
    budget = math.ceil(settings.share * effort * tuning.evaluations / cost)
    size, starts = (
        settings.population_size or tuning.population_size,
        [*settings.starts, *_starts(vocabulary, settings, limits)],
    )
    main = Stage(
        "main", starts, limits, size, budget, math.ceil(effort * tuning.patience / size), tuning.least_progress
    )
    stages = partial(
        next_stage, main=main, objective=objective, builder=vocabulary.builder, repeats=bool(settings.max_evaluations)
    )
    return Setup(
        toolbox=toolbox,
        next_stage=stages if vocabulary.strongest and vocabulary.evaluator.table.targets.any() else only(None),
        crossover_rate=tuning.crossover_rate,
        max_evaluations=settings.max_evaluations or math.ceil(budget * (1 + _SHARE_FOR_PRUNING)),
        constant=Individual(fit=vocabulary.evaluator.assess([]).fit),
    )


def _starts(vocabulary: Vocabulary, settings: Settings, limits: Limits) -> list[list[Tree]]:
    """List the user's seed formulas, and the linear models on ever more of the strongest inputs."""
    seeds = list(map(vocabulary.translated, settings.seeds))
    if not all(map(limits.admit, seeds)):
        raise ValueError(
            f"A seed formula must have 1 to {limits.max_features} terms, of depth up to {limits.max_depth}"
        )
    inputs = [Tree([leaf(column)]) for column in vocabulary.strongest[: limits.max_features]]
    return seeds + [inputs[: count + 1] for count in range(len(inputs))]


def smooth(primitives: tuple[Function, ...]) -> tuple[Function, ...]:
    for each in primitives:
        if not PRIMITIVES[each.symbol.opcode].slopes:
            raise ValueError(f"The default search tunes by slopes, and {each.name!r} has none. from_paper can use it.")
    return primitives


def _toolbox(vocabulary: Vocabulary, objective: Objective, limits: Limits, tuning: Tuning) -> Toolbox:
    toolbox = Toolbox()
    toolbox.pset, toolbox.limits, toolbox.outputs = vocabulary.pset, limits, vocabulary.evaluator.output
    toolbox.register("individual", _random_individual, vocabulary)
    toolbox.register("select", sel_tournament)
    toolbox.register("mate", guided.cx_forward, evaluator=vocabulary.evaluator)
    toolbox.register("mutate", mixture(mutation, *_mutations(vocabulary, tuning)))
    toolbox.register("tune", objective.tune)
    toolbox.register("evaluate", objective.evaluate)
    toolbox.register("survive", survive_distinct)
    toolbox.register("progress", objective.progress)
    return toolbox


def _random_individual(vocabulary: Vocabulary, rng: Random = GLOBAL_RANDOM) -> Individual:
    builder = rng.choice((vocabulary.builder, vocabulary.natural_builder))
    return Individual([Tree(builder.sprout(2, rng)) for _ in range(rng.choice((1, 1, 2, 3)))])


def _mutations(vocabulary: Vocabulary, tuning: Tuning) -> Shares:
    """List the mutations that the chosen primitives allow, each with its share."""
    builder, logs = vocabulary.builder, vocabulary.log_library
    adds, multiplies = "add" in builder.functions, "mul" in builder.functions
    blind: Shares = [
        (tuning.sprout, reshaping.mut_sprout),
        (tuning.wrap, reshaping.mut_wrap),
        (tuning.swap, reshaping.mut_swap),
        (tuning.hoist, reshaping.mut_hoist),
        (tuning.offset, reshaping.mut_offset),
        (tuning.link * adds, reshaping.mut_link),
        (tuning.insert_power * (multiplies and bool(logs.trees)), partial(guided.mut_insert_power, library=logs)),
    ]
    screened: Shares = [
        (share * part, partial(operator, library=library))
        for share, operator in (
            (tuning.add_feature, guided.mut_add_feature),
            (tuning.add_product * multiplies, guided.mut_add_product),
            (tuning.insert_term * adds, guided.mut_insert_term),
            (tuning.insert_factor * multiplies, guided.mut_insert_factor),
        )
        for part, library in (
            (1 - tuning.shaped_share, vocabulary.bare_library),
            (tuning.shaped_share, vocabulary.shaped_library),
        )
    ]
    built: Shares = [
        (share * part, partial(operator, builder=each))
        for share, operator in blind + screened
        for part, each in ((1 - tuning.natural_share, builder), (tuning.natural_share, vocabulary.natural_builder))
        if share
    ]
    return [(tuning.drop, reshaping.mut_drop), *built]

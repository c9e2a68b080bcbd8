"""The default search: FEAT's representation and loop, with tuned trees, guided variation and leave-one-out fitness."""

import math
from collections.abc import Callable
from functools import partial
from random import Random

from deap.base import Toolbox

from mgp.engine import features, levenberg, scoring, screening
from mgp.model.rounding import NEAR_EXACT
from mgp.operators import guided, reshaping
from mgp.operators.convention import GLOBAL_RANDOM, mixture, mutation
from mgp.operators.selection import sel_tournament
from mgp.operators.survival import survive_distinct
from mgp.program.individual import Individual, Limits
from mgp.program.primitive_set import leaf
from mgp.program.primitives import OPCODES, PRIMITIVES
from mgp.program.tree import Tree
from mgp.rows import Rows
from mgp.search.judge import EXACT, Judge, ridge_on_all
from mgp.search.method import Settings, Setup, Stage
from mgp.search.vocabulary import Vocabulary

Shares = list[tuple[float, Callable[..., tuple]]]

DEFAULT_PRIMITIVES = ("add", "mul", "div", "square", "sqrt", "relu", "sin", "cos", "tanh", "exp", "log", "power")

# At an effort of 1. The budget counts work: it halves at the number of rows where they double an evaluation's cost.
_EVALUATIONS, _ROWS_THAT_DOUBLE_THE_COST = 36_000, 6000
_PATIENCE, _LEAST_PROGRESS = 5000, 0.005  # In evaluations, and in log error
_MOST_ROWS, _MAX_SIZE, _MAX_FEATURES, _MAX_DEPTH = 10_000, 160, 24, 12
_POPULATION_SIZE, _CROSSOVER_RATE = 48, 0.08
_NATURAL_SHARE, _SHAPED_SHARE = 0.4, 0.7

# A fresh start among short formulas only. A law is found there early or not at all.
_LAW_STAGE = Stage([], Limits(2, _MAX_DEPTH, 32), 30, _EVALUATIONS, patience=15, least_progress=0.05)
_SIZE_OF_A_LAW = 24
_WORTH_PRUNING = 1.25  # A smaller model with at most this many times the best one's error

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
        vocabulary = Vocabulary(sample, _smooth(settings.primitives or DEFAULT_PRIMITIVES), limits.max_features)
        evaluator, strongest = vocabulary.evaluator, vocabulary.strongest
        judge = Judge(evaluator, float(sample.observations.sum()), effort, limits.max_size)

        references, main = [Individual(fit=evaluator.assess([]).fit)], None
        budget = math.ceil(effort * _EVALUATIONS / (1 + min(sample.length, _MOST_ROWS) / _ROWS_THAT_DOUBLE_THE_COST))
        if strongest and evaluator.table.targets.any():
            references.append(ridge_on_all(evaluator, strongest[: settings.max_features]))
            size, inputs = settings.population_size or _POPULATION_SIZE, [Tree([leaf(each)]) for each in strongest]
            linear_models = [inputs[:count] for count in range(1, min(len(inputs), limits.max_features) + 1)]
            # An explicit budget is meant to be used, so only the default one ends early on a stall.
            evaluations, patience = settings.max_evaluations or budget, settings.max_evaluations or effort * _PATIENCE
            main = Stage(linear_models, limits, size, evaluations, math.ceil(patience / size), _LEAST_PROGRESS)
        return Setup(
            toolbox=_toolbox(vocabulary, judge, limits),
            inputs=[each.expression(rows) for each in vocabulary.inputs],
            references=references,
            stage=partial(_next_stage, main, vocabulary, judge),
            crossover_rate=_CROSSOVER_RATE,
            max_evaluations=settings.max_evaluations or 2 * budget,
            max_size=settings.max_size or math.inf,
            seeks_laws=True,
        )


def _smooth(primitives: tuple[str, ...]) -> tuple[str, ...]:
    for name in primitives:
        if not PRIMITIVES[OPCODES[name]].slopes:
            raise ValueError(f"The default search tunes by slopes, and {name!r} has none. from_paper can use it.")
    return primitives


def _next_stage(
    main: Stage | None, vocabulary: Vocabulary, judge: Judge, last: Stage | None, archive: list[Individual]
) -> Stage | None:
    """Search; prune the best model and its near rivals; and while the fit is too good to be noise, seek its law."""
    if last is None or main is None or not archive:
        return main if last is None else None
    best = judge.choose(archive)
    for rival in archive[: archive.index(best) + 1][::-1]:
        if not rival.pruned and rival.fit.validation_error <= _WORTH_PRUNING * best.fit.validation_error:
            rival.pruned, prunings = True, reshaping.prunings(rival, vocabulary.builder)
            return Stage(prunings, main.limits, len(prunings), len(prunings), patience=1)
    error = best.fit.validation_error
    if error > NEAR_EXACT or (error < EXACT and best.fit.size < _SIZE_OF_A_LAW):
        return None
    return _LAW_STAGE._replace(limits=Limits._make(map(min, _LAW_STAGE.limits, main.limits)))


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
    builder = vocabulary.builder
    adds, multiplies = "add" in builder.functions, "mul" in builder.functions
    blind: Shares = [
        (3, reshaping.mut_sprout),
        (10, reshaping.mut_wrap),
        (6, reshaping.mut_swap),
        (8, reshaping.mut_hoist),
        (4, reshaping.mut_offset),
        (3 * bool(builder.binary), reshaping.mut_merge),
        (7 * adds, reshaping.mut_link),
        (
            10 * (multiplies and bool(vocabulary.log_library.trees)),
            partial(guided.mut_insert_power, library=vocabulary.log_library),
        ),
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

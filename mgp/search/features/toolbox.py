"""The toolbox of the search for features."""

import math
from collections.abc import Sequence

from deap.base import Toolbox

from mgp.engine.columns import look_up, share_engine
from mgp.operators.convention import crossover, mutation
from mgp.operators.selection import sel_tournament
from mgp.operators.survival import survive_distinct
from mgp.program.individual import Limits
from mgp.program.primitives import PRIMITIVES
from mgp.program.tree import Function, Tree, leaf
from mgp.rows import Rows
from mgp.search.features.builder import share_builder
from mgp.search.features.fitting import fit_child
from mgp.search.features.objective import Objective
from mgp.search.features.stages import Stages
from mgp.search.features.steps import Steps
from mgp.search.features.variation import vary
from mgp.search.features.vocabulary import Vocabulary
from mgp.search.generator import Lehmer
from mgp.search.method import Settings, Setup, Stage, only
from mgp.search.scaling import as_terms

DEFAULT_PRIMITIVES = ("add", "mul", "div", "square", "sqrt", "relu", "sin", "cos", "tanh", "exp", "log", "power")

_SHARE_FOR_PRUNING = 0.1  # Added to the budget
KERNELS = (share_engine, look_up, share_builder, vary, fit_child)


def set_up(rows: Rows, settings: Settings) -> Setup:
    """With `settings.max_evaluations`, the search goes on until they are spent."""
    tuning, effort, growth = settings.tuning, settings.island_effort, math.sqrt(settings.effort)
    limits = Limits(
        settings.max_features or int(tuning.max_features * max(1, growth)),
        settings.max_depth or tuning.max_depth,
        settings.max_size or tuning.max_size * max(0.25, growth),
    )
    vocabulary = Vocabulary(rows, smooth(settings.functions(DEFAULT_PRIMITIVES)), limits.max_features, tuning)
    steps, objective = Steps(vocabulary), Objective(vocabulary, rows, settings)
    toolbox = _toolbox(vocabulary, steps, objective, limits)
    inputs = [each.expression(rows) for each in vocabulary.inputs]
    adaptivity = tuning.adaptivity * (1 + tuning.adaptivity_of_a_doubling * max(0, math.log2(settings.effort)))
    toolbox.register("express", as_terms, inputs=inputs, adaptivity=adaptivity)

    cost = 1 + min(rows.length, tuning.most_rows) / tuning.rows_that_double_the_cost
    budget = math.ceil(settings.share * effort * tuning.evaluations / cost)
    size, starts = settings.population_size or tuning.population_size, _starts(vocabulary, settings, limits)
    patience = math.ceil(effort * tuning.patience / size)
    restart = Stage("restart", starts, limits, size, budget, patience, tuning.least_progress)
    main = restart._replace(name="main", starts=[*settings.starts, *starts])
    stages = Stages(main, restart, objective, steps, tuning, repeats=bool(settings.max_evaluations))
    return Setup(
        toolbox=toolbox,
        next_stage=stages if vocabulary.can_vary and vocabulary.evaluator.table.targets.any() else only(None),
        crossover_rate=tuning.crossover_rate,
        max_evaluations=settings.max_evaluations or math.ceil(budget * (1 + _SHARE_FOR_PRUNING)),
        constant=objective.tune([], None),
        generator=Lehmer,
    )


def _starts(vocabulary: Vocabulary, settings: Settings, limits: Limits) -> list[Sequence[Tree]]:
    """List the user's seed formulas, and the linear models on ever more of the strongest inputs."""
    seeds = list(map(vocabulary.translated, settings.seeds))
    if not all(map(limits.admit, seeds)):
        raise ValueError(
            f"A seed formula must have 1 to {limits.max_features} terms, of depth up to {limits.max_depth}"
        )
    inputs = [Tree([leaf(column)]) for column in vocabulary.strongest[: limits.max_features]]
    return [*seeds, *(inputs[: count + 1] for count in range(len(inputs)))]


def smooth(primitives: tuple[Function, ...]) -> tuple[Function, ...]:
    for each in primitives:
        if not PRIMITIVES[each.symbol.opcode].slopes:
            raise ValueError(f"The default search tunes by slopes, and {each.name!r} has none. from_paper can use it.")
    return primitives


def _toolbox(vocabulary: Vocabulary, steps: Steps, objective: Objective, limits: Limits) -> Toolbox:
    toolbox = Toolbox()
    toolbox.pset, toolbox.limits, toolbox.outputs = vocabulary.pset, limits, vocabulary.evaluator.output
    toolbox.register("individual", steps.individual)
    toolbox.register("select", sel_tournament)
    toolbox.register("mate", crossover(steps.mate))
    toolbox.register("mutate", mutation(steps.mutate))
    toolbox.register("tune", objective.tune)
    toolbox.register("evaluate", objective.evaluate)
    toolbox.register("survive", survive_distinct)
    toolbox.register("progress", objective.progress)
    return toolbox

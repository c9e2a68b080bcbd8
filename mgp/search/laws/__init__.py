"""The search for a law: one short formula, built from power products such as ``q*V/(k*T)``."""

import math

from deap.base import Toolbox

from mgp.engine import periodogram, power_fitting, power_products
from mgp.engine.jit import Kernel
from mgp.operators.convention import crossover, mutation
from mgp.program.expression import columns_used, evaluate
from mgp.program.individual import Limits
from mgp.rows import Rows
from mgp.search.laws import schedule
from mgp.search.laws.library import Library
from mgp.search.laws.nodes import from_trees
from mgp.search.laws.objective import Objective
from mgp.search.laws.table import Table
from mgp.search.laws.translation import Language
from mgp.search.laws.variation import Variation
from mgp.search.method import Settings, Setup, only
from mgp.search.proposal import Law

_CROSSOVER_RATE, _MAX_DEPTH, _EVALUATIONS = 0.05, 12, 30_000


def compile() -> None:
    for module in (periodogram, power_fitting, power_products):
        for kernel in vars(module).values():
            if isinstance(kernel, Kernel):
                _ = kernel.compiled


def set_up(rows: Rows, settings: Settings) -> Setup:
    table = Table(rows, needed=tuple([column for seed in settings.seeds for column in columns_used(seed)]))
    language = Language(table, settings.primitives)
    objective = Objective(table, language, counts_nodes=settings.max_size is not None)
    library = Library(table, language.functions)
    variation = Variation(table, library, objective, language.functions)
    limits = Limits(1, _MAX_DEPTH, settings.max_size or math.inf)
    seeds = [law for law in map(language.read, settings.seeds) if law]

    toolbox = Toolbox()
    toolbox.pset, toolbox.limits = language.primitive_set(), limits
    toolbox.outputs = lambda tree: evaluate(language.express(from_trees([tree])), rows.inputs)
    toolbox.register("individual", variation.individual)
    toolbox.register("select", schedule.select)
    toolbox.register("mate", crossover(variation.mate))
    toolbox.register("mutate", mutation(variation.mutate))
    toolbox.register("tune", objective.tune)
    toolbox.register("evaluate", objective.evaluate)
    toolbox.register("survive", schedule.survive)
    toolbox.register("progress", schedule.progress)
    toolbox.register("express", lambda individual: Law(language.express(from_trees(individual))))
    is_searchable = table.width and table.spread and table.length > 2
    return Setup(
        toolbox=toolbox,
        inputs=[],
        references=[],
        next_stage=schedule.Schedule(table, library, objective, seeds, limits, settings.effort) if is_searchable else only(None),
        crossover_rate=_CROSSOVER_RATE,
        max_evaluations=settings.max_evaluations or math.ceil(settings.effort * _EVALUATIONS),
    )

"""The search for a law: one short formula, built from power products such as ``q*V/(k*T)``."""

import sys
from functools import partial

from deap.base import Toolbox

from mgp.engine import periodogram, power_fitting, power_products
from mgp.engine.compiling import kernels_in
from mgp.operators.convention import crossover, mutation
from mgp.program.expression import columns_used, evaluate
from mgp.rows import Rows
from mgp.search.laws import population
from mgp.search.laws.balancing import Balancer
from mgp.search.laws.gaps import complete_rows
from mgp.search.laws.library import Library
from mgp.search.laws.nodes import from_trees
from mgp.search.laws.objective import Objective
from mgp.search.laws.schedule import EVALUATIONS_OF_A_RUN, Schedule
from mgp.search.laws.table import MOST_ROWS, LawTable
from mgp.search.laws.translation import Language
from mgp.search.laws.variation import Variation
from mgp.search.method import Settings, Setup, only

KERNELS = kernels_in(periodogram, power_fitting, power_products)
_CROSSOVER_RATE = 0.05


def set_up(rows: Rows, settings: Settings) -> Setup:
    kept = complete_rows(rows, settings.definitions)[:MOST_ROWS]
    settings = settings._replace(rival=None if settings.rival is None else settings.rival[kept])
    needed = tuple([column for seed in settings.seeds for column in columns_used(seed)])
    table = LawTable(rows.take(kept), settings.noise, needed)
    language = Language(table, settings.primitives)
    balancer = settings.dimensions and Balancer(table, settings.dimensions)
    objective = Objective(table, language, balancer, settings)
    library = Library(table, language.functions, balancer)
    variation = Variation(table, library, objective, language.functions)
    seeds = [law for law in map(language.read, settings.seeds) if law]
    schedule = Schedule(table, library, objective, seeds, settings)

    toolbox = Toolbox()
    toolbox.pset, toolbox.limits = language.primitive_set(), schedule.limits
    toolbox.outputs = lambda tree: evaluate(language.express(from_trees([tree])), rows.inputs)
    toolbox.register("individual", variation.individual)
    toolbox.register("select", population.select)
    toolbox.register("mate", crossover(variation.mate))
    toolbox.register("mutate", mutation(variation.mutate))
    toolbox.register("tune", objective.tune)
    toolbox.register("evaluate", objective.evaluate)
    toolbox.register("survive", population.survive)
    toolbox.register("progress", population.progress)
    toolbox.register("express", objective.express)
    is_searchable = table.width and table.spread and table.length > 2
    return Setup(
        toolbox,
        schedule if is_searchable else only(None),
        _CROSSOVER_RATE,
        sys.maxsize,
        migration_interval=EVALUATIONS_OF_A_RUN,
        migrants_breed=False,  # A restart is worth having only while it is kept from the best law so far.
        keep_alternatives=partial(population.best_of_each_shape, table.length) if table.width <= 2 else None,
    )

"""The steps and the stages of the search for plain formulas."""

import math
from collections.abc import Callable
from functools import partial
from random import Random

import numpy as np
from deap.base import Toolbox

from mgp.engine.factors import MOST_FACTORS
from mgp.operators.convention import GLOBAL_RANDOM, mixture, mutation
from mgp.program.individual import Individual, Limits
from mgp.rows import Rows
from mgp.search.method import SearchState, Settings, Setup, Stage
from mgp.search.terms import variation
from mgp.search.terms.fitter import TermFitter
from mgp.search.terms.merging import is_worth_merging, merged
from mgp.search.terms.term import Factor, Term, primitive_set, straightened, terms_of

_MOST_PRUNED, _MOST_STRAIGHTENED = 16, 3
_ROWS_OF_A_SMALL_TABLE = 750
_LEAST_PROGRESS = 0.001  # In log error


def set_up(rows: Rows, settings: Settings) -> Setup:
    tuning, growth = settings.tuning.terms, max(1, math.sqrt(settings.effort))
    limits = Limits(
        settings.max_features or int(tuning.most_terms * growth / min(len(rows.targets), 2)),
        min(settings.max_depth or MOST_FACTORS, MOST_FACTORS - 1),
        (settings.max_size or math.inf) / len(rows.targets),
    )
    fitter = TermFitter(rows, settings, limits)
    budget = math.ceil(settings.island_effort * settings.share * tuning.evaluations)
    # Many rows support many terms, and it takes longer to try a change to each.
    stall = settings.island_effort * tuning.patience * max(1, math.sqrt(rows.length / _ROWS_OF_A_SMALL_TABLE))
    patience = math.ceil(stall / tuning.population_size)
    forward = Stage(
        "forward", list(settings.starts[-1:]), limits, tuning.population_size, budget, patience, _LEAST_PROGRESS
    )
    dense = forward._replace(name="dense", max_evaluations=math.ceil(tuning.dense_share * budget))
    most = budget + int(dense.max_evaluations) + _MOST_PRUNED + _MOST_STRAIGHTENED + 1 + 2 * tuning.population_size
    return Setup(
        toolbox=_toolbox(fitter, multiplies=settings.primitives is None or "mul" in settings.primitives),
        next_stage=partial(_next_stage, fitter, forward, dense),
        crossover_rate=tuning.crossover_rate,
        max_evaluations=settings.max_evaluations or most,
        migration_interval=2 * tuning.patience,
        merge=partial(merged, fitter) if is_worth_merging(fitter) else None,
    )


def _next_stage(fitter: TermFitter, forward: Stage, dense: Stage, state: SearchState) -> Stage | None:
    """Grow a formula from nothing; try its curves beside many linear terms; then fill the front with simpler forms."""
    if not state.stages:
        if state.island and is_worth_merging(fitter):  # That gains only as far as the islands differ.
            forward = forward._replace(starts=[])
        return forward if fitter.inputs and fitter.sample.targets.any() else None
    if not state.archive:
        return None
    leader, most = min(state.archive, key=fitter.cost), forward.limits.max_features
    best = terms_of(leader)
    if state.stages[-1] == "forward":
        # Many small effects can be worth having together, under a ridge, though none is alone.
        lines = [Term([each], True) for each in _strongest_linear(fitter)[:most]]
        present = {term.code for term in best}
        starts = [lines, [*best, *(each for each in lines if each.code not in present)][:most]]
        return dense._replace(starts=starts)
    if state.stages[-1] == "dense":
        counts = np.unique(np.geomspace(1, len(best), _MOST_PRUNED).round().astype(int)).tolist()
        starts = [best[:count] for count in counts[:-1]] + [variation.with_levels_merged(leader, fitter)]
        starts += [list(map(straightened, best[:count])) for count in {*counts[:_MOST_STRAIGHTENED], len(best)}]
        return forward._replace(name="backward", starts=starts, population_size=len(starts), max_evaluations=1)
    return None


def _strongest_linear(fitter: TermFitter) -> list[Factor]:
    """Sort the columns of a linear model by their correlation with the targets."""
    sample = fitter.sample
    strengths = [
        np.square(
            sample.targets[:, : fitter.length] @ (fitter.output(Term([each])) * sample.roots[: fitter.length])
        ).sum()
        for each in fitter.linear_factors
    ]
    return [fitter.linear_factors[index] for index in np.argsort(strengths, kind="stable")[::-1]]


def _toolbox(fitter: TermFitter, multiplies: bool) -> Toolbox:
    shares: list[tuple[float, Callable[..., tuple]]] = [
        (20, partial(variation.mut_add_main_effects, fitter=fitter)),
        (30 * multiplies, partial(variation.mut_add_products, fitter=fitter)),
        (12, partial(variation.mut_replace, fitter=fitter, extends=False)),
        (12 * multiplies, partial(variation.mut_replace, fitter=fitter, extends=True)),
        (8, variation.mut_retune),
        (3, variation.mut_drop),
        (8, variation.mut_simplify),
        (5 * multiplies, variation.mut_separate),
        (4 * bool(fitter.dummies), partial(variation.mut_merge_levels, fitter=fitter)),
        (4 * bool(fitter.dummies), partial(variation.mut_split_levels, fitter=fitter)),
    ]
    toolbox = Toolbox()
    toolbox.pset, toolbox.limits, toolbox.outputs = primitive_set(fitter.linear_factors), fitter.limits, fitter.output
    toolbox.register("individual", _best_single_term, fitter)
    toolbox.register("select", _select_mostly_best, fitter)
    toolbox.register("mate", variation.cx_pool, fitter=fitter)
    toolbox.register("mutate", mixture(mutation, *(each for each in shares if each[0])))
    toolbox.register("tune", fitter.tune)
    toolbox.register("evaluate", fitter.evaluate)
    toolbox.register("survive", _survive_cheapest, fitter)
    toolbox.register("progress", _least_cost, fitter)
    toolbox.register("express", fitter.express)
    return toolbox


def _best_single_term(fitter: TermFitter, rng: Random = GLOBAL_RANDOM) -> Individual:
    return Individual(variation.best_main_effects([], 1, fitter, rng))


def _select_mostly_best(fitter: TermFitter, population: list[Individual], k: int, rng: Random = GLOBAL_RANDOM) -> list:
    """Hold tournaments of three."""
    return [min(rng.choices(population, k=3), key=fitter.cost) for _ in range(k)]


def _survive_cheapest(fitter: TermFitter, individuals: list[Individual], k: int, rng: Random = GLOBAL_RANDOM) -> list:
    """Keep those of least cost, and only one of each size."""
    distinct = {each.fit.size: each for each in sorted(individuals, key=fitter.cost, reverse=True)}
    return sorted(distinct.values(), key=fitter.cost)[:k]


def _least_cost(fitter: TermFitter, population: list[Individual], rng: Random = GLOBAL_RANDOM) -> float:
    return min(map(fitter.cost, population))

"""CPU time of GP on a user's own primitives and steps, beside stock DEAP in the same process."""

import argparse
import math
import random
import statistics
import time
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numba
import numpy as np
from deap import algorithms, base, creator, gp, tools

from benchmarks.baselines_tasks import TASKS
from mgp.baselines import GP, CustomProblem, Evaluator
from mgp.baselines.compiled_steps import fits, random_tree, subtree_end, wanted_type

GENERATIONS, MAX_HEIGHT = 40, 17

creator.create("OwnFitness", base.Fitness, weights=(-1.0,))
creator.create("OwnTree", gp.PrimitiveTree, fitness=creator.OwnFitness)


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return time.process_time() - start, result


def watchers():
    """What DEAP's examples collect: four statistics of the errors, and the best individual."""
    stats = tools.Statistics(attrgetter("fitness.values"))
    for figure in (np.mean, np.std, np.min, np.max):
        stats.register(figure.__name__, figure)
    return {"stats": stats, "halloffame": tools.HallOfFame(1)}


def stock_mutation(task):
    return partial(gp.mutUniform, expr=partial(task.mutation_trees, min_=0, max_=2), pset=task.pset)


def stock_run(task, seed, evaluate):
    """Return the mean length of the trees that were evaluated."""
    random.seed(seed)
    toolbox, lengths = base.Toolbox(), []
    toolbox.register("evaluate", lambda tree: lengths.append(len(tree)) or evaluate(tree))
    toolbox.register("select", tools.selTournament, tournsize=task.tournament_size)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", stock_mutation(task))
    for step in ("mate", "mutate"):
        toolbox.decorate(step, gp.staticLimit(attrgetter("height"), MAX_HEIGHT))
    population = [creator.OwnTree(task.first_trees(task.pset, *task.depths)) for _ in range(task.population_size)]
    rates = task.crossover_rate, task.mutation_rate
    algorithms.eaSimple(population, toolbox, *rates, GENERATIONS, verbose=False, **watchers())
    return np.mean(lengths)


def system_for(task):
    same = {name: getattr(task, name) for name in task._fields if name.endswith(("pset", "loss", "_size", "_rate"))}
    depths = {"min_depth": task.depths[0], "max_depth": task.depths[1], "mutation_depth": 2, "max_height": MAX_HEIGHT}
    return GP(**same, **depths, generations=GENERATIONS + 1, stop_when_solved=False)


def our_runs(system, task, seeds, watch=watchers):
    """Return the mean seconds and the mean length. Each run compiles the primitives again, inside that time."""
    runs = [timed(system.run, task.problem, seed, **watch()) for seed in seeds]
    return np.mean([(seconds, result.mean_length) for seconds, result in runs], axis=0)


def uncompiled_runs(system, task, seeds):
    """Run the primitives in Python, as a set that cannot be compiled is run."""
    return our_runs(replace(system, loss=None), task._replace(problem=CustomProblem(task.error_of)), seeds[:1])


def disagreements(system, task):
    """Count the individuals of a last population whose error is not the one that `gp.compile` gives."""
    population = system.run(task.problem, keep_population=True).population
    return sum(not math.isclose(tree.fitness.values[0], task.error(tree)[0], rel_tol=1e-12) for tree in population)


@numba.njit
def numba_crossover(first, second, settings):
    cut, donated = random.randrange(len(first)), random.randrange(len(second))
    if not fits(second[donated], wanted_type(first, cut, settings), settings):
        return first
    graft = second[donated : subtree_end(second, donated, settings)]
    return np.concatenate((first[:cut], graft, first[subtree_end(first, cut, settings) :]))


@numba.njit
def numba_mutation(tree, settings):
    cut = random.randrange(len(tree))
    graft = random_tree(wanted_type(tree, cut, settings), 2, settings)
    return np.concatenate((tree[:cut], graft, tree[subtree_end(tree, cut, settings) :]))


def compare(task, rounds):
    """Yield a line for each way of running. The ways take turns, so that all meet the same load on the machine."""
    system = system_for(task)
    ways = {
        "GP(pset=...)": partial(our_runs, system),
        "  no statistics": partial(our_runs, system, watch=dict),
        "  not compiled": partial(uncompiled_runs, system),
        "Python mate": partial(our_runs, replace(system, crossover=gp.cxOnePoint)),
        "Python mutate": partial(our_runs, replace(system, mutation=stock_mutation(task))),
        "Numba mate": partial(our_runs, replace(system, crossover=numba_crossover), watch=dict),
        "Numba mutate": partial(our_runs, replace(system, mutation=numba_mutation), watch=dict),
    }
    first_use = {name: timed(way, task, [0])[0] for name, way in ways.items()}
    figures = {name: [] for name in ("stock DEAP", "Evaluator", *ways)}
    for seed in range(rounds):
        figures["stock DEAP"].append(timed(stock_run, task, seed, task.error))
        figures["Evaluator"].append(
            timed(lambda seed: stock_run(task, seed, Evaluator(task.pset, task.rows, task.targets, task.loss)), seed)
        )
        for name, way in ways.items():
            figures[name].append(way(task, range(2 * seed, 2 * seed + 2)))
    stock_seconds, stock_length = np.mean(figures["stock DEAP"], axis=0)
    for name, runs in figures.items():
        seconds, length = np.mean(runs, axis=0)
        median = statistics.median(each[0] for each in figures["stock DEAP"]) / statistics.median(
            run[0] for run in runs
        )
        ratios = f"{stock_seconds / seconds:7.1f} {median:7.1f} {stock_seconds / seconds * length / stock_length:8.1f}"
        yield f"{name:16} {seconds:8.4f} {length:6.0f} {ratios} {first_use.get(name, math.nan):10.2f}"
    set_up = min(timed(system.toolbox, task.problem)[0] for _ in range(5))
    yield f"Compiling the set takes {set_up * 1e3:.1f} ms."
    yield f"{disagreements(system, task)} of {task.population_size} errors differ from gp.compile's."


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--rounds", type=int, default=5, help="each has one run of DEAP's, and two of each of ours")
    options = parser.parse_args()
    for name in options.tasks:
        print(f"\n{name:16}  seconds  nodes   ratio  median  by node  first use")
        print(*compare(TASKS[name](), options.rounds), sep="\n", flush=True)


if __name__ == "__main__":
    main()

"""Tree GP of 1,000 × 50 at 100% crossover, as users of stock DEAP and of Operon would write it."""

import operator
import random
from functools import partial

import numpy as np
from deap import algorithms, base, creator, gp, tools

POPULATION, GENERATIONS = 1000, 50

creator.create("StockFitness", base.Fitness, weights=(-1.0,))
creator.create("StockTree", gp.PrimitiveTree, fitness=creator.StockFitness)


def _boolean_task(problem):
    """Hold each column in one Python integer, which is several times faster than a NumPy array of 16 rows."""
    *inputs, target = (sum(int(bit) << row for row, bit in enumerate(column)) for column in [*problem.X.T, problem.y])
    mask, pset = 2 ** len(problem.y) - 1, gp.PrimitiveSet("boolean", len(inputs))
    pset.addPrimitive(operator.and_, 2)
    pset.addPrimitive(operator.or_, 2)
    pset.addPrimitive(lambda a, b: (a & b) ^ mask, 2, "nand")
    pset.addPrimitive(lambda a, b: (a | b) ^ mask, 2, "nor")
    return pset, lambda function: (function(*inputs) ^ target).bit_count()


def _rational_task(problem):
    x, pset = problem.X[:, 0].copy(), gp.PrimitiveSet("rational", 1)
    for function in (operator.add, operator.sub, operator.mul):
        pset.addPrimitive(function, 2)
    pset.addPrimitive(lambda a, b: a / np.where(abs(b) < 0.001, 1.0, b), 2, "pdiv")
    pset.addEphemeralConstant("constant", partial(random.uniform, -10, 10))
    return pset, lambda function: np.fmin(np.abs(function(x) - problem.y).sum(), np.inf)


def deap_run(problem, seed):
    """Return the number of evaluations, and their mean number of nodes."""
    random.seed(seed)
    pset, error = (_boolean_task if problem.kind == "boolean" else _rational_task)(problem)
    lengths = []

    def evaluate(tree):
        lengths.append(len(tree))
        return (error(gp.compile(tree, pset)),)

    toolbox = base.Toolbox()
    toolbox.register("evaluate", evaluate)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("select", tools.selTournament, tournsize=2)
    population = [creator.StockTree(gp.genHalfAndHalf(pset, 2, 6)) for _ in range(POPULATION)]
    with np.errstate(all="ignore"):
        algorithms.eaSimple(population, toolbox, 1.0, 0.0, GENERATIONS - 1, verbose=False)
    return len(lengths), np.mean(lengths)


def operon_run(problem, seed, max_length):
    """Return the number of evaluations, and the mean number of nodes in the last generation."""
    from pyoperon.sklearn import SymbolicRegressor

    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,constant,variable",
        population_size=POPULATION,
        pool_size=POPULATION,
        generations=GENERATIONS - 1,
        max_length=max_length,
        max_depth=max_length,
        crossover_probability=1.0,
        mutation_probability=0.0,
        tournament_size=2,
        optimizer_iterations=0,
        n_threads=1,
        random_state=seed,
    ).fit(np.array(problem.X, order="F"), problem.y.copy())
    return model.stats_["evaluation_count"], np.mean([one.Genotype.Length for one in model.individuals_[:POPULATION]])

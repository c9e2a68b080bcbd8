"""Tree GP has the statistics of the same algorithm written on DEAP's stock operators."""

import operator
import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from deap import algorithms, base, gp, tools
from scipy.stats import mannwhitneyu

from mgp.baselines import GP
from mgp.problems import majority, rational_problem
from tests.baselines.oracles import FUNCTIONS, error_of

SMALL = GP(population_size=20, generations=8, min_depth=1, max_depth=3, mutation_depth=2, stop_when_solved=False)
CURVE = rational_problem(np.polyval([3, -2, 4, 1], np.linspace(-1, 1, 9)))
STOCK_RUNS, OUR_RUNS = 300, 800
LEVEL = 0.01 / 6  # One false alarm in a hundred, over two measures of three systems


class Fitness(base.Fitness):
    weights = (-1.0,)


class Tree(gp.PrimitiveTree):
    def __init__(self, nodes):
        super().__init__(nodes)
        self.fitness = Fitness()

    def __deepcopy__(self, memo):
        clone = Tree(self)
        clone.fitness.wvalues = self.fitness.wvalues
        return clone


def primitive_set(problem, constants):
    pset = gp.PrimitiveSet("stock", len(problem.names))
    for name in ("and_", "or_", "nand", "nor") if problem.kind == "boolean" else ("add", "sub", "mul", "pdiv"):
        pset.addPrimitive(FUNCTIONS[name], 2, name)
    if problem.kind != "boolean":
        pset.addEphemeralConstant("constant", partial(random.choice, constants))
    return pset


def grow(pset, shallowest, deepest, type_=None):
    """DEAP's own `genGrow` ties the chance of a leaf to the number of terminals. Ours is a half."""
    return gp.generate(
        pset, deepest, deepest, lambda top, at: at == top or (at >= shallowest and random.random() < 0.5)
    )


def cross_anywhere(first, second):
    """`cxOnePoint` never picks a root, so each parent gets a root above its own."""
    root = gp.Primitive("root", [object], object)
    return [Tree(child[1:]) for child in gp.cxOnePoint(Tree([root, *first]), Tree([root, *second]))]


def roulette(population, k):
    return random.choices(population, [1 / (1 + tree.fitness.values[0]) for tree in population], k=k)


def stock_run(system, problem, pset):
    """Return the best error and the mean length of all the trees made."""
    toolbox, made = base.Toolbox(), []
    toolbox.register("mate", cross_anywhere)
    toolbox.register(
        "mutate", gp.mutUniform, expr=partial(grow, shallowest=0, deepest=system.mutation_depth), pset=pset
    )
    select = roulette if system.selection == "roulette" else partial(tools.selTournament, tournsize=2)

    def scored(tree):
        if not tree.fitness.valid:
            tree.fitness.values = (error_of(gp.compile(tree, pset)(*problem.X.T), problem),)
        made.append(tree)
        return tree

    def ramped():
        depth = random.randint(system.min_depth, system.max_depth)
        return scored(Tree(grow(pset, random.choice([1, depth]), depth)))

    def child():
        return scored(*algorithms.varOr(select(population, 2), toolbox, 1, system.crossover_rate, system.mutation_rate))

    population = [ramped() for _ in range(system.population_size)]
    for _ in range(system.generations - 1):
        if system.scheme == "generational":
            population = [child() for _ in population]
            continue
        for _ in range(len(population)):
            new, rivals = child(), random.choices(range(len(population)), k=2)
            population[min(rivals, key=lambda place: population[place].fitness)] = new
    return min(tree.fitness.values[0] for tree in made), np.mean([len(tree) for tree in made])


def least_p_value(stock, system, problem):
    measures = operator.attrgetter("error", "mean_length")
    return mannwhitneyu(stock, [measures(system.run(problem, seed)) for seed in range(OUR_RUNS)]).pvalue.min()


@pytest.mark.parametrize(
    ("system", "problem", "slips"),
    [
        (
            replace(SMALL, crossover_rate=0.5, mutation_rate=0.5),
            majority(4),
            [{"tournament_size": 3}, {"mutation_depth": 3}],
        ),
        (
            replace(SMALL, selection="roulette"),
            CURVE,
            [{"selection": "tournament", "tournament_size": 1}, {"max_depth": 4}],
        ),
        (replace(SMALL, scheme="steady_state", mutation_rate=0.1), CURVE, [{"scheme": "generational"}]),
    ],
    ids=["tournament", "roulette", "steady"],
)
def test_errors_and_sizes_agree_but_would_not_after_a_slip(system, problem, slips):
    random.seed(0)
    constants, stock = [], []
    pset = primitive_set(problem, constants)
    with np.errstate(all="ignore"):
        for _ in range(STOCK_RUNS):
            constants[:] = [random.uniform(-10, 10) for _ in range(100)]
            stock.append(stock_run(system, problem, pset))
    assert least_p_value(stock, system, problem) > LEVEL
    for slip in slips:
        assert least_p_value(stock, replace(system, **slip), problem) < LEVEL, slip

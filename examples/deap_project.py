"""StageXO, feedback and ε-lexicase in an ordinary DEAP project, with no estimator and no Ray."""

import operator
import random

import numpy as np
from deap import algorithms, base, creator, gp, tools

from mgp.operators import Feedback, Limits, cx_stagewise, mut_delete, mut_insert, mut_insert_dimension, sel_lexicase

random.seed(0)
X = np.random.default_rng(0).uniform(-2, 2, (3, 100))
y = 3 * X[0] * X[1] - np.sin(X[2]) + 1

pset = gp.PrimitiveSet("main", 3, prefix="x")
for function, arity in ((operator.add, 2), (operator.mul, 2), (np.sin, 1)):
    pset.addPrimitive(function, arity)

creator.create("Loss", base.Fitness, weights=(-1.0,))
creator.create("Individual", list, fitness=creator.Loss)  # A list of trees, each of them a feature


def outputs(tree):
    return gp.compile(tree, pset)(*X)


def evaluate(individual):
    features = np.column_stack([*map(outputs, individual), np.ones(len(y))])
    weights = np.linalg.lstsq(features, y)[0]
    individual.coefficients = (weights * features.std(axis=0))[:-1]  # Feedback reads these,
    individual.errors = (features @ weights - y) ** 2  # and lexicase these.
    return (individual.errors.mean() + 1e-6 * sum(map(len, individual)),)


limits, feedback = Limits(max_features=4, max_depth=3), Feedback(gamma=0.5)
toolbox = base.Toolbox()
toolbox.register("evaluate", evaluate)
toolbox.register("select", sel_lexicase)
toolbox.register("mate", cx_stagewise, outputs=outputs, target=y)
toolbox.register("grow", mut_insert, pset=pset, limits=limits, feedback=feedback)
toolbox.register("prune", mut_delete, pset=pset, feedback=feedback)
toolbox.register("widen", mut_insert_dimension, pset=pset, limits=limits)
toolbox.register("mutate", lambda individual: random.choice([toolbox.grow, toolbox.prune, toolbox.widen])(individual))

population = [creator.Individual([gp.PrimitiveTree(gp.genGrow(pset, 0, 1))]) for _ in range(60)]
best = tools.HallOfFame(1)
algorithms.eaSimple(population, toolbox, cxpb=0.6, mutpb=0.4, ngen=20, halloffame=best, verbose=False)
print("Features:", *sorted(map(str, best[0])))

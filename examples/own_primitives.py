"""Evolve a typed rule from plain Python functions, at compiled speed, and score it on rows that it has not seen."""

import operator
import random
from functools import partial

import numpy as np
from deap import gp, tools

from mgp.baselines import GP
from mgp.problems import RegressionProblem


def ratio(a, b):
    try:
        return a / b
    except ZeroDivisionError:
        return 1


def choose(condition, a, b):
    return a if condition else b


pset = gp.PrimitiveSetTyped("loan", [float, float, bool], bool)
pset.renameArguments(ARG0="income", ARG1="debt", ARG2="owns_home")
for function in (operator.add, operator.mul, ratio):
    pset.addPrimitive(function, [float, float], float)
pset.addPrimitive(choose, [bool, float, float], float)
pset.addPrimitive(operator.lt, [float, float], bool)
pset.addPrimitive(operator.and_, [bool, bool], bool)
pset.addEphemeralConstant("share", partial(random.uniform, 0, 1), float)

rng = np.random.default_rng(0)
income, debt, owns_home = rng.uniform(20, 100, 1000), rng.uniform(0, 50, 1000), rng.random(1000) < 0.5
X, repaid = np.column_stack([income, debt, owns_home]), debt < np.where(owns_home, 0.6, 0.3) * income

sizes = tools.Statistics(len)
sizes.register("nodes", np.mean)
system = GP(pset=pset, loss="wrong", tournament_size=5, mutation_rate=0.1, max_depth=3, max_height=4)
result = system.run(RegressionProblem(X[:500], repaid[:500]), seed=0, stats=sizes)

print("Mean nodes, every tenth generation:", np.round(result.logbook.select("nodes")[::10]))
print(result.program)
print(f"Accuracy on new rows: {np.mean(result.predict(X[500:]) == repaid[500:]):.3f}")

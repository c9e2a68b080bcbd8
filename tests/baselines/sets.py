"""Primitive sets as DEAP's users write them, each with rows to run on."""

import math
import operator
import random
from functools import partial
from types import SimpleNamespace

import numpy as np
from deap import gp

from mgp.problems import RegressionProblem, multiplexer


def divide(a, b):
    try:
        return a / b
    except ZeroDivisionError:
        return 1


def choose(condition, a, b):
    return a if condition else b


def untyped(arguments, *functions, terminals=(), ephemeral=None):
    """Each of `functions` is a function with its arity, and a name if it needs one."""
    pset = gp.PrimitiveSet("main", arguments)
    for function in functions:
        pset.addPrimitive(*function)
    for terminal in terminals:
        pset.addTerminal(terminal)
    if ephemeral:
        pset.addEphemeralConstant("constant", ephemeral)
    return pset


def curve():
    binary = [(function, 2) for function in (operator.add, operator.sub, operator.mul, divide)]
    unary = [(operator.neg, 1), (math.sin, 1), (math.exp, 1), (lambda a, b, c, d: a * b - c + d / 4, 4, "mix")]
    pset, x = untyped(1, *binary, *unary, ephemeral=partial(random.randint, -2, 2)), np.arange(-15, 15) / 10
    pset.renameArguments(ARG0="x")
    return pset, RegressionProblem(x, x**3 - x + 0.3)


def gates():
    functions = (operator.and_, 2), (operator.or_, 2), (operator.not_, 1), (choose, 3)
    return untyped(6, *functions, terminals=(0, 1)), multiplexer(2)


def classifier():
    pset = gp.PrimitiveSetTyped("main", [float, float, bool], bool)
    for function in (operator.add, operator.mul, divide):
        pset.addPrimitive(function, [float, float], float)
    pset.addPrimitive(operator.or_, [bool, bool], bool)
    pset.addPrimitive(operator.not_, [bool], bool)
    pset.addPrimitive(operator.lt, [float, float], bool)
    pset.addPrimitive(choose, [bool, float, float], float)
    pset.addPrimitive(lambda: 0.5, [], float, "half")
    pset.addEphemeralConstant("constant", partial(random.uniform, -1, 1), float)
    pset.addTerminal(True, bool)
    pset.addTerminal(math.pi, float, "pi")
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(130, 2)).round(1), rng.random(130) < 0.5])
    return pset, RegressionProblem(X, (X[:, 0] * X[:, 1] > 0.2) ^ (rng.random(130) < 0.1))


def outputs_in_deap(tree, pset, rows):
    """Run a tree by `gp.compile`. A row on which arithmetic fails, or that has no real output, gets NaN."""
    # Python imports a module to divide huge integers, and cannot where DEAP has put None for the builtins.
    pset = SimpleNamespace(
        arguments=pset.arguments, context=pset.context | {"__builtins__": {"__import__": __import__}}
    )
    function, outputs = gp.compile(tree, pset), []
    for row in rows:
        try:
            with np.errstate(all="ignore"):
                output = function(*row)
            outputs.append(math.nan if isinstance(output, complex) else float(output))
        except ArithmeticError, ValueError:
            outputs.append(math.nan)
    return np.array(outputs)


def error_in_deap(tree, pset, problem):
    rows = [
        [kind(x) if kind is bool else x for kind, x in zip(pset.ins, row, strict=True)] for row in problem.X.tolist()
    ]
    return problem.error(outputs_in_deap(tree, pset, rows))


def is_well_typed(tree, pset):
    places = [pset.ret]
    for node in tree:
        if not issubclass(node.ret, places.pop()):
            return False
        places += reversed(getattr(node, "args", ()))
    return not places

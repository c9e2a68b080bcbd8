"""Four classic problems as a user of stock DEAP writes them: plain functions, called row by row."""

import itertools
import math
import operator
import random
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from deap import gp

from mgp.problems import BooleanProblem, Problem, RegressionProblem


class Task(NamedTuple):
    pset: gp.PrimitiveSetTyped
    rows: list
    targets: list
    problem: Problem  # The same rows and targets
    loss: str
    first_trees: Callable
    depths: tuple[int, int]
    mutation_trees: Callable
    population_size: int
    tournament_size: int
    crossover_rate: float
    mutation_rate: float

    def error(self, tree):
        return (self.error_of(gp.compile(tree, self.pset)),)

    def error_of(self, function):
        if self.loss == "wrong":
            return sum(function(*row) != target for row, target in zip(self.rows, self.targets, strict=True))
        try:
            squares = [(function(*row) - target) ** 2 for row, target in zip(self.rows, self.targets, strict=True)]
            return math.fsum(squares) / len(squares)
        except OverflowError, ValueError:
            return math.inf


def divide(a, b):
    try:
        return a / b
    except ZeroDivisionError:
        return 1


def choose(condition, a, b):
    return a if condition else b


def regression():
    """Koza's quartic, at 20 points."""
    pset = gp.PrimitiveSet("quartic", 1)
    pset.renameArguments(ARG0="x")
    for function in (operator.add, operator.sub, operator.mul, divide):
        pset.addPrimitive(function, 2)
    for function in (operator.neg, math.sin, math.cos):
        pset.addPrimitive(function, 1)
    pset.addEphemeralConstant("whole", partial(random.randint, -1, 1))
    rows = [(step / 10,) for step in range(-10, 10)]
    targets = [x**4 + x**3 + x**2 + x for (x,) in rows]
    return Task(
        pset,
        rows,
        targets,
        RegressionProblem(rows, targets),
        "mse",
        gp.genHalfAndHalf,
        (1, 2),
        gp.genFull,
        300,
        3,
        0.5,
        0.1,
    )


def _truth_table(inputs, output, *functions):
    pset = gp.PrimitiveSet("circuit", inputs, "in")
    for function in ((operator.and_, 2), (operator.or_, 2), (operator.not_, 1), *functions):
        pset.addPrimitive(*function)
    pset.addTerminal(0)
    pset.addTerminal(1)
    rows = list(itertools.product((0, 1), repeat=inputs))
    targets = [output(row) for row in rows]
    return pset, rows, targets, BooleanProblem(targets), "wrong"


def parity():
    """Even parity of 6 bits."""
    return Task(
        *_truth_table(6, lambda row: 1 - sum(row) % 2, (operator.xor, 2)),
        gp.genFull,
        (3, 5),
        gp.genGrow,
        300,
        3,
        0.5,
        0.2,
    )


def multiplexer():
    """Three address bits choose among eight data bits."""
    table = _truth_table(11, lambda row: row[3 + 4 * row[0] + 2 * row[1] + row[2]], (choose, 3))
    return Task(*table, gp.genFull, (2, 4), gp.genGrow, 40, 7, 0.8, 0.1)


def classifier():
    """A typed rule over 57 word frequencies, most of them 0, on 400 generated messages."""
    pset = gp.PrimitiveSetTyped("spam", [float] * 57, bool, "word")
    for functions, arguments, returns in [
        ((operator.and_, operator.or_), [bool, bool], bool),
        ((operator.not_,), [bool], bool),
        ((operator.add, operator.sub, operator.mul, divide), [float, float], float),
        ((operator.lt, operator.eq), [float, float], bool),
        ((choose,), [bool, float, float], float),
    ]:
        for function in functions:
            pset.addPrimitive(function, arguments, returns)
    pset.addEphemeralConstant("level", partial(random.uniform, 0, 100), float)
    pset.addTerminal(False, bool)
    pset.addTerminal(True, bool)
    rng = random.Random(0)
    rows = [[rng.expovariate(1) * (rng.random() < 0.4) for _ in range(57)] for _ in range(400)]
    targets = [row[3] + 2 * row[20] + row[41] * row[7] - row[50] + rng.gauss(0, 0.3) > 0.7 for row in rows]
    return Task(
        pset,
        rows,
        targets,
        RegressionProblem(rows, targets),
        "wrong",
        gp.genHalfAndHalf,
        (1, 2),
        gp.genFull,
        100,
        3,
        0.5,
        0.2,
    )


TASKS = {make.__name__: make for make in (regression, parity, multiplexer, classifier)}

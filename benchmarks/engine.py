"""Evaluations a second of the paper's StageXO variant, beside the same evaluation on DEAP, NumPy and scikit-learn."""

import argparse
import time
from pathlib import Path
from random import Random

import numpy as np
from deap import gp
from scipy.special import expit
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

from benchmarks.protocol import read_set
from mgp import FeatRegressor
from mgp.program.primitives import Boolean

STEPS, RATE = 10, 0.1

# Each primitive's value, then its slopes given the arguments and the value.
PLAIN = {
    "add": (np.add, lambda a, b, v: (1, 1)),
    "sub": (np.subtract, lambda a, b, v: (1, -1)),
    "mul": (np.multiply, lambda a, b, v: (b, a)),
    "div": (np.divide, lambda a, b, v: (1 / b, -v / b)),
    "square": (np.square, lambda a, v: (2 * a,)),
    "cube": (lambda a: a * a * a, lambda a, v: (3 * a * a,)),
    "sqrt": (lambda a: np.sqrt(np.abs(a)), lambda a, v: (v / (2 * a),)),
    "relu": (lambda a: np.maximum(a, 0), lambda a, v: (a > 0,)),
    "sin": (np.sin, lambda a, v: (np.cos(a),)),
    "cos": (np.cos, lambda a, v: (-np.sin(a),)),
    "tanh": (np.tanh, lambda a, v: (1 - v * v,)),
    "exp": (np.exp, lambda a, v: (v,)),
    "log": (lambda a: np.log(np.abs(a)), lambda a, v: (1 / a,)),
    "power": (lambda a, b: np.abs(a) ** b, lambda a, b, v: (b * v / a, v * np.log(np.abs(a)))),
    "logit": (expit, lambda a, v: (v * (1 - v),)),
    "gauss": (lambda a: np.exp(-a * a), lambda a, v: (-2 * a * v,)),
    "and_": (np.logical_and, None),
    "or_": (np.logical_or, None),
    "xor": (np.logical_xor, None),
    "not_": (np.logical_not, None),
    "eq": (np.equal, None),
    "lt": (np.less, None),
    "le": (np.less_equal, None),
    "gt": (np.greater, None),
    "ge": (np.greater_equal, None),
}


class Traced:
    """A compiled tree's value that can pass a gradient back, so that each tree is compiled only once."""

    def __init__(self, value, backward=None):
        self.value, self.backward = value, backward


def traced_primitive(value_of, slopes_of):
    def primitive(*args):
        half = len(args) // 2
        weights, children = args[:half], args[half:]
        inputs = [weight[0] * child.value + weight[1] for weight, child in zip(weights, children, strict=True)]
        value = value_of(*inputs)

        def backward(upstream, rate):
            for weight, child, slope in zip(weights, children, slopes_of(*inputs, value), strict=True):
                adjoint = upstream * slope
                if child.backward:
                    child.backward(adjoint * weight[0], rate)
                weight[0] -= rate * np.nan_to_num(adjoint @ child.value)

        return Traced(value, backward if slopes_of else None)

    return primitive


def spelled(nodes, edges):
    """Write a call for `gp.compile`, with each edge read from the argument ``edges``."""
    node = next(nodes)
    edges.append([node.weight if node.ret is not Boolean else 1.0, node.offset])
    place = f"edges[{len(edges) - 1}]"
    if not node.arity:
        return place, f"columns[{node.symbol.column}]"
    places, calls = zip(*(spelled(nodes, edges) for _ in range(node.arity)), strict=True)
    return place, f"{node.name}({', '.join(places + calls)})"


def plain_evaluation(individual, pset, columns, y):
    edges = []
    features = [gp.compile(spelled(iter(tree), edges)[1], pset) for tree in individual]
    for step in range(STEPS + 1):
        outputs = [feature(columns, edges) for feature in features]
        values = np.nan_to_num(
            np.column_stack([output.value for output in outputs]).astype(float), posinf=0, neginf=0
        ).clip(-1e30, 1e30)
        spreads = values.std(axis=0) + 1e-12
        values = (values - values.mean(axis=0)) / spreads
        ridge = Ridge(1e-6 * len(y)).fit(values, y)
        residual = y - values @ ridge.coef_ - ridge.intercept_
        for output, slope in zip(outputs, ridge.coef_ / spreads, strict=True):
            if output.backward and step < STEPS:
                output.backward(-2 * slope * residual / len(y), RATE * (1 - step / STEPS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="a CSV with a column named target")
    parser.add_argument("--evaluations", type=int, help="in place of the paper's whole budget")
    options = parser.parse_args()
    X, y = read_set(options.table)
    sample, rng = [], Random(0)

    def keep_a_sample(toolbox):
        evaluate = toolbox.evaluate

        def noting(individual, rng=None, draw=rng.random):
            if draw() < 0.004:
                sample.append(individual)
            return evaluate(individual)

        toolbox.register("evaluate", noting)

    FeatRegressor.from_paper("stagexo", max_evaluations=600).fit(X, y)
    start = time.process_time()
    model = FeatRegressor.from_paper(
        "stagexo", max_evaluations=options.evaluations, configure=keep_a_sample, random_state=0
    )
    ours = model.fit(X, y).n_evaluations_ / (time.process_time() - start)

    pset = gp.PrimitiveSet("plain", 2)
    pset.renameArguments(ARG0="columns", ARG1="edges")
    pset.context |= {name: traced_primitive(*functions) for name, functions in PLAIN.items()}
    training = np.column_stack([X, y])[: len(y) - len(y) // 4]
    binary = [column for column in training.T[:-1] if np.isin(column, (0, 1)).all()]
    *columns, target = np.ascontiguousarray(((training - training.mean(axis=0)) / training.std(axis=0)).T)
    with threadpool_limits(1), np.errstate(all="ignore"):
        start = time.process_time()
        for individual in sample:
            plain_evaluation(individual, pset, [Traced(column) for column in columns + binary], target)
        plain = len(sample) / (time.process_time() - start)
    print(f"mgp, whole fit: {ours:,.0f} evaluations a second over {model.n_evaluations_:,}")
    print(f"gp.compile, NumPy and scikit-learn, evaluation alone: {plain:,.0f} a second over {len(sample)} of them")
    print(f"Ratio: {ours / plain:.1f}")


if __name__ == "__main__":
    main()

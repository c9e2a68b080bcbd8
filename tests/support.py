"""Data and independent oracles that several tests share."""

import numpy as np
import pandas as pd
import sympy
from scipy.special import expit

from mgp.engine.evaluator import Evaluator
from mgp.program.primitive_set import WeightedPrimitiveSet, built_in
from mgp.program.primitives import Boolean
from mgp.program.tree import Tree, function, leaf
from mgp.rows import Rows
from mgp.search.scaling import Input, build_table

REFERENCE = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "square": np.square,
    "cube": lambda a: a**3,
    "sqrt": lambda a: np.sqrt(np.abs(a)),
    "relu": lambda a: np.clip(a, 0, None),
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "exp": np.exp,
    "log": lambda a: np.log(np.abs(a)),
    "power": lambda a, b: np.abs(a) ** b,
    "logit": expit,
    "gauss": lambda a: np.exp(-(a**2)),
    "and_": np.logical_and,
    "or_": np.logical_or,
    "xor": np.logical_xor,
    "not_": np.logical_not,
    "eq": np.equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "aq": lambda a, b: a / np.hypot(1, b),
    "maximum": np.maximum,
}


def reference_output(tree, columns):
    """Evaluate a tree by recursion on NumPy's own functions, in float64."""
    nodes = iter(tree)

    def value():
        node = next(nodes)
        arguments = [value() for _ in range(node.arity)]
        raw = REFERENCE[node.name](*arguments) if arguments else columns[node.symbol.column]
        return node.weight * np.asarray(raw, float) + node.offset

    with np.errstate(all="ignore"):
        return value()


def tree(*parts):
    """Build a tree from names and column numbers in prefix order, each alone or with its weight and offset."""
    parts = [part if isinstance(part, tuple) else (part,) for part in parts]
    return Tree(
        (leaf(symbol) if isinstance(symbol, int) else function(symbol)).with_edge(*edge or [1.0])
        for symbol, *edge in parts
    )


def evaluator_for(columns, targets, weights=None, held_out=0, box=None, block=None):
    """Return an evaluator whose inputs are `columns`, unscaled."""
    ones = np.ones(columns.shape[1])
    rows = Rows(columns, np.atleast_2d(targets), ones if weights is None else weights, ones)
    table = build_table(rows, [Input(column) for column in range(len(columns))], held_out)
    box = np.column_stack([columns.min(axis=1), columns.max(axis=1)]) if box is None else np.array(box)
    return Evaluator(table, box.astype(np.float32), 12, block)


def primitive_set(names=tuple(REFERENCE), booleans=True):
    """Return a set over real columns 0 to 2, and perhaps the Boolean column 3."""
    leaves = [(leaf(column), 1.0) for column in range(3)] + [(leaf(3, Boolean), 1.0)] * booleans
    return WeightedPrimitiveSet(built_in(names), leaves, 4)


def mixed_columns(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    return np.vstack([rng.normal(size=(3, rows)), rng.integers(2, size=rows)]).astype(np.float32).astype(float)


def standardised(values, weights=None):
    centred = values - np.average(values, weights=weights)
    return centred / np.sqrt(np.average(centred**2, weights=weights))


def table(rows=200, noise=0.1, seed=0):
    """Return inputs in assorted units, one of them 0/1, and a nonlinear target."""
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [rng.uniform(1, 5, rows), rng.normal(300, 20, rows), rng.normal(0, 1e-3, rows), rng.integers(2, size=rows)]
    )
    return X, 3 * np.sin(X[:, 0]) + X[:, 1] * X[:, 2] * 4 + X[:, 3] + noise * rng.normal(size=rows)


def sympy_values(expression, names, X):
    with np.errstate(all="ignore"):
        values = sympy.lambdify([sympy.Symbol(name) for name in names], expression, "numpy", dummify=True)(*X.T)
    return np.broadcast_to(values, len(X)).astype(float)


def assert_same_but_for_sensitive_rows(evaluate, values, X):
    """Compare to 1e-9, but for rows that a last-digit change of input moves further. Poles must agree."""
    expected = evaluate(X)
    with np.errstate(all="ignore"):
        tolerance = 1e-9 * np.maximum(1, np.abs(expected))
        nudges = np.random.default_rng(0).choice([-4e-16, 4e-16], (8, *X.shape))
        sensitive = np.any([np.abs(evaluate(X * (1 + nudge)) - expected) > tolerance / 4 for nudge in nudges], axis=0)
        agree = np.where(np.isfinite(expected), np.abs(values - expected) <= tolerance, ~np.isfinite(values))
    assert (agree | sensitive).all()
    assert sensitive.mean() < 0.5


AWKWARD = ["<b>$x_1$ & 50%", "lambda", '=cmd|"a`b"\\']


def messy_table(rows=300, seed=0):
    """Return a frame with awkward names, gaps, categories, an identifier, dates and a constant, and its target."""
    rng = np.random.default_rng(seed)
    size, age, colour = rng.uniform(1, 5, rows), rng.uniform(20, 60, rows), rng.choice(['r"ed', "NA", "blue", ""], rows)
    unknown = rng.random(rows) < 0.2
    y = (
        size**2
        + np.where(unknown, 9, age / 10)
        + 4 * (colour == 'r"ed')
        - 3 * (colour == "")
        + 0.1 * rng.normal(size=rows)
    )
    frame = pd.DataFrame(
        dict(zip(AWKWARD, [size, np.where(unknown, np.nan, age), np.where(colour == "", None, colour)], strict=True))
    )
    extras = {"order id": np.arange(rows), "day": pd.date_range("2020-01-01", periods=rows), "site": "north"}
    return frame.assign(**extras), pd.Series(y, name="<i>cost</i>")

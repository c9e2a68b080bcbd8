import ast
import itertools
import math
import random

import numpy as np
import pytest
import sympy

from mgp.model.symbolic import to_sympy
from mgp.model.tidying import factored, multiplied_out, shortened, unsigned
from mgp.program import algebra, literal
from mgp.program.expression import ARITY, FUNCTIONS, Variable, evaluate, size
from mgp.program.parsing import parse
from mgp.program.tree import Tree, to_expression
from tests.support import (
    assert_same_but_for_sensitive_rows,
    mixed_columns,
    primitive_set,
    reference_output,
    sympy_values,
)

NAMES = ("w", "x", "y", "z")
VARIABLES = {name: Variable(column) for column, name in enumerate(NAMES)}
NONNEGATIVE = {name: Variable(column, True) for column, name in enumerate(NAMES)}


def random_trees(count):
    pset, rng = primitive_set(), random.Random(0)
    for _ in range(count):
        feature = Tree(pset.grow_feature(4, rng))
        yield [node.with_edge(rng.gauss(0, 1), rng.choice([0, rng.gauss(0, 1)])) for node in feature]


def real_trees(count):
    """Booleans are 0 and 1 only on plain edges, so those are put back."""
    for nodes in random_trees(count):
        yield [node if node.ret.__name__ == "Real" else node.with_edge(1.0) for node in nodes]


@pytest.mark.parametrize("nonnegative", [False, True])
def test_simplifying_keeps_the_value(nonnegative):
    columns = np.abs(mixed_columns()) if nonnegative else mixed_columns()
    inputs = list((NONNEGATIVE if nonnegative else VARIABLES).values())
    for nodes in real_trees(600):
        expected, expression = reference_output(nodes, columns), to_expression(nodes, inputs)
        if np.abs(expected).max() < 1e4:
            for rewritten in (expression, multiplied_out(expression)):
                close = np.isclose(evaluate(unsigned(rewritten), columns), expected, rtol=1e-6, atol=1e-8)
                assert close.mean() > 0.98, nodes


def test_sympy_has_the_same_value_and_the_size_that_we_count():
    X = np.vstack([mixed_columns().T * 5, np.zeros(4)])
    for nodes in real_trees(200):
        expression = unsigned(to_expression(nodes, list(NONNEGATIVE.values())))
        symbolic = to_sympy(expression, NAMES)
        assert size(expression) == len(list(sympy.preorder_traversal(symbolic)))
        assert_same_but_for_sensitive_rows(
            lambda rows, expression=expression: evaluate(expression, rows.T), sympy_values(symbolic, NAMES, X), X
        )


@pytest.mark.parametrize(
    ("long", "short"),
    [
        ("x + 2*x - x", "2*x"),
        ("(2*x)*(3*y)/(6*x)", "y"),
        ("exp(x)*exp(y)", "exp(x + y)"),
        ("abs(-2*x)**2", "4*x*x"),
        ("log(exp(x))", "x"),
        ("exp(2*log(abs(x)))", "x**2"),
        ("tanh(-0.5*log(abs(x)))", "2/(abs(x) + 1) - 1"),
        ("sin(-x)", "-sin(x)"),
        (f"sin(x + {math.pi / 2!r})", "cos(x)"),
        (f"cos(x - {math.pi!r})", "-cos(x)"),
        ("max(2*x - 4, 0)", "2*max(x, 2) - 4"),
    ],
)
def test_normal_form(long, short):
    assert parse(long, VARIABLES) == parse(short, VARIABLES)


def test_roots_of_nonnegative_inputs_need_no_absolute_value():
    assert str(to_sympy(parse("sqrt(abs(x)) / sqrt(abs(y))", NONNEGATIVE), NAMES)) == "sqrt(x)/sqrt(y)"


def test_products_are_multiplied_out_only_where_that_is_shorter():
    assert shortened(parse("(x + 1)*(y + 2) - 2*x - y", VARIABLES)) == parse("x*y + 2", VARIABLES)
    assert shortened(parse("(x + 1)*(y + 2)", VARIABLES)) == parse("(x + 1)*(y + 2)", VARIABLES)


def test_a_common_factor_is_taken_out_where_that_is_shorter():
    assert factored(parse("x*y*z + x*y*w", VARIABLES)) == parse("x*y*(z + w)", VARIABLES)


def random_text(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(["x", "y", "x", "y", "2", "3", "0.5", "1.5", "(-1)", "(-2)"])
    a, b = random_text(rng, depth - 1), random_text(rng, depth - 1)
    if rng.random() < 0.6:
        return f"({a} {rng.choice(['+', '-', '*', '/', '**', '**'])} {b})"
    return rng.choice([f"max({a}, {b})", f"abs({a})", f"abs({a})", *(f"{name}({a})" for name in UNARY)])


UNARY = [name for name, arity in ARITY.items() if arity == 1]


@pytest.mark.parametrize("form", [algebra, literal])
def test_a_typed_formula_has_the_value_of_plain_evaluation_wherever_that_has_one(form):
    rng, compared = random.Random(0), 0
    x, y = np.array(list(itertools.product([-3, -2, -0.7, 0.3, 2, 3], repeat=2)), float).T
    for text in ["abs(x**y)", *(random_text(rng, 4) for _ in range(4000))]:
        finite = np.ones(len(x), bool)

        def plain(node, nudge, finite=finite):
            """Evaluate with NumPy alone, and note the rows on which every part is of a moderate size."""
            parts = [plain(each, nudge) for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)]
            match node:
                case ast.Name(name):
                    return {"x": x, "y": y}.get(name)
                case ast.Constant(number):
                    return np.float64(number)
                case ast.Call(ast.Name(name)):
                    value = FUNCTIONS[name](*parts[1:]) * nudge
                case _:
                    value = OPERATORS[type(node.op)](*parts)
            finite &= (np.abs(value) < 1e6) & (np.abs(value) > 1e-6)
            return value

        with np.errstate(all="ignore"):
            expected, nudged = (plain(ast.parse(text, mode="eval").body, nudge) for nudge in (1, 1 + 1e-13))
            rows = finite & np.isclose(expected, nudged, 1e-8)
        if rows.any():
            found = evaluate(parse(text, {"x": Variable(0), "y": Variable(1)}, form), [x, y])
            assert np.isclose(found, expected, 1e-6)[rows].all(), text
            compared += 1
    assert compared > 2000


OPERATORS = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
}

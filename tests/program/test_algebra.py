import math
import random

import numpy as np
import pytest
import sympy

from mgp.model.symbolic import to_sympy
from mgp.model.tidying import factored, multiplied_out, shortened, unsigned
from mgp.program.expression import Variable, evaluate, size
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

import platform
import random
import re

import numba
import numpy as np
import pytest

from mgp.engine import vector_math
from mgp.engine.interpreter import backward, forward, link
from mgp.engine.workspace import new_tape
from mgp.program.primitives import OPCODES, PAPER_PRIMITIVES, PRIMITIVES, Boolean
from mgp.program.translation import own_primitive
from mgp.program.tree import Tree, encode
from tests.support import REFERENCE, evaluator_for, mixed_columns, primitive_set, reference_output, tree

NAMES = [name for name in REFERENCE if name in OPCODES]


@numba.njit(error_model="numpy", fastmath={"contract"})
def _run(program, inputs, tape):
    link(program, tape.ends)
    forward(program, inputs, 0, inputs.shape[1], tape)
    tape.adjoints[0, :] = 1
    backward(program, inputs.shape[1], tape)


def run(feature, columns):
    tape = new_tape(len(feature), columns.shape[1])
    _run(encode([feature]), np.ascontiguousarray(columns, np.float32), tape)
    return tape


def test_every_function_of_table_1_has_an_oracle():
    assert len(PAPER_PRIMITIVES) == 25
    assert set(PAPER_PRIMITIVES) <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_values_match_numpy(name):
    args, columns = PRIMITIVES[OPCODES[name]].args, mixed_columns(512)
    if Boolean in args:
        columns, feature = (columns > 0) * 1.0, tree(name, *range(len(args)))
    else:
        columns[:2, :8] = 0
        feature = tree(name, *[(0, 1.5), (1, -0.75)][: len(args)])
    np.testing.assert_allclose(run(feature, columns).values[0], reference_output(feature, columns), 1e-5, 1e-6)


@pytest.mark.parametrize("name", [name for name in NAMES if PRIMITIVES[OPCODES[name]].slopes])
def test_slopes_match_finite_differences(name):
    arguments = [(0, 0.7, 0.1), (1, -0.6, 0.3)][: len(PRIMITIVES[OPCODES[name]].args)]
    feature, columns = tree("mul", (name, 0.5, 0.25), *arguments, 2), mixed_columns(256)
    adjoints = run(feature, columns).adjoints
    for place, node in enumerate(feature[1:], 1):
        ahead, behind = (
            reference_output(
                [*feature[:place], node.with_edge(node.weight, node.offset + step), *feature[place + 1 :]], columns
            )
            for step in (1e-7, -1e-7)
        )
        np.testing.assert_allclose(adjoints[place], (ahead - behind) / 2e-7, 2e-3, 1e-5)


def test_a_users_primitive_matches_numpy_in_value_slope_and_bounds():
    columns, own = mixed_columns(256), own_primitive("own", "a*tanh(2*b) - b^2/(3 + exp(a)) + 1")
    feature = Tree([*tree("sin"), own.with_edge(0.5), *tree(("mul", 0.75, 0.25), 0, 1), *tree((2, -0.5))])

    def expected(step=0):
        a, b = 0.75 * columns[0] * columns[1] + 0.25, -0.5 * columns[2] + step
        return np.sin(0.5 * (a * np.tanh(2 * b) - b**2 / (3 + np.exp(a)) + 1))

    program = encode([feature])
    tape = new_tape(len(program), 256)
    _run(program, columns.astype(np.float32), tape)
    np.testing.assert_allclose(tape.values[0], expected(), atol=1e-5)
    np.testing.assert_allclose(
        tape.adjoints[feature.instruction(5)], (expected(1e-7) - expected(-1e-7)) / 2e-7, atol=1e-4
    )
    inner = Tree([own, *feature[2:]])
    evaluator = evaluator_for(columns, columns[0])
    summary = evaluator.summary(inner)
    values = summary.mean + summary.spread * evaluator.output(inner)
    assert summary.low <= values.min() < values.max() <= summary.high < np.inf


def test_random_typed_trees_match_numpy():
    pset, columns, rng = primitive_set(), mixed_columns(64), random.Random(1)
    for _ in range(300):
        nodes = Tree(pset.grow_feature(4, rng))
        feature = Tree(
            node.with_edge(1.0) if node.ret is Boolean or not place else node for place, node in enumerate(nodes)
        )
        expected = reference_output(feature, columns)
        if np.abs(expected).max() < 1e3:
            assert np.isclose(run(feature, columns).values[0], expected, 1e-3, 1e-4).mean() > 0.9, str(feature)


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("exp", np.linspace(-80, 80, 2001)),
        ("sin", np.linspace(-300, 300, 2001)),
        ("cos", np.linspace(-300, 300, 2001)),
        ("log", np.geomspace(1e-30, 1e30, 2001)),
        ("tanh", np.r_[np.linspace(-50, 50, 2001), np.geomspace(1e-20, 1, 500)]),
    ],
)
def test_vector_math_is_good_to_a_part_in_a_million(name, points):
    columns = points.astype(np.float32)[None]
    absolute = 1e-6 if name in ("sin", "cos") else 0
    expected = getattr(np, name)(columns[0].astype(float))
    np.testing.assert_allclose(run(tree(name, 0), columns).values[0], expected, 2e-6, absolute)


@pytest.mark.parametrize("name", ["exp", "sin", "cos", "log", "tanh", "relu", "sqrt"])
def test_nan_is_passed_on(name):
    assert np.isnan(run(tree(name, 0), np.full((1, 64), np.nan)).values[0]).all()


def test_overflow_is_infinite_and_not_clamped():
    assert run(tree("exp", 0), np.array([[200.0, -200, np.inf, -np.inf]])).values[0].tolist() == [np.inf, 0, np.inf, 0]


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="reads x86 assembly")
@pytest.mark.parametrize("name", ["exp", "sin", "log", "tanh"])
def test_loops_use_vector_instructions(name):
    scalar = getattr(vector_math, name)

    @numba.njit("void(f4[::1], f4[::1])", error_model="numpy")
    def loop(values, out):
        for row in range(out.size):
            out[row] = scalar(values[row])

    assert re.search(r"(mul|fmadd\d+)ps\s", loop.inspect_asm(loop.signatures[0]))


def test_bounds_hold_everywhere_in_the_box():
    pset, rng = primitive_set(), random.Random(2)
    box = [[0.5, 2], [-1, 1], [-3, -1], [0, 1]]
    columns = np.random.default_rng(0).uniform(*np.transpose(box), (2000, 4)).T
    columns[3] = columns[3].round()
    evaluator, finite = evaluator_for(columns[:, :64], columns[0, :64], box=box), 0
    for _ in range(300):
        nodes = Tree(pset.grow_feature(3, rng))
        feature = Tree(
            node.with_edge(1.0) if node.ret is Boolean or not place else node for place, node in enumerate(nodes)
        )
        summary, values = evaluator.summary(feature), reference_output(feature, columns)
        values = values[np.isfinite(values)]
        slack = 1e-4 * (1 + np.abs(values))
        assert ((summary.low - slack <= values) & (values <= summary.high + slack)).all(), str(feature)
        finite += np.isfinite(summary.high - summary.low)
    assert finite > 200


def test_a_pole_inside_the_box_has_no_bound():
    columns = np.array([[1.0, 2, 3, 4], [-2, -1, 1, 2]])
    evaluator = evaluator_for(columns, columns[0])
    assert evaluator.summary(tree("div", 0, 1)).extrapolation == np.inf
    assert evaluator.summary(tree("div", 1, 0))[2:4] == (-2, 2)

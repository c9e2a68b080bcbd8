import copy
import random
from functools import partial

import numpy as np
import pytest
from deap import base, gp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from mgp import operators
from mgp.operators.convention import child_maker
from mgp.operators.feedback import Feedback
from mgp.program.individual import Individual, Limits
from mgp.search.paper import random_individual
from tests.support import REFERENCE, mixed_columns, primitive_set, reference_output, standardised, tree

COLUMNS = mixed_columns(100)
TARGET = COLUMNS[0] * COLUMNS[1] + np.sin(COLUMNS[2]) + 5
DATA = {"outputs": partial(reference_output, columns=COLUMNS), "target": TARGET}


def paper_operators(pset, limits):
    """Return each operator with its number of parents."""
    return [
        (1, partial(operators.mut_point, pset=pset)),
        (1, partial(operators.mut_insert, pset=pset, limits=limits)),
        (1, partial(operators.mut_delete, pset=pset)),
        (1, partial(operators.mut_insert_dimension, pset=pset, limits=limits)),
        (1, operators.mut_delete_dimension),
        (2, partial(operators.cx_subtree, limits=limits)),
        (2, operators.cx_dimension),
        (2, partial(operators.cx_residual, **DATA)),
        (2, partial(operators.cx_stagewise, **DATA)),
    ]


def assert_well_typed(feature):
    wanted = [feature[0].ret]
    for node in feature:
        assert node.ret is wanted.pop()
        wanted += reversed(node.args)
    assert not wanted


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    names=st.lists(st.sampled_from(list(REFERENCE)), min_size=1, unique=True),
    booleans=st.booleans(),
    limits=st.builds(Limits, st.integers(1, 6), st.integers(1, 4), st.just(np.inf)),
    seed=st.integers(0, 2**32),
)
def test_children_are_well_typed_within_limits_and_parents_unchanged(names, booleans, limits, seed):
    pset, rng, state = primitive_set(names, booleans), random.Random(seed), random.getstate()
    parents = [random_individual(pset, limits, rng) for _ in range(2)]
    for count, vary in paper_operators(pset, limits) * 2:
        before = [list(map(str, parent)) for parent in parents]
        children = vary(*parents[:count], rng=rng)
        assert [list(map(str, parent)) for parent in parents] == before
        assert len(children) == count
        for child in children:
            assert isinstance(child, Individual)
            assert 1 <= len(child) <= limits.max_features
            for feature in child:
                assert_well_typed(feature)
                assert feature.height <= limits.max_depth
        parents[:count] = children
    assert random.getstate() == state


@pytest.mark.parametrize("index", range(9))
def test_each_operator_changes_something_and_obeys_random_seed(index):
    pset, limits = primitive_set(), Limits(8, 5)
    count, vary = paper_operators(pset, limits)[index]
    families = [
        [random_individual(pset, Limits(5, 3), random.Random(seed + side)) for side in range(count)]
        for seed in range(20)
    ]
    runs = []
    for _ in range(2):
        random.seed(3)
        runs.append([vary(*family)[0] for family in families])
    assert runs[0] == runs[1]
    assert sum(child != family[0] for child, family in zip(runs[0], families, strict=True)) >= 8


@pytest.mark.parametrize(
    ("coefficients", "softmax", "expected"),
    [
        ([3, -1], False, [0.375, 0.625]),
        ([3, -1], True, [0.43877, 0.56123]),
        ([2], False, [1]),
        ([0, 0], False, [0.5, 0.5]),
    ],
)
def test_feedback_probabilities(coefficients, softmax, expected):
    assert operators.feedback_probabilities(coefficients, 0.5, softmax) == pytest.approx(expected, abs=1e-5)


def test_feedback_guides_the_draw():
    rng = random.Random(0)
    picks = [Feedback(gamma=1).pick("ab", rng, np.array([3, -1])) for _ in range(4000)]
    assert np.mean(picks) == pytest.approx(0.75, abs=0.03)


def smooth_parents(seed):
    pset, rng = primitive_set(["add", "mul", "sin", "tanh"], False), random.Random(seed)
    return [Individual([pset.grow(pset.ret, 3, rng, 0) for _ in range(count)]) for count in (4, 5)]


def squared_correlation(feature, values):
    return np.corrcoef(DATA["outputs"](feature), values)[0, 1] ** 2


@pytest.mark.parametrize("seed", range(10))
def test_stagexo_follows_the_papers_steps(seed):
    first, second = smooth_parents(seed)
    pool, residual, expected = first + second, TARGET - TARGET.mean(), []
    while len(expected) < len(first):
        best = max(pool, key=partial(squared_correlation, values=residual))
        column = standardised(DATA["outputs"](best))
        residual = residual - column * (column @ residual) / (column @ column)
        expected.append(best)
        pool.remove(best)
    assert operators.cx_stagewise(first, second, **DATA)[0] == expected


@pytest.mark.parametrize("seed", range(10))
def test_resxo_follows_the_papers_steps(seed):
    first, second = smooth_parents(seed)
    child = operators.cx_residual(first, second, **DATA, rng=random.Random(seed))[0]
    (dropped,) = [index for index in range(len(first)) if child[index] != first[index]]
    features = np.column_stack([DATA["outputs"](feature) for feature in first])
    model = LinearRegression().fit(features, TARGET)
    residual = TARGET - model.predict(features) + model.coef_[dropped] * features[:, dropped]
    assert child[dropped] == max(second, key=partial(squared_correlation, values=residual))


def test_semantic_crossovers_pass_over_constant_and_broken_features():
    first, second = [tree("sub", 0, 0)], [tree("div", 0, 3), tree("sin", 2), tree("sub", 1, 1)]
    for mate in (operators.cx_stagewise, operators.cx_residual):
        assert mate(first, second, **DATA)[0] == [tree("sin", 2)]


def test_a_stock_operator_that_edits_in_place_leaves_parents_and_global_state_alone():
    def mate(first, second):
        first[0], second[0] = gp.cxOnePoint(first[0], second[0])
        return first, second

    parents = [Individual([tree("add", 0, "sin", 1)]), Individual([tree("mul", 2, "cos", 2)])]
    before, state = copy.deepcopy(parents), random.getstate()
    children = [child_maker(mate)(*parents, rng=random.Random(1)) for _ in range(2)]
    assert children[0] == children[1] != parents[0]
    assert (parents, random.getstate()) == (before, state)


def test_a_decorated_operator_keeps_its_decorator():
    toolbox = base.Toolbox()
    toolbox.register("mutate", operators.mut_insert_dimension, pset=primitive_set())
    toolbox.decorate("mutate", gp.staticLimit(len, 1))
    assert len(child_maker(toolbox.mutate)(Individual([tree(0)]), rng=random.Random(0))) == 1

import copy
import pickle
import random

import numpy as np
from deap import gp

from mgp.program.individual import Individual, Limits
from mgp.program.primitives import Boolean, Real
from mgp.program.tree import Tree, complexity
from tests.support import mixed_columns, primitive_set, reference_output, tree


def test_complexity_of_the_papers_example():
    assert sum(map(complexity, [tree("add", 0, 1), tree("cos", 2), tree("exp", "cube", 0)])) == 17


def test_deap_compiles_weighted_trees():
    pset, columns, rng = primitive_set(), mixed_columns(), random.Random(0)
    for _ in range(100):
        feature = Tree(node.with_edge(1.0) if node.ret is Boolean else node for node in pset.grow_feature(3, rng))
        with np.errstate(all="ignore"):
            values = gp.compile(feature, pset)(*columns)
        expected = reference_output(feature, columns)
        finite = np.isfinite(expected)
        np.testing.assert_allclose(values[finite], expected[finite], rtol=1e-7, atol=1e-12)


def test_deap_generates_and_draws_weighted_trees():
    random.seed(0)
    feature = Tree(gp.genFull(primitive_set(), 2, 2))
    nodes, edges, labels = gp.graph(feature)
    assert len(edges) == len(nodes) - 1
    assert list(labels.values()) == [node.name for node in feature]
    assert pickle.loads(pickle.dumps(feature)).code == feature.code


def test_editing_a_clone_in_place_changes_its_code_and_not_the_original():
    original = Individual([tree("sin", 0)])
    code = original[0].code
    clone = copy.deepcopy(original)
    clone[0][1] = tree(2)[0]
    assert original[0].code == code
    assert clone[0].code == tree("sin", 2).code


def test_types_hash_by_name_so_that_deaps_sets_have_one_order():
    assert (hash(Real), hash(Boolean)) == (sum(b"Real"), sum(b"Boolean"))


def test_limits_count_features_and_depth():
    limits = Limits(max_features=2, max_depth=2)
    assert limits.admit([tree("add", "sin", 0, "cos", 1), tree(0)])
    assert not limits.admit([tree("sin", "sin", "sin", 0)])
    assert not limits.admit([tree(0)] * 3)
    assert not limits.admit([])

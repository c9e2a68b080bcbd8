"""The compiled search for features, where it meets Python."""

import copy
import random

import numpy as np
import pytest
from deap import base, gp, tools
from scipy import stats

from mgp.operators.convention import child_maker
from mgp.operators.survival import survive_distinct
from mgp.program.individual import FlatIndividual, Individual
from mgp.program.translation import own_primitive
from mgp.rows import distinct_rows
from mgp.search.features.toolbox import set_up
from mgp.search.generator import Lehmer
from mgp.search.method import SearchState, Settings
from tests.support import table, tree

X, y = table(60)
OWN = own_primitive("softplus", "log(1 + exp(a))"), own_primitive("bump", "b/(7 + a^2)")


def setup_of(**settings):
    return set_up(distinct_rows(X.T, [y], np.ones(60), 0), Settings(**settings))


def descendants(toolbox, count):
    rng, mutate = random.Random(0), child_maker(toolbox.mutate)
    parents = [toolbox.tune([tree(0), tree(1)], None)]
    for _ in range(count):
        yield (child := mutate(rng.choice(parents[-10:]), rng=rng))
        if toolbox.limits.admit(child) and (fitted := toolbox.tune(child, None)):
            parents.append(fitted)


def test_a_flat_child_agrees_with_its_trees_as_deap_measures_them():
    names = set()
    for child in descendants(setup_of(primitives=("add", "mul", "power"), own_primitives=OWN).toolbox, 600):
        trees = list(child)
        assert len(trees) == len(child)
        assert child.height == max((each.height for each in trees if not each.tuned), default=0)
        again = FlatIndividual(trees)
        assert (again.program.tobytes(), again.tuned) == (child.program.tobytes(), child.tuned)
        names |= {node.name for each in trees for node in each if node.arity}
    assert names == {"add", "mul", "power", "softplus", "bump"}


def test_our_mutation_takes_what_a_deap_operator_has_changed():
    toolbox = setup_of().toolbox
    parents = [toolbox.tune([tree("sin", 0), tree("add", 1, 2)], None), toolbox.tune([tree("tanh", 0)], None)]
    random.seed(0)
    for _ in range(30):
        first, second = map(copy.deepcopy, parents)
        first[0], second[0] = gp.cxOnePoint(first[0], second[0])
        first.append(tree(3))
        (child,) = toolbox.mutate(first)
        assert type(child) is Individual
        assert 1 <= len(child) <= 4
    assert [node.name for node in parents[0][0]] == ["sin", "x0"]


def test_more_trees_than_the_kernels_have_room_for_are_refused():
    with pytest.raises(ValueError, match="may have 2 trees"):
        setup_of(max_features=2).toolbox.tune([tree(0), tree(1), tree(2)], None)


def test_pruning_removes_each_tree_each_primitive_and_each_offset():
    setup = setup_of()
    parent = FlatIndividual([tree("sin", (0, 1.0, 0.5)), tree("mul", 1, 2)])
    simpler = setup.next_stage.steps.prunings(parent)
    shapes = {frozenset(tuple(node.name + "+" * bool(node.offset) for node in each) for each in one) for one in simpler}
    wave, product = ("sin", "x0+"), ("mul", "x1", "x2")
    expected = [[wave], [product], [wave, product], [wave, ("x1",)], [wave, ("x2",)], [("sin", "x0"), product]]
    assert shapes >= set(map(frozenset, expected))


def test_survivors_come_from_deaps_best_fronts_and_are_distinct():
    class Fitness(base.Fitness):
        weights = (-1, -1)

    rng, population = random.Random(0), [Individual() for _ in range(80)]
    for each, error in zip(population, rng.sample(range(1000), 80), strict=True):
        each.fitness = Fitness((error / 100, rng.randrange(20)))
    fronts = [sorted(front, key=lambda each: each.fitness.values) for front in tools.sortNondominated(population, 80)]
    expected = [id(each) for front in fronts for each in front][:30]
    assert list(map(id, survive_distinct(population + copy.deepcopy(population), 30))) == expected


def test_the_first_draws_after_seeding_are_uniform_and_unrelated():
    seeds, rng, draws = random.Random(0), Lehmer(), []
    for _ in range(3000):
        rng.seed(seeds.getrandbits(64))
        draws.append((rng.random(), rng.getrandbits(100) / 2**100, rng.random()))
    assert min(stats.kstest(column, "uniform").pvalue for column in np.transpose(draws)) > 0.01
    np.testing.assert_allclose(np.corrcoef(np.transpose(draws)), np.eye(3), atol=0.06)


def test_with_nothing_to_build_from_there_is_no_stage():
    assert setup_of().next_stage(SearchState([], []))
    assert not setup_of(primitives=()).next_stage(SearchState([], []))

"""The operators in a project that knows nothing of mgp: `creator` classes, its own primitives, DEAP's own loops."""

import copy
import operator
import random
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from deap import algorithms, base, creator, gp

from mgp import operators
from mgp.operators import Feedback, Limits
from tests.baselines.sets import is_well_typed

creator.create("TheirMerit", base.Fitness, weights=(1.0, -1.0))
creator.create("TheirTree", gp.PrimitiveTree)
creator.create("TheirProgram", gp.PrimitiveTree, fitness=creator.TheirMerit)
creator.create("Theirs", list, fitness=creator.TheirMerit)

X = np.random.default_rng(0).uniform(-2, 2, (3, 60))
Y = X[0] * X[1] + np.sin(X[2]) + 5
LIMITS = Limits(max_features=5, max_depth=4)


class Number: ...


class Angle(Number): ...


class Flag: ...


class Verdict: ...


def their_constant():
    return random.uniform(-1, 1)


def untyped():
    pset = gp.PrimitiveSet("untyped", 3)
    for function, arity in ((operator.add, 2), (operator.mul, 2), (np.sin, 1)):
        pset.addPrimitive(function, arity)
    pset.addEphemeralConstant("their_constant", their_constant)
    return pset


def typed():
    """A subclass, three arguments, a type without terminals, and one that is two levels above any."""
    pset = gp.PrimitiveSetTyped("typed", [Number, Number, Angle], Number)
    pset.addPrimitive(operator.mul, [Number, Number], Number)
    pset.addPrimitive(np.sin, [Angle], Number)
    pset.addPrimitive(operator.lt, [Number, Number], Flag)
    pset.addPrimitive(np.logical_xor, [Flag, Flag], Verdict)
    pset.addPrimitive(np.where, [Verdict, Number, Number], Number)
    return pset


def outputs(tree, pset):
    return gp.compile(tree, pset)(*X) * np.ones(len(Y))


def evaluate(individual, pset):
    features = np.column_stack([*(outputs(tree, pset) for tree in individual), np.ones(len(Y))])
    coefficients = np.linalg.lstsq(features, Y)[0]
    individual.coefficients = (coefficients * features.std(axis=0))[:-1]
    individual.errors = (features @ coefficients - Y) ** 2
    return 1 - individual.errors.mean() / Y.var(), sum(map(len, individual))


def variations(pset):
    data = {"outputs": partial(outputs, pset=pset), "target": Y}
    mates = [partial(operators.cx_stagewise, **data), partial(operators.cx_residual, feedback=Feedback(0.5), **data)]
    mates += [operators.cx_dimension, partial(operators.cx_subtree, limits=LIMITS)]
    mutations = [partial(each, pset=pset) for each in (operators.mut_point, operators.mut_delete)]
    mutations += [
        partial(each, pset=pset, limits=LIMITS) for each in (operators.mut_insert, operators.mut_insert_dimension)
    ]
    return mates, [*mutations, operators.mut_delete_dimension]


def inputs_alone(pset):
    return creator.Theirs(creator.TheirTree([pset.mapping[name]]) for name in random.sample(pset.arguments, 2))


def evolved(pset, loop, mate, seed):
    random.seed(seed)
    mutations, toolbox = variations(pset)[1], base.Toolbox()
    toolbox.register("evaluate", evaluate, pset=pset)
    toolbox.register("mate", mate)
    toolbox.register("mutate", lambda individual: random.choice(mutations)(individual))
    population = [inputs_alone(pset) for _ in range(40)]
    if loop == "simple":
        toolbox.register("select", operators.sel_lexicase)
        return algorithms.eaSimple(population, toolbox, 0.6, 0.6, 15, verbose=False)[0]
    toolbox.register("select", operators.survive_nsga2)
    return algorithms.eaMuPlusLambda(population, toolbox, 40, 40, 0.4, 0.6, 25, verbose=False)[0]


@pytest.mark.parametrize("make_pset", [untyped, typed])
@pytest.mark.parametrize(("loop", "mate"), [("simple", 0), ("simple", 1), ("plus", 0), ("plus", 1)])
def test_deaps_loops_find_the_law_and_obey_random_seed(make_pset, loop, mate):
    pset = make_pset()
    first, again = (evolved(pset, loop, variations(pset)[0][mate], seed=0) for _ in range(2))
    assert [list(map(str, each)) for each in first] == [list(map(str, each)) for each in again]
    assert max(each.fitness.values[0] for each in first) > 1 - 1e-9
    assert all(each.fitness.values == pytest.approx(evaluate(each, pset)) for each in first)


@pytest.mark.parametrize("make_pset", [untyped, typed])
def test_children_keep_their_classes_types_and_limits(make_pset):
    pset, seen = make_pset(), set()
    random.seed(0)
    mates, mutations = variations(pset)
    parents = [inputs_alone(pset), inputs_alone(pset)]
    for _ in range(1500):
        parents = [random.choice(mutations[2:] + mutations)(each)[0] for each in random.choice(mates)(*parents)]
        for child in parents:
            assert type(child) is creator.Theirs and not child.fitness.valid
            assert 1 <= len(child) <= LIMITS.max_features
            for tree in child:
                assert type(tree) is creator.TheirTree and tree.height <= LIMITS.max_depth
                assert is_well_typed(tree, pset)
                seen.update(node.name for node in tree)
    assert seen == set(pset.mapping)


@pytest.mark.parametrize("make_pset", [untyped, typed])
def test_the_tree_operators_take_bare_trees(make_pset):
    pset, seen = make_pset(), set()
    random.seed(0)
    mutations = [partial(each, pset=pset) for each in (operators.mut_point, operators.mut_delete)]
    mutations += [partial(operators.mut_insert, pset=pset, limits=LIMITS)] * 2
    for step in range(500):
        if step % 10 == 0:
            grown = (operators.mut_insert_dimension(inputs_alone(pset), pset, LIMITS)[0] for _ in range(2))
            parents = [creator.TheirProgram(features[-1]) for features in grown]
        parents[0].fitness.values, before = (1, 1), copy.deepcopy(parents)
        children = [random.choice(mutations)(each)[0] for each in operators.cx_subtree(*parents, limits=LIMITS)]
        assert parents == before
        for child in (parents := children):
            assert type(child) is creator.TheirProgram and not child.fitness.valid
            assert child.height <= LIMITS.max_depth and is_well_typed(child, pset)
            seen.update(node.name for node in child)
    assert seen == set(pset.mapping)


def with_an_adf(name):
    main, branch = untyped(), gp.PrimitiveSet(name, 2, prefix="given")
    branch.addPrimitive(operator.sub, 2)
    main.addADF(branch)
    texts = f"{name}(ARG0, sin(ARG2))", "sub(given0, given1)"
    return [main, branch], creator.Theirs(map(gp.PrimitiveTree.from_string, texts, [main, branch], strict=True))


def test_individuals_with_adfs_are_varied_by_branch():
    psets, parent = with_an_adf("ADF0")
    random.seed(0)
    mate = operators.by_branch(operators.cx_subtree, psets)
    mutations = [operators.by_branch(each, psets) for each in (operators.mut_insert, gp.mutNodeReplacement)]
    parents, branches, before = [parent, parent], set(), copy.deepcopy(parent)
    for _ in range(60):
        parents = [random.choice(mutations)(each)[0] for each in mate(*parents)]
        for child in parents:
            assert type(child) is creator.Theirs and np.isfinite(gp.compileADF(child, psets)(*X)).all()
            branches.add(str(child[1]))
    assert len(branches) > 10 and parent == before


@pytest.mark.parametrize("name", ["ADF0", "helper"])
def test_individuals_with_adfs_are_otherwise_refused(name):
    psets, parent = with_an_adf(name)
    attempts = [partial(operators.mut_point, parent, psets[0]), partial(operators.mut_insert, parent, pset=psets)]
    attempts += [partial(operators.cx_subtree, parent, parent)] * (name == "ADF0")
    for attempt in attempts * 2:
        with pytest.raises(ValueError, match=f"ADF, '{name}'.*by_branch"):
            attempt()
        gp.compileADF(parent, psets)  # It writes into the sets.


def test_feedback_reads_their_coefficients():
    random.seed(0)
    parent = inputs_alone(untyped())
    parent.coefficients = [3, -1]
    children = [operators.mut_delete_dimension(parent, feedback=Feedback(1))[0] for _ in range(2000)]
    assert np.mean([child == parent[:1] for child in children]) == pytest.approx(0.75, abs=0.04)


def test_lexicase_follows_each_weight_and_sees_small_differences_of_large_values():
    population = [creator.Theirs() for _ in range(5)]
    for individual, gain in zip(population, (0, 1, 9, 1, 0), strict=True):
        individual.fitness.values = (1e12 + gain, 1e12 - gain)
    assert {id(each) for each in operators.sel_lexicase(population, 50)} == {id(population[2])}


def test_misuse_is_named():
    pset = untyped()
    with pytest.raises(TypeError, match="mut_insert_dimension varies a list of trees"):
        operators.mut_insert_dimension(inputs_alone(pset)[0], pset)
    with pytest.raises(TypeError, match="One parent is a single tree"):
        operators.cx_subtree(inputs_alone(pset), inputs_alone(pset)[0])
    with pytest.raises(ValueError, match="empty"):
        operators.cx_dimension(inputs_alone(pset), creator.Theirs())
    with pytest.raises(TypeError, match="Feedback"):
        operators.mut_point(inputs_alone(pset), pset, feedback=0.5)
    with pytest.raises(TypeError, match=r"random\.Random"):
        operators.mut_point(inputs_alone(pset), pset, rng=np.random.default_rng(0))
    for target, cause in ((Y[:9], "60 outputs, but the target has 9 rows"), (Y * np.nan, "finite")):
        with pytest.raises(ValueError, match=cause):
            operators.cx_residual(inputs_alone(pset), inputs_alone(pset), partial(outputs, pset=pset), target)
    for select in (operators.sel_lexicase, operators.survive_nsga2):
        with pytest.raises(ValueError, match="evaluated"):
            select([inputs_alone(pset), inputs_alone(pset)], 1)


def test_they_need_no_estimator_and_no_ray():
    script = "import sys, mgp.operators; print({'ray', 'sklearn', 'pandas', 'mgp.estimators'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"

import pickle
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from deap import gp
from scipy.special import expit
from sklearn.linear_model import lars_path

from mgp.baselines import GSGP, MRGP
from mgp.baselines.lasso import PENALTIES, fullest_on_path
from mgp.baselines.mrgp import _Evaluator, subtree_complexity
from mgp.baselines.subtrees import ALL_FUNCTIONS, Language
from mgp.problems import RegressionProblem, parity

X, NEW = np.random.default_rng(0).normal(size=(2, 50, 3))
PROBLEM = RegressionProblem(X, X[:, 0] * X[:, 1] + np.sin(X[:, 2]), names=["a", "b", "c"])
SYSTEMS = [
    GSGP(population_size=30, generations=40, crossover_rate=0.3, random_trees=50),
    MRGP(population_size=101, generations=10),
]
MEANINGS = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "sin": np.sin, "cos": np.cos, "exp": np.exp},
    "div": lambda a, b: np.divide(a, b, out=np.ones_like(a), where=b != 0),
    "log": lambda a: np.log(abs(a)),
    "sqrt": lambda a: abs(a) ** 0.5,
    **{name: lambda a, power=power: a**power for power, name in enumerate(["square", "cube", "quartic"], 2)},
    "logistic": expit,
}


def printed_outputs(program, rows):
    *lines, last = str(program).splitlines()
    exec("\n".join(lines), scope := MEANINGS | dict(zip("abc", rows.T, strict=True)))
    return eval(last, scope)


def subtrees(tree):
    return [gp.PrimitiveTree(tree[tree.searchSubtree(node)]) for node in range(len(tree))]


def fullest_by_scikit_learn(columns, target):
    """Its path is linear between knots."""
    knots, _, path = lars_path(columns, target, method="lasso")
    points = np.array([np.interp(knots[0] * PENALTIES, knots[::-1], weights[::-1]) for weights in path]).T
    return points[(abs(points) > 1e-12).sum(axis=1).argmax()], (np.diff(abs(path) > 1e-12).sum() > len(path))


@pytest.mark.parametrize("system", SYSTEMS, ids=["gsgp", "mrgp"])
def test_a_run_learns_repeats_and_predicts_what_it_prints(system):
    state, result = random.getstate(), system.run(PROBLEM, seed=1)
    assert random.getstate() == state
    for rows in (X, NEW):
        np.testing.assert_allclose(result.predict(rows), printed_outputs(result.program, rows), rtol=1e-7, atol=1e-9)
    assert result.error == pytest.approx(abs(result.predict(X) - PROBLEM.y).sum()) == result.curve[-1]
    assert result.error < 0.7 * replace(system, generations=1).run(PROBLEM, seed=1).error
    assert len(result.curve) == result.evaluations == system.population_size * system.generations
    assert str(system.run(PROBLEM, seed=1).program) == str(result.program) != str(system.run(PROBLEM, seed=2).program)
    many = np.tile(NEW, (100, 1))
    np.testing.assert_allclose(pickle.loads(pickle.dumps(result)).predict(many), np.tile(result.predict(NEW), 100))


@pytest.mark.parametrize("system", SYSTEMS, ids=["gsgp", "mrgp"])
def test_odd_problems_run_and_truth_tables_are_refused(system):
    for problem in (RegressionProblem([0.0], [1.0]), RegressionProblem(np.zeros(9), np.arange(9))):
        assert np.isfinite(system.run(problem).error)
    assert np.isfinite(replace(system, population_size=1).run(PROBLEM).error)
    with pytest.raises(ValueError, match="boolean"):
        system.run(parity(3))
    with pytest.raises(ValueError, match="crossover_rate"):
        replace(system, crossover_rate=2)


def test_gsgps_size_is_that_of_its_program_written_out():
    program = replace(SYSTEMS[0], generations=8).run(PROBLEM).program
    sizes = {}
    for line in str(program).splitlines()[:-1]:
        name, text = line.split(" = ")
        sizes[name] = sum(sizes.get(node, 1) for node in re.findall(r"[\w.]+(?:e-\d+)?|[-+*]", text))
    assert "(1 - " in str(program)
    assert program.size == sizes[str(program).splitlines()[-1]]


def test_gsgp_draws_tournaments_of_four_and_keeps_the_best():
    errors = np.random.default_rng(0).permutation(20_000) / 20_000
    births = GSGP()._births(errors, np.random.default_rng(1))
    assert (errors[births["parent"][0]], births["step"][0]) == (0, 0)
    assert errors[births["parent"]].mean() == pytest.approx(1 / 5, abs=0.005)  # The least of four uniform draws
    assert births["is_blend"].mean() == pytest.approx(0.1, abs=0.01)
    assert births["step"].mean() == pytest.approx(0.5, abs=0.01)


def test_the_lasso_path_is_scikit_learns():
    rng, paths_with_a_drop = np.random.default_rng(0), 0
    for _ in range(40):
        columns = rng.normal(size=(40, 10)) @ (np.eye(10) + rng.normal(size=(10, 10)) / 2)
        columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
        target, weights = columns @ rng.normal(size=10) + rng.normal(size=40), np.empty(10)
        expected, has_a_drop = fullest_by_scikit_learn(columns, target := target - target.mean())
        both = np.column_stack([columns, target])
        fullest_on_path(both.T @ both / 40, weights)
        np.testing.assert_allclose(weights, expected, atol=1e-7)
        paths_with_a_drop += has_a_drop
    assert paths_with_a_drop > 10


def test_mrgp_regresses_on_every_distinct_finite_subtree():
    language = Language(ALL_FUNCTIONS, PROBLEM.names)
    text = "mul(div(sin(x2), exp(mul(x0, x1))), mul(cube(mul(x0, x1)), log(sub(x1, x1))))"
    tree = gp.PrimitiveTree.from_string(text, language.pset)
    usable = ["a", "b", "c", "sin(c)", "mul(a, b)", "exp(a * b)", "cube(a * b)", "sin(c) / exp(a * b)"]
    columns = np.column_stack([printed_outputs(each, X) for each in usable])
    columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
    weights, _ = fullest_by_scikit_learn(columns, PROBLEM.y - PROBLEM.y.mean())
    model, residuals = _Evaluator(PROBLEM, language).fit(tree)
    np.testing.assert_allclose(model.predict(X), PROBLEM.y.mean() + columns @ weights, atol=1e-8)
    np.testing.assert_allclose(residuals[: len(X)], PROBLEM.y - model.predict(X), atol=1e-8)
    assert subtree_complexity(tree) == sum(map(len, subtrees(tree)))


def test_subtree_outputs_are_deaps():
    language = Language(ALL_FUNCTIONS, PROBLEM.names)
    random.seed(0)
    for _ in range(30):
        tree = gp.PrimitiveTree(gp.genHalfAndHalf(language.pset, 1, 5))
        roots, outputs = language.subtree_outputs(tree, language.columns(X))
        parts = subtrees(tree)
        assert sorted(str(parts[root]) for root in roots) == sorted(set(map(str, parts)))
        with np.errstate(all="ignore"):
            expected = [gp.compile(parts[root], language.pset)(*X.T) for root in roots]
        np.testing.assert_array_equal(outputs[:, : len(X)], expected)


def test_mrgp_keeps_to_its_depth():
    assert replace(SYSTEMS[1], max_depth=3).run(PROBLEM).program.tree.height == 3

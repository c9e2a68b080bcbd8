"""The systems on a user's primitive set, loss, steps and problem."""

import itertools
import math
import operator
import pickle
import random
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numba
import numpy as np
import pytest
import sympy
from deap import gp, tools

from mgp import Study
from mgp.baselines import CGP, GEP, GP, SIHC, CustomProblem, Evaluator, SlowEvaluationWarning
from mgp.baselines import system as system_module
from mgp.baselines.compiled_steps import random_tree, subtree_end, wanted_type
from mgp.identity import identity
from mgp.problems import RegressionProblem, parity, random_rational
from tests.baselines import sets
from tests.baselines.sets import error_in_deap, is_well_typed

SMALL = GP(
    population_size=30, generations=10, crossover_rate=0.6, mutation_rate=0.3, max_depth=4, stop_when_solved=False
)
SYSTEMS = {
    "gp": SMALL,
    "steady": replace(SMALL, scheme="steady_state", mutation="uniform", node_mutations=3),
    "eplex": replace(SMALL, selection="lexicase", elites=1),
    "afp": replace(SMALL, scheme="age_fitness"),
    "gep": GEP(population_size=30, generations=10, head_length=5),
    "cgp": CGP(nodes=12, mutation_rate=0.1, max_evaluations=300),
    "sihc": SIHC(mutation="uniform", max_depth=3, max_evaluations=300),
}
each_system = pytest.mark.parametrize("system", SYSTEMS.values(), ids=SYSTEMS)
CURVE = random_rational(1)


@each_system
@pytest.mark.parametrize("make", [sets.curve, sets.gates, sets.classifier])
def test_every_error_is_the_one_that_gp_compile_gives(system, make):
    pset, problem = make()
    system = replace(system, pset=pset)
    result, toolbox = system.run(problem, keep_population=True), system.toolbox(problem)
    scored = [(toolbox.compile(each).to_deap(), each.fitness.values[0]) for each in result.population[:12]]
    for tree, error in [(result.program.to_deap(), result.error), *scored]:
        assert is_well_typed(tree, pset) and error == pytest.approx(error_in_deap(tree, pset, problem), rel=1e-12)
    assert result.error == pytest.approx(problem.error(result.predict(problem.X)))
    assert str(result.program) == str(result.program.to_deap()) and result.program.size == len(result.program.to_deap())


def test_the_printed_program_and_its_exports_agree():
    pset, problem = sets.curve()
    program = replace(SMALL, pset=pset).run(problem, seed=2).program
    parsed = gp.compile(gp.PrimitiveTree.from_string(str(program), pset), pset)
    for function in (parsed, program.compile(), sympy.lambdify("x", program.to_sympy(), "math")):
        assert [function(x) for x in (0.3, 2.0)] == pytest.approx(program.predict([[0.3], [2.0]]))


class Verdict: ...


class Angle(float): ...


@pytest.mark.parametrize("mutation", ["subtree", "uniform"])
def test_typed_trees_use_subclasses_and_types_without_terminals_within_the_height_limit(mutation):
    pset = gp.PrimitiveSetTyped("main", [float, Angle], Verdict)
    pset.addPrimitive(operator.truth, [bool], Verdict)
    pset.addPrimitive(operator.lt, [float, float], bool)
    pset.addPrimitive(sets.choose, [bool, Angle, float], float)
    pset.addPrimitive(len, [str], float)  # Nothing makes a string.
    toolbox = replace(SMALL, pset=pset, mutation=mutation, max_height=5).toolbox(RegressionProblem([[1, 2]], [1]))
    rng, trees = random.Random(0), []
    for _ in range(100):
        first = trees[-1] if trees else toolbox.individual(rng)
        trees += [toolbox.individual(rng), *toolbox.mate(first, first, rng), *toolbox.mutate(first, rng)]
    assert all(is_well_typed(tree, pset) for tree in trees) and max(tree.height for tree in trees) == 5
    assert {node.name for tree in trees for node in tree} == set(pset.mapping) - {"len"}


@pytest.mark.parametrize("crossover", [None, gp.cxOnePoint])
def test_the_height_limit_holds_and_is_reached(crossover):
    stats = tools.Statistics(operator.attrgetter("height"))
    stats.register("max", max)
    result = replace(SMALL, max_height=3, max_depth=6, crossover=crossover).run(CURVE, stats=stats)
    assert set(result.logbook.select("max")) == {3}


@pytest.mark.parametrize("problem", [CURVE, parity(3), parity(7)], ids=repr)
@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        ("rmse", lambda output, y: np.sqrt(np.mean((output - y) ** 2))),
        ("log_loss", lambda output, y: np.mean(np.logaddexp(0, output) - output * y)),
        (lambda output, y: np.abs(output - y) ** 3, lambda output, y: np.sum(np.abs(output - y) ** 3)),
    ],
)
def test_the_built_in_functions_take_a_loss(problem, loss, expected):
    if loss == "log_loss" and problem is CURVE:
        problem = RegressionProblem(CURVE.X, CURVE.X[:, 0] > 0.3)
    result = replace(SMALL, loss=loss, selection="lexicase", generations=3).run(problem)
    assert result.error == pytest.approx(expected(result.predict(problem.X).astype(float), problem.y))


@pytest.mark.parametrize("loss", ["absolute", "mae", "squared", "mse", "rmse"])
def test_a_run_stops_at_a_solution_under_each_loss(loss):
    x = np.linspace(0.1, 1, 9)
    result = GP(pset=sets.curve()[0], loss=loss, max_depth=2).run(RegressionProblem(x, x * (x + 1)))
    assert result.success and result.evaluations < 10_000


@each_system
@pytest.mark.parametrize("budget", [7, 100])
def test_statistics_the_hall_of_fame_and_the_last_population(system, budget):
    system, seen = replace(system, max_evaluations=budget), []
    errors, sizes = tools.Statistics(lambda each: each.fitness.values[0]), tools.Statistics(len)
    stats, hall = tools.MultiStatistics(error=errors, size=sizes), tools.HallOfFame(3)
    stats.register("min", min)
    toolbox = system.toolbox(CURVE)
    evaluate = toolbox.evaluate
    result = system.run(CURVE, stats=stats, halloffame=hall, keep_population=True)
    toolbox.register("evaluate", lambda each: seen.append(evaluate(each)[0]) or (seen[-1],))
    assert system.run(CURVE, toolbox=toolbox).curve.tolist() == result.curve.tolist()  # Watching changes nothing.
    assert isinstance(result.logbook, tools.Logbook) and result.logbook.header == ["gen", "nevals", "error", "size"]
    assert set(result.logbook.chapters["error"].select("min")) <= set(seen)
    assert hall[0].fitness.values == (result.error,) and str(toolbox.compile(hall[0])) == str(result.program)
    assert all(each.fitness.values == evaluate(each) for each in [*hall, *result.population])
    if hasattr(system, "scheme"):
        assert sum(result.logbook.select("nevals")) == result.computed
        assert result.logbook.chapters["size"][-1]["min"] == min(map(len, result.population))
    if getattr(system, "scheme", "") == "generational":
        assert len(result.population) in {budget, budget % 30 + system.elites * 3}
        assert sorted(set(seen))[1] >= hall[1].fitness.values[0]


def jittered(tree):
    """Change every constant in place, which also reaches each tree that shares the node."""
    for node in tree:
        if node.name == "constant":
            node.value += random.gauss(0, 0.1)
    return (tree,)


@pytest.mark.parametrize("mutation", [partial(gp.mutEphemeral, mode="all"), jittered])
def test_python_steps_may_make_more_constants_than_there_are_symbols(mutation, monkeypatch):
    pset, problem = sets.classifier()
    monkeypatch.setattr(system_module, "MAX_SYMBOLS", 490)
    system = replace(SMALL, pset=pset, mutation=mutation, crossover=gp.cxOnePoint, n_constants=5, max_length=40)
    system = replace(system, generations=60, population_size=20, min_depth=3, crossover_rate=0.1, mutation_rate=0.9)
    result = system.run(problem, keep_population=True)
    assert result.error == error_in_deap(result.program.to_deap(), pset, problem)
    if mutation is not jittered:
        assert all(each.fitness.values == (error_in_deap(each, pset, problem),) for each in result.population)


def test_a_step_in_the_settings_gets_the_primitive_set():
    def wrap(tree, pset):
        return ([pset.mapping["add"], pset.mapping["x0"], *tree],)

    system = replace(SMALL, mutation=wrap, crossover_rate=0.0, mutation_rate=1.0, generations=3)
    assert all(str(tree).startswith("add(x0, add(x0, ") for tree in system.run(CURVE, keep_population=True).population)


@pytest.mark.parametrize("error", [KeyError, KeyboardInterrupt])
def test_what_a_python_step_raises_ends_the_compiled_loop(error):
    calls = []

    def crossover(first, second):
        calls.append(first)
        raise error("mine")

    with pytest.raises(error, match="mine"):
        replace(SMALL, crossover=crossover).run(CURVE)
    assert len(calls) == 1


@numba.njit
def regrown(tree, settings):
    """Subtree mutation, which turns faulty at a limit of 13 nodes."""
    cut = random.randrange(len(tree))
    graft = random_tree(wanted_type(tree, cut, settings), 3, settings)
    return np.concatenate((tree[:cut], graft, tree[subtree_end(tree, cut, settings) + (settings.max_length == 13) :]))


def test_a_mutation_in_numba_is_seeded_limited_and_checked():
    pset, problem = sets.classifier()
    system = replace(SMALL, pset=pset, mutation=regrown, crossover_rate=0.0, mutation_rate=1.0, max_height=4)
    first, again, other = (system.run(problem, seed, keep_population=True) for seed in (0, 0, 1))
    assert list(map(str, first.population)) == list(map(str, again.population)) != list(map(str, other.population))
    for tree in first.population:
        assert (
            tree.height <= 4
            and is_well_typed(tree, pset)
            and tree.fitness.values == (error_in_deap(tree, pset, problem),)
        )
    with pytest.raises(ValueError, match="Numba made an individual that is not valid"):
        replace(system, max_length=13).run(problem)


def test_a_selection_in_numba_picks_the_parents():
    system = replace(SMALL, crossover_rate=0.0, mutation_rate=0.0, generations=2)
    toolbox = system.toolbox(CURVE)
    toolbox.register("select", numba.njit(lambda errors, lengths, k: [errors.argmin()] * k))
    result = system.run(CURVE, toolbox=toolbox, keep_population=True)
    assert {str(tree) for tree in result.population} == {str(result.program)}


def words():
    pset = gp.PrimitiveSetTyped("words", [str], str)
    pset.addPrimitive(operator.add, [str, str], str)
    pset.addPrimitive(lambda text: text[::-1], [str], str, "reverse")
    pset.addTerminal("-", str)
    return pset


def misses(function):
    return [function(word) != f"{word}-{word[::-1]}" for word in ("ab", "tree", "")]


@pytest.mark.parametrize("name", ["gp", "eplex", "gep", "cgp", "sihc"])
def test_a_custom_problem_takes_any_values(name):
    system = replace(SYSTEMS[name], pset=words(), max_evaluations=300, stop_when_solved=True)
    result = system.run(
        CustomProblem(lambda function: abs(len(function("tree")) - 9) + np.array(misses(function)), cases=3)
    )
    assert result.error == 3 * abs(len(result.predict([["tree"]])[0]) - 9) + sum(misses(result.program.compile())) <= 3
    assert result.success == (result.error == 0) and math.isnan(result.nbrf)


def test_a_program_predicts_on_rows_that_hold_lists():
    pset = gp.PrimitiveSetTyped("lists", [list], list)
    pset.addPrimitive(sorted, [list], list)
    result = GP(pset=pset).run(CustomProblem(lambda function: function([2, 1]) != [1, 2]))
    assert result.predict([[[3, 1, 2]], [[5, 4, 6]]]).tolist() == [[1, 2, 3], [4, 5, 6]]


def test_a_set_without_arguments_runs_its_effects_in_deaps_order():
    log, pset = [], gp.PrimitiveSetTyped("effects", [], int)
    pset.addPrimitive(lambda *counts: log.append("c") or 0, [int] * 3, int, "three")
    for letter in "ab":
        pset.addPrimitive(partial(log.append, letter), [], int, letter)

    def error(value):
        wrong = sum(map(operator.ne, [*log, *"    "], "abbc", strict=False))
        log.clear()
        return wrong

    result = replace(SMALL, pset=pset, stop_when_solved=True, min_depth=0, max_depth=2).run(CustomProblem(error))
    assert result.success and error(gp.compile(result.program.to_deap(), pset)) == 0


@pytest.mark.parametrize("system", [GP(max_length=17, min_depth=1, max_depth=1), GEP(head_length=1, genes=1)])
def test_code_that_is_twice_as_long_as_its_genome(system):
    pset = gp.PrimitiveSetTyped("main", [float], float)
    pset.addPrimitive(lambda *terms: sum(terms), [float] * 16, float, "total")
    pset.addPrimitive(lambda: 2.0, [], float, "two")
    system, problem = replace(system, pset=pset, max_evaluations=1), RegressionProblem([0], [0])
    toolbox = system.toolbox(problem)
    toolbox.register("individual", lambda: [pset.mapping["total"], *[pset.mapping["two"]] * 16])
    result = system.run(problem, toolbox=toolbox)
    assert (result.error, result.predict([[0]]), len(result.program.code)) == (32, 32, 32)


def test_a_slow_set_makes_the_same_run_and_says_why():
    def run(divide):
        pset = sets.untyped(1, (operator.sub, 2), (divide, 2, "divide"), ephemeral=random.random)
        return replace(SMALL, pset=pset).run(CURVE).curve.tolist()

    with pytest.warns(SlowEvaluationWarning, match="'divide' uses str"):
        assert run(lambda a, b: sets.divide(float(str(a)), b)) == run(sets.divide)


def test_systems_and_results_pickle_and_keep_their_identity_and_seeds(tmp_path):
    pset, problem = sets.curve()
    system, state = replace(SMALL, pset=pset, loss=lambda output, y: abs(output - y).max()), random.getstate()
    described, result = identity(system), system.run(problem, 3)
    assert random.getstate() == state
    random.random()
    assert identity(system) == described == identity(replace(system, pset=sets.curve()[0])) != identity(SMALL)
    script = """
import pickle, sys
from mgp.identity import identity
system, problem, old = pickle.load(sys.stdin.buffer)
print(system.run(problem, 3).curve.tolist(), old.predict(problem.X).tolist())
"""
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps((system, problem, result)), capture_output=True
    )
    assert done.stdout.decode().strip() == f"{result.curve.tolist()} {result.predict(problem.X).tolist()}", done.stderr


def test_a_study_takes_a_custom_problem(tmp_path):
    table = Study(
        tmp_path / "words.db", {"gp": replace(SMALL, pset=words())}, {"mirror": CustomProblem(misses, 3)}, 2
    ).run()
    assert table.error.isna().all() and table.raw_error.between(0, 3).all()


def test_bad_input_names_its_cause():
    (pset, problem), (main, branch) = sets.curve(), (sets.curve()[0], gp.PrimitiveSet("helper", 1))
    main.addADF(branch)
    endless, no_flags = gp.PrimitiveSetTyped("endless", [float], int), gp.PrimitiveSetTyped("flags", [float], bool)
    endless.addPrimitive(operator.neg, [int], int)
    no_flags.addPrimitive(operator.lt, [float, float], bool)
    for attempt, message in [
        (lambda: GP(pset=main), "calls the ADF 'helper'"),
        (lambda: GP(pset=[main, branch]), "ADFs are not supported"),
        (lambda: GP(pset=pset, functions=["add"]), "either functions"),
        (lambda: GP(loss="l1"), "must be one of"),
        (lambda: GP(max_height=-1), "max_height"),
        (lambda: GP(crossover="one point"), "crossover must be a function"),
        (lambda: GP(mutation=gp.mutShrink), "mutation_rate is 0"),
        (lambda: GP(pset=pset).run(parity(2)), "takes 1 arguments, but X has 2"),
        (lambda: GP(pset=endless).run(problem), "a type lacks a terminal"),
        (lambda: GP(pset=no_flags, max_length=2).run(problem), "smallest tree has 3 nodes"),
        (lambda: CGP(pset=no_flags).run(problem), "a terminal of every type"),
        (lambda: GEP(pset=pset, linker="neg").run(problem), "linker 'neg'"),
        (lambda: GP().run(CustomProblem(len)), "needs a system with a pset"),
        (lambda: GP(pset=pset, loss="mse").run(CustomProblem(len)), "has its own error"),
        (lambda: GP(pset=pset).run(CustomProblem(lambda function: -1)), "not negative"),
        (lambda: GP(loss="log_loss").run(problem), "targets from 0 to 1"),
        (lambda: GP().run(problem, halloffame=[]), "must be a tools.HallOfFame"),
        (lambda: GP(pset=pset).run(problem, toolbox=GP().toolbox(problem)), "same settings"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            attempt()


def test_a_typed_set_may_declare_its_arguments_with_an_iterator():
    pset = gp.PrimitiveSetTyped("main", itertools.repeat(float, 2), bool, "IN")
    pset.addPrimitive(operator.lt, [float, float], bool)
    X, y = [[0, 1], [3, 2], [4, 6]], [True, False, True]
    result = GP(pset=pset, loss="wrong").run(RegressionProblem(X, y))
    assert (str(result.program), result.predict(X).tolist()) == ("lt(IN0, IN1)", y)
    assert Evaluator(pset, X, y, "wrong")(gp.PrimitiveTree.from_string("lt(IN1, IN0)", pset)) == (3,)


def test_settings_that_would_be_ignored_are_refused():
    with pytest.raises(ValueError, match="Give the pset an ephemeral"):
        GP(pset=sets.curve()[0], constant_range=(-1, 1))
    with pytest.raises(ValueError, match="stop_when_solved must be one of True, False, not 'false'"):
        GP(stop_when_solved="false")


@pytest.mark.parametrize("step", [lambda tree: tree, lambda tree, settings: (tree,)])
def test_a_step_in_numba_that_keeps_deaps_manner_is_told_its_own(step):
    with pytest.raises(TypeError, match=r"must take \(tree, settings\) and return one child's array"):
        replace(SMALL, mutation=numba.njit(step)).run(CURVE)

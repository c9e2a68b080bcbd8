"""What a run reports, for every system."""

import pickle
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import sympy
from deap import gp

from mgp.baselines import CGP, GEP, GP, SIHC, comparison_systems, paper_systems, success_rate
from mgp.baselines.functions import FORECAST_SET
from mgp.problems import BooleanProblem, RegressionProblem, majority, multiplexer, parity, random_rational
from tests.baselines.oracles import error_of, printed_output

SYSTEMS = paper_systems() | comparison_systems()
SMALL = {
    "gp": GP(population_size=30, mutation_rate=0.1),
    "gp-steady": GP(population_size=30, scheme="steady_state", selection="roulette"),
    "eplex": GP(population_size=30, selection="lexicase", elites=2),
    "afp": GP(population_size=30, scheme="age_fitness"),
    "gep": GEP(population_size=30, head_length=8),
    "gep-steady": GEP(population_size=30, head_length=8, scheme="steady_state"),
    "cgp": CGP(nodes=30, mutation_rate=0.03),
    "sihc": SIHC(max_mutations=40),
    "sihc-uniform": SIHC(mutation="uniform"),
}
CURVE = random_rational(1, points=30)  # More than one block of rows
each_kind = pytest.mark.parametrize("system", SMALL.values(), ids=SMALL)


def test_table_8_has_21_different_systems():
    systems = paper_systems().values()
    assert len(set(systems)) == 21
    assert [sum(type(system) is kind for system in systems) for kind in (GP, GEP, SIHC, CGP)] == [12, 3, 5, 1]
    assert {system.run(parity(6)).evaluations for system in (GP(), GEP(), SIHC(), CGP())} == {50_000}


@pytest.mark.parametrize("name", SYSTEMS)
@pytest.mark.parametrize("problem", [CURVE, parity(5), parity(6), multiplexer(3)], ids=repr)
def test_the_printed_program_has_the_reported_error(name, problem):
    result = replace(SYSTEMS[name], max_evaluations=2345).run(problem, seed=1)
    output = printed_output(result.program, problem)
    assert result.error == pytest.approx(error_of(output, problem), rel=1e-12)
    np.testing.assert_array_equal(result.predict(problem.X), output)
    assert result.nbrf == problem.nbrf(output)
    assert result.evaluations == len(result.curve) == 2345
    assert result.curve[-1] == result.error and (result.curve[1:] <= result.curve[:-1]).all()


@each_kind
@pytest.mark.parametrize(
    ("functions", "problem"),
    [(FORECAST_SET, CURVE), (("xor", "not_", "or_"), majority(3)), (("xor", "not_", "or_"), majority(7))],
)
def test_every_function_is_scored_as_it_is_printed(system, functions, problem):
    result = replace(system, functions=functions, max_evaluations=600).run(problem)
    assert result.error == pytest.approx(error_of(printed_output(result.program, problem), problem))


def test_predictions_match_the_search_even_where_the_last_bit_matters():
    rng = np.random.default_rng(0)
    problem = RegressionProblem(rng.uniform(40, 90, (100, 2)), rng.uniform(-1, 1, 100))
    toolbox = GP(functions=FORECAST_SET).toolbox(problem)
    tree = gp.PrimitiveTree.from_string("sin(add(mul(exp(x0), log(x1)), exp(x1)))", toolbox.pset)
    assert toolbox.evaluate(tree)[0] == pytest.approx(error_of(toolbox.compile(tree).predict(problem.X), problem))


@each_kind
def test_exports_equal_the_predictions(system):
    system = replace(system, max_evaluations=200)
    x = np.linspace(-3, 3, 12)
    program = replace(system, functions=FORECAST_SET).run(CURVE).program
    for function in gp.compile(program.to_deap(), program.alphabet.pset), sympy.lambdify("x0", program.to_sympy()):
        np.testing.assert_allclose(function(x), program.predict(x[:, None]), rtol=1e-6)
    assert len(program.to_deap()) == program.size

    problem = majority(3)
    program = system.run(problem).program
    function, expression = gp.compile(program.to_deap(), program.alphabet.pset), program.to_sympy()
    for row, output in zip(problem.X.tolist(), program.predict(problem.X), strict=True):
        assert function(*row) == function(*map(int, row)) == output
        assert bool(expression.xreplace(dict(zip(sympy.symbols("x:3"), map(sympy.S, row), strict=True)))) == output


def test_any_column_name_reaches_sympy():
    names = ["lambda", "E", "wind, in %"]
    X = np.random.default_rng(0).normal(size=(20, 3))
    result = GP(n_constants=0).run(RegressionProblem(X, X[:, 0] * X[:, 1] + X[:, 2], names=names))
    assert {symbol.name for symbol in result.program.to_sympy().free_symbols} == set(names)


@each_kind
@pytest.mark.parametrize("budget", [1, 29, 30, 31, 142])
def test_the_budget_is_exact_and_an_interpreted_run_is_the_same(system, budget):
    system = replace(system, max_evaluations=budget)
    for problem in (CURVE, parity(4)):
        toolbox, errors = system.toolbox(problem, seed=5), []

        def evaluate(individual, own=toolbox.evaluate, errors=errors):
            errors.append(own(individual)[0])
            return (errors[-1],)

        toolbox.register("evaluate", evaluate)
        interpreted, compiled = system.run(problem, 5, toolbox), system.run(problem, 5)
        assert interpreted.evaluations == compiled.evaluations == budget
        assert len(errors) == compiled.computed <= budget
        assert min(errors) == compiled.error
        assert interpreted.curve.tolist() == compiled.curve.tolist()
        assert (str(interpreted.program), interpreted.mean_length) == (str(compiled.program), compiled.mean_length)


def test_only_copies_and_unchanged_graphs_go_uncomputed():
    assert GP(population_size=20, generations=5, crossover_rate=0.0).run(CURVE).computed == 20
    assert GP(population_size=20, generations=5, crossover_rate=1.0).run(CURVE).computed == 100
    # One gene in 6,001 is drawn again, and few of the 2,000 nodes are active.
    assert CGP(mutation_rate=0, max_evaluations=1000).run(CURVE).computed < 200


@each_kind
def test_a_run_stops_at_its_first_solution(system):
    result = system.run(BooleanProblem([0, 0, 1, 0]))
    assert result.success and result.error == result.nbrf == 0
    assert np.flatnonzero(result.curve == 0).tolist() == [result.evaluations - 1]


def test_success_rate():
    results = [SIHC(max_evaluations=500).run(problem) for problem in (majority(2), parity(6), parity(7), parity(8))]
    assert success_rate(results) == 0.25


@each_kind
@pytest.mark.parametrize("functions", [None, FORECAST_SET])
def test_overflow_and_zero_divisors_never_win(system, functions):
    problem = RegressionProblem([[0, 1e300], [1e-300, -1e300], [0, 1e200], [-1e308, 0]], [1, 2, 3, 4])
    for seed in range(3):
        result = replace(system, functions=functions, max_evaluations=500).run(problem, seed)
        assert np.isfinite([*result.predict(problem.X), result.error, result.nbrf]).all()
        assert result.error == pytest.approx(problem.error(result.predict(problem.X)))


@each_kind
def test_a_run_with_no_finite_program_still_gives_one(system):
    system = replace(system, max_evaluations=70)
    toolbox = system.toolbox(CURVE)
    toolbox.register("evaluate", lambda individual: (np.nan,))
    result = system.run(CURVE, toolbox=toolbox)
    assert result.evaluations == 70
    assert result.error == pytest.approx(error_of(printed_output(result.program, CURVE), CURVE))


@pytest.mark.parametrize(("divisor", "quotient"), [(0, 6), (0.000999, 6), (-0.000999, 6), (0.001, 6000), (-2, -3)])
def test_division_returns_its_numerator_near_zero(divisor, quotient):
    toolbox = GP().toolbox(RegressionProblem([[6, divisor]], [quotient]))
    assert toolbox.evaluate(gp.PrimitiveTree.from_string("pdiv(x0, x1)", toolbox.pset)) == (0,)


@pytest.mark.parametrize("limit", [1, 2, 3, 20])
@pytest.mark.parametrize("name", ["gp", "afp", "sihc", "sihc-uniform"])
def test_the_size_limit_holds(name, limit):
    for problem in (CURVE, parity(4)):
        result = replace(SMALL[name], max_length=limit, max_evaluations=3000).run(problem)
        assert result.program.size <= limit and result.mean_length <= limit


@each_kind
@pytest.mark.parametrize("problem", [RegressionProblem([1], [2]), RegressionProblem([3, 3], [0, 0]), parity(1)])
def test_tiny_and_constant_problems(system, problem):
    result = replace(system, max_evaluations=100).run(problem)
    assert result.error == pytest.approx(error_of(printed_output(result.program, problem), problem))


@each_kind
def test_a_seed_fixes_the_run_and_global_generators_are_left_alone(system):
    system, curves = replace(system, max_evaluations=300), []
    for global_seed, seed in [(0, 7), (1, 7), (0, 8)]:
        random.seed(global_seed)
        before = pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002
        curves.append(system.run(CURVE, seed).curve.tolist())
        assert pickle.dumps((random.getstate(), np.random.get_state())) == before  # noqa: NPY002
    assert curves[0] == curves[1] != curves[2]


def test_systems_problems_and_results_load_in_a_fresh_process():
    systems = [replace(system, max_evaluations=200) for system in SMALL.values()]
    results = [system.run(CURVE) for system in systems]
    script = """
import pickle, sys
problem, systems, results = pickle.load(sys.stdin.buffer)
print([(system.run(problem).error, old.predict(problem.X).tolist()) for system, old in zip(systems, results)])
"""
    stored = pickle.dumps((CURVE, systems, results))
    printed = subprocess.run([sys.executable, "-c", script], input=stored, capture_output=True, check=True).stdout
    assert printed.decode().strip() == str([(result.error, result.predict(CURVE.X).tolist()) for result in results])


def test_a_result_holds_no_training_data():
    X = np.random.default_rng(0).normal(size=(5000, 2))
    assert len(pickle.dumps(GP(population_size=20, generations=2).run(RegressionProblem(X, X[:, 0] ** 3)))) < 5000


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: GP(mutation_rate=0.5), "sum to more than 1"),
        (lambda: GP(crossover_rate=-0.1), "crossover_rate"),
        (lambda: GEP(is_rate=float("nan")), "is_rate"),
        (lambda: GP(selection="rank"), "selection must be one of"),
        (lambda: GP(population_size=0), "population_size"),
        (lambda: GP(population_size=5, elites=5), "elites"),
        (lambda: GP(min_depth=4, max_depth=3), "max_depth"),
        (lambda: GP(functions="add"), "list of one or more names"),
        (lambda: GP(functions=["tan"]), "not 'tan'"),
        (lambda: GP(constant_range=(1, 0)), "constant_range"),
        (lambda: CGP(nodes=2.5), "nodes must be a whole number"),
        (lambda: CGP(nodes=30_000).run(CURVE), "must total less than"),
        (lambda: GP(functions=["add"]).run(parity(2)), "does not suit a boolean problem"),
        (lambda: GEP(functions=["mul"]).run(CURVE), "linker 'add' is not among"),
        (lambda: GP().run(CURVE, seed=-1), "seed"),
        (lambda: GP().run([0, 1, 1, 0]), "Expected a problem"),
        (lambda: GP().run(CURVE, toolbox=GP().toolbox(random_rational(2))), "same problem"),
        (lambda: GP().run(CURVE, toolbox=GEP().toolbox(CURVE)), "same settings"),
        (lambda: SIHC(max_evaluations=1).run(CURVE).predict([[1, 2]]), r"shape \(rows, 1\)"),
        (lambda: success_rate([]), "at least one result"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises((ValueError, TypeError), match=message):
        attempt()

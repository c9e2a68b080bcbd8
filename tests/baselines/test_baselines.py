import pickle
import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import sympy
from deap import algorithms, gp
from scipy.stats import mannwhitneyu
from sklearn.linear_model import LinearRegression

from benchmarks.baselines import stock_run
from mgp.baselines import AR, CGP, GEP, GP, SIHC, comparison_systems, paper_systems
from mgp.baselines.estimator import SystemRegressor
from mgp.baselines.functions import FORECAST_SET
from mgp.problems import RegressionProblem, multiplexer, parity, random_rational

SYSTEMS = paper_systems() | comparison_systems() | {"elementary": GP(functions=FORECAST_SET)}
CURVE = random_rational(1, points=30)


@pytest.mark.parametrize("name", SYSTEMS)
def test_budget_is_exact_and_deap_confirms_the_error(name):
    system = pickle.loads(pickle.dumps(replace(SYSTEMS[name], max_evaluations=2345)))
    for problem in [CURVE] if system.functions else [CURVE, parity(5), multiplexer(3)]:
        result = system.run(problem, seed=1)
        output = gp.compile(result.program.to_deap(), result.program.alphabet.pset)(*problem.X.T)
        assert result.evaluations == len(result.curve) == 2345
        assert result.error == result.curve[-1] == pytest.approx(np.abs(output - 1.0 * problem.y).sum())


@pytest.mark.parametrize(
    "system", [GP(population_size=30), GEP(population_size=30, scheme="steady_state"), CGP(), SIHC()]
)
def test_interpreted_run_equals_compiled(system):
    system = replace(system, max_evaluations=150)
    toolbox, before = system.toolbox(CURVE), random.getstate()
    toolbox.register("evaluate", partial(lambda evaluate, one: evaluate(one), toolbox.evaluate))
    assert system.run(CURVE, toolbox=toolbox).curve.tolist() == system.run(CURVE).curve.tolist()
    assert random.getstate() == before


@pytest.mark.parametrize(
    "system", [GEP(head_length=4, is_rate=1, ris_rate=1), CGP(nodes=9), SIHC(mutation="uniform", node_mutations=5)]
)
def test_operators_keep_genomes_valid_under_ea_simple(system):
    random.seed(0)
    toolbox = system.toolbox(CURVE)
    for one in algorithms.eaSimple(toolbox.population(20), toolbox, 0.5, 1.0, 15, verbose=False)[0]:
        assert one.fitness.values[0] == pytest.approx(CURVE.error(toolbox.compile(one).predict(CURVE.X)))


def test_stock_crossover_is_honoured():
    system = GP(population_size=30, generations=5)
    toolbox = system.toolbox(CURVE)
    toolbox.register("mate", gp.cxOnePoint)
    first, second = (system.run(CURVE, toolbox=toolbox).mean_length for _ in range(2))
    assert first == second != system.run(CURVE).mean_length


def test_best_errors_agree_with_stock_deap():
    system = GP(population_size=40, generations=6, crossover_rate=1.0)
    ours = [system.run(CURVE, seed).error for seed in range(200)]
    assert mannwhitneyu(ours, [min(stock_run(CURVE, seed, 40, 6)[0]) for seed in range(30)]).pvalue > 0.01


def test_sympy_export_equals_the_regressor():
    model = SystemRegressor(GP(generations=2), random_state=0).fit(CURVE.X, CURVE.y)
    function = sympy.lambdify("x0", model.result_.program.to_sympy())
    assert model.predict(CURVE.X) == pytest.approx(function(CURVE.X[:, 0]))


def test_ar_refits_the_useful_columns():
    X = np.random.default_rng(0).normal(size=(200, 9))
    problem = RegressionProblem(X[:, :8], 3 * X[:, 2] - X[:, 5] + 0.1 * X[:, 8])
    expected = LinearRegression().fit(X[:, [2, 5]], problem.y).predict(X[:, [2, 5]])
    assert AR(2).run(problem).predict(problem.X) == pytest.approx(expected)
    assert AR().run(problem).predict(problem.X) == pytest.approx(expected, abs=0.1)


def test_rates_above_one_are_refused():
    with pytest.raises(ValueError, match="sum to more than 1"):
        GP(mutation_rate=0.5)

"""What a study keeps of each run, and of each system's settings."""

import operator
from collections import namedtuple
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from deap import gp, tools
from pandas.testing import assert_frame_equal
from scipy.special import expit
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mgp import Study
from mgp.baselines import CGP, GP
from mgp.baselines.estimator import SystemRegressor
from mgp.problems import RegressionProblem, suite
from mgp.studies import sweep
from tests.studies.systems import PROBLEMS, Dice, Returning

SMALL_GP = GP(population_size=30, generations=4)
HARMONIC = suite("keijzer-6")


@pytest.fixture
def results(tmp_path):
    def of(systems, problems=HARMONIC, runs=1, details=True):
        (study := Study(tmp_path / "runs.db", systems, problems, runs)).compute()
        table = study.results(details=details)
        assert_frame_equal(Study.read(study.path, details)[table.columns], table)
        return table

    return of


def test_a_run_keeps_its_errors_size_program_and_curve(results):
    problem = HARMONIC["keijzer-6"]
    for run in results({"gp": SMALL_GP}, runs=2).itertuples():
        alone = SMALL_GP.run(problem, run.seed)
        assert (run.raw_error, run.size, run.program) == (alone.error, alone.program.size, str(alone.program))
        assert (run.computed, run.mean_length) == (alone.computed, alone.mean_length)
        assert run.curve.tolist() == alone.improvements.tolist()
        assert run.train_rmse == pytest.approx(root_mean_squared_error(problem.y, alone.predict(problem.X)))
        assert run.test_rmse == pytest.approx(root_mean_squared_error(problem.test.y, alone.predict(problem.test.X)))
        assert run.r2 == pytest.approx(r2_score(problem.test.y, alone.predict(problem.test.X)))


def test_a_regressor_is_scored_on_the_problems_own_test_rows(results):
    problem, wrapped = HARMONIC["keijzer-6"], make_pipeline(StandardScaler(), SystemRegressor(SMALL_GP))
    systems = {"ridge": GridSearchCV(Ridge(), {"alpha": [3]}), "gp": SystemRegressor(SMALL_GP), "wrapped": wrapped}
    table = results(systems)
    predicted = Ridge(3).fit(problem.X, problem.y).predict(problem.test.X)
    assert table.test_rmse[0] == pytest.approx(root_mean_squared_error(problem.test.y, predicted))
    assert table.best_alpha[0] == 3
    assert table.program[1] == str(SMALL_GP.run(problem, int(table.seed[1])).program)
    assert pd.isna(table.program[2])  # It is a function of the scaled inputs, not of the problem's.


def test_an_exact_fit_has_no_error_and_an_overflow_an_infinite_one(results):
    x = np.linspace(0.1, 1, 9)
    problems = {"line": RegressionProblem(x, x, test=(1000 * x, 1000 * x))}
    predictions = {"exact": lambda X: X * 3.3 / 3.3 + 1e-16, "wild": lambda X: np.where(X > 2, np.nan, X + 1)}
    table = results({name: Returning({"predict": each, "size": 1}) for name, each in predictions.items()}, problems)
    assert table[["train_rmse", "test_rmse", "r2"]].round(9).to_numpy().tolist() == [[0, 0, 1], [1, np.inf, -np.inf]]


def test_whatever_else_a_system_returns_is_kept(results):
    pset, logbook = gp.PrimitiveSet("main", 1), tools.Logbook()
    pset.addPrimitive(operator.neg, 1)
    tree = gp.PrimitiveTree.from_string("neg(ARG0)", pset)
    logbook.record(gen=0, size={"mean": np.float64(2)})
    returned = {
        **{"error": np.float32(0.5), "evaluations": 40, "program": tree, "curve": np.array([np.nan, 3, 3, 0.5])},
        **{"restarts": np.int64(2), "note": "=good", "converged": np.True_, "seed": 5},
        **{"diversity": np.arange(2), "logbook": logbook, "best": [tree], "handle": object(), "_private": 1},
    }
    systems = {"dict": Returning(returned), "tuple": Returning(namedtuple("Found", "restarts diversity")(9, 1))}
    table = results(systems, {"any": None})
    run = table.iloc[0]
    assert run[["raw_error", "size", "program", "note", "result_seed"]].tolist() == [0.5, 2, "neg(ARG0)", "=good", 5]
    assert run.curve.tolist() == [(10, np.inf), (20, 3), (40, 0.5)]
    assert (run.logbook, run.best, run.converged) == ([{"gen": 0, "size": {"gen": 0, "mean": 2}}], ["neg(ARG0)"], True)
    assert (table.restarts.tolist(), table.diversity.tolist()) == ([2, 9], [[0, 1], 1])
    assert not {"handle", "_private"} & set(table)


def test_a_run_that_returns_nothing_is_an_error(results):
    with pytest.warns(UserWarning, match="must return a dict or an object"):
        results({"forgetful": Returning(None)})


def test_the_settings_that_differ_become_columns(results):
    systems = sweep(SMALL_GP, tournament_size=np.array([2, 7]), functions=[["add"], ["add", "mul"]])
    table = results(systems | {"cgp": CGP(max_evaluations=9)}, details=False).set_index("system")
    assert table.loc["GP(tournament_size=7, functions=(add))", ["tournament_size", "functions"]].tolist() == [
        7,
        "(add)",
    ]
    assert table.tournament_size.fillna(0).tolist() == [2, 2, 7, 7, 0]
    assert not {"population_size", "program", "curve"} & set(table)


@dataclass(frozen=True)
class Stepping(Dice):
    step: object = None
    size: int = 0


def test_a_sweep_takes_regressors_classes_and_functions_as_values(results):
    systems = sweep(make_pipeline(Ridge()), ridge__alpha=[1, 2]) | sweep(
        Stepping, step=[abs, partial(round, ndigits=1)]
    )
    table = results(systems | sweep(Stepping(), size=[3]), {"curve": PROBLEMS["curve"]})
    assert table.ridge__alpha[:2].tolist() == [1, 2] and table.test_rmse[0] != table.test_rmse[1]
    assert table.step[2:4].tolist() == ["abs", "round(ndigits=1)"]
    assert table.setting_size[2:].tolist() == [0, 0, 3]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "needs a setting"),
        ({"tournament_size": 2}, "list of one or more"),
        ({"selection": "roulette"}, "list of one or more"),
        ({"tournament": [2]}, "cannot set tournament"),
        ({"tournament_size": [0]}, "at least 1"),
        ({"tournament_size": [2, 2]}, "would both be"),
    ],
)
def test_a_bad_sweep_is_named(settings, cause):
    with pytest.raises(ValueError, match=cause):
        sweep(SMALL_GP, **settings)


def test_log_odds_are_scored_as_probabilities(results):
    x, system = np.linspace(-2, 2, 20), replace(SMALL_GP, loss="log_loss")
    problem = RegressionProblem(x, x > 0, test=(x + 0.3, x > -0.3), tolerance=2)
    run = results({"gp": system}, {"sign": problem}).iloc[0]
    program = system.run(problem, seed=int(run.seed)).program
    for error, rows in ((run.train_rmse, problem), (run.test_rmse, problem.test)):
        assert error == pytest.approx(root_mean_squared_error(rows.y, expit(program.predict(rows.X))))
    assert run.success and np.abs(expit(program.predict(problem.X)) - problem.y).sum() <= 2


def test_a_sweep_of_a_partial_is_named_for_what_it_makes():
    assert sweep(partial(GP, elites=1), generations=[2]) == {"GP(generations=2)": GP(elites=1, generations=2)}

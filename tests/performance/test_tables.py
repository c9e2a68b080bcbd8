import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from mgp import Study
from mgp.baselines import paper_systems
from mgp.performance import Advisor, all_indicators, collect_scores, recorded_scores, rse, summarise
from mgp.performance.record import extend_scores
from mgp.performance.scores import read_scores
from mgp.problems import RegressionProblem, suite, varied_problems

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(1, 3, (60, 4)), RNG.normal(size=60)
SIHC = "sihc-subtree-1000"


def held_out_error(inputs, y):
    return np.sqrt(np.mean((y - cross_val_predict(LinearRegression(), inputs, y, cv=LeaveOneOut())) ** 2)) / y.std()


def test_the_landmarks_errors_are_those_of_refits_without_each_row():
    y = 100 * X[:, 0] / X[:, 2] + NOISE
    found = all_indicators(RegressionProblem(X, y))
    assert found["terms1"] == pytest.approx(held_out_error(X[:, :1] / X[:, 2:3], y), rel=1e-4)
    assert found["linear"] == pytest.approx(held_out_error(X, y), rel=0.01)
    assert found["weight_decades"] == pytest.approx(np.arcsinh(2), rel=0.01)
    plain = X[:, 0] * X[:, 1] - X[:, 2]
    assert all_indicators(RegressionProblem(X, plain))["unweighted"] < 1e-9 < 0.9 < found["unweighted"]


def test_indicators_depend_on_neither_the_order_of_rows_nor_the_test_rows():
    rng = np.random.default_rng(0)
    inputs, y, order = rng.integers(9, size=(1500, 2)), rng.normal(size=1500), rng.permutation(1500)
    shuffled = RegressionProblem(inputs[order], y[order], test=(inputs, -y))
    assert all_indicators(shuffled) == all_indicators(RegressionProblem(inputs, y))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("inputs", "y"),
    [(X * 1e80, NOISE), (X * 1e-80, NOISE), (X[:, 0] > 2, NOISE), (X, X[:, 0]), (np.tile(X, 30), NOISE > 2)],
)
def test_indicators_are_finite_on_unusual_tables(inputs, y):
    assert np.isfinite(list(all_indicators(RegressionProblem(inputs, y)).values())).all()


@pytest.mark.parametrize(
    ("inputs", "y", "cause"),
    [(X[:9], NOISE[:9], "15 rows, not 9"), (X, 0 * NOISE, "must vary"), (X * 1e200, NOISE, "must vary")],
)
def test_a_table_without_indicators_is_told_why(inputs, y, cause):
    with pytest.raises(ValueError, match=cause):
        all_indicators(RegressionProblem(inputs, y))


def test_the_shipped_advisor_predicts_tables_that_it_has_not_seen():
    problems = dict(list(varied_problems(600).items())[500:])
    advisor = Advisor.shipped(problems["table-0500"])
    measured = summarise(recorded_scores("tables"), problems).value[advisor.evidence.index]
    for system, predicted in zip(measured, advisor.model.predict(problems).T, strict=True):
        assert rse(measured[system], predicted) < 0.3


def test_a_study_gives_the_recorded_relative_errors(tmp_path):
    problems, systems = varied_problems(1), {SIHC: paper_systems()[SIHC]}
    (run,) = Study(tmp_path / "first.db", systems, problems).run().itertuples()
    problem = problems["table-0000"]
    misses = systems[SIHC].run(problem, run.seed).predict(problem.test.X) - problem.test.y
    expected = np.sqrt(np.mean(misses**2)) / problem.test.y.std()
    assert recorded_scores("tables").loc[(SIHC, "table-0000"), 0] == pytest.approx(expected, abs=1e-3)
    for runs in (1, 2):
        assert extend_scores(tmp_path / "scores.gz", Study(tmp_path / f"{runs}.db", systems, problems, runs)) == 1
    assert read_scores(tmp_path / "scores.gz").iloc[0, 0] == pytest.approx(expected, abs=1e-3)


def test_regressors_are_advised_on_by_their_test_error(tmp_path):
    systems = {"line": LinearRegression(), "through zero": LinearRegression(fit_intercept=False)}
    study = Study(tmp_path / "runs.db", systems, varied_problems(40))
    assert collect_scores(study.run(), "relative_error")[0].between(0, 1).all()
    ranking = Advisor.from_study(study).rank(study.problems["table-0001"])
    assert (ranking.index[0], ranking.columns[0]) == ("line", "relative_error")


def test_the_interval_for_kozas_quartic_on_scattered_rows_holds_an_exact_fit():
    (quartic,) = suite("koza-1").values()
    assert (Advisor.shipped(quartic).rank(quartic).low < 0.001).all()

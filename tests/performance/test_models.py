import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score

from mgp.performance import (
    IndicatorModel,
    PerformanceModel,
    ReferenceModel,
    UnfamiliarProblemWarning,
    all_indicators,
    boolean_indicators,
    excess_noise,
    kernel,
    rse,
)
from mgp.performance.paper_models import DISTANCES
from mgp.problems import (
    BooleanProblem,
    ForecastProblem,
    RegressionProblem,
    nbrf,
    parity,
    random_rational,
    rational_problem,
)
from mgp.studies.paper import boolean_problems

pytestmark = pytest.mark.filterwarnings("ignore::mgp.performance.UnfamiliarProblemWarning")

TABLES = list(boolean_problems(700).values())
MODELS = [IndicatorModel, ReferenceModel, PerformanceModel]


def chance_of_success(problems):
    return np.array([1 / (1 + np.exp(all_indicators(problem)["gates"] - 8)) for problem in problems])


def test_worked_examples_of_the_distances_and_nbrf():
    found = [distance(np.array([[1.0, 0]]), np.array([[0.0, 2]])).item() for distance in DISTANCES.values()]
    assert found == pytest.approx([2.5, 3, 0, 0, np.exp(-5), np.log(6), np.sqrt(5)])
    assert nbrf([1, 2, 3], [1, 3, 2]) == pytest.approx(np.sqrt(6))


def test_rse_is_one_minus_r2():
    actual, predicted = np.random.default_rng(0).normal(size=(2, 30))
    assert rse(actual, predicted) == pytest.approx(1 - r2_score(actual, predicted))
    with pytest.raises(ValueError, match="constant"):
        rse([1, 1], [1, 2])


def test_the_correction_recovers_the_rse_of_a_hundred_runs():
    rng = np.random.default_rng(0)
    chance = rng.uniform(size=40_000)
    runs, predicted = rng.random((len(chance), 100)) < chance[:, None], chance + rng.normal(0, 0.1, len(chance))
    few, full = runs[:, :3], rse(runs.mean(axis=1), predicted)
    assert rse(few.mean(axis=1), predicted) > full + 0.2
    corrected = rse(few.mean(axis=1), predicted, excess_noise(few.var(axis=1, ddof=1), 3))
    assert corrected == pytest.approx(full, abs=0.015)


def test_the_indicator_model_finds_and_prints_a_planted_equation():
    values = np.array([boolean_indicators(problem) for problem in TABLES[:120]])
    planted = 1.5 - 2 * values[:, 0] + 0.01 * values[:, 4]
    assert str(IndicatorModel(terms=2).fit(TABLES[:80], planted[:80])) == "P = 1.5 - 2·θ1 + 0.01·φ2"
    assert IndicatorModel().fit(TABLES[:80], planted[:80]).predict(TABLES[80:120]) == pytest.approx(planted[80:])


def test_the_reference_model_finds_a_planted_distance():
    signs = np.array([np.where(problem.y, 1, -1) for problem in TABLES[:90]])
    planted = (signs @ signs[0]) ** 2 / 100
    training = [*range(60), 0]  # The planted reference comes twice, so that every fold has it.
    model = ReferenceModel().fit([TABLES[index] for index in training], planted[training])
    assert model.distance_ == "quadratic"
    assert model.predict(TABLES[60:90]) == pytest.approx(planted[60:], abs=1e-6)


def test_the_reference_model_can_ignore_the_sign():
    curves = [random_rational(seed) for seed in range(60)]
    coded = np.array([zscore(curve.y) for curve in curves])
    planted = np.minimum(*(np.linalg.norm(coded - sign * coded[0], axis=1) for sign in (1, -1)))
    model = ReferenceModel().fit([*curves[:40], curves[0]], [*planted[:40], planted[0]])
    assert model.distance_ == "unsigned"
    assert model.predict([rational_problem(-curve.y) for curve in curves[40:]]) == pytest.approx(planted[40:], abs=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_models_take_scattered_rows_and_then_grids_too(model):
    rng, problems = np.random.default_rng(0), []
    for level in (noise := rng.uniform(0, 1.5, 60)):
        x = rng.uniform(size=rng.integers(100, 200))
        problems.append(RegressionProblem(x, np.cos(2 * np.pi * x) + level * rng.normal(size=len(x))))
    fitted = model().fit(problems[:40], noise[:40])
    assert fitted.score(problems[40:], noise[40:]) > 0.6
    even = np.linspace(0, 1, 150)
    assert fitted.predict([RegressionProblem(even, np.cos(2 * np.pi * even))]) < 0.4


@pytest.mark.parametrize("model", MODELS)
def test_models_take_series_of_unequal_lengths_with_gaps(model):
    rng, problems = np.random.default_rng(0), []
    for days in rng.integers(60, 200, 40):
        speeds = np.where(rng.random(days) < 0.05, np.nan, rng.normal(size=days))
        problems.append(ForecastProblem(pd.DataFrame({"WDSP": speeds}, pd.date_range("2020", periods=days)), lags=3))
    lengths = np.array([len(problem.y) for problem in problems])
    assert model().fit(problems[:30], lengths[:30]).score(problems[30:], lengths[30:]) > 0.5


def test_added_indicators_win_in_scikit_learns_cross_validation():
    problems = TABLES[:150]
    paper, ours = (cross_val_score(m(), problems, chance_of_success(problems)).mean() for m in MODELS[::2])
    assert 1 - ours < (1 - paper) / 2


def test_leave_one_out_predictions_match_refits(monkeypatch):
    monkeypatch.setattr(kernel, "_PENALTIES", np.array([0.05]))
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(25, 3)), rng.normal(size=25)
    fit, held_out = kernel.fit_kernel(X, y[:, None])
    gram, y_mean = kernel._similarity(X / fit.scale, X / fit.scale) + 1, y.mean()
    oracle = KernelRidge(alpha=0.05, kernel="precomputed")
    assert fit.predict(X)[:, 0] == pytest.approx(oracle.fit(gram, y - y_mean).predict(gram) + y_mean)
    assert held_out[0, 0] == pytest.approx(oracle.fit(gram[1:, 1:], y[1:] - y_mean).predict(gram[:1, 1:])[0] + y_mean)


def test_systems_lend_each_other_strength():
    chance = chance_of_success(TABLES)
    runs = (np.random.default_rng(0).random((100, 12)) < chance[:100, None]).astype(float)
    runs[60:, 0] = np.nan
    together = PerformanceModel().fit(TABLES[:100], runs).predict(TABLES[100:])[:, 0]
    alone = PerformanceModel().fit(TABLES[:60], runs[:60, 0]).predict(TABLES[100:])
    assert rse(chance[100:], together) < rse(chance[100:], alone)


def test_intervals_cover_the_truth_and_rates_stay_within_bounds():
    rng = np.random.default_rng(0)
    expected = chance_of_success(TABLES)
    chance = rng.beta(10 * expected, 10 * (1 - expected))
    runs = rng.random((len(TABLES), 10)) < chance[:, None]
    measured, noise = runs.mean(axis=1), runs.var(axis=1, ddof=1) / 10
    widths = []
    for given, truth in ((noise[:300], chance), (None, measured)):
        low, high = PerformanceModel().fit(TABLES[:300], measured[:300], given).predict_interval(TABLES[300:])
        assert low.min() == 0 and high.max() == 1
        assert 0.85 < np.mean((low <= truth[300:]) & (truth[300:] <= high)) < 0.96
        widths.append(np.mean(high - low))
    assert widths[0] < widths[1]


def test_another_regressor_sees_the_indicators_by_name():
    gates = [all_indicators(problem)["gates"] for problem in TABLES[:80]]
    model = PerformanceModel(LinearRegression()).fit(TABLES[:60], gates[:60])
    assert model.regressor_.feature_names_in_[model.regressor_.coef_.argmax()] == "gates"
    assert model.predict(TABLES[60:80]) == pytest.approx(gates[60:])


def test_an_unfamiliar_problem_draws_a_warning():
    model = PerformanceModel().fit(TABLES[:100], chance_of_success(TABLES[:100]))
    assert model.doubts(TABLES[:100]) == [""] * 100
    with pytest.warns(UnfamiliarProblemWarning, match="1 of 2 problems"):
        model.predict([TABLES[0], BooleanProblem([0] * 16)])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("problems", "performance", "cause"),
    [
        (TABLES[:9], range(9), "Too few problems"),
        ([], [], "Too few problems"),
        (TABLES[:12], [0.5] * 12, "constant"),
        ([*TABLES[:11], random_rational()], range(12), "mixed classes"),
        ([*TABLES[:11], parity(3)], range(12), "mixed classes"),
        (TABLES[:12], range(11), "12 problems need a performance each"),
        (TABLES[:12], [*range(11), np.inf], "problem 11 is inf"),
    ],
)
def test_a_bad_training_set_is_refused(model, problems, performance, cause):
    with pytest.raises(ValueError, match=cause):
        model().fit(problems, performance)


@pytest.mark.parametrize("model", MODELS)
def test_another_class_is_refused(model):
    with pytest.raises(ValueError, match="trained on truth tables of 4 inputs, and says nothing about grids"):
        model().fit(TABLES[:12], range(12)).predict([random_rational()])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", range(10, 40, 3))
def test_references_can_be_picked_among_few_problems_with_tied_distances(count):
    problems = list(boolean_problems(count).values())
    values = np.random.default_rng(0).random(count) / 9 + [abs(each.y.mean() - 0.5) for each in problems]
    assert rse(values, ReferenceModel().fit(problems, values).predict(problems)) < 1 + 1e-9

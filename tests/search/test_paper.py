import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from mgp import FeatRegressor
from mgp.search.paper import SCHEMES, VARIANTS, condition_number, mean_squared_correlation
from tests.support import standardised, table

X, y = table(400)
SMALL = {"population_size": 40, "generations": 15, "random_state": 0}


@pytest.mark.parametrize(
    "settings",
    [{"variant": name} for name in VARIANTS] + [{"scheme": name} for name in SCHEMES] + [{"softmax": True}],
    ids=str,
)
def test_every_variant_and_scheme_beats_the_linear_model(settings):
    model = FeatRegressor.from_paper(**settings, **SMALL).fit(X[:300], y[:300])
    assert model.score(X[300:], y[300:]) > LinearRegression().fit(X[:300], y[:300]).score(X[300:], y[300:]) + 0.02
    assert model.n_evaluations_ == 40 * 16


def test_the_first_individual_is_the_linear_model():
    model = FeatRegressor.from_paper(max_evaluations=1, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict(X), LinearRegression().fit(X, y).predict(X), atol=1e-8)


def test_a_stalled_search_ends():
    def configure(toolbox):
        toolbox.register("progress", lambda population: 1.0)

    assert FeatRegressor.from_paper(stall=3, configure=configure, **SMALL).fit(X, y).n_evaluations_ == 40 * 4


def test_table_5():
    methods = [FeatRegressor.from_paper(name).method for name in ("feat", "resxo", "stagexo")]
    rates = [(each.crossover_rate, each.feedback, each.feature_crossover_rate, each.softmax) for each in methods]
    assert rates == [(0.75, 0.25, 0.75, False), (0.75, 0, 0.5, False), (0.75, 0.25, 0.5, False)]


def test_entanglement_matches_numpy():
    features = np.array([standardised(each) for each in (y, X[:, 0], X[:, 3])])
    correlations = np.corrcoef(features)
    pairs = [correlations[0, 1], correlations[0, 2], correlations[1, 2]]
    assert mean_squared_correlation(correlations) == pytest.approx(np.mean(np.square(pairs)))
    assert mean_squared_correlation(np.ones((1, 1))) == 0
    assert condition_number(correlations) == pytest.approx(np.linalg.cond(features))


def test_the_choice_is_the_lowest_validation_error_on_the_archive():
    seen = {}

    def configure(toolbox):
        choose = toolbox.choose
        toolbox.register("choose", lambda front: seen.update(front=front, chosen=choose(front)) or seen["chosen"])

    FeatRegressor.from_paper(configure=configure, **SMALL).fit(X, y)
    errors, complexities = np.array([each.fitness.values for each in seen["front"][1:]]).T
    assert (np.diff(errors) < 0).all()
    assert (np.diff(complexities) > 0).all()
    assert seen["chosen"].fit.validation_error == min(each.fit.validation_error for each in seen["front"])


@pytest.mark.parametrize("seed", range(4))
def test_noisy_rows_that_repeat_are_validated_as_separate_observations(seed):
    rng = np.random.default_rng(seed)
    coarse = rng.integers(2, size=(800, 3)).astype(float)
    survived = (rng.random(800) < 0.2 + 0.5 * coarse[:, 0]).astype(float)
    model = FeatRegressor.from_paper(population_size=20, generations=2, random_state=seed).fit(coarse, survived)
    assert model.score(coarse, survived) > LinearRegression().fit(coarse, survived).score(coarse, survived) - 0.02

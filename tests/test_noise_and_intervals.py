"""The default search under each kind of noise, and what it says of its own error."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.utils.class_weight import compute_sample_weight

from mgp import FeatClassifier, FeatRegressor, Formula, load

SEEDS = range(3)


def fit(X, y, seed=0, **settings):
    return FeatRegressor(random_state=seed, **{"effort": 0.15} | settings).fit(X, y)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mistyped_value_is_set_aside_and_leaves_no_spike(seed):
    days = np.linspace(0, 250, 52)[:, None]
    y = 81 + 103 * np.exp(-days[:, 0] / 204) + np.random.default_rng(seed).normal(0, 0.9, 52)
    y[19] *= 10
    model, grid = fit(days, y, seed), np.linspace(0, 250, 5000)
    assert (model.noise_, model.outliers_.tolist()) == ("robust", [19])
    assert np.abs(model.predict(grid[:, None]) - 81 - 103 * np.exp(-grid / 204)).max() < 2.5


@pytest.mark.parametrize("noise", ["robust", "auto"])
def test_a_row_of_little_weight_may_scatter_without_being_an_outlier(noise):
    rng = np.random.default_rng(0)
    x, spread = rng.uniform(0, 10, (200, 1)), np.where(np.arange(200) < 20, 20, 1)
    y = 3 * x[:, 0] + rng.normal(0, spread) + 1000 * (np.arange(200) == 50) * (noise == "robust")
    model = FeatRegressor(noise=noise, max_evaluations=300, random_state=0).fit(x, y, sample_weight=1 / spread**2)
    assert (model.noise_, model.outliers_.tolist()) == (("robust", [50]) if noise == "robust" else ("normal", []))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_target_over_several_decades_is_right_at_each(seed):
    rng = np.random.default_rng(seed)
    body = np.exp(rng.normal(1, 3, (70, 1)))
    model = fit(body, 10 * body[:, 0] ** 0.75 * rng.gamma(5, 1 / 5, 70), seed)
    assert model.noise_ == "relative"
    assert np.abs(np.log(model.predict(body) / (10 * body[:, 0] ** 0.75))).max() < 0.7


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_are_never_predicted_below_zero(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 3, (2200, 2))
    model = fit(X[:200], rng.poisson(np.exp(1.5 * X[:200, 0] - X[:200, 1])), seed)
    assert model.noise_ == "poisson"
    assert model.predict(X).min() >= 0 and model.predict_interval(X).min() >= 0


@pytest.mark.parametrize("seed", SEEDS)
def test_amounts_with_additive_noise_are_not_either(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 1, (3000, 4))
    y = np.maximum(X @ [9, 7, 5, 3] - 5 + rng.normal(0, 1.5, 3000), 0)
    assert fit(X[:100], y[:100], seed).predict(X).min() >= 0


@pytest.mark.parametrize("seed", SEEDS)
def test_plain_normal_noise_is_called_normal(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(1, 4, (200, 2))
    model = fit(X, 10 + X[:, 0] * X[:, 1] + rng.normal(0, 0.5, 200), seed)
    assert (model.noise_, len(model.outliers_)) == ("normal", 0)


@pytest.mark.parametrize("noise", ["normal", "relative", "poisson", "robust"])
@pytest.mark.parametrize("make", [FeatRegressor, FeatRegressor.from_paper])
def test_a_stated_noise_model_is_used_and_saved(make, noise, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 3, (150, 2))
    y = rng.poisson(np.exp(1 + X[:, 0] + X[:, 1] / 2))
    model = make(noise=noise, max_evaluations=300, population_size=30, random_state=0).fit(X, y)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.noise_ == model.noise_ == noise
    assert loaded.score(X, y) > 0.85
    pd.testing.assert_frame_equal(loaded.constants_, model.constants_)
    np.testing.assert_array_equal(loaded.select(1).predict_interval(X), model.select(1).predict_interval(X))


@pytest.mark.parametrize(
    ("noise", "sigma", "cause"),
    [
        ("relative", None, "never zero"),
        ("poisson", None, "never negative"),
        ("poisson", 1.0, "only one"),
        ("auto", 0.0, "above zero"),
    ],
)
def test_a_noise_model_that_cannot_hold_is_refused(noise, sigma, cause):
    with pytest.raises(ValueError, match=cause):
        FeatRegressor(noise=noise).fit(np.arange(9.0)[:, None], np.arange(9.0) - 2, sigma=sigma)


def test_known_error_bars_set_the_weights_and_the_errors():
    rng = np.random.default_rng(0)
    x, sigma = rng.uniform(1, 9, 200), rng.choice([0.1, 5], 200)
    y = 2.3456 * x - 17.89 + rng.normal(0, sigma)
    model = FeatRegressor(effort=0.1, random_state=0).fit(x[:, None], y, sigma=sigma)
    values, covariance = np.polyfit(x, y, 1, w=1 / sigma, cov="unscaled")
    np.testing.assert_allclose(model.predict(x[:, None]), np.polyval(values, x), atol=0.02)
    assert model.constants_.error.iloc[0] == pytest.approx(np.sqrt(covariance[0, 0]), rel=0.1)
    low, high = model.predict_interval(x[:, None], sigma=sigma).T
    assert 0.85 < np.mean((low < y) & (y < high)) < 0.95


@pytest.mark.parametrize("seed", SEEDS)
def test_intervals_hold_new_rows_and_widen_with_the_noise(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (4600, 5))
    y = 3 * np.sin(2 * X[:, 0]) + X[:, 1] + rng.normal(0, 0.2 + 0.3 * (X[:, 1] + 2))
    low, high = fit(X[:600], y[:600], seed).predict_interval(X[600:]).T
    inside, is_noisy = (low < y[600:]) & (y[600:] < high), X[600:, 1] > 0
    assert 0.86 < inside[is_noisy].mean() < 0.95 and 0.86 < inside[~is_noisy].mean() < 0.95
    assert (high - low)[is_noisy].mean() > 1.7 * (high - low)[~is_noisy].mean()


def test_intervals_allow_for_the_search_on_a_small_wide_table():
    shares = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(1060, 12))
        y = X[:, 0] * X[:, 1] + np.abs(X[:, 2]) + X[:, 3] / 2 + rng.normal(0, 0.5, 1060)
        low, high = fit(X[:60], y[:60], seed).predict_interval(X[60:]).T
        shares.append(np.mean((low < y[60:]) & (y[60:] < high)))
    assert 0.86 < np.mean(shares) < 0.96


def test_searched_constants_say_what_was_done_to_them_and_have_no_p_values():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 30))
    rounded, shrunk = fit(X[:, :1], 2 * X[:, 0] + 1).constants_, fit(X, X.sum(axis=1) + rng.normal(0, 3, 60)).constants_
    assert rounded.value.tolist() == [2, 1] and set(rounded.note) == {"rounded"}
    assert "shrunk" in set(shrunk.note)
    assert shrunk.columns.tolist() == ["value", "error", "low", "high", "note"]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_difference_of_two_timestamps(seed):
    rng = np.random.default_rng(seed)
    start, minutes = 1.7e9 + rng.uniform(0, 3e7, 400).round(), rng.uniform(1, 60, 400)
    X, y = np.column_stack([start, start + 60 * minutes]), minutes + rng.normal(0, 0.5, 400)
    assert fit(X[:200], y[:200], seed).score(X[200:], y[200:]) > 0.998


@pytest.mark.parametrize("seed", SEEDS)
def test_the_few_rows_with_gaps_are_not_memorised(seed):
    a, b = np.random.default_rng(seed).uniform(1, 5, (2, 100))
    model = fit(np.column_stack([np.where(np.arange(100) % 10, a, np.nan), b]), a**2 * b, seed, effort=0.4)
    grid = np.linspace(1, 5, 200)
    ratios = model.predict(np.column_stack([np.nan * grid, grid])) / (31 / 3 * grid)
    assert 0.5 < ratios.min() < ratios.max() < 1.6


def test_no_term_on_the_front_singles_out_a_handful_of_rows():
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((200, 4)) < [0.5, 0.5, 0.15, 0.15])
    X[:, 3] *= (X[:, 2] == 0) | (np.cumsum(X[:, 2] * X[:, 3]) <= 3)
    for formula in fit(X, X[:, 0] + 3 * X[:, 2] * X[:, 3] + rng.normal(0, 0.5, 200), noise="normal").front_[1:]:
        assert min((values != np.median(values)).sum() for values in formula.transform(X).T) > 5


@pytest.mark.parametrize(
    ("text", "low", "high", "noise"),
    [("212.7*x/(0.0641 + x)", 0.02, 1.1, 11), ("49 - 11*cos(2*pi*x)", 1920, 1940, 2.5)],
)
def test_a_seed_reaches_the_front_at_least_as_good_as_it_was_typed(text, low, high, noise):
    X, typed = pd.DataFrame({"x": np.linspace(low, high, 100)}), Formula.parse(text)
    y = typed.predict(X) + np.random.default_rng(0).normal(0, noise, 100)
    members = [each for each in fit(X, y, seed_formulas=[text]).front_ if each.size <= typed.size]
    assert max(each.score(X, y) for each in members) >= typed.score(X, y)


@pytest.mark.parametrize("seed", SEEDS)
def test_class_balancing_weights_do_not_make_a_few_rows_pass_for_many(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(22000, 5))
    y = rng.random(22000) < 1 / (1 + np.exp(6 - 1.5 * X[:, 0] - X[:, 1]))
    weights = compute_sample_weight("balanced", y[:2000])
    ours, peer = (
        roc_auc_score(y[2000:], model.fit(X[:2000], y[:2000], weights).predict_proba(X[2000:])[:, 1])
        for model in (FeatClassifier(effort=0.15, random_state=seed), LogisticRegression())
    )
    assert ours > peer - 0.03


def test_many_classes_are_fitted_on_all_the_rows():
    rng = np.random.default_rng(0)
    y = rng.integers(30, size=6000)
    X = 3 * rng.normal(size=(30, 3))[y] + rng.normal(size=(6000, 3))
    ours, peer = FeatClassifier(effort=0.005, random_state=0), LogisticRegression(max_iter=1000, tol=1e-3)
    assert (
        ours.fit(X[:5000], y[:5000]).score(X[5000:], y[5000:])
        > peer.fit(X[:5000], y[:5000]).score(X[5000:], y[5000:]) - 0.01
    )


def test_a_loaded_model_does_not_silently_start_again(tmp_path):
    X = np.random.default_rng(0).normal(size=(50, 2))
    FeatRegressor(warm_start=True, max_evaluations=50).fit(X, np.sin(X[:, 0])).save(tmp_path / "model.json")
    with pytest.raises(ValueError, match="no search to continue"):
        load(tmp_path / "model.json").fit(X, np.sin(X[:, 0]))


@pytest.mark.parametrize("seed", SEEDS)
def test_five_rows_are_not_interpolated(seed):
    model = fit(np.arange(1.0, 6)[:, None], [2.1, 3.9, 6.2, 7.8, 10.1], seed)
    assert len(model.constants_) <= 2
    assert np.ptp(model.predict_interval([[3.0]])) > 0.3


@pytest.mark.parametrize("y", [np.full(12, 5), 2 ** np.arange(12)], ids=["constant", "exact"])
def test_whole_numbers_with_no_scatter_get_no_poisson_errors(y):
    table = fit(np.arange(12.0)[:, None], y).constants_
    assert (table.error < 1e-6).all()


def test_an_interval_is_never_narrower_than_the_error_bar_given_for_it():
    x = np.linspace(1, 10, 40)[:, None]
    model = FeatRegressor(effort=0.03, random_state=0).fit(
        x, 2 * x[:, 0] + np.random.default_rng(0).normal(size=40), sigma=10
    )
    assert np.ptp(model.predict_interval([[5.0]], sigma=1)) > 3

"""A stated formula, against SciPy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.optimize import curve_fit, minimize
from sklearn.utils.estimator_checks import parametrize_with_checks

from mgp import FormulaRegressor, InputWarning, load
from mgp.model.report import report

RNG = np.random.default_rng(0)
X = pd.DataFrame({"conc": RNG.uniform(0.02, 1.1, 80), "temperature": RNG.uniform(10, 30, 80)})
RATE = pd.Series(200 * X.conc / (0.06 + X.conc) + RNG.normal(0, 8, 80), name="rate")
DESIGN = sm.add_constant(X.to_numpy())
SATURATION, LINE, LOG_LINE = "Vm*conc/(K + conc)", "a + b*conc + c*temperature", "exp(a + b*conc + c*temperature)"


def assert_constants(model, values, errors, rtol=1e-5):
    np.testing.assert_allclose(model.constants_.value, values, rtol=rtol)
    np.testing.assert_allclose(model.constants_.error, errors, rtol=100 * rtol)


@parametrize_with_checks([FormulaRegressor("a*x0 + b")])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("start", [None, {"K": 0.1}, {"Vm": 1e5, "K": 50}])
@pytest.mark.parametrize("sigma", [None, 3 + 10 * X.conc])
def test_constants_and_errors_equal_curve_fits(start, sigma):
    values, covariance = curve_fit(
        lambda x, Vm, K: Vm * x / (K + x), X.conc, RATE, [200, 0.1], sigma, sigma is not None
    )
    assert_constants(
        FormulaRegressor(SATURATION, start=start).fit(X, RATE, sigma=sigma), values, np.sqrt(covariance.diagonal())
    )


def test_a_weighted_line_has_statsmodels_limits_and_p_values():
    weights = 1 / (1 + X.conc)
    table, peer = (
        FormulaRegressor(LINE).fit(X, RATE, weights).constants_,
        sm.WLS(RATE.to_numpy(), DESIGN, weights).fit(),
    )
    np.testing.assert_allclose(table[["low", "high"]], peer.conf_int(), rtol=1e-7)
    np.testing.assert_allclose(table.p_value, peer.pvalues, rtol=1e-5)


def test_prediction_intervals_equal_statsmodels():
    expected = sm.OLS(RATE.to_numpy(), DESIGN).fit().get_prediction(DESIGN).conf_int(obs=True, alpha=0.2)
    np.testing.assert_allclose(FormulaRegressor(LINE).fit(X, RATE).predict_interval(X, 0.8), expected, rtol=1e-7)


@pytest.mark.parametrize("kind", ["poisson", "overdispersed", "relative"])
def test_counts_and_relative_noise_equal_statsmodels_glm(kind):
    rng, mean = np.random.default_rng(1), np.exp(DESIGN @ [-1, 2, 0.05])
    scattered = mean * rng.gamma(2, 1 / 2, 80)
    y = {"poisson": rng.poisson(mean), "overdispersed": rng.poisson(scattered), "relative": scattered}[kind]
    family = (sm.families.Gamma if kind == "relative" else sm.families.Poisson)(sm.families.links.Log())
    peer = sm.GLM(y, DESIGN, family).fit(scale=None if kind == "poisson" else "X2", tol=1e-13)
    model = FormulaRegressor(LOG_LINE, noise="relative" if kind == "relative" else "poisson").fit(X, y)
    assert_constants(model, peer.params, peer.bse)
    low, high = model.predict_interval(X).T
    assert low.min() >= 0
    assert 0.85 <= np.mean((low <= y) & (y <= high)) <= 0.99


def test_a_robust_fit_has_the_greatest_t_likelihood_and_lists_its_outliers():
    y = RATE.mask(X.index == 7, 10 * RATE).mask(X.index == 30, 0)

    def loss(constants):
        Vm, K, scale = np.exp(constants)
        return -stats.t.logpdf(y, 4, Vm * X.conc / (K + X.conc), scale).sum()

    peer = minimize(loss, np.log([200, 0.06, 8]), method="Nelder-Mead", options={"xatol": 1e-9, "fatol": 1e-12})
    model = FormulaRegressor(SATURATION, noise="robust").fit(X, y)
    np.testing.assert_allclose(model.constants_.value, np.exp(peer.x[:2]), rtol=1e-5)
    np.testing.assert_allclose(
        model.constants_.error, FormulaRegressor(SATURATION).fit(X, RATE).constants_.error, rtol=0.25
    )
    assert model.outliers_.tolist() == [7, 30]


def test_constants_by_group_equal_curve_fits_and_survive_saving(tmp_path):
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({"Subject": np.repeat([10, 2, 1], 8), "t": np.tile(np.arange(8.0), 3)})
    place = frame.Subject.map({1: 0, 2: 1, 10: 2})

    def decay(t, *constants):
        return np.take(constants, place) * np.exp(-constants[3] * t)

    y = decay(frame.t, 5, 7, 9, 0.4) + rng.normal(0, 0.1, 24)
    values, covariance = curve_fit(decay, frame.t, y, [5, 7, 9, 0.4])
    model = FormulaRegressor("A[Subject]*exp(-k*t)", bounds={"A": (0, None)}, start={"A[2]": 7}).fit(frame, y)
    assert model.constants_.index.tolist() == ["A[1]", "A[2]", "A[10]", "k"]
    assert_constants(model, values, np.sqrt(covariance.diagonal()))
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.constants_, model.constants_)
    np.testing.assert_array_equal(loaded.predict_interval(frame), model.predict_interval(frame))
    np.testing.assert_allclose(loaded.fit(frame, y).predict(frame), decay(frame.t, *values), rtol=1e-6)
    assert "Subject" in report(loaded, frame, y)


@pytest.mark.parametrize(
    ("formula", "truth"),
    [
        ("h*exp(-(x - m)^2/(2*w^2)) + b", {"h": 40, "m": 1530, "w": 12, "b": 3}),
        ("top/(1 + exp(-r*(x - mid)))", {"top": 2e-9, "r": 0.05, "mid": 1540}),
        ("a*sin(2*pi*(x - 1400)/p) + b", {"a": 3, "p": 71, "b": 10}),
        ("a*exp(-(x - 1400)/u) + b*exp(-(x - 1400)/v)", {"a": 5, "u": 10, "b": 2, "v": 90}),
        ("a*atan((x - m)/w) + b*cosh(x/1000)", {"a": 2, "m": 1480, "w": 15, "b": 1}),
    ],
)
def test_no_start_is_needed(formula, truth):
    frame = pd.DataFrame({"x": np.linspace(1400, 1700, 120)})
    exact = FormulaRegressor(formula.replace("pi", str(np.pi)), start=truth)
    y = eval(formula.replace("^", "**"), vars(np) | {"atan": np.arctan, "x": frame.x} | truth)
    y = y + 0.01 * y.std() * np.random.default_rng(0).normal(size=120)
    found = FormulaRegressor(formula).fit(frame, y)
    assert found.formula_.training_error == pytest.approx(exact.fit(frame, y).formula_.training_error, rel=1e-6, abs=0)


def test_the_formula_keeps_the_shape_that_was_typed_and_exports_it():
    model = FormulaRegressor("top*(1 - exp(-k*conc))").fit(X, RATE)
    top, k = model.constants_.value
    assert model.formula_.with_names() == "top*(1 - exp(-k*conc))"
    assert model.to_text() == f"rate = {top:.4g}*(1 - exp(-{k:.4g}*conc))"
    exec(model.to_numpy(), namespace := {})
    np.testing.assert_allclose(namespace["predict"](X), top * (1 - np.exp(-k * X.conc)), rtol=1e-12)


def test_a_constant_at_its_bound_has_no_error():
    table = FormulaRegressor(SATURATION, bounds={"K": (0.1, None)}).fit(X, RATE).constants_
    assert pytest.approx(0.1) == table.value.K
    assert table.note.K == "at its bound"
    assert np.isnan(table.error.K)


def test_constants_that_cannot_be_told_apart_are_named():
    with pytest.warns(UserWarning, match="cannot tell 'a', 'b' apart"):
        table = FormulaRegressor("a*b*conc + c").fit(X, RATE).constants_
    assert table.error.isna().tolist() == [True, True, False]
    assert table.error.c == pytest.approx(FormulaRegressor("a*conc + c").fit(X, RATE).constants_.error.c)


def test_there_is_no_p_value_for_a_constant_whose_zero_hides_another():
    assert FormulaRegressor("A*exp(k*conc)").fit(X, RATE).constants_.p_value.isna().tolist() == [True, False]


def test_rows_with_a_gap_are_left_out_and_not_filled_in():
    with pytest.warns(InputWarning, match="leaves out 1 row"):
        model = FormulaRegressor(SATURATION).fit(X.assign(conc=X.conc.mask(X.index == 0)), RATE)
    np.testing.assert_allclose(
        model.constants_.value, FormulaRegressor(SATURATION).fit(X[1:], RATE[1:]).constants_.value
    )


@pytest.mark.parametrize(
    ("formula", "settings", "cause"),
    [
        ("Vm*Conc/(K + conc)", {}, "Did you mean 'conc'"),
        ("Vm*cocn/(K + conc)", {}, "Did you mean 'conc'"),
        ("a*conc + b*temp", {}, "Did you mean 'temperature'"),
        ("a*conc + b*tempreature", {}, "Did you mean 'temperature'"),
        ("a*x + b", {}, "none of the columns"),
        ("rate - a*conc", {}, "names the target"),
        ("V[Subject]*conc", {}, "no column 'Subject'"),
        ("rate = a*conc", {}, "right-hand side"),
        ("a*e^(-k*conc)", {}, "Write exp"),
        ("a*conc +", {}, "cannot be read"),
        ("a*log(conc - 0.5)", {}, "finite value on every row"),
        (SATURATION, {"start": {"Km": 1}}, "names 'Km'"),
        (SATURATION, {"start": {"K": -1}, "bounds": {"K": (0, None)}}, "outside its bounds"),
        (SATURATION, {"bounds": {"K": (1, 0)}}, "lower bound"),
        (SATURATION, {"bounds": {"K": 1}}, "pairs"),
        (SATURATION, {"noise": "auto"}, "noise must be one of"),
    ],
)
def test_slips_are_named(formula, settings, cause):
    with pytest.raises(ValueError, match=cause):
        FormulaRegressor(formula, **settings).fit(X, RATE)


def test_a_constant_may_be_named_after_a_column():
    model = FormulaRegressor("a*conc/(conc50 + conc) + temp", start={"temp": 0}).fit(X, RATE)
    assert model.constants_.index.tolist() == ["a", "conc50", "temp"]


def test_as_many_constants_as_rows_need_known_error_bars():
    with pytest.raises(ValueError, match="need 3 rows"):
        FormulaRegressor(SATURATION).fit(X[:2], RATE[:2])
    assert FormulaRegressor("a*conc + b").fit(X[:2], RATE[:2], sigma=1.0).constants_.error.min() > 0.5


def test_a_row_that_is_left_out_takes_its_error_bar_with_it():
    sigma = np.r_[0.01, np.full(79, 8.0)]
    with pytest.warns(InputWarning):
        model = FormulaRegressor(SATURATION).fit(X.assign(conc=X.conc.mask(X.index == 0)), RATE, sigma=sigma)
    np.testing.assert_allclose(
        model.constants_.error, FormulaRegressor(SATURATION).fit(X[1:], RATE[1:], sigma=8).constants_.error
    )


def test_amounts_under_poisson_noise_get_intervals_in_their_own_units():
    y = np.random.default_rng(0).poisson(50 * X.conc + 5) / 1000
    low, high = FormulaRegressor("a*conc + b", noise="poisson").fit(X, y).predict_interval(X).T
    assert 0.82 < np.mean((low < y) & (y < high)) < 0.98


def test_groups_whose_peaks_lie_far_apart_need_no_start():
    frame = pd.DataFrame({"x": np.tile(np.linspace(0, 100, 60), 2), "g": np.repeat(["a", "b"], 60)})
    y = 5 * np.exp(-((frame.x - np.repeat([20, 80], 60)) ** 2) / 18) + np.random.default_rng(0).normal(0, 0.1, 120)
    values = FormulaRegressor("A*exp(-(x - m[g])^2/w)").fit(frame, y).constants_.value
    np.testing.assert_allclose(values, [5, 20, 80, 18], rtol=0.05)


def test_a_tiny_constant_is_not_at_its_bound_of_zero():
    tiny, plain = (FormulaRegressor(SATURATION, bounds={"K": (0, None)}).fit(X * unit, RATE) for unit in (1e-10, 1))
    assert pytest.approx(1e-10 * plain.constants_.error.K, rel=1e-3, abs=0) == tiny.constants_.error.K


def test_an_interval_holds_the_error_of_the_mean_however_many_constants_there_are():
    frame = pd.DataFrame({"g": np.r_[np.arange(160), np.arange(40)]})
    model = FormulaRegressor("a[g]").fit(frame, np.random.default_rng(0).normal(size=200))
    twice, once = np.diff(model.predict_interval(frame.iloc[[0, 100]]))[:, 0]
    assert once / twice == pytest.approx(np.sqrt(2 / 1.5))

"""The float64 fitter and its parts, each against a second method."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

from mgp.model.fitter import curvature, fit_constants, free_constants
from mgp.model.glm import Column, fit_linear
from mgp.noise.classes import Bernoulli, Multinomial
from mgp.noise.regression import Normal, Poisson, Relative
from mgp.program import literal
from mgp.program.constants import constants_in, filled_in, linear_constants, template_of, with_values
from mgp.program.derivatives import linearised
from mgp.program.expression import FUNCTIONS, Constant, Variable, evaluate
from mgp.program.parsing import parse
from mgp.rows import Rows

RNG = np.random.default_rng(0)
INPUTS = RNG.uniform(0.1, 0.9, (2, 120))
NAMES = {"x": Variable(0), "z": Variable(1), "a": Constant("a", 0.7), "b": Constant("b", 0.3), "c": Constant("c", 2.0)}


def rows_of(*targets, weights=None):
    return Rows(INPUTS, np.array(targets, float), np.ones(120) if weights is None else weights, np.ones(120))


def fitted(rows, noise, ridge=0.0, signs=()):
    return fit_linear([Column.of(Variable(each), rows) for each in range(2)], [ridge] * 2, rows, noise, signs)


@pytest.mark.parametrize(
    "text",
    [f"c*{name}(a*x{', b + z' if name in ('max', 'pow') else ' - b' * (name != 'log')})" for name in FUNCTIONS]
    + ["a*x/(b + a*z)**2.5", "(a + x)*(b + z)*(c - x)"],
)
def test_slopes_equal_finite_differences(text):
    template = parse(text, NAMES, literal)
    value, slopes = linearised(template, INPUTS, {}, constants_in(template), 120)
    np.testing.assert_allclose(value, evaluate(filled_in(template), INPUTS))
    for slope, (name, each) in zip(slopes, constants_in(template).items(), strict=True):
        above, below = (evaluate(with_values(template, {name: each.value + step}), INPUTS) for step in (1e-7, -1e-7))
        np.testing.assert_allclose(slope, (above - below) / 2e-7, rtol=1e-5, atol=1e-7)


def test_a_template_names_the_numbers_that_are_not_part_of_the_shape():
    expression = parse("2.5*x**1.7*z**0.5 - exp(-3*x) + max(z, 0.4) + 7", NAMES)
    template = template_of(expression)
    assert sorted(free_constants(template).values()) == [-3, 0.4, 1.7, 2.5, 7]
    np.testing.assert_allclose(evaluate(filled_in(template), INPUTS), evaluate(expression, INPUTS))


@pytest.mark.parametrize(
    ("text", "linear"), [("a*x + b*exp(c*x)", "ab"), ("a*b*x + c", "ac"), ("(a + x)/(b + z)", "a")]
)
def test_linear_constants(text, linear):
    assert linear_constants(parse(text, NAMES, literal)) == list(linear)


def test_a_fixed_constant_stays_and_tiny_ones_are_fitted_to_the_last_digits():
    names = NAMES | {"a": Constant("a", 5e-34), "c": Constant("c", 2.0, fixed=True)}
    rows = rows_of(6.626e-34 * np.exp(0.8 * INPUTS[0]) * 2)
    fit = fit_constants(parse("a*c*exp(b*x)", names, literal), rows, Normal.of(rows.targets, rows.shares))
    np.testing.assert_allclose([each.value for each in constants_in(fit.template).values()], [6.626e-34, 2, 0.8], 1e-12)


def test_leaving_a_row_out_equals_refitting_without_it():
    y, weights = INPUTS[0] + RNG.normal(size=120), RNG.uniform(0.5, 2, 120)
    rows = rows_of(y, weights=weights)
    fit = fitted(rows, Normal())
    others = [np.arange(120) != row for row in range(120)]
    refits = [
        LinearRegression().fit(INPUTS.T[kept], y[kept], weights[kept]).predict(INPUTS.T[~kept])[0] for kept in others
    ]
    np.testing.assert_allclose(((y - fit.mean) / (1 - fit.leverage))[0], y - refits, rtol=1e-8)
    general = fit_constants(parse("a*x + b*z + c", NAMES, literal), rows, Normal())
    np.testing.assert_allclose(curvature(general, rows, list("abc")).leverage, fit.leverage[0])


def test_a_row_that_has_a_constant_to_itself_does_not_count_as_predicted():
    y, leverage = np.array([[1.0, -1, 1, 0]]), np.array([[0.3, 0.3, 0.3, 1 - 1e-6]])
    assert Normal().left_out(y, 0 * y, leverage, np.full(4, 0.25))[-1] > 1e5


def test_a_ridge_is_scikit_learns_on_standardised_columns():
    y, standardised = INPUTS[0] + RNG.normal(size=120), (INPUTS.T - INPUTS.mean(1)) / INPUTS.std(1)
    expected = Ridge(0.3 * 120).fit(standardised, y).predict(standardised)
    (expression,) = fitted(rows_of(y), Normal(5.0), 0.3).expressions(rows_of(y))
    np.testing.assert_allclose(evaluate(expression, INPUTS), expected)


def test_a_coefficient_keeps_its_sign():
    y = INPUTS[0] - INPUTS[1]
    expected = LinearRegression(positive=True).fit(INPUTS.T, y).predict(INPUTS.T)
    np.testing.assert_allclose(fitted(rows_of(y), Normal(), signs=(1, 1)).mean[0], expected, atol=1e-9)


@pytest.mark.parametrize(("noise", "family"), [(Poisson(), sm.families.Poisson), (Relative(), sm.families.Gamma)])
def test_a_log_link_equals_statsmodels(noise, family):
    y = RNG.poisson(np.exp(2 + 2 * INPUTS[0])) + 1
    peer = sm.GLM(y, sm.add_constant(INPUTS.T), family(sm.families.links.Log())).fit()
    (expression,) = fitted(rows_of(y), noise).expressions(rows_of(y))
    np.testing.assert_allclose(evaluate(expression, INPUTS), peer.fittedvalues, rtol=1e-4)


@pytest.mark.parametrize("classes", [2, 4])
def test_classes_equal_logistic_regression(classes):
    labels = np.digitize(INPUTS[0] + RNG.normal(0, 0.2, 120), np.linspace(0, 1, classes + 1)[1:-1])
    standardised = (INPUTS.T - INPUTS.mean(1)) / INPUTS.std(1)
    noise, rows = Multinomial() if classes > 2 else Bernoulli(), rows_of(*np.eye(classes)[labels].T[classes == 2 :])
    peer = LogisticRegression(alpha=noise.least_ridge, tol=1e-10).fit(standardised, labels)
    np.testing.assert_allclose(fitted(rows, noise).mean, peer.predict_proba(standardised).T[classes == 2 :], atol=2e-3)

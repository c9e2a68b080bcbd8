from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LinearRegression

from mgp import FeatClassifier, Formula, FormulaRegressor, load
from mgp.model import plots, scores
from mgp.model.report import report
from mgp.model.scores import Sample

rng = np.random.default_rng(0)
X = pd.DataFrame({"u": rng.uniform(1, 5, 201), "v": rng.uniform(1, 5, 201)})
y = pd.Series(X.u**2 + X.v + rng.normal(0, 0.3, 201), name="gain")
WEIGHTS = rng.integers(1, 4, 201)


@pytest.fixture(scope="module")
def model():
    return FormulaRegressor("a*u^2 + b*v").fit(X, y)


def test_a_regressions_measures_match_scikit_learn(model):
    trial = scores.run_trial(
        model.formula_, Sample.of(X[:100], y[:100]), Sample.of(X[100:], y[100:], WEIGHTS[100:]), "", ""
    )
    actual, predicted = (np.repeat(each, WEIGHTS[100:]) for each in (y[100:].to_numpy(), model.predict(X[100:])))
    absolute = metrics.mean_absolute_error(actual, predicted)
    assert scores.regression_measures(trial, trial.predicted) == pytest.approx(
        {
            "r2": metrics.r2_score(actual, predicted),
            "rms": metrics.root_mean_squared_error(actual, predicted),
            "absolute": absolute,
            "share": absolute / actual.mean(),
            "relative": np.quantile(np.abs(predicted / actual - 1), 0.5, method="lower"),
        }
    )
    np.testing.assert_allclose(trial.baseline, LinearRegression().fit(X[:100], y[:100]).predict(X[100:]), atol=0.1)


@pytest.mark.parametrize("classes", [("no", "yes"), ("a", "b", "c")])
def test_a_classifiers_measures_match_scikit_learn(classes):
    first, is_binary = Formula.parse("u - v"), len(classes) == 2
    expressions = first.expressions if is_binary else (*first.expressions, 0.5, Formula.parse("3 - u").expressions[0])
    formula = replace(first, expressions=expressions, classes=classes)
    chances, said = formula.predict_proba(X), formula.predict(X)
    labels = np.array([np.random.default_rng(row).choice(classes, p=each) for row, each in enumerate(chances)])
    trial = scores.run_trial(formula, None, Sample.of(X, labels), "", "")
    found = scores.class_measures(trial, trial.predicted)
    assert [found[name] for name in ("accuracy", "balanced", "auc", "log_loss")] == pytest.approx(
        [
            metrics.accuracy_score(labels, said),
            metrics.balanced_accuracy_score(labels, said),
            metrics.roc_auc_score(labels, chances[:, 1] if is_binary else chances, multi_class="ovr"),
            metrics.log_loss(labels, chances),
        ]
    )
    np.testing.assert_array_equal(scores.confusion(trial)[1], metrics.confusion_matrix(labels, said))
    events = (labels == "yes", chances[:, 1]) if is_binary else (labels == said, chances.max(axis=1))
    np.testing.assert_allclose(
        scores.calibration(trial, chances)[1::-1], calibration_curve(*events, n_bins=5, strategy="uniform")
    )
    assert scores.class_measures(trial, trial.baseline)["accuracy"] == pd.Series(labels).value_counts(True).max()


def test_the_report_recognises_the_training_rows(model):
    assert "flatters" in report(model, X, y)
    assert "flatters" not in report(model, X[:50], y[:50])


def test_the_curve_is_the_formula_and_its_band_the_interval():
    model = FormulaRegressor("a*u^2 + b").fit(X, y)
    axes = plots.curve(model, X, y).axes[0]
    grid, heights = axes.lines[0].get_data()
    rows = pd.DataFrame({"u": grid})
    np.testing.assert_allclose(heights, model.predict(rows))
    band, points = axes.collections
    assert set(band.get_paths()[0].vertices[:, 1]) == set(model.predict_interval(rows).ravel())
    np.testing.assert_array_equal(points.get_offsets(), np.column_stack([X.u, y]))


def test_a_second_number_gives_three_curves(model):
    lines = plots.curve(model, X, y).axes[0].lines
    for line, v in zip(lines, np.quantile(X.v, [0.1, 0.5, 0.9]), strict=True):
        np.testing.assert_allclose(line.get_ydata(), model.predict(pd.DataFrame({"u": line.get_xdata(), "v": v})))


RARE = pd.Series(np.random.default_rng(1).random(201) < 1 / (1 + np.exp(7 - 1.5 * X.u)), name="fault")


def classifier(class_weight, **fit):
    return FeatClassifier(class_weight=class_weight, effort=0.02, random_state=0).fit(X, RARE, **fit)


def test_class_weights_are_the_weights_of_the_classes_rows(tmp_path):
    weights = np.where(RARE, 4.0, 1.0)
    weighted = classifier({True: 4})
    expected = classifier(None, sample_weight=weights / weights.mean()).predict_proba(X)
    np.testing.assert_allclose(weighted.predict_proba(X), expected, atol=1e-3)
    weighted.save(tmp_path / "model.json")
    np.testing.assert_allclose(load(tmp_path / "model.json").fit(X, RARE).predict_proba(X), expected, atol=1e-3)


def test_balanced_classes_get_half_of_the_probability_each():
    chances = classifier("balanced").predict_proba(X)[:, 1]
    assert (chances[RARE].mean() + chances[~RARE].mean()) / 2 == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("weights", "cause"), [({"yes": 2}, "'yes'.*False, True"), ({True: -1}, "-1"), ("even", "balanced")]
)
def test_bad_class_weights_are_refused(weights, cause):
    with pytest.raises(ValueError, match=cause):
        classifier(weights)

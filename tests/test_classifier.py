import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from mgp import FeatClassifier

X = np.random.default_rng(0).normal(size=(1200, 3))
RING = np.digitize(np.hypot(X[:, 0], X[:, 1]), [0.9, 1.5])


def fit(labels, **settings):
    return FeatClassifier(max_evaluations=2000, random_state=0, **settings).fit(X[:400], labels[:400])


@pytest.mark.parametrize(
    "labels",
    [
        RING > 0,
        10 * RING - 3,
        np.array(["in", "on", "out"], object)[RING],
        1.0 * (X[:, 0] * X[:, 1] > 0),
        RING.astype("M8[D]").astype("M8[us]"),
    ],
    ids=["bool", "int", "text", "float", "date"],
)
def test_curved_boundaries_and_labels_of_any_type(labels):
    model = fit(labels)
    chances = model.predict_proba(X[400:])
    assert model.score(X[400:], labels[400:]) > 0.93 > 0.75 > LogisticRegression().fit(X, labels).score(X, labels)
    assert model.predict(X[400:]).tolist() == model.classes_[chances.argmax(axis=1)].tolist()
    assert model.classes_.tolist() == sorted(set(labels.tolist()))
    assert model.formula_.training_error == pytest.approx(log_loss(labels[:400], model.predict_proba(X[:400])))


def test_probabilities_match_the_truth():
    chances = 1 / (1 + np.exp(-1.5 * X[:, 0] * X[:, 1]))
    model = fit(np.random.default_rng(1).random(len(X)) < chances)
    assert np.abs(model.predict_proba(X)[:, 1] - chances).mean() < 0.06


def test_the_size_cap_counts_every_class():
    assert fit(RING, max_size=40).formula_.size <= 40


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (X[:, 0], "continuous"),
        (np.zeros(400), "1 class"),
        (np.array(["a", None] * 200), "row 1"),
        (np.array(["a", 1] * 200, object), "one type"),
    ],
)
def test_bad_labels_are_named(labels, cause):
    with pytest.raises(ValueError, match=cause):
        fit(labels)


def test_classes_cut_from_a_line_do_as_well_as_logistic_regression():
    labels = np.digitize(X @ [1, 2, -1], [-1, 1])
    assert (
        fit(labels).score(X[400:], labels[400:])
        > LogisticRegression().fit(X[:400], labels[:400]).score(X[400:], labels[400:]) - 0.015
    )

from random import Random

import numba
import numpy as np
import pytest
from scipy.optimize import least_squares
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from mgp.engine import evaluator as evaluator_module
from mgp.engine.screening import ADDED, SCALED, screen, select_forward
from mgp.program.tree import decode, encode
from mgp.search.features.fitting import Rules, fit_child
from tests.support import evaluator_for, mixed_columns, reference_output, standardised, tree

COLUMNS = mixed_columns(150)
NOISE = np.random.default_rng(1).normal(size=150)
TARGET = np.sin(1.3 * COLUMNS[0]) + COLUMNS[1] * COLUMNS[2] + 0.3 * NOISE
TREES = [tree("sin", (0, 0.75)), tree("mul", 1, 2), tree("exp", (1, 0.5)), tree(3)]


def design(trees, weights=None, columns=COLUMNS):
    return np.column_stack([standardised(reference_output(each, columns), weights) for each in trees])


def tuned(evaluator, changed, kept, cutoff=np.inf):
    rules = Rules(np.full(4, 50.0), np.inf, 10, 0.0, 1)
    found = fit_child(evaluator.engine, rules, encode([*kept, *changed]), len(encode(kept)), cutoff)
    return found and decode(found[0], 0, ())[len(kept) :]


def least_error(trees):
    return 1 - LinearRegression().fit(design(trees), TARGET).score(design(trees), TARGET)


@pytest.mark.parametrize("block", [None, 32])
def test_ridge_matches_scikit_learn_with_weights_and_two_targets(block):
    weights, targets = np.random.default_rng(2).uniform(0.1, 3, 150), np.array([TARGET, NOISE + COLUMNS[3]])
    fit = evaluator_for(COLUMNS, targets, weights, block=block).fit(TREES)
    X, Y = design(TREES, weights), np.column_stack([standardised(each, weights) for each in targets])
    oracle = Ridge(1e-6 * weights.sum()).fit(X, Y, weights)
    np.testing.assert_allclose(fit.coefficients, oracle.coef_.T, atol=1e-5)
    squares = ((oracle.predict(X) - Y) ** 2).mean(axis=1)
    assert fit.training_error == pytest.approx(np.average(squares, weights=weights), 1e-5)


def test_leave_one_out_matches_refitting():
    fit, y = evaluator_for(COLUMNS, TARGET).fit(TREES), standardised(TARGET)
    squares = (cross_val_predict(LinearRegression(), design(TREES), y, cv=LeaveOneOut()) - y) ** 2
    np.testing.assert_allclose(fit.case_errors, squares, 1e-3, 1e-5)
    assert fit.validation_error == pytest.approx(squares.mean(), 1e-4)


def test_held_out_rows_are_scored_and_not_fitted():
    fit, X = evaluator_for(COLUMNS, TARGET, held_out=50).fit(TREES), design(TREES)
    predicted = LinearRegression().fit(X[:100], TARGET[:100]).predict(X[100:])
    assert fit.validation_error == pytest.approx(np.mean((predicted - TARGET[100:]) ** 2) / TARGET[:100].var(), 1e-4)
    assert len(fit.case_errors) == 100


def test_constant_broken_and_repeated_features_get_no_coefficient():
    useless = [tree("sub", 0, 0), tree("div", 0, 3), tree("exp", (0, 500.0)), tree("mul", 2, (1, 2.0))]
    evaluator = evaluator_for(COLUMNS, TARGET)
    with_them, without = evaluator.fit(TREES + useless), evaluator.fit(TREES)
    assert not with_them.coefficients[4:].any()
    assert with_them.validation_error == pytest.approx(without.validation_error)
    assert tuned(evaluator, [], TREES) == []
    assert all(tuned(evaluator, [], [*TREES, each]) is None for each in useless)


def test_one_descent_step_follows_the_gradient_of_the_refitted_error():
    def features(weights):
        return [
            tree("sin", ("mul", weights[0]), (0, weights[1]), ("tanh", 1.0), (2, weights[2])),
            tree("gauss", (1, 1.0, weights[3])),
        ]

    start, rate = np.array([0.5, 0.75, 0.25, -0.5]), 0.02
    slopes = [
        (least_error(features(start + step)) - least_error(features(start - step))) / 2e-6 for step in 1e-6 * np.eye(4)
    ]
    first, second = evaluator_for(COLUMNS, TARGET).descend(features(start), 1, rate, 1000, Random(0))
    moved = np.array([first[1].weight, first[2].weight, first[4].weight, second[1].offset]) - start
    np.testing.assert_allclose(moved, -rate * np.array(slopes), 2e-2, 1e-6)


def test_descent_keeps_the_best_weights_seen():
    evaluator = evaluator_for(COLUMNS, TARGET)
    for rate in (0.1, 1e4):
        assert least_error(evaluator.descend(TREES, 10, rate, 1000, Random(0))) <= least_error(TREES) + 1e-6
    assert least_error(evaluator.descend(TREES, 10, 0.1, 1000, Random(0))) < least_error(TREES) - 1e-3


def test_descent_leaves_boolean_edges_plain_and_makes_the_weight_of_gauss_its_centre():
    trees = [tree("lt", (0, 0.5), (1, 0.25)), tree("gauss", (0, 0.5))]
    comparison, bell = evaluator_for(COLUMNS, TARGET).descend(trees, 0, 0.1, 1000, Random(0))
    assert (comparison, bell) == (tree("lt", 0, 1), tree("gauss", (0, 1.0, -0.5)))


@pytest.mark.parametrize("count", [1, 2])
def test_levenberg_marquardt_reaches_scipys_minimum(count):
    targets = np.array([TARGET, np.sin(1.2 * COLUMNS[0] + 0.3) + NOISE / 5])[:count]
    Y = np.column_stack([standardised(each) for each in targets])

    def residuals(edge):
        X = design([tree("sin", (0, *edge)), TREES[1]])
        return (LinearRegression().fit(X, Y).predict(X) - Y).ravel()

    ((_, edge),) = tuned(evaluator_for(COLUMNS, targets), [tree("sin", (0, 0.8, -0.2))], [TREES[1]])
    np.testing.assert_allclose([edge.weight, edge.offset], least_squares(residuals, [0.8, -0.2]).x, atol=0.01)


def test_tuning_that_stays_above_the_cutoff_returns_nothing():
    assert tuned(evaluator_for(COLUMNS, TARGET), [TREES[0]], [], cutoff=0.01) is None


@numba.njit
def _select_two_and_screen(engine, program, coefficients, use, candidates):
    """One function, since compiling takes longer than these tests do."""
    state = np.zeros(1, np.uint64)
    return select_forward(engine, program, 2, 0.0), screen(engine, program, coefficients, 0, 1, use, candidates, state)


def select_two_and_screen(target, trees, use=ADDED):
    evaluator = evaluator_for(COLUMNS, target)
    candidates = evaluator.columns[evaluator.slots([tree(column) for column in range(4)])[1:]]
    return _select_two_and_screen(evaluator.engine, encode(trees), evaluator.fit(trees).coefficients, use, candidates)


def test_forward_selection_matches_scikit_learn():
    trees = [tree(0), tree(1), *TREES, tree("tanh", 0)]
    everything = [(np.arange(150), np.arange(150))]
    oracle = SequentialFeatureSelector(LinearRegression(), n_features_to_select=2, cv=everything).fit(
        design(trees), TARGET
    )
    assert sorted(select_two_and_screen(TARGET, trees)[0]) == oracle.get_support(indices=True).tolist()


@pytest.mark.parametrize(
    ("use", "target"),
    [(ADDED, np.tanh(COLUMNS[0] + 0.1 * COLUMNS[2])), (SCALED, np.tanh(COLUMNS[0] * (1 + 0.1 * COLUMNS[2])))],
)
def test_screening_finds_a_missing_input_and_its_step(use, target):
    _, (column, step) = select_two_and_screen(target, [tree("tanh", 0)], use)
    assert column == 2
    assert step * np.tanh(COLUMNS[0]).std() / COLUMNS[2].std() == pytest.approx(0.1, 0.15)


def test_the_cache_is_capped_and_changes_no_result(monkeypatch):
    groups = [[tree("sin", (0, 1 + step / 64)), *TREES[1:]] for step in range(64)]
    roomy = evaluator_for(COLUMNS, TARGET)
    monkeypatch.setattr(evaluator_module, "CACHE_BYTES", 0)
    tight = evaluator_for(COLUMNS, TARGET)
    assert tight.first_spare < len(groups)
    for trees in groups * 2:
        assert tight.fit(trees).coefficients.tobytes() == roomy.fit(trees).coefficients.tobytes()

import numpy as np
import pytest

from mgp.rows import copy_groups, distinct_rows, mean_and_spread


def rows_of(X, y):
    return distinct_rows(X.T, [y], np.ones(len(X)), seed=0)


def test_copies_count_as_one_observation_and_stay_together():
    X = np.random.default_rng(0).normal(size=(30, 2)).repeat(3, axis=0)
    rows = rows_of(X, X[:, 0])
    assert (rows.weights.tolist(), rows.observations.tolist()) == ([3] * 30, [1] * 30)
    assert np.bincount(copy_groups(X, X[:, 0])).tolist() == [3] * 30


def test_coarse_rows_that_repeat_by_chance_are_separate_observations():
    X, y = np.hsplit(np.random.default_rng(0).integers(2, size=(500, 3)) * 1.0, [2])
    rows = rows_of(X, y[:, 0])
    assert (rows.length, rows.observations.sum()) == (8, 500)
    assert len(set(copy_groups(X, y[:, 0]))) == 500


@pytest.mark.parametrize(("columns", "observations"), [(3, 120), (40, 30)])
def test_labels_without_noise_repeat_by_chance_only_among_few_categories(columns, observations):
    X = np.random.default_rng(0).integers(2, size=(30, columns)).repeat(4, axis=0) * 1.0
    assert rows_of(X, X[:, 0]).observations.sum() == len(set(copy_groups(X, X[:, 0]))) == observations


def test_copies_of_replicated_measurements_stay_together():
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(50, 2)), (4, 1)), np.tile(rng.normal(size=100), 2)
    assert np.bincount(copy_groups(X, y)).tolist() == [2] * 100


def test_rows_with_the_same_values_in_other_columns_stay_apart():
    X = np.array([[1.0, 2], [2, 1], [1, 1], [2, 2], [0.0, 0], [-0.0, 0]])
    assert sorted(rows_of(X, np.zeros(6)).weights) == [1, 1, 1, 1, 2]


def test_spread_neither_overflows_nor_sees_rounding_in_a_constant():
    assert mean_and_spread(np.array([-1e300, 1e300]), np.ones(2)) == pytest.approx((0, 1e300))
    assert mean_and_spread(np.full(7, 0.1), np.arange(1.0, 8)) == (0.1, 0)

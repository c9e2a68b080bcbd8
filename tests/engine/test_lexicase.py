import itertools

import numpy as np
import pytest
from scipy.stats import chisquare

from mgp.engine.lexicase import lexicase

RNG = np.random.default_rng(0)
TABLES = {
    "pass or fail": RNG.random((150, 5)) < [0.99, 0.95, 0.5, 0.3, 0.9],
    "few values": RNG.integers(3, size=(70, 5)),
    "mixed": np.column_stack([RNG.random((130, 2)) < 0.9, RNG.exponential(size=(130, 3))]),
}


@pytest.mark.parametrize("name", TABLES)
def test_pools_of_several_words_have_the_exact_probabilities(name):
    errors = TABLES[name].astype(np.float32)
    epsilon = np.median(np.abs(errors - np.median(errors, axis=0)), axis=0)
    expected = np.zeros(len(errors))
    for order in itertools.permutations(range(5)):
        pool = np.arange(len(errors))
        for case in order:
            pool = pool[errors[pool, case] <= errors[pool, case].min() + epsilon[case]]
        expected[pool] += 1 / len(pool) / 120
    counts = np.bincount(lexicase(errors, 100_000, 0), minlength=len(errors))
    assert not counts[expected == 0].any()
    assert chisquare(counts[expected > 0], 100_000 * expected[expected > 0]).pvalue > 0.001

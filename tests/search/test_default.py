import gc
import random
from functools import partial

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1
from sklearn.linear_model import RidgeCV

from mgp import FeatRegressor
from mgp.operators.convention import child_maker
from mgp.program.individual import FlatIndividual
from mgp.rows import distinct_rows
from mgp.search.breeder import Breeder
from mgp.search.features.toolbox import DEFAULT_PRIMITIVES, set_up
from mgp.search.loop import Search
from mgp.search.method import SearchState, Settings
from tests.operators.test_variation import assert_well_typed
from tests.support import table


def fit(X, y, **settings):
    return FeatRegressor(random_state=0, **settings).fit(X, y)


@pytest.mark.parametrize("law", ["m*v**2/2", "9.81*m/v", "3*m*exp(-v)", "m*sin(v)", "2*m + v**3 - 7", "1/(1/m + 1/v)"])
def test_exact_laws_come_back_with_round_constants(law):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 4, (300, 3)), columns=["m", "v", "other"])
    truth = sympy.sympify(law)
    found = fit(X, sympy.lambdify(["m", "v"], truth)(X.m, X.v)).to_sympy()
    assert sympy.count_ops(found) < 10
    as_decimals = found.xreplace({number: sympy.Rational(repr(float(number))) for number in found.atoms(sympy.Float)})
    assert sympy.simplify(as_decimals - sympy.nsimplify(truth)) == 0


def test_a_noisy_law_has_its_exponents_rounded_but_not_a_constant_that_is_not_round():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 5, (500, 3))
    y = 1.2345 * X[:, 0] ** 2 / np.sqrt(X[:, 1])
    coefficient, law = fit(X, y + 0.01 * y.std() * rng.normal(size=500), effort=0.3).to_sympy().as_coeff_Mul()
    assert str(law) == "x0**2/sqrt(x1)"
    assert float(coefficient) == pytest.approx(1.2345, abs=0.003)


def test_friedman_is_fitted_to_its_noise_without_the_irrelevant_columns():
    X, y = make_friedman1(2500, 15, noise=1, random_state=0)
    model = fit(X[:500], y[:500])
    assert np.mean((model.predict(X[500:]) - y[500:]) ** 2) < 1.2
    assert {str(symbol) for symbol in model.to_sympy().free_symbols} == {"x0", "x1", "x2", "x3", "x4"}
    assert model.formula_.size < 60  # The law has 30 nodes, but a plain formula that fits as well is preferred.


@pytest.mark.parametrize(("rows", "repeats"), [(40, 1), (40, 5), (400, 1)])
def test_pure_noise_gives_a_constant_or_next_to_one(rows, repeats):
    spreads = []
    for seed in range(4):
        X, y = np.hsplit(np.random.default_rng(seed).normal(size=(rows, 9)).repeat(repeats, axis=0), [8])
        spreads.append(np.ptp(fit(X, y[:, 0], effort=0.3).predict(X)))
    assert np.median(spreads) == 0
    assert max(spreads) < 1.5


def test_a_wide_linear_signal_is_fitted_as_well_as_ridge_does():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 60))
    y = X @ rng.normal(size=60) + 3 * rng.normal(size=1200)
    ours, ridge = fit(X[:200], y[:200], effort=0.2), RidgeCV(np.logspace(-3, 3, 13)).fit(X[:200], y[:200])
    assert ours.score(X[200:], y[200:]) > ridge.score(X[200:], y[200:]) - 0.01


def test_no_formula_on_the_front_has_a_pole_among_the_data():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (80, 2))
    y = X[:, 0] + rng.standard_cauchy(80) / 5
    grid = np.stack(np.meshgrid(*np.linspace(X.min(axis=0), X.max(axis=0), 300).T), axis=-1).reshape(-1, 2)
    for formula in fit(X, y, effort=0.3).front_:
        assert np.abs(formula.predict(grid)).max() < 50 * np.abs(y).max()


def test_more_effort_buys_more():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (1500, 6))
    y = np.sin(2 * X + np.roll(X, 1, axis=1)).sum(axis=1) + 0.1 * rng.normal(size=1500)
    little, more = (fit(X[:500], y[:500], effort=effort) for effort in (0.01, 0.3))
    assert more.n_evaluations_ > 10 * little.n_evaluations_
    assert more.score(X[500:], y[500:]) > little.score(X[500:], y[500:]) + 0.1


def test_ancestors_are_freed():
    X, y = table()
    setup, counts = set_up(distinct_rows(X.T, [y], np.ones(len(y)), 0), Settings(max_evaluations=3000)), []
    for generation, _ in enumerate(Search(0).evolve(setup, Breeder(setup).breed_all, np.inf)):
        if generation in (10, 60):
            gc.collect()
            counts.append(sum(type(each) is FlatIndividual for each in gc.get_objects()))
    assert 0 < counts[1] < counts[0] + 100


def test_primitives_without_slopes_are_refused_with_the_reason():
    with pytest.raises(ValueError, match="'lt' has none"):
        fit(*table(), primitives=["add", "lt"])


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*DEFAULT_PRIMITIVES, "sub", "gauss"]), min_size=1, unique=True), st.integers(0, 2**32))
def test_children_are_well_formed_of_the_chosen_primitives_and_parents_unchanged(names, seed):
    X, y = table(60)
    setup = set_up(distinct_rows(X.T, [y], np.ones(60), 0), Settings(primitives=tuple(names)))
    toolbox, rng = setup.toolbox, random.Random(seed)
    tune = partial(toolbox.tune, parent=None)
    parents = [tune(trees) for trees in setup.next_stage(SearchState([], [])).starts]
    for _ in range(150):
        family = rng.sample(parents, rng.choice((1, 1, 1, 2)))
        before = [list(map(str, parent)) for parent in family]
        trees = child_maker(toolbox.mate if len(family) == 2 else toolbox.mutate)(*family, rng=rng)
        assert [list(map(str, parent)) for parent in family] == before
        for feature in trees:
            assert_well_typed(feature)
            assert {node.name for node in feature if node.arity} <= set(names)
        if toolbox.limits.admit(trees) and (child := tune(trees)):
            parents.append(child)


def test_measured_coefficients_are_seldom_taken_for_round_numbers():
    notes = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, slopes = rng.uniform(1, 5, (60, 2)), rng.uniform(1, 6, 2)
        y = slopes[0] * X[:, 0] ** 2 / X[:, 1] + slopes[1] * X[:, 1] + rng.normal(0, 1.5, 60)
        notes += fit(X, y, effort=0.05, noise="normal").constants_.note.tolist()
    assert notes.count("rounded") <= len(notes) / 5


def test_a_small_noisy_table_gets_its_bend():
    scores = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(1045, 2))
        y = 0.45 * X[:, 0] ** 2 - X[:, 0] + rng.normal(0, 0.6, 1045)
        scores.append(fit(X[:45], y[:45], effort=0.1).score(X[45:], y[45:]))
    assert np.median(scores) > 0.7  # A line gets 0.55.

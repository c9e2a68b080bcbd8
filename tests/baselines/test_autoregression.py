import numpy as np
import pytest
from sklearn.linear_model import Lars, LinearRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale

from mgp.baselines import AR, autoregressive_systems
from mgp.baselines.lars import lars_order
from mgp.problems import RegressionProblem, parity
from tests.baselines.oracles import error_of, printed_output

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 14)) * RNG.uniform(0.1, 100, 14) + 50
Y = scale(X)[:, :4] @ [3, -2, 1, 0.5] + RNG.normal(size=120)
PROBLEM = RegressionProblem(X, Y)


def refit(terms, rows=slice(None)):
    """Predict every row from least squares on the columns that scikit-learn's estimator picks."""
    columns = Lars(n_nonzero_coefs=terms).fit(scale(X[rows]), Y[rows]).active_
    return LinearRegression().fit(X[rows][:, columns], Y[rows]).predict(X[:, columns])


@pytest.mark.parametrize(("name", "terms"), [("ar-5", 5), ("ar-10", 10)])
def test_least_squares_refits_the_columns_that_lars_picks(name, terms):
    result = autoregressive_systems()[name].run(PROBLEM)
    assert printed_output(result.program, PROBLEM) == pytest.approx(refit(terms))
    assert (result.error, result.evaluations) == (pytest.approx(error_of(refit(terms), PROBLEM)), 1)


def test_cross_validation_picks_the_number_of_columns():
    def held_out(terms):
        return sum(np.square(refit(terms, train) - Y)[test].sum() for train, test in KFold(5).split(X))

    assert AR().run(PROBLEM).predict(X) == pytest.approx(refit(min(range(1, 15), key=held_out)))


@pytest.mark.parametrize("system", [AR(), AR(10)])
def test_repeated_and_constant_columns_and_targets(system):
    awkward = np.column_stack([X[:, 0], X[:, 0], np.ones(120), X[:, 1], X[:, 0] - X[:, 1]])
    for target in (2 * X[:, 0] + X[:, 1] + 1, np.full(120, 7.0)):
        assert system.run(RegressionProblem(awkward, target)).predict(awkward) == pytest.approx(target)


def equiangular_order(X, y):
    """Equations 2.4 to 2.13 of Efron et al. (2004). Also say whether a weight changed sign on the way."""
    X, weights = scale(X), np.zeros(X.shape[1])
    active, turned = [np.abs(X.T @ scale(y)).argmax()], False
    while len(active) < X.shape[1]:
        c = X.T @ (scale(y) - X @ weights)
        signed = X[:, active] * np.sign(c[active])
        direction = np.linalg.solve(signed.T @ signed, np.ones(len(active)))
        A, C = direction.sum() ** -0.5, np.abs(c[active]).max()
        a = X.T @ signed @ (A * direction)
        steps = [((C - s * c[j]) / (A - s * a[j]), j) for j in range(len(c)) if j not in active for s in (1, -1)]
        step, joining = min(each for each in steps if each[0] > 0)
        before = weights.copy()
        weights[active] += step * A * direction * np.sign(c[active])
        active, turned = [*active, joining], turned or (before * weights < 0).any()
    return active, turned


def test_the_order_stays_that_of_lars_after_a_weight_changes_sign():
    turns = 0
    for rng in map(np.random.default_rng, range(20)):
        correlated = rng.normal(size=(60, 15)) @ rng.normal(size=(15, 15))
        target = correlated @ rng.normal(size=15) + rng.normal(size=60)
        expected, turned = equiangular_order(correlated, target)
        assert lars_order(correlated, target, 15).tolist() == expected
        turns += turned
    assert turns > 10


def test_more_columns_than_rows():
    assert AR(10).run(RegressionProblem(X[:6], Y[:6])).predict(X[:6]) == pytest.approx(Y[:6])


def test_bad_input_names_its_cause():
    with pytest.raises(ValueError, match="not a Boolean one"):
        AR().run(parity(3))
    with pytest.raises(ValueError, match="at least 5 rows"):
        AR().run(RegressionProblem(X[:4], Y[:4]))
    with pytest.raises(ValueError, match="terms"):
        AR(0)

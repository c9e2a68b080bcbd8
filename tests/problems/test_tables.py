import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

from mgp.problems import (
    BooleanProblem,
    RegressionProblem,
    majority,
    multiplexer,
    nbrf,
    parity,
    random_boolean,
    random_rational,
)


@pytest.mark.parametrize("inputs", [2, 3, 6, 11])
def test_parity_and_majority(inputs):
    rows = list(itertools.product([0, 1], repeat=inputs))
    np.testing.assert_array_equal(parity(inputs).X, rows)
    assert parity(inputs).y.tolist() == [sum(row) % 2 == 0 for row in rows]
    assert parity(inputs, even=False).y.tolist() == [sum(row) % 2 == 1 for row in rows]
    assert majority(inputs).y.tolist() == [row.count(1) > row.count(0) for row in rows]


def test_the_11_multiplexer():
    rows = itertools.product([0, 1], repeat=11)
    assert multiplexer(3).y.tolist() == [data[4 * a + 2 * b + c] for a, b, c, *data in rows]


@pytest.mark.parametrize("generator", [random_boolean, random_rational])
def test_problems_are_equal_when_their_seeds_are(generator):
    loaded = pickle.loads(pickle.dumps(generator(seed=1)))
    assert loaded == generator(seed=1) != generator(seed=2)
    assert len({loaded, generator(seed=1), generator(seed=2)}) == 2


def test_a_random_rational_is_a_ratio_of_polynomials_of_its_degrees():
    problem = random_rational(0, degrees=(2, 2))
    assert problem.X[:, 0] == pytest.approx(np.arange(-10, 11) / 10)
    # y·Q(x) = W(x) is linear in the coefficients, and has a solution only if the degrees suffice.
    for degree, solutions in [(1, 0), (2, 1)]:
        powers = problem.X ** np.arange(degree + 1)
        equations = np.hstack([powers * problem.y[:, None], powers])
        assert equations.shape[1] - np.linalg.matrix_rank(equations, tol=1e-9) == solutions


def test_nbrf():
    assert nbrf([1, 2, 3], [1, 3, 2]) == pytest.approx(6**0.5)
    assert nbrf([1, 2, 3], [5e300, 6e300, 7e300]) == pytest.approx(0, abs=1e-12)
    assert nbrf([1, 2, 3], [0.1, 0.1, 0.1]) == pytest.approx(6**0.5)  # A constant becomes zeros.
    assert nbrf([1, 2, 3], [1, np.nan, 3]) == np.inf


def test_a_problem_keeps_its_own_copy_and_its_column_names():
    table = pd.DataFrame({"mass": [1.0, 2.0], "top speed": [3.0, 4.0]})
    problem = RegressionProblem(table, table["mass"])
    table.iloc[0, 0] = 9
    assert (problem.names, problem.X.tolist(), problem.y.tolist()) == (("mass", "top speed"), [[1, 3], [2, 4]], [1, 2])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: BooleanProblem([0, 1, 1]), "power of two .* not 3"),
        (lambda: BooleanProblem([]), "power of two"),
        (lambda: BooleanProblem([0, 2]), "0s and 1s"),
        (lambda: parity(0), "inputs"),
        (lambda: RegressionProblem([[1], [2]], [1]), "a value for each row"),
        (lambda: RegressionProblem([[1], [np.nan]], [1, 2]), r"X\[1, 0\] is nan"),
        (lambda: RegressionProblem([1, 2], ["a", "b"]), "y must hold only numbers"),
        (lambda: RegressionProblem([[1, 2]], [1], names=["a", "a"]), "a different name each"),
        (lambda: random_rational(degrees=(3, 2)), "highest of degrees"),
        (lambda: random_rational(largest_coefficient=0), "largest_coefficient"),
        (lambda: nbrf([1, 2], [1]), "shape"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()

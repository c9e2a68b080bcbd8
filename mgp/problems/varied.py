"""Random regression problems that vary in form, inputs, rows, ranges and noise, as users' tables do."""

from collections.abc import Callable
from numbers import Integral

import numpy as np
from scipy.special import ndtr

from mgp.checks import check_number
from mgp.problems.generators import Seed
from mgp.problems.measures import standardise
from mgp.problems.problem import Problem, RegressionProblem

ROWS, INPUTS, TEST_ROWS = (20, 1000), (1, 60), 500
_TEXTBOOK_RANGES = ((-1, 1), (0, 1), (0, 2), (1, 5), (-3, 3), (-5, 5), (0.1, 10))


def random_regression(seed: Seed = 0) -> RegressionProblem:
    """A table of 20 to 1,000 scattered rows and 1 to 60 inputs, with 500 test rows.

    Three in ten are like textbook benchmarks: uniform inputs, whole coefficients and often no noise. The others are
    like measurements: correlated inputs, some skewed or discrete, either standardised or each in a unit of its own.
    """
    rng = np.random.default_rng(seed)
    rows = _log_uniform(rng, *ROWS)
    draw = _textbook if rng.random() < 0.3 else _measurements
    while True:
        X, y = draw(rng, rows)
        if np.ptp(X[:rows], axis=0).all() and np.ptp(y[:rows]) > 1e-6 < np.ptp(y[rows:]):
            return RegressionProblem(X[:rows], y[:rows], test=(X[rows:], y[rows:]))


def varied_problems(count: int = 750) -> dict[str, Problem]:
    """Named problems for a study. A smaller count gives the first of the same ones."""
    check_number("The number of problems", count, Integral, 1)
    return {f"table-{index:04}": random_regression(np.random.default_rng([2013, index])) for index in range(count)}


def _log_uniform(rng: np.random.Generator, least: int, most: int) -> int:
    return int(np.exp(rng.uniform(np.log(least), np.log(most + 1))))


def _textbook(rng: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray]:
    low, high = rng.choice(_TEXTBOOK_RANGES)
    X = rng.uniform(low, high, (rows + TEST_ROWS, _log_uniform(rng, 1, 10)))
    form = (_polynomial, _ratio, _nested)[rng.integers(3)]
    y = form(rng, X[:, : _log_uniform(rng, 1, 6)] if rng.random() < 0.3 else X)
    return X, y if rng.random() < 0.6 else _with_noise(rng, y, 10 ** rng.uniform(-2, -0.3))


def _measurements(rng: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray]:
    inputs = _log_uniform(rng, INPUTS[0], min(INPUTS[1], rows // 3))
    X = _correlated_columns(rng, rows + TEST_ROWS, inputs)
    form = (_linear, _linear, _additive, _interactions, _power_law, _steps, _network, _nested)[rng.integers(8)]
    exact = form(rng, standardise(X[:, : rng.integers(1, min(inputs, 12), endpoint=True)]))
    y = standardise(_with_noise(rng, exact, 1.5 * rng.random() ** 1.5))
    if rng.random() < 0.2:  # Skewed, as prices are
        y = np.exp(rng.uniform(0.3, 1) * np.clip(y, -4, 4))
    elif rng.random() < 0.1:  # Graded, as ratings are
        y = np.rint(y * rng.uniform(1, 3))
    if rng.random() < 0.25:
        return standardise(X), standardise(y)
    columns = [column if np.isin(column, (0, 1)).all() else _in_units(rng, column) for column in X.T]
    return np.column_stack(columns), _in_units(rng, y)


def _correlated_columns(rng: np.random.Generator, rows: int, inputs: int) -> np.ndarray:
    """Mix a common factor into normal columns, and then give each a distribution of its own."""
    loadings = rng.uniform(rng.choice([-1, 0.6]), 1, inputs) * rng.choice([0, 0.7, 0.99])
    normal = loadings * rng.normal(size=(rows, 1)) + np.sqrt(1 - loadings**2) * rng.normal(size=(rows, inputs))
    distributions: tuple[Callable[[np.ndarray], np.ndarray], ...] = (
        lambda z: z,
        ndtr,
        lambda z: np.exp(rng.uniform(0.3, 1.2) * z),
        lambda z: np.floor(rng.integers(3, 12) * ndtr(z)),
        lambda z: 1.0 * (z > rng.uniform(0, 1.3)),
    )
    kinds = rng.choice(len(distributions), inputs, p=rng.dirichlet([1, 1, 1, 0.5, 0.5]))
    return np.column_stack([distributions[kind](z) for kind, z in zip(kinds, normal.T, strict=True)])


def _in_units(rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
    """Most measurements are positive, with a spread of about 10. Some, such as years, lie far from zero."""
    scores = standardise(values)
    offset = rng.choice([rng.normal(), -scores.min(), 10 ** rng.uniform(0.3, 1.3), 100], p=[0.15, 0.4, 0.42, 0.03])
    return 10 ** rng.normal(0.9, 1.4) * (scores + offset)


def _with_noise(rng: np.random.Generator, y: np.ndarray, level: float) -> np.ndarray:
    """Add normal, heavy-tailed or uneven noise, whose deviation is `level` times that of `y`."""
    normal = rng.normal(size=len(y))
    kinds = normal, normal, rng.standard_t(3, len(y)), normal * ndtr(standardise(y))
    return y + level * y.std() * standardise(kinds[rng.integers(len(kinds))])


def _weighted_sum(rng: np.random.Generator, terms: np.ndarray) -> np.ndarray:
    """Sum columns, of which a few may matter far more than the others."""
    count = terms.shape[1]
    return standardise(terms) @ (rng.normal(size=count) * rng.uniform(0.4, 1) ** np.arange(count))


def _curve(rng: np.random.Generator, x: np.ndarray) -> np.ndarray:
    z = rng.uniform(0.5, 2) * (x - rng.normal(0, 0.5))
    curves = z, z**2, np.tanh(z), np.sin(z), np.maximum(z, 0), np.exp(-(z**2)), np.log(1 + z - z.min())
    return curves[rng.integers(len(curves))]


def _linear(rng: np.random.Generator, X: np.ndarray) -> np.ndarray:
    return _weighted_sum(rng, X)


def _additive(rng: np.random.Generator, X: np.ndarray) -> np.ndarray:
    return _weighted_sum(rng, np.column_stack([_curve(rng, x) for x in X.T]))


def _interactions(rng: np.random.Generator, X: np.ndarray) -> np.ndarray:
    products = [_curve(rng, x) * rng.choice(X.T) for x in X.T]
    return _weighted_sum(rng, rng.permutation(np.column_stack([*products, X]), axis=1))


def _power_law(rng: np.random.Generator, X: np.ndarray) -> np.ndarray:
    positive = (X - X.min(axis=0) + rng.uniform(0.5, 3, X.shape[1]))[:, :4]
    return np.prod(positive ** rng.choice([-1, -0.5, 0.5, 1, 1, 2], positive.shape[1]), axis=1)


def _steps(rng: np.random.Generator, X: np.ndarray) -> np.ndarray:
    def condition() -> np.ndarray:
        return rng.choice(X.T) > rng.normal(0, 0.6)

    return _weighted_sum(rng, np.column_stack([condition() * (1 + condition()) for _ in range(rng.integers(2, 9))]))


def _network(rng: np.random.Generator, X: np.ndarray) -> np.ndarray:
    units = rng.integers(1, 6)
    weights = rng.normal(0, 1.5 / np.sqrt(X.shape[1]), (X.shape[1], units))
    return _weighted_sum(rng, np.tanh(X @ weights + rng.normal(size=units)))


def _polynomial(rng: np.random.Generator, X: np.ndarray) -> np.ndarray:
    degrees = rng.integers(1, 5, rng.integers(1, 6))
    monomials = np.column_stack([rng.choice(X.T, degree).prod(axis=0) for degree in degrees])
    return monomials @ rng.choice([1, 1, 1, -1, -1, 2, -2, 3, 5], len(degrees))


def _ratio(rng: np.random.Generator, X: np.ndarray) -> np.ndarray:
    return _polynomial(rng, X) / (rng.integers(1, 4) + np.square(rng.choice(X.T, rng.integers(1, 3))).sum(axis=0))


def _nested(rng: np.random.Generator, X: np.ndarray, depth: int = 3) -> np.ndarray:
    """A random expression, with no function that has a pole or overflows."""
    if not depth or (depth < 3 and rng.random() < 0.2):
        return rng.choice(X.T)
    a, b = _nested(rng, X, depth - 1), _nested(rng, X, depth - 1)
    if rng.random() < 0.7:
        return (a + b, a - b, a * b, a / (1 + b**2))[rng.integers(4)]
    return b + (np.sin(a), np.cos(a), np.exp(-(a**2)), np.log1p(a**2), np.sqrt(np.abs(a)))[rng.integers(5)]

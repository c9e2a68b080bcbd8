"""The standard problems of symbolic regression, each with its own sampling of training and test rows.

They are those of Koza (1992, 1994), Pagie and Hogeweg (1997), Keijzer (2003), Vladislavleva, Smits and den Hertog
(2009), Uy, Hoai, O'Neill, McKay and Galván-López (2011), who are known as Nguyen, and Korns (2011).
"""

import zlib
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy import arcsinh, cos, exp, log, pi, sin, sqrt, tan, tanh

from mgp.checks import check_number
from mgp.problems.problem import RegressionProblem

Formula = Callable[..., Any]
Sampling = Callable[[np.random.Generator], np.ndarray]


def _uniform(rows: int, *ranges: tuple[float, float]) -> Sampling:
    """Draw rows with a range (low, high) for each variable."""
    lows, highs = np.transpose(ranges)
    return lambda rng: rng.uniform(lows, highs, (rows, len(ranges)))


def _grid(*axes: tuple[float, float, float]) -> Sampling:
    """Take every combination of (start, stop, step) for each variable. A stop that a step lands on is included."""
    points = [np.arange(start, stop + step / 1000, step).round(10) for start, stop, step in axes]
    return lambda _: np.stack(np.meshgrid(*points, indexing="ij"), axis=-1).reshape(-1, len(axes))


class _Definition(NamedTuple):
    formula: Formula
    train: Sampling
    test: Sampling


def _without_test(formula: Formula, rows: int, *ranges: tuple[float, float]) -> _Definition:
    """The published problem has no test rows, so these are our own: more from the same ranges."""
    return _Definition(formula, _uniform(rows, *ranges), _uniform(1000, *ranges))


def _power_sum(degree: int) -> Formula:
    return lambda x: sum(x**power for power in range(1, degree + 1))


def _harmonic(x: np.ndarray) -> np.ndarray:
    return np.cumsum(1 / np.arange(1, x.max() + 1))[x.astype(int) - 1]


def _salustowicz(x: np.ndarray) -> np.ndarray:
    return x**3 * exp(-x) * cos(x) * sin(x) * (sin(x) ** 2 * cos(x) - 1)


def _quartic_and_parabola(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x**4 - x**3 + y**2 / 2 - y


_KOZA = [
    _without_test(formula, 20, (-1, 1))
    for formula in (_power_sum(4), lambda x: x**5 - 2 * x**3 + x, lambda x: x**6 - 2 * x**4 + x**2)
]

_NGUYEN = [
    *(_without_test(_power_sum(degree), 20, (-1, 1)) for degree in (3, 4, 5, 6)),
    _without_test(lambda x: sin(x**2) * cos(x) - 1, 20, (-1, 1)),
    _without_test(lambda x: sin(x) + sin(x + x**2), 20, (-1, 1)),
    _without_test(lambda x: log(x + 1) + log(x**2 + 1), 20, (0, 2)),
    _without_test(sqrt, 20, (0, 4)),
    _without_test(lambda x, y: sin(x) + sin(y**2), 100, (-1, 1), (-1, 1)),
    _without_test(lambda x, y: 2 * sin(x) * cos(y), 100, (-1, 1), (-1, 1)),
    _without_test(np.power, 100, (0, 1), (0, 1)),
    _without_test(_quartic_and_parabola, 100, (0, 1), (0, 1)),
]

_KEIJZER = [
    *(
        _Definition(lambda x: 0.3 * x * sin(2 * pi * x), _grid((-end, end, 0.1)), _grid((-end, end, 0.001)))
        for end in (1, 2, 3)
    ),
    _Definition(_salustowicz, _grid((0, 10, 0.05)), _grid((0.05, 10.05, 0.05))),
    _Definition(
        lambda x, y, z: 30 * x * z / ((x - 10) * y**2),
        _uniform(1000, (-1, 1), (1, 2), (-1, 1)),
        _uniform(10_000, (-1, 1), (1, 2), (-1, 1)),
    ),
    _Definition(_harmonic, _grid((1, 50, 1)), _grid((1, 120, 1))),
    _Definition(log, _grid((1, 100, 1)), _grid((1, 100, 0.1))),
    _Definition(sqrt, _grid((0, 100, 1)), _grid((0, 100, 0.1))),
    _Definition(arcsinh, _grid((0, 100, 1)), _grid((0, 100, 0.1))),
    _Definition(np.power, _uniform(100, (0, 1), (0, 1)), _grid((0, 1, 0.01), (0, 1, 0.01))),
    *(
        _Definition(formula, _uniform(20, (-3, 3), (-3, 3)), _grid((-3, 3, 0.01), (-3, 3, 0.01)))
        for formula in (
            lambda x, y: x * y + sin((x - 1) * (y - 1)),
            _quartic_and_parabola,
            lambda x, y: 6 * sin(x) * cos(y),
            lambda x, y: 8 / (2 + x**2 + y**2),
            lambda x, y: x**3 / 5 + y**3 / 2 - y - x,
        )
    ),
]

_KORNS = [
    _Definition(formula, _uniform(10_000, *[(-50, 50)] * 5), _uniform(10_000, *[(-50, 50)] * 5))
    for formula in (
        lambda *x: 1.57 + 24.3 * x[3],
        lambda *x: 0.23 + 14.2 * (x[3] + x[1]) / (3 * x[4]),
        lambda *x: -5.41 + 4.9 * (x[3] - x[0] + x[1] / x[4]) / (3 * x[4]),
        lambda *x: -2.3 + 0.13 * sin(x[2]),
        lambda *x: 3 + 2.13 * log(x[4]),
        lambda *x: 1.3 + 0.13 * sqrt(x[0]),
        lambda *x: 213.80940889 * (1 - exp(-0.54723748542 * x[0])),
        lambda *x: 6.87 + 11 * sqrt(7.23 * x[0] * x[3] * x[4]),
        lambda *x: sqrt(x[0]) / log(x[1]) * exp(x[2]) / x[3] ** 2,
        lambda *x: 0.81 + 24.3 * (2 * x[1] + 3 * x[2] ** 2) / (4 * x[3] ** 3 + 5 * x[4] ** 4),
        lambda *x: 6.87 + 11 * cos(7.23 * x[0] ** 3),
        lambda *x: 2 - 2.1 * cos(9.8 * x[0]) * sin(1.3 * x[4]),
        lambda *x: 32 - 3 * tan(x[0]) / tan(x[1]) * tan(x[2]) / tan(x[3]),
        lambda *x: 22 - 4.2 * (cos(x[0]) - tan(x[1])) * tanh(x[2]) / sin(x[3]),
        lambda *x: 12 - 6 * tan(x[0]) / exp(x[1]) * (log(x[2]) - tan(x[3])),
    )
]

_VLADISLAVLEVA = [
    _Definition(
        lambda x, y: exp(-((x - 1) ** 2)) / (1.2 + (y - 2.5) ** 2),
        _uniform(100, (0.3, 4), (0.3, 4)),
        _grid((-0.2, 4.2, 0.1), (-0.2, 4.2, 0.1)),
    ),
    _Definition(_salustowicz, _grid((0.05, 10, 0.1)), _grid((-0.5, 10.5, 0.05))),
    _Definition(
        lambda x, y: _salustowicz(x) * (y - 5),
        _grid((0.05, 10, 0.1), (0.05, 10.05, 2)),
        _grid((-0.5, 10.5, 0.05), (-0.5, 10.5, 0.5)),
    ),
    _Definition(
        lambda *x: 10 / (5 + sum((each - 3) ** 2 for each in x)),
        _uniform(1024, *[(0.05, 6.05)] * 5),
        _uniform(5000, *[(-0.25, 6.35)] * 5),
    ),
    _Definition(
        lambda x, y, z: 30 * (x - 1) * (z - 1) / (y**2 * (x - 10)),
        _uniform(300, (0.05, 2), (1, 2), (0.05, 2)),
        _grid((-0.05, 2.1, 0.15), (0.95, 2.05, 0.1), (-0.05, 2.1, 0.15)),
    ),
    _Definition(
        lambda x, y: 6 * sin(x) * cos(y),
        _uniform(30, (0.1, 5.9), (0.1, 5.9)),
        _grid((-0.05, 6.05, 0.02), (-0.05, 6.05, 0.02)),
    ),
    _Definition(
        lambda x, y: (x - 3) * (y - 3) + 2 * sin((x - 4) * (y - 4)),
        _uniform(300, (0.05, 6.05), (0.05, 6.05)),
        _uniform(1000, (-0.25, 6.35), (-0.25, 6.35)),
    ),
    _Definition(
        lambda x, y: ((x - 3) ** 4 + (y - 3) ** 3 - (y - 3)) / ((y - 2) ** 4 + 10),
        _uniform(50, (0.05, 6.05), (0.05, 6.05)),
        _grid((-0.25, 6.35, 0.2), (-0.25, 6.35, 0.2)),
    ),
]

_PAGIE = [
    _Definition(
        lambda x, y: 1 / (1 + x**-4) + 1 / (1 + y**-4),
        _grid((-5, 5, 0.4), (-5, 5, 0.4)),
        _uniform(1000, (-5, 5), (-5, 5)),  # Our own
    )
]

_DEFINITIONS = {
    f"{family}-{number}": definition
    for family, definitions in {
        "koza": _KOZA,
        "nguyen": _NGUYEN,
        "keijzer": _KEIJZER,
        "korns": _KORNS,
        "vladislavleva": _VLADISLAVLEVA,
        "pagie": _PAGIE,
    }.items()
    for number, definition in enumerate(definitions, 1)
}
SUITES = tuple(dict.fromkeys(name.partition("-")[0] for name in _DEFINITIONS))


def suite(*names: str, seed: int = 0, tolerance: float | None = None) -> dict[str, RegressionProblem]:
    """Return problems by name: whole `SUITES` such as "nguyen", or single ones such as "keijzer-6".

    `seed` draws the rows that are random, and `tolerance` is that of each `RegressionProblem`.
    """
    check_number("seed", seed, Integral, 0)
    if not names:
        raise ValueError(f"Name at least one suite, of {', '.join(SUITES)}")
    problems = {}
    for name in (member for each in names for member in _members(each)):
        formula, train, test = _DEFINITIONS[name]
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        X, y = _rows(formula, train, rng)
        problems[name] = RegressionProblem(X, y, tolerance=tolerance, test=_rows(formula, test, rng))
    return problems


def _members(name: str) -> Sequence[str]:
    members = [each for each in _DEFINITIONS if str(name).lower() in (each, each.partition("-")[0])]
    if not members:
        last = ", ".join({each.partition("-")[0]: each for each in _DEFINITIONS}.values())
        raise ValueError(f"There is no suite or problem {name!r}. The suites are numbered from 1 up to {last}")
    return members


def _rows(formula: Formula, sampling: Sampling, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Sample the formula. Some of Korns's take a root or a logarithm, so rows without a value are drawn again."""
    X = sampling(rng)
    with np.errstate(invalid="ignore"):
        while (undefined := np.isnan(y := formula(*X.T))).any():
            X[undefined] = sampling(rng)[undefined]
    return X, y

"""Standard and random problems."""

from numbers import Integral, Real

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike

from mgp.checks import check_number
from mgp.problems.problem import MAX_BOOLEAN_INPUTS, BooleanProblem, RegressionProblem, input_rows

Seed = int | np.random.Generator


def _rows(inputs: int) -> np.ndarray:
    check_number("inputs", inputs, Integral, 1, MAX_BOOLEAN_INPUTS)
    return input_rows(inputs)


def parity(inputs: int, even: bool = True) -> BooleanProblem:
    """True when an even number of inputs is, or with ``even=False`` an odd number."""
    return BooleanProblem(_rows(inputs).sum(axis=1) % 2 != even)


def majority(inputs: int) -> BooleanProblem:
    """True when more than half of the inputs are."""
    return BooleanProblem(2 * _rows(inputs).sum(axis=1) > inputs)


def multiplexer(address_bits: int) -> BooleanProblem:
    """The first inputs spell the number of the later input to pass on. Three address bits give the 11-multiplexer."""
    check_number("address_bits", address_bits, Integral, 1, 4)
    rows = _rows(address_bits + 2**address_bits)
    index = np.arange(len(rows))
    return BooleanProblem(rows[index, address_bits + (index >> 2**address_bits)])


def random_boolean(inputs: int = 4, seed: Seed = 0) -> BooleanProblem:
    return BooleanProblem(np.random.default_rng(seed).integers(2, size=len(_rows(inputs))))


def rational_problem(values: ArrayLike) -> RegressionProblem:
    """A curve that was sampled at evenly spaced points from -1 to 1."""
    return RegressionProblem(np.linspace(-1, 1, np.size(values)), values)


def random_rational(
    seed: Seed = 0, points: int = 21, degrees: tuple[int, int] = (2, 8), largest_coefficient: float = 10.0
) -> RegressionProblem:
    """The ratio of two random polynomials, as in Section 4.2 of Graff, Poli and Flores (2013)."""
    check_number("points", points, Integral, 2)
    check_number("The lowest of degrees", degrees[0], Integral, 0)
    check_number("The highest of degrees", degrees[1], Integral, degrees[0])
    check_number("largest_coefficient", largest_coefficient, Real, 1e-300, 1e300)
    rng, x = np.random.default_rng(seed), np.linspace(-1, 1, points)
    numerator, denominator = (
        polyval(x, rng.uniform(-largest_coefficient, largest_coefficient, degree + 1))
        for degree in rng.integers(*degrees, size=2, endpoint=True)
    )
    return rational_problem(numerator / denominator)

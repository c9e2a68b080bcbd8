import math

import numpy as np
import pytest
import sympy

from mgp.engine.lane_math import ELEMENTARY, on_arrays

RNG = np.random.default_rng(0)
ARGUMENTS = RNG.permutation(
    np.concatenate(
        [
            RNG.integers(0, 0x7FF0 << 48, 20_000).view(float) * RNG.choice([-1, 1], 20_000),  # Every exponent
            RNG.uniform(-750, 750, 20_000),
            RNG.normal(1, 1, 20_000),
            2 ** RNG.uniform(45, 60, 5000),
            np.arange(1, 2000) * math.pi / 2,
        ]
    )
)
SPECIAL = np.array([0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 5e-324, 1.7976931348623157e308, 709.78, 709.79, 2.0**54])


@pytest.mark.parametrize("name", ELEMENTARY)
def test_agrees_with_numpy_to_the_last_places(name):
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(ARGUMENTS)
    actual, is_finite = on_arrays(name)(ARGUMENTS), np.isfinite(expected)
    np.testing.assert_array_equal(actual[~is_finite], expected[~is_finite])
    np.testing.assert_array_max_ulp(actual[is_finite], expected[is_finite], 4)  # NumPy promises no better.


@pytest.mark.parametrize("name", ELEMENTARY)
def test_is_within_one_last_place_of_the_exact_value(name):
    arguments = np.abs(ARGUMENTS[:300]) % 700 if name == "exp" else np.abs(ARGUMENTS[:300])
    for argument, actual in zip(arguments, on_arrays(name)(arguments), strict=True):
        exact = getattr(sympy, name)(sympy.Float(argument, 40))
        assert abs(exact - sympy.Float(actual, 40)) < math.ulp(actual), argument


@pytest.mark.parametrize("name", ELEMENTARY)
def test_special_values_are_numpys(name):
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(on_arrays(name)(SPECIAL), getattr(np, name)(SPECIAL), rtol=1e-15, atol=5e-324)


def test_a_value_does_not_depend_on_its_neighbours():
    sin = on_arrays("sin")
    assert [sin(argument) for argument in ARGUMENTS[:500]] == sin(ARGUMENTS[:500]).tolist()

"""The search for laws, as a user meets it."""

import numpy as np
import pandas as pd
import pytest
import sympy
from deap import gp, tools

from mgp import FeatRegressor


def table(formula, rows=200, noise=0.0, **ranges):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.uniform(*ends, rows) for name, ends in ranges.items()})
    y = sympy.lambdify(sympy.symbols(list(X)), sympy.sympify(formula))(*X.to_numpy().T)
    return X, y * (1 + noise * rng.normal(size=rows))


def fit(X, y, **settings):
    return FeatRegressor(random_state=0, **settings).fit(X, y)


@pytest.mark.parametrize(
    ("formula", "ranges", "text"),
    [
        ("q*v/(4*pi*r**2)", {"q": (-5, 5), "v": (1e6, 1e8), "r": (1e-9, 1e-8)}, "q*v/(4*pi*r**2)"),
        ("m/sqrt(1 - v**2/c**2)", {"m": (1, 5), "v": (1, 2), "c": (3, 9)}, "m/sqrt(1 - v**2/c**2)"),
        ("2*sin(10*pi*x)", {"x": (0, 10)}, "2*sin(10*pi*x)"),
        ("2**a*3**b", {"a": (1, 9), "b": (1, 9)}, "2**a*3**b"),
        ("exp(-(x - 5.1)**2/0.75)", {"x": (3, 7)}, "exp(-4*(x - 5.1)**2/3)"),
        ("0.023*k*x**0.8", {"k": (1, 9), "x": (1e4, 1e5)}, "0.023*k*x**0.8"),
        ("940/(1 + exp(-0.043*(t - 1968)))", {"t": (1880, 2030)}, "940/(exp(-0.043*(t - 1968)) + 1)"),
    ],
)
def test_an_exact_law_comes_back_as_a_person_writes_it(formula, ranges, text):
    assert str(fit(*table(formula, **ranges)).formula_) == text


def test_four_rows_give_a_line():
    assert str(fit(pd.DataFrame({"x": [1, 2, 3, 4]}), [3, 5, 7, 9]).formula_) == "2*x + 1"


def test_a_noisy_saturation_carries_on_beyond_the_rows():
    model = fit(*table("212*x/(0.064 + x)", rows=60, noise=0.02, x=(0.01, 1)), effort=0.5)
    with pytest.warns(UserWarning, match="x"):
        far = model.predict(pd.DataFrame({"x": [100.0]}))
    assert far == pytest.approx(212, rel=0.03)


def test_a_noisy_proportion_has_no_intercept():
    x = np.linspace(0.1, 2, 24)
    model = fit(pd.DataFrame({"x": x}), 470 * x + np.random.default_rng(0).normal(0, 170, 24), effort=0.3)
    assert (model.to_sympy() / sympy.Symbol("x")).is_number


def test_a_negative_logarithm_of_a_sum_is_found_under_noise():
    model = fit(*table("-log(1/a**2 + 1/b)", rows=50, noise=0.003, a=(2, 7), b=(9, 60)), effort=0.5)
    assert str(model.formula_) == "-log(1/a**2 + 1/b)"


def test_a_logarithm_over_many_decades_gets_the_bend_of_its_exponential():
    X = pd.DataFrame(np.random.default_rng(0).lognormal(0, 2, (100, 2)), columns=["a", "b"])
    y = np.log(X.a**2 / -np.expm1(-X.a / X.b)) - X.a / X.b
    assert str(fit(X, y).formula_) == "log(a**2/(1 - exp(-a/b))) - a/b"


def test_a_decay_to_a_floor_is_not_taken_for_a_double_exponential():
    model = fit(*table("81 + 103*exp(-0.0049*t)", rows=50, noise=0.007, t=(0, 250)), effort=0.5)
    assert str(model.formula_).count("exp") <= 1


def test_a_yearly_cycle_is_found_with_its_frequency_and_phase():
    time = 1920 + np.arange(240) / 12
    y = 49 - 11 * np.cos(2 * np.pi * time - 0.7) + np.random.default_rng(0).normal(0, 2, 240)
    assert "2*pi*time" in str(fit(pd.DataFrame({"time": time}), y, effort=0.5).formula_)


def test_a_sign_that_alternates_from_row_to_row_is_a_cosine():
    x = np.arange(1.0, 11)
    assert str(fit(pd.DataFrame({"x": x}), 3 * (-2) ** x).formula_) == "3*cos(pi*x)*2**x"


def test_a_short_law_is_not_passed_over_for_having_a_cosine():
    X, y = table("m*v*cos(a)", rows=1000, m=(1, 5), v=(1, 5), a=(1, 5))
    y += np.random.default_rng(1).normal(0, 0.07, 1000)
    assert str(fit(X, y, effort=0.1).formula_) == "m*v*cos(a)"


def test_where_an_input_is_missing_a_law_predicts_its_mean():
    X, y = table("a**3*b", rows=100, a=(1, 5), b=(1, 5))
    X.loc[:9, "a"] = np.nan
    predicted = fit(X, y, effort=0.3).predict(pd.DataFrame({"a": [np.nan, 3], "b": [2.0, 2.0]}))
    assert predicted == pytest.approx([2 * (X.a**3).mean(), 54], rel=1e-3)


def test_only_the_allowed_primitives_are_used():
    X, y = table("m*sin(v)", m=(1, 4), v=(1, 4))
    model = fit(X, y, primitives=["add", "mul"], max_evaluations=500)
    for formula in model.front_:
        found = formula.to_sympy()
        assert not found.atoms(sympy.sin, sympy.cos, sympy.exp, sympy.log)
        assert all(power.exp.is_Integer and power.exp > 0 for power in found.atoms(sympy.Pow))


def test_deaps_own_operators_can_search_for_a_law():
    def configure(toolbox):
        def mate(first, second):
            first[0], second[0] = gp.cxOnePoint(first[0], second[0])
            return first, second

        def mutate(individual):
            (individual[0],) = gp.mutUniform(individual[0], lambda pset, type_: gp.genGrow(pset, 0, 2), toolbox.pset)
            return (individual,)

        if toolbox.pset.name == "laws":
            toolbox.register("mate", mate)
            toolbox.register("mutate", mutate)
            toolbox.register("select", tools.selTournament, tournsize=3)

    X, y = table("m*v**2 + 3*m", m=(1, 4), v=(1, 4))
    assert fit(X, y, configure=configure, max_evaluations=3000).score(X, y) > 1 - 1e-12


UNITS = {"m": "kg", "v": "km/h", "h": "m"}


def scales_as_an_energy(formula, X):
    """A sound formula gives the same energy in any units, so changing those of the inputs scales it as an energy."""
    mass, length, time = 2.0, 3.0, 5.0
    changed = X * [mass, length / time, length]
    return np.allclose(formula.predict(changed), formula.predict(X) * mass * (length / time) ** 2)


@pytest.mark.filterwarnings("ignore::mgp.InputWarning")
def test_with_units_every_formula_is_sound_even_where_the_data_is_not():
    X, y = table("m*v**2/2 + 9.81*m*h", noise=0.01, m=(1, 4), v=(1, 9), h=(1, 4))
    model = fit(X, y, units=UNITS, target_unit="J", effort=0.2)
    assert all(scales_as_an_energy(formula, X) for formula in model.front_)


def test_a_constant_may_carry_a_unit_that_the_user_allows():
    X, y = table("m*v**2/2 + 9.81*m*h", m=(1, 4), v=(1, 9), h=(1, 4))
    model = fit(X, y, units=UNITS, target_unit="J", constant_units=["m/s^2"])
    assert model.score(X, y) > 1 - 1e-12


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"units": UNITS, "target_unit": "K"}, "No product of the inputs' units has the dimension of 'K'"),
        ({"units": UNITS | {"v": "furlongs/fortnite"}, "target_unit": "J"}, "cannot read the unit 'furlongs/fortnite'"),
        ({"units": UNITS | {"v": "m^9^9^9^9"}, "target_unit": "J"}, "power of a number"),
        ({"units": UNITS | {"v": 3}, "target_unit": "J"}, "must be short text"),
        ({"units": {"m": "kg"}, "target_unit": "J"}, "units lacks"),
        ({"units": UNITS | {"w": "s"}, "target_unit": "J"}, "units names 'w'"),
        ({"units": UNITS}, "Give both"),
        ({"units": UNITS, "target_unit": "J", "constant_units": "m"}, "must be a list"),
    ],
)
def test_bad_units_are_refused_by_name(settings, message):
    with pytest.raises(ValueError, match=message):
        fit(*table("m*v**2", rows=20, m=(1, 4), v=(1, 9), h=(1, 4)), **settings)

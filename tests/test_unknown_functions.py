import time
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import curve_fit

from mgp import Formula, FormulaRegressor, load
from mgp.estimators.unknowns import Backfitting
from mgp.model.report import report
from mgp.search.execution import Execution
from tests.model.libreoffice import computed


def table(rows, seed):
    rng = np.random.default_rng(seed)
    columns = {"spare": rng.random(rows), "dose": rng.choice([0, 1, 2, 5.0], rows), "time": rng.uniform(0, 10, rows)}
    columns |= {"x": rng.uniform(1, 4, rows), "z": rng.uniform(1, 3, rows), "lot": rng.choice(list("abc"), rows)}
    return pd.DataFrame(columns)


def noisy(mean, scale, seed=2):
    return np.asarray(mean) + scale * np.random.default_rng(seed).normal(size=len(mean))


def fit(formula, y, rows=None, **settings):
    with warnings.catch_warnings(action="error"):
        model = FormulaRegressor(formula, **{"effort": 0.1, "random_state": 0} | settings)
        return model.fit(X if rows is None else rows, y)


def response(rows):
    return rows.dose * 3 * rows.time * np.exp(-0.5 * rows.time) + 7


X, NEW = table(150, 0), table(1000, 1)
Y = noisy(response(X), 0.3)


@pytest.fixture(scope="module")
def model():
    return fit("dose*f(time) + base", Y)


def test_the_function_and_the_constant_are_found(model):
    np.testing.assert_allclose(model.functions_["f"].predict(NEW), response(NEW.assign(dose=1)) - 7, atol=0.25)
    assert model.constants_.low.base < 7 < model.constants_.high.base
    assert model.constants_.error.base < 0.06
    assert "p_value" not in model.constants_
    low, high = model.predict_interval(NEW).T
    observed = noisy(response(NEW), 0.3, 3)
    assert 0.85 < np.mean((low < observed) & (observed < high)) < 0.98


def test_the_text_shows_the_function_and_means_what_is_predicted(model):
    whole, function = (line.split(" = ") for line in model.to_text().splitlines())
    assert function[0] == "f(time)"
    for text in (whole[1], f"dose*({function[1]}) + {model.constants_.value.base}"):
        np.testing.assert_allclose(Formula.parse(text).predict(NEW), model.predict(NEW), atol=0.01)


def test_the_model_saves_and_exports(model, tmp_path):
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert (loaded.to_text(), loaded.get_params()) == (model.to_text(), model.get_params())
    np.testing.assert_array_equal(loaded.predict_interval(NEW), model.predict_interval(NEW))
    np.testing.assert_array_equal(loaded.functions_["f"].predict(NEW), model.functions_["f"].predict(NEW))
    assert loaded.select(0).functions_["f"].size < loaded.functions_["f"].size
    assert "f(time) = " in report(loaded, X, Y)
    exec(model.to_numpy(), module := {})
    np.testing.assert_allclose(module["predict"](NEW), model.predict(NEW))
    assert computed([(model.formula_, NEW[:3])], tmp_path)[0].tolist() == pytest.approx(model.predict(NEW[:3]))


def test_a_seed_repeats_the_fit(model):
    assert fit("dose*f(time) + base", Y).formula_ == model.formula_


@pytest.mark.parametrize(
    ("formula", "truth", "scale"),
    [
        ("f(x)*g(time)", lambda rows: rows.x**2 * np.sin(rows.time), 0.2),
        ("V*x/(f(z) + x)", lambda rows: 10 * rows.x / (0.5 * rows.z**2 + rows.x), 0.05),
        ("f(x/z, time) + b*dose", lambda rows: (rows.x / rows.z) ** 2 * rows.time - 2 * rows.dose, 0.3),
        ("A[lot]*f(time)", lambda rows: rows.lot.map({"a": 1, "b": 2, "c": 4}) * rows.time / (2 + rows.time), 0.05),
        ("f(z)/(1 + x*f(z))", lambda rows: rows.z**2 / (1 + rows.x * rows.z**2), 0.005),
    ],
)
def test_the_error_falls_well_under_the_noise(formula, truth, scale):
    found = fit(formula, noisy(truth(X), scale))
    assert np.sqrt(np.mean((found.predict(NEW) - truth(NEW)) ** 2)) < 0.6 * scale
    assert np.isfinite(found.constants_.error).all()


def test_noise_in_the_first_function_does_not_hide_the_second():
    found = fit("f(x)*g(time)", noisy(X.x**2 * np.sin(X.time), 0.2), effort=0.3, random_state=2)
    assert str(found.formula_).endswith("*x**2*sin(time)")


def test_exact_data_gives_the_exact_function():
    found = fit("dose*f(time) + base", X.dose * 3 * np.exp(-0.5 * X.time) + 7)
    np.testing.assert_allclose(found.functions_["f"].predict(NEW), 3 * np.exp(-0.5 * NEW.time), atol=1e-7)


def test_constants_that_the_function_could_absorb_keep_their_errors():
    y = noisy(2 * X.x + 1.5 * X.z + 4, 0.05)
    found = fit("a*f(x) + b*z + c", y).constants_
    values, covariance = curve_fit(lambda _, a, b, c: a * X.x + b * X.z + c, None, y)
    np.testing.assert_allclose(found.value[["a", "b", "c"]], values, rtol=1e-5)
    np.testing.assert_allclose(found.error[["a", "b", "c"]], np.sqrt(covariance.diagonal()), rtol=0.15)


def test_constants_that_are_spare_whatever_the_function_are_still_named():
    with pytest.warns(UserWarning, match="cannot tell 'a', 'b' apart"):
        FormulaRegressor("a*b*z + f(x)", effort=0.02, random_state=0).fit(X, noisy(X.z + X.x, 0.1))


def test_counts_and_bounds_hold_in_the_search():
    counts = np.random.default_rng(0).poisson(np.exp(2 + X.x / 2 - 0.2 * X.time))
    free = fit("exp(f(x) - k*time)", counts, noise="poisson").constants_
    assert free.low.k < 0.2 < free.high.k
    bounded = fit("exp(f(x) - k*time)", counts, noise="poisson", bounds={"k": (0, 0.1)}).constants_
    assert (bounded.value.k, bounded.note.k) == (pytest.approx(0.1), "at its bound")


def test_a_refit_does_not_move_a_pole_to_zero(monkeypatch):
    shape = Formula.parse("2*log(x0 + 0.5) + 1.1").expressions
    found = SimpleNamespace(expressions=shape, proposal=None, freedom=1.0)
    monkeypatch.setattr(Backfitting, "_shapes", lambda *_: [found])
    for shift, is_kept in ((0.3, True), (-0.5, False)):
        model = fit("z*f(x)", noisy(X.z * np.log(X.x + shift), 0.01))
        assert (model.functions_["f"].size > 1) == is_kept
        assert np.isfinite(model.predict(X.assign(x=0.0))).all()


def test_noise_gets_no_function():
    assert fit("b*x + f(time)", noisy(2 * X.x, 0.3)).functions_["f"].size == 1


@pytest.mark.parametrize("rows", [3, 5])
def test_a_tiny_table_gives_a_model(rows):
    assert np.isfinite(fit("x*f(time) + base", Y[:rows], X[:rows]).predict(X[:rows])).all()


def test_a_table_with_no_row_to_spare_is_refused():
    with pytest.raises(ValueError, match="need 3 rows"):
        fit("x*f(time) + base", Y[:2], X[:2])


def test_no_search_starts_after_the_time_is_up(monkeypatch):
    ticks = iter(range(0, 10**9, 100))
    monkeypatch.setattr(time, "monotonic", lambda: next(ticks))
    assert fit("dose*f(time) + base", Y, max_time=1).n_evaluations_ == 0


def test_an_interrupt_keeps_what_was_found(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    def once(*arguments, run=Execution.run):
        monkeypatch.setattr(Execution, "run", interrupted)
        return run(*arguments)

    monkeypatch.setattr(Execution, "run", once)
    with pytest.warns(UserWarning, match="interrupted"):
        assert FormulaRegressor("dose*f(time) + base", effort=0.1, random_state=0).fit(X, Y).score(X, Y) > 0.9


@pytest.mark.parametrize(
    ("formula", "settings", "cause"),
    [
        ("a*exq(x)", {}, "no function 'exq'"),
        ("lgo(x) + f(z)", {}, "no function 'lgo'"),
        ("a(x + 1)", {}, "no function 'a'"),
        ("f(tmie)", {}, "Did you mean 'time'"),
        ("f(x - c)", {}, "only columns and numbers, not 'c'"),
        ("f(g(x))", {}, "only columns and numbers, not 'g'"),
        ("x*f()", {}, "needs an argument"),
        ("f(x) - f(z)", {}, "different arguments"),
        ("f*f(x)", {}, "needs the name 'f'"),
        ("f(1/dose)", {}, "no finite value"),
        ("f(x)", {"start": {"f": 1}}, "names 'f'"),
        ("f(x)", {"effort": 0}, "effort"),
        ("f(x)", {"max_time": -1}, "max_time"),
    ],
)
def test_slips_are_named(formula, settings, cause):
    with pytest.raises(ValueError, match=cause):
        fit(formula, Y, **settings)

"""Own primitives, seed formulas, warm starts and checkpoints."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

from mgp import FeatRegressor, load
from mgp.estimators import running
from tests.support import table

X, y = table()
SOFTPLUS = {"softplus": "log(1 + exp(a))"}


def test_an_own_primitive_is_tuned_exported_and_saved(tmp_path):
    x = np.linspace(-4, 6, 200)[:, None]
    model = FeatRegressor(primitives=[], own_primitives=SOFTPLUS, max_evaluations=1500, random_state=0)
    model.fit(x, 3 * np.log1p(np.exp(2 * x[:, 0]))).save(tmp_path / "model.json")
    assert str(load(tmp_path / "model.json").to_sympy()) == "3*log(exp(2*x0) + 1)"


def test_the_papers_search_tunes_the_edges_of_an_own_primitive_and_not_its_constants():
    x = np.random.default_rng(0).normal(size=(200, 2))
    settings = {"primitives": [], "own_primitives": {"bump": "b/(7 + a^2)"}, "max_depth": 1, "max_features": 1}
    model = FeatRegressor.from_paper(population_size=40, generations=10, random_state=0, **settings)
    model.set_params(warm_start=True).fit(x, x[:, 1] / (1 + x[:, 0] ** 2))
    member = model._state.progress.phases[0].archive[-1]
    assert member[0][0].name == "bump"
    assert abs(member[0][1].weight) > 1
    assert member[0][0].code == type(member[0][0])(member[0][0].symbol).code
    assert model.score(x, x[:, 1] / (1 + x[:, 0] ** 2)) > 0.9


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        ({"sin": "a"}, "not taken"),
        ({"f": "a + c"}, "'c'"),
        ({"f": "2"}, "must depend on a"),
        ({"f": "a > 0"}, "no slope"),
        (["f"], "dict"),
    ],
)
def test_bad_own_primitives_are_named(own, cause):
    with pytest.raises(ValueError, match=cause):
        FeatRegressor(own_primitives=own).fit(X, y)


def test_a_seed_formula_has_its_constants_tuned():
    frame = pd.DataFrame(np.random.default_rng(0).uniform([1e14, 200], [5e14, 900], (200, 2)), columns=["f (Hz)", "T"])
    planck = frame["f (Hz)"] ** 3 / np.expm1(4.8e-12 * frame["f (Hz)"] / frame["T"]) * 1e-40
    fit = partial(FeatRegressor, max_evaluations=5, random_state=0)
    seeded = fit(seed_formulas=["`f (Hz)`^3/(exp(5.5e-12*`f (Hz)`/T) - 1)"]).fit(frame, planck)
    assert seeded.score(frame, planck) > 1 - 1e-9 > 0.99 > fit().fit(frame, planck).score(frame, planck)
    with pytest.raises(ValueError, match="names 't'"):
        fit(seed_formulas=["t"]).fit(frame, planck)


@pytest.mark.parametrize(
    ("make", "target"),
    [
        (partial(FeatRegressor, effort=0.02), y),
        (partial(FeatRegressor, effort=0.02), np.hypot(X[:, 0], X[:, 1] / 100)),
        (partial(FeatRegressor.from_paper, population_size=70, scheme="annealing"), y),
    ],
    ids=["noisy", "law", "paper"],
)
def test_parts_equal_one_whole(make, target):
    whole, parts = make(max_evaluations=2500, random_state=0).fit(X, target), make(warm_start=True, random_state=0)
    for budget in (33, 901, 1250, 2500):
        parts = pickle.loads(pickle.dumps(parts.set_params(max_evaluations=budget).fit(X, target)))
    assert (parts.front_, parts.n_evaluations_, parts.history_) == (whole.front_, whole.n_evaluations_, whole.history_)


def test_a_warm_start_on_other_rows_is_refused():
    model = FeatRegressor(max_evaluations=100, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match="other rows or settings"):
        model.fit(X[1:], y[1:])


def die():
    raise SystemExit


def test_a_killed_fit_resumes_from_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "CHECKPOINT_SECONDS", 0)
    make, scored = partial(FeatRegressor, max_evaluations=1500, random_state=0, own_primitives=SOFTPLUS), []

    def counting(toolbox, last=None):
        def counted(individual, evaluate=toolbox.evaluate):
            scored.append(individual)
            return die() if len(scored) == last else evaluate(individual)

        toolbox.register("evaluate", counted)

    make(configure=counting).fit(X, y)
    whole = len(scored)
    with pytest.raises(SystemExit):
        make(checkpoint=tmp_path / "fit", configure=partial(counting, last=whole + whole * 3 // 4)).fit(X, y)
    assert make(checkpoint=tmp_path / "fit", configure=counting).fit(X, y).front_ == make().fit(X, y).front_
    assert len(scored) < 2.5 * whole  # Starting again would make it 2.75 times.


@pytest.mark.parametrize("content", [b"my notes", b"mgp checkpoint 3\n" + pickle.dumps(print)])
def test_a_file_that_is_no_checkpoint_is_refused_and_untouched(tmp_path, content):
    (tmp_path / "fit").write_bytes(content)
    with pytest.raises(ValueError, match="checkpoint"):
        FeatRegressor(checkpoint=tmp_path / "fit").fit(X, y)
    assert (tmp_path / "fit").read_bytes() == content


def test_a_seed_may_use_primitives_that_the_search_does_not():
    for primitives in (["add"], ["tanh"]):
        model = FeatRegressor(
            primitives=primitives, seed_formulas=["sin(x0) + x1*x2"], max_evaluations=600, random_state=0
        )
        assert model.fit(X, y).score(X, y) > 0.99


def test_a_checkpoint_of_every_phase_can_be_read_again(tmp_path):
    x = np.linspace(1, 10, 40)[:, None]
    first, second = (
        FeatRegressor(effort=0.1, checkpoint=tmp_path / "fit", random_state=0).fit(
            x, x[:, 0] ** 2 + np.sin(9 * x[:, 0]) ** 3
        )
        for _ in range(2)
    )
    assert first.front_ == second.front_

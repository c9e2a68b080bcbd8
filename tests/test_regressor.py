import os
import pickle
import random
import subprocess
import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
import sympy
from deap import gp, tools
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from mgp import FeatClassifier, FeatRegressor, InputWarning
from tests.support import assert_same_but_for_sensitive_rows, sympy_values, table

X, y = table()
QUICK = {"max_evaluations": 600, "population_size": 40, "random_state": 0}


@pytest.fixture(params=["default", "paper"])
def make(request):
    return partial(FeatRegressor if request.param == "default" else FeatRegressor.from_paper, **QUICK)


@parametrize_with_checks(
    [
        FeatRegressor(max_evaluations=200),
        FeatClassifier(max_evaluations=200),
        FeatRegressor.from_paper(population_size=10, generations=2),
    ]
)
@pytest.mark.filterwarnings("ignore::mgp.InputWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::mgp.InputWarning")
@pytest.mark.parametrize("seed", range(2))
def test_every_formula_on_the_front_is_its_model(make, seed):
    names = ["N", "lambda", "a, b (%)", "é"]
    model = make(random_state=seed).fit(pd.DataFrame(X, columns=names), y)
    rows = np.vstack([X[:40], -X[:20], 10 * X[:20], np.zeros(4), X[:20] * np.eye(4)[np.arange(20) % 4]])
    assert model.formula_ in model.front_
    for formula in model.front_:
        assert_same_but_for_sensitive_rows(formula.predict, sympy_values(formula.to_sympy(), names, rows), rows)
        assert formula.training_error == pytest.approx(np.mean((formula.predict(X) - y) ** 2))
        assert formula.size == len(list(sympy.preorder_traversal(formula.to_sympy())))


def test_features_are_distinct_alive_and_make_up_the_prediction(make):
    repeated = np.column_stack([X, X[:, 0], np.ones(len(X))])
    model = make().fit(repeated, y)
    features, predicted = StandardScaler().fit_transform(model.transform(repeated)), model.predict(repeated)
    assert np.linalg.matrix_rank(features) == len(model.get_feature_names_out())
    assert LinearRegression().fit(features, predicted).score(features, predicted) == pytest.approx(1)


def test_pipeline_grid_search_clone_and_pickle():
    pipeline = make_pipeline(StandardScaler(), FeatRegressor.from_paper(**QUICK), LinearRegression())
    search = GridSearchCV(pipeline, {"featregressor__method__feedback": [0.0, 1.0]}, cv=2).fit(X, y)
    assert search.best_score_ > 0.8
    for twin in (clone(search.best_estimator_).fit(X, y), pickle.loads(pickle.dumps(search.best_estimator_))):
        np.testing.assert_array_equal(twin.predict(X), search.predict(X))


def test_a_pickle_holds_no_rows(make):
    assert len(pickle.dumps(make().fit(*table(20_000)))) < 20_000 * 8  # Less than one column


def test_one_seed_gives_one_model_whatever_the_row_order_and_global_state(make):
    first = make().fit(X, y).formula_
    random.seed(5)
    states = random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert make().fit(X[::-1], y[::-1]).formula_ == first
    assert make(random_state=None).fit(X, y).formula_ != first
    assert (random.getstate(), pickle.dumps(np.random.get_state())) == states  # noqa: NPY002


def test_a_fresh_process_with_another_hash_seed_finds_the_same_model():
    script = f"""
from mgp import FeatRegressor
from tests.support import table
for make in (FeatRegressor, FeatRegressor.from_paper):
    print(make(**{QUICK}).fit(*table()).formula_.expressions)
"""
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"PYTHONHASHSEED": "7"},
        capture_output=True,
        text=True,
        check=True,
    )
    expected = [str(make(**QUICK).fit(X, y).formula_.expressions) for make in (FeatRegressor, FeatRegressor.from_paper)]
    assert done.stdout.splitlines() == expected


def test_weights_equal_repeats(make):
    counts = np.random.default_rng(0).integers(4, size=len(X))
    assert make().fit(X, y, counts).formula_ == make().fit(X.repeat(counts, axis=0), y.repeat(counts)).formula_


@pytest.mark.parametrize("budget", [1, 39, 41, 333])
def test_the_budget_is_exact(make, budget):
    assert make(max_evaluations=budget).fit(X, y).n_evaluations_ == budget


@pytest.mark.parametrize("cap", [1, 5, 12, 25])
def test_the_size_cap_holds(make, cap):
    assert max(formula.size for formula in make(max_size=cap).fit(X, y).front_) <= cap


@pytest.mark.parametrize("most", [1, 2, 3])
def test_few_trees(make, most):
    def configure(toolbox):
        evaluate = toolbox.evaluate
        toolbox.register("evaluate", lambda individual: lengths.add(len(individual)) or evaluate(individual))

    lengths = set()
    assert make(max_features=most, configure=configure).fit(X, y).score(X, y) > 0.5
    assert max(lengths) == most


def after_evaluations(count, action):
    def configure(toolbox):
        evaluate, calls = toolbox.evaluate, iter(range(1, 10**9))

        def counted(individual):
            if next(calls) == count:
                action()
            return evaluate(individual)

        toolbox.register("evaluate", counted)

    return configure


def interrupt():
    raise KeyboardInterrupt


@pytest.mark.parametrize("count", [20, 90])
def test_ctrl_c_leaves_the_best_model_so_far(make, count):
    with pytest.warns(UserWarning, match="interrupted"):
        model = make(configure=after_evaluations(count, interrupt)).fit(X, y)
    assert count - 1 <= model.n_evaluations_ < 600
    assert model.score(X, y) > 0.6


def test_max_time_ends_a_generation_midway(make, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    model = make(max_time=5, configure=after_evaluations(10, lambda: clock.insert(0, 6.0))).fit(X, y)
    assert 10 <= model.n_evaluations_ < 40
    assert model.score(X, y) > 0.6


def test_stock_deap_steps_are_honoured_and_repeat(make):
    calls = []

    def configure(toolbox):
        def mutate(individual):
            calls.append(1)
            gp.mutUniform(individual[0], partial(gp.genGrow, min_=0, max_=2), toolbox.pset)
            return (individual,)

        toolbox.register("mutate", mutate)
        toolbox.register("select", tools.selTournament, tournsize=3)
        toolbox.register("survive", tools.selNSGA2)

    state = random.getstate()
    first, second = (make(configure=configure, max_evaluations=300).fit(X, y) for _ in range(2))
    assert calls
    assert first.formula_ == second.formula_
    assert first.score(X, y) > 0.6
    assert random.getstate() == state


@pytest.mark.parametrize(
    ("inputs", "target"),
    [
        (X[:, :1], y),
        (X[:2], y[:2]),
        (X[:5], y[:5]),
        (X, np.full(len(X), 7.5)),
        (X * 1e150, y * 1e-150),
        (X * 1e-150, y * 1e150),
        (X + 1e9, y + 1e9),
    ],
)
def test_odd_tables_give_a_model_no_worse_than_the_mean(make, inputs, target):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        predicted = make().fit(inputs, target).predict(inputs)
    unit = np.ptp(target) or 1
    assert np.mean(((predicted - target) / unit) ** 2) <= np.var(target / unit) + 1e-12


@pytest.mark.parametrize("primitives", [["add"], ["mul"], ["sin"], ["power"], ["div", "log"], ["sub", "cube", "logit"]])
def test_any_subset_of_primitives_works(make, primitives):
    model = make(primitives=primitives).fit(X, y)
    assert model.score(X, y) > 0.6
    assert model.to_sympy().has(sympy.sin, sympy.cos, sympy.tanh, sympy.Max) == (primitives == ["sin"])


def test_far_rows_get_a_warning_that_names_the_column_and_the_formulas_own_value():
    frame = pd.DataFrame(X, columns=list("abcd"))
    model, far = FeatRegressor(**QUICK).fit(frame, y), frame.assign(a=100.0)
    with pytest.warns(InputWarning, match="of 'a'\\.$"):
        np.testing.assert_array_equal(model.predict(far), model.formula_.predict(far))


def test_the_progress_bar(capsys):
    FeatRegressor(verbose=True, **QUICK).fit(X, y)
    assert "evaluations" in capsys.readouterr().err


def never_searches(toolbox):
    pytest.fail("The search was set up")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((X, np.r_[np.nan, y[1:]]), "y contains NaN"),
        ((X, np.array([None, *y[1:]])), "y"),
        ((X, ["high", *y[1:]]), "must hold numbers.*high"),
        ((X, y[1:]), "inconsistent numbers of samples"),
        ((X[:1], y[:1]), "1 sample"),
        ((X, y, -np.ones(len(X))), "negative"),
        ((X, y, np.ones(3)), "sample_weight has shape"),
    ],
)
def test_bad_data_is_refused_before_the_search(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        FeatRegressor(configure=never_searches).fit(*arguments)


@pytest.mark.parametrize(
    "setting",
    [
        {"effort": 0},
        {"max_evaluations": 0},
        {"max_evaluations": 2.5},
        {"max_time": -1},
        {"max_time": float("nan")},
        {"max_depth": 0},
        {"max_depth": 99},
        {"max_features": 0},
        {"max_size": 0},
        {"population_size": 1},
        {"random_state": -1},
        {"primitives": ["tan"]},
        {"primitives": "add"},
        {"primitives": []},
        {"n_jobs": 0},
        {"seed_formulas": ["x0"]},
        {"crossover_rate": 1.5},
        {"scheme": "best"},
        {"variant": "best"},
    ],
    ids=str,
)
def test_bad_settings_are_named_before_the_search(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        FeatRegressor.from_paper(configure=never_searches, **setting).fit(X, y)

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from deap import gp, tools
from sklearn.linear_model import Ridge

from mgp import FeatRegressor
from mgp.engine.factors import Shape
from mgp.noise.regression import Normal, Relative
from mgp.program.algebra import as_sum, call, linear
from mgp.program.expression import Call, Product, Variable, columns_used, evaluate, size, walk
from mgp.program.intervals import is_monotone
from mgp.program.plainness import is_plain
from mgp.rows import Rows
from mgp.search import terms
from mgp.search.breeder import Breeder
from mgp.search.candidates import Fitter
from mgp.search.loop import Search
from mgp.search.method import Settings
from mgp.search.proposal import Terms
from mgp.search.terms.term import Factor, Term
from mgp.search.tuning import TermTuning, Tuning
from mgp.tables.inputs import Definition


def rows_of(X, y, weights=None):
    ones = np.ones(X.shape[1])
    return Rows(np.asarray(X, float), np.atleast_2d(y), ones if weights is None else weights, ones)


def search(rows, configure=lambda toolbox: None, **settings):
    """Return the toolbox and the archive."""
    setup, state = terms.set_up(rows, Settings(**settings)), Search(0)
    configure(setup.toolbox)
    for _ in state.evolve(setup, Breeder(setup).breed_all, math.inf):
        pass
    return setup.toolbox, state.archive


def formulas(rows, **settings):
    """Return the archive as the core fits it, the one of least loss last."""
    toolbox, archive = search(rows, **settings)
    noise = Normal.of(rows.targets, rows.shares)
    return [Fitter(rows)(toolbox.express(each), noise).expressions[0] for each in archive]


def bent_table(length=400, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 10, (4, length))
    mean = 2 * np.maximum(X[0] - 6.3, 0) + 3 * np.log(X[1] + 1) + 0.2 * X[2] * np.tanh(X[3] - 5)
    return X, mean, mean + rng.normal(0, 0.3, length)


@pytest.mark.parametrize("shape", [each for each in Shape if each > Shape.GROUP])
def test_a_term_is_expressed_as_it_was_computed(shape):
    rng = np.random.default_rng(0)
    X = np.array([rng.uniform(0, 400, 300), rng.uniform(1990, 2020, 300), rng.integers(2, size=300)])
    definitions = Definition("a"), Definition("year"), Definition("kind", "category", "b")
    others = Factor(int(Shape.LINE), 0, 1, 1, offset=0.5), Factor(int(Shape.GROUP), 0, 2, 1, offset=0.3, levels=2)
    knot = 1.5 * (shape not in (Shape.LINE, Shape.LOG, Shape.POWER))
    term = Term([Factor(int(shape), 0, 0, 1, knot, 0.7, -0.4), *others], tuned=True)
    settings = Settings(definitions=definitions)
    values = terms.set_up(rows_of(X, X[0]), settings).toolbox.outputs(term)
    toolbox = terms.set_up(rows_of(X, values.astype(float)), settings).toolbox
    individual = toolbox.tune([term], None)
    (expression,) = toolbox.express(individual).terms
    assert np.corrcoef(evaluate(expression, X), values)[0, 1] > 1 - 1e-8
    assert individual.fit.size == pytest.approx(size(linear([(expression, 2.0)], 1.0)), abs=1)


def test_the_leave_one_out_error_is_that_of_refitting_without_each_row():
    X, _, y = bent_table(40)
    weights = np.random.default_rng(1).uniform(0.5, 2, 40)
    unpenalised = Tuning(terms=TermTuning(extrapolation_price=0, odd_row_share=0, cancellation_ridge=0))
    toolbox = terms.set_up(rows_of(X, y, weights), Settings(tuning=unpenalised)).toolbox
    individual = toolbox.tune([Term([Factor(int(Shape.LINE), 0, column)], True) for column in range(4)], None)
    proposal, shares = toolbox.express(individual), weights / weights.sum()
    columns = np.array([evaluate(each, X) for each in proposal.terms]).T
    scaled = columns / np.sqrt(np.cov(columns.T, aweights=shares, bias=True).diagonal() * proposal.ridges)
    errors = [
        Ridge().fit(scaled[kept], y[kept], shares[kept]).predict(scaled[~kept])[0] - y[~kept][0]
        for kept in ~np.eye(40, dtype=bool)
    ]
    expected = shares @ np.square(errors) / np.cov(y, aweights=shares, bias=True)
    assert individual.fit.validation_error == pytest.approx(expected, rel=1e-3)


def test_knots_and_powers_are_tuned_to_the_truth():
    x = np.random.default_rng(0).uniform(0, 10, (2, 300))
    y = 2 * np.maximum(x[0] - 6.3, 0) + x[1] ** 0.65
    found = next(each for each in formulas(rows_of(x, y)) if np.std(evaluate(each, x) - y) < 1e-3)
    (knot,) = [part.args[1] for part in walk(found) if isinstance(part, Call)]
    (exponent,) = [part.factors[0][1] for part in walk(found) if isinstance(part, Product)]
    assert (abs(knot), exponent) == pytest.approx((6.3, 0.65), abs=1e-3)


def test_every_formula_is_a_plain_sum_of_short_terms_and_the_best_is_near_the_truth():
    X, _, y = bent_table()
    front, (new, truth, _) = formulas(rows_of(X, y)), bent_table(seed=1)
    assert all(map(is_plain, front))
    assert max(len(columns_used(term)) for each in front for term, _ in as_sum(each).terms) <= 3
    assert np.std(evaluate(front[-1], new) - truth) < 0.12


def test_a_category_is_one_table_whose_like_levels_share_a_value():
    rng = np.random.default_rng(0)
    town, kind = rng.integers(9, size=900), rng.integers(3, size=900)
    X = np.array([*(town == level for level in range(1, 9)), kind == 1, kind == 2])
    scatter = pd.Series((kind == 1) * (town == 3) + rng.normal(size=900))  # A product of marks would fit some of it.
    y = np.array([0, 0, 0, 2, 2, 2, -1, -1, -1])[town] + (scatter - scatter.groupby(town).transform("mean")).to_numpy()
    names = ["town"] * 8 + ["kind"] * 2
    front = formulas(rows_of(X, y), definitions=tuple(Definition(name, "category") for name in names))
    assert all(isinstance(term, Variable) for each in front for term, _ in as_sum(each).terms)
    values = evaluate(front[-1], np.eye(10)[:, :8]) - as_sum(front[-1]).constant
    assert values == pytest.approx([0, 0, 2, 2, 2, -1, -1, -1], abs=0.1)
    assert len(set(values.round(9))) == 3


def test_no_term_singles_out_a_handful_of_rows():
    X, _, y = bent_table(200)
    X = np.vstack([X, np.arange(200) < 3])
    y[:3] += 30
    y[X[0].argmax()] += 30
    toolbox, archive = search(rows_of(X, y), definitions=(*map(Definition, "abcd"), Definition("a", "missing")))
    for term in {term for each in archive for term in toolbox.express(each).terms}:
        values = evaluate(term, X)
        assert (np.abs(values - np.median(values)) > 0.01 * np.ptp(values)).sum() >= 6


@pytest.mark.parametrize("seed", range(3))
def test_a_zero_or_a_gap_among_correlated_amounts_is_not_wild(seed):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(0, 0.6, 1500) ** np.array([[3], [1], [1]]) * rng.lognormal(0, 0.02, (3, 1500))
    y = np.tanh(np.log(X[0]) / 3) * 3 + rng.normal(0, 0.1, 1500)
    best = formulas(rows_of(X, y))[-1]
    for column in range(3):
        for value in 0, np.median(X[column]), 1.2 * X[column].max():
            changed = np.where(np.arange(3)[:, None] == column, value, X)
            assert np.abs(evaluate(best, changed) - y.mean()).max() < np.ptp(y)


def test_a_logarithm_pays_for_its_overshoot_in_the_units_of_the_target():
    x = np.random.default_rng(0).uniform(3, 10, (1, 200))
    rows, term = rows_of(x, 8 - 2 * x[0] + np.sin(20 * x[0])), Term([Factor(int(Shape.LINE), 0, 0)], True)
    plain, logged = (
        terms.set_up(rows, Settings(link=link)).toolbox.tune([term], None).fit for link in ("identity", "log")
    )
    assert logged.training_error == plain.training_error
    assert plain.validation_error < 1.3 * plain.training_error < logged.validation_error / 2


def test_the_core_refuses_a_searched_formula_that_explodes_at_zero():
    rng = np.random.default_rng(0)
    x = rng.uniform(30, 100, (1, 200))
    rows = rows_of(x, x[0] ** -0.3 * rng.lognormal(0, 0.3, 200))
    bare, shifted = (call("log", linear([(Variable(0, True), 1.0)], shift)) for shift in (0.0, 50.0))
    assert Fitter(rows)(Terms((bare,), (0.0,), 3.0), Relative()) is None
    assert Fitter(rows)(Terms((shifted,), (0.0,), 3.0), Relative())


def test_the_difference_of_two_timestamps_is_an_input():
    rng = np.random.default_rng(0)
    start, hours = 1.7e9 + rng.uniform(0, 3e7, 300).round(), rng.uniform(0, 2, 300)
    X, mean = np.array([start, start + 3600 * hours]), 30 * np.maximum(hours, 1)
    assert np.std(evaluate(formulas(rows_of(X, mean + rng.normal(0, 0.5, 300)))[-1], X) - mean) < 0.2


def test_several_targets_share_their_terms():
    X, _, _ = bent_table()
    targets = np.array([np.maximum(X[0], 4), X[1] * X[2] / 10, -np.maximum(X[0], 4)])
    _, archive = search(rows_of(X, targets + np.random.default_rng(0).normal(0, 0.1, targets.shape)))
    assert archive[-1].fit.coefficients.shape == (len(archive[-1]), 3)
    assert archive[-1].fit.training_error < 0.004


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_inputs_of_any_magnitude_can_be_expressed(unit):
    X = np.random.default_rng(0).uniform(1, 2, (2, 100))
    toolbox, archive = search(rows_of(X * unit, (X[0] - 1.2) ** 2 + X[1]))
    assert {Variable(0), Variable(1)} <= {term for each in archive for term in toolbox.express(each).terms}


def test_limits_and_primitives_are_obeyed():
    X, _, y = bent_table()
    front = formulas(rows_of(X, y), primitives=("add", "relu"), max_size=20, max_features=3)
    parts = [part for each in front for part in walk(each)]
    assert {part.function for part in parts if isinstance(part, Call)} == {"max"}
    assert not any(isinstance(part, Product) for part in parts)
    assert max(map(size, front)) <= 20
    assert max(len(as_sum(each).terms) for each in front) == 3


def test_a_search_that_is_stopped_and_pickled_goes_on_as_if_it_had_not_been():
    X, _, y = bent_table(150)
    state = Search(0)
    for most in 7, 100, None:
        setup = terms.set_up(rows_of(X, y), Settings(max_evaluations=most))
        for _ in state.evolve(setup, Breeder(setup).breed_all, math.inf):
            pass
        state = pickle.loads(pickle.dumps(state))
    assert state.archive == search(rows_of(X, y))[1]


def test_stock_deap_operators_and_decorators_work_on_terms():
    def configure(toolbox):
        def mate(first, second):
            first[0], second[0] = gp.cxOnePoint(first[0], second[0])
            gp.mutUniform(first[-1], lambda pset, type_: gp.genGrow(pset, 0, 2), toolbox.pset)
            return first, second

        toolbox.register("mate", mate)
        toolbox.register("select", tools.selTournament, tournsize=3)
        toolbox.decorate("mutate", gp.staticLimit(len, 4))

    X, _, y = bent_table()
    _, archive = search(rows_of(X, y), configure, tuning=Tuning(terms=TermTuning(crossover_rate=0.5)))
    assert archive[-1].fit.training_error < 0.05


@pytest.mark.parametrize("directions", [(1, 1, 0, 1), (-1, 1, 1, -1)], ids=["true", "false"])
def test_every_proposal_is_monotone_by_construction(directions):
    X, _, y = bent_table()
    constraints = tuple((column, sign) for column, sign in enumerate(directions) if sign)
    box = np.column_stack([X.min(axis=1), X.max(axis=1)])
    front = formulas(rows_of(X, y + np.sin(2 * X[0])), monotone=constraints)
    assert len(front) > 1
    assert all(is_monotone(each, *constraint, box) for each in front for constraint in constraints)


def test_the_regressor_obeys_a_constraint_at_little_cost():
    X, _, y = bent_table()
    frame, y = pd.DataFrame(X.T, columns=list("abcd")), y + 0.5 * np.sin(2 * X[0])
    free, bound = (
        FeatRegressor(monotone=monotone, max_evaluations=2000, random_state=0).fit(frame, y)
        for monotone in (None, {"a": 1, "d": 1})
    )
    grid = frame[:20].loc[lambda rows: rows.index.repeat(200)].assign(a=np.tile(np.sort(X[0])[::2], 20))
    assert np.diff(free.predict(grid).reshape(20, 200)).min() < 0
    assert min(np.diff(each.predict(grid).reshape(20, 200)).min() for each in bound.front_) >= -1e-12
    assert bound.score(frame, y) > free.score(frame, y) - 0.01


@pytest.mark.parametrize(
    ("monotone", "cause"),
    [([1, 0], "must be a dict"), ({"b": 1}, "names 'b'"), ({"kind": 1}, "categories"), ({"a": "up"}, "has 'up'")],
)
def test_a_bad_constraint_is_named(monotone, cause):
    frame = pd.DataFrame({"a": np.arange(40.0), "kind": ["x", "y"] * 20})
    with pytest.raises(ValueError, match=cause):
        FeatRegressor(monotone=monotone).fit(frame, frame["a"])

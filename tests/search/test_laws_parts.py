"""The parts of the search for laws, each against a slower way to the same answer."""

import math
import pickle
from random import Random

import numpy as np
import pytest

from mgp.engine.periodogram import highest_peaks
from mgp.engine.power_fitting import fit
from mgp.engine.power_products import Relax, linearise
from mgp.model.notation import TEXT, Writer
from mgp.model.tidying import divided_out, tidied
from mgp.program.expression import Variable, evaluate, size
from mgp.program.parsing import parse_typed
from mgp.program.units import dimensions_of
from mgp.rows import distinct_rows
from mgp.search import laws
from mgp.search.breeder import Breeder
from mgp.search.laws.bends import BENDS, best_bends
from mgp.search.laws.complexity import structure_cost
from mgp.search.laws.normal_form import normalised
from mgp.search.laws.plausibility import extrapolates_badly, is_free_of_poles
from mgp.search.laws.programs import decode, encode
from mgp.search.laws.regression import orthonormal, stepwise
from mgp.search.laws.table import LawTable
from mgp.search.laws.translation import Language
from mgp.search.loop import Search
from mgp.search.method import Settings

NAMES = {"a": Variable(0, True), "b": Variable(1, True), "s": Variable(2)}
FORMULAS = [
    "3*a**2*s/b + 0.5",
    "a*exp(-0.3*b*s) + log(2*a/b + 1)",
    "sin(1.5*a - s)**2/(b + 0.7)**1.3",
    "tanh(0.4*a*s) + atan(b) + asin(0.2*a) - acos(0.1*b)",
    "sqrt(s**2 + 2*b)*cos(a) + max(s, 0.3) + abs(s - 0.1)",
]


def rows_of(formula, length=120):
    inputs = np.random.default_rng(0).uniform([[1], [1], [-2]], [[4], [4], [2]], (3, length))
    return distinct_rows(list(inputs), [evaluate(parse_typed(formula, NAMES), inputs)], np.ones(length), 0)


def law_of(formula, table):
    return normalised(Language(table, None).read(parse_typed(formula, NAMES)), table)


@pytest.mark.parametrize("formula", FORMULAS)
def test_the_kernel_and_the_normal_form_keep_a_formulas_values(formula):
    table = LawTable(rows_of(formula))
    law = law_of(formula, table)
    output = linearise(encode(law, table), table.views[0].sample, 0)[0].values[0]
    assert output == pytest.approx(table.target, rel=1e-9)
    assert evaluate(tidied(Language(table, None).express(law)), table.inputs) == pytest.approx(table.target, rel=1e-9)


@pytest.mark.parametrize("scale", range(3))
@pytest.mark.parametrize("formula", FORMULAS)
def test_the_jacobian_is_that_of_finite_differences(formula, scale):
    table = LawTable(rows_of(formula))
    sample, program = table.views[scale].sample, encode(law_of(formula, table), table, Relax.ALL)
    sample = sample._replace(centres=np.zeros(3))  # So that an exponent moves alone
    jacobian = linearise(program, sample, int(program.free.sum()))[2]
    for slopes, place in zip(jacobian, map(tuple, np.argwhere(program.free)), strict=True):
        misfits = []
        for step in (-1e-6, 1e-6):
            numbers = program.numbers.copy()
            numbers[place] += step
            misfits.append(linearise(program._replace(numbers=numbers), sample, 0)[1])
        assert slopes == pytest.approx((misfits[0] - misfits[1]) / 2e-6, rel=1e-4, abs=1e-6)


def test_one_fit_brings_in_a_whole_group_of_inputs():
    table = LawTable(rows_of("2.5*exp(-0.7*a**2/b)"))
    start = law_of("2*exp(-0.5*a)", table)
    program = encode(start, table, Relax.ALL)
    error, _ = fit(program, table.views[-1].sample, np.zeros((0, 0)), 14, math.inf, 3, math.inf)
    (term,) = decode(program, start).terms
    assert error < 1e-22
    assert (term.exponents, term.factors[0].terms[0].exponents) == ((0, 0, 0), (2, -1, 0))


def test_the_periodogram_finds_a_frequency_in_uneven_samples():
    times = np.random.default_rng(0).uniform(0, 10, 200)
    ((_, frequency, cosine, sine),) = highest_peaks(times[None], 3 * np.sin(17 * times), np.ones(200), 1.0)
    assert frequency == pytest.approx(17, abs=0.07)
    assert math.hypot(cosine, sine) == pytest.approx(3, rel=0.15)


def test_a_bend_is_told_from_its_powers_though_they_agree_to_first_order():
    u = np.random.default_rng(0).lognormal(-2.5, 0.8, 96)
    basis = orthonormal(np.array([np.ones(96), np.log(u)]))
    with np.errstate(all="ignore"):
        ranked = best_bends(u, -np.log(np.expm1(2 * u)), np.ones(96), basis, is_ratio=False)
    bend, scale, power = ranked[0]
    assert (BENDS[bend][0], scale, power) == (np.expm1, pytest.approx(2, rel=0.01), -1)


def test_stepwise_regression_drops_a_stand_in_that_greed_takes_first():
    columns = np.random.default_rng(0).normal(size=(40, 90))
    target = columns[5] + columns[9] + columns[30]
    columns[0] = target + 0.3 * columns[0]
    assert dict(stepwise(columns, target, 4)) == pytest.approx({5: 1, 9: 1, 30: 1})


@pytest.mark.parametrize(("formula", "safe"), [("1/(a + b)", True), ("1/(a - b + 0.01)", False), ("a/s", False)])
def test_a_pole_among_the_rows_is_unsafe(formula, safe):
    table = LawTable(rows_of(formula))
    assert is_free_of_poles(encode(law_of(formula, table), table), table) == safe


@pytest.mark.parametrize(
    ("formula", "wild"), [("a/(a + 1)", False), ("10*a - a**2", True), ("log(a) + 0.1", True), ("1/(6 - a)", True)]
)
def test_a_curve_that_goes_wrong_beyond_the_rows_is_noticed(formula, wild):
    rows = rows_of(formula)
    table = LawTable(rows._replace(inputs=rows.inputs[:1]))
    assert extrapolates_badly(encode(law_of(formula, table), table), table) == wild


def test_a_search_that_is_stopped_and_pickled_goes_on_as_if_it_had_not_been():
    rows = rows_of("a*sin(b*s)/(1 + a*b) + exp(-a*b*s**2)")

    def archive(*budgets):
        search = Search(0)
        for budget in budgets:
            setup = laws.set_up(rows, Settings())._replace(max_evaluations=budget)
            list(search.evolve(setup, Breeder(setup).breed_all, math.inf))
            search = pickle.loads(pickle.dumps(search))
        return search.archive

    assert archive(137, 900) == archive(900)


def test_a_new_individual_is_a_law():
    toolbox = laws.set_up(rows_of("a*b + s"), Settings()).toolbox
    tuned = [toolbox.tune(toolbox.individual(rng=Random(seed)), None, rng=Random(seed)) for seed in range(10)]
    errors = [each.fit.training_error for each in tuned if each]
    assert len(errors) > 3
    assert min(errors) < 0.2


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        ("3/(1/a + 15)", "3*a/(15*a + 1)"),
        ("sqrt(a**2 - 2*a*b + b**2 + s**2)", "sqrt(s**2 + (a - b)**2)"),
        ("7*exp(-a**2 + 6*a - 9)", "7*exp(-(a - 3)**2)"),
        ("exp(b*log(1 + a))", "(a + 1)**b"),
        ("-2*a*(0.5*b - 0.5)", "a*(1 - b)"),
        ("2*pi*a/3 + b/37.5", "2*pi*a/3 + b/37.5"),
        ("9.81*a*b + 0.5*a*s**2", "a*(9.81*b + 0.5*s**2)"),
        ("a**(1/3)", "a**(1/3)"),
        ("min(a, 2.5)", "min(a, 2.5)"),
        ("7.31 - 7.31*exp(-0.3*a)", "7.31*(1 - exp(-0.3*a))"),
        ("0.15/(1/a**2 + 0.004)", "37.5*a**2/(a**2 + 250)"),
        ("2*a + 2", "2*a + 2"),
        ("3*max(a, 1989) - 5677", "3*max(a - 1989, 0) + 290"),
        ("5*log(a + 250) - 5*log(250)", "5*log(0.004*a + 1)"),
        ("b*(log(a + 250) - log(250))", "b*log(0.004*a + 1)"),
        ("2*log(1/sqrt(a - b))", "-log(a - b)"),
    ],
)
def test_a_law_is_written_as_a_person_would(formula, text):
    assert Writer(TEXT, list(NAMES), 6)(tidied(parse_typed(formula, NAMES))) == text


@pytest.mark.parametrize(
    ("formula", "sound"),
    [
        ("3*a/b + s", True),
        ("s*exp(-a/(b*s))", True),
        ("sqrt(s**2 + a**2/b**2)", True),
        ("max(s, 0)", True),
        ("s + 1", False),
        ("s*exp(-b)", False),
        ("max(s, 1)", False),
        ("a*b", False),
    ],
)
def test_soundness(formula, sound):
    assert dimensions_of(["km", "s", "mph"], "m/s").admit(parse_typed(formula, NAMES)) == sound


def test_a_column_of_zeros_and_ones_is_not_raised_to_a_power():
    rows = rows_of("a")
    table = LawTable(rows._replace(inputs=np.vstack([rows.inputs[0], rows.inputs[1] > np.median(rows.inputs[1])])))
    assert law_of("a**2*b**2", table).terms[0].exponents == (2, 1)


def test_a_ratio_of_polynomials_is_divided_out_where_that_is_shorter():
    fraction = parse_typed("a*(60*a + 120*b - 7*a*b - a**2 - 12*b**2)/(a + 2*b)", NAMES)
    inputs = rows_of("a").inputs
    assert evaluate(divided_out(fraction), inputs) == pytest.approx(evaluate(fraction, inputs))
    assert size(divided_out(fraction)) < size(fraction) - 4


def test_a_group_of_inputs_that_recurs_costs_less_than_a_new_one():
    table = LawTable(rows_of("a"))
    again, new = (structure_cost(law_of(each, table)) for each in ("tanh(a*s/b)*b/(a*s)", "tanh(a*s/b)*a/(b*s)"))
    assert again < new - 1


def evaluations_spent(inputs, y, rival=None):
    rows = distinct_rows(list(inputs), [y], np.ones(len(y)), 0)
    setup = laws.set_up(rows, Settings(rival=rival and rival(rows.inputs)))._replace(max_evaluations=300)
    search = Search(0)
    list(search.evolve(setup, Breeder(setup).breed_all, math.inf))
    return search.evaluations


def test_a_table_of_noise_is_not_searched():
    *inputs, y = np.random.default_rng(0).normal(size=(9, 300))
    assert evaluations_spent(inputs, y) == 0


@pytest.mark.parametrize(("noise", "is_searched"), [(0.4, False), (0.01, True)])
def test_laws_that_lag_far_behind_a_rival_are_pursued_only_if_it_is_near_exact(noise, is_searched):
    def signal(inputs):
        return np.sin(3 * inputs[:5]).sum(axis=0)

    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(8, 300))
    assert bool(evaluations_spent(inputs, signal(inputs) + rng.normal(0, noise, 300), signal)) == is_searched

"""The rule of choice, on candidates that are made by hand."""

import numpy as np
import pytest

from mgp.noise.regression import Normal
from mgp.program.expression import Variable
from mgp.program.parsing import parse
from mgp.program.plainness import is_plain
from mgp.rows import Rows
from mgp.search.candidates import Candidate
from mgp.search.choice import Choice
from mgp.search.references import CONSTANT
from mgp.search.tuning import Tuning

COUNT = 400
ROWS = Rows(np.zeros((1, COUNT)), np.zeros((1, COUNT)), np.ones(COUNT), np.ones(COUNT))
NAMES = {"x": Variable(0, True), "z": Variable(1, True)}


def candidate(gains, size=10, freedom=5.0, inflation=1.0, text="x"):
    """`gains` are in nats: a total that all rows share alike, or an array."""
    losses = 1 - np.broadcast_to(gains / COUNT if np.isscalar(gains) else gains, COUNT)
    return Candidate(
        CONSTANT, (parse(text, NAMES),), Normal(), np.zeros(1), 1.0, 1.0, losses, inflation, 2.0, freedom, size
    )


def winner(*candidates, rows=ROWS, **options):
    chosen = Choice(candidates, rows, Tuning(), **options).winner
    return [each is chosen for each in candidates].index(True)


def test_length_must_pay_for_itself_and_more_effort_lowers_its_price():
    short, long = candidate(0), candidate(8, size=110)
    assert winner(short, long) == 0
    assert winner(short, long, effort=4) == winner(short, candidate(30, size=110)) == 1


def test_every_node_of_a_searched_formula_has_a_price_and_a_long_linear_model_is_read_as_a_table():
    assert winner(candidate(0, size=200), candidate(10, size=500)) == 0
    assert winner(candidate(0, size=200, freedom=0), candidate(10, size=500, freedom=0)) == 1


def test_what_a_search_could_gain_by_chance_does_not_count():
    assert winner(candidate(0), candidate(15, freedom=25)) == 0
    assert winner(candidate(0), candidate(35, freedom=25)) == 1


def test_heavy_tails_raise_the_price_of_freedom():
    assert winner(candidate(0, inflation=4), candidate(35, freedom=25, inflation=4)) == 0


def test_a_gain_that_rests_on_one_row_loses_to_a_formula_that_was_not_searched_for():
    safe, on_one_row = candidate(0, freedom=0), np.r_[20.0, np.zeros(COUNT - 1)]
    assert winner(safe, candidate(20, size=12)) == 1
    assert winner(safe, candidate(on_one_row, size=12)) == 0


def test_a_row_counts_by_its_weight():
    first, second = candidate(np.r_[np.ones(200), np.zeros(200)]), candidate(np.r_[np.zeros(200), np.ones(200)])
    weights = np.r_[np.ones(200), np.full(200, 3.0)]
    assert winner(first, second, rows=ROWS._replace(weights=weights)) == 1
    assert winner(first, second, rows=ROWS._replace(weights=weights[::-1])) == 0


def test_a_knotted_formula_wins_only_clearly():
    knot = "tanh(x + exp(z))"
    assert winner(candidate(0), candidate(2, text=knot)) == 0
    assert winner(candidate(0), candidate(40, text=knot)) == 1


def test_rivals_are_those_within_a_few_nats():
    candidates = [candidate(10), candidate(8), candidate(0)]
    assert list(map(id, Choice(candidates, ROWS, Tuning()).rivals)) == list(map(id, candidates[:2]))


@pytest.mark.parametrize("text", ["3*x*log(z) + max(x, 2)", "2*x**0.7*exp(tanh(z) + x*z)", "x/(1 + z)"])
def test_plain(text):
    assert is_plain(parse(text, NAMES))


@pytest.mark.parametrize("text", ["sin(x)", "log(1 + exp(x))", "tanh(x**0.5)", "1 + exp(tanh(z))"])
def test_not_plain(text):
    assert not is_plain(parse(text, NAMES))

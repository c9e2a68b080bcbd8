"""What the pool fits, and what it refuses whichever search proposes it."""

import numpy as np
import pandas as pd
import pytest

from mgp import FeatRegressor
from mgp.noise.regression import Normal
from mgp.program.expression import Product, Variable, columns_used, walk
from mgp.program.parsing import parse
from mgp.rows import Rows
from mgp.search.candidates import Fitter
from mgp.search.method import Settings
from mgp.search.pool import Pool
from mgp.search.proposal import Law, Terms
from mgp.search.schedule import at_leader, unless_outdone
from mgp.tables.inputs import Definition

RNG = np.random.default_rng(0)
NAMES = {name: Variable(column) for column, name in enumerate("xab")}
DEFINITIONS = Definition("x"), Definition("a", "category", "yes"), Definition("b", "missing")


def rows_of(X, y):
    rows = Rows(np.asarray(X, float), y[None], np.ones(len(y)), np.ones(len(y)))
    return rows, Normal.of(rows.targets, rows.shares)


def test_an_archive_gives_the_winner_of_fitting_all_of_it_with_far_fewer_fits():
    X = RNG.normal(size=(40, 500))
    y = 0.6 ** np.arange(40) @ X + RNG.normal(0, 0.2, 500)
    rows, noise = rows_of(X, y)
    proposals = [Terms(tuple(map(Variable, range(count))), (0.0,) * count, 2.0 * count) for count in range(1, 41)]
    errors = [np.linalg.lstsq(X[:count].T, y)[1][0] / (y @ y) / (1 - count / 500) ** 2 for count in range(1, 41)]
    eager, lazy = Pool(rows, [noise], Settings()), Pool(rows, [noise], Settings())
    eager.add(proposals, noise)
    lazy.add_archive(proposals, errors, noise)
    assert lazy.leader().expressions == eager.leader().expressions
    assert len(lazy.candidates(noise)) < 10
    lazy.complete(noise)
    assert {len(each.proposal.terms) for each in lazy.candidates(noise)} >= set(range(6))


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [("a*b", False), ("(a + x)*(b - 0.5)", False), ("tanh(x + a*b)", False), ("(a + b + x)**2", False), ("a*x", True)],
)
def test_no_searched_formula_multiplies_dummies(text, is_kept):
    x, (a, b) = RNG.normal(size=200), RNG.integers(2, size=(2, 200))
    rows, noise = rows_of([x, a, b], x + 3 * a * b + RNG.normal(0, 0.1, 200))
    fit, term = Fitter(rows, DEFINITIONS), parse(text, NAMES)
    assert (term in fit(Terms((NAMES["x"], term), (0.0, 0.0), 5.0), noise).proposal.terms) == is_kept
    assert bool(fit(Law(term, 5.0), noise)) == is_kept
    assert fit(Law(term, 0.0, is_seed=True), noise)


def test_no_member_of_the_front_is_a_product_of_categories():
    frame = pd.DataFrame(
        {"x": RNG.uniform(1, 2, 300), "a": RNG.choice(["p", "q"], 300), "b": RNG.choice(["r", "s"], 300)}
    )
    y = frame.x + 3 * ((frame.a == "p") & (frame.b == "r")) + RNG.normal(0, 0.1, 300)
    for formula in FeatRegressor(effort=0.2, random_state=0).fit(frame, y).front_:
        for part in walk(formula.expressions[0]):
            factors = part.factors if isinstance(part, Product) else ()
            assert sum(bool({1, 2} & set(columns_used(base))) for base, _ in factors) <= 1


def test_terms_are_not_searched_further_from_far_behind():
    x = RNG.uniform(0, 6, (1, 200))
    rows, noise = rows_of(x, np.sin(2 * x[0]) + RNG.normal(0, 0.1, 200))
    pool = Pool(rows, [noise], Settings())
    assert unless_outdone(at_leader, pool)
    pool.add([Terms((parse("sin(2*x)", NAMES),), (0.0,), 3.0)], noise)
    assert unless_outdone(at_leader, pool) is None

import warnings

import numpy as np
import pandas as pd
import pytest

from mgp import FeatRegressor, Formula, InputWarning
from mgp.program.expression import Variable
from mgp.tables.inputs import learn_inputs

rng = np.random.default_rng(0)


def learn(cells, name="c", dtype=None, weights=None, **options):
    frame = pd.DataFrame({name: pd.Series(cells, dtype=dtype)})
    return learn_inputs(frame, np.ones(len(frame)) if weights is None else np.array(weights), **options)


def levels(count, rows):
    return [f"L{each}" for each in range(count)] * rows


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("c", levels(60, 5)),
        ("c", levels(30, 10)),
        ("c", levels(5, 1)),
        ("c", levels(26, 1) + [None] * 274),
        ("c", levels(3, 2) + [None] * 294),
        ("c", ["ann@example.org", "bob@example.org"] * 50),
        ("c", ["555-010-1234", "555-010-9999"] * 50),
        ("c", ["Came in late and did not want to talk", None] * 50),
        *((name, levels(4, 50)) for name in ("Patient", "patientID", "last_name", "Name", "Doctor's notes", "site.id")),
    ],
)
def test_identifiers_and_free_text_are_no_categories(name, cells):
    inputs = learn(cells, name)
    assert not inputs.definitions and not inputs.categories
    assert inputs.left_out[name].startswith("an identifier or free text")


@pytest.mark.parametrize(("count", "rows"), [(3, 4), (2, 2), (8, 3), (12, 10), (25, 60)])
@pytest.mark.parametrize("name", ["treatment", "drug name", "acid"])
def test_honest_categories_are_kept(name, count, rows):
    assert len(learn(levels(count, rows), name).definitions) == count - 1


def test_three_treatments_of_four_rows_are_fitted():
    X = pd.DataFrame({"treatment": levels(3, 4)})
    y = np.tile([1.0, 5, 9], 4) + rng.normal(0, 0.1, 12)
    assert FeatRegressor(max_evaluations=300, random_state=0).fit(X, y).score(X, y) > 0.99


def test_a_declared_category_is_not_taken_for_an_identifier():
    assert len(learn(levels(60, 5), "patient", "category").definitions) == 59


@pytest.mark.parametrize("dtype", [None, "category"])
def test_a_handful_of_rows_gets_no_indicator(dtype):
    inputs = learn(["a"] * 100 + ["b"] * 6 + ["c"] * 5 + [None] * 2, dtype=dtype)
    assert (inputs.names, inputs.categories) == (("c is b",), {"c": ["a", "b"]})
    assert "handful" in learn(["a"] * 100 + ["b"] * 5, dtype=dtype).left_out["c"]


@pytest.mark.parametrize(("gaps", "names"), [(5, ("c",)), (6, ("c", "c is missing")), (95, ())])
def test_nor_does_a_handful_of_gaps_or_of_numbers(gaps, names):
    assert learn([np.nan] * gaps + list(range(100 - gaps))).names == names


def test_whole_weights_count_as_rows_and_others_do_not():
    assert learn(["a", "b", "c"], weights=[50.0, 40, 2]) == learn(["a"] * 50 + ["b"] * 40 + ["c"] * 2)
    assert learn(levels(3, 4), weights=[0.01] * 12) == learn(levels(3, 4))


def test_a_group_has_an_indicator_for_every_value_and_a_new_one_counts_as_the_commonest():
    inputs = learn([7, 7, *range(100, 250)], "id", groups=["id"])
    assert inputs.names == ("id is 7", *(f"id is {code}" for code in range(100, 250)))
    with pytest.warns(InputWarning, match="'8' did not occur"):
        assert Formula((Variable(0),), inputs).predict(pd.DataFrame({"id": [7.0, 100, 8]})).tolist() == [1, 0, 1]
    with pytest.raises(ValueError, match="no column 'di' to group by"):
        learn([1, 2], "id", groups=["di"])


@pytest.mark.parametrize("name", ["NO", "no", "index", "Row"])
def test_whole_measurements_are_not_taken_for_row_numbers(name):
    assert learn(rng.choice(900, 80, replace=False), name).names == (name,)
    assert bool(learn(rng.permutation(100)[:75], name).left_out) == (name != "NO")


def test_a_fit_warns_of_the_varying_columns_that_it_leaves_out():
    X = pd.DataFrame({"x": rng.random(30), "one": 1.0, "id": range(30)})
    with pytest.warns(InputWarning, match=r"leaves out 'id' \(an identifier"):
        FeatRegressor(max_evaluations=50).fit(X, X.x)
    with warnings.catch_warnings(action="error", category=InputWarning):
        FeatRegressor(max_evaluations=50).fit(X[["x", "one"]], X.x)


def test_a_table_with_no_usable_input_is_an_error():
    with pytest.raises(ValueError, match=r"'one' \(constant\), 'id' \(an identifier.*Rename"):
        FeatRegressor().fit(pd.DataFrame({"one": 1.0, "id": range(30)}), rng.random(30))


def test_yes_or_no_names_nobody():
    assert [each.name for each in learn(["No", "No", "Yes"] * 30, "Student").definitions] == ["Student is Yes"]

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from mgp import FeatRegressor, Formula, InputWarning
from tests.support import AWKWARD, messy_table

X, y = messy_table()
SIZE, AGE, COLOUR = AWKWARD


def fit(inputs, target=y):
    return FeatRegressor(max_evaluations=2000, random_state=0).fit(inputs, target)


@pytest.fixture(scope="module")
def model():
    return fit(X)


def test_categories_and_gaps_are_learned_and_shown(model):
    assert model.score(*messy_table(seed=1)) > 0.995
    names = {symbol.name for symbol in model.to_sympy().free_symbols}
    assert {SIZE, AGE, f"{AGE} is missing"} <= names
    assert any(name.startswith(f"{COLOUR} is ") for name in names)
    assert f"is missing, it counts as {float(X[AGE].quantile(0.5, 'lower'))!r}" in model.to_text()


def test_columns_left_out_have_reasons(model):
    assert {name: reason.split()[-1] for name, reason in model.left_out_.items()} == {
        "order id": "numbers",
        "site": "constant",
    }


def test_a_counter_that_is_not_named_as_an_identifier_is_kept_and_text_identifiers_are_not():
    frame = pd.DataFrame(
        {
            "year": range(1990, 2030),
            "serial": [f"A{each}" for each in range(40)],
            "on": "2020-01-" + pd.Series(np.arange(40) % 9 + 1).astype(str),
        }
    )
    assert list(fit(frame, 2.0 * frame.year).left_out_) == ["serial"]


def test_predict_matches_columns_by_name_and_needs_only_those_used(model):
    np.testing.assert_array_equal(model.predict(X[AWKWARD[::-1]].assign(extra="x")), model.predict(X))
    with pytest.raises(ValueError, match="needs the column 'lambda'"):
        model.predict(X.drop(columns=AGE))


def test_a_new_category_counts_as_the_commonest_and_says_so(model):
    commonest = X[COLOUR].fillna("").value_counts().index[0]
    with pytest.warns(InputWarning, match="'green' did not occur"):
        new = model.predict(X.assign(**{COLOUR: "green"}))
    np.testing.assert_array_equal(new, model.predict(X.assign(**{COLOUR: commonest})))


def test_a_gap_in_a_column_that_had_none_counts_as_its_median_and_says_so(model):
    with pytest.warns(InputWarning, match="no gaps in training"):
        filled = model.predict(X.assign(**{SIZE: np.nan}))
    np.testing.assert_array_equal(filled, model.predict(X.assign(**{SIZE: X[SIZE].quantile(0.5, "lower")})))


def test_polars_arrow_nullable_and_text_numbers_give_the_same_model(model):
    as_text = X.assign(**{AGE: X[AGE].map(lambda age: "NA" if np.isnan(age) else f" {age!r}")})
    others = pl.from_pandas(X), pa.Table.from_pandas(X)
    for frame in (*others, X.convert_dtypes(), X.astype({COLOUR: "category"}), as_text):
        twin = fit(frame, pl.from_pandas(y))
        assert twin.formula_.expressions == model.formula_.expressions
        np.testing.assert_array_equal(twin.predict(frame), model.predict(X))


@pytest.mark.parametrize("cell", ["1.2.3", "12 kg", "inf"])
def test_one_mistyped_cell_is_an_error_and_not_a_category(cell):
    frame = X.astype({SIZE: object})
    frame.loc[7, SIZE] = cell
    with pytest.raises(ValueError, match=f"row 7 has '{cell}'"):
        fit(frame)


def test_amounts_with_signs_are_not_taken_for_categories():
    with pytest.raises(ValueError, match="'share' must hold finite numbers"):
        fit(X.assign(share=(X[SIZE].round() * 10).astype(str) + "%"))


def test_numeric_codes_can_be_marked_as_categories():
    codes = pd.DataFrame({"code": np.tile([7, 3, 3, 12, 40], 20)})
    target = codes.code.map({7: 1.0, 3: 5.0, 12: -2.0, 40: 3.0})
    np.testing.assert_allclose(fit(codes.astype("category"), target).predict(codes * 1.0), target, atol=1e-6)


@pytest.mark.parametrize("labels", [[2019, 2020], [0, 1], ["a", 2020]])
def test_labels_that_are_numbers_are_matched_too(labels):
    frame = pd.DataFrame(np.random.default_rng(0).random((50, 2)), columns=labels)
    target, module = frame[labels[0]] - 2 * frame[labels[1]], {}
    model = fit(frame, target)
    exec(model.to_numpy(), module)
    for predict in (model.predict, module["predict"]):
        np.testing.assert_allclose(predict(frame[labels[::-1]]), target, atol=1e-9)


def test_a_typed_formula_reads_an_array_by_number_only():
    assert Formula.parse("x2 - x0").predict([[1.0, 5, 10, 7]]).tolist() == [9]
    with pytest.raises(ValueError, match="needs the columns 'b', 'a'"):
        Formula.parse("b - a").predict([[1.0, 10]])


def test_codes_read_as_numbers_get_their_spelling_back():
    codes, target = pd.DataFrame({"code": ["007", "008", "009"] * 20}), [1.0, 5, 2] * 20
    np.testing.assert_allclose(fit(codes.astype("category"), target).predict(codes.astype(int)), target, atol=1e-4)


def test_a_target_of_dates_is_refused():
    with pytest.raises(ValueError, match="not dates"):
        fit(X, X.day)

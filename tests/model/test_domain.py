import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from mgp import FeatRegressor, Formula, InputWarning
from mgp.cli import main


def trained(text, low=1.0, high=10.0):
    formula = Formula.parse(text)
    ranges = tuple(each._replace(fill=low, low=low, high=high) for each in formula.inputs.definitions)
    return replace(formula, inputs=formula.inputs._replace(definitions=ranges))


def complaints(formula, rows):
    with warnings.catch_warnings(record=True, action="always") as caught:
        formula.predict(rows)
    assert all(each.category is InputWarning for each in caught)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("text", ["a + log(b)", "a/b", "a*sqrt(b - 1)", "a + exp(800 - 400*b)", "a*asin(2 - b)"])
def test_a_value_that_is_not_finite_is_traced_to_its_column_and_rows(text, frame):
    rows = frame({"a": [2.0, 2, 3, 3], "b": [2.0, 0, 2, 0]})
    assert complaints(trained(text), rows) == ["The formula has no finite value on rows 1, 3, because of 'b'."]


@pytest.mark.parametrize(
    "text", ["a + log(abs(b))", "a/b", "sqrt(abs(a*b))", "a*log(b^2)", "a/(b + 1)", "abs(b)^a", "a*abs(b)^0.3"]
)
def test_an_unseen_sign_is_traced_to_its_column_and_row(text):
    (message,) = complaints(trained(text), pd.DataFrame({"a": [0.5, 2], "b": [0.5, -2]}, ["first", "second"]))
    assert message.startswith("On row 'second', 'b' gives a logarithm, root or divisor a sign")


@pytest.mark.parametrize(
    "formula", [trained("3*b + b^2"), trained("log(b + 5)"), trained("abs(b)"), trained("log(abs(b))", low=-1.0)]
)
def test_a_sign_that_does_no_harm_or_was_seen_passes(formula):
    assert not complaints(formula, pd.DataFrame({"b": [-2.0, 11]}))


def test_a_classifier_warns_too():
    formula = replace(trained("log(b)"), classes=("no", "yes"))
    assert "row 0, because of 'b'" in complaints(formula, pd.DataFrame({"b": [-2.0, 2]}))[0]


@pytest.mark.filterwarnings("ignore::mgp.InputWarning")
def test_a_row_without_a_score_gets_no_class():
    formula, rows = replace(trained("log(b)"), classes=("no", "yes")), pd.DataFrame({"b": [-2.0, 2, 0.5, 3]})
    exec(formula.to_numpy(), exported := {})
    with np.errstate(invalid="ignore"):
        assert formula.predict(rows).tolist() == exported["predict"](rows).tolist() == [None, "yes", "no", "yes"]
    assert formula.score(rows, ["no", "yes", "no", "no"]) == 0.5


@pytest.mark.filterwarnings("default")
def test_the_command_names_the_lines(tmp_path, capsys):
    x = pd.DataFrame({"x": np.linspace(0.2, 10, 60)})
    FeatRegressor(max_evaluations=500, random_state=0).fit(x, 2 * np.log(x.x)).save(tmp_path / "model.json")
    (tmp_path / "new.csv").write_text("id,x\na,0\nb,-3\nc,2\n")
    assert main(["predict", str(tmp_path / "model.json"), str(tmp_path / "new.csv")]) == 0
    said = capsys.readouterr().err
    assert "because of 'x'" in said
    assert ("line 2" in said and "line 3" in said) or "lines 2, 3" in said

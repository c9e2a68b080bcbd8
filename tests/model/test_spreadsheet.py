from dataclasses import replace
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from openpyxl.formula import Tokenizer
from openpyxl.utils.datetime import to_excel

from mgp import Formula
from mgp.program.expression import Sum, Variable
from mgp.program.parsing import parse_typed
from mgp.tables.cells import NO_VALUE
from mgp.tables.inputs import learn_inputs
from tests.model.libreoffice import computed

pytestmark = pytest.mark.filterwarnings("ignore::mgp.InputWarning")

LONG = 'a "long" 😀 name ' * 40 + "!"
GAPS = [None, " ", "\xa0", "#N/A", " NA\xa0", *sorted(NO_VALUE - {""}), *sorted(map(str.upper, NO_VALUE - {""}))]


def column(cells, dtype=object):
    return pd.DataFrame({"c": pd.Series(cells, dtype=dtype)})


def of_every_symbol(training, dtype=object, groups=()):
    """A sum in which each symbol shows."""
    inputs = learn_inputs(column(training * 6, dtype), np.ones(6 * len(training)), groups)
    return Formula((Sum(0.5, tuple((Variable(index), 10.0**index) for index in range(len(inputs.names)))),), inputs)


def of_categories(*known, groups=()):
    return of_every_symbol(["usual", "usual", *known], "category", groups)


def repeated(formula, times):
    text = "+".join(f"sin({factor}*c)" for factor in range(1, times + 1)) + "+`c is missing`"
    variables = {name: Variable(index) for index, name in enumerate(formula.inputs.names)}
    return replace(formula, expressions=(parse_typed(text, variables),))


def labelled(*classes):
    return replace(Formula.parse("c"), classes=classes)


NUMBER = of_every_symbol([1.5, 2.5, 7, None])
AS_PREDICT = {
    "gaps": (NUMBER, [3, 0, *GAPS]),
    "numbers as text": (NUMBER, ["3", " 2.5", "\xa04\u202f", "−3", "1e3", "5\t", True]),
    "Booleans as numbers": (of_every_symbol([True, True, False, None]), [True, False, "True", " FALSE", 1, "?"]),
    "Booleans as categories": (of_categories(True, False), [True, False, "True", "true", None, "usual"]),
    "Booleans from a file": (of_categories("TRUE", "false"), [True, False, "TRUE", "false", None]),
    "codes": (of_categories("007", "0", "1.50", "1e3"), [7, "007", "7", 0, None, 1.5, "1.50", 1000, 8]),
    "two spellings of a code": (of_categories("007", "7", None), [7, "007", "7", None, 0]),
    "spaces": (
        of_categories("red", "a b", "a  b", "a\xa0b", "a\nb", None),
        ["red\xa0", "\u202fred", "red\t", "Red", " a b\xa0", "a  b", "a\xa0b", "a\nb", "ab", "a   b", "\xa0", "NA"],
    ),
    "wildcards": (of_categories("a*", "?", "<5", '"'), ["a*", "ab", "?", "x", "<5", 3, '"']),
    "a long category": (of_categories(LONG), [LONG, LONG[:-1], "usual"]),
    "groups": (of_categories(3, 12, groups=["c"]), ["usual", 3, 12, "new", None]),
    "a formula too long for the full form": (repeated(NUMBER, 100), [3, "2.5", None, "NA"]),
}
AS_GIVEN = {
    "categories that a sheet converts": (
        of_categories("10%", "2020-01-31"),
        [0.1, date(2020, 1, 31), "2020-01-31", date(2020, 2, 1)],
        [1.5, 10.5, 10.5, 0.5],
    ),
    "other text among numbers": (NUMBER, ["12 kg", "<LOD", "n"], ["#VALUE!"] * 3),
    "other text in the terse form": (repeated(NUMBER, 100), ["12 kg", "?"], ["#VALUE!"] * 2),
    "a gap in a typed formula": (Formula.parse("1/c + 1"), [None, "NA", 2], ["#VALUE!", "#VALUE!", 1.5]),
    "dates as labels": (
        labelled(datetime(2020, 1, 31), datetime(2021, 6, 1, 18)),
        [-1, 1],
        [to_excel(datetime(2020, 1, 31)), to_excel(datetime(2021, 6, 1, 18))],
    ),
    "days as labels": (labelled(date(1850, 1, 2), date(2020, 1, 31)), [-1, 1], ["1850-01-02", 43861]),
    "text as labels": (labelled("007", LONG), [-1, 1], ["007", LONG]),
}


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    cases = AS_PREDICT | AS_GIVEN
    sheets = computed([(each[0], column(each[1])) for each in cases.values()], tmp_path_factory.mktemp("sheets"))
    return dict(zip(cases, sheets, strict=True))


@pytest.mark.parametrize("case", AS_PREDICT)
def test_a_sheet_reads_cells_as_predict_does(shown, case):
    formula, cells = AS_PREDICT[case]
    assert shown[case].tolist() == pytest.approx(formula.predict(column(cells)).tolist())


@pytest.mark.parametrize("case", AS_PREDICT)
def test_and_so_does_the_numpy_source(case):
    formula, cells = AS_PREDICT[case]
    exec(formula.to_numpy(), module := {})
    np.testing.assert_allclose(module["predict"](column(cells)), formula.predict(column(cells)))


@pytest.mark.parametrize("case", AS_GIVEN)
def test_a_sheet_shows(shown, case):
    cells = [to_excel(cell) if isinstance(cell, datetime) else cell for cell in shown[case]]
    assert cells == AS_GIVEN[case][2]


def test_predict_takes_a_boolean_for_the_category_that_spells_it():
    assert of_categories("TRUE", "false").predict(column([True, False], bool)).tolist() == [1.5, 10.5]


@pytest.mark.parametrize("formula", [of_categories(LONG), labelled("no", LONG)])
def test_no_string_is_longer_than_excel_allows(formula):
    strings = [token.value for token in Tokenizer(formula.to_spreadsheet()).items if token.subtype == "TEXT"]
    assert 100 < max(len(each.encode("utf-16-le")) // 2 for each in strings) <= 255


def test_a_formula_past_excels_limits_is_refused():
    assert Formula.parse("sin(" * 62 + "a" + ")" * 62).to_spreadsheet().count("SIN(") == 62
    with pytest.raises(ValueError, match="64 levels"):
        Formula.parse("sin(" * 63 + "a" + ")" * 63).to_spreadsheet()
    with pytest.raises(ValueError, match="8,192 characters"):
        repeated(NUMBER, 300).to_spreadsheet()

import pandas as pd
import pytest

from mgp import FormulaRegressor
from mgp.model import findings
from mgp.model.report import report


@pytest.mark.parametrize(
    ("value", "error", "written"),
    [
        (1.03, 1.03, "1.0"),
        (0.00401, 0.00401, "0.0040"),
        (0.0996, 0.0996, "0.10"),
        (-0.72, 3.3, "-0.7"),
        (19.14, 3.3, "19.1"),
        (9.996, 0.11, "10.00"),
        (-0.004, 1.1, "-0.004"),
        (12345.0, 2100.0, "12300"),
        (6.6743e-11, 1.5e-14, "6.6743e-11"),
    ],
)
def test_a_figure_ends_at_the_second_digit_of_its_error(value, error, written):
    assert findings._to_its_error(value, error, 4) == written


def test_the_page_spells_a_name_alike_in_the_formula_and_in_its_notes():
    X = pd.DataFrame({"date": pd.date_range("2020-01-01", periods=12, freq="MS")})
    page = report(FormulaRegressor("a*date + b").fit(X, [1, 2, 4, 4, 5, 7, 7, 8, 9, 11, 11, 12]))
    assert "<mtext>[years(date)]</mtext>" in page
    assert "<p>Of date: [years(date)] is the time since" in page

import csv
import io

import numpy as np
import pandas as pd

from mgp.tables.writing import to_csv


def written(columns):
    return list(csv.reader(io.StringIO(to_csv(pd.DataFrame(columns)), newline="")))


def test_numbers_keep_every_digit():
    rng = np.random.default_rng(0)
    numbers = [*(rng.normal(size=500) * 10.0 ** rng.integers(-300, 300, 500)), 0.1 + 0.2, 5e-324, 1e22, -np.inf]
    assert [float(cell) for (cell,) in written({"y": numbers})[1:]] == numbers
    assert written({"n": [2**62 + 1], "flag": [True]})[1] == [str(2**62 + 1), "True"]


def test_text_comes_back_and_cannot_run():
    harmless = ["a,b", 'say "no"', "two\nlines", "a\rb", "-1.5e3", "007", "温度"]
    live = ["=1+1", "+A1", "-2+3", "@SUM(A1,A2)", "\t=1", "\r=1"]
    expected = ["'=name", *harmless, *(f"'{cell}" for cell in live)]
    assert written({"=name": harmless + live}) == [[cell] for cell in expected]


def test_a_gap_keeps_its_row():
    assert written({"y": [np.nan, 1.5]}) == [["y"], [""], ["1.5"]]
    assert written({"id": [None, "a"], "y": [1.5, np.nan]})[1:] == [["", "1.5"], ["a", ""]]
    assert to_csv(pd.DataFrame({"id": [], "y": []})) == "id,y\n"

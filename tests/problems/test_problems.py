import numpy as np
import pandas as pd
import pytest

from mgp.problems import BooleanProblem, ForecastProblem, nbrf


def test_nbrf():
    assert nbrf([1, 2, 3], [1, 3, 2]) == pytest.approx(6**0.5)


def test_table_length_must_be_a_power_of_two():
    with pytest.raises(ValueError, match="power of two"):
        BooleanProblem([0, 1, 1])


def test_lags_are_calendar_days_in_the_past():
    table = pd.DataFrame({"WDSP": np.arange(20.0)}, pd.date_range("2020-01-01", periods=20))
    table = table[table.WDSP != 9]
    strict, filled = ForecastProblem(table, lags=3, max_gap=0), ForecastProblem(table, lags=3)
    assert (strict.y[:, None] - strict.X == [1, 2, 3]).all()
    assert filled.X[filled.y == 11].tolist() == [[10, 8, 8]]
    with pytest.raises(ValueError, match="too short"):
        ForecastProblem(table)

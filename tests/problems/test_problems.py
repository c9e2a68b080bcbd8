import gzip

import numpy as np
import pandas as pd
import pytest

from mgp.problems import BooleanProblem, ForecastProblem, nbrf, read_gsod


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


def test_both_gsod_formats_read_alike(tmp_path):
    line = "123456 99999  20200102"
    line += "    26.3 24  9999.9 24  1023.5 23  9999.9  0    3.3 24    3.6 24    8.0  999.9    32.4*"
    (tmp_path / "a.op.gz").write_bytes(gzip.compress(f"STN--- WBAN   YEARMODA\n{line}\n".encode()))
    (tmp_path / "a.csv").write_text(
        "STATION,DATE,TEMP,DEWP,VISIB,WDSP,MXSPD,MAX\n1,2020-01-02,26.3,9999.9,3.3,3.6,8,32.4"
    )
    for name in ("a.op.gz", "a.csv"):
        np.testing.assert_equal(
            read_gsod(tmp_path / name).loc["2020-01-02"].tolist(), [3.6, 26.3, np.nan, 3.3, 8, 32.4]
        )

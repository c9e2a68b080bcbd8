import gzip

import numpy as np
import pytest

from mgp.problems import read_gsod

FIXED = """\
STN--- WBAN   YEARMODA    TEMP       DEWP      SLP        STP       VISIB      WDSP     MXSPD   GUST    MAX     MIN
012345 99999  20200102    26.3 24  9999.9  0  1023.5 23  9999.9  0    3.3 24    3.6 24    8.0  999.9    32.4*   20.1
012345 99999  20200104   -10.5 24   -20.1 24  1023.5 23  9999.9  0  999.9  0  999.9  0  999.9  999.9  9999.9   -30.0
"""
CSV = """\
"STATION","DATE","NAME","TEMP","DEWP","VISIB","WDSP","MXSPD","MAX"
"01234599999","2020-01-02","A FIELD, US","  26.3","9999.9","  3.3","  3.6","  8.0","  32.4"
"01234599999","2020-01-04","A FIELD, US"," -10.5"," -20.1","999.9","999.9","999.9","9999.9"
"""
VALUES = [[3.6, 26.3, np.nan, 3.3, 8, 32.4], [np.nan, -10.5, -20.1, np.nan, np.nan, np.nan]]


def written(folder, name, text):
    (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return folder / name


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("name", ["a.op", "a.op.gz", "a.csv", "a.csv.gz"])
def test_both_formats_read_alike(tmp_path, name, ending):
    table = read_gsod(written(tmp_path, name, (CSV if "csv" in name else FIXED).replace("\n", ending)))
    assert list(table) == ["WDSP", "TEMP", "DEWP", "VISIB", "MXSPD", "MAX"]
    assert list(table.index.strftime("%F")) == ["2020-01-02", "2020-01-04"]
    np.testing.assert_array_equal(table, VALUES)


def test_years_in_either_format_are_joined_in_order(tmp_path):
    table = read_gsod(written(tmp_path, "b.csv", CSV.replace("2020", "2021")), written(tmp_path, "a.op", FIXED))
    assert list(table.index.year) == [2020, 2020, 2021, 2021]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([], "at least one file"),
        ([CSV, CSV], "2020-01-02 more than once"),
        ([CSV, CSV.replace("012345", "777777")], "of one station"),
        ([CSV.replace("2020-01-02", "01/02/2020")], "'01/02/2020' is not a date"),
        ([CSV.replace("WDSP", "WIND")], "0.csv cannot be read as GSOD.*WDSP"),
        ([CSV.replace("26.3", "warm")], "warm"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, texts, message):
    with pytest.raises(ValueError, match=message):
        read_gsod(*(written(tmp_path, f"{number}.csv", text) for number, text in enumerate(texts)))


def test_a_failed_download_is_not_a_year_without_reports(tmp_path):
    with pytest.raises(ValueError, match=r"b\.op cannot be read as GSOD: it holds no days"):
        read_gsod(written(tmp_path, "a.op", FIXED), written(tmp_path, "b.op", ""))

import gzip

import numpy as np
import pandas as pd
import pytest

from mgp import read_table
from mgp.tables.cells import as_numbers, as_text, find_column

CLEAN = "size,kind,price\n1.5,a,1200.25\n2.25,b,3\n,a,4.5\n-4,c d,5\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def assert_clean(table):
    assert list(table.columns) == ["size", "kind", "price"]
    np.testing.assert_array_equal(as_numbers(table["size"]), [1.5, 2.25, np.nan, -4])
    assert as_text(table["kind"]).tolist() == ["a", "b", "a", "c d"]
    assert as_numbers(table["price"]).tolist() == [1200.25, 3, 4.5, 5]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\n\n") + ",,\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n,a", "\nNA,a"),
        CLEAN.replace("1200.25", '"1,200.25"'),
        "Prices, as of May\n\n" + CLEAN,
        "Prices;;\n;;\n" + EUROPEAN,
        EUROPEAN.replace("1200", "1.200").replace("\n;a", "\nn/a;a"),
        EUROPEAN.replace(";", "\t"),
        "Target:,price\n" + CLEAN,
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode())
    assert_clean(read_table(tmp_path / "table.csv", ["Price "]))


def test_other_formats(tmp_path):
    (tmp_path / "table.tsv.gz").write_bytes(gzip.compress(CLEAN.replace(",", "\t").encode()))
    table = read_table(tmp_path / "table.tsv.gz")
    table.to_parquet(tmp_path / "table.parquet", index=False)
    with pd.ExcelWriter(tmp_path / "table.xlsx") as book:
        pd.DataFrame({"Read me": ["Notes"]}).to_excel(book, sheet_name="notes", index=False)
        table.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
        book.sheets["data"]["A1"] = "A title"
    for name in ("table.tsv.gz", "table.parquet", "table.xlsx"):
        assert_clean(read_table(tmp_path / name, ["price"]))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", b"", "no table"),
        ("a.csv", "size,prix €\n1,2\n".encode("cp1252"), "not UTF-8"),
        ("a.csv", b"a,a,b\n1,2,3\n", "more than one column is named 'a'"),
        ("a.csv", b"a,b\n1,2\n3,4,5\n6,7\n", "line 3"),
        ("a.csv", b'a,b\n"1,234",2\n"5,678",3\n', "'1,234' in column 'a', line 2, could have"),
        ("a.csv", b'a,b\n1.234,3\n"2,5",4\n3.125,5\n', "line 2, could have"),
        ("a.csv", b'a,b\n1.25,3\n"2,125",4\n3.125,5\n', "'2,125' in column 'a', line 3"),
        ("a.csv", b"a;b\n1.25;3\n2,5;4\n3.5;5\n", "'2,5' .* another decimal mark"),
        ("a.csv", b"a;b\n1.200;3\n950;4\n", "'1.200' .* could have"),
        ("a.csv", b'n,a,b\nx,1,2\n"y,3,4\nz,5,6\nw",7,8\n', "line 3 holds whole rows"),
        ("a.csv.gz", b"a,b\n", "cannot be read"),
        ("a.xlsx", b"a,b\n", "cannot be read"),
        ("a.parquet", b"a,b\n", "cannot be read"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_table(tmp_path / name)


def test_a_faulty_cell_is_placed_by_its_line_in_the_file(tmp_path):
    (tmp_path / "a.csv").write_text("Title\n\n" + CLEAN.replace("4.5", "4.S"))
    with pytest.raises(ValueError, match=r"'price'.*line 6 has '4\.S'"):
        as_numbers(read_table(tmp_path / "a.csv")["price"])


def test_column_names_forgive_case_and_spaces_unless_that_is_ambiguous():
    assert find_column(" Unit  PRICE", ["unit price", "t"]) == "unit price"
    assert find_column("T", ["T", "t"]) == "T"
    with pytest.raises(ValueError, match="could be any"):
        find_column("ab", ["Ab", "aB"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\n1,5;0.250\n2,5;1.125\n", [0.25, 1.125]),
        ("a;b\n1,5;1.200\n2,5;950\n", [1200, 950]),
        ("a;b\n" + "1;2\n" * 250 + "3;1,250\n", [2] * 250 + [1.25]),
        ('a,b\n0.5,"1,200"\n1.5,950\n', [1200, 950]),
        ("a,b\nx;z,1.5\nu;v,3\nx;v,5\n", [1.5, 3, 5]),
        ('a,b\n"two\nlines",1\nc,2\n', [1, 2]),
        ("Report\n,b\n0,4\n1,5\n", [4, 5]),
    ],
    ids=range(7),
)
def test_each_column_is_read_by_its_own_evidence(tmp_path, text, expected):
    (tmp_path / "a.csv").write_text(text)
    assert as_numbers(read_table(str(tmp_path / "a.csv"))["b"]).tolist() == expected


def test_a_last_row_of_totals_is_left_out_with_a_warning(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN + "-0.25,Total,1212.75\n")
    with pytest.warns(UserWarning, match="totals in line 6"):
        assert_clean(read_table(tmp_path / "a.csv"))


def test_a_spreadsheets_error_cell_is_no_gap(tmp_path):
    pd.DataFrame({"a": [1, "#DIV/0!", "#N/A"], "b": 2}).to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(ValueError, match="row 3 has '#DIV/0!'"):
        as_numbers(read_table(tmp_path / "a.xlsx")["a"])


def test_a_second_sheet_of_the_same_kind_is_not_passed_over_in_silence(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for sheet, columns in (("Notes", ["remark"]), ("2025", ["y"]), ("2026", ["y"])):
            pd.DataFrame([[len(book.sheets)]], columns=columns).to_excel(book, sheet_name=sheet, index=False)
    with pytest.warns(UserWarning, match="Only the sheet '2025' is read, and not '2026'"):
        assert read_table(tmp_path / "book.xlsx", ["y"]).y.tolist() == [1]

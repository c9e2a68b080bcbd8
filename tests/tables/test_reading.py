import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mgp import read_table
from mgp.tables.cells import as_numbers, as_text, find_column

CLEAN = "size,kind,price\n1.5,a,1200.25\n2.25,b,3\n,a,4.5\n-4,c d,5\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SPACED = 'size kind price\n1.5 a 1200.25\n2.25 b 3\nNA a 4.5\n-4 "c d" 5\n'
R_TABLE = '"size" "kind" "price"\n"1" 1.5 "a" 1200.25\n"2" 2.25 "b" 3\n"3" NA "a" 4.5\n"4" -4 "c d" 5\n'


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
        "# Run 3, May, by hand\n" + CLEAN.replace("\n-4", "\n# Paused\n-4"),
        SPACED,
        SPACED.replace(" ", " \t ").replace("c \t d", "c d").replace("\n", " \n  "),
        SPACED.replace(".", ","),
        "# Run 3, in May\n#\n" + SPACED.replace("\n-4", "\n# at 12 noon\n-4"),
        "# The third run\n" * 300 + "#" + SPACED,
        R_TABLE,
        R_TABLE.replace(" ", "\t").replace("c\td", "c d").replace('"', ""),
        R_TABLE.replace(" ", ",").replace("c,d", "c d"),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode())
    assert_clean(read_table(tmp_path / "table.csv", ["Price "]))
    assert_clean(read_table(tmp_path / "table.csv"))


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
        ("a.xls", b"\xd0\xcf\x11\xe0\x00\x00", "not text"),
        ("a.csv", b"1.5,2,3\n2.5,3,4\n", "line 1 holds numbers.*--header none"),
        ("a.csv", b"5.1,3.5,setosa\n4.9,3,setosa\n", "line 1 holds numbers"),
        ("a.tsv", b"a\tb\n950\t0\n1.200\t1\n870\t2\n", "'1.200' in column 'a', line 3.*--decimal"),
        ("a.csv", b"a,b\n950,0\n1.234,1\n870,2\n", "'1.234' .* could have"),
        ("a.csv", b"a,b\n1,5,7\n2,5,8\n", "line 2 has more cells"),
        ("a.dat", b"a b c\n1 2 3\n4 5\n6 7 8\n", "line 3 has fewer cells"),
        ("a.csv", b"a,b\n1%,0\n2%,0\n3%,0\n4%,0\n5,0\n", "'5' in column 'a', line 6, lacks the '%'"),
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
    with pytest.warns(UserWarning, match="totals .*: line 6"):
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


@pytest.fixture
def read(tmp_path):
    def read(text, *arguments, encoding="utf-8", **options):
        (tmp_path / "table.txt").write_bytes(text.encode(encoding))
        return read_table(tmp_path / "table.txt", *arguments, **options)

    return read


@pytest.mark.parametrize(
    ("encoding", "names"),
    [("cp1252", ["temp °C", "prix €"]), ("utf-16", ["温度", "Δp"]), ("utf-8", ["temp °C", "Δp"])],
)
def test_encodings(read, encoding, names):
    table = read("\t".join(names) + "\r\n1.5\t2\r\n", encoding=encoding)
    assert table.to_dict("list") == {names[0]: [1.5], names[1]: [2]}


def test_every_digit_is_read(read):
    cells = ["0.000000000000000001234", "0.00000000012345678901", "0.30000000000000004"]
    text = "a,b\n" + "".join(f"{cell},1\n" for cell in cells)
    for each in (text, text.replace(",", ";").replace(".", ",")):
        assert read(each).a.tolist() == list(map(float, cells))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a\tb\n950\t0\n1.200\t1\n", {"decimal": ","}, {"a": [950, 1200], "b": [0, 1]}),
        ("a\tb\n950\t0\n1.200\t1\n", {"decimal": "."}, {"a": [950, 1.2], "b": [0, 1]}),
        ("a:b\n1:2\n", {"separator": ":"}, {"a": [1], "b": [2]}),
        ("1.5,2\n3,4\n", {"header": False}, {"x0": [1.5, 3], "x1": [2, 4]}),
        ("# a b\n1.5 2\n3 4\n", {"header": False}, {"x0": [1.5, 3], "x1": [2, 4]}),
        ("400.5,401\n3,4\n", {"header": 1}, {"400.5": [3], "401": [4]}),
        ("key,value\n" * 300 + "a,b\n1,2\n", {"header": 301}, {"a": [1], "b": [2]}),
        # What needs no option
        ("a,b\n2,1\n1.125,2\n3.375,3\n", {}, {"a": [2, 1.125, 3.375], "b": [1, 2, 3]}),
        ("a,b\n950,0.5\n1.200,1\n", {}, {"a": [950, 1.2], "b": [0.5, 1]}),
        ("0,1\n5,6\n", {}, {"0": [5], "1": [6]}),
        ("land,2019\nPeru,6\n", {}, {"land": ["Peru"], "2019": [6]}),
        ("#,tag\n1,x\n#2,y\n", {}, {"#": ["1", "#2"], "tag": ["x", "y"]}),
        ("top speed\n1\n2\n", {}, {"top speed": [1, 2]}),
        ("car name,top speed\nFiat 500,1\nAudi 80,2\n", {}, {"car name": ["Fiat 500", "Audi 80"], "top speed": [1, 2]}),
        ("a,b\nNA,x\n1,y\n2,y\n", {}, {"a": ["NA", "1", "2"], "b": ["x", "y", "y"]}),
        ("a,b\n3rd,2 years\n3rd,6 months\n", {}, {"a": ["3rd", "3rd"], "b": ["2 years", "6 months"]}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_layouts(read, text, options, expected):
    assert read(text, **options).to_dict("list") == expected


@pytest.mark.parametrize("options", [{"header": 0}, {"header": 9}, {"decimal": ";"}, {"separator": "ab"}])
def test_a_bad_option_is_named(read, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        read(CLEAN, **options)


def test_a_row_of_units_is_left_out(read):
    with pytest.warns(UserWarning, match="Line 2 is taken to hold units.*'1/s', 'm2'"):
        table = read(CLEAN.replace("price\n", "price\n1/s,,m2\n"))
    assert_clean(table)
    assert (table.price.dtype, table.index[0]) == (float, 3)
    with pytest.warns(UserWarning, match="units"):
        assert_clean(read(CLEAN.replace("price\n", "price\n-,,-\n")))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12%", "7.1 %", "-3%"], [0.12, 0.071, -0.03]),
        (["$1,200.00", "-$5.50", "($3.00)", "$-1.00"], [1200, -5.5, -3, -1]),
        (["$1,200", "$950"], [1200, 950]),
        (["1.200,50 €", "3,00 €"], [1200.5, 3]),
        (["10 kg", "20kg", "NA", ""], [10, 20, np.nan, np.nan]),
        (["1e-3 m/s2"], [0.001]),
    ],
)
def test_a_unit_throughout_a_column_is_taken_off(read, cells, expected):
    text = "a,b\n" + "".join(f'"{cell}",1\n' for cell in cells)
    with pytest.warns(UserWarning, match="The cells of 'a' are read as"):
        np.testing.assert_array_equal(as_numbers(read(text).a), expected)
    assert as_text(read(text, as_they_are=["a"]).a).tolist() == cells


@pytest.mark.filterwarnings("ignore:The cells")
def test_a_cell_in_another_unit_is_named(read):
    with pytest.raises(ValueError, match="line 6 has '500 g'"):
        as_numbers(read("a,b\n1 kg,0\n2 kg,0\n3 kg,0\n4 kg,0\n500 g,0\n").a)


NORTH, SOUTH = "n,1,10\nn,2,30\nn,4,20\n", "s,8,50\ns,3,70\n"


@pytest.mark.parametrize(
    "rows",
    [
        f"{NORTH}n Total,7,60\n{SOUTH}s Total,11,120\nGrand Total,18,180\n",
        f"{NORTH}Total,7,60\n\n{SOUTH}Total,11,120\nTotal,18,180\n",
        f"Total north,7,60\n{NORTH}Total south,11,120\n{SOUTH}",
        f"{NORTH}Subtotal,,60\n{SOUTH}Subtotal,,120\n",
        f"TOTAL,18,180\n{NORTH}{SOUTH}",
        f"{NORTH}{SOUTH}Total,18,180\nAverage,3.6,36\nMax,8,70\n",
        f"{NORTH}{SOUTH}Average,3.6,36\n",
        f"{NORTH}{SOUTH}Total,18,180\n\nSource: head office,,\n",
        f"{NORTH}{SOUTH},Total,180\n",
        f"{NORTH}{SOUTH},18,180\n",
        f"{NORTH}{SOUTH}Gesamt,18,180\nQuelle: Amt\n",
    ],
)
def test_totals_are_left_out_wherever_they_stand(read, rows):
    with pytest.warns(UserWarning, match="of totals or notes will be left out"):
        table = read(f"g,a,y\n{rows}")
    assert table.to_dict("list") == read(f"g,a,y\n{NORTH}{SOUTH}").to_dict("list")


@pytest.mark.parametrize(
    "labels",
    ["Shell|Total|BP|Eni", "Up|Jaws|Heat|Total Recall", "Good|Average|Poor|Average", "Al|Jo|Di|Max", "Total|a|b|Total"],
)
def test_data_that_is_named_like_a_total_stays(read, labels):
    rows = (f"{label},{3**row},{7 * row + 1}\n" for row, label in enumerate(labels.split("|")))
    assert read("g,a,y\n" + "".join(rows)).g.tolist() == labels.split("|")


@pytest.mark.parametrize("label", ["Average", "Total knee"])
def test_flags_and_steady_columns_do_not_make_data_add_up(read, label):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((300, 8)) < 0.9).astype(int).add_prefix("flag")
    table = table.assign(g=rng.choice([label, "other"], 300), year=2020, pressure=rng.normal(1013, 1, 300))
    assert len(read(table.to_csv(index=False))) == 300


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def test_merged_cells_each_have_the_value(tmp_path):
    book = workbook(["Title"], ["dose", "site", "y"], [10, "a", 1], [None, None, 2], [20, "b", None], [None, "c", 4])
    for cells in ("A1:C1", "A3:A4", "B3:B4", "A5:A6"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx").fillna(-1)
    assert table.to_dict("list") == {"dose": [10, 10, 20, 20], "site": list("aabc"), "y": [1, 2, -1, 4]}


def test_a_formula_without_a_result_is_named_but_an_empty_result_is_a_gap(tmp_path):
    workbook(["a", "y"], [1, 2], [2, '=""']).save(tmp_path / "a.xlsx")
    with pytest.raises(ValueError, match="formula in B3 has not been computed"):
        read_table(tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'<c r="B3">', b'<c r="B3" t="str">'))
    np.testing.assert_array_equal(as_numbers(read_table(tmp_path / "b.xlsx").y), [2, np.nan])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("expected", [[], ["y"]])
def test_a_hidden_sheet_gives_way(tmp_path, expected):
    book = workbook(["y"], [1])
    shown = book.create_sheet("shown")
    shown["A1"], shown["A2"] = "y", 2
    book.worksheets[0].sheet_state, book.active = "hidden", shown
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx", expected).y.tolist() == [2]


def test_each_column_has_its_type_and_may_be_changed(read):
    table = read("n,x,flag,code,gap\n1,0.5,TRUE,0x1F,nan\n2,1,false,0x20,nan\n")
    assert [each.kind for each in table.dtypes] == list("ifbOO")
    table.loc[2, ["n", "x"]] = 7
    assert table[["n", "x"]].to_numpy().tolist() == [[7, 7], [2, 1]]


def test_a_late_cell_counts_as_much_as_an_early_one(read):
    text = "a;b\n" + "1,5;2\n" * 1000
    assert read(text + "1.200,5;3,5\n").iloc[-1].tolist() == [1200.5, 3.5]
    assert as_numbers(read(text + "NA;3\n").a)[:-1].tolist() == [1.5] * 1000
    with pytest.raises(ValueError, match="line 1002, has another decimal mark"):
        read(text + "2.5;3\n")


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize(
    "late",
    ["", "nan", "NaN", "NA", "inf", " 2.5", "2.5 ", '"2.5"', "+2", "1e3", "0x1F", "1_0", "Total", "\n", '"a\nb"'],
)
def test_numbers_that_are_read_directly_equal_those_read_as_text(tmp_path, monkeypatch, separator, late):
    """The odd cell comes after the lines by which the layout is judged."""
    lines = ["size|kind|count", *(f"{row}.25|k{row % 3}|{row}" for row in range(250))]
    for odd in (f"{late}|k|1", f"1.5|{late}|1"):
        text = "\n".join([*lines, odd, "", "7.5|k|2"]).replace("|", separator)
        (tmp_path / "a.csv").write_text(text.replace(".", ",") if separator == ";" else text)
        with monkeypatch.context() as patch:
            patch.setattr("mgp.tables.delimited._regular_rows", lambda *_: None)
            expected = read_table(tmp_path / "a.csv")
        pd.testing.assert_frame_equal(read_table(tmp_path / "a.csv"), expected)

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy

from mgp import load
from mgp.cli import main
from tests.support import messy_table

TURBINE = Path(__file__).parents[1] / "examples" / "turbine.csv"


def fit(capsys, *arguments):
    status = main(["fit", *map(str, arguments)])
    return status, *capsys.readouterr()


def held_out_r2(output):
    return float(re.search(r"Held-out R² +(\S+)", output)[1])


def test_the_readme_command_finds_the_turbine_law(capsys):
    status, output, _ = fit(capsys, TURBINE, "--target", "power")
    formula = sympy.sympify(output.splitlines()[0].removeprefix("power = "))
    coefficient, law = formula.as_coeff_Mul()
    assert status == 0
    assert law == sympy.sympify("air_density * blade_length**2 * wind_speed**3")
    assert float(coefficient) == pytest.approx(0.2 * np.pi, 0.01)
    assert held_out_r2(output) > 0.99


def test_a_paper_variant_runs(capsys):
    assert held_out_r2(fit(capsys, TURBINE, "--target", "power", "--paper", "resxo", "--max-evaluations", 600)[1]) > 0.9


def test_repeated_noise_is_not_scored_on_its_own_copies(capsys, tmp_path):
    rows = np.random.default_rng(0).normal(size=(24, 4)).repeat(10, axis=0)
    pd.DataFrame(rows, columns=list("abcy")).to_csv(tmp_path / "noise.csv", index=False)
    output = fit(capsys, tmp_path / "noise.csv", "--target", "y", "--paper", "feat", "--max-evaluations", 500)[1]
    assert held_out_r2(output) < 0.1


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ("a,b\n1,2\n", [], "no column 'y'.*'a', 'b'"),
        ("a,y\n1,2\n2,high\n3,4\n", [], "'y'.*'high'"),
        ("a,y\n1,2\n2,3\n", ["--test-size", "0.25"], "too few"),
        ("", [], "table"),
        (TURBINE.read_text().replace("power", "y"), ["--primitives", "add,tan"], "'tan'"),
        (TURBINE.read_text().replace("power", "y"), ["--test-size", "2"], "--test-size"),
    ],
    ids=["column", "text", "rows", "empty", "primitive", "split"],
)
def test_bad_input_gets_one_line(capsys, tmp_path, text, arguments, cause):
    (tmp_path / "table.csv").write_text(text)
    status, output, errors = fit(capsys, tmp_path / "table.csv", "--target", "y", *arguments)
    assert (status, output) == (1, "")
    assert re.fullmatch(f"mgp: error: .*{cause}.*\n", errors)


def test_help_imports_no_heavy_library():
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "mgp", "--help"], capture_output=True, text=True)
    assert "fit" in done.stdout
    assert not re.search(r"\| +(numpy|numba|sklearn|pandas|ray)$", done.stderr, re.MULTILINE)


@pytest.fixture
def files(tmp_path, monkeypatch, capsys):
    """Work in a folder with a messy table, a test table and a model of them."""
    monkeypatch.chdir(tmp_path)
    for name, seed in (("train.csv", 0), ("test.csv", 1)):
        X, y = messy_table(seed=seed)
        X.assign(Cost=y.where(y.index != 4), grade=np.where(y > 15, "=A", "B")).to_csv(name, index=False)
    arguments = ["--target", " cost", "--ignore", "grade", "--test", "test.csv", "--max-evaluations", 1500]
    return fit(capsys, "train.csv", *arguments, "--out", "model.json", "--front")


def test_fit_says_what_it_left_out_and_scores_on_the_users_split(files):
    status, output, notes = files
    test = pd.read_csv("test.csv", keep_default_na=False, na_values=[""]).dropna(subset="Cost")
    assert status == 0
    assert held_out_r2(output) == round(load("model.json").score(test, test.Cost), 4) > 0.99
    assert "1 row with no 'Cost' will be left out: line 6" in notes
    assert re.findall(r"'([\w ]+)' \(", notes) == ["order id"]


def test_predict_keeps_the_rows_order_whatever_the_columns(files):
    X = messy_table(seed=2)[0]
    X.iloc[:, ::-1].rename(columns=str.upper).to_csv("new.csv", sep=";", decimal=",", index=False)
    assert main(["predict", "model.json", "new.csv", "--keep", "order id", "--out", "out.csv"]) == 0
    written = pd.read_csv("out.csv")
    assert written["order id"].tolist() == list(range(300))
    np.testing.assert_allclose(written["predicted Cost"], load("model.json").predict(X), 1e-12)


def test_classes_are_fitted_predicted_and_kept_from_running_in_a_spreadsheet(files, capsys):
    arguments = ["--target", "grade", "--classify", "--ignore", "Cost", "--max-evaluations", 800, "--out", "grade.json"]
    assert float(re.search(r"Held-out accuracy +(\S+)", fit(capsys, "train.csv", *arguments)[1])[1]) > 0.9
    assert main(["predict", "grade.json", "test.csv", "--out", "out.csv"]) == 0
    assert set(pd.read_csv("out.csv")["predicted grade"]) == {"'=A", "B"}


def test_export_report_and_score(files, capsys):
    assert main(["export", "model.json", "--format", "numpy", "--member", "1"]) == 0
    assert capsys.readouterr().out == load("model.json").select(1).to_numpy()
    assert main(["report", "model.json", "test.csv"]) == 0
    page = Path("report.html").read_text()
    assert "rows of test.csv" in page and f'<td>R²</td><td class="number">{held_out_r2(files[1]):.4f}' in page
    assert main(["score", "0.2*pi*air_density*blade_length^2*wind_speed^3", str(TURBINE), "--target", "Power"]) == 0
    assert "R²  0.999" in capsys.readouterr().out


@pytest.mark.parametrize(
    "command",
    [
        "fit train.csv --target cost --out ./train.csv",
        "predict model.json test.csv --out test.csv",
        "report model.json --out model.json",
    ],
)
def test_an_input_is_never_overwritten(files, capsys, command):
    before = Path(command.split()[-1]).read_bytes()
    assert main(command.split()) == 1
    assert "will not be overwritten" in capsys.readouterr().err
    assert Path(command.split()[-1]).read_bytes() == before


def test_labels_and_categories_that_look_like_numbers_keep_their_spelling(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"{kind};{row},5;{label}" for row in range(20) for kind, label in (("A", "01"), ("1,5", "1.10"), ("B", "1.1"))
    ]
    Path("a.csv").write_text("\n".join(["kind;x;y", *rows[:9], ";;", *rows[9:]]))
    output = fit(
        capsys, "a.csv", "--target", "y", "--classify", "--test", "a.csv", "--effort", 0.01, "--out", "m.json"
    )[1]
    assert re.search("accuracy +1.0000", output)
    assert main(["predict", "m.json", "a.csv"]) == 0
    output, notes = capsys.readouterr()
    assert [line.split(",")[0] for line in output.splitlines()[1:]] == ["01", "1.10", "1.1"] * 20
    assert "without data will get no prediction: line 11" in notes


def test_a_spreadsheet_formula_refers_to_where_the_table_lies(files, capsys):
    messy_table()[0].add_prefix(" ").to_excel("sheet.xlsx", index=False, startrow=3, startcol=2)
    assert main(["export", "model.json", "--format", "spreadsheet", "--table", "sheet.xlsx"]) == 0
    assert set(re.findall(r"\b[A-Z]\d+\b", capsys.readouterr().out)) == {"C5", "D5", "E5"}


def test_output_can_go_to_a_pipe():
    command = [sys.executable, "-m", "mgp", "export", Path(__file__).parent / "model" / "version-1.json"]
    assert subprocess.run([*command, "--out", "/dev/stdout"], capture_output=True).stdout.startswith(b"cost = ")


@pytest.mark.parametrize(
    "command",
    [
        "fit t/a.csv --target x1 --max-evaluations 100 --test t/a.csv",
        "predict m.json t/a.csv",
        "report m.json t/a.csv",
        "export m.json --format spreadsheet --table t/a.csv",
        "score 2*x0 t/a.csv --target x1",
        "compare t --target x1 --methods sklearn.linear_model:Ridge --splits 2 --jobs 1",
    ],
    ids=lambda command: command.split()[0],
)
def test_every_command_takes_the_layout_of_a_table(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    Path("t").mkdir()
    Path("t/a.csv").write_text("".join(f"{row},125:{2 * row},250\n" for row in range(1, 21)))
    layout = ["--separator", ":", "--decimal", ",", "--header", "none"]
    output = fit(capsys, "t/a.csv", "--target", "x1", "--max-evaluations", 100, "--out", "m.json", *layout)[1]
    assert output.startswith("x1 = 2*x0\n")
    assert main([*command.split(), *layout]) == 0


def test_advise_takes_the_layout_of_a_table(tmp_path, capsys):
    bits = "0111010000101101"
    (tmp_path / "bits.txt").write_text(bits)
    (tmp_path / "a.txt").write_text("".join(":".join(f"{row:04b}{bit}") + "\n" for row, bit in enumerate(bits)))
    assert main(["advise", str(tmp_path / "bits.txt")]) == 0
    expected = capsys.readouterr().out
    assert main(["advise", str(tmp_path / "a.txt"), "--separator", ":", "--header", "none"]) == 0
    assert capsys.readouterr().out == expected


def test_units_in_the_shell_rule_out_an_unsound_term_unless_a_constant_may_carry_one(capsys, tmp_path):
    drops = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (60, 3)), columns=["m", "v", "h"])
    drops.assign(energy=drops.m * drops.v**2 / 2 + 9.81 * drops.m * drops.h).to_csv(tmp_path / "drops.csv", index=False)
    common = tmp_path / "drops.csv", "--target", "energy", "--effort", 0.05, "--units", "m=kg", "v=m/s", "h=m"

    def formula(*arguments):
        return sympy.sympify(fit(capsys, *common, *arguments)[1].splitlines()[0].removeprefix("energy = "))

    assert formula("--target-unit", "J").as_coeff_Mul()[1] == sympy.sympify("m*v**2")
    found = formula("--target-unit", "J", "--constant-units", "m/s^2", "--effort", 1)
    assert sympy.expand(found - sympy.sympify("0.5*m*v**2 + 9.81*m*h")) == 0
    status, _, message = fit(capsys, *common, "--target-unit", "K")
    assert status != 0
    assert "No product of the inputs' units has the dimension of 'K'" in message

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy

from mgp.cli import main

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
        ("a,b\n1,2\n", [], "no column 'y'.*a, b"),
        ("a,y\n1,2\n2,high\n3,4\n", [], "'y'.*'high'"),
        ("a,y\n1,2\n2,3\n", [], "too few"),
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

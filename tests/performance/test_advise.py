import argparse

import numpy as np
import pandas as pd
import pytest

from mgp import Study
from mgp.baselines import paper_systems
from mgp.cli import advise
from mgp.performance import Advisor
from mgp.performance.reading import read_problem
from mgp.problems import BooleanProblem, random_rational
from mgp.studies.paper import boolean_problems

BITS = "0111010000101101"
TABLE = BooleanProblem([int(bit) for bit in BITS])
GRID = np.linspace(-1, 1, 21)


@pytest.fixture
def ask(tmp_path, capsys):
    def ask(text, *arguments):
        (tmp_path / "problem.csv").write_text(text)
        parser = argparse.ArgumentParser()
        advise.add_to(parser.add_subparsers())
        options = parser.parse_args(["advise", str(tmp_path / "problem.csv"), *map(str, arguments)])
        options.run(options)
        return capsys.readouterr().out

    return ask


def curve(x, y):
    return pd.DataFrame({"x": x, "y": y}).to_csv(index=False)


def ranked(output):
    rows = [line.split() for line in output.splitlines()]
    return {row[0]: float(row[1]) for row in rows if len(row) == 6 and row[0] in paper_systems()}


def test_a_truth_table_is_read_in_any_order_of_rows(tmp_path):
    table = pd.DataFrame(TABLE.X, columns=list("abcd"), dtype=int).sample(frac=1, random_state=0)
    table.insert(0, "out", TABLE.y[table.index])
    table.to_csv(tmp_path / "table.csv", index=False)
    assert read_problem(tmp_path / "table.csv", "out") == TABLE


def test_many_rows_of_zeros_and_ones_are_an_ordinary_table(tmp_path):
    pd.DataFrame(np.random.default_rng(0).integers(2, size=(50, 4)), columns=list("abcy")).to_csv(
        tmp_path / "bits.csv", index=False
    )
    assert read_problem(tmp_path / "bits.csv").X.shape == (50, 3)


def test_a_truth_table_gets_all_systems_with_the_advised_one_first(ask, tmp_path):
    rates = ranked(ask(BITS, "--plot", tmp_path / "ranking.png"))
    assert set(rates) == set(paper_systems())
    advised, *others = rates
    assert advised == "cgp"
    assert [rates[name] for name in others] == sorted(map(rates.get, others), reverse=True)
    assert 0 <= min(rates.values()) < max(rates.values()) <= 1
    assert (tmp_path / "ranking.png").read_bytes().startswith(b"\x89PNG")


def test_a_curve_gets_the_least_error_first(ask):
    problem = random_rational(7)
    errors = list(ranked(ask(curve(problem.X[::-1, 0].round(1), problem.y[::-1]))).values())
    assert len(errors) == 21
    assert errors == sorted(errors)


@pytest.mark.filterwarnings("ignore:.* left out", "ignore:The fit leaves out")
def test_an_ordinary_table_is_read_as_for_a_fit(ask, tmp_path):
    rng = np.random.default_rng(0)
    dose, sex = rng.uniform(1, 5, 80).round(2), rng.choice(["f", "m"], 80)
    table = pd.DataFrame({"id": range(80), "effect": dose**2 + (sex == "m"), "dose": dose, "sex": sex, "note": dose})
    table.loc[3, "effect"] = table.loc[5, "dose"] = np.nan
    text = table.to_csv(index=False, sep=";", decimal=",")
    output = ask(text, "--target", "effect", "--ignore", "note", "--run")
    assert output.startswith("Rows: 79. Inputs: 2. Output: 'effect'.\nPredicted relative error")
    assert "on its training rows" in output
    problem = read_problem(tmp_path / "problem.csv", "effect", ignore=["note"])
    assert problem.y == pytest.approx(table.effect.dropna())
    assert problem.X[5:, 0] == pytest.approx(dose[6:])
    assert abs(np.corrcoef(problem.X[3:, 1], sex[4:] == "m")[0, 1]) == pytest.approx(1)
    noise = table.assign(effect=rng.normal(size=80)).to_csv(index=False)
    assert max(ranked(output).values()) < 0.35 < 0.8 < min(ranked(ask(noise, "--target", "effect")).values())


def test_a_run_that_loses_to_a_constant_says_so(ask):
    a, b = np.random.default_rng(0).uniform(1, 5, (2, 120))
    output = ask(pd.DataFrame({"a": a, "b": b, "y": 1e9 + 1e6 * a * b}).to_csv(index=False), "--run")
    assert "did worse than a constant" in output and "reached a relative error" not in output


def test_a_curve_off_the_papers_grid_is_taken_as_a_table(ask):
    x = np.linspace(0, 2, 50)
    assert len(ranked(ask(curve(x, np.sin(3 * x))))) == 2


def test_a_users_study_and_saved_models_give_the_same_advice(ask, tmp_path):
    name = "sihc-subtree-500"
    study = Study(tmp_path / "mine.db", {name: paper_systems()[name]}, boolean_problems(40), runs=2)
    study.run()
    Advisor.from_study(study).save(tmp_path / "mine.npz")
    output = ask(BITS, "--study", study.path, "--run")
    assert list(ranked(output)) == [name]
    assert f"{paper_systems()[name].run(TABLE, seed=0).program}" in output
    assert output.startswith(ask(BITS, "--models", tmp_path / "mine.npz"))
    with pytest.raises(ValueError, match="no runs of `mgp study boolean --seed 1`"):
        ask(BITS, "--study", study.path, "--seed", 1)
    with pytest.raises(ValueError, match="not written by Advisor"):
        ask(BITS, "--models", study.path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01101001", "say nothing about truth tables of 3 inputs"),
        ("0" * 16, "outside what the models were trained on"),
        (curve(GRID, GRID**4 + GRID**3 + GRID**2 + GRID), "'polynomial4' is .*e-.*, where training had 0.00"),
        (curve(np.sqrt(range(50)), 1e12 * np.sin(np.arange(50))), "outside what the models were trained on"),
        (curve([0, 1, 2.5, 3.7], [1, 2, 4, 3]), "at least 15 rows, not 4"),
        ("a,b,out\n0,0,1\n0,,0\n1,0,0\n1,1,1\n", "'b' has no value in line 3"),
        ("a,b,out\n0,0,1\n0,1,0\n0,1,0\n1,1,1\n", "each of its 4 rows once"),
        ("0,0,1\n0,1,0\n1,0,0\n1,1,1\n", "header row missing"),
        ("0,1.5\n1,2\n2,4\n", "row of column names"),
        ("x,y\n0,1\n1,oops\n", "'oops'"),
        ("y,kind\n1,a\n2.5,b\n3.7,a\n", "by default the last column, must be numbers"),
        ("011", "power of two"),
    ],
)
def test_what_cannot_be_advised_on_is_told_why(ask, text, cause):
    with pytest.raises(ValueError, match=cause):
        ask(text)

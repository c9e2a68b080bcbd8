"""What `mgp fit` learns from, what it scores on, and what it says of both."""

import re
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from mgp import Formula, FormulaRegressor, load
from mgp.cli import main
from mgp.cli.assessing import _form

rng = np.random.default_rng(0)
WALK = 50 + rng.normal(size=200).cumsum()
DAYS = pd.date_range("2021-01-01", periods=200)
LINE = pd.DataFrame({"x": (x := rng.uniform(1, 5, 200)), "y": 2 * x + 1 + rng.normal(0, 0.2, 200)})
STATED = "--formula a*x+b --test-size 0.25"


@pytest.fixture
def fit(tmp_path, monkeypatch, capsys):
    """Return what the command prints, on one line."""
    monkeypatch.chdir(tmp_path)

    def run(table, options, status=0):
        table.to_csv("table.csv", index=False)
        assert main(f"fit table.csv --target y {options}".split()) == status
        return " ".join(capsys.readouterr()[status].split())

    return run


def figure(label, output):
    return float(re.search(rf"{label} ([-\d.]+)", output)[1])


def line_scored_on(held, table=LINE):
    residuals = table.y[held] - np.polyval(np.polyfit(table.x[~held], table.y[~held], 1), table.x[held])
    return pytest.approx(1 - np.mean(residuals**2) / table.y[held].var(ddof=0), abs=1e-4)


@pytest.mark.parametrize(
    ("clock", "said"), [(DAYS, "latest 50 rows"), (np.arange(200) / 4, "last 50 rows"), (range(40), "last 10 rows")]
)
def test_a_random_walk_is_scored_on_its_end(fit, clock, said):
    output = fit(pd.DataFrame({"when": clock, "y": WALK[: len(clock)]}), "--effort 0.05")
    assert said in output and figure("Held-out R²", output) < 0.3


@pytest.mark.parametrize(
    ("times", "held"),
    [
        ({"when": DAYS.strftime("%d/%m/%Y")}, range(150, 200)),
        ({"when": DAYS[::-1]}, range(50)),
        ({"Year": np.arange(200) // 20 + 2000}, range(140, 200)),
    ],
    ids=["day first", "newest first", "ties"],
)
def test_the_latest_rows_are_held_out_even_if_their_column_is_ignored(fit, times, held):
    output = fit(LINE.assign(**times), f"{STATED} --ignore {next(iter(times))}")
    assert figure("Held-out R²", output) == line_scored_on(LINE.index.isin(held))


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (LINE.sort_values("x"), ""),
        (LINE.assign(y=LINE.y + rng.normal(0, 9, 200)).sort_values("y"), ""),
        (LINE.assign(when=rng.permutation(DAYS)), ""),
        (LINE.assign(when=DAYS), "--split random"),
    ],
    ids=["sorted by input", "sorted by target", "dates in no order", "asked for"],
)
def test_other_tables_are_split_at_random(fit, table, options):
    assert "50 rows, held out at random" in fit(table, f"{STATED} {options}")


def test_a_group_stays_on_one_side_and_is_no_input(fit, monkeypatch):
    seen, original = [], FormulaRegressor.fit
    monkeypatch.setattr(FormulaRegressor, "fit", lambda self, X, *rest: original(self, seen.append(X) or X, *rest))
    subjects = pd.Series(rng.choice(["1", "01", "1.0", "2", "3", "4", "5", "6"], 200))
    output = fit(LINE.assign(who=subjects), "--formula a*x+b --group who")
    is_held = ~LINE.index.isin(seen[1].index - 2)  # Rows are known by their lines.
    assert not set(subjects[is_held]) & set(subjects[~is_held])
    assert "2 of the 8 groups of 'who'" in output and list(seen[0]) == ["x"]
    assert figure("Held-out R²", output) == line_scored_on(is_held)
    assert "b[who]" in fit(LINE.assign(who=subjects), "--formula a*x+b[who] --group who")


@pytest.mark.parametrize("options", ["--test-size 0.25", "--test other.csv"])
def test_the_saved_model_has_learnt_from_the_whole_table_and_no_more(fit, options):
    LINE.assign(y=LINE.y + 1).to_csv("other.csv", index=False)
    fit(LINE, f"--formula a*x+b {options} --out model.json")
    np.testing.assert_allclose(load("model.json").constants_.value, np.polyfit(LINE.x, LINE.y, 1), 1e-6)


def test_the_training_table_as_a_test_is_not_called_held_out(fit):
    assert "Training R²" in fit(LINE, "--formula a*x+b --test table.csv")


def test_an_unknown_function_is_a_search_and_so_has_a_split(fit):
    output = fit(LINE.assign(dose=np.arange(200) % 3 + 1).eval("y = y*dose"), "--formula dose*f(x) --effort 0.02")
    assert "f(x) = " in output and "no p-values" in output and figure("Held-out R²", output) > 0.98


def test_five_rows_are_all_fitted_and_the_score_is_not_called_held_out(fit):
    output = fit(pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": [3, 6, 9, 12, 15]}), "--effort 0.05")
    assert output.startswith("y = 3*x ") and "too few" in output and "Held-out" not in output


def test_both_fits_resume_from_a_checkpoint(fit):
    options = "--max-evaluations 200 --checkpoint search.state"
    assert "Held-out" in (output := fit(LINE, options)) and fit(LINE, options) == output


def test_ctrl_c_starts_no_second_fit(fit, monkeypatch):
    calls, original = [], FormulaRegressor.fit

    def interrupted(self, *rows):
        calls.append(original(self, *rows))
        with pytest.raises(KeyboardInterrupt):  # As a search takes it
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(FormulaRegressor, "fit", interrupted)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        output = fit(LINE, STATED)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert len(calls) == 1 and "interrupted" in output and "Held-out" not in output


def test_error_bars_give_a_chi_square_and_a_new_rows_limits(fit, capsys):
    table = LINE.assign(bar=0.05 * LINE.x)
    output = fit(table, "--formula a*x+b --sigma bar --out model.json")
    line, (chi_square,), *_ = np.polyfit(table.x, table.y, 1, w=1 / table.bar, full=True)
    assert figure("Reduced χ²", output.replace(",", "")) == pytest.approx(chi_square / 198, 0.005)
    assert "scatter more than" in output
    table.assign(bar=100 * table.bar).to_csv("new.csv", index=False)
    assert main(["predict", "model.json", "new.csv", "--interval", "--sigma", "bar", "--out", "out.csv"]) == 0
    expected = np.polyval(line, table.x) + norm.ppf(0.95) * 100 * table.bar
    np.testing.assert_allclose(pd.read_csv("out.csv")["high y"], expected, 1e-4)
    assert main(["report", "model.json", "table.csv", "--sigma", "bar"]) == 0
    assert "on 198 degrees of freedom" in Path("report.html").read_text()


def test_outliers_are_named_in_the_terminal_alone(fit):
    table = LINE.assign(y=LINE.y.mask(LINE.index == 135, 99), x=LINE.x.mask(LINE.index == 7))
    output = fit(table, f"{STATED} --noise robust --report page.html")
    page = Path("page.html").read_text()
    assert "Set aside as outliers: line 137." in output and "line 137" not in page
    assert f"{figure('Held-out R²', output):.4f}" in page


def test_the_shell_weights_classes(fit):
    table = LINE.assign(y=(LINE.x + rng.normal(size=200) > 5).astype(int))
    output = fit(table, "--classify --class-weight 1=5 --effort 0.02 --out model.json")
    assert load("model.json").predict(table).mean() > 1.5 * table.y.mean()
    assert figure("AUC", output) > 0.7 and "Majority rule" in output and "classes were weighted" in output


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--group one", "two groups"),
        ("--group nobody", "no column 'nobody'"),
        ("--class-weight balanced", "needs --classify"),
        ("--classify --class-weight heavy", "yes=5"),
        ("--monotone z=1", "no column 'z'"),
        ("--test table.csv --split last", "no --split"),
        ("--out same --report same", "will not be overwritten"),
    ],
)
def test_bad_options_are_refused_before_the_search(fit, options, cause):
    assert cause in fit(LINE.assign(one="a"), options, status=1)


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("10.7*x^0.768", "9.9*x^0.751", True),
        ("2*x - 0.1*z + 1", "0.2*z + 3*x - 4", True),
        ("2*exp(-x/3)", "3*exp(-x)", True),
        ("2*x^2", "2*x^3", False),
        ("2*x + 1", "2*z + 1", False),
        ("2*x + 1", "2*x", False),
    ],
)
def test_formulas_that_differ_only_in_their_constants_have_the_same_form(first, second, is_same):
    assert (_form(Formula.parse(first)) == _form(Formula.parse(second))) == is_same


@pytest.mark.parametrize("options", ["--units x=m", "--target-unit m", "--constant-units m"])
def test_half_of_the_units_is_an_error_that_names_the_options(fit, options):
    assert "both --units, such as v=m/s m=kg, and --target-unit" in fit(LINE, options, status=1)


def test_a_typed_in_formula_is_scored_on_the_rows_that_have_its_columns(tmp_path, capsys):
    (path := tmp_path / "gaps.csv").write_text("x,other,y\n1,,2\n,1,5\n2,1,4\n3,1,7\n")
    assert main(["score", "2*x", str(path), "--target", "y"]) == 0
    out, err = capsys.readouterr()
    assert out == f"R²  {1 - 1 / np.var([2, 4, 7]) / 3:.4f}  (3 rows)\n" and "will be left out: line 3" in err

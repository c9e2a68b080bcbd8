import re
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline

from mgp import FeatRegressor, Study
from mgp.baselines import AR, GP
from mgp.cli import main
from mgp.problems import ForecastProblem, RegressionProblem, parity, random_rational
from mgp.rows import hold_out
from tests.studies.systems import PROBLEMS, Counting, Dice, Raising
from tests.support import table

SMALL_GP = GP(population_size=30, generations=4)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "runs.db"


def test_each_row_is_the_run_of_its_seed(path):
    results = Study(path, {"gp": SMALL_GP}, PROBLEMS, runs=3).run()
    assert results[["problem", "run"]].to_numpy().tolist() == [[name, run] for name in PROBLEMS for run in range(3)]
    assert results.seed.is_unique
    for row in results.itertuples():
        alone = SMALL_GP.run(PROBLEMS[row.problem], seed=row.seed)
        assert (row.success, row.nbrf, row.evaluations) == (alone.success, alone.nbrf, alone.evaluations)


def test_regressors_meet_the_same_splits_and_repeat(path, tmp_path):
    X, y = table()
    systems = {
        "linear": LinearRegression(),
        "forest": make_pipeline(RandomForestRegressor(5)),
        "feat": FeatRegressor(max_evaluations=300),
    }
    results, again = (
        Study(each, systems, {"table": RegressionProblem(X, y)}, 2).run() for each in (path, tmp_path / "b")
    )
    assert_frame_equal(results, again, check_exact=True)
    assert results.seed.nunique() == 2
    train, test = hold_out(X, y, 0.25, int(results.seed[0]))
    assert results.r2[0] == pytest.approx(LinearRegression().fit(X[train], y[train]).score(X[test], y[test]))
    assert results.evaluations[4] == 300
    assert results["size"][4] > 1


def test_forecasters_are_scored_on_later_days(path):
    days = pd.DataFrame({"WDSP": np.random.default_rng(0).normal(size=160)}, pd.date_range("2020-01-01", periods=160))
    problem = ForecastProblem(days)
    results = Study(path, {"ar": AR(5), "ridge": Ridge()}, {"station": problem}).run()
    earlier, later = problem.split()
    assert results.nbrf[0] == pytest.approx(later.nbrf(AR(5).run(earlier).predict(later.X)))
    assert results.r2[1] == pytest.approx(Ridge().fit(earlier.X, earlier.y).score(later.X, later.y))


def test_growing_a_study_computes_only_what_is_new_and_equals_one_whole(path, tmp_path):
    systems, problems = {"b": Dice(2), "a": Dice()}, {"first": parity(2), **PROBLEMS}
    assert Study(path, {"a": Dice()}, PROBLEMS, 4).compute() == 8
    assert Study(path, {"a": Dice()}, PROBLEMS, 4).compute() == 0
    assert Study(path, systems, problems, 5).compute() == 30 - 8
    assert_frame_equal(Study(path, systems, problems, 5).run(), Study(tmp_path / "whole", systems, problems, 5).run())
    assert len(Study(path, {"a": Dice()}, PROBLEMS, 2).run()) == 4


def test_a_changed_system_problem_or_seed_is_never_mixed_with_old_results(path):
    original = Study(path, {"a": Dice()}, PROBLEMS, 3)
    before = original.run()
    np.testing.assert_array_equal(Study(path, {"a": Dice(2)}, PROBLEMS, 3).run().nbrf, 2 * before.nbrf)
    assert Study(path, {"a": Dice()}, PROBLEMS | {"curve": random_rational(1)}, 3).compute() == 3
    assert not set(Study(path, {"a": Dice()}, PROBLEMS, 3, seed=1).run().seed) & set(before.seed)
    assert original.compute() == 0
    assert_frame_equal(original.results(), before)


def test_a_run_that_raises_is_recorded_and_the_rest_go_on(path, tmp_path):
    study = Study(path, {"=cmd()": Raising()}, PROBLEMS, 2)
    with pytest.warns(UserWarning, match="2 of 4 runs raised.*'=cmd..' on"):
        results = study.run()
        study.to_csv(tmp_path / "runs.csv")
    assert results.error[:2].tolist() == ["ArithmeticError: =no luck"] * 2
    assert results.nbrf.notna().tolist() == [False, False, True, True]
    assert set(pd.read_csv(tmp_path / "runs.csv").system) == {"'=cmd()"}


def test_a_run_that_raised_is_tried_again(path):
    outages = [OSError(), OSError()]

    class Flaky(Dice):
        def run(self, problem, seed):
            if outages:
                raise outages.pop()
            return super().run(problem, seed)

    study = Study(path, {"a": Flaky()}, PROBLEMS, 2)
    assert study.compute() == 4
    assert study.compute() == 2
    assert study.results().nbrf.notna().tolist() == [True] * 4


def test_a_system_that_keeps_state_still_has_its_results(path):
    assert Study(path, {"counting": Counting()}, PROBLEMS, 2).run().evaluations.tolist() == [1, 2, 3, 4]


def test_a_fit_that_ctrl_c_cut_short_is_not_kept(path, request):
    # A shell starts its background jobs with Ctrl-C ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    def interrupt(toolbox):
        toolbox.register("progress", lambda _: signal.raise_signal(signal.SIGINT))

    study = Study(path, {"feat": FeatRegressor(configure=interrupt)}, {"table": RegressionProblem(*table())})
    with pytest.warns(UserWarning, match="interrupted"), pytest.raises(KeyboardInterrupt):
        study.compute()
    assert study.results().empty
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"runs": 0}, "runs"),
        ({"systems": [Dice()]}, "dict"),
        ({"systems": {"gp": GP}}, "'gp'"),
        ({"systems": {"ridge": Ridge()}, "problems": {"raw": table()}}, "'raw'"),
    ],
)
def test_bad_settings_are_named(path, change, cause):
    with pytest.raises(ValueError, match=cause):
        Study(path, **{"systems": {"a": Dice()}, "problems": PROBLEMS} | change)


def test_the_command_resumes_and_never_writes_over_its_study(path, capsys):
    command = ["study", "boolean", "--out", str(path), "--systems", "cgp", "--problems", "2", "--jobs", "1", "--runs"]
    assert main([*command, "1", "--csv", str(path)]) == 1
    assert main([*command, "1"]) == 0
    assert main([*command, "2", "--csv", str(path)]) == 1
    assert main([*command, "2", "--csv", str(path.with_suffix(".csv"))]) == 0
    assert len(pd.read_csv(path.with_suffix(".csv"))) == 4
    assert re.findall(r"(\d) runs, (\d) of them new", capsys.readouterr().out) == [("2", "2"), ("4", "2")]


def test_one_job_and_small_fits_never_import_ray(path):
    pytest.importorskip("ray")
    script = f"""
import sys
from mgp import FeatRegressor, Study
from tests.studies.systems import PROBLEMS, Dice
from tests.support import table
Study({str(path)!r}, {{"a": Dice()}}, PROBLEMS).run(n_jobs=1)
FeatRegressor(max_evaluations=300, n_jobs=2).fit(*table())
print("ray" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


def test_the_command_sweeps_own_systems_over_a_suite_to_a_table_and_a_plot(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "my_lab.py").write_text(
        "from mgp.baselines import GP\nfrom mgp.problems import parity\n"
        "SYSTEMS, PROBLEMS = {'mine': GP(mutation_rate=0.1)}, {'odd': parity(3)}"
    )
    command = ["study", "koza", "keijzer-6", "--problems", "2", "--runs", "3", "--jobs", "1", "--systems", "gp"]
    command += ["my_lab:SYSTEMS", "--sweep", "max_evaluations=300", "selection=tournament,roulette"]
    baseline = "gp(max_evaluations=300, selection=roulette)"
    for bad in (["--baseline", "gp"], ["--table", "t.csv"], ["--plot", "my_lab.py"], ["--sweep", "elites"]):
        assert main([*command, *bad]) == 1
    assert not (tmp_path / "koza.db").exists()
    outputs = ["--table", "t.csv", "--plot", "p.png", "--csv", "runs.csv", "--programs"]
    assert main([*command, "--baseline", baseline, *outputs]) == 0
    assert pd.read_csv("runs.csv").program.str.contains("x0").all()
    assert pd.read_csv("runs.csv").groupby("selection").size().to_dict() == {"roulette": 18, "tournament": 18}
    tests = pd.read_csv("t.csv")
    assert (tests.system[0], tests.measure[0], tests.holm_p.count()) == (baseline, "test_rmse", 9)
    assert "Against gp(" in capsys.readouterr().out and (tmp_path / "p.png").stat().st_size
    assert main(["study", "my_lab:PROBLEMS", "--systems", "my_lab:SYSTEMS", "--runs", "1", "--jobs", "1"]) == 0
    assert Study.read("PROBLEMS.db").problem.tolist() == ["odd"]


def test_the_command_sweeps_pairs_and_truths_and_refuses_what_would_be_ignored(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = ["study", "koza-1", "--runs", "1", "--jobs", "1", "--systems", "gp", "--sweep", "population_size=20"]
    for bad, cause in (("generations=2,3", "whatever its generations"), ("population_size=30", "twice")):
        assert main([*command, bad]) == 1 and cause in capsys.readouterr().err
    swept = ["generations=2,3", "constant_range=(-1,1),[0,5]", "stop_when_solved=false", "max_evaluations=None"]
    assert main([*command, *swept]) == 0
    runs = Study.read("koza-1.db")
    assert runs.evaluations.tolist() == [40, 40, 60, 60] and runs.constant_range.tolist() == ["(-1, 1)", "(0, 5)"] * 2
    assert runs.system.str.contains("stop_when_solved=False").all()


def test_the_command_refuses_two_systems_or_problems_of_one_name(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "same_names.py").write_text(
        "from mgp.baselines import GP\nfrom mgp.problems import suite\n"
        "SYSTEMS, PROBLEMS = {'gp': GP()}, suite('koza-1', seed=1)"
    )
    command = ["study", "--runs", "1", "--jobs", "1", "koza-1"]
    assert main([*command, "--systems", "gp", "same_names:SYSTEMS"]) == 1
    assert "systems are named 'gp'" in capsys.readouterr().err
    assert main([*command, "same_names:PROBLEMS"]) == 1
    assert "problems are named 'koza-1'" in capsys.readouterr().err
    assert main([*command, "koza-1", "--systems", "gp", "gp"]) == 0 and len(Study.read("koza-1.db")) == 1

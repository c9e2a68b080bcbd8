"""The table against a baseline, and the convergence plot."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from mgp import Study
from mgp.baselines import GP
from mgp.problems import parity, suite
from mgp.studies import sweep
from mgp.studies.convergence import plot_convergence
from mgp.studies.measures import CURVE
from mgp.studies.statistics import against_baseline
from tests.studies.systems import PROBLEMS, Dice, Raising, Returning

SYSTEMS = sweep(GP(population_size=40, generations=8), tournament_size=[1, 4])
BASELINE, OTHER = SYSTEMS


def runs_of(errors):
    """Make a study's results from the errors of each (problem, system). None stands for a run that raised."""
    rows = [(*key, run, run, error) for key, each in errors.items() for run, error in enumerate(each)]
    runs = pd.DataFrame(rows, columns=["problem", "system", "run", "seed", "raw_error"])
    raised = runs.raw_error.isna()
    return runs.assign(
        error=np.where(raised, "Error", None), success=(runs.raw_error < 1).astype("boolean").mask(raised)
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("study") / "runs.db", SYSTEMS, suite("koza-1", "keijzer-6"), runs=7)
    study.compute()
    return study


def test_the_table_agrees_with_scipy_and_statsmodels():
    rng, shifts = np.random.default_rng(0), {"better": -0.9, "base": 0, "near": 0.2, "worse": 1.2}
    errors = {(p, name): rng.lognormal(shift, 1, 30).round(1) for p in "qp" for name, shift in shifts.items()}
    table = against_baseline(runs_of(errors), "base")
    assert table.index[:4].tolist() == [("q", name) for name in ("base", "better", "near", "worse")]
    for (problem, system), row in table.iterrows():
        own, base = errors[problem, system], errors[problem, "base"]
        assert row[["q1", "median", "q3"]].tolist() == pytest.approx(np.percentile(own, [25, 50, 75]))
        interval = proportion_confint((own < 1).sum(), 30, method="wilson")
        assert row[["success", "success_low", "success_high"]].tolist() == pytest.approx([(own < 1).mean(), *interval])
        if system != "base":
            assert row.a12 == pytest.approx(np.mean([(a < b) + (a == b) / 2 for a in own for b in base]))
            assert row.p == pytest.approx(stats.mannwhitneyu(own, base).pvalue)
    tested = table.dropna()
    is_rejected, corrected, *_ = multipletests(tested.p, method="holm")
    np.testing.assert_allclose(tested.holm_p, corrected)
    assert tested.verdict.tolist() == np.where(is_rejected, tested.index.get_level_values("system"), "unclear").tolist()
    assert set(tested.verdict) == {"better", "worse", "unclear"}


def test_a_few_runs_get_the_exact_p():
    own, base = [1, 2, 4, 7], [3, 5, 6, 8, 9]
    sums = [sum(ranks) for ranks in itertools.combinations(range(1, 10), 4)]
    table = against_baseline(runs_of({("p", "base"): base, ("p", "own"): own}), "base")
    assert table.p.iloc[1] == pytest.approx(2 * np.mean(np.array(sums) <= sum(own)))


def test_success_gets_fishers_test_and_more_of_it_is_better():
    runs = runs_of({("p", "base"): [0] * 3 + [2] * 17, ("p", "own"): [0] * 14 + [2] * 5 + [None]})
    row = against_baseline(runs, "base", "success").iloc[1]
    assert row.p == pytest.approx(2 * stats.hypergeom(40, 17, 20).sf(13))
    assert row[["success", "verdict"]].tolist() == [0.7, "better"]
    assert against_baseline(runs, "base", "raw_error", higher_is_better=True).verdict.iloc[1] == "worse"


def test_raising_and_overflowing_never_help_and_ties_prove_nothing():
    errors = {"base": [0] * 4, "same": [0] * 4, "broken": [0, None, None, np.inf]}
    table = against_baseline(runs_of({("p", name): each for name, each in errors.items()}), "base").loc["p"]
    assert table.loc["same", ["a12", "p", "verdict"]].tolist() == [0.5, 1, "unclear"]
    assert table.loc["broken", ["runs", "median", "a12", "success"]].tolist() == [4, np.inf, 0.125, 0.25]


def test_the_default_measure_is_the_test_error_where_every_run_has_one(study, tmp_path):
    table = study.against(BASELINE)
    assert table.columns.name == "test_rmse"
    assert (
        table["median"].tolist()
        == study.results().groupby(["problem", "system"]).test_rmse.median().iloc[[2, 3, 0, 1]].tolist()
    )
    mixed = Study(tmp_path / "runs.db", SYSTEMS, suite("koza-1") | {"parity": parity(3)})
    mixed.compute()
    assert mixed.against(BASELINE).columns.name == "raw_error"
    with pytest.raises(ValueError, match="on 'parity' have no test_rmse"):
        mixed.against(BASELINE, "test_rmse")


def test_bad_requests_are_named(study, tmp_path):
    (notes := tmp_path / "notes.png").write_text("mine")
    for request, cause in (
        (lambda: study.against("gp"), "baseline must be one of 'GP"),
        (lambda: study.against(BASELINE, "program"), "measure must be one of .*'size'"),
        (lambda: against_baseline(pd.concat([study.results()] * 2), BASELINE), "several versions"),
        (lambda: Study(tmp_path / "new.db", SYSTEMS, PROBLEMS).against(BASELINE), "no runs yet"),
        (lambda: study.plot_convergence(problems=["koza-2"]), "one of 'koza-1'"),
        (lambda: study.plot_convergence(notes), "not a plot"),
        (lambda: Study(tmp_path / "new.db", SYSTEMS, dict.fromkeys(map(str, range(61)))).plot_convergence(), "at most"),
    ):
        with pytest.raises((ValueError, FileExistsError), match=cause):
            request()


def test_the_plot_draws_the_quartiles_of_the_runs_curves(study, tmp_path):
    (axes,) = study.plot_convergence(tmp_path / "curves.svg", "keijzer-6").axes
    seeds = study.results().query("problem == 'keijzer-6'").seed.unique().tolist()
    for system, line, band in zip(SYSTEMS.values(), axes.lines, axes.collections, strict=True):
        curves = np.array([system.run(study.problems["keijzer-6"], seed).curve for seed in seeds])
        low, median, high = np.percentile(curves[:, line.get_xdata().astype(int) - 1], [25, 50, 75], axis=0)
        np.testing.assert_allclose(line.get_ydata(), median)
        assert set(band.get_paths()[0].vertices[:, 1]) == {*low, *high}
        assert line.get_xdata()[-1] == 320
    assert (tmp_path / "curves.svg").read_text().startswith("<?xml")


def test_a_plot_keeps_solved_runs_and_odd_names_and_says_what_it_lacks(tmp_path):
    systems = {"_$a^$": Returning({"curve": [900.0, 30, 1, 1e-16]}), "zero": Returning({"curve": [0]}), "dice": Dice()}
    (study := Study(tmp_path / "runs.db", systems, {"$p^$": parity(2)})).compute()
    with pytest.warns(UserWarning, match="no curve, and are left out: 'dice'"):
        figure = study.plot_convergence(tmp_path / "curves.png")
    assert figure.axes[0].get_yscale() == "symlog" and figure.axes[0].get_ylim()[0] < 0
    assert len(figure.legends[0].texts) == 2
    (study := Study(tmp_path / "runs.db", {"a": Raising()}, PROBLEMS)).compute()
    with pytest.warns(UserWarning, match="raised"), pytest.raises(ValueError, match="No run has a curve"):
        study.plot_convergence()


def test_a_line_goes_on_after_every_run_is_solved_but_not_past_a_budget():
    curve = np.array([(1, 5.0), (10, 0.0)], CURVE)
    runs = pd.DataFrame({"system": ["solved", "short", "long"], "problem": "p", "run": 0, "curve": [curve] * 3})
    runs = runs.assign(success=pd.array([True, None, False], "boolean"), evaluations=[10, 40, 100])
    assert [line.get_xdata()[-1] for line in plot_convergence(runs).axes[0].lines] == [100, 40, 100]

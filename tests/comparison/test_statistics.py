import itertools
import math

import numpy as np
import pandas as pd
import pytest

from mgp.comparison import Comparison


def comparison(**scores):
    """Each method's R² by table, or by table and split."""
    rows = [
        {"method": method, "table": f"t{table}", "split": split, "r2": r2, "size": 10 * len(method), "seconds": 1.0}
        for method, tables in scores.items()
        for table, splits in enumerate(tables)
        for split, r2 in enumerate(np.atleast_1d(splits))
    ]
    runs = pd.DataFrame(rows).assign(correlation=np.nan)
    return Comparison(runs.assign(error=runs.r2.isna().map({True: "ValueError"})))


SCORES = dict(zip(("a", "bb", "ccc"), np.random.default_rng(0).random((3, 9)) + np.c_[[0.5, 0.2, 0]], strict=True))


def test_ranks_come_from_medians_over_splits_and_share_ties():
    result = comparison(a=[[0.9, 0.9, -50], [0.5] * 3], bb=[[0.8] * 3, [0.5] * 3])
    assert result.ranks().to_dict("list") == {"a": [1, 1.5], "bb": [2, 1.5]}
    assert result.ranks("size").to_dict("list") == {"a": [1, 1], "bb": [2, 2]}
    assert result.summary().loc["a", ["rank", "r2", "size"]].tolist() == pytest.approx([1.25, 0.7, 10])


def test_friedman_matches_the_textbook_statistic():
    ranks = (-np.array([*SCORES.values()])).argsort(axis=0).argsort(axis=0) + 1
    statistic = 12 / (9 * 3 * 4) * np.square(ranks.sum(axis=1)).sum() - 3 * 9 * 4
    assert comparison(**SCORES).friedman() == pytest.approx(math.exp(-statistic / 2))  # χ² of two degrees of freedom


def test_wilcoxon_matches_a_count_over_all_signs_times_the_pairs():
    adjusted = comparison(**SCORES).wilcoxon()
    for first, second in itertools.permutations(SCORES, 2):
        differences = SCORES[first] - SCORES[second]
        ranks = np.abs(differences).argsort().argsort() + 1
        sums = np.array(list(itertools.product((-1, 1), repeat=9))) @ ranks
        p = np.mean(np.abs(sums) >= abs(np.sign(differences) @ ranks))
        assert adjusted.loc[first, second] == pytest.approx(min(1, 3 * p))
    assert adjusted.min(axis=None) < 0.05


def test_a_failed_fit_ranks_last_and_gives_no_size():
    result = comparison(a=[np.nan, np.nan, 0.9], bb=[-7.0, np.nan, 0.1])
    assert result.ranks().a.tolist() == [2, 1.5, 1]
    assert result.medians("size").a.count() == 1
    assert result.summary().failed.to_dict() == {"a": 2, "bb": 1}
    assert result.wilcoxon().loc["a", "bb"] == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "scores",
    [
        {"a": [0.5]},
        {"a": [np.nan]},
        {"a": [0.5] * 3, "b": [0.5] * 3, "c": [0.5] * 3},
        {"a": [np.nan] * 2, "b": [-1e30, 0.2], "c": [0.1, 0.3]},
    ],
)
def test_degenerate_results_print_and_save(scores, tmp_path):
    result = comparison(**scores)
    result.save(tmp_path)
    assert "nan" not in str(result).lower()
    assert len(pd.read_csv(tmp_path / "summary.csv")) == len(scores)


def test_too_few_tables_for_any_test_is_said():
    assert "it takes 7 tables" in str(comparison(**{name: scores[:6] for name, scores in SCORES.items()}))
    assert "it takes" not in str(comparison(**SCORES))


def test_names_stay_text_in_files_and_plots(tmp_path):
    result = comparison(**{"=1+1": [0.5, 0.2], r"$\broken{$": [0.4, 0.1]})
    result.save(tmp_path)
    for name in ("runs", "summary", "wilcoxon"):
        assert "=1+1" not in (tmp_path / f"{name}.csv").read_text().replace("'=1+1", "")
    (rank, *_), (box, *_) = result.plot().axes, result.plot_tables().axes
    assert rank.get_yticklabels()[0].get_text() == box.get_yticklabels()[0].get_text() == "=1+1"


def test_saved_runs_give_the_result_back(tmp_path):
    result = comparison(**{"NA": [0.5, np.nan], "007": [0.4, 0.1]})
    result.save(tmp_path)
    assert str(Comparison.read_csv(tmp_path / "runs.csv")) == str(result)


def test_rounding_errors_are_no_difference():
    result = comparison(a=SCORES["a"].round(3), b=SCORES["a"].round(3) + 1e-15)
    assert result.wilcoxon().loc["a", "b"] == 1 and set(result.ranks().a) == {1.5}

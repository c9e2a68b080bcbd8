"""Each system against a baseline, on each problem."""

import math
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from mgp.checks import check_choice

LEVEL = 0.05
_USUAL_MEASURES = ("test_rmse", "train_rmse", "raw_error", "nbrf", "success")
_HIGHER_IS_BETTER = ("r2", "success")
_HUGE = 1e300  # Stands in for infinity, which has no weighted mean with a number


def against_baseline(
    runs: pd.DataFrame, baseline: str, measure: str | None = None, higher_is_better: bool | None = None
) -> pd.DataFrame:
    """Return a row for each problem and system of a study's `runs`.

    `measure` is any numeric column. By default it is the first that all runs have of ``test_rmse``, ``train_rmse``,
    ``raw_error`` and ``nbrf``. Lower is better, except for ``r2`` and ``success``. A run that raised is the worst.

    Columns
    -------
    median, q1, q3 : the quartiles of the measure.
    a12 : Vargha and Delaney's effect size, the chance that a run beats one of the baseline's. A tie counts as half.
    p : of the two-sided Mann-Whitney test, or of Fisher's exact test for ``success``.
    holm_p, verdict : `p` after Holm's correction over the whole table, and what it shows at the 5% level.
    success, success_low, success_high : the success rate, and Wilson's 95% interval.
    """
    check_one_study(runs)
    check_choice("baseline", baseline, runs.system.unique())
    failed = runs.error.notna()
    measure = _checked_measure(runs[~failed], measure)
    sign = -1 if (measure in _HIGHER_IS_BETTER if higher_is_better is None else higher_is_better) else 1
    values = runs[measure].astype(float).mask(failed, 0 if measure == "success" else sign * math.inf)
    judged = runs[["problem", "system", "success"]].assign(value=values, failed=failed)
    rows = {}
    for problem, on_problem in judged.groupby("problem", sort=False):
        systems = dict(list(on_problem.groupby("system", sort=False)))
        for system in sorted(systems, key=lambda name: name != baseline):
            own = systems[system]
            rows[problem, system] = row = {"runs": len(own)} | _success_rate(own)
            if measure != "success":
                row |= zip(("q1", "median", "q3"), quartiles(own.value.to_numpy()), strict=True)
            if system != baseline and baseline in systems:
                row |= _test(sign * own.value.to_numpy(), sign * systems[baseline].value.to_numpy(), measure)
    return _table(rows).rename_axis(index=["problem", "system"], columns=measure)


def check_one_study(runs: pd.DataFrame) -> None:
    if runs.empty:
        raise ValueError("There are no runs yet. Run the study first")
    if len(repeats := runs[runs.duplicated(["system", "problem", "run"])]):
        system, problem = repeats.iloc[0][["system", "problem"]]
        raise ValueError(
            f"The runs hold several versions of {system!r} on {problem!r}. Keep one, by system_identity and "
            "problem_identity"
        )


def _checked_measure(runs: pd.DataFrame, measure: str | None) -> str:
    if runs.empty:
        raise ValueError("Every run raised, so there is nothing to compare")
    numbers = runs.drop(columns=["run", "seed"]).infer_objects().select_dtypes(["number", "bool", "boolean"])
    whole = numbers.columns[numbers.notna().all()]
    if measure is None:
        measure = next((name for name in _USUAL_MEASURES if name in whole), None)
    if measure in numbers and measure not in whole:
        system, problem = runs[runs[measure].isna()].iloc[0][["system", "problem"]]
        raise ValueError(f"Runs of {system!r} on {problem!r} have no {measure}. All runs have {', '.join(whole)}")
    check_choice("measure", measure, whole)
    return str(measure)


def quartiles(values: np.ndarray) -> np.ndarray:
    """Return the three quartiles along the first axis. Values may be infinite."""
    found = np.quantile(values.clip(-_HUGE, _HUGE), (0.25, 0.5, 0.75), axis=0)
    return np.where(abs(found) > _HUGE / 8, np.copysign(np.inf, found), found)


def _success_rate(runs: pd.DataFrame) -> dict[str, Any]:
    trials = runs.success[runs.success.notna() | runs.failed]
    if not trials.count():
        return {}
    low, high = _wilson_interval(int(trials.sum()), len(trials))
    return {"success": trials.sum() / len(trials), "success_low": low, "success_high": high}


@cache
def _wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    return stats.binomtest(successes, trials).proportion_ci(1 - LEVEL, method="wilson")


def _test(losses: np.ndarray, baselines: np.ndarray, measure: str) -> dict[str, float]:
    wins, p = stats.mannwhitneyu(baselines, losses)
    if measure == "success":
        p = stats.fisher_exact([[np.sum(each != 0), np.sum(each == 0)] for each in (losses, baselines)]).pvalue
    return {"a12": wins / (len(losses) * len(baselines)), "p": np.nan_to_num(p, nan=1.0)}  # NaN if all runs tie


def _holm(p: pd.Series) -> pd.Series:
    ascending = p.dropna().sort_values()
    return (ascending * np.arange(len(ascending), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def _table(rows: dict[tuple[str, str], dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(list(rows)))
    if "p" in table:
        table["holm_p"] = _holm(table.p)
        outcomes = {"": table.p.isna(), "unclear": table.holm_p >= LEVEL, "better": table.a12 > 0.5}
        table["verdict"] = np.select(list(outcomes.values()), list(outcomes), "worse")
    order = ("runs", "median", "q1", "q3", "a12", "p", "holm_p", "verdict", "success", "success_low", "success_high")
    return table[[name for name in order if name in table]]

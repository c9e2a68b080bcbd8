"""A study's results in the form that models learn from: for each system and problem, the score of each run."""

import gzip
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mgp.checks import check_choice
from mgp.files import write_atomically
from mgp.problems import BooleanProblem, ForecastProblem, Problem

DATA = Path(__file__).parent / "data"
_KEY = ["system", "problem"]
_DECIMALS = 3


class Measure(NamedTuple):
    label: str
    sign: int  # 1 if more is better, and -1 if less is
    definition: str

    def __str__(self) -> str:
        return f"{self.label} ({'more' if self.sign > 0 else 'less'} is better)"


MEASURES = {
    "success": Measure("success rate", 1, "The success rate is the share of runs that solve the problem exactly."),
    "nbrf": Measure(
        "NBRF", -1, "NBRF sums the absolute errors of a run's best program, once both sides are standardised."
    ),
    "relative_error": Measure(
        "relative error", -1, "The relative error is the RMSE on new rows over that of a constant, and at most 1."
    ),
}


class Performance(NamedTuple):
    """Each field has a row for each problem and a column for each system."""

    value: pd.DataFrame  # NaN where the system has not run
    runs: pd.DataFrame
    variance: pd.DataFrame  # Between runs, or NaN where there is only one

    @property
    def noise(self) -> pd.DataFrame:
        """The variance of `value`. For a median it is rough."""
        return self.variance / self.runs


def usual_measure(*problems: Problem) -> str:
    """The paper's success rate for truth tables, the relative error where there are test rows, and else its NBRF."""
    if isinstance(problems[0], BooleanProblem):
        return "success"
    return "relative_error" if all(problem.test is not None for problem in problems) else "nbrf"


def collect_scores(results: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Turn `Study.results` into a row for each system and problem, and a column for each run.

    The relative error is the RMSE on the test rows over their deviation. It stops at 1, the error of a constant, since
    one program with a pole among the test rows would otherwise decide any mean.
    """
    check_choice("measure", measure, MEASURES)
    source = "r2" if measure == "relative_error" else measure
    for column in (*_KEY, "run", source):
        if column not in results:
            raise ValueError(f"A study's results need the column {column!r}, but have {', '.join(map(str, results))}")
    values = results[source].astype(float)
    values = np.sqrt(1 - values.clip(0, 1)) if measure == "relative_error" else values
    scores = results.assign(score=values).pivot(index=_KEY, columns="run", values="score")
    # Pivoting sorts by name, but the study's own order is the one that its author chose.
    return scores.reindex(pd.MultiIndex.from_frame(results[_KEY].drop_duplicates())).dropna(how="all")


def summarise(scores: pd.DataFrame, problems: Mapping[str, Problem]) -> Performance:
    """Average the runs on those of `problems` that have any. Forecasts take the median, as in the paper."""
    met = set(scores.index.unique("problem"))
    names = [name for name in problems if name in met]
    is_forecast = any(isinstance(problem, ForecastProblem) for problem in problems.values())
    value = scores.median(axis=1) if is_forecast else scores.mean(axis=1)
    fields = value, scores.count(axis=1), scores.replace(np.inf, np.nan).var(axis=1)
    systems = scores.index.unique("system")
    return Performance(*(field.unstack("system").reindex(index=names, columns=systems) for field in fields))


def merge_scores(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Join tables of scores. Where several have a run, the first counts."""
    return pd.concat(parts).groupby(_KEY, sort=False).first().sort_index(axis=1)


def recorded_scores(kind: str) -> pd.DataFrame:
    """The shipped scores on the problems of `mgp.studies.paper` and of `varied_problems`, at seed 0."""
    check_choice("kind", kind, ("boolean", "rational", "wind", "tables"))
    return read_scores(DATA / f"{kind}-scores.csv.gz")


def read_scores(path: str | PathLike[str]) -> pd.DataFrame:
    scores = pd.read_csv(path, dtype=dict.fromkeys(_KEY, str), keep_default_na=False, na_values="").set_index(_KEY)
    return scores.rename(columns=int).rename_axis(columns="run").astype(float)


def write_scores(scores: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write gzipped CSV, which has the same bytes whenever the scores are the same."""
    write_atomically(path, gzip.compress(scores.round(_DECIMALS).to_csv(float_format="%.10g").encode(), mtime=0))

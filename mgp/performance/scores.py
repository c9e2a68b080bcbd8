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
MEASURES = ("success", "nbrf")
_KEY = ["system", "problem"]
_DECIMALS = 3


class Performance(NamedTuple):
    """Each field has a row for each problem and a column for each system."""

    value: pd.DataFrame  # NaN where the system has not run
    runs: pd.DataFrame
    variance: pd.DataFrame  # Between runs, or NaN where there is only one

    @property
    def noise(self) -> pd.DataFrame:
        """The variance of `value`. For a median it is rough."""
        return self.variance / self.runs


def usual_measure(problem: Problem) -> str:
    """The paper judges a system by its success rate on truth tables, and by NBRF on anything else."""
    return "success" if isinstance(problem, BooleanProblem) else "nbrf"


def collect_scores(results: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Turn `Study.results` into a row for each system and problem, and a column for each run."""
    check_choice("measure", measure, MEASURES)
    for column in (*_KEY, "run", measure):
        if column not in results:
            raise ValueError(f"A study's results need the column {column!r}, but have {', '.join(map(str, results))}")
    scores = results.assign(score=results[measure].astype(float)).pivot(index=_KEY, columns="run", values="score")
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
    """The shipped scores of the systems and problems in `mgp.studies.paper`, under study seed 0."""
    check_choice("kind", kind, ("boolean", "rational", "wind"))
    return read_scores(DATA / f"{kind}-scores.csv.gz")


def read_scores(path: str | PathLike[str]) -> pd.DataFrame:
    scores = pd.read_csv(path, dtype=dict.fromkeys(_KEY, str), keep_default_na=False, na_values="").set_index(_KEY)
    return scores.rename(columns=int).rename_axis(columns="run").astype(float)


def write_scores(scores: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Write gzipped CSV, which has the same bytes whenever the scores are the same."""
    write_atomically(path, gzip.compress(scores.round(_DECIMALS).to_csv(float_format="%.10g").encode(), mtime=0))

"""Grow a file of scores without repeating a run."""

from pathlib import Path
from typing import Any

import pandas as pd

from mgp.performance.scores import collect_scores, merge_scores, read_scores, usual_measure, write_scores
from mgp.studies.measures import Measures
from mgp.studies.store import Store
from mgp.studies.study import Study

_UNKNOWN_SEED = -1


def extend_scores(path: Path, study: Study, n_jobs: int = 1) -> int:
    """Do those of the study's runs that the scores at `path` lack, add them there, and return their number.

    Scores know systems and problems by name alone, so the study must mean the same by each name, and have the same
    seed. Its own file is scratch space, which keeps the new runs through a crash.
    """
    measure = usual_measure(*study.problems.values())
    recorded = [read_scores(path)] if path.exists() else []
    for scores in recorded:
        _mark_done(study, scores, measure)
    try:
        return study.compute(n_jobs)
    finally:
        if len(results := study.results()):
            write_scores(merge_scores([*recorded, collect_scores(results, measure)]), path)


def _mark_done(study: Study, scores: pd.DataFrame, measure: str) -> None:
    """Enter recorded runs in the study's file, with their score and nothing else."""
    with Store(study.path) as store:
        ids = study.ids_in(store)
        systems = dict(zip(study.systems, ids.systems, strict=True))
        problems = dict(zip(study.problems, ids.problems, strict=True))
        for (system, problem), row in zip(scores.index, scores.to_numpy().tolist(), strict=True):
            if system in systems and problem in problems:
                key = systems[system], problems[problem]
                done = store.runs_done(*key)
                store.add(
                    (*key, run, _UNKNOWN_SEED, *_measures_of(score, measure), None)
                    for run, score in zip(scores.columns, row, strict=True)
                    if run not in done and not pd.isna(score)
                )


def _measures_of(score: float, measure: str) -> Measures:
    columns: dict[str, Any] = {"r2": 1 - score**2} if measure == "relative_error" else {measure: score}
    return Measures(**columns)

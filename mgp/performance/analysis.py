"""What a study and its models say about the systems, and about the study itself."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.cluster import hierarchy
from sklearn.base import clone
from sklearn.model_selection import KFold

from mgp.checks import check_choice, check_number
from mgp.performance.accuracy import rse
from mgp.performance.estimator import LEAST_PROBLEMS, ProblemRegressor, Problems, as_list
from mgp.performance.scores import MEASURES


def system_tree(performance: pd.DataFrame) -> np.ndarray:
    """Return SciPy's average linkage of the columns, by the root mean square of their differences over the rows.

    With few runs, give a model's predictions: raw scores would mostly group the systems by their noise.
    """
    if performance.shape[1] < 2 or performance.empty or not np.isfinite(performance.to_numpy(float)).all():
        raise ValueError("Grouping needs two or more systems, each with a finite performance on every problem")
    return hierarchy.linkage(performance.to_numpy(float).T / np.sqrt(len(performance)), "average")


def group_systems(performance: pd.DataFrame, groups: int) -> list[list[str]]:
    """Cut `system_tree` into so many groups of systems that behave alike."""
    tree = system_tree(performance)
    check_number("groups", groups, Integral, 1, performance.shape[1])
    labels = hierarchy.cut_tree(tree, groups)[:, 0]
    return [list(performance.columns[labels == label]) for label in range(groups)]


def learning_curve(
    model: ProblemRegressor,
    problems: Problems,
    performance: ArrayLike,
    sizes: Sequence[int] | None = None,
    noise: float = 0.0,
) -> pd.Series:
    """Return the five-fold RSE when each fold trains on only so many problems. `noise` is as in `rse`."""
    listed, values = np.array(as_list(problems), object), np.asarray(performance, float)
    if (most := len(listed) * 4 // 5) < LEAST_PROBLEMS:
        raise ValueError(f"Too few problems: with a fifth of {len(listed)} held out, fewer than {LEAST_PROBLEMS} stay")
    if sizes is None:
        sizes = [most >> halvings for halvings in range(4, -1, -1) if most >> halvings >= LEAST_PROBLEMS]
    errors = {}
    for size in sorted(sizes):
        check_number("Each of sizes", size, Integral, LEAST_PROBLEMS, most)
        predicted, rng = np.empty(len(values)), np.random.default_rng(0)
        for train, test in KFold(5).split(listed):
            chosen = rng.permutation(train)[:size]
            predicted[test] = clone(model).fit(listed[chosen], values[chosen]).predict(listed[test])
        errors[size] = rse(values, predicted, noise)
    return pd.Series(errors, name="RSE").rename_axis("problems")


def enough_problems(curve: pd.Series, tolerance: float = 0.02) -> int | None:
    """The fewest problems from which on the RSE stays within `tolerance` of its least, or None if it still falls."""
    settled = curve[curve[::-1].cummax()[::-1] <= curve.min() + tolerance]
    return int(settled.index[0]) if len(settled) > 1 else None


def choice_scores(predicted: pd.DataFrame, scores: pd.DataFrame, single: str, measure: str) -> pd.DataFrame:
    """Score ways to choose a system, on each problem of `predicted`, which has a column for each system.

    Neither the predictions nor the choice of the best `single` system may have come from `scores`. The columns are:

    - single: always that system.
    - model: the best predicted one.
    - tried: the best in the problem's other runs, scored on the run left out. A perfect choice does no worse.
    - hindsight: the best in the very runs that score it. A perfect choice does no better.
    """
    check_choice("measure", measure, MEASURES)
    check_choice("single", single, predicted.columns)
    systems = [single, *predicted.columns.drop(single)]  # Ties go to the first.
    shared = scores.reindex(pd.MultiIndex.from_product([systems, predicted.index])).dropna(axis=1)
    if not (runs := shared.shape[1]):
        raise ValueError("Scoring a choice needs a run of every system on every problem")
    sign = MEASURES[measure].sign
    merit = sign * shared.to_numpy().reshape(len(systems), len(predicted), runs)
    means = merit.mean(axis=2)
    by_model = (sign * predicted[systems].to_numpy()).argmax(axis=1)
    by_other_runs = (merit.sum(axis=2, keepdims=True) - merit).argmax(axis=0)
    ways = {
        "single": means[0],
        "model": means[by_model, np.arange(len(predicted))],
        "tried": np.take_along_axis(merit, by_other_runs[None], axis=0)[0].mean(axis=1) if runs > 1 else np.nan,
        "hindsight": means.max(axis=0),
    }
    return sign * pd.DataFrame(ways, predicted.index)

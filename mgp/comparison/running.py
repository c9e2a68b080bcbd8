"""Run a comparison as a study."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from os import PathLike
from typing import Any

from mgp.checks import check_number
from mgp.comparison.folder import LEAST_ROWS, Tables, table_problems
from mgp.comparison.methods import named_method
from mgp.comparison.statistics import Comparison
from mgp.studies.study import Study

_COLUMNS = ["system", "problem", "run", "seed", "evaluations", "r2", "size", "correlation", "error", "seconds"]


def compare(
    methods: Mapping[str, Any] | Sequence[str],
    tables: Tables,
    *,
    target: str = "target",
    categories: Sequence[str] = (),
    splits: int = 5,
    max_rows: int = 10_000,
    path: str | PathLike[str] = "comparison.db",
    seed: int = 0,
    n_jobs: int = 1,
    verbose: bool | None = None,
) -> Comparison:
    """Fit each method on the same random 75/25 splits of each table, and score it on the rows held out.

    Parameters
    ----------
    methods : names from `METHODS`, or a dict from your own names to those or to scikit-learn regressors.
    tables : a folder, or a dict from names to files, DataFrames or `RegressionProblem`s.
    categories : columns of codes, in whichever tables have them.
    max_rows : a longer table is cut to a fixed random sample, since some methods need memory for every pair of rows.
    path : the study file. A second call does only the fits that it lacks.
    """
    check_number("splits", splits, Integral, 1)
    check_number("max_rows", max_rows, Integral, LEAST_ROWS)
    if not isinstance(methods, Mapping):
        if isinstance(methods, str) or not all(isinstance(name, str) for name in methods):
            raise ValueError("methods must be a list of names, or a dict from names to regressors")
        methods = {name: name for name in methods}
    regressors = {name: named_method(each) if isinstance(each, str) else each for name, each in methods.items()}
    for name, regressor in regressors.items():
        if isinstance(regressor, type) or not all(hasattr(regressor, each) for each in ("get_params", "predict")):
            raise ValueError(f"Method {name!r} must be a scikit-learn regressor, not {regressor!r}{_advice(regressor)}")
    if not regressors:
        raise ValueError("There must be at least one method")
    study = Study(path, regressors, table_problems(tables, target, max_rows, categories), splits, seed)
    if study.path.parent.is_file():
        raise OSError(f"{study.path.parent} is a file, so it cannot be the folder for the results")
    study.path.parent.mkdir(parents=True, exist_ok=True)
    study.compute(n_jobs, verbose)
    runs = study.results(seconds=True)[_COLUMNS]
    return Comparison(runs.rename(columns={"system": "method", "problem": "table", "run": "split"}))


def _advice(method: Any) -> str:
    if isinstance(method, type):
        return "; give an instance of it"
    if hasattr(method, "run"):
        return "; SystemRegressor makes one of a baseline"
    return "; let its class inherit from sklearn.base.BaseEstimator" * hasattr(method, "predict")

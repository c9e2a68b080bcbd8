"""What a study keeps of a run, and how it gets that from whatever a system returns."""

import json
import math
import zlib
from collections.abc import Callable, Iterable, Mapping, Sized
from numbers import Real
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from deap import gp, tools

from mgp.problems import ForecastProblem, Problem, RegressionProblem
from mgp.problems.measures import rmse
from mgp.studies.settings import attributes

CURVE = np.dtype([("evaluation", "i8"), ("error", "f8")])  # A point wherever the error changes


class Measures(NamedTuple):
    """What is kept of one run. What does not apply to it is None."""

    success: bool | None = None
    nbrf: float | None = None
    evaluations: int | None = None
    r2: float | None = None  # On the test rows
    size: int | None = None
    correlation: float | None = None  # The mean squared correlation of a regressor's features
    error: str | None = None  # What the run raised
    raw_error: float | None = None  # The system's own, in the units of its curve
    train_rmse: float | None = None
    test_rmse: float | None = None
    extras: str | None = None  # JSON of any other single values
    details: bytes | None = None  # Compressed JSON of the program, the curve and all the rest


def counted(nodes: Any) -> int:
    return int(min(nodes, 2**53))  # A graph can stand for a tree too large for a table of results.


def _error(value: Any) -> float:
    return math.inf if math.isnan(value) else float(value)


# The attributes of a result that have a column of their own: that column, and how to make its value
_COLUMNS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "success": ("success", bool),
    "nbrf": ("nbrf", float),
    "evaluations": ("evaluations", int),
    "size": ("size", counted),
    "error": ("raw_error", _error),
    "train_rmse": ("train_rmse", _error),
    "test_rmse": ("test_rmse", _error),
}


def run_and_measure(system: Any, problem: Any, seed: int) -> Measures:
    """Run a search. A forecaster is fitted on the earlier days, and scored on the later ones."""
    scores: dict[str, Any]
    if isinstance(problem, ForecastProblem):
        earlier, later = problem.split()
        result = _as_object(system.run(earlier, seed=seed))
        forecast = _predicted(result, later)
        scores = _scores(result, earlier, later) | {
            "success": later.is_solved_by(forecast),
            "nbrf": later.nbrf(forecast),
        }
    else:
        result = _as_object(system.run(problem, seed=seed))
        can_predict = isinstance(problem, RegressionProblem) and hasattr(result, "predict")
        scores = _scores(result, problem, problem.test) if can_predict else {}
    return _measures_of(result)._replace(**scores)


def _as_object(result: Any) -> Any:
    return SimpleNamespace(**attributes(result)) if isinstance(result, Mapping) else result


def _predicted(result: Any, problem: Problem) -> np.ndarray:
    """Return the outputs on the target's scale, which log-odds are not."""
    return np.ravel((getattr(result, "predict_probability", None) or result.predict)(problem.X))


def _scores(result: Any, train: Problem, test: Problem | None) -> dict[str, Any]:
    on_test_rows = {} if test is None else scores_on_test_rows(test.y, _predicted(result, test))
    return {"train_rmse": rmse(train.y, _predicted(result, train)), **on_test_rows}


def scores_on_test_rows(target: np.ndarray, output: np.ndarray) -> dict[str, Any]:
    error = rmse(target, output)
    with np.errstate(over="ignore"):
        return {"test_rmse": error, "r2": float(1 - np.square(error / target.std())) if np.ptp(target) else None}


def _measures_of(result: Any) -> Measures:
    others = attributes(result)
    columns: dict[str, Any] = {}
    for name, (column, convert) in _COLUMNS.items():
        if isinstance(value := _plain(getattr(result, name, None)), Real):
            columns[column] = convert(value)
            others.pop(name, None)
    if (program := getattr(result, "program", None)) is not None:
        others["program"] = program
        size = len(program) if isinstance(program, gp.PrimitiveTree) else getattr(program, "size", None)
        if isinstance(size, Real):
            columns.setdefault("size", counted(size))
    if curve := _curve_of(result, columns.get("evaluations")):
        others.pop("improvements", None)
        others["curve"] = curve
    if not (columns or others):
        raise TypeError(f"run must return a dict or an object of results, such as {{'error': 0.1}}, not {result!r}")
    return Measures(**columns, **packed(others))


def _curve_of(result: Any, evaluations: int | None) -> dict[str, list] | None:
    """The points of a ``curve``, such as one for each generation, are spread evenly over the evaluations."""
    improvements = getattr(result, "improvements", None)
    if isinstance(improvements, np.ndarray) and improvements.dtype.names == CURVE.names:
        return {name: improvements[name].tolist() for name in ("evaluation", "error")}
    errors = _plain(getattr(result, "curve", None))
    if not (isinstance(errors, list) and errors and all(isinstance(error, int | float) for error in errors)):
        return None
    errors = np.fmin(errors, np.inf)
    changes = np.flatnonzero(np.append(True, errors[1:] != errors[:-1]))
    at = np.ceil((changes + 1) * (evaluations or len(errors)) / len(errors)).astype(int)
    return {"evaluation": at.tolist(), "error": errors[changes].tolist()}


def packed(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the ``extras`` and ``details`` of `Measures` that hold these values."""
    extras: dict[str, Any] = {}
    details: dict[str, Any] = {}
    for name, value in values.items():
        if name == "program":  # It may have a length and parts, but only a plain collection is better kept as those.
            details[name] = _plain(value) if isinstance(value, list | tuple | dict | np.ndarray) else _printed(value)
        elif (plain := _plain(value)) is not None:
            (extras if isinstance(value, str) or isinstance(plain, Real) else details)[name] = plain
    return {
        "extras": json.dumps(extras, separators=(",", ":")) if extras else None,
        "details": zlib.compress(json.dumps(details).encode()) if details else None,
    }


def unpacked(details: Any) -> dict[str, Any]:
    values = json.loads(zlib.decompress(details)) if isinstance(details, bytes) else {}
    if isinstance(curve := values.get("curve"), dict) and tuple(curve) == CURVE.names:
        values["curve"] = np.array(list(zip(*curve.values(), strict=True)), CURVE)
    return values


def _plain(value: Any) -> Any:
    """Return what JSON can hold of a value: its numbers, its parts or its printed form, or else None."""
    match value:
        case np.generic() | np.ndarray():
            return value.tolist() if value.dtype.kind in "biuf" and value.itemsize <= 8 else _plain(value.tolist())
        case None | bool() | int() | float() | str():
            return value
        case Real():
            return float(value)
        case gp.PrimitiveTree():
            return str(value)
        case tools.Logbook():
            chapters = {name: _plain(chapter) for name, chapter in value.chapters.items()}
            return [_plain(row) | {name: rows[at] for name, rows in chapters.items()} for at, row in enumerate(value)]
        case Mapping():
            return {str(key): _plain(each) for key, each in value.items()}
        case _ if hasattr(value, "columns") and hasattr(value, "to_dict"):
            return _plain(value.to_dict())
        case Sized() if isinstance(value, Iterable):
            return [_plain(each) for each in value]
    return None if callable(value) else _printed(value)


def _printed(value: Any) -> str | None:
    """Python's default text is only an address."""
    has_text = type(value).__str__ is not object.__str__ or type(value).__repr__ is not object.__repr__
    return str(value) if has_text else None

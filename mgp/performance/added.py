"""Indicators beyond the paper's. Each costs a small part of one run of a system."""

import re
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from mgp.performance.estimator import TABLES, problem_class
from mgp.performance.gates import Gates, gate_sets_of
from mgp.performance.grids import as_grid
from mgp.performance.indicators import paper_indicators
from mgp.performance.landmarks import table_indicators
from mgp.performance.truth_tables import formula_indicators, spectrum
from mgp.problems import BooleanProblem, ForecastProblem, Problem, nbrf
from mgp.problems.measures import standardise

# The errors of the fits to a grid. They span orders of magnitude, and an exact fit is far from a close one.
FIT_ERRORS = re.compile(r"polynomial\d|bare_pole|pole\d|two_poles")
_TINY = 1e-6  # Keeps the logarithm of an exact fit, or of a zero, finite
_REWEIGHTINGS = 6
_POLES = np.linspace(-1.5, 1.5, 61) + 0.0123  # Inputs span -1 to 1. The shift keeps poles off the usual grids.

# Cross-validation and learning curves meet each problem many times.
_computed: WeakKeyDictionary[Problem, dict[tuple, dict[str, float]]] = WeakKeyDictionary()


def all_indicators(problem: Problem, systems: Any = None) -> dict[str, float]:
    """Return by name what `PerformanceModel` knows of a problem. `systems` is as it is there."""
    kind = problem_class(problem)
    return indicators_in_class(problem, kind, gate_sets_of(systems) if isinstance(problem, BooleanProblem) else ())


def indicators_in_class(problem: Problem, kind: str, gate_sets: Sequence[Gates]) -> dict[str, float]:
    """The class is given, because a model of tables also takes a grid as a table."""
    known, key = _computed.setdefault(problem, {}), (kind, *gate_sets)
    if key not in known:
        if isinstance(problem, BooleanProblem):
            known[key] = _of_truth_table(problem, gate_sets)
        else:
            known[key] = table_indicators(problem) if kind == TABLES else _of_grid(problem)
    return dict(known[key])


def _of_truth_table(problem: BooleanProblem, gate_sets: Sequence[Gates]) -> dict[str, float]:
    found = paper_indicators(problem, problem.n_inputs) | spectrum(problem)
    for number, gates in enumerate(gate_sets, 1):
        suffix = f"_set{number}" if number > 1 else ""
        found |= {name + suffix: value for name, value in formula_indicators(problem, gates).items()}
    return found


def _of_grid(problem: Problem) -> dict[str, float]:
    rows = len(problem.y)
    # Higher orders of ρ and ς repeat the lower ones, and blur a kernel.
    slopes = {name: np.log(value / rows + _TINY) for name, value in paper_indicators(problem, 3).items()}
    probes = _forecasts(problem) if isinstance(problem, ForecastProblem) else _extent(problem) | _fits(problem)
    return {"rows": rows} | {f"log_{name}": value for name, value in slopes.items()} | _shape(problem.y) | probes


def _shape(target: np.ndarray) -> dict[str, float]:
    """Scale, offset and peakedness. Systems fit the raw target, so the first two matter though NBRF ignores them."""
    deviations, spread = np.sort(np.abs(standardise(target))), target.std() + _TINY
    median = np.median(target)
    return {
        "log_spread": np.log(spread),
        "log_typical_spread": np.log(np.median(np.abs(target - median)) + _TINY),
        "offset": np.arcsinh(abs(median) / spread),
        "level": np.arcsinh(4 * abs(median)),
        "mean_deviation": deviations.mean(),
        "peak": deviations[-1],
        "second_peak": deviations[-2],
    }


def _extent(problem: Problem) -> dict[str, float]:
    return {"least_input": problem.X.min(), "greatest_input": problem.X.max()}


def _fits(problem: Problem) -> dict[str, float]:
    """The NBRF, for each row, of polynomials and of poles, fitted as the systems are scored."""
    target = standardise(problem.y)
    inputs = 2 * (problem.X - problem.X.min(axis=0)) / np.ptp(problem.X, axis=0) - 1
    found = {"peak_place": np.abs(inputs[np.abs(target).argmax()]).max()}

    def powers(degree: int) -> np.ndarray:
        return np.column_stack([np.ones(len(target)), *(inputs**power for power in range(1, degree + 1))])

    offsets = inputs.T[:, None] - _POLES[:, None]
    poles = (offsets / (np.square(offsets) + _TINY**2)).reshape(-1, len(target), 1)

    def with_each_pole(shared: np.ndarray) -> np.ndarray:
        return np.concatenate([np.broadcast_to(shared, (len(poles), *shared.shape)), poles], axis=2)

    for degree in (1, 2, 3, 4, 6):
        found[f"polynomial{degree}"], _ = _best_fit(powers(degree)[None], target)
    found["bare_pole"], _ = _best_fit(poles, problem.y / (problem.y.std() + _TINY))
    found["pole0"], best = _best_fit(with_each_pole(powers(0)), target)
    found["pole1"], _ = _best_fit(with_each_pole(powers(1)), target)
    found["two_poles"], _ = _best_fit(with_each_pole(np.hstack([powers(0), poles[best]])), target)
    return found


def _best_fit(bases: np.ndarray, target: np.ndarray) -> tuple[float, int]:
    """Fit each of (bases, rows, terms) by least absolute error. Return the best one's NBRF for each row, and index."""
    weights, ridge = np.ones(bases.shape[:2]), _TINY * np.eye(bases.shape[2])
    for _ in range(_REWEIGHTINGS):
        weighted = bases.swapaxes(1, 2) * weights[:, None]
        gram = weighted @ bases
        # Terms can repeat each other, and near a pole they are too large for a fixed ridge to tell apart.
        fits = (bases @ np.linalg.solve(gram + ridge * (1 + 1e-6 * gram), weighted @ target[:, None]))[..., 0]
        errors = np.abs(fits - target)
        weights = 1 / np.maximum(errors, 1e-3)
    best = int(errors.sum(axis=1).argmin())
    return _mismatch(target, fits[best]), best


def _forecasts(problem: ForecastProblem) -> dict[str, float]:
    """How well single lags and recent means forecast the days that a study scores, and how many days are missing."""
    earlier, later = problem.split()
    strengths = standardise(earlier.y) @ standardise(earlier.X) / len(earlier.y)
    strongest = np.argsort(-np.abs(strengths))
    found = {"gaps": np.isnan(as_grid(problem).values).mean(), "best_correlation": np.abs(strengths).max()}
    for count in (1, 5, 30):
        blend = standardise(later.X[:, strongest[:count]]) @ strengths[strongest[:count]]
        # Series differ in length, so the sum and the mean for a day say different things.
        found |= {f"lags{count}": later.nbrf(blend), f"lags{count}_daily": _mismatch(later.y, blend)}
    return found


def _mismatch(target: np.ndarray, output: np.ndarray) -> float:
    return nbrf(target, output) / len(target)

"""Indicators beyond the paper's. Each costs a small part of one run of a system."""

from weakref import WeakKeyDictionary

import numpy as np

from mgp.performance import formulas
from mgp.performance.grids import as_grid
from mgp.performance.indicators import paper_indicators, walsh
from mgp.problems import BooleanProblem, ForecastProblem, Problem, nbrf
from mgp.problems.measures import standardise

_TINY = 1e-6  # Keeps the logarithm of an exact fit, or of a zero, finite
_RAREST = 1e-13  # Smaller chances are lost in rounding.
_REWEIGHTINGS = 6
_POLES = np.linspace(-1.5, 1.5, 61) + 0.0123  # Inputs span -1 to 1. The shift keeps poles off the usual grids.

# Cross-validation and learning curves meet each problem many times.
_computed: WeakKeyDictionary[Problem, dict[str, float]] = WeakKeyDictionary()


def all_indicators(problem: Problem) -> dict[str, float]:
    """Return by name what `PerformanceModel` knows of a problem."""
    if problem not in _computed:
        _computed[problem] = _compute(problem)
    return dict(_computed[problem])


def _compute(problem: Problem) -> dict[str, float]:
    if isinstance(problem, BooleanProblem):
        return paper_indicators(problem, problem.n_inputs) | _spectrum(problem) | _formulas(problem)
    rows = len(problem.y)
    # Higher orders of ρ and ς repeat the lower ones, and blur a kernel.
    slopes = {name: np.log(value / rows + _TINY) for name, value in paper_indicators(problem, 3).items()}
    probes = _forecasts(problem) if isinstance(problem, ForecastProblem) else _extent(problem) | _fits(problem)
    return {"rows": rows} | {f"log_{name}": value for name, value in slopes.items()} | _shape(problem.y) | probes


def _spectrum(problem: BooleanProblem) -> dict[str, float]:
    """The share of 1s, and the best correlation with a parity of each order. That of order 0 is the imbalance."""
    correlations = np.abs(walsh(np.where(problem.y, 1, -1))) / len(problem.y)
    order = np.bitwise_count(np.arange(len(problem.y)))
    largest = {f"walsh{k}": correlations[order == k].max() for k in range(problem.n_inputs + 1)}
    return {"ones": problem.y.mean()} | largest


def _formulas(problem: BooleanProblem) -> dict[str, float]:
    """How short and how common formulas are for the function, and for those that differ from it on one row."""
    if problem.n_inputs > formulas.INPUTS:
        return {}
    function = np.resize(problem.y, len(formulas.ROW_BITS)) @ formulas.ROW_BITS
    neighbours, sizes = function ^ formulas.ROW_BITS, formulas.smallest_sizes()
    found = {"gates": sizes[function], "near_gates": sizes[neighbours].mean(), "near_least": sizes[neighbours].min()}
    for depth in (5, 8):
        rarity = -np.log(formulas.chances(depth)[np.append(function, neighbours)] + _RAREST)
        found |= {f"rarity{depth}": rarity[0], f"near_rarity{depth}": rarity[1:].mean()}
        found |= {f"near_commonest{depth}": rarity[1:].min()}
    return found | _approaches(function)


def _approaches(function: int) -> dict[str, float]:
    """How near short formulas come, alone or joined by OR, and how much rarer random trees get with each row gained."""
    found = {}
    for gates in (2, 4, 6):
        found[f"wrong_rows{gates}"] = np.bitwise_count(formulas.within(gates) ^ function).min()
    for gates in (1, 2, 3, 4):
        short = formulas.within(gates)
        covered = np.bitwise_or.reduce(short[short & function == short])
        found[f"uncovered{gates}"] = np.bitwise_count(covered ^ function)
    chances = formulas.chances(5)
    by_wrong_rows = np.log(np.bincount(np.bitwise_count(np.arange(len(chances)) ^ function), chances) + _RAREST)
    steps = np.diff(by_wrong_rows)
    return found | {"last_step": steps[0], "step_before": steps[1], "rarity_three_off": -by_wrong_rows[3]}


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

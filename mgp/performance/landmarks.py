"""Our indicators for scattered rows: a table's size and scales, and the errors of two cheap fits.

Such fits are known as landmarks. Both are linear least squares, and neither runs a system or reads a test row.
"""

from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from mgp.performance.grids import sampled_rows
from mgp.performance.indicators import paper_indicators
from mgp.problems import Problem
from mgp.problems.measures import standardise

LEAST_ROWS = 15
_WIDEST = 1e100  # Squares of deviations up to this, and down to its inverse, are safe to take.
_TINY = 1e-9
_PENALTIES = np.logspace(-6, 1, 8)  # For each row
_PAIRED, _RAISED = 10, 3  # How many inputs, those that matter most, enter products of two and higher ones
_TERMS = 8
_WORST = 1.2  # A held-out error has no limit, and one far row should not make a table unfamiliar.


class _Step(NamedTuple):
    """A term that forward selection added to a fit of the standardised target."""

    term: np.ndarray  # In the table's own units
    weight: float  # Of the standardised term, when it was added
    gain: float  # The share of the target's variance that it explained
    error: float  # The leave-one-out RMSE of the fit so far


def table_indicators(problem: Problem) -> dict[str, float]:
    X, y = sampled_rows(problem)
    if len(y) < LEAST_ROWS:
        raise ValueError(f"The indicators of a table need at least {LEAST_ROWS} rows, not {len(y)}")
    if not ((X := _varying(X)).size and _varying(y[:, None]).size):
        raise ValueError(f"A table's output and an input must vary, by {1 / _WIDEST:g} to {_WIDEST:g}")
    inputs, target = standardise(X), standardise(y)
    steps = _forward_selection(_terms(X, _by_relevance(inputs, target)), target)
    errors = {f"terms{count}": steps[:count][-1].error for count in (1, 2, 4, _TERMS)}
    errors |= {"unweighted": _unweighted_error(steps, y), "linear": _ridge_error(inputs, target)}
    # Rows count through the size of a standard error, which levels off, so that a longer table stays familiar.
    size = {"few_rows": len(y) ** -0.5, "log_inputs": np.log(X.shape[1])}
    capped = {name: min(error, _WORST) for name, error in errors.items()}
    return size | paper_indicators(problem, 2, scattered=True) | capped | _scales(steps, y)


@np.errstate(all="ignore")
def _varying(columns: np.ndarray) -> np.ndarray:
    spread = columns.std(axis=0)
    return columns[:, standardise(columns).any(axis=0) & (spread > 1 / _WIDEST) & (spread < _WIDEST)]


def _by_relevance(inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Order the inputs by how well their first three powers correlate with the target, with far values drawn in."""
    powers = standardise(np.tanh(inputs / 2)[:, :, None] ** np.arange(1, 4))
    return np.argsort(-np.square(np.tensordot(target, powers, 1)).sum(axis=1))


@np.errstate(all="ignore")
def _terms(X: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The inputs with short products and ratios of them, in the table's own units as a system meets them."""
    paired, raised = X.T[order[:_PAIRED]], X.T[order[:_RAISED]]
    divisors = [x for x in paired if x.min() > 0 or x.max() < 0]
    products = [a * b for a, b in combinations_with_replacement(paired, 2)]
    ratios = [a / b for a in (1, *paired) for b in divisors]
    triples = [a * b * c for a, b in combinations_with_replacement(raised, 2) for c in paired]
    return _varying(np.column_stack([X, *products, *ratios, *triples, *raised**4]))


def _forward_selection(terms: np.ndarray, target: np.ndarray) -> list[_Step]:
    """Add, one at a time, the term that lowers the squared error most."""
    rows, steps = len(target), []
    unexplained, residuals, leverage = standardise(terms), target, np.full(rows, 1 / rows)
    for _ in range(min(_TERMS, rows // 3)):
        squares = np.square(unexplained).sum(axis=0) + _TINY * rows
        weights = residuals @ unexplained / squares
        gains = np.square(weights) * squares / rows
        best = gains.argmax()
        direction = unexplained[:, best] / np.sqrt(squares[best])
        residuals, leverage = residuals - direction * (direction @ residuals), leverage + np.square(direction)
        unexplained = unexplained - np.outer(direction, direction @ unexplained)
        steps.append(_Step(terms[:, best], weights[best], gains[best], _held_out_rmse(residuals, leverage)))
    return steps


def _unweighted_error(steps: list[_Step], y: np.ndarray) -> float:
    """The relative RMSE of the chosen terms with each weight rounded to -1, 0 or 1, so that no constant is needed."""
    terms = np.column_stack([step.term for step in steps if step is steps[0] or step.gain > _TINY])
    weights = np.linalg.lstsq(standardise(terms), y - y.mean())[0] / terms.std(axis=0)
    return float(np.std(y - terms @ np.rint(weights).clip(-1, 1)) / y.std())


def _ridge_error(inputs: np.ndarray, target: np.ndarray) -> float:
    """The leave-one-out RMSE of ridge regression under its best penalty."""
    basis, singular, _ = np.linalg.svd(inputs, full_matrices=False)
    shrinkages = singular**2 / (singular**2 + len(target) * _PENALTIES[:, None])
    fits, leverages = (shrinkages * (target @ basis)) @ basis.T, shrinkages @ np.square(basis.T) + 1 / len(target)
    return min(map(_held_out_rmse, target - fits, leverages, strict=True))


def _held_out_rmse(residuals: np.ndarray, leverage: np.ndarray) -> float:
    return float(np.sqrt(np.square(residuals / np.maximum(1 - leverage, 1e-3)).mean()))


def _scales(steps: list[_Step], y: np.ndarray) -> dict[str, float]:
    """The sizes of the constants that a good formula needs. A system has to build them from a few random ones."""
    terms, weight, gain, _ = map(np.array, zip(*steps, strict=True))
    mean, deviation = terms.mean(axis=1), terms.std(axis=1)
    spread, shares = y.std(), (gain + _TINY) / (gain + _TINY).sum()
    decades = np.arcsinh(np.log10((np.abs(weight) + _TINY) * spread / deviation))
    return {
        "log_spread": np.log10(spread),
        "offset": np.arcsinh(abs(y.mean()) / spread),
        "mean_deviation": np.abs(y - np.median(y)).mean() / spread,
        "weight_decades": shares @ decades,
        "decades_from_one": shares @ np.abs(decades),
        "term_offset": shares @ np.arcsinh(np.abs(mean) / deviation),
        "intercept": np.arcsinh(abs(y.mean() / spread - weight[0] * mean[0] / deviation[0])),
    }

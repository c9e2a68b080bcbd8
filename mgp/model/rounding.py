"""Turn a near-exact fit into a law: refit its constants in float64, and round those that the data says are round."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from mgp.model.refit import Refit
from mgp.model.tidying import factored, multiplied_out
from mgp.program.algebra import normalised
from mgp.program.expression import Expression, evaluate, map_constants, significant, size
from mgp.rows import Rows, mean_and_spread

NEAR_EXACT = 3e-3  # The share of the target's variance that a law may leave unexplained
_MOST_CONSTANTS, _MOST_ROWS = 16, 5000
_TOLERANCE_IN_ROWS = 100  # All the roundings together may add the error of this many average rows.
_MOST_STANDARD_ERRORS = 3.5
# A round number must be this many standard errors from the next one as round, or a match means nothing.
_LEAST_SEPARATION = 30
_MOST_STEPS = 12
_PRECISION = 1e-11  # No fit is trusted beyond this share of the target's spread.


class _Fit(NamedTuple):
    expression: Expression
    constants: np.ndarray  # Those that are not round
    standard_errors: np.ndarray
    error: float  # The mean square, as a share of the target's variance
    noise: float  # The rise in that error from moving a constant by one standard error


def with_round_constants(refit: Refit, rows: Rows) -> Refit:
    """Return the shortest rounding of a near-exact fit that matches the rows as well, within their noise."""
    spread, sample = mean_and_spread(rows.targets[0], rows.weights)[1], rows.take(slice(_MOST_ROWS))
    if not math.sqrt(refit.mse / NEAR_EXACT) < spread:
        return refit
    with np.errstate(all="ignore"):
        law = _shortest(refit.expression, sample)
        mse = float(np.average((evaluate(law, rows.inputs) - rows.targets[0]) ** 2, weights=rows.weights))
        tolerated = refit.mse * (1 + _TOLERANCE_IN_ROWS / sample.length) + np.square(1e-7 * spread)
    return Refit(law, mse) if mse <= tolerated else refit


def _shortest(expression: Expression, rows: Rows) -> Expression:
    """Round the expression as it is, and then multiplied out, since rounding can leave parts that cancel."""
    rounded = _rounded(expression, rows)
    expanded = multiplied_out(rounded)
    return min(map(factored, [rounded, _rounded(expanded, rows) if expanded != rounded else rounded]), key=size)


def _rounded(expression: Expression, rows: Rows) -> Expression:
    fit = _refit(expression, rows) if len(_constants(expression)) <= min(_MOST_CONSTANTS, rows.length / 5) else None
    while fit is not None:
        for _, index, value in sorted(_roundings(fit)):
            constants = fit.constants.copy()
            constants[index] = value
            trial = _refit(normalised(_with_constants(fit.expression, constants)), rows)
            if (
                trial
                and len(trial.constants) < len(constants)
                and trial.error <= fit.error + 2 * _MOST_STANDARD_ERRORS**2 * fit.noise
            ):
                fit = trial
                break
        else:
            return normalised(fit.expression)
    return expression


def _roundings(fit: _Fit) -> Iterator[tuple[float, int, float]]:
    """Yield a priority, a constant's index and a round value for it, wherever the data allows one."""
    for index, (value, error) in enumerate(zip(fit.constants.tolist(), fit.standard_errors.tolist(), strict=True)):
        if not error > 0:
            continue
        if abs(value) < _MOST_STANDARD_ERRORS * error:
            yield abs(value) / error, index, 0.0
        for step, nearest in _grids(value):
            # Whole numbers and halves are likely enough beforehand to need less evidence.
            separation = _LEAST_SEPARATION / 5 if nearest % 0.5 == 0 and step <= 1 else _LEAST_SEPARATION
            if (
                nearest
                and abs(value - nearest) < _MOST_STANDARD_ERRORS * error < _MOST_STANDARD_ERRORS * step / separation
            ):
                yield _MOST_STANDARD_ERRORS * (nearest % 0.5 != 0) + abs(value - nearest) / error, index, nearest
                break


def _grids(value: float) -> Iterator[tuple[float, float]]:
    """Yield the step and the nearest point of each family of round numbers, roundest first."""
    if abs(value) < 16:
        yield from ((step, round(value / step) * step) for step in (1.0, 0.5, math.pi / 2))
        yield 1 / 3, round(value * 3) / 3
    for digits in (1, 2, 3):
        yield 10.0 ** (math.floor(math.log10(abs(value) or 1)) + 1 - digits), significant(value, digits)


def _is_round(value: float) -> bool:
    return not math.isfinite(value) or any(value == nearest for _, nearest in _grids(value))


def _constants(expression: Expression) -> list[float]:
    found: list[float] = []

    def note(value: float) -> float:
        found.append(value)
        return value

    map_constants(expression, note)
    return [value for value in found if not _is_round(value)]


def _with_constants(expression: Expression, constants: np.ndarray) -> Expression:
    values = iter(constants.tolist())
    return map_constants(expression, lambda value: value if _is_round(value) else next(values))


def _refit(expression: Expression, rows: Rows) -> _Fit | None:
    """Fit the constants that are not round by least squares. Return None if the expression is not finite."""
    start, target = np.array(_constants(expression)), rows.targets[0]
    scaling = np.sqrt(rows.weights / rows.weights.sum()) / mean_and_spread(target, rows.weights)[1]

    def residuals(constants: np.ndarray) -> np.ndarray:
        return (evaluate(_with_constants(expression, constants), rows.inputs) - target) * scaling

    constants, misfit, slopes = start, residuals(start), np.zeros((rows.length, 0))
    if not np.isfinite(misfit).all():
        return None
    units = np.array([_unit(residuals, start, misfit, index) for index in range(len(start))])
    if len(start):
        try:
            found = least_squares(
                lambda moves: residuals(start + (moves - 1) * units),
                np.ones(len(start)),
                method="trf",  # SciPy 1.17's "lm" can give the same call different last digits.
                max_nfev=_MOST_STEPS * (len(start) + 1),
                ftol=1e-10,
                xtol=1e-14,
                gtol=1e-15,
            )
        except ValueError:  # The slopes are not finite.
            return None
        constants, misfit, slopes = start + (found.x - 1) * units, found.fun, found.jac
    if not (np.isfinite(misfit).all() and np.isfinite(slopes).all()):
        return None
    error = float(misfit @ misfit)
    # White's sandwich estimate, since the noise of a law usually grows with its value.
    squares = misfit**2 + error / rows.length / 2 + _PRECISION**2
    standard_errors = np.sqrt(np.linalg.pinv(slopes, rcond=1e-7) ** 2 @ squares) * units
    noise = float(squares @ squares / squares.sum())
    free = [not _is_round(value) for value in constants.tolist()]  # An exact fit may land on a round number.
    return _Fit(_with_constants(expression, constants), constants[free], standard_errors[free], error, noise)


def _unit(
    residuals: Callable[[np.ndarray], np.ndarray], constants: np.ndarray, misfit: np.ndarray, index: int
) -> float:
    """Find the change in one constant that moves the fit by the target's spread. Its own size may say nothing."""
    step = abs(constants[index]) * 1e-6
    for _ in range(8):
        change = float(np.linalg.norm(residuals(constants + step * (np.arange(len(constants)) == index)) - misfit))
        if change > 1e-10:
            return step / change
        step *= 1e3
    return abs(constants[index])

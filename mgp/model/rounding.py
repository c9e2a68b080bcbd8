"""Round those constants of a law that the data says are round."""

import math
from collections.abc import Iterator

import numpy as np

from mgp.model.fitter import Fit, curvature, fit_constants, free_constants
from mgp.model.tidying import factored, multiplied_out
from mgp.noise.base import Noise
from mgp.program.algebra import normalised
from mgp.program.constants import filled_in, template_of, with_values
from mgp.program.expression import Expression, significant, size
from mgp.rows import Rows

_MOST_CONSTANTS, _MOST_STEPS = 16, 30
_MOST_STANDARD_ERRORS = 3.5
# A round number must be this many standard errors from the next one as round, or a match means nothing.
_LEAST_SEPARATION = 30


def refitted(template: Expression, rows: Rows, noise: Noise) -> Fit:
    """Fit a template that is near its optimum already."""
    return fit_constants(template, rows, noise, steps=_MOST_STEPS, tolerance=1e-9)


def with_round_constants(law: Expression, rows: Rows, noise: Noise) -> Expression:
    """Round the law as it is, and then multiplied out, since rounding can leave parts that cancel."""
    rounded = _rounded(law, rows, noise)
    expanded = multiplied_out(rounded)
    return min(map(factored, [rounded, _rounded(expanded, rows, noise) if expanded != rounded else rounded]), key=size)


def _rounded(law: Expression, rows: Rows, noise: Noise) -> Expression:
    if len(free_constants(template := template_of(law, is_round))) > min(_MOST_CONSTANTS, rows.length - 1):
        return law
    fit = refitted(template, rows, noise)
    while math.isfinite(fit.loss):
        for _, name, value in sorted(_roundings(fit, rows)):
            simpler = normalised(filled_in(with_values(fit.template, {name: value})))
            trial = refitted(template_of(simpler, is_round), rows, fit.noise)
            is_simpler = len(free_constants(trial.template)) < len(free_constants(fit.template))
            if is_simpler and (trial.loss - fit.loss) * rows.observations.sum() <= _MOST_STANDARD_ERRORS**2:
                fit = trial
                break
        else:
            return normalised(filled_in(fit.template))
    return law


def _roundings(fit: Fit, rows: Rows) -> Iterator[tuple[float, str, float]]:
    """Yield a priority, a constant's name and a round value for it, wherever the data allows one."""
    if not (constants := free_constants(fit.template)):
        return
    observations, root, _, confounded = rows.observations.sum(), *curvature(fit, rows, list(constants))
    deviance = fit.noise.deviance(rows.targets, fit.mean)[0] @ rows.counts
    dispersion = deviance / max(observations - len(constants), 1)
    dispersion += fit.noise.resolution(rows.targets, rows.shares) * observations
    errors = np.hypot.reduce(root, axis=1, initial=0) * math.sqrt(dispersion)
    for (name, value), error, is_spare in zip(constants.items(), errors.tolist(), confounded, strict=True):
        if is_spare:  # The others can make up for any value.
            yield from ((0.0, name, each) for each in (0.0, math.copysign(1, value)))
        elif abs(value) < _MOST_STANDARD_ERRORS * error:
            yield abs(value) / error, name, 0.0
        for step, nearest in _grids(value):
            # Whole numbers and halves are likely enough beforehand to need less evidence.
            separation = _LEAST_SEPARATION / 5 if nearest % 0.5 == 0 and step <= 1 else _LEAST_SEPARATION
            if nearest and abs(value - nearest) < _MOST_STANDARD_ERRORS * error and error < step / separation:
                yield _MOST_STANDARD_ERRORS * (nearest % 0.5 != 0) + abs(value - nearest) / error, name, nearest
                break


def _grids(value: float) -> Iterator[tuple[float, float]]:
    """Yield the step and the nearest point of each family of round numbers, roundest first."""
    if abs(value) < 16:
        yield from ((step, round(value / step) * step) for step in (1.0, 0.5, math.pi / 2))
        yield 1 / 3, round(value * 3) / 3
    for digits in (1, 2, 3):
        yield 10.0 ** (math.floor(math.log10(abs(value) or 1)) + 1 - digits), significant(value, digits)


def is_round(value: float) -> bool:
    return not math.isfinite(value) or any(value == nearest for _, nearest in _grids(value))

"""Round those constants of a law that the data says are round."""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from mgp.model.fitter import Fit, curvature, fit_constants, free_constants
from mgp.model.tidying import divided_out, multiplied_out, tidied, with_whole_bases
from mgp.noise.base import Noise
from mgp.program.algebra import as_sum
from mgp.program.constants import filled_in, template_of, with_values
from mgp.program.expression import Call, Constant, Expression, size, walk
from mgp.program.numbers import is_round, nearest_round
from mgp.rows import Rows

_MOST_CONSTANTS, _MOST_STEPS, _MOST_ROWS = 16, 30, 2000
_MOST_STANDARD_ERRORS = 3.5
# The chance beforehand that a constant is round, by whether it is an exponent and the number a whole one or a half
_PRIORS = {(True, True): 0.95, (True, False): 0.3, (False, True): 0.2, (False, False): 0.04}
_LEAST_SEPARATION = 6  # In standard errors, between one round number and the next
_LOOSEST_PHASE = 0.3  # A standard error, in radians


def refitted(template: Expression, rows: Rows, noise: Noise) -> Fit:
    """Fit a template that is near its optimum already."""
    return fit_constants(template, rows, noise, steps=_MOST_STEPS, tolerance=1e-9)


def with_round_constants(law: Expression, rows: Rows, noise: Noise) -> Expression:
    """Round the law, and then other ways to write it, since some show a round number or a part that cancels."""
    rows = rows.take(slice(_MOST_ROWS))
    best = _rounded(tidied(law), rows, noise)
    for rewrite in (multiplied_out, divided_out, with_whole_bases):
        if (other := tidied(rewrite(best))) != best and size(other) <= 2 * size(best):
            best = min(best, _rounded(other, rows, noise), key=_length)
    return best


def _length(law: Expression) -> int:
    return size(law) + 4 * len(free_constants(template_of(law, is_round)))


def _rounded(law: Expression, rows: Rows, noise: Noise) -> Expression:
    if len(free_constants(template := template_of(law, is_round))) > min(_MOST_CONSTANTS, rows.length - 1):
        return law
    fit = refitted(template, rows, noise)
    while math.isfinite(fit.loss):
        for _, values in sorted(_roundings(fit, rows), key=lambda pair: pair[0]):
            simpler = template_of(tidied(filled_in(with_values(fit.template, values))), is_round)
            if len(free_constants(simpler)) < len(free_constants(fit.template)):
                trial = refitted(simpler, rows, fit.noise)
                if (trial.loss - fit.loss) * rows.observations.sum() <= _MOST_STANDARD_ERRORS**2:
                    fit = trial
                    break
        else:
            return tidied(filled_in(fit.template))
    return law


def _roundings(fit: Fit, rows: Rows) -> Iterator[tuple[float, dict[str, float]]]:
    """Wherever the data lets a constant be round or the size of another, yield a priority and all the new values."""
    if not (constants := free_constants(fit.template)):
        return
    observations, root, _, confounded = rows.observations.sum(), *curvature(fit, rows, list(constants))
    deviance = fit.noise.deviance(rows.targets, fit.mean)[0] @ rows.counts
    dispersion = deviance / max(observations - len(constants), 1)
    dispersion += fit.noise.resolution(rows.targets, rows.shares) * observations
    lengths, values = np.hypot.reduce(root, axis=1, initial=0), np.array(list(constants.values()))
    for first, second in combinations(range(len(values)), 2):
        contrast = np.zeros(len(values))
        contrast[[first, second]] = np.sign(values[[first, second]]) * (1, -1)
        gap, along = contrast @ values, contrast @ root
        length = math.hypot(*along)
        error = length * math.sqrt(dispersion)
        if abs(gap) < _MOST_STANDARD_ERRORS * error and error < abs(values[first]) / _LEAST_SEPARATION:
            tied = values - root @ (along / length) * (gap / length)
            yield _MOST_STANDARD_ERRORS + abs(gap) / error, dict(zip(constants, tied.tolist(), strict=True))
    for place, (name, value) in enumerate(constants.items()):
        if confounded[place]:  # The others can make up for any value.
            yield from ((0.0, {name: each}) for each in (0.0, math.copysign(1, value)))
        error = lengths[place] * math.sqrt(dispersion)
        if error > _LOOSEST_PHASE and name in _phases(fit.template):
            continue  # Any phase would pass, and be hidden in the frequency's last digits.
        for priority, nearest in _round_values(value, error, name in _exponents(fit.template)):
            # The others follow by their regression on this one, as a phase must follow its frequency.
            followed = values + root @ (root[place] / lengths[place]) * ((nearest - value) / lengths[place])
            yield priority, dict(zip(constants, followed.tolist(), strict=True)) | {name: nearest}


def _phases(template: Expression) -> list[str]:
    angles = [part.args[0] for part in walk(template) if isinstance(part, Call) and part.function in ("sin", "cos")]
    return [term.name for angle in angles for term, _ in as_sum(angle).terms if isinstance(term, Constant)]


def _exponents(template: Expression) -> list[str]:
    powers = [part.args[1] for part in walk(template) if isinstance(part, Call) and part.function == "pow"]
    return [power.name for power in powers if isinstance(power, Constant)]


def _round_values(value: float, error: float, is_exponent: bool) -> Iterator[tuple[float, float]]:
    """Yield zero and the roundest other number, each with a priority, if they are within the error of a value."""
    if abs(value) < _MOST_STANDARD_ERRORS * error:
        yield abs(value) / error, 0.0
    for gap, ratio in nearest_round(value) if error > 0 else ():
        is_plain, distance = gap in (1, 0.5) and ratio.value % 0.5 == 0, abs(value - ratio.value) / error
        # The odds on the round number, against any other in the gap to the next that is as round
        prior = _PRIORS[is_exponent, is_plain]
        odds = prior / (1 - prior) * gap / (math.sqrt(math.tau) * error) * math.exp(-(min(distance, 30) ** 2) / 2)
        if ratio.value and distance < _MOST_STANDARD_ERRORS and odds > 1 and error < gap / _LEAST_SEPARATION:
            yield _MOST_STANDARD_ERRORS * (not is_plain) + distance, ratio.value
            return

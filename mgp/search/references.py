"""The proposals that need no search, and that a searched formula has to beat: the constant and ridge regression."""

import math
import warnings
from collections.abc import Sequence
from itertools import compress

import numpy as np
from sklearn.linear_model import RidgeCV, orthogonal_mp

from mgp.model.glm import Column
from mgp.noise.base import Noise
from mgp.noise.classes import Bernoulli
from mgp.noise.links import LOG
from mgp.program.algebra import call
from mgp.program.expression import Expression, Variable
from mgp.rows import Rows, mean_and_spread
from mgp.search.method import Settings
from mgp.search.proposal import Terms
from mgp.search.working import working_rows

CONSTANT = Terms((), ())

_RIDGES = np.r_[1e-14, 1e-10, np.geomspace(1e-7, 10, 17)].tolist()
_PRIORS = (0.1, 1.0, 10.0)  # A classifier's: the precision of each standardised coefficient
_LONG_TAIL = 6.0  # In standard deviations
_MOST_COLUMNS, _MOST_WORK = 1000, 8e8  # The work of a fit is the rows times the square of the columns.
_BLOCK_CELLS = 1 << 17
_SELECTED = (1, 2, 4, 8)


def references(rows: Rows, noise: Noise, settings: Settings) -> list[Terms]:
    """Return linear models on the inputs. Under a log link there is also one on their logarithms: a power law."""
    guess = noise.first_guess(rows.targets, rows.shares)
    working = working_rows(rows, noise.updated(rows.targets, guess, rows.shares), guess)
    working = working._replace(targets=working.targets - (working.targets @ working.shares)[:, None])
    if not working.targets.any():
        return []
    working = working._replace(targets=working.targets / np.abs(working.targets).max())
    most = min(_MOST_COLUMNS, math.isqrt(int(_MOST_WORK / rows.length)))
    inputs = _strongest(working, settings.max_features or most)
    found = _ridge_regressions(inputs, working, rows, noise)
    if len(rows.inputs) > most:
        found += _forward_selections(inputs, working)
    if noise.link is LOG and any(_has_long_tail(rows.inputs[each.column]) for each in inputs):
        # The exponential of such an input soars just past its range, so this is not a formula to trust unseen.
        found = [each._replace(freedom=max(each.freedom, 1.0)) for each in found]
    if noise.link is LOG and "power" in (settings.primitives or ["power"]):
        logs = [call("log", each) if _is_clear_of_zero(rows.inputs[each.column]) else each for each in inputs]
        powers = _ridge_regressions(logs, working, rows, noise) if logs != inputs else []
        # A negative power soars just below the range, so it does not get the trust that a formula of no freedom does.
        found += [each._replace(freedom=1.0) for each in powers]
    return found


def _has_long_tail(values: np.ndarray) -> bool:
    mean, spread = mean_and_spread(values, np.ones(len(values)))
    return bool(np.abs(values - mean).max() > _LONG_TAIL * spread and not np.isin(values, (0, 1)).all())


def _is_clear_of_zero(values: np.ndarray) -> bool:
    """A small count may well be zero on the next row."""
    return bool(values.min() > (0 if (values % 1).any() else 2))


def _strongest(working: Rows, most: int) -> list[Variable]:
    """Return the distinct inputs or, if there are too many, those most correlated with the centred response."""
    order = np.arange(len(working.inputs))
    if len(order) > most:
        blocks = np.array_split(working.inputs, min(len(order), working.inputs.size // _BLOCK_CELLS + 1))
        order = np.argsort(-np.concatenate([_correlations(each, working) for each in blocks]), kind="stable")
    distinct: dict[bytes, int] = {}
    for place in order.tolist():
        if len(distinct) == most:
            break
        distinct.setdefault(working.inputs[place].tobytes(), place)
    return [Variable(place, bool(working.inputs[place].min() >= 0)) for place in sorted(distinct.values())]


def _correlations(inputs: np.ndarray, working: Rows) -> np.ndarray:
    """Return each input's strongest, up to a common factor. That of a constant is NaN, which sorts last."""
    with np.errstate(all="ignore"):
        deviations = inputs - (inputs @ working.shares)[:, None]
        deviations /= np.ptp(inputs, axis=1, keepdims=True)
        return np.abs(deviations @ (working.targets * working.shares).T).max(axis=1) / np.sqrt(
            np.square(deviations) @ working.shares
        )


def _design(inputs: Sequence[Expression], working: Rows) -> tuple[tuple[Expression, ...], np.ndarray]:
    """Return the inputs that vary, and their standardised values as (rows, inputs)."""
    columns = [column for each in inputs if (column := Column.of(each, working)).spread]
    return tuple(each.term for each in columns), np.array([each.standardised for each in columns]).T


def _forward_selections(inputs: Sequence[Expression], working: Rows) -> list[Terms]:
    """Among very many inputs, a few strong ones are lost in a ridge regression on all.

    The best of n inputs gains about log n nats by chance, so that is the freedom of each choice.
    """
    terms, X = _design(inputs, working)
    if len(terms) <= _SELECTED[-1]:
        return []
    roots = np.sqrt(working.shares)
    with warnings.catch_warnings(action="ignore"):  # It warns if fewer inputs leave nothing to explain.
        path = orthogonal_mp(
            X * roots[:, None], working.targets[0] * roots, n_nonzero_coefs=_SELECTED[-1], return_path=True
        )
    steps = path.reshape(len(terms), -1).T
    chosen = dict.fromkeys(tuple(compress(terms, steps[min(count, len(steps)) - 1])) for count in _SELECTED)
    return [Terms(each, (0.0,) * len(each), len(each) * math.log(len(working.inputs))) for each in chosen if each]


def _ridge_regressions(inputs: Sequence[Expression], working: Rows, rows: Rows, noise: Noise) -> list[Terms]:
    terms, X = _design(inputs, working)
    if not terms:
        return []
    if not isinstance(noise, Bernoulli):
        with np.errstate(all="ignore"):
            ridge = float(RidgeCV(_RIDGES, gcv_mode="svd").fit(X, working.targets.T, working.shares).alpha_)
        return [Terms(terms, (ridge,) * len(terms))]
    # A few hard rows decide between priors, so leaving the usual one counts as a search.
    guess = noise.first_guess(rows.targets, rows.shares)
    information = float(rows.observations.sum() * (noise.link.slope(guess).max(axis=0) @ rows.shares))
    return [
        Terms(terms, ((prior - noise.least_ridge) / information,) * len(terms), float(prior != 1)) for prior in _PRIORS
    ]

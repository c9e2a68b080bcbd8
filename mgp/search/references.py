"""The proposals that need no search, and that a searched formula has to beat: the constant and ridge regression."""

import math
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import RidgeCV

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


def references(rows: Rows, noise: Noise, settings: Settings) -> list[Terms]:
    """Return linear models on the inputs. Under a log link there is also one on their logarithms: a power law."""
    distinct = sorted({values.tobytes(): place for place, values in reversed(list(enumerate(rows.inputs)))}.values())
    inputs = [Variable(place, bool(rows.inputs[place].min() >= 0)) for place in distinct]
    found = _ridge_regressions(inputs, rows, noise, settings.max_features)
    if noise.link is LOG and any(map(_has_long_tail, rows.inputs)):
        # The exponential of such an input soars just past its range, so this is not a formula to trust unseen.
        found = [each._replace(freedom=1.0) for each in found]
    if noise.link is LOG and "power" in (settings.primitives or ["power"]):
        logs = [call("log", each) if _is_clear_of_zero(rows.inputs[each.column]) else each for each in inputs]
        powers = _ridge_regressions(logs, rows, noise, settings.max_features) if logs != inputs else []
        # A negative power soars just below the range, so it does not get the trust that a formula of no freedom does.
        found += [each._replace(freedom=1.0) for each in powers]
    return found


def _has_long_tail(values: np.ndarray) -> bool:
    mean, spread = mean_and_spread(values, np.ones(len(values)))
    return bool(np.abs(values - mean).max() > _LONG_TAIL * spread and not np.isin(values, (0, 1)).all())


def _is_clear_of_zero(values: np.ndarray) -> bool:
    """A small count may well be zero on the next row."""
    return bool(values.min() > (0 if (values % 1).any() else 2))


def _ridge_regressions(inputs: Sequence[Expression], rows: Rows, noise: Noise, most_columns: int | None) -> list[Terms]:
    """If there are too many inputs, those most correlated with the target are taken."""
    guess = noise.first_guess(rows.targets, rows.shares)
    working = working_rows(rows, noise.updated(rows.targets, guess, rows.shares), guess)
    columns = [column for each in inputs if (column := Column.of(each, working)).spread]
    response = working.targets - (working.targets @ working.shares)[:, None]
    if not (columns and response.any()):
        return []
    X, Y = np.array([each.standardised for each in columns]).T, response.T / np.abs(response).max()
    most_columns = most_columns or min(_MOST_COLUMNS, math.isqrt(int(_MOST_WORK / rows.length)))
    strongest = np.sort(np.argsort(-np.abs(X.T * working.shares @ Y).max(axis=1))[:most_columns])
    terms = tuple(columns[place].term for place in strongest)
    if not isinstance(noise, Bernoulli):
        with np.errstate(all="ignore"):
            ridge = float(RidgeCV(_RIDGES, gcv_mode="svd").fit(X[:, strongest], Y, working.shares).alpha_)
        return [Terms(terms, (ridge,) * len(terms))]
    # A few hard rows decide between priors, so leaving the usual one counts as a search.
    information = float(rows.observations.sum() * (noise.link.slope(guess).max(axis=0) @ rows.shares))
    return [
        Terms(terms, ((prior - noise.least_ridge) / information,) * len(terms), float(prior != 1)) for prior in _PRIORS
    ]

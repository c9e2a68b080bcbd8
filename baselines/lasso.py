"""The Lasso path, followed exactly from one change of its active set to the next (Efron et al., 2004).

scikit-learn's ``lasso_path`` takes milliseconds on the correlated columns of a tree, and MRGP needs one for each child.
"""

import numpy as np
from numba import types

from mgp.engine.jit import DOUBLE_ROWS, DOUBLES, kernel, reduction, refcount_free
from mgp.engine.sweeping import LEAST_RIDGE, sweep

PENALTIES = np.geomspace(1, 1e-4, 100)  # As shares of the least penalty at which every weight is zero
_LEAST_SPREAD = 1e-10  # A column that varies by a smaller part of its mean is mostly rounding error.
_CHANGES_PER_COLUMN = 8  # Ties among columns could otherwise make the path go round for ever.


@reduction
def _moments(column: np.ndarray) -> tuple[float, float]:
    total = squares = 0.0
    for row in range(column.size):
        total += column[row]
    mean = total / column.size
    for row in range(column.size):
        squares += (column[row] - mean) * (column[row] - mean)
    return mean, np.sqrt(squares / column.size)


@kernel(DOUBLE_ROWS, types.int64, DOUBLES, DOUBLES)
def standardise_rows(columns: np.ndarray, rows: int, means: np.ndarray, factors: np.ndarray) -> None:
    """Overwrite the first `rows` values of each column with (value − mean) × factor, and the padding with zeros.

    A column that is constant or not finite becomes zeros, and so do its mean and factor.
    """
    for index in range(len(columns)):
        column = columns[index]
        mean, spread = _moments(column[:rows])
        is_usable = _LEAST_SPREAD * abs(mean) < spread < np.inf
        means[index], factors[index] = (mean, 1 / spread) if is_usable else (0.0, 0.0)
        factor, used = factors[index], rows * is_usable
        for row in range(used):
            column[row] = (column[row] - mean) * factor
        column[used:] = 0.0


@refcount_free
def _write_slopes(swept: np.ndarray, signs: np.ndarray, slopes: np.ndarray) -> None:
    """Write how fast each active weight, and each other column's correlation, changes with the penalty."""
    slopes[:] = 0.0
    for active in range(signs.size):
        if signs[active]:
            for column in range(signs.size):
                slopes[column] += signs[active] * swept[active, column]


@refcount_free
def _next_change(swept: np.ndarray, signs: np.ndarray, slopes: np.ndarray) -> tuple[float, int]:
    """Return the next penalty at which a weight reaches zero or a correlation reaches the penalty, and whose it is."""
    penalty, changing = 0.0, 0
    for column in range(signs.size):
        at_zero, slope, reached = swept[-1, column], slopes[column], 0.0
        if signs[column] * slope > 0:
            reached = -at_zero / slope
        elif not signs[column] and swept[column, column] > LEAST_RIDGE and np.sign(at_zero) * slope < 1:
            reached = abs(at_zero) / (1 - np.sign(at_zero) * slope)
        if reached > penalty:
            penalty, changing = reached, column
    return penalty, changing


@kernel(DOUBLE_ROWS, DOUBLES)
def fullest_on_path(swept: np.ndarray, weights: np.ndarray) -> None:
    """Write the `weights` at the first of the `PENALTIES` that has the most of them non-zero.

    `swept` is the Gram matrix of standardised columns, divided by their length, with the target last. It is
    overwritten. A column that the active ones span stays out.
    """
    signs, slopes = np.zeros(weights.size), np.zeros(weights.size)
    weights[:] = 0.0
    penalty, changing = _next_change(swept, signs, slopes)
    largest, point, active, most = penalty, 1, 0, 0
    for _ in range(_CHANGES_PER_COLUMN * weights.size):
        if point == PENALTIES.size or not penalty:
            break
        is_entering = signs[changing] == 0
        signs[changing] = np.sign(swept[-1, changing]) * is_entering
        active += 1 if is_entering else -1
        sweep(swept, changing, is_entering)
        _write_slopes(swept, signs, slopes)
        penalty, changing = _next_change(swept, signs, slopes)
        while point < PENALTIES.size and largest * PENALTIES[point] > penalty:
            if active > most:
                most = active
                for column in range(weights.size):
                    weight = swept[-1, column] + largest * PENALTIES[point] * slopes[column]
                    weights[column] = weight * abs(signs[column])
            point += 1

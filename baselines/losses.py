"""The losses that make one error of a program's outputs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from mgp.checks import check_choice
from mgp.engine.jit import DOUBLES, FLOATS, inlined, refcount_free_kernel

Loss = str | Callable[[np.ndarray, np.ndarray], float | np.ndarray]

LOSSES = ("absolute", "mae", "squared", "mse", "rmse", "wrong", "log_loss")
ABSOLUTE, MAE, SQUARED, MSE, RMSE, WRONG, LOG_LOSS, LEFT_TO_CALLER = range(len(LOSSES) + 1)


def check_loss(loss: Any) -> None:
    if not callable(loss):
        check_choice("loss, unless it is a function,", loss, LOSSES)


@inlined
def _row_loss(loss: int, output: float, target: float) -> float:
    if loss <= MAE:
        return abs(output - target)
    if loss <= RMSE:
        return (output - target) * (output - target)
    if not math.isfinite(output):
        return math.inf
    if loss == WRONG:
        return 1.0 if output != target else 0.0
    return max(output, 0.0) - output * target + math.log1p(math.exp(-abs(output)))  # The output is the log-odds.


@inlined
def add_losses(total: float, loss: int, outputs: np.ndarray, target: np.ndarray, case_errors: np.ndarray) -> float:
    """Add to `total` the loss of each of `outputs`, and write it to `case_errors` unless that is empty."""
    for row in range(outputs.size):
        error = _row_loss(loss, outputs[row], target[row])
        total += error
        if case_errors.size:
            case_errors[row] = error
    return total


@inlined
def error_from(total: float, loss: int, rows: int) -> float:
    """Turn the sum of the rows' losses into the error, which is infinite if any of them was not finite."""
    if not total < math.inf:
        return math.inf
    if loss != ABSOLUTE and loss != SQUARED and loss != WRONG:
        total /= rows
    return math.sqrt(total) if loss == RMSE else total


@refcount_free_kernel(types.float64(types.int64, DOUBLES, DOUBLES, FLOATS))
def error_of_outputs(loss: int, outputs: np.ndarray, target: np.ndarray, case_errors: np.ndarray) -> float:
    return error_from(add_losses(0.0, loss, outputs, target, case_errors), loss, outputs.size)


def goal_for(loss: Loss, tolerance: float, rows: int) -> float:
    """Return the error that guarantees a sum of absolute errors within `tolerance`, or 0 where there is none."""
    if loss == "absolute":
        return tolerance
    if loss not in LOSSES[:WRONG]:
        return 0.0
    number = LOSSES.index(loss)
    return error_from(rows * _row_loss(number, tolerance / rows, 0.0), number, rows)

"""A problem's rows in blocks, as evaluators read them, and the losses of one block."""

import numpy as np

from mgp.baselines.intrinsics import array_at
from mgp.baselines.layout import CASES, EVALUATE, Record, copy, record
from mgp.baselines.losses import LEFT_TO_CALLER, add_losses
from mgp.engine.jit import inlined, refcount_free_kernel

_EMPTY = np.empty((0, 0))


class Cases:
    """Owns the arrays that its `record` points at. For the built-in gates, each float holds the bits of 64 rows.

    `target` is (blocks, lanes) and `terminals` (blocks, symbols, lanes). Each evaluation overwrites `results`, which is
    (slots, lanes), and `outputs` too if the loss is left to the caller.
    """

    def __init__(
        self,
        rows: int,
        target: np.ndarray = _EMPTY,
        results: np.ndarray = _EMPTY,
        terminals: np.ndarray = _EMPTY,
        machine: np.ndarray = _EMPTY,
    ) -> None:
        self.rows, self.outputs = rows, np.empty(rows)
        self._arrays = {"target": target, "results": results, "terminals": terminals, "machine": machine}
        addresses = {name: array.ctypes.data for name, array in (self._arrays | {"outputs": self.outputs}).items()}
        sizes = {"blocks": len(target), "lanes": target.shape[1], "n_results": len(results)}
        self.record = record(CASES, **addresses, **sizes, n_terminals=terminals.shape[1], rows=rows)


@refcount_free_kernel(EVALUATE)
def left_to_python(genome: np.ndarray, code: np.ndarray, cases: Record, case_errors: np.ndarray) -> float:
    return np.nan


@inlined
def add_block(total: float, output: np.ndarray, block: int, cases: Record, case_errors: np.ndarray) -> float:
    """Add the losses of one block's `output` to `total`, or keep the output if the loss is left to the caller."""
    start = block * output.size
    output = output[: cases.rows - start]
    if cases.loss == LEFT_TO_CALLER:
        copy(output, array_at(cases.outputs, (cases.rows,), np.float64)[start:])
        return total
    target = array_at(cases.target, (cases.rows,), np.float64)
    return add_losses(total, cases.loss, output, target[start:], case_errors[start:])

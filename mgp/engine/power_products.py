"""Float64 values and derivatives of formulas that are built from power products.

A program lists its nodes in prefix order. A term is ``c * x1**e1 * x2**e2 * ...`` times the product of its children.
Any other node is a factor: a function of the sum of its children, raised to a power.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numba import types

from mgp.engine import lane_math
from mgp.engine.jit import DOUBLE_ROWS, DOUBLES, INDICES, helper, kernel, refcount_free
from mgp.engine.lanes import BLOCK_ROWS, block_switch

FUNCTIONS = ("term", "sum", "exp", "log", "sin", "cos", "tanh", "asin", "acos", "atan", "abs", "relu")
TERM, SUM, EXP, LOG, SIN, COS, TANH, ASIN, ACOS, ATAN, ABS, RELU = range(len(FUNCTIONS))
HOMOGENEOUS = (SUM, ABS, RELU)  # A scale can move out of these, so the first term inside is held still in a fit.
SIGNED, WITH_ZEROS = 1, 2  # The flags of a column's kind, which limit its exponents


class Relax(IntEnum):
    """Which exponents are fitted as real numbers, besides those that are not round."""

    UNROUND = 0
    POWERS = 1  # The powers of sums
    PRESENT = 2  # Those of the inputs that a term already has
    ALL = 3  # Those of every input in every term, so that any input can enter any term


class Program(NamedTuple):
    functions: np.ndarray  # (nodes,)
    ends: np.ndarray  # (nodes,) the index after each node's subtree
    numbers: np.ndarray  # (nodes, 1 + columns) a term's coefficient and exponents, or a factor's power
    free: np.ndarray  # Like `numbers`: which of them may be fitted
    odd: np.ndarray  # (nodes, columns) where a term takes a column's sign. It outlasts the relaxing of the exponent.


class Sample(NamedTuple):
    """Rows, padded with some of no weight to a multiple of `BLOCK_ROWS`."""

    logs: np.ndarray  # (columns, rows) of the inputs' absolute values
    signs: np.ndarray  # (columns, rows)
    centres: np.ndarray  # (columns,) a typical log, about which a change of exponent turns
    target: np.ndarray  # (rows,) compressed as `residuals` compresses the output
    scales: np.ndarray  # (rows,) what each residual is multiplied by
    knee: float  # Errors count as absolute in values smaller than this, and as relative in larger ones.


class Trace(NamedTuple):
    """What an evaluation leaves behind. Each is (nodes, rows)."""

    values: np.ndarray
    arguments: np.ndarray  # A factor's sum of children, or a term's power product without its coefficient
    bases: np.ndarray  # A factor's value before it is raised to its power
    adjoints: np.ndarray  # The derivative of the scaled, compressed output by each node's value


_FLAGS = types.boolean[:, ::1]
PROGRAM = types.NamedTuple((INDICES, INDICES, DOUBLE_ROWS, _FLAGS, _FLAGS), Program)
SAMPLE = types.NamedTuple((DOUBLE_ROWS, DOUBLE_ROWS, DOUBLES, DOUBLES, DOUBLES, types.float64), Sample)
_on_block = block_switch({EXP: lane_math.exp, LOG: lane_math.log, SIN: lane_math.sin, COS: lane_math.cos})


@refcount_free
def _vectorised(function: int, source: np.ndarray, out: np.ndarray) -> None:
    for start in range(0, len(out), BLOCK_ROWS):
        _on_block(function, source[start:], source[start:], out[start:])


@refcount_free
def _power_product(program: Program, node: int, sample: Sample, out: np.ndarray) -> None:
    rows, is_constant = range(len(out)), True
    out[:] = 0.0
    for column in range(len(sample.logs)):
        exponent, logs = program.numbers[node, 1 + column], sample.logs[column]
        if exponent != 0:
            is_constant = False
            for row in rows:
                out[row] += exponent * logs[row]
    if is_constant:
        out[:] = 1.0
    else:
        _vectorised(EXP, out, out)
    for column in range(len(sample.logs)):
        if program.odd[node, column]:
            signs = sample.signs[column]
            for row in rows:
                out[row] *= signs[row]


@refcount_free
def _apply(function: int, argument: np.ndarray, out: np.ndarray) -> None:
    rows = range(len(out))
    if function == SUM:
        for row in rows:
            out[row] = argument[row]
    elif function <= COS:
        _vectorised(function, argument, out)
    elif function == TANH:
        _vectorised(EXP, argument, out)
        for row in rows:
            x = argument[row]
            out[row] = x - x * x * x / 3 if abs(x) < 1e-3 else 1 - 2 / (out[row] * out[row] + 1)
    elif function == ATAN:
        for row in rows:
            out[row] = math.atan(argument[row])
    elif function in (ASIN, ACOS):
        for row in rows:
            angle = math.asin(argument[row])
            out[row] = angle if function == ASIN else math.pi / 2 - angle
    else:
        for row in rows:
            out[row] = 0.0 if function == RELU and argument[row] < 0 else abs(argument[row])


@refcount_free
def _slope(function: int, argument: np.ndarray, value: np.ndarray, out: np.ndarray) -> None:
    rows = range(len(out))
    if function == SUM:
        out[:] = 1.0
    elif function == EXP:
        for row in rows:
            out[row] = value[row]
    elif function == LOG:
        for row in rows:
            out[row] = 1 / argument[row]
    elif function in (SIN, COS):
        _vectorised(SIN + COS - function, argument, out)
        for row in rows:
            out[row] = out[row] if function == SIN else -out[row]
    elif function == TANH:
        for row in rows:
            out[row] = 1 - value[row] * value[row]
    elif function == ATAN:
        for row in rows:
            out[row] = 1 / (1 + argument[row] * argument[row])
    elif function in (ASIN, ACOS):
        for row in rows:
            out[row] = (1 if function == ASIN else -1) / math.sqrt(1 + 1e-12 - argument[row] * argument[row])
    else:
        for row in rows:
            out[row] = value[row] / argument[row] if value[row] != 0 else 0.0


@refcount_free
def _raise(base: np.ndarray, power: float, out: np.ndarray) -> None:
    rows = range(len(out))
    if power % 0.5 != 0 or abs(power) > 8:
        _vectorised(LOG, base, out)
        for row in rows:
            out[row] *= power
        _vectorised(EXP, out, out)
        return
    out[:] = 1.0
    if power % 1 != 0:
        for row in rows:
            out[row] = math.sqrt(base[row])
    for _ in range(int(abs(power))):
        for row in rows:
            out[row] *= base[row]
    if power < 0:
        for row in rows:
            out[row] = 1 / out[row]


@helper
def new_trace(program: Program, sample: Sample) -> Trace:
    space = np.empty((4, len(program.functions), len(sample.target)))
    return Trace(space[0], space[1], space[2], space[3])


@refcount_free
def forward(program: Program, sample: Sample, trace: Trace, is_first: bool | np.bool_) -> None:
    """Fill in the trace, but for its adjoints. After the first pass, power products with fixed exponents are kept."""
    rows = range(len(sample.target))
    for node in range(len(program.functions) - 1, -1, -1):
        value, argument, number = trace.values[node], trace.arguments[node], program.numbers[node, 0]
        is_term = program.functions[node] == TERM
        if is_term:
            is_stale = is_first
            for column in range(len(sample.logs)):
                is_stale |= program.free[node, 1 + column]
            if is_stale:
                _power_product(program, node, sample, argument)
            for row in rows:
                value[row] = number * argument[row]
        else:
            argument[:] = 0.0
        child = node + 1
        while child < program.ends[node]:
            operand = trace.values[child]
            if is_term:
                for row in rows:
                    value[row] *= operand[row]
            else:
                for row in rows:
                    argument[row] += operand[row]
            child = program.ends[child]
        if not is_term:
            _apply(program.functions[node], argument, trace.bases[node])
            _raise(trace.bases[node], number, value)


@refcount_free
def residuals(output: np.ndarray, sample: Sample, out: np.ndarray) -> None:
    """Write the scaled differences of target and output, both compressed by ``asinh(value / knee)``."""
    rows = range(len(out))
    if sample.knee == math.inf:
        for row in rows:
            out[row] = (sample.target[row] - output[row]) * sample.scales[row]
        return
    for row in rows:
        ratio = abs(output[row]) / sample.knee
        out[row] = ratio + math.sqrt(1 + ratio * ratio)
    _vectorised(LOG, out, out)
    for row in rows:
        out[row] = (sample.target[row] - math.copysign(out[row], output[row])) * sample.scales[row]


@refcount_free
def _times_children(program: Program, trace: Trace, node: int, skipped: int, out: np.ndarray) -> None:
    child = node + 1
    while child < program.ends[node]:
        if child != skipped:
            operand = trace.values[child]
            for row in range(len(out)):
                out[row] *= operand[row]
        child = program.ends[child]


@refcount_free
def _backward(program: Program, sample: Sample, trace: Trace) -> None:
    rows, output, root = range(len(sample.target)), trace.values[0], trace.adjoints[0]
    for row in rows:
        root[row] = sample.scales[row]
    if sample.knee < math.inf:
        for row in rows:
            root[row] /= math.sqrt(sample.knee * sample.knee + output[row] * output[row])
    for node in range(len(program.functions)):
        adjoint, argument, number = trace.adjoints[node], trace.arguments[node], program.numbers[node, 0]
        child = node + 1
        while child < program.ends[node]:
            out = trace.adjoints[child]
            if program.functions[node] == TERM:
                for row in rows:
                    out[row] = adjoint[row] * number * argument[row]
                _times_children(program, trace, node, child, out)
            elif child > node + 1:
                first = trace.adjoints[node + 1]
                for row in rows:
                    out[row] = first[row]
            else:
                value, base = trace.values[node], trace.bases[node]
                _slope(program.functions[node], argument, base, out)
                for row in rows:
                    out[row] *= adjoint[row] * (number * value[row] / base[row] if base[row] != 0 else number == 1)
            child = program.ends[child]


@refcount_free
def differentiate(program: Program, sample: Sample, trace: Trace, jacobian: np.ndarray) -> None:
    """After `forward`, write the adjoints, and a row of `jacobian` for each free number."""
    _backward(program, sample, trace)
    rows, count = range(len(sample.target)), 0
    for node in range(len(program.functions)):
        adjoint, value = trace.adjoints[node], trace.values[node]
        for slot in range(program.free.shape[1]):
            if not program.free[node, slot]:
                continue
            out = jacobian[count]
            count += 1
            if slot:
                logs, centre = sample.logs[slot - 1], sample.centres[slot - 1]
                for row in rows:
                    out[row] = adjoint[row] * value[row] * (logs[row] - centre)
            elif program.functions[node] == TERM:
                argument = trace.arguments[node]
                for row in rows:
                    out[row] = adjoint[row] * argument[row]
                _times_children(program, trace, node, node, out)
            else:
                _vectorised(LOG, trace.bases[node], out)
                for row in rows:
                    out[row] = out[row] * adjoint[row] * value[row] if value[row] != 0 else 0.0


@helper
def _assemble(listing: np.ndarray, kinds: np.ndarray, relax: int | np.int64) -> Program:
    nodes, slots = len(listing), 1 + len(kinds)
    functions, ends, numbers = np.empty(nodes, np.int64), np.empty(nodes, np.int64), np.empty((nodes, slots))
    free, odd = np.zeros((nodes, slots), np.bool_), np.zeros((nodes, len(kinds)), np.bool_)
    for node in range(nodes - 1, -1, -1):
        function, ends[node] = int(listing[node, 0]), node + 1
        functions[node], numbers[node, 0] = function, listing[node, 2]
        for _ in range(int(listing[node, 1])):
            ends[node] = ends[ends[node]]
        is_fitted = function == TERM and (node == 1 or listing[node - 1, 0] not in HOMOGENEOUS)
        is_loose = numbers[node, 0] % 0.5 != 0 or (relax == Relax.POWERS.value and function == SUM and node > 0)
        free[node, 0] = is_fitted if function == TERM else is_loose
        for column, kind in enumerate(kinds):
            exponent = numbers[node, 1 + column] = listing[node, 3 + column]
            odd[node, column] = kind & SIGNED and exponent % 2 == 1
            least = Relax.PRESENT.value if exponent else Relax.ALL.value + (kind & WITH_ZEROS)
            free[node, 1 + column] = is_fitted and (relax >= least or exponent % 0.5 != 0)
        if node > 0 and listing[node - 1, 0] == LOG and listing[node - 1, 1] == 1:
            # A common factor of the exponents in a log acts as a coefficient outside it, so the largest is held still.
            largest = 1 + np.abs(numbers[node, 1:]).argmax()
            free[node, largest] = numbers[node, largest] % 0.5 != 0
    return Program(functions, ends, numbers, free, odd)


@kernel(DOUBLE_ROWS, INDICES, types.int64)
def assemble(listing: np.ndarray, kinds: np.ndarray, relax: int) -> Program:
    """Make a program from a row for each node: its function, its count of children, and its numbers."""
    return _assemble(listing, kinds, relax)


@kernel(DOUBLE_ROWS, INDICES, SAMPLE)
def output_of(listing: np.ndarray, kinds: np.ndarray, sample: Sample) -> np.ndarray:
    program = _assemble(listing, kinds, np.int64(0))
    trace = new_trace(program, sample)
    forward(program, sample, trace, np.bool_(True))
    return trace.values[0].copy()


@kernel(PROGRAM, SAMPLE, types.int64)
def linearise(program: Program, sample: Sample, count: int) -> tuple[Trace, np.ndarray, np.ndarray]:
    """Return the trace and the residuals, and the Jacobian by the `count` free numbers. With none, only evaluate."""
    trace, rows = new_trace(program, sample), len(sample.target)
    misfit, jacobian = np.empty(rows), np.empty((count, rows))
    forward(program, sample, trace, np.bool_(True))
    residuals(trace.values[0], sample, misfit)
    if count:
        differentiate(program, sample, trace, jacobian)
    return trace, misfit, jacobian


@kernel(DOUBLES, SAMPLE)
def misfit_of(output: np.ndarray, sample: Sample) -> np.ndarray:
    misfit = np.empty(len(output))
    residuals(output, sample, misfit)
    return misfit

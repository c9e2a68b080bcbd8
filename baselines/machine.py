"""Run code over a user's primitives. Each primitive is a routine: a short list of operations on blocks of rows.

Every number is held as a double, beside a *kind* that says which type Python would give it. Where a double cannot tell
what Python would do, as with a huge integer or a complex power, the routine says so, and Python runs that program.
"""

from collections.abc import Callable

import numpy as np
from numpy import uint64

from mgp.baselines.cases import add_block
from mgp.baselines.intrinsics import array_at, call_compiled
from mgp.baselines.layout import ARGUMENT, EVALUATE, MACHINE, MAX_ARITY, Record
from mgp.baselines.losses import error_from
from mgp.engine.jit import inlined, refcount_free_kernel
from mgp.engine.lanes import BLOCK_ROWS, Lanes, block_switch

# A kind is a set of these bits, so that the kind of a sum or a product is the union of its operands'.
NOT_BOOL, NOT_WHOLE, NUMPY = 1, 2, 4
BOOL, INT, FLOAT = 0, NOT_BOOL, NOT_BOOL | NOT_WHOLE
KINDS = {bool: BOOL, int: INT, float: FLOAT, np.bool_: NUMPY | BOOL, np.int64: NUMPY | INT, np.float64: NUMPY | FLOAT}
LARGEST_INT = 2.0**50
FINE, RAISES, UNDECIDED = range(3)  # The status of a row

# The operands that all routines share: these three, a constant for each kind, and each argument's value and kind.
STATUS, RESULT, RESULT_KIND, FIRST_KIND = range(4)
FIRST_ARGUMENT = FIRST_KIND + max(KINDS.values()) + 1
SHARED_OPERANDS = FIRST_ARGUMENT + 2 * MAX_ARITY
ROWS_PER_INSTRUCTION = 4  # Its value, its kind, and room to spread each of two constants

_OFFSET = 1.5 * 2.0**52  # Adding this to a whole number puts it in the lowest bits, whatever its sign.
_OFFSET_BITS = int(np.float64(_OFFSET).view(np.int64))


def _bits(whole: Lanes) -> Lanes:
    return (whole + _OFFSET).reinterpret() - _OFFSET_BITS


def _whole(bits: Lanes) -> Lanes:
    return (bits + _OFFSET_BITS).reinterpret() - _OFFSET


def _is_whole(kind: Lanes) -> Lanes:
    return ~(kind.equals(FLOAT) | kind.equals(NUMPY | FLOAT))


def _from_libm(name: str) -> Callable[[Lanes], Lanes]:
    return lambda a: a.in_libm(name)


LIBM = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("exp", "expm1", "log", "log2", "log10", "log1p", "erf"),
)
OPERATIONS: dict[str, Callable[..., Lanes]] = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "negative": lambda a: -a,
    "abs": lambda a: abs(a),
    "sqrt": lambda a: a.sqrt(),
    "floor": lambda a: a.floor(),
    "rint": lambda a: a.rint(),
    "copysign": lambda a, b: a.copysign(b),
    "pow": lambda a, b: a.in_libm("pow", b),
    "fmod": lambda a, b: a.in_libm("fmod", b),
    "atan2": lambda a, b: a.in_libm("atan2", b),
    **{name: _from_libm(name) for name in LIBM},
    "less": lambda a, b: (a < b).where(1.0, 0.0),
    "less_equal": lambda a, b: (a <= b).where(1.0, 0.0),
    "equal": lambda a, b: a.equals(b).where(1.0, 0.0),
    "where": lambda condition, a, b: condition.equals(0.0).where(b, a),
    "larger": lambda a, b: (a < b).where(b, a),
    "and": lambda a, b: _whole(_bits(a) & _bits(b)),
    "or": lambda a, b: _whole(_bits(a) | _bits(b)),
    "xor": lambda a, b: _whole(_bits(a) ^ _bits(b)),
    # Whether a function of `math` raises: it makes NaN of a number, or infinity of a finite one.
    "fails": lambda a, result: (
        (a.equals(a) & ~result.equals(result)) | ((abs(a) < np.inf) & abs(result).equals(np.inf))
    ).where(1.0, 0.0),
    "unsigned_zero": lambda a, kind: _is_whole(kind).where(a + 0.0, a),  # An integer is never -0.
    "check_size": lambda status, a, kind: (_is_whole(kind) & (abs(a) > LARGEST_INT)).where(float(UNDECIDED), status),
}
_apply = block_switch(dict(enumerate(OPERATIONS.values())), in_parts=True)


@inlined
def _fill(row: np.ndarray, value: float) -> None:
    for lane in range(row.size):
        row[lane] = value


@inlined
def _pass_argument(place: int, slot: int, spare_row: int, variable_row: int, rows: np.ndarray, machine: Record) -> bool:
    """Make the slot the routines' argument in this place. Return whether they were made for a number of its kind."""
    if slot < machine.first_constant:
        row = variable_row + slot - machine.first_terminal
    elif slot < machine.first_result:
        row = spare_row
        _fill(rows[uint64(row)], machine.constants[uint64(slot)])
    else:
        row = machine.value_rows[uint64(slot)]
    machine.operand_rows[uint64(FIRST_ARGUMENT + 2 * place)] = row
    machine.operand_rows[uint64(FIRST_ARGUMENT + 2 * place + 1)] = machine.kind_rows[uint64(slot)]
    return machine.kind_rows[uint64(slot)] != 0


@inlined
def _run_routine(function: int, rows: np.ndarray, machine: Record) -> None:
    at, parts = machine.operand_rows, rows.shape[1] // BLOCK_ROWS
    for step in range(uint64(machine.start[function]), uint64(machine.stop[function])):
        a, b = rows[uint64(at[machine.a[step]])], rows[uint64(at[machine.b[step]])]
        c, out = rows[uint64(at[machine.c[step]])], rows[uint64(at[machine.out[step]])]
        for part in range(parts):
            _apply(machine.operation[step], part, a, b, c, out)
    if machine.address[function]:
        call_compiled(machine.address[function], rows, at)


@inlined
def _run_block(code: np.ndarray, block: int, rows: np.ndarray, machine: Record) -> bool:
    """Write each row's `STATUS`, and pass the output as a first argument. Fail on a constant of an unknown kind."""
    variable_row = machine.variable_row + block * (machine.first_constant - machine.first_terminal)
    at, passed, is_known = machine.operand_rows, 0, True
    _fill(rows[STATUS], float(FINE))
    for step in range(code.size):
        function, row = code[step].function, machine.result_row + ROWS_PER_INSTRUCTION * step
        is_call = function != ARGUMENT and step < code.size - 1
        if not is_call or machine.arity[function]:
            is_known &= _pass_argument(passed, code[step].left, row + 2, variable_row, rows, machine)
            passed += 1
        if is_call:
            if passed < machine.arity[function]:
                is_known &= _pass_argument(passed, code[step].right, row + 3, variable_row, rows, machine)
            if not is_known:
                break
            at[RESULT], at[RESULT_KIND], passed = row, row + 1, 0
            _run_routine(function, rows, machine)
            slot = uint64(machine.first_result + step)
            machine.value_rows[slot], machine.kind_rows[slot] = at[machine.value[function]], at[machine.kind[function]]
    return is_known


@refcount_free_kernel(EVALUATE)
def own_error(genome: np.ndarray, code: np.ndarray, cases: Record, case_errors: np.ndarray) -> float:
    """Return the loss, with NaN as the output of a row on which Python raises. Return NaN if only Python can tell."""
    rows = array_at(cases.results, (cases.n_results, cases.lanes), np.float64)
    machine, total = array_at(cases.machine, (1,), MACHINE)[0], 0.0
    for block in range(cases.blocks):
        if not _run_block(code, block, rows, machine):
            return np.nan
        status, value, output = rows[STATUS], rows[machine.operand_rows[FIRST_ARGUMENT]], rows[RESULT]
        undecided = 0
        for lane in range(output.size):
            output[lane] = value[lane] if status[lane] == FINE else np.nan
            undecided += status[lane] == UNDECIDED
        if undecided:
            return np.nan
        total = add_block(total, output, block, cases, case_errors)
        if not (total < np.inf or case_errors.size):
            break
    return error_from(total, cases.loss, cases.rows)

"""Run code on a problem's rows, and measure its error."""

import numpy as np
from numpy import uint64

from mgp.baselines.functions import FIRST_TERMINAL, FUNCTIONS, Function
from mgp.baselines.layout import EVALUATE, Cases
from mgp.engine.bits import WORD, count_bits, pack
from mgp.engine.jit import lean_kernel
from mgp.engine.lane_math import ELEMENTARY
from mgp.engine.lanes import BLOCK_ROWS, Lanes, block_switch
from mgp.problems.problem import BooleanProblem, Problem


def lay_out(problem: Problem, constants: np.ndarray, max_length: int) -> Cases:
    """Arrange the rows for code of up to `max_length` instructions."""
    columns = np.vstack([problem.X.T, problem.y])
    if isinstance(problem, BooleanProblem):
        blocks = pack(columns).view(np.float64)[:, :, None]
    else:
        blocks = np.pad(columns, ((0, 0), (0, -len(problem.y) % BLOCK_ROWS)), "edge").reshape(
            len(columns), -1, BLOCK_ROWS
        )
    *_, count, lanes = blocks.shape
    first_constant = FIRST_TERMINAL + len(problem.names)
    terminals = _aligned(count, first_constant + len(constants), lanes)
    terminals[:, FIRST_TERMINAL:first_constant] = blocks[:-1].swapaxes(0, 1)
    terminals[:, first_constant:] = constants[:, None]
    return Cases(terminals, blocks[-1].copy(), _aligned(terminals.shape[1] + max_length, lanes), len(problem.y))


def _aligned(*shape: int) -> np.ndarray:
    """Allocate doubles from the start of a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    spare = np.empty(size + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][:size].reshape(shape)


def _normal_form(function: Function) -> list[int]:
    """Return the masks ``c`` that make a gate ``c0 ^ (c1 & a) ^ (c2 & b) ^ (c3 & a & b)``, which needs no branch."""
    gate = function.read_with({})
    neither, first, second, both = (gate(*bits[: function.arity]) for bits in ((0, 0), (-1, 0), (0, -1), (-1, -1)))
    return [neither, neither ^ first, neither ^ second, neither ^ first ^ second ^ both]


_GATES = np.array([_normal_form(gate) if gate.is_boolean else [0] * 4 for gate in FUNCTIONS]).view(uint64)


@lean_kernel(EVALUATE)
def wrong_rows(genome: np.ndarray, code: np.ndarray, cases: Cases, case_errors: np.ndarray) -> float:
    """Count the wrong rows of a truth table, 64 at a time. Fill `case_errors` unless it is empty."""
    terminals, target, words = cases.terminals.view(uint64), cases.target.view(uint64), cases.results.view(uint64)
    first_result, wrong = terminals.shape[1], 0
    for block in range(len(target)):
        for slot in range(FIRST_TERMINAL, first_result):
            words[slot, 0] = terminals[block, slot, 0]
        for step in range(code.size - 1):
            a, b, gate = words[code[step].left, 0], words[code[step].right, 0], _GATES[code[step].function]
            words[uint64(first_result + step), 0] = gate[0] ^ (gate[1] & a) ^ (gate[2] & b) ^ (gate[3] & a & b)
        rows = min(WORD, cases.rows - block * WORD)
        misses = (words[code[-1].left, 0] ^ target[block, 0]) & (~uint64(0) >> uint64(WORD - rows))
        wrong += count_bits(misses)
        for row in range(rows if case_errors.size else 0):
            case_errors[block * WORD + row] = (misses >> uint64(row)) & uint64(1)
    return wrong


_ON_LANES = ELEMENTARY | {"where": Lanes.where}
_apply = block_switch(
    {symbol: function.read_with(_ON_LANES) for symbol, function in enumerate(FUNCTIONS) if not function.is_boolean}
)


@lean_kernel(EVALUATE)
def absolute_error(genome: np.ndarray, code: np.ndarray, cases: Cases, case_errors: np.ndarray) -> float:
    """Sum the absolute errors, or give infinity if any is not finite. Fill `case_errors` unless it is empty."""
    results, first_result, total = cases.results, cases.terminals.shape[1], 0.0
    for block in range(len(cases.target)):
        terminals = cases.terminals[block]
        for step in range(code.size - 1):
            left, right = code[step].left, code[step].right
            a = (terminals if left < first_result else results)[left]
            b = (terminals if right < first_result else results)[right]
            _apply(code[step].function, a, b, results[uint64(first_result + step)])
        output = (terminals if code[-1].left < first_result else results)[code[-1].left]
        for lane in range(min(BLOCK_ROWS, cases.rows - block * BLOCK_ROWS)):
            error = abs(output[lane] - cases.target[block, lane])
            total += error
            if case_errors.size:
                case_errors[block * BLOCK_ROWS + lane] = error
        if not (total < np.inf or case_errors.size):
            break
    return total if total < np.inf else np.inf

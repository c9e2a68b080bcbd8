"""Run code on a problem's rows, and measure its error."""

import numpy as np
from numpy import uint64

from mgp.baselines.functions import FIRST_TERMINAL, FUNCTIONS
from mgp.baselines.layout import EVALUATE, Cases, arity
from mgp.engine.bits import WORD, count_bits, pack
from mgp.engine.jit import lean, lean_kernel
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
    """Allocate zeros from the start of a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][:size].reshape(shape)


def _normal_form(symbol: int) -> list[int]:
    """Return the masks ``c`` that make a gate ``c0 ^ (c1 & a) ^ (c2 & b) ^ (c3 & a & b)``, which needs no branch."""
    if symbol >= FIRST_TERMINAL or not FUNCTIONS[symbol].is_boolean:
        return [0] * 4
    gate = FUNCTIONS[symbol].read_with({})
    neither, first, second, both = (gate(*bits[: arity(symbol)]) for bits in ((0, 0), (-1, 0), (0, -1), (-1, -1)))
    return [neither, neither ^ first, neither ^ second, neither ^ first ^ second ^ both]


# Each has a row for every symbol of a table that fits in one word, of six variables.
_SYMBOLS = range(FIRST_TERMINAL + 6)
_GATES = np.array([_normal_form(symbol) for symbol in _SYMBOLS]).view(uint64)
_STACK_GROWTH = np.array([1 - arity(symbol) for symbol in _SYMBOLS])


@lean
def _gate(symbol: int, a: uint64, b: uint64) -> uint64:
    masks = _GATES[symbol]
    return masks[0] ^ (masks[2] & b) ^ (a & (masks[1] ^ (masks[3] & b)))


@lean
def _count_misses(output: uint64, block: int, cases: Cases, case_errors: np.ndarray) -> int:
    rows = min(WORD, cases.rows - block * WORD)
    misses = (output ^ cases.target.view(uint64)[block, 0]) & (~uint64(0) >> uint64(WORD - rows))
    for row in range(rows if case_errors.size else 0):
        case_errors[block * WORD + row] = (misses >> uint64(row)) & uint64(1)
    return count_bits(misses)


@lean_kernel(EVALUATE)
def wrong_rows(genome: np.ndarray, code: np.ndarray, cases: Cases, case_errors: np.ndarray) -> float:
    """Count the wrong rows of a truth table, 64 at a time. Fill `case_errors` unless it is empty."""
    terminals, words = cases.terminals.view(uint64), cases.results.reshape(cases.results.size).view(uint64)
    first_result, wrong = terminals.shape[1], 0
    for block in range(len(terminals)):
        for slot in range(FIRST_TERMINAL, first_result):
            words[slot] = terminals[block, slot, 0]
        for step in range(code.size - 1):
            a, b = words[code[step].left], words[code[step].right]
            words[uint64(first_result + step)] = _gate(code[step].function, a, b)
        wrong += _count_misses(words[code[-1].left], block, cases, case_errors)
    return wrong


@lean_kernel(EVALUATE)
def wrong_rows_of_tree(tree: np.ndarray, code: np.ndarray, cases: Cases, case_errors: np.ndarray) -> float:
    """Do as `wrong_rows` for a table of one word, without `code`: writing that would take longer than running it."""
    terminals = cases.terminals.reshape(cases.terminals.size).view(uint64)
    stack = cases.results.reshape(cases.results.size).view(uint64)
    top, depth = uint64(0), 1
    for node in range(tree.size - 1, -1, -1):
        symbol = tree[uint64(node)]
        stack[uint64(depth)] = top
        # A terminal's gate gives 0, and a function's slot among the terminals holds 0, so neither needs a branch.
        top = terminals[symbol] ^ _gate(symbol, top, stack[uint64(depth - 1)])
        depth += _STACK_GROWTH[symbol]
    return _count_misses(top, 0, cases, case_errors)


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

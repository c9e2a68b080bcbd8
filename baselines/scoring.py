"""Run code over the built-in functions on a problem's rows, and measure its error."""

import numpy as np
from numpy import uint64

from mgp.baselines.cases import Cases, add_block
from mgp.baselines.functions import FIRST_TERMINAL, FUNCTIONS
from mgp.baselines.intrinsics import array_at
from mgp.baselines.layout import EVALUATE, Record
from mgp.baselines.losses import error_from
from mgp.engine.bits import WORD, count_bits, pack
from mgp.engine.jit import inlined, refcount_free, refcount_free_kernel
from mgp.engine.lane_math import ELEMENTARY
from mgp.engine.lanes import BLOCK_ROWS, Lanes, aligned_zeros, block_switch, in_blocks


def lay_out(X: np.ndarray, y: np.ndarray, constants: np.ndarray, max_length: int) -> Cases:
    """Arrange the rows for code of up to `max_length` instructions."""
    columns = np.vstack([X.T, y])
    blocks = pack(columns).view(np.float64)[:, :, None] if X.dtype == bool else in_blocks(columns, BLOCK_ROWS)
    *_, count, lanes = blocks.shape
    first_constant = FIRST_TERMINAL + X.shape[1]
    terminals = aligned_zeros(count, first_constant + len(constants), lanes)
    terminals[:, FIRST_TERMINAL:first_constant] = blocks[:-1].swapaxes(0, 1)
    terminals[:, first_constant:] = constants[:, None]
    results = aligned_zeros(terminals.shape[1] + max_length, lanes)
    return Cases(len(y), blocks[-1].copy(), results, terminals)


def _arity(symbol: int) -> int:
    return FUNCTIONS[symbol].arity if symbol < FIRST_TERMINAL else 0


def _normal_form(symbol: int) -> list[int]:
    """Return the masks ``c`` that make a gate ``c0 ^ (c1 & a) ^ (c2 & b) ^ (c3 & a & b)``, which needs no branch."""
    if symbol >= FIRST_TERMINAL or not FUNCTIONS[symbol].is_boolean:
        return [0] * 4
    gate = FUNCTIONS[symbol].read_with({})
    neither, first, second, both = (gate(*bits[: _arity(symbol)]) for bits in ((0, 0), (-1, 0), (0, -1), (-1, -1)))
    return [neither, neither ^ first, neither ^ second, neither ^ first ^ second ^ both]


# Each has a row for every symbol of a table that fits in one word, of six variables.
_SYMBOLS = range(FIRST_TERMINAL + 6)
_GATES = np.array([_normal_form(symbol) for symbol in _SYMBOLS]).view(uint64)
_STACK_GROWTH = np.array([1 - _arity(symbol) for symbol in _SYMBOLS])


@refcount_free
def _gate(symbol: int, a: uint64, b: uint64) -> uint64:
    masks = _GATES[symbol]
    return masks[0] ^ (masks[2] & b) ^ (a & (masks[1] ^ (masks[3] & b)))


@inlined
def _count_misses(output: uint64, block: int, cases: Record, case_errors: np.ndarray) -> int:
    rows = min(WORD, cases.rows - block * WORD)
    misses = (output ^ array_at(cases.target, (cases.blocks,), uint64)[block]) & (~uint64(0) >> uint64(WORD - rows))
    for row in range(rows if case_errors.size else 0):
        case_errors[block * WORD + row] = (misses >> uint64(row)) & uint64(1)
    return count_bits(misses)


@refcount_free_kernel(EVALUATE)
def wrong_rows(genome: np.ndarray, code: np.ndarray, cases: Record, case_errors: np.ndarray) -> float:
    """Count the wrong rows of a truth table, 64 at a time. Fill `case_errors` unless it is empty."""
    terminals = array_at(cases.terminals, (cases.blocks, cases.n_terminals), uint64)
    words = array_at(cases.results, (cases.n_results,), uint64)
    first_result, wrong = terminals.shape[1], 0
    for block in range(len(terminals)):
        for slot in range(FIRST_TERMINAL, first_result):
            words[slot] = terminals[block, slot]
        for step in range(code.size - 1):
            a, b = words[code[step].left], words[code[step].right]
            words[uint64(first_result + step)] = _gate(code[step].function, a, b)
        wrong += _count_misses(words[code[-1].left], block, cases, case_errors)
    return error_from(float(wrong), cases.loss, cases.rows)


@refcount_free_kernel(EVALUATE)
def wrong_rows_of_tree(tree: np.ndarray, code: np.ndarray, cases: Record, case_errors: np.ndarray) -> float:
    """Do as `wrong_rows` for a table of one word, without `code`: writing that would take longer than running it."""
    terminals = array_at(cases.terminals, (cases.n_terminals,), uint64)
    stack = array_at(cases.results, (cases.n_results,), uint64)
    top, depth = uint64(0), 1
    for node in range(tree.size - 1, -1, -1):
        symbol = tree[uint64(node)]
        stack[uint64(depth)] = top
        # A terminal's gate gives 0, and a function's slot among the terminals holds 0, so neither needs a branch.
        top = terminals[symbol] ^ _gate(symbol, top, stack[uint64(depth - 1)])
        depth += _STACK_GROWTH[symbol]
    return error_from(float(_count_misses(top, 0, cases, case_errors)), cases.loss, cases.rows)


_ON_LANES = ELEMENTARY | {"where": Lanes.where}
_apply = block_switch(
    {symbol: function.read_with(_ON_LANES) for symbol, function in enumerate(FUNCTIONS) if not function.is_boolean}
)


@refcount_free_kernel(EVALUATE)
def real_error(genome: np.ndarray, code: np.ndarray, cases: Record, case_errors: np.ndarray) -> float:
    """Return the loss, or infinity if any output is not finite. Fill `case_errors` unless it is empty."""
    results = array_at(cases.results, (cases.n_results, BLOCK_ROWS), np.float64)
    blocks = array_at(cases.terminals, (cases.blocks, cases.n_terminals, BLOCK_ROWS), np.float64)
    first_result, total = cases.n_terminals, 0.0
    for block in range(cases.blocks):
        terminals = blocks[block]
        for step in range(code.size - 1):
            left, right = code[step].left, code[step].right
            a = (terminals if left < first_result else results)[left]
            b = (terminals if right < first_result else results)[right]
            _apply(code[step].function, a, b, results[uint64(first_result + step)])
        output = (terminals if code[-1].left < first_result else results)[code[-1].left]
        total = add_block(total, output, block, cases, case_errors)
        if not (total < np.inf or case_errors.size):
            break
    return error_from(total, cases.loss, cases.rows)

"""The data that compiled code works on, and the signature of each step of a search.

A genome is an array of symbols. Whatever its kind, it is *expressed* as code: a list of instructions, each reading one
or two slots. A terminal's slot is its symbol, and instruction ``k`` writes slot ``first_result + k``. The last
instruction computes nothing: its ``left`` is the slot of the program's output.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types

from mgp.baselines.functions import FIRST_TERMINAL, FIRST_UNARY
from mgp.engine.jit import DOUBLE_ROWS, DOUBLES, FLOAT_ROWS, FLOATS, INDICES, portable

SYMBOL = np.uint16
INSTRUCTION = np.dtype({"names": ["function", "left", "right"], "formats": [SYMBOL] * 3, "itemsize": 8}, align=True)

_COUNTS = (
    *("n_functions", "n_variables", "n_constants", "first_result", "max_length", "min_depth", "max_depth"),
    *("mutation_depth", "tournament_size", "max_mutations", "offspring", "budget", "mutates_after_crossover"),
    *("head_length", "genes", "linker", "max_transposon", "nodes", "mutated_genes", "evaluate_reads_code"),
)
_RATES = (
    *("crossover_rate", "mutation_rate", "symbol_mutation_rate", "node_mutations", "goal"),
    *("one_point_rate", "two_point_rate", "gene_recombination_rate", "is_rate", "ris_rate", "gene_transposition_rate"),
)
# A record reaches a kernel as one pointer, however many fields it has. Each system fills in those that it uses.
SETTINGS = np.dtype(
    [*((name, "i8") for name in _COUNTS), *((name, "f8") for name in _RATES), ("functions", "i8", FIRST_TERMINAL)]
)
PROGRESS = np.dtype(
    [(name, "i8") for name in ("evaluations", "computed", "total_length", "improvements", "best_size")]
    + [("best_error", "f8")]
)
IMPROVEMENT = np.dtype([("evaluation", "i8"), ("error", "f8")])

Record = Any  # A NumPy record, whose fields are attributes both in Python and in compiled code.


def record(dtype: np.dtype, **fields: Any) -> Record:
    made = np.zeros(1, (np.record, dtype))[0]
    for name, value in fields.items():
        made[name] = value
    return made


class Cases(NamedTuple):
    """A problem's rows in blocks. For a Boolean problem, each float holds the bits of 64 rows."""

    terminals: np.ndarray  # (blocks, first_result, lanes)
    target: np.ndarray  # (blocks, lanes)
    results: np.ndarray  # (slots, lanes), overwritten by each evaluation
    rows: int


class Population(NamedTuple):
    genomes: np.ndarray  # (individuals, max_length)
    lengths: np.ndarray
    errors: np.ndarray
    ages: np.ndarray  # Generations since the oldest ancestor was made
    case_errors: np.ndarray  # (individuals, rows), or no columns if selection does not read them


class Run(NamedTuple):
    """All that one run reads and overwrites, apart from its population."""

    settings: Record
    progress: Record
    state: np.ndarray  # Of the random generator
    cases: Cases
    code: np.ndarray  # Of the genome that was expressed last
    parent_code: np.ndarray
    best_code: np.ndarray
    slots: np.ndarray  # Working space for expressing
    crossed: np.ndarray  # A genome between its crossover and its mutation
    improvements: np.ndarray


class Steps(NamedTuple):
    """A toolbox as the loops see it. A step that makes a genome or code writes to `out` and returns the length."""

    create: Any  # (out, settings, state)
    mate: Any  # (first, second, out, settings, state)
    mutate: Any  # (parent, out, settings, state)
    select: Any  # (population, chosen, settings, state)
    express: Any  # (genome, out, slots, settings)
    evaluate: Any  # (genome, code, cases, case_errors) -> error


_GENOME, _STATE, _CODE, _SETTINGS = (
    types.uint16[::1],
    types.uint64[::1],
    from_dtype(INSTRUCTION)[::1],
    from_dtype(SETTINGS),
)
_CASES = types.NamedTuple([types.float64[:, :, ::1], DOUBLE_ROWS, DOUBLE_ROWS, types.int64], Cases)
POPULATION = types.NamedTuple([types.uint16[:, ::1], INDICES, DOUBLES, INDICES, FLOAT_ROWS], Population)
RUN = types.NamedTuple(
    [_SETTINGS, from_dtype(PROGRESS), _STATE, _CASES, *[_CODE] * 3, INDICES, _GENOME, from_dtype(IMPROVEMENT)[::1]], Run
)

CREATE = types.int64(_GENOME, _SETTINGS, _STATE)
MATE = types.int64(_GENOME, _GENOME, _GENOME, _SETTINGS, _STATE)
MUTATE = types.int64(_GENOME, _GENOME, _SETTINGS, _STATE)
SELECT = types.void(POPULATION, INDICES, _SETTINGS, _STATE)
EXPRESS = types.int64(_GENOME, _CODE, INDICES, _SETTINGS)
EVALUATE = types.float64(_GENOME, _CODE, _CASES, FLOATS)
STEPS = types.NamedTuple(
    [types.FunctionType(step) for step in (CREATE, MATE, MUTATE, SELECT, EXPRESS, EVALUATE)], Steps
)


def empty_population(size: int, max_length: int, cases: int) -> Population:
    return Population(
        genomes=np.empty((size, max_length), SYMBOL),
        lengths=np.zeros(size, np.int64),
        errors=np.full(size, np.inf),
        ages=np.zeros(size, np.int64),
        case_errors=np.empty((size, cases), np.float32),
    )


def empty_code(settings: Record) -> np.ndarray:
    return np.zeros(settings.max_length + 1, INSTRUCTION)


def empty_slots(settings: Record) -> np.ndarray:
    return np.zeros(settings.max_length + 2, np.int64)


@portable
def arity(symbol: int) -> int:
    return int(symbol < FIRST_TERMINAL) + int(symbol < FIRST_UNARY)


@portable
def arity_masks(symbol: int) -> tuple[int, int]:
    """Say without a branch whether a symbol is a function, and whether a binary one: -1 for yes, and 0 for no."""
    return (symbol - FIRST_TERMINAL) >> 63, (symbol - FIRST_UNARY) >> 63


@portable
def copy(source: np.ndarray, out: np.ndarray) -> int:
    """Write `source` to the start of `out`, and return its length."""
    for index in range(source.size):
        out[index] = source[index]
    return source.size


@portable
def write(code: np.ndarray, step: int, function: int, left: int, right: int) -> None:
    """Store an instruction as one little-endian word, since stores are what limits the speed of expressing."""
    code.view(np.int64)[np.uint64(step)] = np.int64(function) | np.int64(left) << 16 | np.int64(right) << 32


@portable
def _reverse(symbols: np.ndarray) -> None:
    for low in range(symbols.size // 2):
        high = symbols.size - 1 - low
        symbols[low], symbols[high] = symbols[high], symbols[low]


@portable
def exchange(symbols: np.ndarray, split: int) -> None:
    """Make the parts before and after `split` change places."""
    _reverse(symbols[:split])
    _reverse(symbols[split:])
    _reverse(symbols)

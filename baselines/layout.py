"""The data that compiled code works on, and the signature of each step of a search.

A genome is an array of symbols: the functions are numbered first, then the variables, then the constants. Whatever its
kind, it is *expressed* as code: a list of instructions, each reading one or two slots. A terminal's slot is its symbol,
and instruction ``k`` writes slot ``first_result + k``. A call with more than two arguments has an `ARGUMENT`
instruction before it for each of the leading ones. The last instruction computes nothing: its ``left`` is the slot of
the program's output.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types

from mgp.engine.jit import DOUBLES, FLOAT_ROWS, FLOATS, INDICES, python_callable

SYMBOL = np.uint16
INSTRUCTION = np.dtype({"names": ["function", "left", "right"], "formats": [SYMBOL] * 3, "itemsize": 8}, align=True)

MAX_SYMBOLS, MAX_FUNCTIONS, MAX_ARITY, MAX_TYPES, MAX_CHOICES = 2**16, 255, 16, 62, 2**14
ARGUMENT = MAX_FUNCTIONS  # In place of a function: the instruction only holds a slot in its ``left``.
ANY_TYPE, ROOT_TYPE = range(2)  # The first accepts every type, and is what a symbol that is not in use returns.
BRANCHES, LEAVES = range(2)  # The two lists that each type's symbols are drawn from
INVALID, VALID, TOO_LARGE = range(3)  # What a check finds a genome to be

_COUNTS = (
    *("first_terminal", "first_result", "max_arity", "is_typed", "max_length", "max_height", "min_depth", "max_depth"),
    *("mutation_depth", "tournament_size", "max_mutations", "offspring", "budget", "mutates_after_crossover"),
    *("head_length", "genes", "linker", "max_transposon", "nodes", "mutated_genes", "evaluate_reads_code"),
    "checks_children",
)
_RATES = (
    *("crossover_rate", "mutation_rate", "symbol_mutation_rate", "node_mutations", "goal"),
    *("one_point_rate", "two_point_rate", "gene_recombination_rate", "is_rate", "ris_rate", "gene_transposition_rate"),
)
_TYPES = MAX_TYPES + 2
_GRAMMAR = [
    ("arities", "u1", MAX_SYMBOLS),
    ("returns", "u1", MAX_SYMBOLS),
    ("arguments", "u1", (MAX_FUNCTIONS + 1, MAX_ARITY)),  # The types that each function takes
    ("accepts", "u1", (_TYPES, _TYPES)),  # Whether a place of the first type may hold the second
    ("first_choice", "i4", (2, _TYPES)),  # Among the `BRANCHES` or the `LEAVES` of each type
    ("n_choices", "i4", (2, _TYPES)),
    ("choice_symbols", "i4", MAX_CHOICES),  # The first symbol of each choice,
    ("choice_sizes", "i4", MAX_CHOICES),  # and how many symbols share its chance
]
# A record reaches a kernel as one pointer, however many fields it has. Each system fills in those that it uses.
SETTINGS = np.dtype([*((name, "i8") for name in _COUNTS), *((name, "f8") for name in _RATES), *_GRAMMAR])
# The address of the Python function that stands for each of these, or 0
CALLBACKS = np.dtype([(name, "i8") for name in ("create", "mate", "mutate", "select", "evaluate", "improved")])
PROGRESS = np.dtype(
    [(name, "i8") for name in ("evaluations", "computed", "total_length", "improvements", "best_length")]
    + [("best_error", "f8")]
)
IMPROVEMENT = np.dtype([("evaluation", "i8"), ("error", "f8")])

# A problem's rows in blocks. It holds the addresses of arrays, since passing those would slow down every evaluation.
CASES = np.dtype(
    [(name, "i8") for name in ("terminals", "target", "results", "outputs", "machine")]
    + [(name, "i8") for name in ("blocks", "lanes", "n_terminals", "n_results", "rows", "loss")]
)

MAX_OPERATIONS = MAX_OPERANDS = 2**13
OPERATION_FIELDS = ("operation", "out", "a", "b", "c")  # What to do, the operand it writes, and three that it reads
MACHINE = np.dtype(
    [
        *((name, "i8") for name in ("first_terminal", "first_constant", "first_result", "variable_row", "result_row")),
        ("constants", "f8", MAX_SYMBOLS),  # By symbol
        ("value_rows", "i4", MAX_SYMBOLS),  # By slot: the row of the results that holds its values,
        ("kind_rows", "i4", MAX_SYMBOLS),  # and the row that holds their kinds
        ("operand_rows", "i4", MAX_OPERANDS),
        *((name, "u2", MAX_OPERATIONS) for name in OPERATION_FIELDS),
        *((name, "i8", MAX_FUNCTIONS) for name in ("arity", "start", "stop", "value", "kind", "address")),
    ]
)

Record = Any  # A NumPy record, whose fields are attributes both in Python and in compiled code.


def record(dtype: np.dtype, **fields: Any) -> Record:
    made = np.zeros(1, (np.record, dtype))[0]
    for name, value in fields.items():
        made[name] = value
    return made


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
    callbacks: Record
    state: np.ndarray  # Of the random generator
    cases: Record
    code: np.ndarray  # Of the genome that was expressed last
    parent_code: np.ndarray
    best_genome: np.ndarray
    slots: np.ndarray  # Working space for expressing
    crossed: np.ndarray  # A genome between its crossover and its mutation
    improvements: np.ndarray


class Steps(NamedTuple):
    """A toolbox as the loops see it. A step that makes a genome or code writes to `out` and returns the length."""

    create: Any  # (out, settings, state)
    mate: Any  # (first, second, out, settings, state)
    mutate: Any  # (parent, out, settings, state)
    select: Any  # (population, chosen, settings, state)
    check: Any  # (genome, settings)
    express: Any  # (genome, out, slots, settings)
    evaluate: Any  # (genome, code, cases, case_errors) -> error, or NaN to leave it to Python


GENOME, _STATE, _CODE = types.uint16[::1], types.uint64[::1], from_dtype(INSTRUCTION)[::1]
_SETTINGS, _CASES = from_dtype(SETTINGS), from_dtype(CASES)
POPULATION = types.NamedTuple([types.uint16[:, ::1], INDICES, DOUBLES, INDICES, FLOAT_ROWS], Population)
_RECORDS = map(from_dtype, (SETTINGS, PROGRESS, CALLBACKS))
RUN = types.NamedTuple(
    [*_RECORDS, _STATE, _CASES, _CODE, _CODE, GENOME, INDICES, GENOME, from_dtype(IMPROVEMENT)[::1]], Run
)

CHECK = types.int64(GENOME, _SETTINGS)
CREATE = types.int64(GENOME, _SETTINGS, _STATE)
MATE = types.int64(GENOME, GENOME, GENOME, _SETTINGS, _STATE)
MUTATE = types.int64(GENOME, GENOME, _SETTINGS, _STATE)
SELECT = types.void(POPULATION, INDICES, _SETTINGS, _STATE)
EXPRESS = types.int64(GENOME, _CODE, INDICES, _SETTINGS)
EVALUATE = types.float64(GENOME, _CODE, _CASES, FLOATS)
STEPS = types.NamedTuple(
    [types.FunctionType(step) for step in (CREATE, MATE, MUTATE, SELECT, CHECK, EXPRESS, EVALUATE)], Steps
)


def empty_population(size: int, max_length: int, cases: int) -> Population:
    return Population(
        genomes=np.empty((size, max_length), SYMBOL),
        lengths=np.zeros(size, np.int64),
        errors=np.full(size, np.inf),
        ages=np.zeros(size, np.int64),
        case_errors=np.empty((size, cases), np.float32),
    )


def longest_code(length: int) -> int:
    """A function without arguments is an instruction, and as a leading argument it needs a second."""
    return 2 * int(length) + 1


def empty_code(length: int) -> np.ndarray:
    return np.empty(longest_code(length), INSTRUCTION)


def empty_slots(settings: Record) -> np.ndarray:
    return np.zeros(2 * settings.max_length + 2, np.int64)


@python_callable
def arity(symbol: int, settings: Record) -> int:
    return int(np.int64(settings.arities[np.uint64(symbol)]))


@python_callable
def fits(symbol: int, wanted: int, settings: Record) -> bool:
    """Say whether a place of the `wanted` type may hold the symbol."""
    return settings.accepts[np.uint64(wanted), settings.returns[np.uint64(symbol)]] != 0


@python_callable
def function_mask(symbol: int, first_terminal: int) -> int:
    """Say without a branch whether a symbol is a function: -1 for yes, and 0 for no."""
    return (symbol - first_terminal) >> 63


@python_callable
def copy(source: np.ndarray, out: np.ndarray) -> int:
    """Write `source` to the start of `out`, and return its length."""
    for index in range(source.size):
        out[index] = source[index]
    return source.size


@python_callable
def write(code: np.ndarray, step: int, function: int, left: int, right: int) -> None:
    """Store an instruction as one little-endian word, since stores are what limits the speed of expressing."""
    code.view(np.int64)[np.uint64(step)] = np.int64(function) | np.int64(left) << 16 | np.int64(right) << 32


@python_callable
def _reverse(symbols: np.ndarray) -> None:
    for low in range(symbols.size // 2):
        high = symbols.size - 1 - low
        symbols[low], symbols[high] = symbols[high], symbols[low]


@python_callable
def exchange(symbols: np.ndarray, split: int) -> None:
    """Make the parts before and after `split` change places."""
    _reverse(symbols[:split])
    _reverse(symbols[split:])
    _reverse(symbols)

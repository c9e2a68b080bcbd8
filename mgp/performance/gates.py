"""The Boolean functions that a system builds its programs from, as truth tables."""

from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any

from deap import gp

from mgp.baselines.functions import BOOLEAN_SET, FUNCTIONS, ON_ARRAYS, SYMBOLS
from mgp.baselines.system import EvolutionarySystem

MOST_OPERANDS = 3

# Each gate's outputs in the order of `BooleanProblem`, such as "0001" for AND and "1" for a constant. They are sorted.
Gates = tuple[str, ...]


def gate_sets_of(systems: Any) -> list[Gates]:
    """The different sets of gates of a system, or of a list or dict of them."""
    listed = list(systems.values()) if isinstance(systems, Mapping) else systems
    return list(dict.fromkeys(map(gates_of, listed if isinstance(listed, list | tuple) else [listed])))


def gates_of(system: Any) -> Gates:
    """Read a system's `pset`, or else its `functions`. Without either, it has the paper's AND, OR, NAND and NOR."""
    if isinstance(pset := getattr(system, "pset", None), gp.PrimitiveSetTyped):
        return tuple(sorted(_gates_in(pset)))
    names = system.functions if isinstance(system, EvolutionarySystem) else None
    symbols = [SYMBOLS[name] for name in names or BOOLEAN_SET]
    return tuple(sorted(_truth_table(ON_ARRAYS[symbol], FUNCTIONS[symbol].arity) for symbol in symbols))


def _gates_in(pset: gp.PrimitiveSetTyped) -> Iterator[str]:
    """Yield the constants and the primitives of the set's result type, if they read no other type."""
    for primitive in pset.primitives[pset.ret]:
        if primitive.arity <= MOST_OPERANDS and set(primitive.args) <= {pset.ret}:
            yield _truth_table(pset.context[primitive.name], primitive.arity)
    for terminal in pset.terminals[pset.ret]:
        if isinstance(terminal, gp.MetaEphemeral):
            yield from "01"
        elif terminal.value not in pset.arguments:
            yield str(int(bool(pset.context.get(terminal.name, terminal.value))))


def _truth_table(function: Callable[..., Any], arity: int) -> str:
    return "".join(str(int(bool(function(*row)))) for row in product((False, True), repeat=arity))


PAPER_GATES = gates_of(None)

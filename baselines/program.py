"""A program that a system found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike

from mgp.baselines.functions import FIRST_TERMINAL, FUNCTIONS, ON_ARRAYS
from mgp.baselines.grammar import UNTYPED, Choice, Grammar, Signature
from mgp.baselines.layout import ARGUMENT, ROOT_TYPE, Record

if TYPE_CHECKING:
    import sympy

_LARGEST_TREE = 100_000  # A graph that reuses its nodes can stand for a tree of astronomical size.
_BLOCK_ROWS = 4096  # Every instruction's column is kept until the end of a block.


@dataclass(frozen=True, eq=False)
class Alphabet:
    """What each symbol stands for, over the built-in functions."""

    functions: tuple[int, ...]
    names: tuple[str, ...]
    constants: np.ndarray

    @property
    def is_boolean(self) -> bool:
        return FUNCTIONS[self.functions[0]].is_boolean

    @property
    def first_result(self) -> int:
        return FIRST_TERMINAL + len(self.names) + len(self.constants)

    @cached_property
    def pset(self) -> gp.PrimitiveSet:
        """The DEAP primitive set. It calls the variables x0, x1, ..., because DEAP compiles their names as Python."""
        pset = gp.PrimitiveSet("program", len(self.names), prefix="x")
        for symbol in self.functions:
            pset.addPrimitive(ON_ARRAYS[symbol], FUNCTIONS[symbol].arity, FUNCTIONS[symbol].name)
        for constant in self.constants.tolist():
            pset.addTerminal(constant)
        return pset

    @cached_property
    def nodes(self) -> np.ndarray:
        """The DEAP node of each symbol."""
        functions = [self.pset.mapping.get(function.name) for function in FUNCTIONS]
        return np.fromiter([*functions, *self.pset.terminals[object]], object)

    @cached_property
    def _symbols(self) -> dict[str, int]:
        return {node.name: symbol for symbol, node in enumerate(self.nodes) if node}

    @property
    def grammar(self) -> Grammar:
        """A leaf is a variable half of the time, and otherwise a constant, if there are any."""
        variables = Choice(FIRST_TERMINAL, len(self.names), ROOT_TYPE)
        constants = Choice(FIRST_TERMINAL + len(self.names), len(self.constants), ROOT_TYPE)
        functions = {symbol: Signature(ROOT_TYPE, (ROOT_TYPE,) * self.arity(symbol)) for symbol in self.functions}
        terminals = [variables, constants if constants.size else variables]
        return Grammar(functions, terminals, UNTYPED, FIRST_TERMINAL, self.first_result)

    def arity(self, symbol: int) -> int:
        return FUNCTIONS[symbol].arity

    def label(self, symbol: int) -> str:
        if symbol < FIRST_TERMINAL:
            return FUNCTIONS[symbol].name
        place = symbol - FIRST_TERMINAL
        return self.names[place] if place < len(self.names) else repr(self.constants[place - len(self.names)].item())

    def symbols(self, individual: Sequence[Any], settings: Record) -> list[int]:
        symbols = self._symbols
        try:
            return [symbols[node.name] for node in individual]
        except KeyError as error:
            raise ValueError(f"An individual holds {error}, which is not in the toolbox's primitive set") from None

    def program(self, code: np.ndarray) -> "Program":
        return Program(code, self)

    def __reduce__(self) -> tuple:
        return Alphabet, (self.functions, self.names, self.constants)


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """Instructions over an alphabet. `predict` computes what `str` prints, in the search's own precision."""

    code: np.ndarray
    alphabet: Alphabet

    def _fold(self, leaf: Callable[[int], Any], call: Callable[..., Any]) -> Any:
        """Run the code, given ``leaf(symbol)`` for a terminal and ``call(symbol, *arguments)`` for a function."""
        first_result, arity = self.alphabet.first_result, self.alphabet.arity
        *instructions, (_, output, _) = self.code.tolist()
        results, leading = list[Any](), list[int]()

        def value(slot: int) -> Any:
            return leaf(slot) if slot < first_result else results[slot - first_result]

        for symbol, left, right in instructions:
            if symbol == ARGUMENT:
                leading.append(left)
                results.append(None)
            else:
                results.append(call(symbol, *map(value, [*leading, left, right][: arity(symbol)])))
                leading = []
        return value(output)

    def _run(self, terminals: Sequence[Any], functions: Sequence[Callable[..., Any]]) -> Any:
        return self._fold(
            lambda symbol: terminals[symbol - FIRST_TERMINAL], lambda symbol, *arguments: functions[symbol](*arguments)
        )

    @property
    def size(self) -> int:
        """The number of nodes of the program as a tree."""
        return self._fold(lambda _: 1, lambda _, *sizes: 1 + sum(sizes))

    @property
    def height(self) -> int:
        """The number of levels below the root, as DEAP counts them."""
        return self._fold(lambda _: 0, lambda _, *heights: 1 + max(heights, default=-1))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the output for each row of `X`, whose columns are the problem's, in the same order."""
        rows = np.asarray(X, bool if self.alphabet.is_boolean else float)
        if rows.ndim != 2 or rows.shape[1] != len(self.alphabet.names):
            raise ValueError(f"X must have the shape (rows, {len(self.alphabet.names)}), not {rows.shape}")
        output = np.empty(len(rows), rows.dtype)
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            output[block] = self._run([*rows[block].T, *self.alphabet.constants], ON_ARRAYS)
        return output

    def to_sympy(self) -> "sympy.Basic":
        from mgp.baselines.symbolic import ON_EXPRESSIONS, terminals

        return self._run(terminals(self.alphabet.names, self.alphabet.constants.tolist()), ON_EXPRESSIONS)

    def to_deap(self) -> gp.PrimitiveTree:
        """Return the tree, which ``gp.compile(tree, program.alphabet.pset)`` can run."""
        if self.size > _LARGEST_TREE:
            raise ValueError(f"This graph is too large to write as a tree: it would have {self.size:,} nodes")
        nodes = self.alphabet.nodes
        return gp.PrimitiveTree(
            self._fold(lambda symbol: [nodes[symbol]], lambda symbol, *children: sum(children, [nodes[symbol]]))
        )

    def _lines(self, is_nested: bool) -> list[str]:
        """Return one line of nested calls, or an assignment for each call and then the output's name."""
        lines: list[str] = []

        def call(symbol: int, *arguments: str) -> str:
            text = f"{self.alphabet.label(symbol)}({', '.join(arguments)})"
            if is_nested:
                return text
            lines.append(f"_{len(lines)} = {text}")
            return f"_{len(lines) - 1}"

        output = self._fold(self.alphabet.label, call)
        return [*lines, output]

    def __str__(self) -> str:
        """Print nested calls, or a line for each instruction where a graph is too large for that."""
        return "\n".join(self._lines(is_nested=self.size <= _LARGEST_TREE))

    def __repr__(self) -> str:
        return f"Program(size={self.size})"

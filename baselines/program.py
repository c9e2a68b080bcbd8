"""A program that a system found."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike

from mgp.baselines.functions import FIRST_TERMINAL, FUNCTIONS, ON_ARRAYS

if TYPE_CHECKING:
    import sympy

_LARGEST_TREE = 100_000  # A graph that reuses its nodes can stand for a tree of astronomical size.
_BLOCK_ROWS = 4096  # Every instruction's column is kept until the end of a block.


@dataclass(frozen=True, eq=False)
class Alphabet:
    """What each symbol stands for."""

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
    def nodes(self) -> dict[int, Any]:
        """The DEAP node of each symbol."""
        functions = {symbol: self.pset.mapping[FUNCTIONS[symbol].name] for symbol in self.functions}
        return functions | dict(enumerate(self.pset.terminals[object], FIRST_TERMINAL))

    def __reduce__(self) -> tuple:
        return Alphabet, (self.functions, self.names, self.constants)


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """Instructions over an alphabet. `predict` computes what `str` prints, in the search's own precision."""

    code: np.ndarray
    alphabet: Alphabet

    def _fold(self, terminals: Iterable[Any], functions: Sequence[Callable[..., Any]]) -> Any:
        """Run the code, given what each terminal and each function should mean."""
        slots = [None] * FIRST_TERMINAL + list(terminals)
        for symbol, *arguments in self.code[:-1].tolist():
            slots.append(functions[symbol](*(slots[slot] for slot in arguments[: FUNCTIONS[symbol].arity])))
        return slots[self.code[-1]["left"]]

    @property
    def size(self) -> int:
        """The number of nodes of the program as a tree."""
        leaves = [1] * (self.alphabet.first_result - FIRST_TERMINAL)
        return self._fold(leaves, [lambda *sizes: 1 + sum(sizes)] * len(FUNCTIONS))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the output for each row of `X`, whose columns are the problem's, in the same order."""
        rows = np.asarray(X, bool if self.alphabet.is_boolean else float)
        if rows.ndim != 2 or rows.shape[1] != len(self.alphabet.names):
            raise ValueError(f"X must have the shape (rows, {len(self.alphabet.names)}), not {rows.shape}")
        output = np.empty(len(rows), rows.dtype)
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            output[block] = self._fold([*rows[block].T, *self.alphabet.constants], ON_ARRAYS)
        return output

    def to_sympy(self) -> "sympy.Basic":
        from mgp.baselines.symbolic import ON_EXPRESSIONS, terminals

        return self._fold(terminals(self.alphabet.names, self.alphabet.constants.tolist()), ON_EXPRESSIONS)

    def to_deap(self) -> gp.PrimitiveTree:
        """Return the tree, which ``gp.compile(tree, program.alphabet.pset)`` can run."""
        if self.size > _LARGEST_TREE:
            raise ValueError(f"This graph is too large to write as a tree: it would have {self.size:,} nodes")
        nodes = self.alphabet.nodes

        def joiner(symbol: int) -> Callable[..., list[Any]]:
            return lambda *children: sum(children, [nodes[symbol]])

        leaves = ([nodes[symbol]] for symbol in range(FIRST_TERMINAL, self.alphabet.first_result))
        return gp.PrimitiveTree(self._fold(leaves, [joiner(symbol) for symbol in range(FIRST_TERMINAL)]))

    def __str__(self) -> str:
        """Print nested calls, or a line for each instruction where a graph is too large for that."""
        lines: list[str] = []
        is_nested = self.size <= _LARGEST_TREE

        def printer(name: str) -> Callable[..., str]:
            def call(*arguments: str) -> str:
                text = f"{name}({', '.join(arguments)})"
                if is_nested:
                    return text
                lines.append(f"_{len(lines)} = {text}")
                return f"_{len(lines) - 1}"

            return call

        leaves = [*self.alphabet.names, *map(repr, self.alphabet.constants.tolist())]
        output = self._fold(leaves, [printer(function.name) for function in FUNCTIONS])
        return "\n".join([*lines, output])

    def __repr__(self) -> str:
        return f"Program(size={self.size})"

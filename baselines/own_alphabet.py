"""A user's DEAP primitive set as numbered symbols."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from deap import gp

from mgp.baselines.grammar import Choice, Grammar, Signature
from mgp.baselines.layout import (
    ARGUMENT,
    MAX_ARITY,
    MAX_FUNCTIONS,
    MAX_SYMBOLS,
    MAX_TYPES,
    ROOT_TYPE,
    SYMBOL,
    Record,
)
from mgp.baselines.own_program import OwnProgram, UsedSymbols, column_types, terminal_value, typed_columns
from mgp.baselines.routines import Machine
from mgp.operators.convention import defined_functions, nodes_of


def check_pset(pset: Any) -> None:
    if not isinstance(pset, gp.PrimitiveSetTyped):
        hint = ". Individuals with ADFs are not supported here" if isinstance(pset, Sequence) else ""
        raise TypeError(f"pset must be one gp.PrimitiveSet or gp.PrimitiveSetTyped, not {type(pset).__name__}{hint}")
    if names := defined_functions(pset):
        raise ValueError(f"The primitive set calls the ADF {names[0]!r}, but a program here is a single tree")
    functions = nodes_of(pset.primitives)
    if len(functions) > MAX_FUNCTIONS or len(_types(pset)) > MAX_TYPES or any(f.arity > MAX_ARITY for f in functions):
        raise ValueError(
            f"A primitive set may have up to {MAX_FUNCTIONS} primitives of up to {MAX_ARITY} arguments, "
            f"and {MAX_TYPES} types"
        )


def _types(pset: gp.PrimitiveSetTyped) -> dict[type, int]:
    return {each: number for number, each in enumerate(dict.fromkeys([pset.ret, *pset.terminals]), ROOT_TYPE)}


def _key(node: Any) -> tuple:
    """What makes two nodes the same, even if one has been through a pickle."""
    if isinstance(node, gp.Primitive):
        return node.name, node.ret, *node.args
    value = node.value  # Among numbers that are equal, 1 is not 1.0, and 0.0 is not -0.0.
    return node.name, node.ret, type(value), value if type(value) in (int, float) and value else repr(value)


class OwnAlphabet:
    """Numbers the primitives, the arguments, the other terminals, and `n_constants` draws of each ephemeral.

    The symbols that are left, up to `first_result`, go to constants that Python steps bring in later.
    """

    def __init__(
        self, pset: gp.PrimitiveSetTyped, X: np.ndarray | None, n_constants: int, first_result: int | None
    ) -> None:
        check_pset(pset)
        self.pset, self._types = pset, _types(pset)
        self.column_types = None if X is None else column_types(pset, X)
        if X is not None:
            typed_columns(X, self.column_types or (), pset.arguments)
        functions, variables = nodes_of(pset.primitives), [pset.mapping[name] for name in pset.arguments]
        others = [node for node in nodes_of(pset.terminals) if not any(node is each for each in variables)]
        fixed = [node for node in others if not isinstance(node, type)]
        draws = [[each() for _ in range(n_constants)] for each in others if isinstance(each, type) and n_constants]
        self.first_terminal = max(len(functions), 1)  # No slot may be 0.
        nodes, terminals = dict(enumerate(functions)), list[Choice]()
        self._first_spare = self.first_terminal
        for group in [*([node] for node in variables + fixed), *draws]:
            terminals.append(Choice(self._first_spare, len(group), self._types[group[0].ret]))
            nodes |= dict(enumerate(group, self._first_spare))
            self._first_spare += len(group)
        self.first_result = max(first_result or 0, self._first_spare)
        self.grammar = Grammar(
            {symbol: self._signature(node) for symbol, node in enumerate(functions)},
            terminals,
            self._accepts(),
            self.first_terminal,
            self.first_result,
        )
        self.nodes = np.empty(max(self.first_result, MAX_SYMBOLS), object)
        self.nodes[list(nodes)] = list(nodes.values())
        self._by_key = {_key(node): symbol for symbol, node in nodes.items()}
        self._by_id = {id(node): self._by_key[_key(node)] for node in functions + variables + fixed}
        # A user's mutation may change a node's value in place, but what a symbol stands for must not change.
        self._values = {symbol: node.value for symbol, node in nodes.items() if symbol >= self.first_terminal}
        self._spare = range(self._first_spare, self.first_result)[::-1]
        self._free: Any = self._spare
        self._machine: Machine | None = None
        self._latest: list[int] = []
        self.search: Callable[[], Any] = lambda: None  # A weak reference to the one that is running

    def _signature(self, function: gp.Primitive) -> Signature:
        return Signature(self._types[function.ret], tuple(self._types[each] for each in function.args))

    def _accepts(self) -> np.ndarray:
        types = self._types
        return np.array([[False, *(issubclass(given, wanted) for given in types)] for wanted in (object, *types)])

    def machine(self) -> Machine:
        """Compile the primitives, or raise `NotCompilable`."""
        pset, first = self.pset, self.first_terminal
        samples = [python_type() for python_type in self.column_types or ()]
        values = samples + [terminal_value(node, pset) for node in self.nodes[first + len(samples) : self._first_spare]]
        names = {symbol: self.nodes[symbol].name for symbol in self.grammar.functions}
        functions = {symbol: (name, pset.context[name]) for symbol, name in names.items()}
        self._machine = Machine(self.grammar, functions, dict(enumerate(values, first)))
        return self._machine

    def symbols(self, individual: Sequence[Any], settings: Record) -> list[int]:
        """Return the symbol of each node. A new constant is given one, and `settings` its type."""
        if len(self._free) < len(individual):
            self._release()
        known = map(self._by_id.get, map(id, individual))
        self._latest = [
            self._symbol(node, settings) if symbol is None else symbol
            for node, symbol in zip(individual, known, strict=True)
        ]
        return self._latest

    def _symbol(self, node: Any, settings: Record) -> int:
        if not isinstance(node, gp.Primitive | gp.Terminal):
            raise TypeError(f"An individual must be one tree of DEAP's nodes, but it holds a {type(node).__name__}")
        key = _key(node)
        if key in self._by_key:
            return self._by_key[key]
        returns = next((self._types[each] for each in node.ret.__mro__ if each in self._types), None)
        if isinstance(node, gp.Primitive) or node.conv_fct is str or returns is None:
            raise ValueError(f"An individual holds {node.name!r}, which is not in the toolbox's primitive set")
        if not self._free:
            raise ValueError(f"The population holds more than {len(self._spare):,} different constants")
        symbol, self._free = self._free[-1], self._free[:-1]
        self._by_key[key], self.nodes[symbol], self._values[symbol] = symbol, node, node.value
        settings["returns"][symbol] = returns
        if self._machine:
            self._machine.define(symbol, node.value, returns)
        return symbol

    def _release(self) -> None:
        """Free the spare symbols that are neither in the search nor in the individual before this one, its mate."""
        search = self.search()
        kept = {*range(self._first_spare), *self._latest, *(search.symbols_in_use() if search else ())}
        self._by_key = {key: symbol for key, symbol in self._by_key.items() if symbol in kept}
        self._free = np.array([symbol for symbol in self._spare if symbol not in kept], SYMBOL).data

    def program(self, code: np.ndarray) -> OwnProgram:
        """Return a program that keeps its meaning, whatever becomes of the spare symbols."""
        nodes, instructions = {}, code.tolist()
        for step, (function, left, right) in enumerate(instructions, 1):
            is_call = function != ARGUMENT and step < len(instructions)
            if is_call:
                nodes[function] = self.nodes[function]
            for slot in (left, right)[: nodes[function].arity if is_call else 1]:
                if slot < self.first_result and slot not in nodes:
                    nodes[slot] = self._terminal(slot)
        return OwnProgram(code, UsedSymbols(self.pset, nodes, self.first_result, self.column_types))

    def _terminal(self, symbol: int) -> gp.Terminal:
        node = self.nodes[symbol]
        if node.value is not self._values[symbol]:
            node = copy.copy(node)
            node.value = self._values[symbol]
        return node

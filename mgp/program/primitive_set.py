"""The typed DEAP primitive set from which FEAT's trees are drawn."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from random import Random

import numpy as np
from deap import gp

from mgp.program.expression import Variable, evaluate
from mgp.program.grammar import Grammar
from mgp.program.primitives import OPCODES, Boolean, Real
from mgp.program.tree import Function, Leaf, Node, function, leaf, to_expression


def built_in(names: Iterable[str]) -> tuple[Function, ...]:
    """Return the named primitives without repeats, or refuse a name that is not one."""
    known = dict.fromkeys(f"{name}_" if f"{name}_" in OPCODES else name for name in names)
    if unknown := [name for name in known if name not in OPCODES]:
        raise ValueError(f"Unknown primitive {unknown[0]!r}. The primitives are: {', '.join(OPCODES)}")
    return tuple(map(function, known))


class WeightedPrimitiveSet(gp.PrimitiveSetTyped, Grammar):
    """A DEAP primitive set of weighted nodes, whose leaves are drawn with given chances, and weights from U(0, 1).

    DEAP's generators, operators and ``compile`` all accept it. A compiled tree takes the engine's input columns.
    """

    def __init__(self, functions: Sequence[Function], leaves: Sequence[tuple[Leaf, float]], columns: int) -> None:
        super().__init__("FEAT", [], Real)
        self.arguments = [f"x{column}" for column in range(columns)]
        for node, _ in leaves:
            self._register(node, self.terminals)
        self._cumulative_chances: dict[type, list[float]] = {
            kind: list(accumulate(chance for node, chance in leaves if node.ret is kind)) for kind in (Real, Boolean)
        }
        # With neither a 0/1 column nor a comparison, no tree could ever supply a Boolean argument.
        can_compare = any(node.ret is Boolean and Real in node.args for node in functions)
        for inner in functions:
            if Boolean not in inner.args or self.terminals[Boolean] or can_compare:
                self._register(inner, self.primitives)
                self.context[inner.name] = _on_arrays(inner)
        self.terms_count, self.prims_count = len(leaves), len(functions)

    def _register(self, node: Node, table: dict[type, list[Node]]) -> None:
        table[node.ret].append(node)
        self.mapping.setdefault(node.name, node)

    def draw_leaf(self, kind: type, rng: Random) -> Node:
        return rng.choices(self.terminals[kind], cum_weights=self._cumulative_chances[kind])[0]

    def draw_root_type(self, depth: int, rng: Random) -> type:
        """A feature may be of either type, each as often as it has primitives."""
        booleans, reals = (len(self.functions_within(kind, depth)) for kind in (Boolean, Real))
        return Boolean if rng.random() * (booleans + reals + 1) < booleans else Real

    def newly_placed(self, node: Node, rng: Random) -> Node:
        return node.with_edge(rng.random())

    def in_place_of(self, old: Node, new: Node) -> Node:
        return new.with_edge(old.weight, old.offset)


def _on_arrays(node: Node) -> Callable[..., np.ndarray]:
    arguments = range(node.arity)
    expression = to_expression([node, *map(leaf, arguments)], [Variable(column) for column in arguments])
    return lambda *columns: evaluate(expression, columns)

"""The typed DEAP primitive set from which FEAT's trees are drawn."""

from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from random import Random

import numpy as np
from deap import gp

from mgp.program.expression import Variable, evaluate
from mgp.program.primitives import LEAF, OPCODES, Boolean, Real
from mgp.program.tree import Function, Leaf, Node, Symbol, Tree, function, to_expression

# The chance that `grow` stops at a leaf before it must. The paper does not give one.
LEAF_CHANCE = 0.3


def leaf(column: int, kind: type = Real) -> Leaf:
    return Leaf(Symbol(f"x{column}", (), kind, LEAF, column))


def built_in(names: Iterable[str]) -> tuple[Function, ...]:
    """Return the named primitives without repeats, or refuse a name that is not one."""
    known = dict.fromkeys(f"{name}_" if f"{name}_" in OPCODES else name for name in names)
    if unknown := [name for name in known if name not in OPCODES]:
        raise ValueError(f"Unknown primitive {unknown[0]!r}. The primitives are: {', '.join(OPCODES)}")
    return tuple(map(function, known))


class WeightedPrimitiveSet(gp.PrimitiveSetTyped):
    """A DEAP primitive set of weighted nodes, whose leaves are drawn with given chances.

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
        self._comparisons: list[Node] = [node for node in functions if node.ret is Boolean and Real in node.args]
        for inner in functions:
            if Boolean not in inner.args or self.terminals[Boolean] or self._comparisons:
                self._register(inner, self.primitives)
                self.context[inner.name] = _on_arrays(inner)
        self.terms_count, self.prims_count = len(leaves), len(functions)

    def _register(self, node: Node, table: dict[type, list[Node]]) -> None:
        table[node.ret].append(node)
        self.mapping.setdefault(node.name, node)

    def draw_leaf(self, kind: type, rng: Random) -> Node:
        return rng.choices(self.terminals[kind], cum_weights=self._cumulative_chances[kind])[0]

    def least_depth(self, kind: type) -> int:
        """Return the depth of the shallowest tree of this type."""
        return 0 if self.terminals[kind] else 1

    def functions_within(self, kind: type, depth: int) -> list[Node]:
        """List the primitives of this type that can head a tree no deeper than `depth`."""
        if depth < 1:
            return []
        return self._comparisons if kind is Boolean and depth <= self.least_depth(Boolean) else self.primitives[kind]

    def grow(self, kind: type, depth: int, rng: Random, leaf_chance: float = LEAF_CHANCE) -> list[Node]:
        """Koza's grow method, with weights from U(0, 1). `leaf_chance` holds for the root alone."""
        functions = self.functions_within(kind, depth)
        if not functions or (self.terminals[kind] and rng.random() < leaf_chance):
            return [self.draw_leaf(kind, rng).with_edge(rng.random())]
        nodes = [rng.choice(functions).with_edge(rng.random())]
        for argument in nodes[0].args:
            nodes += self.grow(argument, depth - 1, rng)
        return nodes

    def random_tree(self, max_depth: int, rng: Random) -> Tree:
        """Grow a feature of either type, each as often as it has primitives, to a depth drawn up to `max_depth`."""
        depth = rng.randint(min(1, max_depth), max_depth)
        booleans, reals = (len(self.functions_within(kind, depth)) for kind in (Boolean, Real))
        kind = Boolean if rng.random() * (booleans + reals + 1) < booleans else Real
        return Tree(self.grow(kind, depth, rng))


def _on_arrays(node: Node) -> Callable[..., np.ndarray]:
    arguments = range(node.arity)
    expression = to_expression([node, *map(leaf, arguments)], [Variable(column) for column in arguments])
    return lambda *columns: evaluate(expression, columns)

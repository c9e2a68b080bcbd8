"""New subtrees for the default search, with edges that start where tuning has a fair chance."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

from mgp.engine.evaluator import Evaluator
from mgp.engine.workspace import Summary
from mgp.program.primitive_set import WeightedPrimitiveSet
from mgp.program.primitives import PRIMITIVES, Edge, Real
from mgp.program.tree import Node, Tree

Nodes = list[Node]

# The primitives that have a pole or a cusp, and the argument that must keep away from zero.
_SINGULAR = {"div": 1, "log": 0, "sqrt": 0, "power": 0}
_EXPONENTS = (-2.0, -1.0, -1.0, -0.5, 0.5, 0.5, 1.5, 3.0)
_SHARES = {"add": 2, "mul": 3, "sin": 2, "tanh": 2}  # Of the draws; any other primitive has one.
_WEIGHT_SPREAD = 1.5


def on_edge(nodes: Sequence[Node], weight: float = 1.0, offset: float = 0.0) -> Nodes:
    """Return the subtree with another edge above it."""
    return [nodes[0].with_edge(weight, offset), *nodes[1:]]


@dataclass
class Builder:
    """Joins subtrees under primitives.

    Measurements are best explained by centred inputs with offsets. Laws are written without either, and centring would
    hide their products and quotients, so a `natural` builder reads inputs from their own zero and seldom adds offsets.
    """

    pset: WeightedPrimitiveSet
    evaluator: Evaluator
    uncentred: Mapping[int, Node]  # For a standardised input, the same column merely scaled
    one: Node
    natural: bool = False
    functions: dict[str, Node] = field(init=False)

    def __post_init__(self) -> None:
        self.functions = {node.name: node for node in self.pset.primitives[Real]}
        self.drawn = [node for name, node in self.functions.items() for _ in range(_SHARES.get(name, 1))]
        self.unary = [node for node in self.drawn if is_unary(node)]
        self.binary = [node for node in self.drawn if not is_unary(node)]

    def from_zero(self, nodes: Sequence[Node]) -> Nodes:
        """Return the subtree on a plain edge, and uncentred if it is an input."""
        return on_edge([self.uncentred.get(nodes[0].symbol.column, nodes[0])] if len(nodes) == 1 else nodes)

    def leaf(self, rng: Random) -> Nodes:
        nodes = [self.pset.draw_leaf(Real, rng)]
        return self.from_zero(nodes) if self.natural else nodes

    def sprout(self, depth: int, rng: Random) -> Nodes:
        """Grow a random subtree."""
        if depth == 0 or rng.random() < 0.25:
            return self.leaf(rng)
        return self.over(rng.choice(self.drawn), self.sprout(depth - 1, rng), depth - 1, rng)

    def over(self, function: Node, nodes: Nodes, depth: int, rng: Random) -> Nodes:
        """Put a subtree under a primitive. A second argument is grown to `depth`, on either side."""
        if function.name == "power":
            return [function, *self._off_zero(nodes, rng), self.one.with_edge(rng.choice(_EXPONENTS))]
        arguments = [nodes, *(self.sprout(depth, rng) for _ in function.args[1:])]
        return self.join(function, arguments if function.name == "add" or rng.random() < 0.5 else arguments[::-1], rng)

    def join(self, function: Node, arguments: Sequence[Nodes], rng: Random) -> Nodes:
        nodes, name = [function], function.name
        own = (Edge.BOTH,) * function.arity  # Nothing is known of the shape of a user's primitive.
        for position, nonlinear in enumerate(
            own if function.symbol.body else PRIMITIVES[function.symbol.opcode].nonlinear
        ):
            if _SINGULAR.get(name) == position:
                nodes += self._off_zero(arguments[position], rng)
            elif name in ("add", "sub"):
                nodes += on_edge(arguments[position], rng.gauss(0, 0.5) if position else 1.0)
            else:
                chance = 1 if name == "relu" else 0.1 if self.natural else 0.7
                shifted = nonlinear in (Edge.OFFSET, Edge.BOTH) and rng.random() < chance
                nodes += self._calibrated(arguments[position], nonlinear in (Edge.WEIGHT, Edge.BOTH), shifted, rng)
        return nodes

    def standing_in(self, old: Nodes, new: Nodes) -> Nodes:
        """Return `new` on the edge that makes it most like `old`, so that their parent sees little change."""
        trees, edge = [Tree(on_edge(old)), Tree(on_edge(new))], old[0]
        sign = math.copysign(1, self.evaluator.correlations(trees)[0, 1])
        before, after = map(self.evaluator.summary, trees)
        if not (before.spread and after.spread):
            return on_edge(new, edge.weight * (before.mean / after.mean if after.mean else 1), edge.offset)
        weight = edge.weight * sign * before.spread / after.spread
        offset = edge.offset + edge.weight * before.mean - weight * after.mean
        # An offset is one more constant in the formula, so a new one is added only where it matters.
        return on_edge(new, weight, offset if edge.offset or abs(offset) > abs(edge.weight) * before.spread else 0.0)

    def summary(self, nodes: Nodes) -> Summary:
        return self.evaluator.summary(Tree(on_edge(nodes)))

    def _calibrated(self, nodes: Nodes, scaled: bool, shifted: bool, rng: Random) -> Nodes:
        """Give the argument a spread near 1, and if `shifted` an offset that puts the primitive's bend in the data."""
        if not (scaled or shifted):
            return on_edge(nodes)
        summary = self.summary(nodes)
        weight = (rng.gauss(0, _WEIGHT_SPREAD) if scaled else rng.choice((1, -1))) / (summary.spread or 1)
        return on_edge(nodes, weight, rng.gauss(0, 1) - weight * summary.mean if shifted else 0.0)

    def _off_zero(self, nodes: Nodes, rng: Random) -> Nodes:
        """Return the argument, most often as it is if it keeps one sign, and otherwise shifted until it does."""
        nodes = self.from_zero(nodes)
        _, spread, low, high, *_ = self.summary(nodes)
        if not high - low < 1e6 or (low * high > 0 and rng.random() < 0.75):
            return nodes
        margin = spread * rng.expovariate(2)
        return on_edge(nodes, 1.0, margin - low) if rng.random() < 0.7 else on_edge(nodes, -1.0, margin + high)


def is_unary(function: Node) -> bool:
    """A power counts as unary here, since its exponent starts as a constant."""
    return function.arity == 1 or function.name == "power"

"""A place in an individual, and the individuals that changing it gives."""

from random import Random
from typing import Self

from mgp.operators.builder import Builder, Nodes, on_edge
from mgp.operators.convention import Trees
from mgp.operators.editing import replaced
from mgp.program.tree import Tree


class Site:
    """The subtree at `start` in one feature."""

    def __init__(self, individual: Trees, feature: int, start: int) -> None:
        self.individual, self.feature, self.start = individual, feature, start
        self.tree: Tree = individual[feature]
        self.nodes: Nodes = self.tree[start : self.tree.end(start)]
        self.top = self.nodes[0]

    @classmethod
    def at_random(cls, individual: Trees, rng: Random) -> Self:
        feature = int(rng.random() * len(individual))
        return cls(individual, feature, int(rng.random() * len(individual[feature])))

    @property
    def arguments(self) -> list[Nodes]:
        middle = self.tree.end(self.start + 1) - self.start if self.top.arity else 0
        return [self.nodes[1:middle], self.nodes[middle:]][: self.top.arity]

    def replaced_by(self, nodes: Nodes) -> Trees:
        """Return the individual's trees with `nodes` here, on their own edge."""
        tree = Tree(self.tree[: self.start] + nodes + self.tree[self.start + len(self.nodes) :])
        return replaced(self.individual, self.feature, tree)

    def refilled_by(self, nodes: Nodes) -> Trees:
        """Return the individual's trees with `nodes` here, on the edge that was here."""
        return self.replaced_by(on_edge(nodes, self.top.weight, self.top.offset))

    def imitated_by(self, nodes: Nodes, builder: Builder) -> Trees:
        """Return the individual's trees with `nodes` here, on the edge that disturbs the rest of the tree least."""
        return self.replaced_by(builder.standing_in(self.nodes, nodes) if self.start else nodes)

"""Random nodes and trees from any DEAP primitive set, typed or not."""

import math
from functools import cached_property
from random import Random
from typing import Any

from deap import gp

# The chance that `grow` stops at a leaf before it must. The paper does not give one.
LEAF_CHANCE = 0.3


class Grammar:
    """What the mutations ask of a primitive set.

    DEAP's own generators will not do: they raise when a type lacks a terminal, and draw only from `random`.
    """

    primitives: dict[type, list[Any]]
    terminals: dict[type, list[Any]]
    ret: type

    @staticmethod
    def of(pset: gp.PrimitiveSetTyped) -> Grammar:
        if isinstance(pset, Grammar):
            return pset
        grammar = Grammar()
        grammar.primitives, grammar.terminals, grammar.ret = pset.primitives, pset.terminals, pset.ret
        return grammar

    def draw_leaf(self, kind: type, rng: Random) -> Any:
        terminal = rng.choice(self.terminals[kind])
        return terminal() if isinstance(terminal, type) else terminal  # DEAP keeps an ephemeral constant as a class.

    def draw_root_type(self, depth: int, rng: Random) -> type:
        return self.ret

    def newly_placed(self, node: Any, rng: Random) -> Any:
        """Return the node as it enters a tree. A plain one has no edge to set."""
        return node

    def in_place_of(self, old: Any, new: Any) -> Any:
        return new

    @cached_property
    def least_depths(self) -> dict[type, int]:
        """The depth of each type's shallowest tree, for the types that have a finite one."""
        depths = {kind: 0 for kind, leaves in self.terminals.items() if leaves}
        for depth in range(1, len(self.primitives) + 1):
            depths |= {
                kind: depth
                for kind, functions in self.primitives.items()
                if kind not in depths and any(depths.keys() >= set(each.args) for each in functions)
            }
        return depths

    @cached_property
    def _deepest(self) -> float:
        """From this depth on, every primitive has room for its arguments."""
        kinds = {kind for functions in self.primitives.values() for each in functions for kind in each.args}
        return 1 + max((self.least_depths.get(kind, math.inf) for kind in kinds), default=0)

    def functions_within(self, kind: type, depth: int) -> list[Any]:
        """List the primitives of this type that can head a tree no deeper than `depth`."""
        functions, least = self.primitives[kind], self.least_depths
        if depth < 1 or depth >= self._deepest:
            return functions if depth >= 1 else []
        return [each for each in functions if all(least.get(argument, depth) < depth for argument in each.args)]

    def grow(self, kind: type, depth: int, rng: Random, leaf_chance: float = LEAF_CHANCE) -> list[Any]:
        """Koza's grow method. It passes `depth` only if the type demands that. `leaf_chance` is for the root alone."""
        depth = max(depth, self.least_depths[kind])
        functions = self.functions_within(kind, depth)
        if not functions or (self.terminals[kind] and rng.random() < leaf_chance):
            return [self.newly_placed(self.draw_leaf(kind, rng), rng)]
        nodes = [self.newly_placed(rng.choice(functions), rng)]
        for argument in nodes[0].args:
            nodes += self.grow(argument, depth - 1, rng)
        return nodes

    def grow_feature(self, max_depth: int, rng: Random) -> list[Any]:
        """Grow a whole tree, to a depth drawn up to `max_depth`."""
        depth = rng.randint(min(1, max_depth), max_depth)
        return self.grow(self.draw_root_type(depth, rng), depth, rng)

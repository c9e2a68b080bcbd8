"""Mutation, crossover and new individuals, as a toolbox wants them."""

from functools import lru_cache
from itertools import accumulate
from random import Random

import numpy as np

from mgp.operators.convention import GLOBAL_RANDOM
from mgp.program.individual import Individual
from mgp.program.tree import Tree
from mgp.search.laws.library import Library
from mgp.search.laws.moves import AT_THE_ROOT, MOVES, ON_CURVES, Move
from mgp.search.laws.moves.matching import times
from mgp.search.laws.nodes import Factor, Term, from_trees, prefix_order, to_tree, total, whole
from mgp.search.laws.objective import Objective
from mgp.search.laws.screening import Linearised, Site
from mgp.search.laws.table import LawTable
from mgp.search.laws.themes import theme_of

_TRIES = 8


class Variation:
    def __init__(self, table: LawTable, library: Library, objective: Objective, functions: set[int]) -> None:
        self._table, self._objective, self._functions = table, objective, functions
        self._library = library
        self._linearised = lru_cache(maxsize=64)(self._linearise)
        self._moves, self._chances = list(MOVES), list(accumulate((ON_CURVES if table.width == 1 else MOVES).values()))

    def _linearise(self, law: Factor) -> Linearised:
        return Linearised(law, self._objective.residuals(law).working_view, self._library)

    def individual(self, rng: Random = GLOBAL_RANDOM) -> Individual:
        """Return the best power product or the best constant, changed by one move."""
        view = rng.choice(self._table.views).first_rows
        with np.errstate(all="ignore"):
            start = view.power_product(view.target, rounded=True)
        return Individual(self.mutate([to_tree(whole(start))], rng))

    def mutate(self, trees: list[Tree], rng: Random = GLOBAL_RANDOM) -> list[Tree]:
        """Make one of the moves, at a random site."""
        for _ in range(_TRIES):
            if tree := self._moved(trees, rng.choices(self._moves, cum_weights=self._chances)[0], rng):
                return [tree]
        return list(trees)

    def mate(self, trees: list[Tree], others: list[Tree], rng: Random = GLOBAL_RANDOM) -> list[Tree]:
        """Bring a term of the other parent into this one, as a term or as a factor."""
        gift = rng.choice([node for node in prefix_order(from_trees(others)) if isinstance(node, Term)])

        def graft(law: Linearised, site: Site, rng: Random) -> Term:
            if gift.factors and rng.random() < 0.6:
                return times(law, site, self._table.constant(1).with_factors((rng.choice(gift.factors),)), rng)
            slopes = law.values(gift) * site.slopes
            return total(site.term, gift.scaled((slopes @ law.misfit / (slopes @ slopes)).item()))

        return [tree] if (tree := self._moved(trees, graft, rng)) else list(trees)

    def _moved(self, trees: list[Tree], move: Move, rng: Random) -> Tree | None:
        with np.errstate(all="ignore"):
            law = self._linearised(from_trees(trees))
            site = law.root if move in AT_THE_ROOT or rng.random() < 0.15 else rng.choice(law.sites)
            try:
                term = move(law, site, rng)
            except ArithmeticError, IndexError, ValueError:  # The site is zero, or not finite, where the move looked.
                return None
        tree = term and law.replaced(site, term)
        is_allowed = tree and all(isinstance(node, Term) or node.function in self._functions for node in tree)
        return tree if is_allowed and theme_of(trees).admits(tree or (), is_tuned=False) else None

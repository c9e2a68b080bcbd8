"""A law, linearised: where it can be changed, and which change would explain most of what it misses."""

from collections.abc import Callable, Hashable
from random import Random
from typing import NamedTuple

import numpy as np

from mgp.engine.power_products import Relax, linearise
from mgp.program.tree import Tree
from mgp.search.laws.library import Library, Shelf
from mgp.search.laws.nodes import Factor, Term, prefix_order, total
from mgp.search.laws.programs import encode, values_of
from mgp.search.laws.regression import orthonormal, shortlist
from mgp.search.laws.table import View


class Site(NamedTuple):
    """A term of a law, or one of its sums taken as a term."""

    place: int  # In prefix order
    term: Term
    values: np.ndarray
    slopes: np.ndarray  # Of the scaled output by these values


class Linearised:
    def __init__(self, law: Factor, view: View, library: Library) -> None:
        self.law, self.view, self.table, self.library = law, view, view.table, library
        self._nodes, self._program = prefix_order(law), encode(law, view.table)
        trace, self.misfit, jacobian = linearise(self._program, view.sample, int(self._program.free.sum()))
        self.sites = [
            Site(place, node, trace.values[place], trace.adjoints[place])
            if isinstance(node, Term)
            else Site(place, total(*node.terms), trace.arguments[place], trace.adjoints[place + 1])
            for place, node in enumerate(self._nodes)
            if isinstance(node, Term) or len(node.terms) > 1
        ]
        self._bases = {Relax.UNROUND: orthonormal(jacobian)}
        self._rankings: dict[Hashable, list] = {}

    @property
    def root(self) -> Site:
        return self.sites[0]

    def replaced(self, site: Site, term: Term) -> Tree:
        old = self._nodes[site.place]
        new = term if isinstance(old, Term) else Factor(old.function, old.power, (term,))
        return Tree(self._nodes[: site.place] + prefix_order(new) + self._nodes[self._program.ends[site.place] :])

    def values(self, term: Term) -> np.ndarray:
        return values_of(term, self.table, self.view.sample)

    def basis(self, relax: Relax) -> np.ndarray:
        """Return the changes in the output that tuning alone could make."""
        if relax not in self._bases:
            program = encode(self.law, self.table, relax)
            count = int(program.free.sum())
            is_spare = count < self.view.length / 2
            jacobian = linearise(program, self.view.sample, count)[2]
            self._bases[relax] = orthonormal(jacobian) if is_spare else self._bases[Relax.UNROUND]
        return self._bases[relax]

    def screen(self, shelf: Shelf, slopes: np.ndarray, rng: Random) -> tuple[Term, np.ndarray, float]:
        """Draw a term that explains much of the misfit when the output changes by `slopes` times it.

        Return it, its values and its coefficient. What tuning could explain without it does not count.
        """
        relax = Relax.ALL if rng.random() < 0.7 else Relax.UNROUND
        rows = len(self.misfit)
        index, coefficient = self.draw(
            (id(shelf), relax, slopes.tobytes()),
            lambda: shortlist(shelf.on(rows), slopes, self.basis(relax), self.misfit),
            rng,
        )
        return shelf.terms[index], shelf.values[index, :rows], coefficient

    def draw[Item](self, key: Hashable, rank: Callable[[], list[Item]], rng: Random) -> Item:
        """Draw from the head of a ranking, which is made only once for each key."""
        if key not in self._rankings:
            self._rankings[key] = rank()
        if not (best := self._rankings[key]):
            raise ArithmeticError("No term of this kind can be fitted here")
        return best[int(rng.expovariate(0.6)) % len(best)]

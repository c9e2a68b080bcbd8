"""A law, linearised: where it can be changed, and which change would explain most of what it misses."""

from collections.abc import Callable, Hashable
from random import Random
from typing import NamedTuple

import numpy as np

from mgp.engine.power_products import linearise
from mgp.program.tree import Tree
from mgp.search.laws.library import Library, Shelf
from mgp.search.laws.nodes import Factor, Term, prefix_order, total
from mgp.search.laws.programs import Relax, encode, values_of
from mgp.search.laws.table import View

_SHORTLIST = 8


class Site(NamedTuple):
    """A term of a law, or one of its sums taken as a term."""

    place: int  # In prefix order
    term: Term
    values: np.ndarray
    slopes: np.ndarray  # Of the scaled output by these values


class Linearised:
    def __init__(self, law: Factor, view: View, library: Library, functions: set[int]) -> None:
        self.law, self.view, self.table, self.library, self.functions = law, view, view.table, library, functions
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
        self._shortlists: dict[Hashable, list[tuple[int, float]]] = {}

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
        key = id(shelf), relax, slopes.tobytes()
        return self.draw(key, shelf, lambda values: shortlist(values, slopes, self.basis(relax), self.misfit), rng)

    def draw(
        self, key: Hashable, shelf: Shelf, rank: Callable[[np.ndarray], list[tuple[int, float]]], rng: Random
    ) -> tuple[Term, np.ndarray, float]:
        rows = len(self.misfit)
        if key not in self._shortlists:
            self._shortlists[key] = rank(shelf.on(rows))
        best = self._shortlists[key]
        if not best:
            raise ArithmeticError("No term of this kind can be fitted here")
        index, coefficient = best[int(rng.expovariate(0.6)) % len(best)]
        return shelf.terms[index], shelf.values[index, :rows], coefficient


def orthonormal(vectors: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    is_kept = (lengths > 0) & (lengths < np.inf)
    vectors = vectors[is_kept] / lengths[is_kept, None]
    sizes, directions = np.linalg.eigh(vectors @ vectors.T)
    return (directions[:, sizes > 1e-11] / np.sqrt(sizes[sizes > 1e-11])).T @ vectors


def shortlist(values: np.ndarray, slopes: np.ndarray, basis: np.ndarray, misfit: np.ndarray) -> list[tuple[int, float]]:
    """List the rows of ``values * slopes`` that best explain the misfit beyond the basis, each with its coefficient."""
    left = misfit - (basis @ misfit) @ basis
    products = values @ (np.vstack([left, basis]) * slopes).T
    lengths = (values * values) @ (slopes * slopes)
    novelties = lengths * (1 + 1e-9) - np.einsum("ij,ij->i", products[:, 1:], products[:, 1:])
    coefficients = products[:, 0] / novelties
    gains = coefficients * products[:, 0]
    gains[~(gains < np.inf)] = 0.0
    best = np.argsort(-gains, kind="stable")[:_SHORTLIST].tolist()
    return [(index, coefficients[index].item()) for index in best if gains[index] > 0]

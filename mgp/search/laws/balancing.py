"""Keep laws dimensionally sound. Units are linear constraints on the exponents of each power product."""

import math
from itertools import product

import numpy as np
from scipy.linalg import qr

from mgp.engine.power_products import HOMOGENEOUS
from mgp.program.units import TOLERANCE, Dimensions
from mgp.search.laws.nodes import Exponents, Factor, Term
from mgp.search.laws.table import LawTable


class Balancer:
    def __init__(self, table: LawTable, dimensions: Dimensions) -> None:
        self._inputs, self._target = dimensions.inputs[table.columns], dimensions.target
        self._centres, self._none = np.array(table.centres), np.zeros(len(dimensions.target))
        self.constraint = self._inputs @ self._inputs.T  # For the kernel, which keeps each term's dimension as it is
        # A column of either sign can take only whole exponents, so it is used only where the others will not do.
        self._signed, weights = table.signed, np.where(table.kinds, 1e-4, 1.0)
        self._solver = np.linalg.pinv(self._inputs * weights[:, None]) * weights

    def balanced(self, law: Factor) -> Factor:
        """Change the exponents as little as possible to give each term the dimension that its place calls for."""
        return Factor(law.function, law.power, tuple([self._term(term, self._target)[0] for term in law.terms]))

    def is_sound(self, term: Term) -> bool:
        """Say whether a term is sound within itself, whatever its dimension."""
        return self._term(term, None)[0] == term

    def groups(self, most: int) -> list[Exponents]:
        """List the power products that have no dimension, which are Buckingham's Π groups, the simplest first."""
        width, rank = len(self._inputs), np.linalg.matrix_rank(self._inputs)
        order = qr(self._inputs.T, pivoting=True, mode="r")[1]
        bound, free = order[:rank], order[rank:]
        choices = np.array(
            list(product((0, 1, -1, 2, -2)[: 5 if len(free) < 6 else 3], repeat=min(len(free), 8))), float
        )
        exponents = np.zeros((len(choices), width))
        exponents[:, free[:8]] = choices
        exponents[:, bound] = (-exponents @ self._inputs @ np.linalg.pinv(self._inputs[bound])).round(9) + 0.0
        kept = exponents[~(exponents % np.where(np.isin(range(width), self._signed), 1, 0.5)).any(axis=1)]
        lengths = (np.abs(kept) + (kept != 0) + 2 * (kept % 1)).sum(axis=1)
        return list(map(tuple, kept[np.argsort(lengths, kind="stable")[:most]].tolist()))

    def _term(self, term: Term, wanted: np.ndarray | None) -> tuple[Term, np.ndarray]:
        """Return the term with the `wanted` dimension, or with any if that is None, and the dimension."""
        factors, dimension = [], term.exponents @ self._inputs
        for function, power, (first, *others) in term.factors:
            first, inner = self._term(first, None if function in HOMOGENEOUS else self._none)
            factors.append(Factor(function, power, (first, *(self._term(other, inner)[0] for other in others))))
            dimension += power * inner
        if wanted is None or np.abs(wanted - dimension).max() < TOLERANCE:
            return Term(term.coefficient, term.exponents, tuple(factors)), dimension
        change = (wanted - dimension) @ self._solver
        change[self._signed] = change[self._signed].round()
        exponents = (term.exponents + change).round(12) + 0.0
        coefficient = term.coefficient * math.exp(min(-change @ self._centres, 700))
        return Term(coefficient, tuple(exponents.tolist()), tuple(factors)), wanted

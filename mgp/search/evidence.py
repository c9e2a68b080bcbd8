"""What the rows cannot vouch for, however well it fits them. Every search's formulas pass these same tests."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mgp.program.algebra import as_sum
from mgp.program.expression import Expression, Product, Variable, columns_used, evaluate, walk
from mgp.rows import Rows, mean_and_spread
from mgp.tables.exclusions import least_rows
from mgp.tables.inputs import Definition

_MOST_PROBES = 1024
_MOST_OVERSHOOT = 2.0  # In widths of the target's range


class Trust(NamedTuple):
    """How far a kind of formula is believed where an amount is zero."""

    near_zero: float  # An amount may be zero on a new row if its least value is under this share of its greatest.
    lawlike: float  # A formula may have a pole there if its residuals' spread is under this share of the target's.


TRUST_IN_TERMS, TRUST_IN_LAWS = Trust(0.5, 0.05), Trust(0.19, 0.3)


class Evidence:
    """Judges the terms and the formulas that are fitted to one set of rows."""

    def __init__(self, rows: Rows, definitions: Sequence[Definition] = ()) -> None:
        self._rows, self._least_support = rows, min(least_rows(rows.observations.sum()), rows.length // 4)
        self._dummies = {column for column, each in enumerate(definitions) if each.kind != "number"}

    def supports(self, term: Expression) -> bool:
        """A term that acts on a handful of rows, or on a cell of two categories, only fits those rows' noise."""
        return not self._multiplies_dummies(term) and not any(
            0 < self._support(part) < self._least_support for part, _ in as_sum(term).terms
        )

    def is_wild(self, expression: Expression, mean: np.ndarray, trust: Trust) -> bool:
        """Say whether a zero in a column of amounts sends a formula far past the target's range."""
        probes, (y,), weights = self._probes[trust], self._rows.targets, self._rows.weights
        if not probes.size or mean_and_spread(y - mean, weights)[1] < trust.lawlike * mean_and_spread(y, weights)[1]:
            return False
        predictions, allowed = evaluate(expression, probes), _MOST_OVERSHOOT * np.ptp(y)
        return not ((y.min() - allowed <= predictions) & (predictions <= y.max() + allowed)).all()

    @cached_property
    def _probes(self) -> dict[Trust, np.ndarray]:
        return {each: _with_zeros(self._rows.inputs, each.near_zero) for each in (TRUST_IN_TERMS, TRUST_IN_LAWS)}

    def _multiplies_dummies(self, term: Expression) -> bool:
        """Say whether two dummies would meet in a product if the term were multiplied out."""
        for part in walk(term) if self._dummies else ():
            if isinstance(part, Product):
                counts = [(len(self._dummies.intersection(columns_used(base))), power) for base, power in part.factors]
                if sum(count > 0 for count, _ in counts) > 1 or any(min(each) > 1 for each in counts):
                    return True
        return False

    def _support(self, term: Expression) -> float:
        """Count the observations on which a term acts. A product acts only where no factor has its usual value."""
        if isinstance(term, Variable):
            return math.inf
        acts, middle = np.ones(self._rows.length, bool), self._rows.length // 2
        for base, _ in term.factors if isinstance(term, Product) else [(term, 1.0)]:
            values = evaluate(base, self._rows.inputs, self._rows.length)
            acts &= values != np.partition(values, middle)[middle]
        return float(self._rows.observations @ acts)


def _with_zeros(inputs: np.ndarray, near_zero: float) -> np.ndarray:
    """Return copies of some rows, in each of which one amount is zero, for those amounts that come near it."""
    lows, highs = inputs.min(axis=1), inputs.max(axis=1)
    amounts = np.flatnonzero((lows >= 0) & (lows < near_zero * highs))[:_MOST_PROBES]
    changed = np.resize(amounts, min(_MOST_PROBES, len(amounts) * inputs.shape[1]))
    probes = inputs[:, : len(changed) // max(len(amounts), 1) + 1].repeat(len(amounts), axis=1)[:, : len(changed)]
    probes[changed, np.arange(len(changed))] = 0
    return probes

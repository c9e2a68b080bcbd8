"""The fitted model, which is exactly the formula that it prints."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mgp.program.algebra import as_sum
from mgp.program.expression import Expression, evaluate, map_constants, significant, size
from mgp.rows import Rows

if TYPE_CHECKING:
    import sympy

_BLOCK_ROWS = 8192  # A block's temporaries stay in the processor's cache.
_PROBE_ROWS = 256


@dataclass(frozen=True, repr=False)
class Formula:
    """A float64 expression in the user's units, over named columns."""

    expression: Expression
    names: tuple[str, ...]
    training_mse: float  # On the rows that it was fitted to, so it flatters the formula
    digits: int = 17  # The significant digits that `str` shows of each constant

    @property
    def size(self) -> int:
        """The number of nodes in `to_sympy()`."""
        return size(self.expression)

    @property
    def features(self) -> list[Expression]:
        """The terms of the outer sum, without their coefficients. A constant has the one feature 1."""
        return [term for term, _ in as_sum(self.expression).terms] or [1.0]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return _evaluate_in_blocks([self.expression], X)[:, 0]

    def transform(self, X: np.ndarray) -> np.ndarray:
        return _evaluate_in_blocks(self.features, X)

    def to_sympy(self) -> "sympy.Expr":
        from mgp.model.symbolic import to_sympy

        return to_sympy(self.expression, self.names)

    def __str__(self) -> str:
        from mgp.model.symbolic import to_text

        return to_text(self.expression, self.names, self.digits)

    def __repr__(self) -> str:
        return f"Formula(size={self.size}, training_mse={self.training_mse:.4g}: {self})"


def with_enough_digits(formula: Formula, rows: Rows) -> Formula:
    """Show the fewest digits whose rounding is lost in the formula's own error, so that copying the text is safe."""
    columns = rows.inputs[:, :_PROBE_ROWS]
    exact = evaluate(formula.expression, columns)
    allowed = 0.01 * math.sqrt(formula.training_mse) + 1e-10 * np.abs(exact).max()
    for digits in range(4, 17):
        shown = map_constants(formula.expression, partial(significant, digits=digits))
        if np.abs(evaluate(shown, columns) - exact).max() <= allowed:
            return replace(formula, digits=digits)
    return formula


def _evaluate_in_blocks(expressions: list[Expression], X: np.ndarray) -> np.ndarray:
    rows = np.asarray(X, float)
    values = np.empty((len(rows), len(expressions)))
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        columns = np.ascontiguousarray(rows[block].T)
        for index, expression in enumerate(expressions):
            values[block, index] = evaluate(expression, columns)
    return values

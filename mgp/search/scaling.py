"""From the user's rows to the engine's scaled float32 table, keeping the way back to the user's units."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import ridge_regression

from mgp.engine.workspace import Table, aligned_zeros, padded
from mgp.program.algebra import linear
from mgp.program.expression import Expression, Variable
from mgp.program.individual import Individual
from mgp.program.tree import to_expression
from mgp.rows import Rows, mean_and_spread
from mgp.search.proposal import Terms

_ROWS_FOR_IMPORTANCE = 10_000


class Input(NamedTuple):
    """One of the engine's input columns: ``(column - centre) / unit``."""

    column: int
    centre: float = 0.0
    unit: float = 1.0

    def of(self, inputs: np.ndarray) -> np.ndarray:
        return (inputs[self.column] - self.centre) / self.unit

    def inverse(self, place: int) -> Expression:
        """Return the user's column in terms of this input, which is at `place` among the engine's."""
        return linear([(Variable(place), self.unit)], self.centre)

    def expression(self, rows: Rows) -> Expression:
        variable = Variable(self.column, nonnegative=bool(rows.inputs[self.column].min() >= 0))
        return linear([(variable, 1 / self.unit)], -self.centre / self.unit)


class One:
    """The input column from which an edge's weight makes a constant."""

    def of(self, inputs: np.ndarray) -> np.ndarray:
        return np.ones(inputs.shape[1])

    def expression(self, rows: Rows) -> Expression:
        return 1.0


def standardised_inputs(rows: Rows) -> tuple[list[Input], list[int]]:
    """Return an input for each of the user's columns, and list those that are neither constant nor a repeat."""
    inputs = []
    usable: dict[int, int] = {}
    for column, values in enumerate(rows.inputs):
        mean, spread = mean_and_spread(values, rows.weights)
        # A column that was centred already would otherwise leave a constant of rounding error in the formula.
        inputs.append(Input(column, mean if abs(mean) > 1e-9 * spread else 0.0, spread or 1.0))
        if spread:
            usable.setdefault(hash(values.tobytes()), column)
    return inputs, list(usable.values())


def build_table(rows: Rows, inputs: Sequence[Input | One], held_out: int = 0) -> Table:
    """Scale and pad the rows. The last `held_out` of them are for validation."""
    training, width = rows.length - held_out, padded(rows.length)
    table = Table(
        aligned_zeros(len(inputs), width),
        aligned_zeros(len(rows.targets), width),
        *aligned_zeros(3, width),
    )
    for scaled, source in zip(table.inputs, inputs, strict=True):
        scaled[: rows.length] = source.of(rows.inputs)
        scaled[rows.length :] = scaled[0]  # Padding must be finite wherever the data is.
    for scaled, values in zip(table.targets, rows.targets, strict=True):
        mean, spread = mean_and_spread(values[:training], rows.weights[:training])
        scaled[: rows.length] = (values - mean) / (spread or 1.0)
    shares = rows.weights[:training] / rows.weights[:training].sum()
    table.weights[:training] = shares
    table.observation_weights[:training] = shares / rows.observations[:training]
    table.validation_weights[training : rows.length] = rows.weights[training:] / rows.weights[training:].sum()
    return table


def importances(table: Table, columns: list[int], ridge: float) -> np.ndarray:
    """Return each standardised column's share of the coefficients in a linear model."""
    if not columns:
        return np.empty(0)
    rows = slice(_ROWS_FOR_IMPORTANCE)
    weights = table.weights[rows].astype(float)
    inputs, targets = table.inputs[columns, rows].T.astype(float), table.targets[:, rows].T.astype(float)
    coefficients = ridge_regression(inputs, targets, ridge, sample_weight=weights / weights.sum(), solver="cholesky")
    sizes = np.abs(np.atleast_2d(coefficients)).sum(axis=0) + 1e-12
    return sizes / sizes.sum()


def as_terms(individual: Individual, inputs: Sequence[Expression], adaptivity: float = 1.0) -> Terms:
    """Return the individual's useful features in the user's units, given what each of the engine's inputs is there."""
    fit, trees = individual.fit, list(compress(individual, individual.coefficients))
    # Choosing a feature counts once, and its inner freedom twice: it was tuned, and it won among many that were.
    freedom = adaptivity * (2 * fit.freedom + len(trees))
    return Terms(tuple(to_expression(tree, inputs) for tree in trees), (fit.ridge,) * len(trees), freedom)

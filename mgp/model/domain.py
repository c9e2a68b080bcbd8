"""Warn of rows on which a formula has no finite value, or has crossed a pole that the training rows did not."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mgp.program.expression import Call, Expression, Product, Sum, columns_used, evaluate, walk
from mgp.tables.cells import listed
from mgp.tables.inputs import Definition, InputWarning

_Columns = Mapping[int, np.ndarray]


def warn_outside_domain(
    expressions: Sequence[Expression],
    definitions: Mapping[int, Definition],
    columns: _Columns,
    outputs: np.ndarray,
    table: Any,
) -> None:
    """`columns` has each variable's values on the rows of `table`, and `outputs` a column for each expression."""
    messages, is_finite = [], np.asarray(np.isfinite(outputs).all(axis=1))
    if len(rows := np.flatnonzero(~is_finite)):
        blamed = {index for each in expressions for index in _not_finite_through(each, columns, rows)}
        names = dict.fromkeys(definitions[index].column for index in sorted(blamed))
        messages.append(f"The formula has no finite value on {_places(table, rows)}, because of {listed(names)}.")
    arguments = {argument for each in expressions for argument in _singular_at_zero(each)}
    for index, definition in definitions.items():
        rows = _across_zero([each for each in arguments if index in columns_used(each)], index, definition, columns)
        if len(rows := rows[is_finite[rows]]):
            messages.append(
                f"On {_places(table, rows)}, {definition.column!r} gives a logarithm, root or divisor a sign that it "
                "did not have in training, so the prediction is unfounded."
            )
    for message in messages:
        warnings.warn(message, InputWarning, stacklevel=5)


def _places(table: Any, rows: np.ndarray) -> str:
    index = table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(table))
    return f"{index.name or 'row'}{'s' * (len(rows) > 1)} {listed(index[rows].tolist(), 10)}"


def _on_rows(expression: Expression, columns: _Columns, rows: np.ndarray) -> np.ndarray:
    return evaluate(expression, {index: columns[index][rows] for index in columns_used(expression)}, len(rows))


def _not_finite_through(expression: Expression, columns: _Columns, rows: np.ndarray) -> Iterator[int]:
    """Yield the variables of the smallest parts that are not finite on some of these rows."""
    rows = rows[~np.isfinite(_on_rows(expression, columns, rows))]
    if not len(rows):
        return
    unexplained = np.ones(len(rows), bool)
    for part in _parts(expression):
        yield from _not_finite_through(part, columns, rows)
        unexplained &= np.isfinite(_on_rows(part, columns, rows))
    if unexplained.any():
        yield from columns_used(expression)


def _parts(expression: Expression) -> Sequence[Expression]:
    match expression:
        case Product(factors) if len(factors) > 1:
            return [Product((factor,)) for factor in factors]  # So that a/b is blamed on b alone
        case Sum(_, pairs) | Product(pairs):
            return [part for part, _ in pairs]
        case Call(_, args):
            return args
    return ()


def _singular_at_zero(expression: Expression) -> Iterator[Expression]:
    """Yield the factors of every logarithm's argument, root and divisor, without any absolute value."""
    for part in walk(expression):
        match part:
            case Call("log" | "pow", (argument, *_)):
                yield from _factors(argument)
            case Product(factors):
                for base, exponent in factors:
                    if exponent < 0 or exponent % 1:
                        yield from _factors(base)


def _factors(expression: Expression) -> list[Expression]:
    match expression:
        case Call("abs", (argument,)):
            return _factors(argument)
        case Product(factors):
            return [factor for base, _ in factors for factor in _factors(base)]
    return [expression]


def _across_zero(arguments: list[Expression], index: int, definition: Definition, columns: _Columns) -> np.ndarray:
    """Return the rows where an argument would change its sign if this variable were moved into its training range."""
    if not arguments or definition.low is None:
        return np.zeros(0, int)
    nearest = columns[index].clip(definition.low, definition.high)
    rows, moved = np.flatnonzero(nearest != columns[index]), {**columns, index: nearest}
    changes = [np.sign(_on_rows(each, columns, rows)) != np.sign(_on_rows(each, moved, rows)) for each in arguments]
    return rows[np.any(changes, axis=0)]

"""Rows in which an input is missing: they are kept from the search, and a law predicts its mean there.

A gap is filled with the input's median, but the mean of a² is not the square of a's median. The rows with gaps are
seldom enough to show the difference, so it is taken from the other rows.
"""

from collections.abc import Sequence

import numpy as np

from mgp.program import literal
from mgp.program.expression import Expression, Product, Sum, Variable, columns_used, evaluate, rebuilt
from mgp.rows import Rows
from mgp.tables.inputs import Definition

_MOST_GAPS = 0.3  # The share of the rows that the search may do without


def complete_rows(rows: Rows, definitions: Sequence[Definition]) -> np.ndarray:
    """List the rows that have no marked gap, since no law holds for a filled-in value. List all if those are few."""
    marks = [column for column, each in enumerate(definitions) if each.kind == "missing"]
    has_gap = rows.inputs[marks].any(axis=0)
    return np.flatnonzero(~has_gap | (has_gap.mean() > _MOST_GAPS))


def with_gap_terms(law: Expression, rows: Rows, definitions: Sequence[Definition]) -> Expression:
    """Give each function of an input that has a mark for its gaps its mean value there: a² → a² + c·a_missing."""
    for mark, definition in enumerate(definitions):
        if definition.kind == "missing" and mark not in columns_used(law) and 0 < rows.inputs[mark].mean() < 1:
            for column, each in enumerate(definitions):
                if each.kind == "number" and each.column == definition.column and not each.clock:
                    law = _averaged(law, column, mark, rows)
    return law


def _averaged(part: Expression, column: int, mark: int, rows: Rows) -> Expression:
    def corrected(function: Expression) -> Expression:
        values, is_gap = evaluate(function, rows.inputs), rows.inputs[mark] == 1
        change = np.average(values[~is_gap], weights=rows.weights[~is_gap]) - values[is_gap][0]
        return literal.linear([(function, 1.0), (Variable(mark), float(change))])

    if columns_used(part) == [column]:
        return corrected(part)
    if isinstance(part, Product):
        own = [pair for pair in part.factors if columns_used(pair[0]) == [column]]
        others = [
            (_averaged(base, column, mark, rows), power) for base, power in part.factors if (base, power) not in own
        ]
        return literal.product([*others, (corrected(literal.product(own)), 1.0)] if own else others)
    changed = rebuilt(part, lambda each: _averaged(each, column, mark, rows))
    return literal.linear(changed.terms, changed.constant) if isinstance(changed, Sum) else changed

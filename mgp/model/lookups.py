"""Rewrite a formula for reading, so that the indicators of a text column become one symbol and a table of values.

The new symbols are variables, numbered on from the inputs. Nothing here changes what a formula predicts.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mgp.program import literal
from mgp.program.algebra import as_sum
from mgp.program.constants import constants_in, filled_in, with_constants
from mgp.program.derivatives import linearised
from mgp.program.expression import Constant, Expression, Product, Sum, Variable, columns_used, evaluate, rebuilt, walk

if TYPE_CHECKING:
    from mgp.model.formula import Formula


class Lookup(NamedTuple):
    """The symbol ``stem[column]``, which has a value for each category."""

    stem: str
    column: str
    values: dict[str, float]
    errors: dict[str, float]  # NaN where there is none


class Tabulated(NamedTuple):
    templates: tuple[Expression, ...]  # Their constants have names, if the formula has error estimates.
    lookups: dict[int, Lookup]  # By the number of the variable


def tabulated(formula: "Formula") -> Tabulated:
    rewriter = _Rewriter(formula)
    sources = (rewriter.ungrouped(formula.uncertainty.template),) if formula.uncertainty else formula.expressions
    return Tabulated(tuple(map(rewriter.gathered, sources)), rewriter.lookups)


def free_letters(formula: "Formula", letters: str) -> Iterator[str]:
    """Yield names for new symbols, which no column or constant has."""
    taken = {formula.target, *formula.inputs.columns}
    taken |= {
        name.partition("[")[0] for name in constants_in(formula.uncertainty.template if formula.uncertainty else 0.0)
    }
    names = (f"{letter}{lap if lap > 1 else ''}" for lap in count(1) for letter in letters)
    return (name for name in names if name not in taken)


def _indicators(formula: "Formula", column: str, categories: list[str]) -> dict[int, np.ndarray]:
    """Return the value of each of a column's indicators on these categories."""
    return {
        number: np.array([float(each.category == category) for category in categories])
        for number, each in formula.definitions.items()
        if each.kind == "category" and each.column == column
    }


class _Rewriter:
    def __init__(self, formula: "Formula") -> None:
        self._formula, self._stems = formula, free_letters(formula, "abdkmnpqr")
        self._indicators = {number: each for number, each in formula.definitions.items() if each.kind == "category"}
        self.lookups: dict[int, Lookup] = {}

    def ungrouped(self, template: Expression) -> Expression:
        """Give a stated formula its ``V[Subject]`` back, by writing it for one subject and renaming the constant."""
        groups: dict[tuple[str, str], dict[Variable, Constant]] = defaultdict(dict)
        for part in walk(template):
            for (constant, _), (variable, _) in pairwise(part.factors if isinstance(part, Product) else ()):
                if isinstance(constant, Constant) and isinstance(variable, Variable):
                    indicator = self._indicators.get(variable.column)
                    if indicator and constant.name.endswith(suffix := f"[{indicator.category}]"):
                        groups[constant.name.removesuffix(suffix), indicator.column][variable] = constant
        if not groups:
            return template
        symbols: dict[str, Expression] = {}
        settings: dict[int, float] = {}
        for (stem, column), members in groups.items():
            value = Sum(0.0, tuple((Product(((each, 1.0), (mark, 1.0))), 1.0) for mark, each in members.items()))
            symbol = self._added(stem, column, value, [self._indicators[mark.column].category for mark in members])
            symbols |= {each.name: symbol for each in members.values()}
            settings |= {mark.column: float(place == 0) for place, mark in enumerate(members)}
        return _with_inputs(with_constants(template, symbols), settings)

    def gathered(self, expression: Expression) -> Expression:
        """Join the terms of each sum that differ only in a factor which one text column determines."""
        if not isinstance(expression, Sum | Product):
            return rebuilt(expression, self.gathered)
        summed = as_sum(expression)
        groups: dict[object, list[tuple[int, Expression, Expression]]] = defaultdict(list)
        for place, (term, coefficient) in enumerate(summed.terms):
            column, factor, rest = self._split(term)
            groups[place if column is None else (column, filled_in(rest))].append(
                (place, literal.linear([(factor, coefficient)]), rest)
            )
        terms: dict[int, tuple[Expression, float]] = {}
        for key, members in groups.items():
            value = literal.linear((factor, 1.0) for _, factor, _ in members)
            if isinstance(key, tuple) and len(columns_used(value)) > 1:
                categories = self._formula.inputs.categories[key[0]]
                order = np.argsort(evaluate(value, _indicators(self._formula, key[0], categories)), kind="stable")
                symbol = self._added(next(self._stems), key[0], value, [categories[each] for each in order])
                place, _, rest = members[0]
                terms[place] = literal.product([(symbol, 1.0), (self.gathered(rest), 1.0)]), 1.0
            else:
                for place, _, _ in members:
                    term, coefficient = summed.terms[place]
                    terms[place] = rebuilt(term, self.gathered), coefficient
        return literal.linear((terms[place] for place in sorted(terms)), summed.constant)

    def _split(self, term: Expression) -> tuple[str | None, Expression, Expression]:
        """Return a text column, the factors that need nothing but it, and the other factors."""
        factors = term.factors if isinstance(term, Product) else ((term, 1.0),)
        sources = [
            {self._indicators[each].column if each in self._indicators else None for each in columns_used(base)}
            for base, _ in factors
        ]
        columns = [column for each in sources if len(each) == 1 for column in each if column is not None]
        if not columns:
            return None, 1.0, term
        column = max(columns, key=lambda each: len(self._formula.inputs.categories[each]))
        own = [pair for pair, each in zip(factors, sources, strict=True) if each <= {column}]
        rest = [pair for pair, each in zip(factors, sources, strict=True) if not each <= {column}]
        return column, literal.product(own), literal.product(rest)

    def _added(self, stem: str, column: str, value: Expression, categories: list[str]) -> Variable:
        marks = _indicators(self._formula, column, categories)
        values, errors = evaluate(value, marks, len(categories)), self._errors(value, marks, len(categories))
        number = len(self._formula.inputs.definitions) + len(self.lookups)
        self.lookups[number] = Lookup(
            stem, column, *(dict(zip(categories, each.tolist(), strict=True)) for each in (values, errors))
        )
        return Variable(number)

    def _errors(self, value: Expression, marks: dict[int, np.ndarray], rows: int) -> np.ndarray:
        """Carry the constants' errors over to each category's value, to first order."""
        if not (uncertainty := self._formula.uncertainty):
            return np.full(rows, np.nan)
        slopes = linearised(value, marks, {}, constants_in(uncertainty.template), rows)[1].T
        alone = np.where(slopes != 0, np.abs(slopes) * uncertainty.errors, 0).sum(axis=1)
        joint = np.linalg.norm(slopes @ uncertainty.root, axis=1) if uncertainty.root else np.nan
        return np.where(np.count_nonzero(slopes, axis=1) > 1, joint, alone)


def _with_inputs(expression: Expression, values: Mapping[int, float]) -> Expression:
    match rebuilt(expression, lambda part: _with_inputs(part, values)):
        case Variable(column) if column in values:
            return values[column]
        case Sum(constant, terms):
            return literal.linear(terms, constant)
        case Product(factors):
            return literal.product(factors)
        case other:
            return other

"""Rewrites that shorten a fitted expression without changing its value on the data."""

import math
from itertools import product as combinations

from mgp.program.algebra import as_sum, linear, normalised, product
from mgp.program.expression import Expression, Product, Sum, Variable, rebuilt, size

_MOST_TERMS = 12


def multiplied_out(expression: Expression) -> Expression:
    """Distribute every product over the sums that it holds."""
    constant, terms = as_sum(normalised(rebuilt(expression, multiplied_out)))
    return linear([(_distributed(term), coefficient) for term, coefficient in terms], constant)


def _distributed(term: Expression) -> Expression:
    if not isinstance(term, Product):
        return term
    choices: list[list[tuple[Expression, float]]] = []
    for base, exponent in term.factors:
        if isinstance(base, Sum) and exponent in (1, 2, 3):
            choices += [[*base.terms, (1.0, base.constant)][: len(base.terms) + bool(base.constant)]] * int(exponent)
        else:
            choices.append([(Product(((base, exponent),)), 1.0)])
    if math.prod(map(len, choices)) > _MOST_TERMS:
        return term
    return linear(
        (product((part, 1.0) for part, _ in choice), math.prod(coefficient for _, coefficient in choice))
        for choice in combinations(*choices)
    )


def shortened(expression: Expression) -> Expression:
    """Multiply out each product whose parts then merge with other terms."""
    for term, coefficient in as_sum(expression).terms:
        if (parts := _distributed(term)) != term:
            candidate = linear([(expression, 1.0), (term, -coefficient), (parts, coefficient)])
            expression = min(expression, candidate, key=size)
    return expression


def factored(expression: Expression) -> Expression:
    """Take a common factor out of each sum, for as long as that makes the whole shorter."""
    best = expression = normalised(rebuilt(expression, factored))
    if isinstance(expression, Sum) and len(expression.terms) > 1:
        terms = [*expression.terms, (1.0, expression.constant)]
        factors = [term.factors if isinstance(term, Product) else ((term, 1.0),) for term, _ in expression.terms]
        shared = [factor for factor in factors[0] if all(factor in others for others in factors)]
        for taken in [shared, *([factor] for group in factors for factor in group)]:
            inverse = [(base, -exponent) for base, exponent in taken]
            rest = linear((product([(term, 1.0), *inverse]), coefficient) for term, coefficient in terms)
            best = min(best, product([*taken, (rest, 1.0)]), key=size)
    return expression if best is expression else factored(best)


def unsigned(expression: Expression) -> Expression:
    """Forget which inputs were never negative in training."""
    return Variable(expression.column) if isinstance(expression, Variable) else rebuilt(expression, unsigned)

"""Rewrites that shorten a fitted expression without changing its value on the data."""

import math
from collections import defaultdict
from itertools import product as combinations

from mgp.program.algebra import as_sum, is_nonnegative, linear, normalised, product
from mgp.program.expression import Call, Expression, Product, Sum, Variable, rebuilt, size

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


def guarded(expression: Expression) -> Expression:
    """Forget the inputs' signs, and put back the absolute values that keep roots and logarithms real on any input."""
    match rebuilt(expression, guarded):
        case Variable(column):
            return Variable(column)
        case Call(("log" | "pow") as function, (first, *others)):
            return Call(function, (_magnitude(first), *others))
        case Product(factors):
            safe, roots = [], defaultdict(list)
            for base, exponent in factors:
                if exponent % 1 == 0 or is_nonnegative(base):
                    safe.append((base, exponent))
                else:
                    roots[abs(exponent)].append((base, math.copysign(1, exponent)))
            for exponent, bases in roots.items():  # Factors under the same root share one absolute value.
                if len(bases) == 1:
                    safe.append((_magnitude(bases[0][0]), exponent * bases[0][1]))
                else:
                    safe.append((_magnitude(Product(tuple(bases))), exponent))
            return Product(tuple(safe))
        case other:
            return other


def _magnitude(expression: Expression) -> Expression:
    return expression if is_nonnegative(expression) else Call("abs", (expression,))

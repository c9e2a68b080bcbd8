"""Constructors that keep the shape in which a formula was typed. They only do the arithmetic on plain numbers.

`mgp.program.algebra` would turn ``a/(1 + exp(b - c*x))`` into a formula whose author could not find ``a`` in it.
"""

from collections.abc import Callable

import numpy as np

from mgp.program.algebra import Pairs
from mgp.program.expression import Call, Expression, Product, Sum, evaluate, rebuilt


def linear(terms: Pairs, constant: float = 0.0) -> Expression:
    kept: list[tuple[Expression, float]] = []
    for term, coefficient in terms:
        if isinstance(term, float):
            constant += coefficient * term
        elif isinstance(term, Sum) and (coefficient == 1 or _is_scaled_term(term)):
            constant += term.constant
            kept += [(part, coefficient * inner) for part, inner in term.terms]
        elif coefficient:
            kept.append((term, coefficient))
    if not kept:
        return float(constant)
    return kept[0][0] if not constant and len(kept) == 1 and kept[0][1] == 1 else Sum(float(constant), tuple(kept))


def product(factors: Pairs) -> Expression:
    coefficient, kept = np.float64(1), []
    with np.errstate(all="ignore"):
        for base, exponent in factors:
            if abs(exponent) == 1 and isinstance(base, Sum) and _is_scaled_term(base):
                ((base, scale),) = base.terms
                coefficient *= np.float64(scale) ** exponent
            if isinstance(base, float):
                coefficient *= np.float64(base) ** exponent
            elif abs(exponent) == 1 and isinstance(base, Product):
                kept += [(part, power * exponent) for part, power in base.factors]
            elif exponent:
                kept.append((base, exponent))
    term = 1.0 if not kept else kept[0][0] if len(kept) == 1 and kept[0][1] == 1 else Product(tuple(kept))
    return linear([(term, float(coefficient))])


def call(function: str, *args: Expression) -> Expression:
    if all(isinstance(arg, float) for arg in args):
        return float(evaluate(Call(function, args), [], 1)[0])
    if function == "pow" and isinstance(args[1], float):
        return product([(args[0], args[1])])
    return Call(function, args)


def mapped(expression: Expression, change: Callable[[Expression], Expression]) -> Expression:
    """Return the expression with `change` applied to each leaf, and the arithmetic done that this makes possible."""
    match rebuilt(expression, lambda part: mapped(part, change)):
        case Sum(constant, terms):
            return linear(terms, constant)
        case Product(factors):
            return product(factors)
        case Call(function, args):
            return call(function, *args)
        case leaf:
            return change(leaf)


def _is_scaled_term(expression: Sum) -> bool:
    return len(expression.terms) == 1 and not expression.constant

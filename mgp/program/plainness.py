"""Whether a person can read a formula term by term."""

from functools import lru_cache

from mgp.program.expression import KEPT_PARTS, Call, Expression, Product, Sum


@lru_cache(KEPT_PARTS)
def is_plain(expression: Expression) -> bool:
    """A plain formula has no sine or cosine, and no function or fractional power inside another but an outer exp."""
    match expression:
        case Sum(0.0, ((term, _),)):
            return is_plain(term)
        case Product(factors):
            return all(
                is_plain(base) if exponent == 1 else _nesting(Product(((base, exponent),))) <= 1
                for base, exponent in factors
            )
        case Call("exp", (argument,)):
            return _nesting(argument) <= 1
    return _nesting(expression) <= 1


@lru_cache(KEPT_PARTS)
def _nesting(expression: Expression) -> int:
    """Count the functions inside one another, where a wave counts as two."""
    match expression:
        case Sum(_, terms):
            return max(_nesting(term) for term, _ in terms)
        case Product(factors):
            return max(_nesting(base) + (exponent % 1 != 0) for base, exponent in factors)
        case Call(function, args):
            return max(map(_nesting, args)) + 1 + (function in ("sin", "cos"))
    return 0

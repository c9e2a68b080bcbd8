"""Constructors that keep expressions in normal form.

Constants are folded, like terms and like factors are merged, and scale factors move outwards until a coefficient
absorbs them. Scaling the inputs for the search therefore leaves no trace in the formula.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TypeGuard

import numpy as np

from mgp.program.expression import KEPT_PARTS, Call, Expression, Product, Sum, Variable, evaluate, rebuilt

Pairs = Iterable[tuple[Expression, float]]

# A factor of more than e to this power stays where it is, because moving it outwards could overflow.
_LARGEST_LOG_SCALE = 250.0
# An exponential keeps a larger offset than this, as in exp(year - 2000), which reads better than exp(year) / 1e868.
_LARGEST_LOG_FACTOR = 40.0


def linear(terms: Pairs, constant: float = 0.0) -> Expression:
    """Return ``constant + Σ coefficient * term``."""
    merged: dict[Expression, float] = defaultdict(float)
    for term, coefficient in terms:
        if isinstance(term, Sum):
            constant += coefficient * term.constant
            for part, inner in term.terms:
                merged[part] += coefficient * inner
        elif isinstance(term, float):
            constant += coefficient * term
        else:
            merged[term] += coefficient
    kept = _in_order(merged)
    if not kept:
        return float(constant)
    if constant == 0 and len(kept) == 1 and kept[0][1] == 1:
        return kept[0][0]
    return Sum(float(constant), kept)


def as_sum(expression: Expression) -> Sum:
    if isinstance(expression, float):
        return Sum(expression, ())
    return expression if isinstance(expression, Sum) else Sum(0.0, ((expression, 1.0),))


def product(factors: Pairs) -> Expression:
    """Return ``Π base ** exponent``. A base under a fractional exponent must not be negative."""
    coefficient = 1.0
    merged: dict[Expression, float] = defaultdict(float)
    exponentials = []
    pending = list(factors)
    while pending:
        base, exponent = pending.pop()
        whole = exponent % 1 == 0
        scale, unit = _split_scale(base, keep_sign=not whole)
        if isinstance(base, float) or abs(exponent * math.log(abs(scale))) < _LARGEST_LOG_SCALE:
            coefficient *= scale if exponent == 1 or scale == 1 else _power(scale, exponent)
            base = unit
        match base:
            case float():
                pass
            case Product(inner) if whole or all(is_nonnegative(part) for part, _ in inner):
                pending += [(part, power * exponent) for part, power in inner]
            case Call("exp", (argument,)):
                exponentials.append((argument, exponent))
            case _:
                merged[base] += exponent
    if exponentials:
        scale, exponential = _split_scale(call("exp", linear(exponentials)))
        coefficient *= scale
        if not isinstance(exponential, float):
            merged[exponential] = 1.0
    for base, exponent in list(merged.items()):
        if isinstance(base, Call) and base.function == "abs" and exponent % 2 == 0:
            merged[base.args[0]] += merged.pop(base)
    kept = _in_order(merged)
    if not kept:
        return coefficient
    return linear([(kept[0][0] if len(kept) == 1 and kept[0][1] == 1 else Product(kept), coefficient)])


def call(function: str, *args: Expression) -> Expression:
    """Return `function` of `args`, rewritten where an identity makes it shorter."""
    if all(isinstance(arg, float) for arg in args):
        return float(evaluate(Call(function, args), [np.zeros(1)])[0])
    scale, unit = _split_scale(args[0])
    match function, args:
        case "pow", (base, float(exponent)):
            return product([(base, exponent)])
        case "sign", _:
            return linear([(Call("sign", (unit,)), math.copysign(1, scale))])
        case "abs", _:
            return linear([(unit if is_nonnegative(unit) else Call("abs", (unit,)), abs(scale))])
        case "exp", (Sum(constant, terms),) if 0 < abs(constant) < _LARGEST_LOG_FACTOR:
            return linear([(call("exp", linear(terms)), math.exp(constant))])
        case "exp", (argument,) if any(_is_log(term) for term, _ in as_sum(argument).terms):
            constant, terms = as_sum(argument)
            powers = [(term.args[0], exponent) for term, exponent in terms if _is_log(term)]
            return product(
                [*powers, (call("exp", linear([each for each in terms if not _is_log(each[0])], constant)), 1)]
            )
        case "log", (Call("exp", (argument,)),):
            return argument
        case "log", (Product(((base, exponent),)),) if exponent % 2 or is_nonnegative(base):
            return linear([(call("log", base), exponent)])
        case "log", _ if scale > 0 and scale != 1:
            return linear([(call("log", unit), 1.0)], math.log(scale))
        case "max", (first, float(floor)) if abs(scale) != 1 or as_sum(first).constant != 0:
            # max(w x + b, c) is |w| max(±x, (c - b) / |w|) + b, whose outer constants merge with their neighbours.
            constant, terms = as_sum(first)
            inner = linear((term, coefficient / abs(scale)) for term, coefficient in terms)
            return linear([(Call("max", (inner, (floor - constant) / abs(scale))), abs(scale))], constant)
        case "max", (first, second) if first == second:
            return first
        case "max", (float(), second):
            return call("max", second, args[0])
        case "tanh", _ if abs(scale) == 0.5 and _is_log(unit):  # How the search often spells u / (1 + u)
            return linear([(product([(linear([(unit.args[0], 1.0)], 1.0), -1.0)]), -4 * scale)], 2 * scale)
        case (("sin" | "tanh" | "cos"), (argument,)) if scale < 0:
            mirrored = Call(function, (linear([(argument, -1.0)]),))
            return mirrored if function == "cos" else linear([(mirrored, -1.0)])
        case (("sin" | "cos"), (Sum(phase, terms),)) if phase and phase / (math.pi / 2) % 1 == 0:
            quarter_turns = round(phase / (math.pi / 2)) + (function == "cos")
            return linear([(call(("sin", "cos")[quarter_turns % 2], linear(terms)), (1, -1)[quarter_turns // 2 % 2])])
    return Call(function, args)


def logarithm(expression: Expression) -> Expression:
    """Return the logarithm of a product of positive factors, as a sum."""
    match expression:
        case Sum(0.0, ((term, coefficient),)) if coefficient > 0:
            return linear([(logarithm(term), 1.0)], math.log(coefficient))
        case Product(factors):
            return linear((logarithm(base), exponent) for base, exponent in factors)
    return call("log", expression)


def normalised(expression: Expression) -> Expression:
    """Bring any expression into normal form."""
    match rebuilt(expression, normalised):
        case Sum(constant, terms):
            return linear(terms, constant)
        case Product(factors):
            return product(factors)
        case Call(function, args):
            return call(function, *args)
    return expression


def substituted(expression: Expression, values: Sequence[Expression]) -> Expression:
    """Return the expression with each variable replaced by its entry in `values`."""

    def replaced(part: Expression) -> Expression:
        return values[part.column] if isinstance(part, Variable) else rebuilt(part, replaced)

    return normalised(replaced(expression))


@np.errstate(all="ignore")
def _power(base: float, exponent: float) -> float:
    return float(np.float64(base) ** exponent)


def _is_log(expression: Expression) -> TypeGuard[Call]:
    return isinstance(expression, Call) and expression.function == "log"


def _split_scale(expression: Expression, keep_sign: bool = False) -> tuple[float, Expression]:
    """Write the expression as ``scale * unit``, where the first term of `unit` has coefficient 1 (or -1)."""
    if isinstance(expression, float):
        return expression, 1.0
    if not isinstance(expression, Sum):
        return 1.0, expression
    scale = abs(expression.terms[0][1]) if keep_sign else expression.terms[0][1]
    terms = ((term, coefficient / scale) for term, coefficient in expression.terms)
    return scale, linear(terms, expression.constant / scale)


def is_nonnegative(expression: Expression) -> bool:
    match expression:
        case Variable(_, nonnegative):
            return nonnegative
        case Sum(constant, terms):
            return constant >= 0 and all(coefficient > 0 and is_nonnegative(term) for term, coefficient in terms)
        case Product(factors):
            return all(exponent % 2 != 1 or is_nonnegative(base) for base, exponent in factors)
        case Call("max", args):
            return any(map(is_nonnegative, args))
        case Call("pow", (base, _)):
            return is_nonnegative(base)
        case Call(function, _):
            return function in ("abs", "acos", "cosh", "exp")
    return isinstance(expression, float) and expression >= 0


def _in_order(numbers: dict[Expression, float]) -> tuple[tuple[Expression, float], ...]:
    """Drop the zeros and sort the rest, so that equal sums and products compare equal."""
    pairs = [(part, float(number)) for part, number in numbers.items() if number != 0]
    return tuple(sorted(pairs, key=lambda pair: _rank(pair[0])) if len(pairs) > 1 else pairs)


@lru_cache(KEPT_PARTS)
def _rank(expression: Expression) -> tuple:
    match expression:
        case Variable(column):
            return 0, column
        case Product(factors):
            return 1, [(_rank(base), exponent) for base, exponent in factors]
        case Sum(constant, terms):
            return 2, [(_rank(term), coefficient) for term, coefficient in terms], constant
        case Call(function, args):
            return 3, function, [_rank(arg) for arg in args]
    return 4, expression

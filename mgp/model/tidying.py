"""Rewrites that shorten a fitted expression without changing its value on the data."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, permutations
from itertools import product as all_choices

from mgp.program import literal
from mgp.program.algebra import as_sum, call, linear, normalised, product
from mgp.program.expression import Call, Expression, Product, Sum, Variable, map_constants, rebuilt, size
from mgp.program.numbers import as_ratio, snapped

_MOST_TERMS = 12
_FITTED_ERROR = 1e-9  # Relative. The constants of an exact fit are as close as this to their true values.


def tidied(law: Expression) -> Expression:
    """Write a law as a person would. The result is not in normal form."""
    law = _rescaled(factored(_rewritten(normalised(law))))
    return map_constants(_with_common_coefficient(_with_small_intercept(law)), snapped)


def _with_small_intercept(law: Expression) -> Expression:
    """a·max(x, k) + b → a·max(x - k, 0) + c and a·log(x + k) + b → a·log(x/k + 1) + c, where c is far smaller than b"""
    constant, terms = as_sum(law := rebuilt(law, _with_small_intercept))
    for place, (term, coefficient) in enumerate(terms):
        match term:
            case Call("max", (argument, float(knot))) if knot:
                shifted, offset = Call("max", (linear([(argument, 1.0)], -knot), 0.0)), coefficient * knot
            case Call("log", (Sum(shift, inner),)) if shift > 0:
                argument = Sum(1.0, tuple((part, number / shift) for part, number in inner))
                shifted, offset = Call("log", (argument,)), coefficient * math.log(shift)
            case _:
                continue
        if abs(constant + offset) < abs(constant) / 3:
            rest = 0.0 if math.isclose(constant, -offset, rel_tol=_FITTED_ERROR) else constant + offset
            return literal.linear([*terms[:place], (shifted, coefficient), *terms[place + 1 :]], rest)
    return law


def _with_common_coefficient(law: Expression) -> Expression:
    """a - a·u → a·(1 - u)"""
    constant, terms = as_sum(law)
    sizes = [abs(number) for number in (constant, *(coefficient for _, coefficient in terms)) if number]
    if len(sizes) < 2 or not math.isclose(min(sizes), max(sizes), rel_tol=_FITTED_ERROR) or _awkwardness(sizes[0]) < 2:
        return law
    signs = Sum(constant and math.copysign(1, constant), tuple((term, math.copysign(1, each)) for term, each in terms))
    return Sum(0.0, ((signs, sizes[0]),))


def _rewritten(expression: Expression) -> Expression:
    """Apply, from the leaves up, the identities that show what a part of a law means."""
    match expression := normalised(rebuilt(expression, _rewritten)):
        case Call("exp", (argument,)):
            return _exponential(_with_vertex(argument))
        case Call(("sin" | "cos") as function, (Sum(phase, terms),)) if abs(phase) > math.pi / 2:
            half_turns = round(phase / math.pi)
            return linear([(call(function, Sum(phase - half_turns * math.pi, terms)), (-1) ** half_turns)])
        case Product():
            return _without_inner_fractions(expression)
        case Sum():
            return _with_squares(expression)
    return expression


def _factors(term: Expression) -> tuple[tuple[Expression, float], ...]:
    return term.factors if isinstance(term, Product) else ((term, 1.0),)


def _exponential(argument: Expression) -> Expression:
    """exp(a·log(b)) → b**a"""
    (constant, terms), powers = as_sum(argument), []
    for term, coefficient in terms:
        for base, exponent in _factors(term):
            if isinstance(base, Call) and base.function == "log" and exponent == 1:
                others = [pair for pair in _factors(term) if pair[0] != base]
                powers.append((call("pow", base.args[0], linear([(product(others), coefficient)])), 1.0))
                terms = tuple(pair for pair in terms if pair[0] != term)
                break
    return product([*powers, (call("exp", linear(terms, constant)), 1.0)])


def _with_vertex(argument: Expression) -> Expression:
    """a·x² + b·x → a·(x - m)² + c, which shows where a peak is"""
    coefficients = dict(as_sum(argument).terms)
    for term, slope in coefficients.items():
        if isinstance(term, Variable) and (curvature := coefficients.get(square := Product(((term, 2.0),)), 0)) < 0:
            shift = slope / curvature / 2
            shifted = product([(linear([(term, 1.0)], shift), 2.0)])
            changes = [(argument, 1.0), (term, -slope), (square, -curvature), (shifted, curvature)]
            return _with_vertex(linear(changes, -curvature * shift**2))
    return argument


def _with_squares(expression: Sum) -> Expression:
    """a² + 2ab + b² → (a + b)²"""
    coefficients: dict[Expression, float] = dict(expression.terms) | {1.0: expression.constant}
    roots = {
        term: product([(base, exponent / 2) for base, exponent in _factors(term)])
        for term, coefficient in coefficients.items()
        if coefficient and (term == 1.0 or all(exponent % 2 == 0 for _, exponent in _factors(term)))
    }
    for first, second in combinations(roots, 2):
        mixed = product([(roots[first], 1.0), (roots[second], 1.0)])
        shift = coefficients.get(mixed, 0.0) / coefficients[first] / 2
        if math.isclose(shift * shift, coefficients[second] / coefficients[first], rel_tol=_FITTED_ERROR):
            square = product([(linear([(roots[first], 1.0), (roots[second], shift)]), 2.0)])
            rest = [pair for pair in coefficients.items() if pair[0] not in (first, second, mixed)]
            shorter = linear([*rest, (square, coefficients[first])])
            return _with_squares(shorter) if isinstance(shorter, Sum) else shorter
    return expression


def _without_inner_fractions(expression: Product) -> Expression:
    """1/(1 + K/x) → x/(x + K), where that is shorter, or hardly longer and a saturation"""
    for base, exponent in expression.factors:
        if isinstance(base, Sum) and exponent % 1 == 0:
            below = {part: -power for term, _ in base.terms for part, power in _factors(term) if power < 0}
            terms = [*base.terms, (1.0, base.constant)]
            cleared = linear((product([(term, 1.0), *below.items()]), coefficient) for term, coefficient in terms)
            others = [pair for pair in expression.factors if pair[0] != base]
            other = product(
                [*others, (cleared, exponent), *((part, -power * exponent) for part, power in below.items())]
            )
            is_saturation = exponent < 0 and len(base.terms) == len(below) == 1
            if size(linear([(other, 2.0)])) < size(linear([(expression, 2.0)])) + 4 * is_saturation:
                return other
    return expression


def _rescaled(expression: Expression, is_inner: bool = False) -> Expression:
    """Give each sum within a product the scale at which its numbers are simplest, and lead with a positive term."""
    if not isinstance(expression, Sum | Product):
        return rebuilt(expression, _rescaled)
    (constant, terms), scaled = as_sum(expression), []
    for term, coefficient in terms:
        factors = []
        for base, exponent in _factors(term):
            if isinstance(base, Sum) and (scale := _best_scale(base, exponent, coefficient)) != 1:
                base = Sum(base.constant / scale, tuple((part, number / scale) for part, number in base.terms))
                coefficient *= scale**exponent
            factors.append((_rescaled(base, is_inner=True), exponent))
        is_sigmoid = is_inner and constant == 1 and len(terms) == 1
        scaled.append(_with_origin(literal.product(factors), coefficient, 3 if is_sigmoid else 25))
    lead = next((place for place, (_, coefficient) in enumerate(scaled) if coefficient > 0), 0)
    return literal.linear([scaled[lead], *scaled[:lead], *scaled[lead + 1 :]], constant)


def _with_origin(term: Expression, coefficient: float, most: float) -> tuple[Expression, float]:
    """c·exp(k·x) → exp(k·(x - m)), if log c is beyond `most`, as it is where x is a year"""
    match term:
        case Call("exp", (Sum(offset, ((Variable() as variable, rate),)),)):
            if abs(offset := offset + math.log(abs(coefficient))) > most:
                shifted = Sum(offset / rate, ((variable, 1.0),))
                return Call("exp", (Sum(0.0, ((shifted, rate),)),)), math.copysign(1, coefficient)
    return term, coefficient


def _best_scale(base: Sum, exponent: float, outer: float) -> float:
    """Choose which term of a sum gets a coefficient of 1. With no round numbers to go by, write x + K or 1 + u."""
    numbers = [coefficient for _, coefficient in base.terms] + [base.constant] * bool(base.constant)
    first = [part for part, _ in _factors(base.terms[0][0])]
    is_shift = len(base.terms) == len(first) == 1 and isinstance(first[0], Variable) and exponent in (1, 2, -1, -2)
    is_log = isinstance(first[0], Call) and first[0].function == "log"
    usual = numbers[0] if is_shift or is_log or not base.constant else base.constant
    scales = [sign * abs(number) for number in (usual, *numbers) for sign in (1, -1)[: 1 + (exponent % 1 == 0)]]

    def clumsiness(scale: float) -> tuple[float, bool, bool]:
        if abs(exponent * math.log(abs(scale)) + math.log(abs(outer))) > 500:
            return math.inf, True, True
        coefficient, inner = outer * scale**exponent, [number / scale for number in numbers]
        return (
            sum(map(_awkwardness, [coefficient, *inner])),
            max(inner) < 0,
            (coefficient if exponent % 2 else inner[0]) < 0,
        )

    return min([*scales, 1.0, 1 / abs(outer) if exponent == 1 else 1.0], key=clumsiness)


def _awkwardness(number: float) -> float:
    ratio = as_ratio(abs(number), _FITTED_ERROR)
    return 4 if ratio is None else 0 if ratio.value == 1 else 1 if ratio.value % 1 == 0 and ratio.value < 100 else 2


def with_whole_bases(expression: Expression) -> Expression:
    """exp(0.693·x) → 2**x, where the base is close to 2 or 10, or is exactly another small whole number"""
    match expression := rebuilt(expression, with_whole_bases):
        case Call("exp", (argument,)):
            (constant, terms), powers = as_sum(argument), []
            for term, rate in terms:
                base = math.exp(min(abs(rate), 10))
                if 1.5 < base < 20 and abs(base - round(base)) < (0.01 if round(base) in (2, 10) else 1e-6):
                    powers.append((Call("pow", (base, linear([(term, math.copysign(1, rate))]))), 1.0))
                    terms = tuple(pair for pair in terms if pair[0] != term)
            return product([*powers, (call("exp", linear(terms, constant)), 1.0)])
    return expression


def multiplied_out(expression: Expression) -> Expression:
    """Distribute every product over the sums that it holds."""
    constant, terms = as_sum(normalised(rebuilt(expression, multiplied_out)))
    return linear([(_distributed(term), coefficient) for term, coefficient in terms], constant)


@lru_cache(maxsize=2000)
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
        for choice in all_choices(*choices)
    )


def divided_out(expression: Expression) -> Expression:
    """Write a ratio of two sums as a quotient and a remainder, where that is shorter."""
    constant, terms = as_sum(normalised(expression))
    return linear([(min(_quotients(term), key=size), coefficient) for term, coefficient in terms], constant)


def _quotients(term: Expression) -> Iterator[Expression]:
    yield term
    for above, below in permutations(_factors(term), 2):
        if isinstance(above[0], Sum) and isinstance(below[0], Sum) and (above[1], below[1]) == (1, -1):
            others = [pair for pair in _factors(term) if pair not in (above, below)]
            for lead, _ in below[0].terms:
                yield product([*others, (_long_division(above[0], below[0], lead), 1.0)])


def _long_division(above: Sum, below: Sum, lead: Expression) -> Expression:
    """Cancel each term of the numerator that the denominator's term `lead` divides."""
    left, divisor = (dict([*each.terms, (1.0, each.constant)]) for each in (above, below))
    quotient = []
    for _ in range(_MOST_TERMS):
        ratios = [(product([(term, 1.0), (lead, -1.0)]), number) for term, number in left.items() if number]
        whole = [pair for pair in ratios if all(power > 0 for _, power in _factors(pair[0]))]
        if not whole:
            break
        ratio, scale = whole[0][0], whole[0][1] / divisor[lead]
        quotient.append((ratio, scale))
        for term, number in divisor.items():
            before = left.get(part := product([(ratio, 1.0), (term, 1.0)]), 0.0)
            left[part] = 0.0 if math.isclose(before, scale * number, rel_tol=_FITTED_ERROR) else before - scale * number
    return linear([*quotient, (product([(linear(left.items()), 1.0), (below, -1.0)]), 1.0)])


def shortened(expression: Expression) -> Expression:
    """Multiply out each product whose parts then merge with other terms."""
    for term, coefficient in as_sum(expression).terms:
        if (parts := _distributed(term)) != term and _may_shorten(expression, term, parts):
            candidate = linear([(expression, 1.0), (term, -coefficient), (parts, coefficient)])
            expression = min(expression, candidate, key=size)
    return expression


def _may_shorten(expression: Expression, term: Expression, parts: Expression) -> bool:
    present = dict(as_sum(expression).terms)
    return size(parts) < size(term) + 3 or any(part in present for part, _ in as_sum(parts).terms)


@lru_cache(maxsize=2000)
def factored(expression: Expression) -> Expression:
    """Take a common factor out of each sum, for as long as that makes the whole shorter."""
    best = expression = normalised(rebuilt(expression, factored))
    if isinstance(expression, Sum) and len(expression.terms) > 1:
        terms = [*expression.terms, (1.0, expression.constant)]
        factors = [_factors(term) for term, _ in expression.terms]
        powers = [[dict(each).get(base, 0.0) for each in factors] for base, _ in factors[0]]
        shared = [
            (base, min(each, key=abs))
            for (base, _), each in zip(factors[0], powers, strict=True)
            if min(each) * max(each) > 0
        ]
        repeated = [factor for group in factors for factor in group if sum(factor in each for each in factors) > 1]
        for taken in [shared, *([factor] for factor in dict.fromkeys(repeated))]:
            inverse = [(base, -exponent) for base, exponent in taken]
            rest = linear((product([(term, 1.0), *inverse]), coefficient) for term, coefficient in terms)
            best = min(best, product([*taken, (rest, 1.0)]), key=size)
    return expression if best is expression else factored(best)


def unsigned(expression: Expression) -> Expression:
    """Forget which inputs were never negative in training."""
    return Variable(expression.column) if isinstance(expression, Variable) else rebuilt(expression, unsigned)

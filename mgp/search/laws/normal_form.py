"""One way to write each law, with no constant or exponent that another could stand in for."""

import math
from collections.abc import Callable, Iterable
from functools import lru_cache
from operator import mul

from mgp.engine.power_products import (
    ABS,
    ACOS,
    ASIN,
    ATAN,
    COS,
    EXP,
    HOMOGENEOUS,
    LOG,
    RELU,
    SIGNED,
    SIN,
    SUM,
    TANH,
    WITH_ZEROS,
)
from mgp.search.laws.complexity import cheapest_factoring
from mgp.search.laws.nodes import Exponents, Factor, Term, whole
from mgp.search.laws.table import LawTable

_ON_NUMBERS: dict[int, Callable[[float], float]] = {
    SUM: float,
    EXP: math.exp,
    LOG: math.log,
    SIN: math.sin,
    COS: math.cos,
    TANH: math.tanh,
    ASIN: math.asin,
    ACOS: math.acos,
    ATAN: math.atan,
    ABS: abs,
    RELU: lambda number: max(number, 0.0),
}
_ODD, _EVEN = (SIN, TANH, ASIN, ATAN), (COS, ABS)
_LARGEST_LOG_SCALE = 200


def normalised(law: Factor, table: LawTable) -> Factor | None:
    """Return the normal form, or None if a constant part of the law is not a number."""
    try:
        return whole(*_sum(law.terms, table) or [table.constant(0.0)])
    except ArithmeticError, ValueError:
        return None


def _sum(terms: Iterable[Term], table: LawTable) -> list[Term]:
    """Flatten sums within the sum, and merge like terms."""
    merged: dict[tuple[tuple[Factor, ...], Exponents], float] = {}
    for term in terms:
        for coefficient, exponents, factors in _product(term, table) if term.factors else (term,):
            key = factors, _without_powers_of(table.dummies, exponents) if table.dummies else exponents
            merged[key] = merged.get(key, 0.0) + coefficient
    terms = [Term(merged[key], key[1], key[0]) for key in sorted(merged) if merged[key]]
    return _with_offset_in_log(terms) if len(terms) > 1 and terms[-1].factors else terms


def _without_powers_of(dummies: list[int], exponents: Exponents) -> Exponents:
    """A column of 0s and 1s equals any positive power of itself."""
    return tuple([1.0 if each > 0 and column in dummies else each for column, each in enumerate(exponents)])


def _with_offset_in_log(terms: list[Term]) -> list[Term]:
    """a·log(u) + b → a·log(d·u)"""
    for log in terms:
        if len(log.factors) == 1 and log.factors[0][:2] == (LOG, 1):
            for offset in terms:
                ratio = offset.coefficient / log.coefficient
                if not offset.factors and offset.exponents == log.exponents and abs(ratio) < _LARGEST_LOG_SCALE:
                    inner = tuple([term.scaled(math.exp(ratio)) for term in log.factors[0].terms])
                    merged = log.with_factors((Factor(LOG, 1.0, inner),))
                    return [merged if term is log else term for term in terms if term is not offset]
    return terms


def _product(term: Term, table: LawTable) -> list[Term]:
    """Move all that can be into the power product, and merge like factors. A lone sum is multiplied out."""
    outer, pending = Term(term.coefficient, term.exponents), list(term.factors)
    powers: dict[tuple[int, tuple[Term, ...]], float] = {}
    exponent: list[Term] = []
    while pending:
        function, power, inner = pending.pop()
        terms = _sum(inner, table)
        if not terms or (len(terms) == 1 and terms[0].is_constant):
            outer = outer.scaled(math.pow(_ON_NUMBERS[function](terms[0].coefficient if terms else 0.0), power))
        elif function == SUM and len(terms) == 1 and (raised := raised_to(terms[0], power, table)):
            outer = outer.times(Term(raised.coefficient, raised.exponents))
            pending += raised.factors
        elif function == EXP:
            for each in terms:
                if each.is_constant and abs(each.coefficient * power) < _LARGEST_LOG_SCALE:
                    outer = outer.scaled(math.exp(each.coefficient * power))
                elif not any(each.exponents) and [factor[:2] for factor in each.factors] == [(LOG, 1)]:
                    pending.append(Factor(SUM, each.coefficient * power, each.factors[0].terms))
                else:
                    exponent.append(each.scaled(power))
        elif function == SUM and power == 1 and not (pending or powers or exponent):
            return [outer.times(each) for each in terms]
        elif power:
            outer, terms = _standardised(outer, function, power, terms, table)
            key = function, tuple(terms)
            powers[key] = powers.get(key, 0.0) + power
    factors = [Factor(function, power, terms) for (function, terms), power in powers.items() if power]
    if exponent := _sum(exponent, table) if len(exponent) > 1 else exponent:
        factors.append(Factor(EXP, 1.0, tuple(exponent)))
    if len(factors) == 1 and factors[0][:2] == (SUM, 1):
        return [outer.times(each) for each in factors[0].terms]
    return [Term(outer.coefficient, outer.exponents, tuple(sorted(factors)))]


def raised_to(term: Term, power: float, table: LawTable) -> Term | None:
    """Raise each part of a term to a power, unless that would take a root of a part that may be negative."""
    if power % 1 and (
        term.coefficient < 0
        or any(term.exponents[column] and (term.exponents[column] * power % 2) for column in table.signed)
        or any(factor.function not in (EXP, ABS, RELU) and factor.power % 1 == 0 for factor in term.factors)
    ):
        return None
    return Term(
        math.pow(term.coefficient, power),
        tuple([exponent * power + 0.0 for exponent in term.exponents]),
        tuple([Factor(function, inner * power, terms) for function, inner, terms in term.factors]),
    )


def _standardised(
    outer: Term, function: int, power: float, terms: list[Term], table: LawTable
) -> tuple[Term, list[Term]]:
    """Move the sign and scale of a function's argument into the term outside it, where the function allows."""
    if function == LOG and len(terms) == 1 and not terms[0].factors and power % 1 == 0:
        sizes = sorted(filter(None, terms[0].exponents), key=abs)
        degree = sizes[-1] if any(size / sizes[0] % 0.5 for size in sizes) else sizes[0]
        root = terms[0].coefficient > 0 and not any(terms[0].exponents[column] for column in table.signed)
        if root and degree != 1:
            exponents = tuple([exponent / degree + 0.0 for exponent in terms[0].exponents])
            return outer.scaled(degree**power), [Term(terms[0].coefficient ** (1 / degree), exponents)]
    if function not in HOMOGENEOUS:
        if terms[-1].coefficient < 0 and (function in _EVEN or (function in _ODD and power % 1 == 0)):
            return outer.scaled(math.pow(-1, power) if function in _ODD else 1), [each.scaled(-1) for each in terms]
        return outer, terms
    if function == SUM and len(terms) > 1:
        outer, terms = _factored(outer, power, terms, table)
    pivot = max(terms, key=lambda each: _dominance(each, table))
    scale = pivot.coefficient if function == SUM and power % 1 == 0 else abs(pivot.coefficient)
    ordered = [pivot, *(each for each in terms if each is not pivot)]
    divided = [Term(each.coefficient / scale, each.exponents, each.factors) for each in ordered]
    return outer.scaled(math.pow(scale, power)), divided


def _dominance(term: Term, table: LawTable) -> tuple[bool, float]:
    """Rank a sum's terms for the one to hold still in a fit: the largest of those that have nothing else to fit."""
    is_plain = not term.factors and not any(exponent % 0.5 for exponent in term.exponents)
    return is_plain, math.log(abs(term.coefficient)) + sum(map(mul, term.exponents, table.centres, strict=True))


def _factored(outer: Term, power: float, terms: list[Term], table: LawTable) -> tuple[Term, list[Term]]:
    """Take out of the sum, or put into it, the powers of the inputs that make the whole cheapest to write."""
    shifts = _cheapest_shifts(tuple([term.exponents for term in terms]), outer.exponents, power, table.kind_list)
    if not any(shifts):
        return outer, terms
    inverse = Term(1.0, tuple([-shift for shift in shifts]))
    return outer.times(Term(1.0, tuple([shift * power for shift in shifts]))), [term.times(inverse) for term in terms]


@lru_cache(maxsize=20_000)
def _cheapest_shifts(inner: tuple[Exponents, ...], outer: Exponents, power: float, kinds: tuple[int, ...]) -> Exponents:
    shifts = []
    for column, outside, kind in zip(zip(*inner, strict=True), outer, kinds, strict=True):
        choices = [0.0, *(each for each in column if each % 0.5 == 0)]
        if kind & SIGNED and power % 1:
            choices = [each for each in choices if each % 2 == 0 and each * power % 2 == 0]
        if kind & WITH_ZEROS:
            choices = [each for each in choices if each <= min(column)] or [0.0]
        shifts.append(cheapest_factoring(column, outside, power, tuple(choices))[1] if any(column) else 0.0)
    return tuple(shifts)

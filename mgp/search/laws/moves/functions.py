"""Moves that put a part of a law inside a function, or exchange one function for another."""

import math
from operator import sub
from random import Random

import numpy as np

from mgp.engine.power_products import ACOS, ASIN, ATAN, COS, EXP, LOG, SIN, SUM, TANH
from mgp.search.laws.moves.factors import bent_to_fit
from mgp.search.laws.moves.matching import POWERS, fit_line, matched_by_powers, matched_by_scale, root_mean_square
from mgp.search.laws.nodes import Factor, Term, apply, total
from mgp.search.laws.regression import median
from mgp.search.laws.screening import Linearised, Site


def bend(law: Linearised, site: Site, rng: Random) -> Term:
    """t → g(s·t)/s, for a function g that leaves small values as they are"""
    one, largest = law.table.constant(1), np.abs(site.values).max().item()
    scale = rng.choice(
        (
            1 / largest,
            0.3 / largest,
            0.9 / largest,
            1 / root_mean_square(site.values),
            2 / root_mean_square(site.values),
        )
    )
    scale *= rng.choice((1, -1))
    inner = site.term.scaled(rng.choice((scale, scale, scale, 1.0)))
    bent = rng.choice(
        (
            *(apply(function, inner) for function in (SIN, SIN, TANH, ASIN, ATAN)),
            total(apply(EXP, inner), one.scaled(-1)),
            total(apply(EXP, inner), one.scaled(-1)),
            apply(LOG, one, inner),
            inner.times(total(one, inner, power=-1)),
            inner.times(total(one, inner, power=-1)),
        )
    )
    return matched_by_scale(law, site, bent)


def soften(law: Linearised, site: Site, rng: Random) -> Term | None:
    """log(u) + t → log(u·(exp(t) ± 1)). Where the target is a log, a factor exp(t) shows as the term t."""
    terms = law.law.terms
    plain = [term for term in terms if not (term.factors or term.is_constant)]
    logs = [term for term in terms if not any(term.exponents) and [each[:2] for each in term.factors] == [(LOG, 1)]]
    if not (plain and logs):
        return None
    values, log = law.values(softened := rng.choice(plain)), rng.choice(logs)
    if values.min() * values.max() < 0:
        return None
    sign = math.copysign(1, values[0])
    decay = apply(EXP, softened.scaled(-sign)).scaled(rng.choice((1, -1, -1)))  # Written so, it cannot overflow.
    inner = total(*log.factors[0].terms, power=log.coefficient).times(total(law.table.constant(1), decay, power=sign))
    return total(*(term for term in terms if term is not log), apply(LOG, inner))


def raise_sum(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → (t + c)^p - c, or exp(t) or log(t) likewise"""
    low, high, one = site.values.min().item(), site.values.max().item(), law.table.constant(1)
    if low * high > 0 and rng.random() < 0.6:
        size = site.term.scaled(math.copysign(1 / root_mean_square(site.values), low))
        return matched_by_scale(law, site, total(size, power=rng.choice((1.01, 1.01, 0.5, 2, 3))))
    shifted = total(site.term, one.scaled(rng.choice((0.1, 1)) * (high - low) - low)).scaled(1 / (high - low))
    raised = rng.choice((total(shifted, power=rng.choice((*POWERS, 1.01))), apply(EXP, shifted), apply(LOG, shifted)))
    scale, offset = fit_line(law.values(raised), site.values, site.slopes)
    return total(raised.scaled(scale), one.scaled(offset))


def reshape(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t·h(u) → t·g(u)^p, since a wrong function often has the right argument"""
    parts = site.term.factors or [factor for each in law.sites for factor in each.term.factors]
    if not parts or (not site.term.factors and rng.random() < 0.7):
        return None
    inner = _arguments(rng.choice(parts), law.table.centres)
    kept = rng.sample(site.term.factors, max(0, len(site.term.factors) - rng.choice((1, 1, 1, 2, 2, 0))))
    coefficient, exponents, factors = rng.choice(inner)
    if rng.random() < 0.6:
        rounded = np.round(2 * np.array(exponents)) / 2 + 0.0
        coefficient *= np.exp((exponents - rounded) @ law.table.centres).item()
        exponents = tuple(rounded.tolist())
    power, size = rng.choice((1, 1, 1, -1, 0.5, 0.5, -0.5, 2)), abs(coefficient)
    argument = total(Term(size, exponents, factors), power=power)
    if all(factor.power % 2 == 0 for factor in factors):  # The root of a square keeps its sign, as an angle must.
        roots = tuple([factor._replace(power=factor.power * power) for factor in factors])
        argument = Term(size**power, tuple([each * power for each in exponents]), roots) if factors else argument
    return bent_to_fit(law, site, site.term.with_factors(tuple(kept)), argument, rng)


def _arguments(factor: Factor, centres: list[float]) -> list[Term]:
    """List what a factor might be a function of: its terms' sum, or their ratios to the largest."""
    if factor.function != SUM:
        return [total(*factor.terms) if len(factor.terms) > 1 else factor.terms[0]]
    first = max(factor.terms, key=lambda term: math.log(abs(term.coefficient)) + np.dot(term.exponents, centres))
    ratios = [
        Term(
            term.coefficient / first.coefficient,
            tuple(map(sub, term.exponents, first.exponents, strict=True)),
            term.factors,
        )
        for term in factor.terms
        if term is not first
    ]
    return [total(*factor.terms), *ratios, *ratios]


def exchange_power(law: Linearised, site: Site, rng: Random) -> Term | None:
    """x^e → exp(c·x^k), log(c·x) or a bend of x, for one input or for all those of a term"""
    table, term = law.table, site.term
    if not any(term.exponents):
        return None
    column = rng.choice([column for column, exponent in enumerate(term.exponents) if exponent])
    taken = table.variable(column, term.exponents[column]) if rng.random() < 0.75 else Term(1.0, term.exponents)
    rest = Term(term.coefficient, tuple(map(sub, term.exponents, taken.exponents, strict=True)), term.factors)
    power = rng.choice((1, 1, 1, -1, 2)) / term.exponents[column]
    argument = Term(1.0, tuple([float(round(each * power)) for each in taken.exponents]))
    if rng.random() < 0.3:
        return bent_to_fit(law, site, rest, argument, rng)
    logs, values = np.log(np.abs(law.values(taken)) + 1e-30), law.values(argument)
    weights = np.abs(site.values * site.slopes)
    if rng.random() < 0.75:
        return matched_by_scale(law, site, rest.times(apply(EXP, argument.scaled(fit_line(values, logs, weights)[0]))))
    slope, offset = fit_line(np.log(np.abs(values)), np.exp(logs), weights / np.exp(logs))
    return rest.times(apply(LOG, argument.scaled(math.exp(offset / slope)))).scaled(slope)


def swap_function(law: Linearised, site: Site, rng: Random) -> Term | None:
    """g(u)^p → h(u)^p or g(u)^q"""
    if not site.term.factors:
        return None
    old, *others = rng.sample(site.term.factors, len(site.term.factors))
    if old.power == 2 and old.function in (SUM, SIN, COS) and rng.random() < 0.6:  # u² ≈ 2 - 2·cos(u)
        cosine = apply(COS, *(term.scaled(1 if old.function == SUM else 2) for term in old.terms))
        difference = total(law.table.constant(1), cosine.scaled(1 if old.function == COS else -1))
        return matched_by_scale(law, site, site.term.with_factors(tuple(others)).times(difference))
    if old.function == SUM and len(old.terms) == 2 and rng.random() < 0.3:  # (1 + u)^p ≈ exp(p·u)
        growth = old.terms[1].times(total(old.terms[0], power=-1)).scaled(old.power * 0.7)
        return matched_by_powers(law, site, site.term.with_factors(tuple(others)).times(apply(EXP, growth)), rng)
    if old.function == SUM or rng.random() < 0.5:
        new = old._replace(
            power=rng.choice((*POWERS, 1.0, -old.power, old.power + 0.01, old.power + 0.01, 2 * old.power))
        )
    else:
        new = old._replace(function=rng.choice((SUM, EXP, LOG, SIN, COS, TANH, ASIN, ACOS, ATAN)))
    return matched_by_powers(law, site, site.term.with_factors((new, *others)), rng)


def lower_exponential(law: Linearised, site: Site, rng: Random) -> Term | None:
    """exp(u + v) → exp(u)·(c + v)^p, with the same slope at a typical v"""
    exponential = next((factor for factor in site.term.factors if factor.function == EXP), None)
    if not exponential:
        return None
    lowered, *kept = rng.sample(exponential.terms, len(exponential.terms))
    power = rng.choice((*POWERS, 1.0, 1.0, 1.0, 3.01, -3.01))
    base = total(law.table.constant(power - median(law.values(lowered))), lowered).scaled(1 / power)
    rest = site.term.with_factors(tuple([factor for factor in site.term.factors if factor is not exponential]))
    return matched_by_scale(
        law, site, (rest.times(apply(EXP, *kept)) if kept else rest).times(total(base, power=power))
    )


def exchange_exponent(law: Linearised, site: Site, rng: Random) -> Term | None:
    """u → a·u^p + b or a·log(u) + b. A fit alone cannot take an exponent through zero, where a and b have no bound."""
    if site.term.factors or site.term.is_constant or len(law.sites) < 3:
        return None
    smallest = min(filter(None, site.term.exponents), key=abs)
    unit = Term(1.0, tuple([float(round(exponent / smallest)) for exponent in site.term.exponents]))
    power = rng.choice([each for each in (1, 1, -1, -1, 2, -2, 0.5, 0) if each != smallest])
    other = total(unit, power=power) if power else apply(LOG, unit)
    scale, offset = fit_line(law.values(other), site.values, site.slopes)
    return total(other.scaled(scale), law.table.constant(offset))

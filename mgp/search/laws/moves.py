"""The ways to change a law. Each takes a site in it, and returns the term to put there, or None if it does not apply.

A move need only come close, since the tuning that follows is free to change every exponent.
"""

import math
from collections.abc import Callable
from random import Random

import numpy as np

from mgp.engine.periodogram import fourier_sums
from mgp.engine.power_products import ABS, ACOS, ASIN, ATAN, COS, EXP, LOG, SIN, SUM, TANH
from mgp.search.laws.library import Shelf
from mgp.search.laws.nodes import Term, apply, total
from mgp.search.laws.normal_form import raised_to
from mgp.search.laws.screening import Linearised, Site, orthonormal, shortlist

Move = Callable[[Linearised, Site, Random], Term | None]

_POWERS = (-1.0, -1.0, -1.0, 0.5, 0.5, -0.5, -0.5, 2.0, -2.0)


def add_term(law: Linearised, site: Site, rng: Random) -> Term:
    """t → t + c·u, or t + c·u·s for a part s of the law"""
    base, sizes = law.table.constant(1), 1.0
    if rng.random() < 0.5:
        part = site if rng.random() < 0.6 else rng.choice(law.sites)
        base = Term(*part.term[:2]) if part.term.factors and rng.random() < 0.4 else part.term
        sizes = part.values if base is part.term else law.values(base)
    term, values, coefficient = law.screen(_any_shelf(law, rng), site.slopes * sizes, rng)
    if rng.random() < 0.3:
        coefficient = _resized(coefficient, values * sizes / _size(site.values), rng)
    return total(site.term, base.times(term).scaled(coefficient))


def add_factor(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → t·(1 + c·u)^p or t·exp(c·u), where u may be a share of t^(1/p), as in x → √(x² + c·u)"""
    power, one = rng.choice((*_POWERS, 0.0, 0.0, 0.0)), law.table.constant(1)
    base = power and rng.random() < 0.35 and raised_to(Term(1.0, site.term.exponents), -1 / power, law.table)
    sizes = law.values(base) if base else 1.0
    term, values, coefficient = law.screen(_any_shelf(law, rng), site.slopes * site.values * sizes, rng)
    coefficient, values, term = coefficient / (power or 1), values * sizes, term.times(base or one)
    if rng.random() < 0.4 or (power and (coefficient * values).min() < -1 and rng.random() < 0.8):
        coefficient = _resized(coefficient, values, rng)
    change = term.scaled(coefficient)
    return times(law, site, total(one, change, power=power) if power else apply(EXP, change), rng)


def add_knee(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → t·g(u), where g turns t from one power of u to another"""
    knee, _, turn = law.screen(law.library.knees, site.slopes * site.values, rng)
    one, inverse = law.table.constant(1), total(knee, power=-1)
    if rng.random() < 0.5:
        power = rng.choice(
            (math.copysign(max(0.5, min(round(2 * abs(turn)) / 2, 3)), turn), math.copysign(1, turn), turn)
        )
        return times(law, site, total(one, knee, power=max(-6, min(power, 6))), rng)
    knee = rng.choice((knee, knee, inverse))
    bend = rng.choice(
        (
            apply(TANH, knee),
            apply(ATAN, knee),
            apply(LOG, one, knee),
            total(one, apply(EXP, knee.scaled(-1)).scaled(-1)),
            total(apply(EXP, knee), one.scaled(-1), power=-1),
            total(apply(EXP, knee), one, power=-1),
            total(apply(EXP, knee), apply(EXP, knee.scaled(-1)), power=-1),
        )
    )
    return times(law, site, total(bend, power=-math.copysign(1, turn)), rng)


def add_whole_factor(law: Linearised, site: Site, rng: Random) -> Term | None:
    """f → m·f·u^p, by a regression of log(y / f). It finds factors that are far from 1, or that change sign."""
    view, root = law.view, law.root
    weights, ratios = view.log_weights, view.target / root.values

    def rank(logs: np.ndarray) -> list[tuple[int, float]]:
        misfit = np.nan_to_num(np.log(np.abs(ratios)), posinf=0, neginf=0) * weights
        return shortlist(logs, weights, orthonormal(view.log_design * weights), misfit)

    term, _, power = law.draw("whole factor", law.library.log_factors, rank, rng)
    power = min((1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 3.0, -3.0, 4.0, -4.0), key=lambda each: abs(each - power))
    if power % 1 and (values := law.values(term)).min() < 0:
        term = term.scaled(-1) if values.max() <= 0 else apply(ABS, term)
    factor = total(term, power=power)
    return root.term.times(factor).times(view.power_product(ratios / law.values(factor), rng.random() < 0.5))


def reuse_part(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → t·s^p for a part s of the law, since an input often occurs in the same way twice"""
    part = rng.choice(law.sites).term
    if not part.factors:
        return None
    factor = rng.choice(part.factors)
    term = apply(rng.choice((SUM, factor.function)), *factor.terms, power=rng.choice((1.0, -1.0, factor.power, -2.0)))
    return times(law, site, term, rng)


def add_wave(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → t + c·cos(ωu + φ), or t·(1 + ...) or t·cos(...), with ω from the periodogram of the misfit"""
    products, kind = law.library.products, rng.choice(("term", "term", "ripple", "factor"))
    index = rng.randrange(1, 1 + min(len(products.terms) - 1, rng.choice((2, 2, 6, 30)) * law.table.width))
    angle = products.terms[index] if rng.random() < 0.5 else law.table.variable(rng.randrange(law.table.width))
    times, slopes = law.values(angle), site.slopes * (1.0 if kind == "term" else site.values)
    span = np.ptp(times).item()
    spacing, count = math.tau / span / 4, min(2 * len(np.unique(times)) + 2 * law.table.width, 600)
    sums = fourier_sums(times, law.misfit * slopes, spacing, count)[2:]
    peak = int(np.abs(sums).argmax())
    amplitude, phase = 2 * abs(sums[peak].item()) / (slopes @ slopes).item(), np.angle(sums[peak]).item()
    turning = angle.scaled(spacing * (peak + 3))
    if rng.random() < 0.5:
        wave = apply(COS, turning, law.table.constant(-phase))
    else:
        function, share = max((COS, math.cos(phase)), (SIN, math.sin(phase)), key=lambda pair: abs(pair[1]))
        wave = apply(function, turning).scaled(share)
    if kind == "factor":
        return site.term.times(wave.scaled(amplitude))
    return total(site.term, (wave if kind == "term" else wave.times(site.term)).scaled(amplitude))


def shift_input(law: Linearised, site: Site, rng: Random) -> Term | None:
    """x^e → (x + c·u)^e, for a constant or another input u"""
    table, term = law.table, site.term
    if not any(term.exponents):
        return None
    column = rng.choice([column for column, exponent in enumerate(term.exponents) if exponent])
    exponent, values = term.exponents[column], table.inputs[column]
    if rng.random() < 0.5:
        low, high = values.min().item(), values.max().item()
        shift = table.constant(
            -rng.choice((low - (high - low) * 2 ** rng.uniform(-5, 2), rng.uniform(low, high), high + (high - low) / 3))
        )
    else:
        inverse = law.values(table.variable(column, -1))
        other, _, coefficient = law.screen(law.library.products, site.slopes * site.values * exponent * inverse, rng)
        shift = other.scaled(rng.choice((coefficient, math.copysign(1, coefficient))))
    if rng.random() < 0.3:
        exponent = rng.choice((1.0, -1.0, 2.0, -2.0, exponent + 0.1))
    shifted = total(table.variable(column), shift, power=exponent).times(table.variable(column, -exponent))
    return times(law, site, shifted, rng)


def bend(law: Linearised, site: Site, rng: Random) -> Term:
    """t → g(s·t)/s, for a function g that leaves small values as they are"""
    one, largest = law.table.constant(1), np.abs(site.values).max().item()
    scale = rng.choice((1 / largest, 0.3 / largest, 0.9 / largest, 1 / _size(site.values), 2 / _size(site.values)))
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
    return _matched(law, site, bent)


def regroup(law: Linearised, site: Site, rng: Random) -> Term | None:
    """a + b → (a^(1/p) + b^(1/p))^p, or a·g + b → (a + b)·g, or (a + b)·g → a·g + b·g"""
    factors = site.term.factors
    if not factors:
        return None
    sums = [factor for factor in factors if factor.function == SUM and factor.power in (1, 2)]
    if not sums:
        return None
    inner = rng.choice(sums)
    rest = Term(*site.term[:2], tuple([factor for factor in factors if factor is not inner]))
    if rest.factors or inner.power == 2:
        pairs = inner.terms if inner.power == 1 else [a.times(b) for a in inner.terms for b in inner.terms]
        return total(*(rest.times(term) for term in pairs))
    shared = [factor for term in inner.terms for factor in term.factors]
    if shared and rng.random() < 0.7:
        taken = rng.choice(shared)
        outside, keeps_value = Term(*rest[:2], (taken,)), rng.random() < 0.4
        inverse = law.view.power_product(1 / law.values(outside), True)
        inverse = total(outside, power=-1) if keeps_value else inverse
        terms = [
            Term(*term[:2], tuple([each for each in term.factors if each is not taken]))
            if taken in term.factors
            else term.times(inverse)
            for term in inner.terms
        ]
        return outside.times(total(*terms))
    power = rng.choice(_POWERS)
    roots = [total(term.scaled(math.copysign(1, term.coefficient)), power=1 / power) for term in inner.terms]
    signs = [math.copysign(1, term.coefficient * power) if rng.random() < 0.7 else 1.0 for term in inner.terms]
    return _matched(law, site, total(*map(Term.scaled, roots, signs), power=power))


def swap_function(law: Linearised, site: Site, rng: Random) -> Term | None:
    """g(u)^p → h(u)^p or g(u)^q"""
    if not site.term.factors:
        return None
    old, *others = rng.sample(site.term.factors, len(site.term.factors))
    if old.function == SUM or rng.random() < 0.5:
        new = old._replace(power=rng.choice((*_POWERS, 1.0, old.power + 0.01, old.power + 0.01, 2 * old.power)))
    else:
        new = old._replace(function=rng.choice((SUM, EXP, LOG, SIN, COS, TANH, ASIN, ACOS, ATAN)))
    return _like(law, site, Term(*site.term[:2], (new, *others)), rng)


def prune(law: Linearised, site: Site, rng: Random) -> Term | None:
    """Drop a term or a factor or an input, and let a power product make up for it."""
    term = site.term
    if len(term.factors) == 1 and term.factors[0][:2] == (SUM, 1):
        terms = list(term.factors[0].terms)
        sizes = [_size(law.values(each) * site.slopes) * rng.random() ** 2 for each in terms]
        del terms[sizes.index(min(sizes)) if rng.random() < 0.5 else rng.randrange(len(terms))]
        return _like(law, site, total(*terms), rng) if rng.random() < 0.5 else total(*terms)
    if term.factors and rng.random() < 0.7:
        kept = rng.sample(term.factors, len(term.factors) - 1)
        return _like(law, site, Term(*term[:2], tuple(kept)), rng)
    if not any(term.exponents):
        return None
    column = rng.choice([column for column, exponent in enumerate(term.exponents) if exponent])
    exponent = term.exponents[column]
    change = rng.choice((-exponent, -exponent, round(exponent) - exponent or rng.choice((1, -1))))
    return _matched(law, site, term.times(law.table.variable(column, change)))


def replace(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → c·u or t → m·u, for the u that is most like what t should be"""
    shelf, slopes = _any_shelf(law, rng), site.slopes
    keeps = Term(*site.term[:2]) if site.term.factors and rng.random() < 0.5 else law.table.constant(1)
    wanted, sizes = law.misfit + site.values * slopes, slopes * law.values(keeps)
    basis = orthonormal(slopes[None]) if rng.random() < 0.3 else np.zeros((0, len(slopes)))
    key = "replace", id(shelf), len(basis), site.place, keeps
    term, values, coefficient = law.draw(key, shelf, lambda values: shortlist(values, sizes, basis, wanted), rng)
    offset = (wanted - coefficient * values * sizes) @ slopes / (slopes @ slopes) * len(basis)
    return total(keeps.times(term).scaled(coefficient), law.table.constant(offset))


MOVES: dict[Move, float] = {
    add_term: 22,
    add_factor: 16,
    add_knee: 8,
    add_whole_factor: 7,
    reuse_part: 3,
    add_wave: 3,
    shift_input: 5,
    bend: 7,
    regroup: 6,
    swap_function: 6,
    prune: 20,
    replace: 5,
}
AT_THE_ROOT = (add_whole_factor,)


def _any_shelf(law: Linearised, rng: Random) -> Shelf:
    draw = rng.random()
    if draw < (0.4 if law.table.width <= 2 else 0.08):
        return law.library.shapes
    return law.library.atoms if draw > 0.75 else law.library.products


def _size(values: np.ndarray) -> float:
    return math.sqrt(values @ values / len(values))


def _resized(coefficient: float, values: np.ndarray, rng: Random) -> float:
    """Keep only the sign of a coefficient, whose linear estimate is often far too small or too large."""
    scale = (
        np.abs(values).max() if rng.random() < 0.6 or (coefficient * values).min() < 0 else np.median(np.abs(values))
    )
    return math.copysign(rng.choice((0.1, 0.4, 0.9)) / scale.item(), coefficient)


def times(law: Linearised, site: Site, factor: Term, rng: Random) -> Term:
    return _like(law, site, site.term.times(factor), rng)


def _like(law: Linearised, site: Site, term: Term, rng: Random) -> Term:
    """Multiply a term by the power product that brings it closest to the site's values."""
    values = law.values(term)
    if not np.isfinite(values).all():
        raise ArithmeticError("The term is not defined on every row")
    ratios = site.values / values
    if rng.random() < 0.3:
        return term.scaled(np.median(ratios).item())
    return term.times(law.view.power_product(ratios, rounded=rng.random() < 0.5))


def _matched(law: Linearised, site: Site, term: Term) -> Term:
    """Scale a term to come closest to the site's values."""
    values = law.values(term) * site.slopes
    return term.scaled((values @ (site.values * site.slopes) / (values @ values)).item())

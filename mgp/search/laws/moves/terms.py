"""Moves that change the terms of a sum."""

import cmath
import math
from collections.abc import Callable
from functools import partial
from random import Random

import numpy as np

from mgp.engine.periodogram import highest_peaks
from mgp.engine.power_products import COS, SIN, SUM, Relax
from mgp.search.laws.moves.matching import (
    POWERS,
    is_sum,
    matched_by_powers,
    matched_by_scale,
    random_shelf,
    resized,
    root_mean_square,
)
from mgp.search.laws.nodes import Term, apply, total
from mgp.search.laws.regression import shortlist
from mgp.search.laws.screening import Linearised, Site
from mgp.search.laws.table import LawTable

_LOOSE = 0.001  # An exponent that is off a round value by even this much is fitted.


def add_term(law: Linearised, site: Site, rng: Random) -> Term:
    """t → t + c·u, or t + c·u·s for a part s of the law"""
    base, sizes = law.table.constant(1), np.ones(len(site.values))
    if law.library.balancer or rng.random() < 0.5:
        part = site if rng.random() < 0.6 else rng.choice(law.sites)
        base = part.term.with_factors() if part.term.factors and rng.random() < 0.4 else part.term
        sizes = part.values if base is part.term else law.values(base)
    term, values, coefficient = law.screen(random_shelf(law, rng), site.slopes * sizes, rng)
    if rng.random() < 0.3:
        coefficient = resized(coefficient, values * sizes / root_mean_square(site.values), rng)
    return total(site.term, base.times(term).scaled(coefficient))


def add_constant(law: Linearised, site: Site, rng: Random) -> Term:
    """t → t + c, t → t^c, x → x + c or x^e → x^c, whichever one more constant would explain most"""
    table, term = law.table, site.term
    # Each option has the derivative of the site's values by the new constant, and makes the term from a first step.
    options: list[tuple[np.ndarray, Callable[[float], Term]]] = [
        (np.ones(len(site.values)), lambda step: total(term, table.constant(step)))
    ]
    if term.factors and site.values.min() * site.values.max() > 0:
        size = site.values[0].item()
        raised = total(term.scaled(1 / size), power=1 + _LOOSE).scaled(size)
        options.append((site.values * np.log(site.values / size), lambda step: raised))
    for column in np.flatnonzero(term.exponents).tolist():
        values = law.values(table.variable(column))
        slopes = site.values * term.exponents[column] / np.where(values == 0, np.inf, values)
        options.append((slopes, partial(_shifted, table, term, column)))
        if column not in table.signed:
            options.append((site.values * np.log(values + (values == 0)), partial(_loosened, table, term, column)))

    def rank() -> list[tuple[int, float]]:
        return shortlist(np.array([slopes for slopes, _ in options]), site.slopes, law.basis(Relax.UNROUND), law.misfit)

    index, step = law.draw(("constant", site.place), rank, rng)
    return options[index][1](step)


def _shifted(table: LawTable, term: Term, column: int, step: float) -> Term:
    exponent, variable = term.exponents[column], table.variable(column)
    if exponent not in (1, 2):  # A long step could put a pole among the rows.
        nearest = np.abs(table.inputs[column]).min().item()
        step = max(-nearest / 2, min(step, 2 * nearest))
    return term.times(total(variable, power=-exponent)).times(total(variable, table.constant(step), power=exponent))


def _loosened(table: LawTable, term: Term, column: int, step: float) -> Term:
    return term.times(table.variable(column, _LOOSE))


def add_wave(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → t + c·cos(ωu + φ), or t·(1 + ...) or t·cos(...), with ω from the periodogram of the misfit"""
    products, kind = law.library.products, rng.choice(("term", "term", "ripple", "factor"))
    slopes, rows = site.slopes * (1.0 if kind == "term" else site.values), len(law.misfit)
    count = max(law.table.width, 8000 // rows)
    first = 1 if rng.random() < 0.4 else rng.randrange(1, len(products.terms) + 1, count)
    share = rng.choice((1.0, 1.0, 0.7))

    def rank() -> list[tuple[int, float, complex]]:
        peaks = highest_peaks(
            np.ascontiguousarray(products.values[first : first + count, :rows]), law.misfit, slopes, share
        )
        order = np.argsort(-peaks[:, 0] * np.linspace(1, 0.9, len(peaks)), kind="stable")[:2]
        return [(first + index, peaks[index, 1].item(), complex(*peaks[index, 2:])) for index in order.tolist()]

    index, frequency, phasor = law.draw(("wave", site.place, kind == "term", first, share), rank, rng)
    amplitude, phase = cmath.polar(phasor)
    nearest = math.pi * round(frequency / math.pi)
    if abs(frequency - nearest) * np.ptp(products.values[index]) < 1 and nearest and rng.random() < 0.7:
        frequency = nearest  # A fit would creep towards it where it is Nyquist's, as in cos(πn).
    turning = products.terms[index].scaled(frequency)
    if rng.random() < 0.5:
        wave = apply(COS, turning, law.table.constant(-phase))
    else:
        function, share = max((COS, math.cos(phase)), (SIN, math.sin(phase)), key=lambda pair: abs(pair[1]))
        wave = apply(function, turning).scaled(share)
    if kind == "factor":
        return site.term.times(wave.scaled(amplitude))
    return total(site.term, (wave if kind == "term" else wave.times(site.term)).scaled(amplitude))


def split_term(law: Linearised, site: Site, rng: Random) -> Term | None:
    """g(u) → a·g(u) + b·g(c·u), as one decay or one peak may hide two"""
    term = site.term
    if not term.factors or is_sum(term):
        return None
    old, *others = rng.sample(term.factors, len(term.factors))
    *kept, changed = rng.sample(old.terms, len(old.terms))
    new = old._replace(terms=(*kept, changed.scaled(rng.choice((0.2, 0.5, 2, 5, -1)))))
    twin = term.with_factors((new, *others))
    columns = np.array([site.values, law.values(twin)]) * site.slopes
    gram = columns @ columns.T
    shares = np.linalg.solve(gram + 1e-9 * np.diag(gram.diagonal()), columns @ (law.misfit + columns[0])).tolist()
    return total(term.scaled(shares[0]), twin.scaled(shares[1]))


def regrow_sum(law: Linearised, site: Site, rng: Random) -> Term | None:
    """a + b → any short sum, by stepwise regression. It can exchange several terms at once."""
    if law.view is not law.view.first_rows and rng.random() < 0.7:  # It is slow on many rows.
        return None
    terms = list(site.term.factors[0].terms) if is_sum(site.term) else [site.term]
    exponents = rng.choice([*terms, law.table.constant(1)]).exponents
    base = Term(1.0, tuple([float(round(exponent)) for exponent in exponents]))
    wanted, most = law.misfit + site.values * site.slopes, len(terms) + 2

    def rank() -> list[list[Term]]:
        return [law.library.sparse_sum(law.view, wanted, site.slopes, terms, [base], most)]

    chosen = law.draw(("sum", site.place, base), rank, rng)
    return total(*chosen) if chosen else None


def regroup_about_factor(law: Linearised, site: Site, rng: Random) -> Term | None:
    """f → Σ u + g·Σ v for a factor g of the law, by stepwise regression. A fraction so becomes partial fractions."""
    factors = [factor for term in law.law.terms for factor in term.factors]
    if not factors or law.library.balancer or (law.view is not law.view.first_rows and rng.random() < 0.7):
        return None
    one, most = law.table.constant(1), rng.choice((3, 5))
    bases, wanted = [one, one.with_factors((rng.choice(factors),))], law.misfit + site.values * site.slopes

    def rank() -> list[list[Term]]:
        return [law.library.sparse_sum(law.view, wanted, site.slopes, [], bases, most, rounds=1)]

    chosen = law.draw(("about", bases[1], most), rank, rng)
    return total(*chosen) if chosen else None


def replace(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → c·u or t → m·u, for the u that is most like what t should be"""
    shelf, slopes, one = random_shelf(law, rng), site.slopes, law.table.constant(1)
    kept = site.term.with_factors() if site.term.factors and rng.random() < 0.5 else one
    wanted, sizes = law.misfit + site.values * slopes, slopes * law.values(kept)
    has_offset = rng.random() < 0.5
    basis = (sizes / math.sqrt(sizes @ sizes))[None][: int(has_offset)]
    key = "replace", id(shelf), has_offset, site.place, kept
    index, coefficient = law.draw(key, lambda: shortlist(shelf.on(len(sizes)), sizes, basis, wanted), rng)
    offset = (wanted - coefficient * shelf.values[index, : len(sizes)] * sizes) @ sizes / (sizes @ sizes) * has_offset
    return kept.times(total(shelf.terms[index].scaled(coefficient), law.table.constant(offset)))


def prune(law: Linearised, site: Site, rng: Random) -> Term | None:
    """Drop a term or a factor or an input, and let a power product make up for it."""
    term = site.term
    if is_sum(term):
        terms = list(term.factors[0].terms)
        sizes = [root_mean_square(law.values(each) * site.slopes) * rng.random() ** 2 for each in terms]
        del terms[sizes.index(min(sizes)) if rng.random() < 0.5 else rng.randrange(len(terms))]
        return matched_by_powers(law, site, total(*terms), rng) if rng.random() < 0.5 else total(*terms)
    if term.factors and rng.random() < 0.7:
        kept = rng.sample(term.factors, len(term.factors) - 1)
        return matched_by_powers(law, site, term.with_factors(tuple(kept)), rng)
    if not any(term.exponents):
        return None
    column = rng.choice([column for column, exponent in enumerate(term.exponents) if exponent])
    exponent = term.exponents[column]
    change = rng.choice((-exponent, -exponent, round(exponent) - exponent or rng.choice((1, -1))))
    return matched_by_scale(law, site, term.times(law.table.variable(column, change)))


def regroup(law: Linearised, site: Site, rng: Random) -> Term | None:
    """a + b → (a^(1/p) + b^(1/p))^p, or a·g + b → (a + b)·g, or (a + b)·g → a·g + b·g"""
    factors = site.term.factors
    sums = [factor for factor in factors if factor.function == SUM and factor.power in (1, 2)]
    if not sums:
        return None
    inner = rng.choice(sums)
    rest = site.term.with_factors(tuple([factor for factor in factors if factor is not inner]))
    if rest.factors or inner.power == 2:
        pairs = inner.terms if inner.power == 1 else [a.times(b) for a in inner.terms for b in inner.terms]
        return total(*(rest.times(term) for term in pairs))
    shared = [factor for term in inner.terms for factor in term.factors]
    if shared and rng.random() < 0.7:
        taken = rng.choice(shared)
        outside, keeps_value = rest.with_factors((taken,)), rng.random() < 0.4
        inverse = law.view.power_product(1 / law.values(outside), True)
        inverse = total(outside, power=-1) if keeps_value else inverse
        terms = [
            term.with_factors(tuple([each for each in term.factors if each is not taken]))
            if taken in term.factors
            else term.times(inverse)
            for term in inner.terms
        ]
        return outside.times(total(*terms))
    power = rng.choice(POWERS)
    roots = [total(term.scaled(math.copysign(1, term.coefficient)), power=1 / power) for term in inner.terms]
    signs = [math.copysign(1, term.coefficient * power) if rng.random() < 0.7 else 1.0 for term in inner.terms]
    return matched_by_scale(law, site, total(*map(Term.scaled, roots, signs, strict=True), power=power))

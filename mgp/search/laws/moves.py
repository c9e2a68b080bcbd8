"""The ways to change a law. Each takes a site in it, and returns the term to put there, or None if it does not apply.

A move need only come close, since the tuning that follows is free to change every exponent.
"""

import cmath
import math
from collections.abc import Callable
from operator import sub
from random import Random

import numpy as np

from mgp.engine.periodogram import highest_peaks
from mgp.engine.power_products import ABS, ACOS, ASIN, ATAN, COS, EXP, LOG, SIN, SUM, TANH, Relax
from mgp.search.laws.bends import BENDS, best_bends
from mgp.search.laws.library import Shelf
from mgp.search.laws.nodes import Factor, Term, apply, total
from mgp.search.laws.normal_form import raised_to
from mgp.search.laws.regression import orthonormal, shortlist, stepwise
from mgp.search.laws.screening import Linearised, Site

Move = Callable[[Linearised, Site, Random], Term | None]

_POWERS = (-1.0, -1.0, -1.0, 0.5, 0.5, -0.5, -0.5, 2.0, -2.0)
_FACTOR_POWERS = np.array([1, -1, 2, -2, 0.5, -0.5, 3, -3, 4, -4])


def add_term(law: Linearised, site: Site, rng: Random) -> Term:
    """t → t + c·u, or t + c·u·s for a part s of the law"""
    base, sizes = law.table.constant(1), 1.0
    if law.library.balancer or rng.random() < 0.5:
        part = site if rng.random() < 0.6 else rng.choice(law.sites)
        base = Term(*part.term[:2]) if part.term.factors and rng.random() < 0.4 else part.term
        sizes = part.values if base is part.term else law.values(base)
    term, values, coefficient = law.screen(_any_shelf(law, rng), site.slopes * sizes, rng)
    if rng.random() < 0.3:
        coefficient = _resized(coefficient, values * sizes / _size(site.values), rng)
    return total(site.term, base.times(term).scaled(coefficient))


def add_factor(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → t·(1 + c·u)^p or t·exp(c·u), where u may be a share of t^(1/p), as in x → √(x² + c·u)"""
    power, one = rng.choice((*_POWERS, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0)), law.table.constant(1)
    base = (
        power
        and not law.library.balancer
        and rng.random() < 0.35
        and raised_to(Term(1.0, site.term.exponents), -1 / power, law.table)
    )
    sizes = law.values(base) if base else 1.0
    term, values, coefficient = law.screen(_any_shelf(law, rng), site.slopes * site.values * sizes, rng)
    coefficient, values, term = coefficient / (power or 1), values * sizes, term.times(base or one)
    if rng.random() < 0.4 or (power and (coefficient * values).min() < -1 and rng.random() < 0.8):
        coefficient = _resized(coefficient, values, rng)
    change = term.scaled(coefficient)
    return times(law, site, total(one, change, power=power) if power else apply(EXP, change), rng)


def add_knee(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → t·g(u)^p, where g turns t from one power of u to another"""
    knee, _, turn = law.screen(law.library.knees, site.slopes * site.values, rng)
    if law.table.width > 2 and rng.random() < 0.4:
        knee, turn = _most_curved(law, site, rng)
    if rng.random() < 0.6:
        return _bent(law, site, site.term, total(knee, power=rng.choice((1, 1, -1, -1, 2, 0.5, -0.5))), rng)
    power = rng.choice((max(0.5, round(2 * abs(turn)) / 2), 1, 0.5, abs(turn)))
    knee = total(knee, power=rng.choice((1, -1)) * (2 if law.values(knee).min() < 0 else 1))
    return times(law, site, total(law.table.constant(1), knee, power=math.copysign(min(power, 6), turn)), rng)


def _most_curved(law: Linearised, site: Site, rng: Random) -> tuple[Term, float]:
    """Return the power product along which the misfit curves most, in logs, and the sign of its curvature.

    This is Li's principal Hessian direction. It can have any number of inputs, unlike a product from the library.
    """

    def rank() -> list[tuple[np.ndarray, float]]:
        design = law.view.log_design
        first, second = np.triu_indices(len(design))
        columns = design[first] * design[second] * (site.slopes * site.values)
        gram, form = columns @ columns.T, np.zeros((len(design), len(design)))
        form[first, second] = np.linalg.solve(gram + np.diag(1e-3 * gram.diagonal() + 1e-300), columns @ law.misfit)
        curvatures, directions = np.linalg.eigh((form + form.T)[1:, 1:])
        strongest = np.abs(curvatures).argmax()
        return [(directions[:, strongest], math.copysign(1, curvatures[strongest]))]

    direction, sign = law.draw(("curvature", site.place), rank, rng)
    exponents = np.rint(direction / np.abs(direction).max() * rng.choice((1.2, 1.2, 2.2))) + 0.0
    return Term(math.exp(-exponents @ law.table.centres), tuple(exponents.tolist())), sign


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
    return _bent(law, site, Term(*site.term[:2], tuple(kept)), argument, rng)


def _arguments(factor: Factor, centres: list[float]) -> list[Term]:
    """List what a factor might be a function of: its terms' sum, or their ratios to the largest."""
    if factor.function != SUM:
        return [total(*factor.terms) if len(factor.terms) > 1 else factor.terms[0]]
    first = max(factor.terms, key=lambda term: math.log(abs(term.coefficient)) + np.dot(term.exponents, centres))
    ratios = [
        Term(term.coefficient / first.coefficient, tuple(map(sub, term.exponents, first.exponents)), term.factors)
        for term in factor.terms
        if term is not first
    ]
    return [total(*factor.terms), *ratios, *ratios]


def _bent(law: Linearised, site: Site, term: Term, argument: Term, rng: Random) -> Term:
    """Multiply a term by the bend g(c·argument)^p that, with a power product, makes it most like the site should be."""

    is_ratio = (
        bool(argument.factors) and rng.random() < 0.5
    )  # As in sin(u)/u, whose u no power product can stand in for

    shape, scale, power = law.draw(
        ("bend", site.place, term, argument, is_ratio),
        lambda: best_bends(law.values(argument), *_in_logs(law, site, term), is_ratio),
        rng,
    )
    bend = total(BENDS[shape][1](argument.scaled(scale), law.table.constant(1)), power=power)
    return _like(law, site, term.times(bend).times(total(argument, power=-power * is_ratio)), rng)


def _in_logs(law: Linearised, site: Site, term: Term) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pose the search for a factor that puts a term right as a regression on its log: the target, slopes and basis."""
    slopes = site.slopes * site.values
    wanted = law.misfit + slopes * np.log(np.abs(site.values / law.values(term)))
    return np.nan_to_num(wanted, posinf=0, neginf=0), slopes, orthonormal(law.view.log_design * slopes)


def swap_factor(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t·h → t·u^p, for a factor u that has no constant to fit"""
    term, shelf = site.term, law.library.log_factors
    kept = Term(*term[:2], tuple(rng.sample(term.factors, max(0, len(term.factors) - rng.choice((0, 1, 1, 1, 2))))))

    def rank() -> list[tuple[int, float]]:
        wanted, slopes, basis = _in_logs(law, site, kept)
        return shortlist(shelf.values[:, : len(wanted)], slopes, basis, wanted, _FACTOR_POWERS[:6])

    index, power = law.draw(("factor", site.place, kept), rank, rng)
    return _like(law, site, kept.times(_raised(law, shelf.terms[index], power, rng)), rng)


def add_whole_factors(law: Linearised, site: Site, rng: Random) -> Term | None:
    """f → m·f·u^p ..., by a regression of log(y / f). It finds factors that are far from 1, or that change sign."""
    view, shelf, most = law.view, law.library.log_factors, rng.choice((1, 1, 1, 2, 4))
    weights, ratios = view.log_weights, view.target / site.values

    def rank() -> list[list[tuple[int, float]]]:
        logs, basis = shelf.values[:, : len(weights)], view.log_basis
        misfit = np.nan_to_num(np.log(np.abs(ratios)), posinf=0, neginf=0) * weights
        if most == 1:
            return [[each] for each in shortlist(logs, weights, basis, misfit, _FACTOR_POWERS)]
        columns = np.vstack([logs * weights, misfit])
        columns -= columns @ basis.T @ basis
        return [stepwise(columns[:-1], columns[-1], most)]

    product = law.table.constant(1)
    for index, power in law.draw(("whole factors", most), rank, rng):
        nearest = _FACTOR_POWERS[np.abs(_FACTOR_POWERS - power).argmin()].item()
        product = product.times(_raised(law, shelf.terms[index], nearest, rng))
    return site.term.times(product).times(view.power_product(ratios / law.values(product), rng.random() < 0.5))


def _raised(law: Linearised, term: Term, power: float, rng: Random) -> Term:
    """Raise a term to a power that was fitted to its absolute value, in a way that keeps the result real."""
    if power % 1 == 0 or (values := law.values(term)).min() >= 0:
        return total(term, power=power)
    if values.max() <= 0:
        return total(term.scaled(-1), power=power)
    return apply(ABS, term, power=power) if rng.random() < 0.3 else total(term, power=math.copysign(1, power))


def regrow_sum(law: Linearised, site: Site, rng: Random) -> Term | None:
    """a + b → any short sum, by stepwise regression. It can exchange several terms at once."""
    if law.view is not law.view.few and rng.random() < 0.7:  # It is slow on many rows.
        return None
    terms = list(site.term.factors[0].terms) if _is_sum(site.term) else [site.term]
    exponents = rng.choice([*terms, law.table.constant(1)]).exponents
    base = Term(1.0, tuple([float(round(exponent)) for exponent in exponents]))
    wanted, most = law.misfit + site.values * site.slopes, len(terms) + 2

    def rank() -> list[list[Term]]:
        return [law.library.sparse_sum(law.view, wanted, site.slopes, terms, base, most)]

    chosen = law.draw(("sum", site.place, base), rank, rng)
    return total(*chosen) if chosen else None


def split_term(law: Linearised, site: Site, rng: Random) -> Term | None:
    """g(u) → a·g(u) + b·g(c·u), as one decay or one peak may hide two"""
    term = site.term
    if not term.factors or _is_sum(term):
        return None
    old, *others = rng.sample(term.factors, len(term.factors))
    *kept, changed = rng.sample(old.terms, len(old.terms))
    new = old._replace(terms=(*kept, changed.scaled(rng.choice((0.2, 0.5, 2, 5, -1)))))
    twin = Term(*term[:2], (new, *others))
    columns = np.array([site.values, law.values(twin)]) * site.slopes
    gram = columns @ columns.T
    shares = np.linalg.solve(gram + 1e-9 * np.diag(gram.diagonal()), columns @ (law.misfit + columns[0])).tolist()
    return total(term.scaled(shares[0]), twin.scaled(shares[1]))


def raise_sum(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → (t + c)^p - c, or exp(t) or log(t) likewise"""
    low, high, one = site.values.min().item(), site.values.max().item(), law.table.constant(1)
    if low * high > 0 and rng.random() < 0.6:
        size = site.term.scaled(math.copysign(1 / _size(site.values), low))
        return _matched(law, site, total(size, power=rng.choice((1.01, 1.01, 0.5, 2, 3))))
    shifted = total(site.term, one.scaled(rng.choice((0.1, 1)) * (high - low) - low)).scaled(1 / (high - low))
    raised = rng.choice((total(shifted, power=rng.choice((*_POWERS, 1.01))), apply(EXP, shifted), apply(LOG, shifted)))
    scale, offset = _line(law.values(raised), site.values, site.slopes)
    return total(raised.scaled(scale), one.scaled(offset))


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
    turning = products.terms[index].scaled(frequency)
    if rng.random() < 0.5:
        wave = apply(COS, turning, law.table.constant(-phase))
    else:
        function, share = max((COS, math.cos(phase)), (SIN, math.sin(phase)), key=lambda pair: abs(pair[1]))
        wave = apply(function, turning).scaled(share)
    if kind == "factor":
        return site.term.times(wave.scaled(amplitude))
    return total(site.term, (wave if kind == "term" else wave.times(site.term)).scaled(amplitude))


def add_constant(law: Linearised, site: Site, rng: Random) -> Term:
    """t → t + c, t → t^c, x → x + c or x^e → x^c, whichever one more constant would explain most"""
    table, term = law.table, site.term
    options = [(np.ones(len(site.values)), lambda step: total(term, table.constant(step)))]
    if term.factors and site.values.min() * site.values.max() > 0:
        size = site.values[0].item()
        raised = total(term.scaled(1 / size), power=1.001).scaled(size)
        options.append((site.values * np.log(site.values / size), lambda step: raised))
    for column in np.flatnonzero(term.exponents).tolist():
        exponent, variable = term.exponents[column], table.variable(column)
        values, nearest = law.values(variable), np.abs(table.inputs[column]).min().item()

        def shifted(
            step: float, variable: Term = variable, exponent: float = exponent, nearest: float = nearest
        ) -> Term:
            step = step if exponent in (1, 2) else max(-nearest / 2, min(step, 2 * nearest))
            return term.times(total(variable, power=-exponent)).times(
                total(variable, table.constant(step), power=exponent)
            )

        options.append((site.values * exponent / np.where(values == 0, np.inf, values), shifted))
        if column not in table.signed:
            loosened = term.times(table.variable(column, 0.001))
            options.append((site.values * np.log(values + (values == 0)), lambda step, loosened=loosened: loosened))
    columns = np.array([values for values, _ in options])
    index, step = law.draw(
        ("constant", site.place), lambda: shortlist(columns, site.slopes, law.basis(Relax.UNROUND), law.misfit), rng
    )
    return options[index][1](step)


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


def exchange_power(law: Linearised, site: Site, rng: Random) -> Term | None:
    """x^e → exp(c·x^k), log(c·x) or a bend of x, for one input or for all those of a term"""
    table, term = law.table, site.term
    if not any(term.exponents):
        return None
    column = rng.choice([column for column, exponent in enumerate(term.exponents) if exponent])
    taken = table.variable(column, term.exponents[column]) if rng.random() < 0.75 else Term(1.0, term.exponents)
    rest = Term(term.coefficient, tuple(map(sub, term.exponents, taken.exponents)), term.factors)
    power = rng.choice((1, 1, 1, -1, 2)) / term.exponents[column]
    argument = Term(1.0, tuple([float(round(each * power)) for each in taken.exponents]))
    if rng.random() < 0.3:
        return _bent(law, site, rest, argument, rng)
    logs, values = np.log(np.abs(law.values(taken)) + 1e-30), law.values(argument)
    weights = np.abs(site.values * site.slopes)
    if rng.random() < 0.75:
        return _matched(law, site, rest.times(apply(EXP, argument.scaled(_line(values, logs, weights)[0]))))
    slope, offset = _line(np.log(np.abs(values)), np.exp(logs), weights / np.exp(logs))
    return rest.times(apply(LOG, argument.scaled(math.exp(offset / slope)))).scaled(slope)


def _line(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> list[float]:
    """Return the slope and the offset of the least-squares line, whose residuals are multiplied by `weights`."""
    shares = weights * weights / (weights @ weights)
    centred = x - shares @ x
    slope = shares @ (centred * y) / (shares @ (centred * centred))
    return [slope.item(), (shares @ (y - slope * x)).item()]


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


def soften(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → log(exp(t) ± 1), beside another logarithm. Where the target is a log, a factor exp(t) shows as the term t."""
    has_log = any(factor.function == LOG for each in law.sites for factor in each.term.factors)
    if not has_log or site.term.factors or site.term.is_constant or site.values.min() * site.values.max() < 0:
        return None
    sign = math.copysign(1, site.values[0])
    rest = apply(LOG, law.table.constant(1), apply(EXP, site.term.scaled(-sign)).scaled(rng.choice((1, -1, -1))))
    return total(site.term, rest.scaled(sign))  # Written so, it cannot overflow.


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
    if old.power == 2 and old.function in (SUM, SIN, COS) and rng.random() < 0.6:  # u² ≈ 2 - 2·cos(u)
        cosine = apply(COS, *(term.scaled(1 if old.function == SUM else 2) for term in old.terms))
        difference = total(law.table.constant(1), cosine.scaled(1 if old.function == COS else -1))
        return _matched(law, site, Term(*site.term[:2], tuple(others)).times(difference))
    if old.function == SUM and len(old.terms) == 2 and rng.random() < 0.3:  # (1 + u)^p ≈ exp(p·u)
        growth = old.terms[1].times(total(old.terms[0], power=-1)).scaled(old.power * 0.7)
        return _like(law, site, Term(*site.term[:2], tuple(others)).times(apply(EXP, growth)), rng)
    if old.function == SUM or rng.random() < 0.5:
        new = old._replace(power=rng.choice((*_POWERS, 1.0, old.power + 0.01, old.power + 0.01, 2 * old.power)))
    else:
        new = old._replace(function=rng.choice((SUM, EXP, LOG, SIN, COS, TANH, ASIN, ACOS, ATAN)))
    return _like(law, site, Term(*site.term[:2], (new, *others)), rng)


def prune(law: Linearised, site: Site, rng: Random) -> Term | None:
    """Drop a term or a factor or an input, and let a power product make up for it."""
    term = site.term
    if _is_sum(term):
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
    shelf, slopes, one = _any_shelf(law, rng), site.slopes, law.table.constant(1)
    kept = Term(*site.term[:2]) if site.term.factors and rng.random() < 0.5 else one
    wanted, sizes = law.misfit + site.values * slopes, slopes * law.values(kept)
    has_offset = rng.random() < 0.5
    basis = (sizes / math.sqrt(sizes @ sizes))[None][: int(has_offset)]
    key = "replace", id(shelf), has_offset, site.place, kept
    index, coefficient = law.draw(key, lambda: shortlist(shelf.on(len(sizes)), sizes, basis, wanted), rng)
    offset = (wanted - coefficient * shelf.values[index, : len(sizes)] * sizes) @ sizes / (sizes @ sizes) * has_offset
    return kept.times(total(shelf.terms[index].scaled(coefficient), law.table.constant(offset)))


MOVES: dict[Move, float] = {
    add_term: 22,
    add_factor: 16,
    add_constant: 12,
    add_knee: 8,
    reshape: 9,
    swap_factor: 5,
    add_whole_factors: 5,
    regrow_sum: 1.5,
    split_term: 3,
    raise_sum: 4,
    reuse_part: 3,
    add_wave: 3,
    shift_input: 5,
    exchange_power: 8,
    bend: 7,
    soften: 8,
    regroup: 6,
    swap_function: 6,
    prune: 20,
    replace: 5,
}
ON_CURVES: dict[Move, float] = MOVES | {
    add_constant: 30,
    add_wave: 8,
    split_term: 6,
    add_whole_factors: 2,
    swap_factor: 2,
    reuse_part: 1,
}
AT_THE_ROOT = (add_whole_factors,)


def _any_shelf(law: Linearised, rng: Random) -> Shelf:
    library, is_curve = law.library, law.table.width <= 2
    shelf = rng.choices(
        ("products", "atoms", "trends", "shapes"), (4, 1.5, 2.5, 2) if is_curve else (6.5, 2.5, 0.7, 0.3)
    )
    return drawn if (drawn := getattr(library, shelf[0])).terms else library.products


def _is_sum(term: Term) -> bool:
    return len(term.factors) == 1 and term.factors[0][:2] == (SUM, 1)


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

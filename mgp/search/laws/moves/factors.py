"""Moves that multiply a term by something."""

import math
from random import Random

import numpy as np

from mgp.engine.power_products import ABS, EXP, SUM
from mgp.search.laws.bends import BENDS, best_bends
from mgp.search.laws.moves.matching import POWERS, matched_by_powers, random_shelf, resized, times
from mgp.search.laws.nodes import Term, apply, total
from mgp.search.laws.normal_form import raised_to
from mgp.search.laws.regression import orthonormal, shortlist, stepwise
from mgp.search.laws.screening import Linearised, Site

_FACTOR_POWERS = np.array([1, -1, 2, -2, 0.5, -0.5, 3, -3, 4, -4])


def add_factor(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → t·(1 + c·u)^p or t·exp(c·u), where u may be a share of t^(1/p), as in x → √(x² + c·u)"""
    power, one = rng.choice((*POWERS, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0)), law.table.constant(1)
    base = (
        power
        and not law.library.balancer
        and rng.random() < 0.35
        and raised_to(Term(1.0, site.term.exponents), -1 / power, law.table)
    )
    sizes = law.values(base) if base else 1.0
    term, values, coefficient = law.screen(random_shelf(law, rng), site.slopes * site.values * sizes, rng)
    coefficient, values, term = coefficient / (power or 1), values * sizes, term.times(base or one)
    if rng.random() < 0.4 or (power and (coefficient * values).min() < -1 and rng.random() < 0.8):
        coefficient = resized(coefficient, values, rng)
    change = term.scaled(coefficient)
    return times(law, site, total(one, change, power=power) if power else apply(EXP, change), rng)


def add_knee(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → t·g(u)^p, where g turns t from one power of u to another"""
    knee, _, turn = law.screen(law.library.knees, site.slopes * site.values, rng)
    if law.table.width > 2 and rng.random() < 0.4:
        knee, turn = _most_curved(law, site, rng)
    if rng.random() < 0.6:
        return bent_to_fit(law, site, site.term, total(knee, power=rng.choice((1, 1, -1, -1, 2, 0.5, -0.5))), rng)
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


def swap_factor(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t·h → t·u^p, for a factor u that has no constant to fit"""
    term, shelf = site.term, law.library.log_factors
    kept = term.with_factors(tuple(rng.sample(term.factors, max(0, len(term.factors) - rng.choice((0, 1, 1, 1, 2))))))

    def rank() -> list[tuple[int, float]]:
        wanted, slopes, basis = _in_logs(law, site, kept)
        return shortlist(shelf.values[:, : len(wanted)], slopes, basis, wanted, _FACTOR_POWERS[:6])

    index, power = law.draw(("factor", site.place, kept), rank, rng)
    return matched_by_powers(law, site, kept.times(_raised(law, shelf.terms[index], power, rng)), rng)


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


def reuse_part(law: Linearised, site: Site, rng: Random) -> Term | None:
    """t → t·s^p for a part s of the law, since an input often occurs in the same way twice"""
    part = rng.choice(law.sites).term
    if not part.factors:
        return None
    factor = rng.choice(part.factors)
    term = apply(rng.choice((SUM, factor.function)), *factor.terms, power=rng.choice((1.0, -1.0, factor.power, -2.0)))
    return times(law, site, term, rng)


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


def bent_to_fit(law: Linearised, site: Site, term: Term, argument: Term, rng: Random) -> Term:
    """Multiply a term by the bend g(c·argument)^p that, with a power product, makes it most like the site should be."""
    # The bend may be divided by its argument, as in sin(u)/u, where no power product can stand in for that.
    is_ratio = bool(argument.factors) and rng.random() < 0.5
    shape, scale, power = law.draw(
        ("bend", site.place, term, argument, is_ratio),
        lambda: best_bends(law.values(argument), *_in_logs(law, site, term), is_ratio),
        rng,
    )
    bend = total(BENDS[shape][1](argument.scaled(scale), law.table.constant(1)), power=power)
    return matched_by_powers(law, site, term.times(bend).times(total(argument, power=-power * is_ratio)), rng)


def _in_logs(law: Linearised, site: Site, term: Term) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pose the search for a factor that puts a term right as a regression on its log: the target, slopes and basis."""
    slopes = site.slopes * site.values
    wanted = law.misfit + slopes * np.log(np.abs(site.values / law.values(term)))
    return np.nan_to_num(wanted, posinf=0, neginf=0), slopes, orthonormal(law.view.log_design * slopes)

"""Where a run begins: a simple fit to some function of the target, inside the inverse of that function."""

import math
from collections.abc import Callable
from functools import reduce
from itertools import combinations_with_replacement
from random import Random
from typing import NamedTuple

import numpy as np

from mgp.engine.power_products import ACOS, ASIN, COS, EXP, LOG, SIN, SUM
from mgp.search.laws.library import Library
from mgp.search.laws.nodes import Factor, Term, apply, prefix_order, total, whole
from mgp.search.laws.programs import values_of
from mgp.search.laws.regression import orthonormal, shortlist, sparse_null_vector, stepwise
from mgp.search.laws.table import LawTable, View
from mgp.search.laws.themes import Theme

_MOST_TERMS, _MOST_ROWS = 10, 200
_MOST_DEGREE = {1: 9, 2: 4, 3: 3, 4: 3}  # By the number of variables. With more, it is 2.
_USUAL_POWERS = (1, 2, 3, -1, -2)


class Link(NamedTuple):
    """``y = sign * function(z) ** power``, with z and the size of dy/dz as functions of y"""

    function: int
    power: float
    inverse: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]
    share: float  # Of the restarts, among the links that the target allows
    sign: float = 1.0


_IDENTITY = Link(SUM, 1.0, lambda y: y, np.ones_like, 4)
_LINKS = (
    _IDENTITY,
    Link(SUM, 0.5, lambda y: np.where(y < 0, np.nan, y * y), lambda y: 0.5 / y, 1.5),
    Link(SUM, -1.0, lambda y: 1 / y, np.square, 1.5),
    Link(EXP, 1.0, np.log, lambda y: y, 1.5),
    Link(LOG, 1.0, np.exp, lambda y: np.exp(-y), 0.75),
    Link(LOG, 1.0, lambda y: np.exp(-y), np.exp, 0.75, sign=-1.0),
    Link(ASIN, 1.0, lambda y: np.where(abs(y) > np.pi / 2, np.nan, np.sin(y)), lambda y: 1 / np.cos(y), 0.5),
    Link(ACOS, 1.0, lambda y: np.where((y < 0) | (y > np.pi), np.nan, np.cos(y)), lambda y: 1 / np.sin(y), 0.5),
)


class Unwrapped(NamedTuple):
    """The problem of finding z in ``y = outer * link(z)``."""

    outer: Term
    link: Link
    wanted: np.ndarray  # z on each row
    slopes: np.ndarray  # Of the scaled target by z

    def wrapped(self, inner: Term | None) -> Factor | None:
        outer = self.outer.scaled(self.link.sign)
        return inner and whole(outer.times(apply(self.link.function, inner, power=self.link.power)))


def _unwrapped(view: View, outer: Term, links: tuple[Link, ...] = _LINKS) -> list[Unwrapped]:
    """List the problems of those links that the target allows."""
    sizes, problems = values_of(outer, view.table, view.sample), []
    scales = view.sample.scales * sizes / np.hypot(view.target, min(view.sample.knee, 1e3 * view.table.spread))
    for link in links:
        if np.isfinite(wanted := link.inverse(view.target / sizes)).all():
            slopes = np.nan_to_num(scales * link.slope(view.target / sizes), posinf=0, neginf=0)
            problems.append(Unwrapped(outer, link, wanted, slopes))
    return problems


def first_starts(table: LawTable) -> list[Factor]:
    """Return the constant, the plane, the best log of a power product, and the best power product on each scale."""
    view = table.views[0]
    (plain,) = _unwrapped(view, table.constant(1), (_IDENTITY,))
    starts = [table.constant(table.weights @ table.target), Rational(view, plain, _inputs(table), 1, 0).thinned()]
    if not table.kinds.any():
        offset, *slopes = np.linalg.lstsq((view.log_design * view.sample.scales).T, view.target * view.sample.scales)[0]
        steepest = max(slopes, key=abs).item()
        exponents = np.array(slopes) / steepest
        inner = Term(np.exp(-exponents @ table.centres).item(), tuple(exponents.tolist()))
        starts.append(total(apply(LOG, inner).scaled(steepest), table.constant(offset)))
    starts += [each.power_product(each.target) for each in table.views]
    return [whole(term) for term in starts if term]


def restart(table: LawTable, library: Library, theme: Theme, rng: Random) -> Factor | None:
    view, one, draw = rng.choice(table.views), table.constant(1), rng.random()
    if table.width <= 2 and rng.random() < (0.15 if theme.has_powers else 0.5):
        return _sum_of_shapes(view, library, theme, rng)
    if draw < 0.15:
        return _best_rational(view, library, rng)
    if not (problems := _unwrapped(view, _evident_factor(view) if rng.random() < 0.5 else one)):
        return None
    problem = rng.choices(problems, [each.link.share for each in problems])[0]
    if draw < 0.25 and problem.link is _IDENTITY:
        return problem.wrapped(table.constant(np.median(problem.wanted)))
    if draw < 0.25:
        return problem.wrapped(Rational(view, problem, _inputs(table), 1, 0).thinned())
    if draw < (0.4 if table.width <= 3 else 0.3):
        most = _MOST_DEGREE.get(table.width, 2)
        degrees = rng.randint(1, most), rng.choice((0, rng.randint(1, min(most, 3))))
        return problem.wrapped(Rational(view, problem, _inputs(table), *degrees).thinned())
    if draw < (0.5 if table.width == 1 else 0.68):
        return _sparse_sum(view, problem, library, rng.randint(2, 5))
    return problem.wrapped(view.power_product(problem.wanted, rounded=rng.random() < 0.5))


def sums_under_each_link(table: LawTable, library: Library, rng: Random) -> list[Factor]:
    """Return the best short sums under every link. One input has few usual powers, so each is tried outside it."""
    view = rng.choice(table.views)
    powers = [table.variable(0, each) for each in _USUAL_POWERS] if table.width == 1 else [_evident_factor(view)]
    problems = [each for outer in dict.fromkeys([table.constant(1), *powers]) for each in _unwrapped(view, outer)]
    laws = (_sparse_sum(view, problem, library, most, rounds=1) for problem in problems for most in (2, 3))
    return list(filter(None, laws))


def _sparse_sum(view: View, problem: Unwrapped, library: Library, most: int, rounds: int = 2) -> Factor | None:
    wanted, slopes = (each[: len(view.first_rows.target)] for each in (problem.wanted, problem.slopes))
    terms = library.sparse_sum(view.first_rows, wanted * slopes, slopes, [], [view.table.constant(1)], most, rounds)
    return problem.wrapped(total(*terms) if terms else None)


def _evident_factor(view: View) -> Term:
    """Return the part of the best power product whose exponents are plainly whole numbers."""
    sign, exponents, _ = view.power_product(view.target)
    evident = [float(round(each)) if abs(each - round(each)) < 0.06 else 0.0 for each in exponents]
    return Term(math.copysign(1, sign), tuple(evident))


def _inputs(table: LawTable, *absent: Term) -> list[Term]:
    """List the inputs that none of these power products has."""
    return [table.variable(each) for each in range(table.width) if not any(term.exponents[each] for term in absent)]


def _sum_of_shapes(view: View, library: Library, theme: Theme, rng: Random) -> Factor | None:
    """Fit a few decays, peaks and steps at once. One at a time, none of them would fit as well as a rough curve."""
    (problem,) = _unwrapped(view, view.table.constant(1), (_IDENTITY,))
    terms = [view.table.constant(1), *library.trends.terms, *library.shapes.terms]
    values = np.vstack([np.ones(len(view.target)), library.trends.values, library.shapes.values])
    allowed = [place for place, term in enumerate(terms) if theme.admits(prefix_order(term))]
    chosen = stepwise(values[allowed] * problem.slopes, problem.wanted * problem.slopes, rng.randint(2, 4))
    return whole(*(terms[allowed[index]].scaled(coefficient) for index, coefficient in chosen)) if chosen else None


def _best_rational(view: View, library: Library, rng: Random) -> Factor | None:
    """Try a rational function under every link, in the inputs or with a likely sine in place of its angle."""
    table, degree, trials = view.table, rng.choice((1, 2, 2, 3, 3)), []
    for outer in dict.fromkeys((table.constant(1), _evident_factor(view))):
        for waves in [[], *([wave] for wave in _likely_waves(view, library))]:
            angles = [term for wave in waves for term in wave.factors[0].terms]
            variables = _inputs(table, outer, *angles) + waves
            if degree <= _MOST_DEGREE.get(len(variables), 2):
                problems = [each for each in _unwrapped(view, outer) if each.link.power > 0]
                trials += [Rational(view, problem, variables, degree, degree) for problem in problems]
    best = min(trials, key=Rational.misfit, default=None)
    return best.problem.wrapped(best.thinned()) if best else None


def _likely_waves(view: View, library: Library) -> list[Term]:
    """List the sines and cosines that best explain what a power product leaves."""
    terms, values = library.atoms
    waves = [
        place for place, term in enumerate(terms) if [each[:2] for each in term.factors] in ([(SIN, 1)], [(COS, 1)])
    ]
    weights, logs = view.log_weights, np.log(np.abs(view.target) + 1e-300)
    ranked = shortlist(values[waves], weights, view.log_basis, logs * weights)[:2]
    ranked += shortlist(
        values[waves],
        view.sample.scales,
        orthonormal(view.sample.scales[None]),
        view.sample.target * view.sample.scales,
    )[:2]
    return [terms[waves[index]] for index in dict(ranked)]


class Rational:
    """``z = P/Q`` for polynomials of given degrees, as the linear problem ``P - z·Q = 0``."""

    def __init__(self, view: View, problem: Unwrapped, variables: list[Term], above: int, below: int) -> None:
        self.problem, self._variables = problem, [view.table.constant(1), *variables]
        length, places = min(view.length, _MOST_ROWS), range(len(self._variables))
        self._tops, self._bottoms = (list(combinations_with_replacement(places, degree)) for degree in (above, below))
        self._columns = None
        if len(self._tops) + len(self._bottoms) <= 0.7 * length + 1:
            values = np.array([values_of(each, view.table, view.sample)[:length] for each in self._variables])
            tops, bottoms = (values[np.array(each, int)].prod(axis=1) for each in (self._tops, self._bottoms))
            columns = np.vstack([tops, -problem.wanted[:length] * bottoms]) * problem.slopes[:length]
            self._lengths = np.linalg.norm(columns, axis=1)
            if np.isfinite(self._lengths).all() and self._lengths.all():
                self._columns = columns / self._lengths[:, None]

    def misfit(self) -> float:
        return math.inf if self._columns is None else np.linalg.svd(self._columns, compute_uv=False)[-1].item()

    def thinned(self) -> Term | None:
        """Return the best fit that has few terms."""
        if self._columns is None:
            return None
        monomials, split, sides = self._tops + self._bottoms, len(self._tops), ([], [])  # type: ignore[var-annotated]
        for place, number in sparse_null_vector(self._columns, split, _MOST_TERMS):
            term = reduce(Term.times, [self._variables[each] for each in monomials[place]], self._variables[0])
            sides[place >= split].append(term.scaled(number / self._lengths[place].item()))
        return total(*sides[0]).times(total(*sides[1], power=-1))

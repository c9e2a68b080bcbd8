"""Where a run begins: a simple fit to some function of the target, inside the inverse of that function."""

import math
from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement
from random import Random
from typing import NamedTuple

import numpy as np

from mgp.engine.power_products import ACOS, ASIN, EXP, LOG, SUM
from mgp.search.laws.library import Library
from mgp.search.laws.nodes import Factor, Term, apply, total, whole
from mgp.search.laws.programs import values_of
from mgp.search.laws.regression import sparse_null_vector
from mgp.search.laws.table import Table, View


class Link(NamedTuple):
    """``y = function(z) ** power``, with z and dy/dz as functions of y"""

    function: int
    power: float
    inverse: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]
    share: float  # Of the restarts, among the links that the target allows


_MOST_TERMS = 10
_IDENTITY = Link(SUM, 1.0, lambda y: y, np.ones_like, 4)
_LINKS = (
    _IDENTITY,
    Link(SUM, 0.5, lambda y: np.where(y < 0, np.nan, y * y), lambda y: 0.5 / y, 1.5),
    Link(SUM, -1.0, lambda y: 1 / y, np.square, 1.5),
    Link(EXP, 1.0, np.log, lambda y: y, 1.5),
    Link(LOG, 1.0, np.exp, lambda y: np.exp(-y), 1),
    Link(ASIN, 1.0, lambda y: np.where(abs(y) > np.pi / 2, np.nan, np.sin(y)), lambda y: 1 / np.cos(y), 0.5),
    Link(ACOS, 1.0, lambda y: np.where((y < 0) | (y > np.pi), np.nan, np.cos(y)), lambda y: 1 / np.sin(y), 0.5),
)


def first_starts(table: Table) -> list[Factor]:
    """Return the constant, the plane, and the best power product on each scale of error."""
    plane = _rational(table, table.target, np.sqrt(table.weights), 1, 0)
    products = [view.power_product(view.target) for view in table.views]
    return [whole(term) for term in (table.constant(table.weights @ table.target), plane, *products) if term]


def restart(table: Table, library: Library, rng: Random) -> Factor | None:
    view, one = rng.choice(table.views), table.constant(1)
    outer = _evident_factor(view) if rng.random() < 0.5 else one
    target = view.target / values_of(outer, table, view.sample)
    links = [link for link in _LINKS if np.isfinite(link.inverse(target)).all()]
    link = rng.choices(links, [link.share for link in links])[0] if links else _IDENTITY
    inverse = link.inverse(target)
    slopes = view.sample.scales * link.slope(target) * np.abs(view.target / target)
    slopes = np.nan_to_num(
        slopes / np.hypot(view.target, min(view.sample.knee, 1e3 * table.spread)), posinf=0, neginf=0
    )
    draw = rng.random()
    if draw < 0.1:
        inner = _rational(table, inverse, slopes, 1, 0) if link is not _IDENTITY else table.constant(np.median(inverse))
    elif draw < (0.35 if table.width <= 3 else 0.2):
        most = {1: 9, 2: 4, 3: 3, 4: 3}.get(table.width, 2)
        inner = _rational(
            table, inverse, slopes, rng.randint(1, most), rng.choice((0, *[rng.randint(1, min(most, 3))] * 2))
        )
    elif draw < (0.45 if table.width == 1 else 0.65):
        rows = len(view.few.target)
        terms = library.sparse_sum(view.few, (inverse * slopes)[:rows], slopes[:rows], [], one, rng.randint(2, 5))
        inner = total(*terms) if terms else None
    else:
        inner = view.power_product(inverse, rounded=rng.random() < 0.5)
    return inner and whole(outer.times(apply(link.function, inner, power=link.power)))


def _evident_factor(view: View) -> Term:
    """Return the part of the best power product whose exponents are plainly whole numbers."""
    sign, exponents, _ = view.power_product(view.target)
    evident = [float(round(each)) if abs(each - round(each)) < 0.06 else 0.0 for each in exponents]
    return Term(math.copysign(1, sign), tuple(evident))


def _monomials(width: int, degree: int) -> Iterator[tuple[float, ...]]:
    for columns in combinations_with_replacement(range(width + 1), degree):
        yield tuple([float(columns.count(column + 1)) for column in range(width)])


def _rational(table: Table, target: np.ndarray, slopes: np.ndarray, above: int, below: int) -> Term | None:
    """Fit ``z = P/Q`` for polynomials of these degrees, as the linear problem ``P - z·Q = 0``, and thin them out."""
    length = min(table.length, 300)
    tops, bottoms = (list(_monomials(table.width, degree)) for degree in (above, below))
    exponents = tops + bottoms
    if len(exponents) > 0.7 * length + 1:
        return None
    columns = np.prod(table.inputs[:, :length] ** np.array(exponents)[:, :, None], axis=1) * slopes[:length]
    columns[len(tops) :] *= -target[:length]
    if not (chosen := sparse_null_vector(columns, len(tops), _MOST_TERMS)):
        return None
    numerator = [Term(number, exponents[place]) for place, number in chosen if place < len(tops)]
    denominator = [Term(number, exponents[place]) for place, number in chosen if place >= len(tops)]
    return total(*numerator).times(total(*denominator, power=-1))

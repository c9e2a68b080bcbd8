"""Where a run begins: a simple fit to some function of the target, inside the inverse of that function."""

from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement
from random import Random
from typing import NamedTuple

import numpy as np

from mgp.engine.power_products import ACOS, ASIN, EXP, LOG, SUM
from mgp.search.laws.nodes import Factor, Term, apply, total, whole
from mgp.search.laws.table import Table, View


class Link(NamedTuple):
    """``y = function(z) ** power``, with z and dy/dz as functions of y"""

    function: int
    power: float
    inverse: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]


_IDENTITY = Link(SUM, 1.0, lambda y: y, np.ones_like)
_LINKS = (
    Link(SUM, 0.5, lambda y: np.sqrt(y) ** 4, lambda y: 0.5 / y),
    Link(SUM, -1.0, lambda y: 1 / y, np.square),
    Link(EXP, 1.0, np.log, lambda y: y),
    Link(LOG, 1.0, np.exp, lambda y: np.exp(-y)),
    Link(ASIN, 1.0, lambda y: np.sin(y) + 0 * np.arcsin(y / np.pi * 2), lambda y: 1 / np.cos(y)),
    Link(ACOS, 1.0, lambda y: np.cos(y) + 0 * np.arcsin(y / np.pi * 2 - 1), lambda y: 1 / np.sin(y)),
)


def first_starts(table: Table) -> list[Factor]:
    """The constant, and on each scale of error a power product and a plane."""
    starts = [whole(table.constant(table.weights @ table.target))]
    for view in table.views:
        starts += [whole(view.power_product(view.target)), _rational(view.few, _IDENTITY, 1, 0)]
    return [start for start in starts if start]


def restart(table: Table, rng: Random) -> Factor | None:
    view = rng.choice(table.views)
    links = [link for link in _LINKS if np.isfinite(link.inverse(table.target)).all()]
    link = rng.choice(links) if links and rng.random() < 0.5 else _IDENTITY
    draw = rng.random()
    if draw < 0.15:
        inner = table.constant(np.median(link.inverse(table.target)))
        if link is not _IDENTITY:
            return _rational(view.few, link, 1, 0)
    elif draw < (0.55 if table.width <= 3 else 0.3):
        most = {1: 9, 2: 4, 3: 3, 4: 3}.get(table.width, 2)
        return _rational(view, link, rng.randint(1, most), rng.choice((0, rng.randint(1, min(most, 3)))))
    else:
        inner = view.power_product(link.inverse(view.target), rounded=rng.random() < 0.5)
    return whole(apply(link.function, inner, power=link.power))


def _monomials(width: int, degree: int) -> Iterator[tuple[float, ...]]:
    for columns in combinations_with_replacement(range(width + 1), degree):
        yield tuple([float(columns.count(column + 1)) for column in range(width)])


def _rational(view: View, link: Link, above: int, below: int) -> Factor | None:
    """Fit ``z = P/Q`` for polynomials of these degrees, as the linear problem ``P - z·Q = 0``, and thin them out."""
    table, length = view.table, min(view.length, 300)
    inputs, target = table.inputs[:, :length], table.target[:length]
    tops, bottoms = (list(_monomials(table.width, degree)) for degree in (above, below))
    exponents = np.array(tops + bottoms)
    if len(exponents) > 0.7 * length + 1:
        return None
    columns = np.prod(inputs ** exponents[:, :, None], axis=1)
    columns[len(tops) :] *= -link.inverse(target)
    columns *= (
        view.sample.scales[:length] * link.slope(target) / np.hypot(target, min(view.sample.knee, 1e3 * table.spread))
    )
    lengths = np.linalg.norm(columns, axis=1)
    if not (np.isfinite(lengths).all() and lengths.all()):
        return None
    kept, coefficients = _sparse_null_vector(columns / lengths[:, None], len(tops))
    terms = [
        Term(float(number), tuple(exponents[place].tolist()))
        for place, number in zip(kept, coefficients / lengths[kept], strict=True)
    ]
    split = sum(place < len(tops) for place in kept)
    return whole(apply(link.function, total(*terms[:split]).times(total(*terms[split:], power=-1)), power=link.power))


def _sparse_null_vector(columns: np.ndarray, split: int, most: int = 10) -> tuple[list[int], np.ndarray]:
    """Find few columns, on both sides of `split`, with a combination near zero, by backward elimination."""
    upper, kept = np.linalg.qr(columns.T, mode="r"), list(range(len(columns)))
    while True:
        _, sizes, directions = np.linalg.svd(upper[:, kept], full_matrices=False)
        vector = directions[-1]
        # To second order, what the least singular value squared would rise by without each column
        gaps = np.maximum(sizes[:-1] ** 2 - sizes[-1] ** 2, 1e-26)
        rises = vector**2 / ((directions[:-1] ** 2).T @ (1 / gaps))
        above = sum(place < split for place in kept)
        rises[:above] += np.inf if above == 1 else 0
        rises[above:] += np.inf if above == len(kept) - 1 else 0
        if not rises.min() < np.inf or (
            len(kept) <= most and rises.min() > max(12 / columns.shape[1] * sizes[-1] ** 2, 1e-22)
        ):
            return kept, vector
        del kept[rises.argmin()]

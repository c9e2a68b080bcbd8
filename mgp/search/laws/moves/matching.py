"""What the moves share: ways to bring a new term close to the one that it replaces."""

import math
from random import Random

import numpy as np

from mgp.engine.power_products import SUM
from mgp.search.laws.library import Shelf
from mgp.search.laws.nodes import Term
from mgp.search.laws.regression import median
from mgp.search.laws.screening import Linearised, Site

POWERS = (-1.0, -1.0, -1.0, 0.5, 0.5, -0.5, -0.5, 2.0, -2.0)


def random_shelf(law: Linearised, rng: Random) -> Shelf:
    library, is_curve = law.library, law.table.width <= 2
    shelf = rng.choices(
        ("products", "atoms", "trends", "shapes"), (4, 1.5, 2.5, 2) if is_curve else (6.5, 2.5, 0.7, 0.3)
    )
    return drawn if (drawn := getattr(library, shelf[0])).terms else library.products


def is_sum(term: Term) -> bool:
    return len(term.factors) == 1 and term.factors[0][:2] == (SUM, 1)


def root_mean_square(values: np.ndarray) -> float:
    return math.sqrt(values @ values / len(values))


def resized(coefficient: float, values: np.ndarray, rng: Random) -> float:
    """Keep only the sign of a coefficient, whose linear estimate is often far too small or too large."""
    sizes = np.abs(values)
    scale = sizes.max().item() if rng.random() < 0.6 or (coefficient * values).min() < 0 else median(sizes)
    return math.copysign(rng.choice((0.1, 0.4, 0.9)) / scale, coefficient)


def times(law: Linearised, site: Site, factor: Term, rng: Random) -> Term:
    return matched_by_powers(law, site, site.term.times(factor), rng)


def matched_by_powers(law: Linearised, site: Site, term: Term, rng: Random) -> Term:
    """Multiply a term by the power product that brings it closest to the site's values."""
    values = law.values(term)
    if not np.isfinite(values).all():
        raise ArithmeticError("The term is not defined on every row")
    ratios = site.values / values
    if rng.random() < 0.3:
        return term.scaled(median(ratios))
    return term.times(law.view.power_product(ratios, rounded=rng.random() < 0.5))


def matched_by_scale(law: Linearised, site: Site, term: Term) -> Term:
    """Scale a term to come closest to the site's values."""
    values = law.values(term) * site.slopes
    return term.scaled((values @ (site.values * site.slopes) / (values @ values)).item())


def fit_line(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> list[float]:
    """Return the slope and the offset of the least-squares line, whose residuals are multiplied by `weights`."""
    shares = weights * weights / (weights @ weights)
    centred = x - shares @ x
    slope = shares @ (centred * y) / (shares @ (centred * centred))
    return [slope.item(), (shares @ (y - slope * x)).item()]

"""One formula from the best of several islands.

A longer greedy search soon fits noise. Searches that were kept apart fit different noise, which cancels in their sum.
"""

from mgp.program.expression import Expression
from mgp.program.individual import Individual
from mgp.search.proposal import Terms
from mgp.search.terms.fitter import TermFitter

_LEAST_ROWS = 2000


def is_worth_merging(fitter: TermFitter) -> bool:
    """A small table's formula is short enough to read, and a few percent in error would not pay for tripling it."""
    return fitter.length >= _LEAST_ROWS


def merged(fitter: TermFitter, archives: list[list[Individual]]) -> Terms | None:
    """Pool the terms of each island's best formula, for as many islands as the limit on terms allows."""
    leaders = sorted((min(archive, key=fitter.cost) for archive in archives if archive), key=fitter.cost)
    while sum(map(len, leaders)) > fitter.limits.max_features:
        leaders.pop()
    if len(leaders) < 2:
        return None
    formulas, priors = list(map(fitter.express, leaders)), dict[Expression, tuple[float, int]]()
    for formula in formulas:
        for term, ridge, sign in zip(
            formula.terms, formula.ridges, formula.signs or [0] * len(formula.terms), strict=True
        ):
            priors.setdefault(term, (ridge * len(formulas), sign))  # The formulas share one prior variance.
    ridges, signs = zip(*priors.values(), strict=True)
    freedom = sum(each.freedom for each in formulas) / len(formulas)
    return Terms(tuple(priors), ridges, freedom, signs if any(signs) else ())

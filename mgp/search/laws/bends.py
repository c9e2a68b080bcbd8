"""Functions g(u) that are near one power of u where it is small, and turn away from it as u grows."""

from collections.abc import Callable

import numpy as np

from mgp.engine.power_products import ASIN, ATAN, COS, EXP, LOG, SIN, TANH
from mgp.search.laws.nodes import Term, apply, total

Bend = tuple[Callable[[np.ndarray], np.ndarray], Callable[[Term, Term], Term]]

# Each on arrays, and as a term that is made from u and the constant 1
BENDS: tuple[Bend, ...] = (
    (lambda u: 1 + u, lambda u, one: total(one, u)),
    (lambda u: 1 - u, lambda u, one: total(one, u.scaled(-1))),
    (np.expm1, lambda u, one: total(apply(EXP, u), one.scaled(-1))),
    (lambda u: -np.expm1(-u), lambda u, one: total(one, apply(EXP, u.scaled(-1)).scaled(-1))),
    (lambda u: 1 + np.exp(u), lambda u, one: total(one, apply(EXP, u))),
    (lambda u: 2 * np.cosh(u), lambda u, one: total(apply(EXP, u), apply(EXP, u.scaled(-1)))),
    (lambda u: 2 * np.sinh(u), lambda u, one: total(apply(EXP, u), apply(EXP, u.scaled(-1)).scaled(-1))),
    (np.log1p, lambda u, one: apply(LOG, one, u)),
    (np.log, lambda u, one: apply(LOG, u)),
    (np.tanh, lambda u, one: apply(TANH, u)),
    (np.arctan, lambda u, one: apply(ATAN, u)),
    (np.arcsin, lambda u, one: apply(ASIN, u)),
    (np.sin, lambda u, one: apply(SIN, u)),
    (np.cos, lambda u, one: apply(COS, u)),
)

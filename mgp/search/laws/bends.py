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
_GRID, _REFINEMENTS, _NUDGE = np.linspace(0, 1, 7), 3, 1e-5


def best_bends(
    u: np.ndarray, wanted: np.ndarray, slopes: np.ndarray, basis: np.ndarray, is_ratio: bool
) -> list[tuple[int, float, float]]:
    """Rank the bends by how well ``slopes * log|g(c·u)**p|`` matches `wanted` beyond the basis. Give g, c and p.

    With `is_ratio`, g(c·u)/u is meant. Many bends agree to first order, so c is refined before they are compared.
    The size of p is 1/2, 1 or 2.
    """

    def columns(scales: np.ndarray) -> np.ndarray:
        values = np.array([bend(each[..., None] * u) for (bend, _), each in zip(BENDS, scales, strict=True)])
        logs = np.log(np.abs(values / u if is_ratio else values)) * slopes
        return logs - logs @ basis.T @ basis

    wanted, sizes, bends = wanted - wanted @ basis.T @ basis, np.sort(np.abs(u[u != 0])), np.arange(len(BENDS))
    least, most = -np.log(sizes[-1 - len(sizes) // 20] * 4), -np.log(sizes[len(sizes) // 3] / 5)
    grid = np.array([*np.exp(least + (most - least) * _GRID), 0.9 / sizes[-1], 1.0])
    coarse = columns(np.tile(grid, (len(BENDS), 1)))
    powers = _best_powers(coarse, wanted)
    places = np.nan_to_num(np.square(wanted - powers * coarse).sum(axis=2), nan=np.inf).argmin(axis=1)
    scales, powers, fitted = grid[places], powers[bends, places], coarse[bends, places]
    for step in range(_REFINEMENTS):
        turns = powers * (columns(scales * (1 + _NUDGE)) - fitted) / _NUDGE
        if not step:  # A change of scale is nearly undone by one of power, so at first both are fitted.
            turns -= fitted * _slopes(fitted, turns)
        scales = scales * np.exp(np.nan_to_num(_slopes(turns, wanted - powers * fitted)[:, 0]).clip(-0.7, 0.7))
        fitted = columns(scales)
        powers = powers if step else _nearest_usual(_best_powers(fitted, wanted))
    errors = np.square(wanted - powers * fitted).sum(axis=1)
    return [
        (bend, scales[bend].item(), powers[bend].item())
        for bend in np.argsort(errors).tolist()
        if errors[bend] < np.inf
    ]


def _slopes(columns: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Regress on each column alone. Rows are the last axis, which is kept."""
    return (columns * wanted).sum(axis=-1, keepdims=True) / np.square(columns).sum(axis=-1, keepdims=True)


def _best_powers(columns: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    slopes = _slopes(columns, wanted)
    return np.copysign(np.abs(slopes).clip(0.5, 2), slopes)


def _nearest_usual(powers: np.ndarray) -> np.ndarray:
    return np.copysign(2 ** np.log2(np.abs(powers)).round(), powers)

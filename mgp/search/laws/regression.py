"""Linear regressions that choose a few columns from many. Here a column is a row of a matrix, as on a shelf."""

import numpy as np
from scipy.linalg import lapack

_SHORTLIST = 8
_OVERSHOOT = 12  # Greedy choices are often stand-ins, so forward selection goes on this far past the size wanted.
_EXACT = 1e-22


def median(values: np.ndarray) -> float:
    """Return the upper median, in a tenth of the time that NumPy's takes on a short array."""
    return np.partition(values, len(values) // 2)[len(values) // 2].item()


def orthonormal(vectors: np.ndarray) -> np.ndarray:
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    is_kept = (lengths > 0) & (lengths < np.inf)
    vectors = vectors[is_kept] / lengths[is_kept, None]
    sizes, directions = np.linalg.eigh(vectors @ vectors.T)
    return (directions[:, sizes > 1e-11] / np.sqrt(sizes[sizes > 1e-11])).T @ vectors


def shortlist(
    values: np.ndarray, slopes: np.ndarray, basis: np.ndarray, misfit: np.ndarray, choices: np.ndarray | None = None
) -> list[tuple[int, float]]:
    """List the columns ``values * slopes`` that best explain the misfit beyond the basis, with their coefficients."""
    left = misfit - (basis @ misfit) @ basis
    products = values @ (np.vstack([left, basis]) * slopes).T
    lengths = (values * values) @ (slopes * slopes)
    variances = lengths * (1 + 1e-9) - np.einsum("ij,ij->i", products[:, 1:], products[:, 1:])
    coefficients = products[:, 0] / variances
    if choices is not None:
        coefficients = choices[np.abs(coefficients[:, None] - choices).argmin(axis=1)]
    gains = coefficients * (2 * products[:, 0] - coefficients * variances)
    gains[~(gains < np.inf)] = 0.0
    best = np.argsort(-gains, kind="stable")[:_SHORTLIST].tolist()
    return [(index, coefficients[index].item()) for index in best if gains[index] > 0]


def stepwise(columns: np.ndarray, target: np.ndarray, most: int, start: int = 0) -> list[tuple[int, float]]:
    """Choose up to `most` columns, with coefficients, by forward selection and backward elimination in turn.

    The first `start` columns are chosen at the outset. Of two that do equally well, the earlier wins.
    """
    lengths = np.sqrt(np.einsum("ij,ij->i", columns, columns))
    usable = np.flatnonzero((lengths > 0) & (lengths < np.inf))
    scale = np.linalg.norm(target)
    if not (len(usable) and 0 < scale < np.inf):
        return []
    columns, target = columns[usable] / lengths[usable, None], target / scale
    chosen, coefficients = np.flatnonzero(usable < start).tolist(), np.zeros(0)
    for _ in range(2):
        chosen = _forward(columns, target, chosen, min(most + _OVERSHOOT, len(target) // 3))
        chosen, coefficients, error = _backward(columns, target, chosen, most)
        if error < _EXACT:
            break
    return list(zip(usable[chosen].tolist(), (coefficients * scale / lengths[usable[chosen]]).tolist(), strict=True))


def _forward(columns: np.ndarray, target: np.ndarray, first: list[int], count: int) -> list[int]:
    basis, left, chosen = np.zeros((count, len(target))), target, []
    variances, products = np.ones(len(columns)), columns @ target
    preference = np.linspace(1, 0.97, len(columns))
    for step in range(count):
        gains = products * products * preference / np.where(variances > 1e-13, variances, np.inf)
        index = first[step] if step < len(first) else int(gains.argmax())
        if left @ left < _EXACT or not gains[index] > 0:
            break
        direction = columns[index]
        for _ in range(2):  # Gram-Schmidt loses its digits unless it is done twice.
            direction = direction - (basis @ direction) @ basis
        basis[step] = direction = direction / np.sqrt(direction @ direction)
        shares, along = columns @ direction, direction @ left
        variances, products, left = variances - shares * shares, products - shares * along, left - along * direction
        chosen.append(index)
    return chosen


def _backward(
    columns: np.ndarray, target: np.ndarray, chosen: list[int], most: int
) -> tuple[list[int], np.ndarray, float]:
    while chosen:
        upper = np.triu(lapack.dgeqrf(np.vstack([columns[chosen], target]).T)[0][: len(chosen) + 1])
        inverse, error = lapack.dtrtri(upper[:-1, :-1])[0], upper[-1, -1] ** 2
        coefficients = inverse @ upper[:-1, -1]
        rises = coefficients**2 / np.einsum("ij,ij->i", inverse, inverse)
        if len(chosen) == 1 or (len(chosen) <= most and rises.min() > max(0.3 * error, _EXACT)):
            return chosen, coefficients, error
        del chosen[rises.argmin()]
    return [], np.zeros(0), 1.0


def sparse_null_vector(columns: np.ndarray, split: int, most: int) -> list[tuple[int, float]]:
    """Choose few unit columns, on both sides of `split`, with a combination near zero, by backward elimination."""
    upper, kept = np.asarray(np.linalg.qr(columns.T, mode="r")), list(range(len(columns)))
    while True:
        _, sizes, directions = np.linalg.svd(upper[:, kept], full_matrices=False)
        vector, error = directions[-1], sizes[-1] ** 2
        # To second order, what the error would rise by without each column
        rises = vector**2 / ((directions[:-1] ** 2).T @ (1 / np.maximum(sizes[:-1] ** 2 - error, 1e-26)))
        before = sum(place < split for place in kept)
        rises[:before] += np.inf if before == 1 else 0
        rises[before:] += np.inf if before == len(kept) - 1 else 0
        if not rises.min() < np.inf or (len(kept) <= most and rises.min() > max(12 / columns.shape[1] * error, _EXACT)):
            return list(zip(kept, vector.tolist(), strict=True))
        del kept[rises.argmin()]

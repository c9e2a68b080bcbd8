"""The rows as the law search sees them: a few columns, two sizes of sample, and three scales of error."""

import math
from functools import cached_property, lru_cache
from itertools import product

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import rankdata

from mgp.engine.lanes import BLOCK_ROWS
from mgp.engine.power_products import SIGNED, WITH_ZEROS, Sample
from mgp.rows import Rows, mean_and_spread
from mgp.search.laws.nodes import Term
from mgp.search.laws.regression import median, orthonormal

MOST_ROWS, _FIRST_ROWS, _MOST_COLUMNS = 42 * BLOCK_ROWS, 4 * BLOCK_ROWS, 12
_COLUMNS_AT_ONCE = 256
_LOG_OF_ZERO = -1e4  # Any usual power of this underflows to zero, and yet zero times it is zero.
_MOST_SIGNS = 8  # Of columns whose signs are tried in every combination
_PATTERN = 3.8  # Three standard errors of the agreement of neighbours, many of which are mutual
_PROBES = 5 * BLOCK_ROWS
_REMNANT, _FAR = 0.2, 20  # As a share of the greatest target, and in ranges of the input


class LawTable:
    def __init__(self, rows: Rows, noise: str = "auto", needed: tuple[int, ...] = ()) -> None:
        """Keep the first rows, which are in random order, and the `needed` columns with the most promising others."""
        rows = rows.take(slice(MOST_ROWS))
        self.columns = _promising_columns(rows, needed)
        self.inputs, self.target = rows.inputs[self.columns], rows.targets[0]
        self.weights = rows.weights / rows.weights.sum()
        self.width, self.length = self.inputs.shape
        self.signed = [column for column, values in enumerate(self.inputs) if values.min() < 0]
        self.kinds = SIGNED * (self.inputs.min(axis=1) < 0) + WITH_ZEROS * ~self.inputs.all(axis=1)
        self.kind_list = tuple(self.kinds.tolist())
        self.dummies = [column for column, values in enumerate(self.inputs) if np.isin(values, (0, 1)).all()]
        self.crosses_zero = (self.inputs.min(axis=1) < 0) & (self.inputs.max(axis=1) > 0)
        self.centres = [float(np.log(np.abs(values[values != 0])).mean()) for values in self.inputs]
        self.spread = mean_and_spread(self.target, self.weights)[1]
        self.knees = _knees(self.target, noise) if self.spread else []
        self.least_pattern = _PATTERN / math.sqrt(self.length)  # The `agreement` that chance does not explain
        self.neighbours = lru_cache(maxsize=64)(self._neighbours)

    def constant(self, value: float) -> Term:
        return Term(float(value), (0.0,) * self.width)

    def variable(self, column: int, exponent: float = 1.0) -> Term:
        return Term(1.0, tuple([float(exponent) if each == column else 0.0 for each in range(self.width)]))

    @cached_property
    def views(self) -> list[View]:
        """All the rows, under each scale of error.

        An error is a mean square times the squared Jacobian of the compression, so that the least is the likeliest
        whatever its scale (as in Box and Cox, 1964). The best constant has an error of one.
        """
        targets = [self.target if knee == math.inf else np.arcsinh(self.target / knee) for knee in self.knees]
        jacobians = [
            1.0 if knee == math.inf else math.exp(self.weights @ np.log(np.hypot(self.target, knee)))
            for knee in self.knees
        ]
        unit = min(mean_and_spread(each, self.weights)[1] * size for each, size in zip(targets, jacobians, strict=True))
        return [
            View(self, self.length, knee, target, size / unit)
            for knee, target, size in zip(self.knees, targets, jacobians, strict=True)
        ]

    def sample(self, inputs: np.ndarray, target: np.ndarray, scales: np.ndarray, knee: float) -> Sample:
        padded = np.arange(len(target) + -len(target) % BLOCK_ROWS) % len(target)
        inputs = inputs.take(padded, axis=1)
        logs = np.log(np.abs(inputs), where=inputs != 0, out=np.full(inputs.shape, _LOG_OF_ZERO))
        scales = np.pad(scales, (0, len(padded) - len(scales)))
        return Sample(logs, np.where(inputs < 0, -1.0, 1.0), np.array(self.centres), target[padded], scales, knee)

    @cached_property
    def probes(self) -> tuple[Sample, Sample]:
        """Points to check a law at: some halfway between neighbouring rows, and some anywhere in the rows' box."""
        rng, rows = np.random.default_rng(0), np.arange(min(self.length, _PROBES))
        ordered = np.sort(self.inputs, axis=1)
        between = (self.inputs[:, rows] + self.inputs[:, self.neighbours(tuple(range(self.width)))[rows]]) / 2
        if self.width == 1:
            between = np.quantile(ordered, np.linspace(0, 1, 2 * _PROBES), axis=1).T
        anywhere = np.array([np.quantile(each, rng.uniform(-0.1, 1.1, _PROBES).clip(0, 1)) for each in ordered])
        anywhere[:, ::2] = rng.uniform(ordered[:, :1], ordered[:, -1:], (self.width, _PROBES // 2))
        return self._points(between), self._points(anywhere)

    @cached_property
    def beyond(self) -> tuple[Sample, np.ndarray]:
        """Points along the diagonal of the rows' box and past its ends, and which of them are within it."""
        low, high = self.inputs.min(axis=1), self.inputs.max(axis=1)
        start = np.where(low < 0, low - (high - low) / 2, np.maximum(low - (high - low) / 2, low / 10))
        points = np.linspace(start, high + 1.5 * (high - low), 2 * BLOCK_ROWS, axis=1)
        return self._points(points), (low[0] < points[0]) & (points[0] < high[0])

    @cached_property
    def tail(self) -> Sample | None:
        """A point far past the rows, if the target is a positive amount that dies away along the one input."""
        last = self.target[self.inputs[0].argmax()]
        dies_away = self.width == 1 and self.target.min() > 0 and last < _REMNANT * self.target.max()
        return (
            self._points(self.inputs.max() + _FAR * np.ptp(self.inputs, axis=1, keepdims=True)) if dies_away else None
        )

    def _points(self, inputs: np.ndarray) -> Sample:
        ones = np.ones(inputs.shape[1])
        return self.sample(inputs, ones, ones, math.inf)

    @cached_property
    def looks_measured(self) -> bool:
        """Whether the table looks measured rather than computed: its target has ties, or it has categories."""
        has_ties = len(np.unique(self.target)) < 0.98 * self.length
        return has_ties or any(len(np.unique(values)) == 2 for values in self.inputs)

    def agreement(self, residuals: np.ndarray, columns: tuple[int, ...]) -> float:
        """Return how often neighbours in these columns miss on the same side: 0 for noise, and at most 1."""
        signs = np.sign(residuals[: self.length] - median(residuals[: self.length]))
        return float(signs @ signs[self.neighbours(columns)]) / self.length

    def shows_pattern(self, residuals: np.ndarray, used: list[int]) -> bool:
        """Say whether residuals depend on the columns that a formula has `used`, on any one column, or on them all."""
        groups = {tuple(used), tuple(range(self.width)), *((column,) for column in range(self.width))} - {()}
        return max(self.agreement(residuals, group) for group in groups) > self.least_pattern

    def _neighbours(self, columns: tuple[int, ...]) -> np.ndarray:
        """Return each row's nearest other row, by their ranks in these columns."""
        points = rankdata(self.inputs[list(columns)], axis=1).T
        nearest = KDTree(points).query(points, k=2)[1]
        return np.where(nearest[:, 0] == np.arange(self.length), nearest[:, 1], nearest[:, 0])


class View:
    """The first rows of a table, under one scale of error."""

    def __init__(self, table: LawTable, length: int, knee: float, target: np.ndarray, scale: float) -> None:
        weights = table.weights[:length] / table.weights[:length].sum()
        self.table, self.length = table, length
        self.sample = table.sample(table.inputs[:, :length], target[:length], scale * np.sqrt(weights), knee)
        self.target = np.resize(table.target[:length], len(self.sample.target))
        self.variance = (scale * mean_and_spread(target[:length], weights)[1]) ** 2  # The error of the best constant
        self.first_rows = View(table, _FIRST_ROWS, knee, target, scale) if length > 1.5 * _FIRST_ROWS else self

    @cached_property
    def log_weights(self) -> np.ndarray:
        """What a residual in the log of the target must be multiplied by to match this scale of error, roughly."""
        size = np.abs(self.target)
        weights = self.sample.scales * size / np.hypot(size, min(self.sample.knee, 3 * np.median(size[size > 0])))
        return weights / weights.max()

    @cached_property
    def log_design(self) -> np.ndarray:
        """The regressors of a power product's log. A column that is zero where the target is not can take no part."""
        logs = self.sample.logs
        is_usable = ~((logs == _LOG_OF_ZERO) & (self.target != 0)).any(axis=1, keepdims=True)
        return np.vstack([np.ones(logs.shape[1]), (logs - self.sample.centres[:, None]) * is_usable])

    @cached_property
    def log_basis(self) -> np.ndarray:
        return orthonormal(self.log_design * self.log_weights)

    @cached_property
    def log_solver(self) -> np.ndarray:
        return np.linalg.pinv((self.log_design * self.log_weights).T, rcond=1e-9) * self.log_weights

    @cached_property
    def _sign_patterns(self) -> tuple[np.ndarray, np.ndarray]:
        signed = self.table.signed[:_MOST_SIGNS]
        parities = np.zeros((2 ** len(signed), self.table.width))
        parities[:, signed] = list(product((0, 1), repeat=len(signed)))
        return parities, (1 - 2 * (parities @ (self.sample.signs < 0) % 2)) * self.log_weights

    def power_product(self, values: np.ndarray, rounded: bool = False) -> Term:
        """Return the power product that is most like the values, by a regression of their logs and a vote on signs."""
        logs = np.log(np.abs(values))
        logs[~np.isfinite(logs)] = 0.0
        exponents = self.log_solver[1:] @ logs
        parities, patterns = self._sign_patterns
        votes = patterns @ np.sign(values)
        best, signed = np.abs(votes).argmax(), self.table.signed
        exponents = exponents.round(0 if rounded else 9)
        if signed:
            exponents[signed] = 2 * np.rint((exponents - parities[best])[signed] / 2) + parities[best, signed]
        rest = (logs - exponents @ self.sample.logs) @ self.log_weights / self.log_weights.sum()
        return Term(math.copysign(np.exp(rest), votes[best]), tuple((exponents + 0.0).tolist()))


def _knees(target: np.ndarray, noise: str) -> list[float]:
    """List where errors might turn from absolute to relative: nowhere, among the usual sizes, or below them all."""
    sizes = np.abs(target[target != 0])
    usual = float(np.median(sizes)) / 2
    is_one_sided = target.min() > 0 or target.max() < 0
    least = float(sizes.min() / 10 if is_one_sided else np.quantile(sizes, 0.03))
    return {"normal": [math.inf], "relative": [least], "poisson": [usual]}.get(noise, [math.inf, usual, least])


def _promising_columns(rows: Rows, needed: tuple[int, ...]) -> list[int]:
    """Choose columns that vary. If there are too many, take them in turn by what they add to a regression of ranks."""
    varying = np.flatnonzero(np.ptp(rows.inputs, axis=1) > 0)
    if len(varying) <= _MOST_COLUMNS:
        return varying.tolist()
    chosen = [place for place, column in enumerate(varying) if column in needed]
    ranks = np.empty((2, len(varying), rows.length))
    for start in range(0, len(varying), _COLUMNS_AT_ONCE):
        block = slice(start, start + _COLUMNS_AT_ONCE)
        ranks[:, block] = _centred_ranks(rows.inputs[varying[block]])
    left, squares = _centred_ranks(rows.targets[:1]).mT, np.einsum("kcr,kcr->kc", ranks, ranks)[..., None]
    basis = np.empty((2, rows.length, 0))  # Of the chosen. Projecting it out of every column would cost far more.
    while len(chosen) < _MOST_COLUMNS:
        gains = ((ranks @ left) ** 2 / (np.abs(squares) + 1)).max(0)[:, 0]
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        taken = ranks[:, chosen[-1], :, None]
        taken = taken - basis @ (basis.mT @ taken)
        taken /= np.sqrt(taken.mT @ taken + 1)
        left, squares = left - taken * (taken.mT @ left), squares - (ranks @ taken) ** 2
        basis = np.concatenate([basis, taken], axis=2)
    return sorted(varying[chosen].tolist())


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    """Return (2, columns, rows): the ranks of the values, and of their sizes, from the median if some are negative."""
    ranks = np.stack([rankdata(values, axis=1)] * 2)
    if (signed := values.min(axis=1) < 0).any():
        ranks[1, signed] = rankdata(np.abs(values[signed] - np.median(values[signed], axis=1, keepdims=True)), axis=1)
    return ranks - (values.shape[1] + 1) / 2

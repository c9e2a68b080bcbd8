"""What a fitted formula knows of its own error: that of its constants, and of a new observation."""

from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr, stdtrit

from mgp.checks import check_number
from mgp.noise.regression import NOISES
from mgp.program.constants import constants_in
from mgp.program.derivatives import linearised
from mgp.program.expression import Expression, renumbered

PREDICTION = -1  # In place of an input's number
NORMAL_SCORES = np.linspace(-4, 4, 33)  # Where the quantiles of the residuals are kept
KNOWN_DISPERSION = 1e9  # The residual freedom of a fit whose error bars were given
_BLOCK_ROWS = 8192


class Trend(NamedTuple):
    """A factor on the scatter, which is linear between knots along one input or the prediction, and level beyond."""

    along: int
    knots: tuple[float, ...]
    factors: tuple[float, ...]

    def at(self, values: np.ndarray) -> np.ndarray:
        return np.interp(values, self.knots, self.factors)


class Uncertainty(NamedTuple):
    template: Expression  # The formula, with its constants named
    errors: tuple[float, ...]  # The constants' standard errors; NaN where there is none
    notes: tuple[str, ...]  # On each constant
    root: tuple[tuple[float, ...], ...]  # Of the constants' covariance. A searched formula with very many keeps none.
    residual_freedom: float
    scale: float  # Of an observation's scatter, as a multiple of the noise model's own deviation
    testable: tuple[str, ...] = ()  # The constants for which a test against zero is valid
    trends: tuple[Trend, ...] = ()
    quantiles: tuple[float, ...] = ()  # Of the standardised residuals. Without them, the noise model's hold.
    is_nonnegative: bool = False  # Whether the target was, in training

    @property
    def is_stated(self) -> bool:
        """Whether the user gave the formula's form. Only a search's intervals rest on the residuals' own quantiles."""
        return not self.quantiles

    def constants(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the constants, with their standard errors and confidence limits."""
        values = {name: each.value for name, each in constants_in(self.template).items()}
        table = pd.DataFrame({"value": values, "error": dict(zip(values, self.errors, strict=True))}, dtype=float)
        margins = stdtrit(self.residual_freedom, (1 + level) / 2) * table.error
        table = table.assign(low=table.value - margins, high=table.value + margins)
        if self.testable:
            p_values = 2 * stdtr(self.residual_freedom, -(table.value / table.error).abs())
            table["p_value"] = p_values.where(table.index.isin(self.testable))
        return table.assign(note=list(self.notes)).rename_axis("constant")

    def interval(
        self, noise: str, columns: Mapping[int, np.ndarray], mean: np.ndarray, level: float, sigma: np.ndarray | None
    ) -> np.ndarray:
        """Return (rows, 2): the limits within which a new observation falls with the chance `level`."""
        check_number("level", level, Real, 0.0001, 0.9999)
        model, chances = NOISES[noise](), ((1 - level) / 2, (1 + level) / 2)
        with np.errstate(all="ignore"):
            scatter = self.scale * model.deviation(mean) if sigma is None else sigma
            for trend in self.trends if sigma is None else ():
                scatter = scatter * trend.at(mean if trend.along == PREDICTION else columns[trend.along])
            spread = np.hypot(scatter, self._error_of_mean(columns, len(mean)))
            if not self.quantiles:
                return np.column_stack([model.quantile(each, mean, spread, self.residual_freedom) for each in chances])
            limits = mean[:, None] + spread[:, None] * np.interp(ndtri(chances), NORMAL_SCORES, self.quantiles)
        return np.where(self.is_nonnegative & (mean >= 0)[:, None], np.maximum(limits, 0), limits)

    def renumbered(self, numbers: Mapping[int, int]) -> Uncertainty:
        trends = tuple(each._replace(along=numbers.get(each.along, PREDICTION)) for each in self.trends)
        return self._replace(template=renumbered(self.template, numbers), trends=trends)

    def _error_of_mean(self, columns: Mapping[int, np.ndarray], rows: int) -> np.ndarray:
        """The delta method."""
        errors, root = np.zeros(rows), np.array(self.root)
        for start in range(0, rows if root.size else 0, _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            cut = {column: values[block] for column, values in columns.items()}
            _, slopes = linearised(self.template, cut, {}, constants_in(self.template), len(errors[block]))
            errors[block] = np.hypot.reduce(root.T @ slopes, axis=0)
        return errors

"""The final linear fit, in float64 and on every row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgp.model.tidying import shortened
from mgp.program.algebra import as_sum, linear
from mgp.program.expression import Expression, evaluate
from mgp.rows import Rows, mean_and_spread

_BLOCK_ROWS = 8192
_PROBE_ROWS = 256
_LEAST_RELATIVE_SPREAD = 1e-12  # Below this a feature is a constant and its rounding error.
_LEAST_NEW_VARIANCE = 1e-9  # Below this a feature repeats those before it.
_MOST_ROUNDING = 1e-6  # The share of the target's spread by which simplifying may move a prediction


class Refit(NamedTuple):
    expression: Expression
    mse: float


class Moments:
    """The means and correlations of many features and the targets, from which any subset is fitted at once."""

    def __init__(self, features: Sequence[Expression], rows: Rows) -> None:
        self._features, self._probe = features, rows.take(slice(_PROBE_ROWS))
        shares = rows.weights / rows.weights.sum()
        count = len(features) + len(rows.targets)
        sums, products = np.zeros(count), np.zeros((count, count))
        with np.errstate(all="ignore"):
            for start in range(0, rows.length, _BLOCK_ROWS):
                block = rows.take(slice(start, start + _BLOCK_ROWS))
                values = np.array([*(evaluate(feature, block.inputs) for feature in features), *block.targets])
                if start == 0:  # Working about a first estimate avoids cancellation and overflow.
                    centres, spreads = np.array([mean_and_spread(each, block.weights) for each in values]).T
                    units = np.where(spreads > 0, spreads, 1)
                    self._probe_values = values[:, :_PROBE_ROWS].copy()
                root_shares = np.sqrt(shares[start : start + _BLOCK_ROWS])
                values -= centres[:, None]
                values /= units[:, None]
                values *= root_shares
                sums += values @ root_shares
                products += values @ values.T
            covariances = products - np.outer(sums, sums)
            deviations = np.sqrt(covariances.diagonal())
            self._means, self._spreads = centres + units * sums, units * deviations
            self._alive = np.isfinite(self._spreads) & (self._spreads > _LEAST_RELATIVE_SPREAD * np.abs(self._means))
            self._correlations = covariances / np.outer(deviations, deviations)

    def fit(self, places: Sequence[int], ridge: float) -> Refit | None:
        """Return the simplified regression on these features, or None if float64 cannot hold it in the user's units."""
        goal = len(self._features)  # The target follows the features.
        mean, spread = self._means[goal], self._spreads[goal]
        if not spread > 0:
            return Refit(float(mean), 0.0)
        kept = self.independent(places)
        among, with_target = self._correlations[np.ix_(kept, kept)], self._correlations[kept, goal]
        standardised = np.linalg.solve(among + ridge * np.eye(len(kept)), with_target)
        unexplained = max(1 - standardised @ (2 * with_target - among @ standardised), 0.0)
        with np.errstate(all="ignore"):
            coefficients = standardised * spread / self._spreads[kept]
            intercept = mean - coefficients @ self._means[kept]
            expected = (
                mean
                + spread * (standardised / self._spreads[kept]) @ (self._probe_values[kept].T - self._means[kept]).T
            )
            terms = zip([self._features[place] for place in kept], coefficients.tolist(), strict=True)
            plain = linear(terms, float(intercept))
            for expression in (shortened(plain), plain):
                moved = np.abs(evaluate(expression, self._probe.inputs) - expected).max()
                if moved <= _MOST_ROUNDING * spread + 1e-14 * abs(mean):
                    return Refit(expression, float(unexplained * spread**2))
        return None

    def independent(self, places: Sequence[int]) -> list[int]:
        """Return the features, in order, that are finite and add something to those before them."""
        alive = [place for place in places if self._alive[place]]
        among, factor, kept = self._correlations[np.ix_(alive, alive)], np.zeros((len(alive), len(alive))), []
        for index, place in enumerate(alive):
            new = among[index] - factor[:index, index] @ factor[:index]
            if new[index] > _LEAST_NEW_VARIANCE:
                kept.append(place)
                factor[index] = new / np.sqrt(new[index])
        return kept


def without_dependent_terms(refit: Refit, rows: Rows) -> Refit:
    """Drop terms of the outer sum that the others determine on these rows, as x² does x on a column of two values."""
    terms = [term for term, _ in as_sum(refit.expression).terms]
    moments = Moments(terms, rows._replace(targets=evaluate(refit.expression, rows.inputs)[None]))
    if len(moments.independent(range(len(terms)))) == len(terms):
        return refit
    return refit._replace(expression=(moments.fit(range(len(terms)), 0.0) or refit).expression)

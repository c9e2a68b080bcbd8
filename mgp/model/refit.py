"""The final linear fit, in float64 and on every row."""

from collections.abc import Sequence

import numpy as np

from mgp.model.formula import Formula
from mgp.program.algebra import linear
from mgp.program.expression import Expression, evaluate
from mgp.rows import Rows, mean_and_spread

_BLOCK_ROWS = 8192
_LEAST_RELATIVE_SPREAD = 1e-9  # Below this a feature is a constant and its rounding error.
_LEAST_NEW_VARIANCE = 1e-9  # Below this a feature repeats those before it.


class Moments:
    """The means and correlations of many features and the targets, from which any subset is fitted at once."""

    def __init__(self, features: Sequence[Expression], rows: Rows) -> None:
        self.features = features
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
                root_shares = np.sqrt(shares[start : start + _BLOCK_ROWS])
                values = (values - centres[:, None]) / units[:, None] * root_shares
                sums += np.einsum("ij,j->i", values, root_shares)
                products += values @ values.T
            covariances = products - np.outer(sums, sums)
            deviations = np.sqrt(covariances.diagonal())
            self.means, self.spreads = centres + units * sums, units * deviations
            self.alive = np.isfinite(self.spreads) & (self.spreads > _LEAST_RELATIVE_SPREAD * np.abs(self.means))
            self.correlations = covariances / np.outer(deviations, deviations)

    def independent(self, places: Sequence[int]) -> list[int]:
        """Return the features, in order, that are finite and add something to those before them."""
        alive = [place for place in places if self.alive[place]]
        rest, kept = self.correlations[np.ix_(alive, alive)], []
        for index, place in enumerate(alive):
            if rest[index, index] > _LEAST_NEW_VARIANCE:
                kept.append(place)
                rest = rest - np.outer(rest[index], rest[index] / rest[index, index])
        return kept

    def formula(self, places: Sequence[int], shrinkage: float, names: tuple[str, ...], target: int = 0) -> Formula:
        """Fit a ridge regression whose strength is `shrinkage` times the error of the least-squares fit."""
        goal = len(self.features) + target
        if not self.spreads[goal] > 0:
            return Formula(float(self.means[goal]), names, 0.0)
        kept = self.independent(places)
        among, with_target = self.correlations[np.ix_(kept, kept)], self.correlations[kept, goal]
        error = 0.0
        for _ in range(2):
            standardised = np.linalg.solve(among + shrinkage * error * np.eye(len(kept)), with_target)
            error = max(1 - standardised @ (2 * with_target - among @ standardised), 0.0)
        coefficients = standardised * self.spreads[goal] / self.spreads[kept]
        intercept = self.means[goal] - coefficients @ self.means[kept]
        terms = zip([self.features[place] for place in kept], coefficients.tolist(), strict=True)
        with np.errstate(over="ignore"):
            return Formula(linear(terms, float(intercept)), names, float(error * self.spreads[goal] ** 2))

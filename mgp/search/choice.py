"""The one rule of choice: how well a candidate will predict, against how much it takes to write down."""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np

from mgp.program.plainness import is_plain
from mgp.rows import Rows
from mgp.search.candidates import Candidate
from mgp.search.tuning import Tuning

_RIVAL_NATS = 4.0  # A formula that costs less than this more than the best one cannot be told from it.


class Choice:
    """Ranks candidates that were fitted to the same rows.

    A candidate's cost, in nats, is its leave-one-out loss, plus the optimism of the search that found it, plus a price
    for its length. A gain that rests on a few rows is distrusted, as in the one-standard-error rule: the shortest
    candidate near the least cost wins, and the margin is wider for one that no search has tuned.
    """

    def __init__(self, candidates: Sequence[Candidate], rows: Rows, tuning: Tuning, effort: float = 1.0) -> None:
        self._candidates, self._rows, self._tuning, self._effort = candidates, rows, tuning, effort
        self._counts, self._observations = rows.counts, float(rows.observations.sum())
        self._kurtosis_factor = median([each.inflation for each in candidates if each.freedom] or [1.0])
        self.costs = [self.cost(each) for each in candidates]
        self._best = int(np.argmin(self.costs))

    def optimism(self, candidate: Candidate) -> float:
        """Return the loss that the search hid. It grows with heavy tails, and as the observations run out."""
        left = max(self._observations - candidate.freedom / 2 - candidate.parameters, 1)
        price = self._tuning.price_of_freedom * (self._kurtosis_factor + self._observations / left) / 2
        return price * candidate.freedom

    def cost(self, candidate: Candidate) -> float:
        tuning = self._tuning
        # The scores of several classes are read as one table, and a long linear model hardly less easily than a short.
        nodes = min(candidate.size / len(candidate.expressions), tuning.max_size * max(0.25, math.sqrt(self._effort)))
        is_knotted = candidate.freedom and not all(map(is_plain, candidate.expressions))
        length = tuning.price_of_a_node * nodes / self._effort + tuning.price_of_a_knot * bool(is_knotted)
        return float(self._counts @ candidate.losses) + self.optimism(candidate) + self._observations * length

    @property
    def winner(self) -> Candidate:
        places, trust = range(len(self.costs)), min(2, self._tuning.standard_errors_of_trust * self._kurtosis_factor)
        near = [place for place in places if self._is_near(place, self._tuning.standard_errors)]
        lengths = [max(each.size, self._tuning.short_enough) for each in self._candidates]
        shortest = self._candidates[min(near, key=lambda place: (lengths[place], self.costs[place]))]
        safe = [place for place in places if not self._candidates[place].freedom]
        safest = min(safe, key=self.costs.__getitem__, default=None)
        return (
            self._candidates[safest]
            if shortest.freedom and safest is not None and self._is_near(safest, trust)
            else shortest
        )

    @property
    def rivals(self) -> list[Candidate]:
        """The candidates that the rows cannot tell from the winner, cheapest first."""
        limit = self.cost(self.winner) + _RIVAL_NATS
        return [self._candidates[place] for place in np.argsort(self.costs) if self.costs[place] <= limit]

    def _is_near(self, place: int, standard_errors: float) -> bool:
        gaps = self._candidates[place].losses - self._candidates[self._best].losses
        variance = np.square(self._counts * (gaps - self._rows.shares @ gaps)) @ (1 / self._rows.observations)
        return self.costs[place] <= self.costs[self._best] + standard_errors * math.sqrt(variance)

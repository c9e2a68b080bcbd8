"""The one rule of choice: how well a candidate will predict, against how much it takes to write down."""

import math
from collections.abc import Sequence
from functools import cached_property
from statistics import median_low

import numpy as np

from mgp.program.plainness import is_plain
from mgp.rows import Rows
from mgp.search.candidates import Candidate
from mgp.search.proposal import Law
from mgp.search.tuning import Tuning

RIVAL_NATS = 4.0  # A formula that costs less than this more than the best one cannot be told from it.
_LEAST_STEP = 1e-4  # From one member of the front to the next, in nats for each observation
_MOST_MEMBERS = 12


class Choice:
    """Ranks candidates that were fitted to the same rows.

    A candidate's cost, in nats, is its leave-one-out loss, plus the optimism of the search that found it, plus a price
    for its length. A gain that rests on a few rows is distrusted, as in the one-standard-error rule: the shortest
    candidate near the least cost wins, and the margin is wider for one that no search has tuned.
    """

    def __init__(self, candidates: Sequence[Candidate], rows: Rows, tuning: Tuning, effort: float = 1.0) -> None:
        self._candidates, self._rows, self._tuning, self._effort = candidates, rows, tuning, effort
        self._counts, self._observations = rows.counts, float(rows.observations.sum())
        # A formula that fails on a few rows has a boundless factor, as a reference may on long-tailed inputs.
        self._kurtosis_factor = median_low([each.inflation for each in candidates if each.freedom > 1] or [1.0])
        self.costs = [self.cost(each) for each in candidates]
        self._best = self.costs.index(min(self.costs))

    def optimism(self, freedom: float, parameters: float = 0.0) -> float:
        """Return the loss that a search hid. It grows with heavy tails, and as the observations run out."""
        left = max(self._observations - freedom / 2 - parameters, 1)
        return freedom * self._tuning.price_of_freedom * (self._kurtosis_factor + self._observations / left) / 2

    def price(self, size: float, is_searched: bool = True) -> float:
        """Return the nats that a plain formula of this many nodes must gain."""
        tuning = self._tuning
        nodes = size if is_searched else min(size / len(self._rows.targets), tuning.longest_reference)
        nodes -= (1 - tuning.share_for_further_nodes) * max(nodes - tuning.readable_size, 0)
        return self._observations * tuning.price_of_a_node * nodes / self._effort

    def expected_loss(self, candidate: Candidate) -> float:
        """Estimate the nats that it would lose on as many new rows."""
        return float(self._counts @ candidate.losses) + self.optimism(candidate.freedom, candidate.parameters)

    def cost(self, candidate: Candidate) -> float:
        is_searched = bool(candidate.freedom)
        # A short law is easily read, and its freedom has paid for its functions already.
        is_short_law = isinstance(candidate.proposal, Law) and candidate.size <= 2 * self._tuning.short_enough
        is_knotted = is_searched and not is_short_law and not all(map(is_plain, candidate.expressions))
        length = (
            self.price(candidate.size, is_searched) + self._observations * self._tuning.price_of_a_knot * is_knotted
        )
        return self.expected_loss(candidate) + length

    @cached_property
    def winner(self) -> Candidate:
        candidates, tuning, places = self._candidates, self._tuning, range(len(self.costs))
        by_length = sorted(places, key=lambda at: (max(candidates[at].size, tuning.short_enough), self.costs[at]))
        shortest = next(place for place in by_length if self._is_near(place, tuning.standard_errors))
        safe, is_curve = [at for at in places if not candidates[at].freedom], len(self._rows.inputs) <= 2
        if safe and is_curve:  # A curve that is shorter than the straight line, as c·x is, has no room for chance.
            line = candidates[min(safe, key=self.costs.__getitem__)]
            safe += [at for at in places if candidates[at].size < line.size]
        if not safe or shortest in safe:
            return candidates[shortest]
        safest = min(safe, key=self.costs.__getitem__)
        trust = min(2, (tuning.trust_on_a_curve if is_curve else tuning.trust_on_a_table) * self._kurtosis_factor)
        return candidates[safest if self._is_near(safest, trust) else shortest]

    @property
    def rivals(self) -> list[Candidate]:
        """The candidates that the rows cannot tell from the winner, cheapest first."""
        limit = self.cost(self.winner) + RIVAL_NATS
        return [self._candidates[place] for place in np.argsort(self.costs) if self.costs[place] <= limit]

    def _is_near(self, place: int, standard_errors: float) -> bool:
        gaps = self._candidates[place].losses - self._candidates[self._best].losses
        spread = self._counts * (gaps - self._counts @ gaps / self._observations)
        variance = spread @ (spread / self._rows.observations)
        return self.costs[place] <= self.costs[self._best] + standard_errors * math.sqrt(variance)


def best_steps(sizes: Sequence[float], losses: Sequence[float]) -> list[int]:
    """List the places of the formulas with less loss than any smaller one. If they are many, the least steps go."""
    front: list[int] = []
    for place in np.lexsort((losses, sizes)).tolist():
        if not front or losses[place] < losses[front[-1]] - _LEAST_STEP:
            front.append(place)
    while len(front) > _MOST_MEMBERS:
        del front[1 + int(np.diff([losses[place] for place in front]).argmax())]
    return front

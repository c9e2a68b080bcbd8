"""A search's archive, as the pool keeps it. Few of its members are worth a fit, and the search's errors say which."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgp.noise.links import Link
from mgp.program.expression import size
from mgp.search.proposal import Law, Proposal, Terms

_LEAST_ERROR = 1e-30


class Entry(NamedTuple):
    proposal: Proposal
    link: Link | None  # That of a sum of terms. A law is the mean itself.

    @classmethod
    def of(cls, proposal: Proposal, link: Link) -> Entry:
        return cls(proposal, link if isinstance(proposal, Terms) else None)


class Archive:
    """`errors` are those that the search expects on new rows, as shares of a constant's."""

    def __init__(self, proposals: Sequence[Proposal], errors: Sequence[float], link: Link) -> None:
        self.entries = [Entry.of(each, link) for each in proposals]
        self.link, self.errors = self.entries[0].link, np.maximum(errors, _LEAST_ERROR)
        self.sizes = np.array([_estimated_size(each) for each in proposals])
        self.freedoms = np.array([each.freedom for each in proposals])

    def estimated_losses(self, known: dict[int, float], constant: float | None) -> np.ndarray:
        """Estimate each member's loss on new rows from those that are `known`, by place, and from a constant's.

        Under normal noise the loss is linear in the log of the error. A member with less error than any that is known
        could have any loss, and gets minus infinity.
        """
        if not known:
            return np.full(len(self.entries), -np.inf)
        points = [(self.errors[place], loss) for place, loss in known.items()]
        errors, losses = np.transpose(sorted(points + ([] if constant is None else [(1.0, constant)])))
        return np.interp(np.log(self.errors), np.log(errors), losses, left=-np.inf)


def _estimated_size(proposal: Proposal) -> int:
    if isinstance(proposal, Law):
        return size(proposal.expression)
    return 2 + sum(size(term) + 1 for term in proposal.terms)

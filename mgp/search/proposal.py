"""What a toolbox's ``express`` step makes of an individual, for the float64 fitter. All is in the user's units."""

from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from mgp.program.expression import Expression


class Terms(NamedTuple):
    """A linear model. The fitter gives it an intercept and a coefficient for each term, and changes nothing inside."""

    terms: tuple[Expression, ...]
    ridges: tuple[float, ...]  # What each term adds to the diagonal of the terms' correlation matrix
    freedom: float = 0.0  # The degrees of freedom that went into choosing and tuning the terms
    signs: tuple[int, ...] = ()  # If given, each coefficient keeps this sign; 0 leaves one free

    def only(self, kept: Sequence[bool]) -> Terms:
        terms, ridges = tuple(compress(self.terms, kept)), tuple(compress(self.ridges, kept))
        return Terms(terms, ridges, self.freedom, tuple(compress(self.signs, kept)))


class Law(NamedTuple):
    """A whole formula. The fitter refits each constant that is not round, and rounds those that the data says are."""

    expression: Expression
    freedom: float  # The degrees of freedom that went into finding its form
    is_seed: bool = False  # A user's seed has even its round constants refitted.
    is_written_out: bool = False  # It keeps its form and its fixed `Constant` nodes, and is not rounded.


type Proposal = Terms | Law

"""Which symbols there are and where each may stand, as the tables that compiled code draws from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mgp.baselines.layout import ANY_TYPE, BRANCHES, LEAVES, MAX_CHOICES, ROOT_TYPE, Record


class Signature(NamedTuple):
    returns: int
    arguments: tuple[int, ...]


class Choice(NamedTuple):
    """Consecutive symbols that are together as likely as any other choice, such as the draws of one ephemeral."""

    first: int
    size: int
    returns: int


UNTYPED = np.array([[False, True], [False, True]])


@dataclass(frozen=True, eq=False)
class Grammar:
    """Types are numbered from `ROOT_TYPE`."""

    functions: Mapping[int, Signature]  # By symbol
    terminals: Sequence[Choice]
    accepts: np.ndarray  # Whether a place of the first type may hold the second
    first_terminal: int
    first_result: int

    @property
    def max_arity(self) -> int:
        """The room that a gene or a graph's node has for arguments, which is for two at least."""
        return max([2, *(len(signature.arguments) for signature in self.functions.values())])

    def terminals_of(self, wanted: int) -> list[Choice]:
        return [choice for choice in self.terminals if self.accepts[wanted, choice.returns]]

    @cached_property
    def smallest_trees(self) -> list[tuple[float, float]]:
        """For each type, the length of its smallest trees and the least height among those, or infinity for none."""
        least = [(1.0, 0.0) if self.terminals_of(each) else (math.inf, math.inf) for each in range(len(self.accepts))]
        while True:
            before = least.copy()
            for returns, arguments in self.functions.values():
                for wanted in np.flatnonzero(self.accepts[:, returns]):
                    least[wanted] = min(least[wanted], _smallest_call(arguments, least))
            if least == before:
                return least

    def _choices(self, wanted: int) -> tuple[list[Choice], list[Choice]]:
        """Return the functions that can be completed in a place of this type, and what ends a tree there."""
        lengths = {
            Choice(symbol, 1, returns): _smallest_call(arguments, self.smallest_trees)[0]
            for symbol, (returns, arguments) in self.functions.items()
            if self.accepts[wanted, returns]
        }
        functions = [choice for choice, length in lengths.items() if length < math.inf]
        shortest = [choice for choice in functions if lengths[choice] == self.smallest_trees[wanted][0]]
        return functions, self.terminals_of(wanted) or shortest

    def write(self, settings: Record) -> None:
        for name in ("first_terminal", "first_result", "max_arity"):
            settings[name] = getattr(self, name)
        settings["is_typed"] = len(self.accepts) > ROOT_TYPE + 1
        settings["accepts"][: len(self.accepts), : len(self.accepts)] = self.accepts
        arities, returned, taken = settings["arities"], settings["returns"], settings["arguments"]
        for symbol, (returns, arguments) in self.functions.items():
            arities[symbol], returned[symbol], taken[symbol, : len(arguments)] = len(arguments), returns, arguments
        for first, size, returns in self.terminals:
            returned[first : first + size] = returns
        choices: list[Choice] = []
        for wanted in range(ANY_TYPE, len(self.accepts)):
            for among, listed in zip((BRANCHES, LEAVES), self._choices(wanted), strict=True):
                settings["first_choice"][among, wanted] = len(choices)
                settings["n_choices"][among, wanted] = len(listed)
                choices += listed
        if len(choices) > MAX_CHOICES:
            raise ValueError(f"The primitive set has too many terminals: {len(self.terminals):,}")
        settings["choice_symbols"][: len(choices)] = [choice.first for choice in choices]
        settings["choice_sizes"][: len(choices)] = [choice.size for choice in choices]


def _smallest_call(arguments: Sequence[int], least: Sequence[tuple[float, float]]) -> tuple[float, float]:
    return 1 + sum(least[each][0] for each in arguments), max([0, *(1 + least[each][1] for each in arguments)])

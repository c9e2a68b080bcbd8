"""Limits on the vocabulary of one run.

A law seldom mixes families of functions. An approximation gains by mixing them, and so crowds the law out of a run in
which anything goes. A run's starts carry its theme, and each child inherits its parent's.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mgp.engine.power_products import COS, EXP, FUNCTIONS, LOG, SIN, SUM
from mgp.program.tree import Tree
from mgp.search.laws.nodes import Factor, Node, Term, to_tree


class Theme(NamedTuple):
    functions: tuple[int, ...] = tuple(range(len(FUNCTIONS)))
    has_powers: bool = True  # Whether a sum may be divided by, or raised to more than its square
    has_fractions: bool = True  # Whether an input's exponent may be other than a whole number

    def admits(self, nodes: Iterable[Node], is_tuned: bool = True) -> bool:
        for node in nodes:
            if isinstance(node, Term):
                if is_tuned and not self.has_fractions and any(exponent % 1 for exponent in node.exponents):
                    return False
            elif not (
                self.has_powers or node.power in (1, 2) if node.function == SUM else node.function in self.functions
            ):
                return False
        return True


ANYTHING = Theme()
ALGEBRAIC = Theme((), has_fractions=False)
EXPONENTIAL = Theme((EXP,), has_powers=False, has_fractions=False)
LOGARITHMIC = Theme((EXP, LOG))
PERIODIC = Theme((SIN, COS), has_fractions=False)
SATURATING = Theme((EXP,), has_fractions=False)


def themed(law: Factor, theme: Theme) -> Tree:
    tree = to_tree(law)
    tree.__dict__["theme"] = theme
    return tree


def theme_of(trees: Sequence[Tree]) -> Theme:
    return vars(trees[0]).get("theme", ANYTHING)

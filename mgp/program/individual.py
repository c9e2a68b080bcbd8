"""The multi-tree individual, and the limits on its shape."""

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from deap import base, gp

from mgp.program.tree import Function, Tree, decode, encode


class Losses(base.Fitness):
    """A DEAP fitness that minimises any number of objectives."""

    wvalues: tuple[float, ...] = ()

    def __init__(self, values: Sequence[float] = ()) -> None:
        self.wvalues = tuple([-value for value in values])

    @property
    def weights(self) -> tuple[float, ...]:
        return (-1.0,) * len(self.wvalues)

    @property
    def values(self) -> Sequence[float]:
        return tuple([-value for value in self.wvalues])

    @values.setter
    def values(self, values: Sequence[float]) -> None:
        self.wvalues = tuple([-value for value in values])

    @values.deleter
    def values(self) -> None:
        self.wvalues = ()


class Fit(NamedTuple):
    """The linear model on an individual's standardised features. Errors are mean squares of the standardised target."""

    coefficients: np.ndarray  # (features, targets)
    training_error: float
    validation_error: float  # On rows that were not fitted: those held out, or each one left out in turn.
    case_errors: np.ndarray  # (cases,) squared errors, for lexicase selection
    size: int = 0  # An estimate of the nodes in the final formula
    freedom: float = 0.0  # The parameters and choices that were fitted to the data
    ridge: float = 0.0  # What the final fit adds to the diagonal of the features' correlations


class Scored:
    """What the loop and the operators read of an individual, besides its trees."""

    fit: Fit
    fitness: Losses
    pruned = False  # Whether its simplifications have been tried
    born = 0  # The generation that made it
    parents: tuple[Individual, ...] = ()  # Set only while it competes to survive, so that ancestors are freed.

    @property
    def coefficients(self) -> np.ndarray:
        """The size of each feature's coefficients, which guides variation."""
        return np.abs(self.fit.coefficients).sum(axis=1)

    @property
    def errors(self) -> np.ndarray:
        return self.fit.case_errors


class Individual(list[Tree], Scored):
    """A representation: the list of trees whose outputs feed one linear model."""

    def __init__(self, trees: Iterable[Tree] = (), fit: Fit | None = None) -> None:
        super().__init__(trees)
        self.fitness = Losses()
        if fit is not None:
            self.fit = fit

    def __deepcopy__(self, memo: dict[int, Any]) -> Individual:
        clone = Individual([Tree(tree) for tree in self])
        vars(clone).update(vars(self), fitness=copy.copy(self.fitness))
        return clone


class FlatIndividual(Scored, Sequence[Tree]):
    """An individual as the one program that kernels take and return. Its trees are rebuilt only if Python reads them.

    Its first `tuned` instructions have been tuned, and `height` is that of the highest tree among the rest.
    """

    program: np.ndarray
    tuned: int
    length: int
    height: int
    own_primitives: tuple[Function, ...]  # Those that the program may hold

    def __init__(self, trees: Sequence[Tree]) -> None:
        kept, changed = ([tree for tree in trees if getattr(tree, "tuned", False) is each] for each in (True, False))
        kept_code, changed_code = encode(kept), encode(map(Tree, changed))
        own = tuple(dict.fromkeys(Function(node.symbol) for tree in trees for node in tree if node.symbol.body))
        height = max((tree.height for tree in changed), default=0)
        self._hold(np.concatenate([kept_code, changed_code]), len(kept_code), len(trees), height, own)

    @classmethod
    def of(cls, program: np.ndarray, tuned: int, length: int, height: int, own: tuple[Function, ...]) -> Self:
        individual = cls.__new__(cls)
        individual._hold(program, tuned, length, height, own)
        return individual

    def _hold(self, program: np.ndarray, tuned: int, length: int, height: int, own: tuple[Function, ...]) -> None:
        self.program, self.tuned, self.length, self.height, self.own_primitives = program, tuned, length, height, own

    def __len__(self) -> int:
        return self.length

    def __iter__(self) -> Iterator[Tree]:
        return iter(decode(self.program, self.tuned, self.own_primitives))

    def __getitem__(self, index: Any) -> Any:
        return list(self)[index]

    def __deepcopy__(self, memo: dict[int, Any]) -> Individual:
        """Return a list of trees, which DEAP's operators can edit."""
        clone = Individual(map(Tree, self), vars(self).get("fit"))
        clone.fitness = copy.copy(vars(self).get("fitness", clone.fitness))
        return clone


class Limits(NamedTuple):
    max_features: int = 50
    max_depth: int = 10
    max_size: float = math.inf  # Of `Fit.size`, which is known only after tuning

    def admit(self, trees: Sequence[gp.PrimitiveTree]) -> bool:
        if type(trees) is FlatIndividual:
            return 0 < trees.length <= self.max_features and trees.height <= self.max_depth
        # A tree is lower than it is long, and a tuned one has passed already, which spares most trees the walk.
        depth = self.max_depth
        return 0 < len(trees) <= self.max_features and not [
            tree
            for tree in trees
            if len(tree) > depth + 1 and not getattr(tree, "tuned", False) and tree.height > depth
        ]

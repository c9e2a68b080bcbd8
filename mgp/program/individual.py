"""The multi-tree individual, and the limits on its shape."""

import copy
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from deap import base, gp

from mgp.program.tree import Tree


class Losses(base.Fitness):
    """A DEAP fitness that minimises any number of objectives."""

    wvalues: tuple[float, ...] = ()

    def __init__(self, values: Sequence[float] = ()) -> None:
        self.values = values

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


class Individual(list[Tree]):
    """A representation: the list of trees whose outputs feed one linear model."""

    fit: Fit
    pruned = False  # Whether its simplifications have been tried
    born = 0  # The generation that made it
    parents: tuple["Individual", ...] = ()  # Set only while it competes to survive, so that ancestors are freed.

    def __init__(self, trees: Sequence[Tree] = (), fit: Fit | None = None) -> None:
        super().__init__(trees)
        self.fitness = Losses()
        if fit is not None:
            self.fit = fit

    @property
    def coefficients(self) -> np.ndarray:
        """The size of each feature's coefficients, which guides variation."""
        return np.abs(self.fit.coefficients).sum(axis=1)

    @property
    def errors(self) -> np.ndarray:
        return self.fit.case_errors

    def __deepcopy__(self, memo: dict[int, Any]) -> "Individual":
        clone = Individual([Tree(tree) for tree in self])
        vars(clone).update(vars(self), fitness=copy.copy(self.fitness))
        return clone


class Limits(NamedTuple):
    max_features: int = 50
    max_depth: int = 10
    max_size: float = math.inf  # Of `Fit.size`, which is known only after tuning

    def admit(self, trees: Sequence[gp.PrimitiveTree]) -> bool:
        # A tree is lower than it is long, and a tuned one has passed already, which spares most trees the walk.
        depth = self.max_depth
        return 0 < len(trees) <= self.max_features and not [
            tree
            for tree in trees
            if len(tree) > depth + 1 and not getattr(tree, "tuned", False) and tree.height > depth
        ]

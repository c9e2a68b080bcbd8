"""What a toolbox is set up from, and what it hands to the loop."""

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, NamedTuple

import numpy as np
from deap.base import Toolbox

from mgp.program.expression import Expression, size
from mgp.program.individual import Individual, Limits
from mgp.program.intervals import is_monotone
from mgp.program.primitive_set import built_in
from mgp.program.tree import Function, Tree
from mgp.program.units import Dimensions
from mgp.search.proposal import Proposal
from mgp.search.tuning import Tuning
from mgp.tables.inputs import Definition


class Settings(NamedTuple):
    """The user's choices that hold for any method. None leaves a choice to the method."""

    effort: float = 1.0
    max_evaluations: int | None = None
    population_size: int | None = None
    primitives: tuple[str, ...] | None = None
    max_features: int | None = None
    max_depth: int | None = None
    max_size: int | None = None
    own_primitives: tuple[Function, ...] = ()
    seeds: tuple[Expression, ...] = ()  # Formulas to start from, over the columns of the rows
    definitions: tuple[Definition, ...] = ()  # What each column of the rows is: a number, or the mark of a category
    monotone: tuple[tuple[int, int], ...] = ()  # Columns along which a formula may only rise (1) or only fall (-1)
    dimensions: Dimensions | None = None  # Of the columns and the target, if formulas must respect them
    noise: str = "auto"
    sigma: float | None = None  # The known error of an observation of average weight
    seeks_laws: bool = True  # Whether near-exact formulas have all their constants refitted and rounded
    needs_support: bool = True  # Whether a term that acts on only a handful of rows is dropped
    tuning: Tuning = Tuning()
    share: float = 1.0  # Of the toolbox's budget, for this phase
    starts: tuple[list[Tree], ...] = ()  # The archive of the toolbox's last phase
    link: str = "identity"  # The name of the scale that this phase's targets are on
    rival: np.ndarray | None = None  # (rows,) the predictions of the best formula of the earlier phases
    islands: int = 1  # The searches that run side by side in each phase

    @property
    def island_effort(self) -> float:
        """What scales one island's budget and patience. Sizes and prices follow the whole `effort`."""
        return self.effort / self.islands

    def functions(self, usual: tuple[str, ...]) -> tuple[Function, ...]:
        return built_in(usual if self.primitives is None else self.primitives) + self.own_primitives

    def admit(self, expressions: Sequence[Expression]) -> bool:
        """Say whether a fitted formula is one that the user allows."""
        if sum(map(size, expressions)) > (self.max_size or math.inf):
            return False
        # The constant passes, so that a fit always has something to start from.
        if self.dimensions and not all(isinstance(each, float) or self.dimensions.admit(each) for each in expressions):
            return False
        box = np.array(
            [(0, 1) if each.low is None else (each.low, each.high) for each in self.definitions if self.monotone]
        )
        return all(is_monotone(each, *constraint, box) for each in expressions for constraint in self.monotone)


class Stage(NamedTuple):
    """One population's life. It ends when its budget is spent or its progress stalls."""

    name: str
    starts: Sequence[Any]  # Members of the first generation. Random ones make up the number.
    limits: Limits
    population_size: int
    max_evaluations: float
    patience: int  # Generations without progress
    least_progress: float = 0.0


class SearchState(NamedTuple):
    """What the choice of the next stage may depend on."""

    stages: list[str]  # The names of those that have run
    archive: list[Individual]
    island: int = 0  # Which of those that run side by side this is
    evaluations: int = 0  # That it has made


def only(stage: Stage | None) -> Callable[[SearchState], Stage | None]:
    """Return a course of one stage, or of none."""
    return lambda state: None if state.stages else stage


class Setup(NamedTuple):
    """A search, ready to run. docs/feat.md lists the steps that its toolbox must have."""

    toolbox: Toolbox
    next_stage: Callable[[SearchState], Stage | None]
    crossover_rate: float
    max_evaluations: int
    max_time: float = math.inf
    constant: Any = None  # An individual, for a toolbox that has a `choose` step, which may pick it
    generator: type[Random] = Random  # Of the steps that make a child
    migration_interval: int = 4000  # The evaluations that an island makes between exchanges
    migrants_breed: bool = True  # Whether they join the population as well as the archive
    # If given, the islands never exchange. Their archives go to this instead, which makes one proposal of them all.
    merge: Callable[[list[list[Individual]]], Proposal | None] | None = None
    # If given, it picks from all the offspring some that are proposed besides the archive. They do not breed.
    keep_alternatives: Callable[[list[Individual]], list[Individual]] | None = None

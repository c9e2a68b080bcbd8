"""What a method hands to the loop."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

from deap.base import Toolbox

from mgp.program.expression import Expression
from mgp.program.individual import Individual, Limits
from mgp.program.primitive_set import built_in
from mgp.program.tree import Function, Tree
from mgp.rows import Rows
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

    def functions(self, usual: tuple[str, ...]) -> tuple[Function, ...]:
        return built_in(usual if self.primitives is None else self.primitives) + self.own_primitives


class Stage(NamedTuple):
    """One population's life. It ends when its budget is spent or its progress stalls."""

    name: str
    starts: list[list[Tree]]  # Members of the first generation. Random ones make up the number.
    limits: Limits
    population_size: int
    max_evaluations: float
    patience: int  # Generations without progress
    least_progress: float = 0.0
    spent: int = 0  # Evaluations that went into finding the starts


class SearchState(NamedTuple):
    """What the choice of the next stage may depend on."""

    stages: list[str]  # The names of those that have run
    archive: list[Individual]
    evaluations_left: int


def only(stage: Stage | None) -> Callable[[SearchState], Stage | None]:
    """Return a course of one stage, or of none."""
    return lambda state: None if state.stages else stage


class Setup(NamedTuple):
    """A search, ready to run. docs/feat.md lists the steps that its toolbox must have."""

    toolbox: Toolbox
    inputs: list[Expression]  # What each of the engine's input columns is, in the user's units
    references: list[Individual]  # Models that need no search and may be chosen; the first is the constant
    next_stage: Callable[[SearchState], Stage | None]
    crossover_rate: float
    max_evaluations: int
    max_time: float = math.inf
    max_size: float = math.inf
    seeks_laws: bool = False  # Whether a near-exact fit has its constants refitted and rounded


class Method(Protocol):
    def check(self) -> None:
        """Refuse impossible settings."""

    def set_up(self, rows: Rows, settings: Settings) -> Setup: ...

    def compile(self) -> None:
        """Load the kernels, which is not part of the time allowed."""


def configured(method: Method, rows: Rows, settings: Settings, configure: Callable[[Toolbox], object] | None) -> Setup:
    """Set a search up and let the user change its toolbox. Every process that breeds does this for itself."""
    setup = method.set_up(rows, settings)
    if configure:
        configure(setup.toolbox)
    return setup

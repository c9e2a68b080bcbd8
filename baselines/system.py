"""What the evolutionary systems share: their primitives, their toolbox and the course of a run."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Protocol

import numpy as np

from mgp.baselines import functions
from mgp.baselines.adapters import registered_steps
from mgp.baselines.encodings import Encoding
from mgp.baselines.functions import FIRST_TERMINAL, FUNCTIONS, SYMBOLS
from mgp.baselines.layout import INSTRUCTION, SETTINGS, SYMBOL, Run, Steps, record
from mgp.baselines.program import Alphabet, Program
from mgp.baselines.result import Result
from mgp.baselines.schemes import Search
from mgp.baselines.scoring import absolute_error, wrong_rows, wrong_rows_of_tree
from mgp.baselines.toolbox import Toolbox
from mgp.checks import check_choice, check_number
from mgp.engine.jit import Kernel
from mgp.problems.problem import BooleanProblem, Problem, check_problem

_CONSTANTS_STREAM, _SEARCH_STREAM = range(2)


class System(Protocol):
    def run(self, problem: Problem, seed: int = 0) -> Result: ...


@dataclass(frozen=True, kw_only=True)
class EvolutionarySystem(ABC):
    functions: Sequence[str] | None = None  # By default, the paper's set for the kind of problem
    n_constants: int = 100  # Drawn afresh for each seed. A Boolean problem has none.
    constant_range: tuple[float, float] = (-10.0, 10.0)
    stop_when_solved: bool = True

    _encoding: ClassVar[type[Encoding]]

    def __post_init__(self) -> None:
        self._check_counts(0, "n_constants")
        if np.shape(self.constant_range) != (2,):
            raise ValueError(f"constant_range must be a pair of numbers, not {self.constant_range!r}")
        check_number("The start of constant_range", self.constant_range[0], Real, -1e300)
        check_number("The end of constant_range", self.constant_range[1], Real, self.constant_range[0])
        object.__setattr__(self, "constant_range", tuple(self.constant_range))
        if self.functions is not None:
            if isinstance(self.functions, str) or not self.functions:
                raise ValueError(f"functions must be a list of one or more names, not {self.functions!r}")
            for name in self.functions:
                check_choice("Each of functions", name, SYMBOLS)
            object.__setattr__(self, "functions", tuple(dict.fromkeys(self.functions)))
        for field in fields(self):
            if field.name.endswith("_rate"):
                check_number(field.name, getattr(self, field.name), Real, 0, 1)

    def _check_counts(self, least: int, *names: str) -> None:
        for name in names:
            check_number(name, getattr(self, name), Integral, least)

    @abstractmethod
    def _operators(self) -> tuple[Any, Any, Any]:
        """Return the crossover, the mutation and the selection."""

    @abstractmethod
    def _derived_settings(self, problem: Problem) -> dict[str, Any]:
        """Return the entries of `SETTINGS` that are not simply the system's fields of the same name."""

    @abstractmethod
    def _evolve(self, search: Search) -> None: ...

    def _evaluator(self, problem: Problem) -> Kernel:
        return wrong_rows if isinstance(problem, BooleanProblem) else absolute_error

    def _alphabet(self, problem: Problem, seed: int) -> Alphabet:
        is_boolean = isinstance(problem, BooleanProblem)
        usual = {"boolean": functions.BOOLEAN_SET, "forecast": functions.FORECAST_SET}
        symbols = tuple(SYMBOLS[name] for name in self.functions or usual.get(problem.kind, functions.RATIONAL_SET))
        for symbol in symbols:
            if FUNCTIONS[symbol].is_boolean != is_boolean:
                raise ValueError(f"The function {FUNCTIONS[symbol].name!r} does not suit a {problem.kind} problem")
        rng = np.random.default_rng([seed, _CONSTANTS_STREAM])
        return Alphabet(
            symbols, problem.names, rng.uniform(*self.constant_range, 0 if is_boolean else self.n_constants)
        )

    def toolbox(self, problem: Problem, seed: int = 0) -> Toolbox:
        """Return the DEAP toolbox that defines this system on the problem. `seed` draws the constants of its `pset`."""
        check_problem(problem)
        check_number("seed", seed, Integral, 0)
        alphabet, evaluate = self._alphabet(problem, seed), self._evaluator(problem)
        values = {name: value for name, value in vars(self).items() if name in (SETTINGS.names or ())} | {
            "functions": np.resize(alphabet.functions, FIRST_TERMINAL),
            "n_functions": len(alphabet.functions),
            "n_variables": len(alphabet.names),
            "n_constants": len(alphabet.constants),
            "first_result": alphabet.first_result,
            "evaluate_reads_code": evaluate is not wrong_rows_of_tree,
            "goal": problem.tolerance if self.stop_when_solved else -math.inf,
        }
        settings = record(SETTINGS, **values | self._derived_settings(problem))
        if alphabet.first_result + settings.max_length > np.iinfo(SYMBOL).max:
            raise ValueError("The variables, the constants and the length of a genome must total less than 65,500")
        steps = Steps(self._encoding.create, *self._operators(), self._encoding.express, evaluate)
        return Toolbox(problem, self._encoding(alphabet, settings), steps)

    def run(self, problem: Problem, seed: int = 0, toolbox: Toolbox | None = None) -> Result:
        """Search once. A `toolbox` supplies the steps and the constants, and must be this system's for this problem."""
        own = self.toolbox(problem, seed)
        if toolbox is None:
            toolbox = own
        elif not (
            isinstance(toolbox, Toolbox)
            and toolbox.problem == problem
            and (toolbox.steps, toolbox.encoding.settings.tobytes()) == (own.steps, own.encoding.settings.tobytes())
        ):
            raise ValueError("The toolbox must come from toolbox(problem), with the same settings and the same problem")
        state = np.random.SeedSequence([seed, _SEARCH_STREAM]).generate_state(1, np.uint64)
        search = Search(registered_steps(toolbox, int(seed)), own.encoding.settings, toolbox.cases, state)
        self._evolve(search)
        return _result(problem, toolbox.encoding.alphabet, search.run)


def _result(problem: Problem, alphabet: Alphabet, run: Run) -> Result:
    progress = run.progress
    # If nothing finite was ever made, the first variable stands in.
    code = run.best_code[: progress.best_size].copy() if progress.best_size else _FIRST_VARIABLE
    program = Program(code, alphabet)
    output = program.predict(problem.X)
    return Result(
        program=program,
        error=float(progress.best_error) if progress.best_size else problem.error(output),
        success=problem.is_solved_by(output),
        nbrf=problem.nbrf(output),
        evaluations=int(progress.evaluations),
        computed=int(progress.computed),
        mean_length=float(progress.total_length / progress.evaluations),
        improvements=run.improvements[: progress.improvements].copy(),
    )


_FIRST_VARIABLE = np.array([(0, FIRST_TERMINAL, FIRST_TERMINAL)], INSTRUCTION)

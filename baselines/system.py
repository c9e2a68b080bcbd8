"""What the evolutionary systems share: their primitives, their toolbox and the course of a run."""

import inspect
import math
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Protocol

import numpy as np
from deap import gp, tools

from mgp.baselines import functions
from mgp.baselines.adapters import registered_steps
from mgp.baselines.encodings import Encoding
from mgp.baselines.functions import FUNCTIONS, SYMBOLS
from mgp.baselines.layout import MAX_SYMBOLS, SETTINGS, Steps, longest_code, record
from mgp.baselines.losses import Loss, check_loss, goal_for
from mgp.baselines.observer import Observer
from mgp.baselines.own_alphabet import OwnAlphabet, check_pset
from mgp.baselines.pickling import HoldsFunctions
from mgp.baselines.program import Alphabet
from mgp.baselines.result import LogOddsResult, Result, probability
from mgp.baselines.schemes import Search
from mgp.baselines.scorers import NO_CASE_ERRORS, CustomProblem, CustomScorer, TableScorer
from mgp.baselines.scoring import wrong_rows_of_tree
from mgp.baselines.toolbox import DEAP_NAMES, Toolbox
from mgp.checks import check_choice, check_number
from mgp.engine.jit import Kernel
from mgp.operators.convention import seeded_globals
from mgp.problems.problem import BooleanProblem, Problem, check_problem

AnyProblem = Problem | CustomProblem
ADDED = {"added": True}  # Such a setting joins a system's identity only when it is given, so older studies still match.
_CONSTANTS_STREAM, _SEARCH_STREAM, _PYTHON_STREAM = range(3)


class System(Protocol):
    def run(self, problem: Problem, seed: int = 0) -> Result: ...


def _stream(seed: int, stream: int) -> np.ndarray:
    return np.random.SeedSequence([seed, stream]).generate_state(1, np.uint64)


@dataclass(frozen=True, kw_only=True)
class EvolutionarySystem(HoldsFunctions, ABC):
    functions: Sequence[str] | None = None  # By default, the paper's set for the kind of problem
    pset: gp.PrimitiveSetTyped | None = field(default=None, metadata=ADDED)  # In place of the built-in functions
    loss: Loss | None = field(default=None, metadata=ADDED)  # By default "absolute", or "wrong" on a Boolean problem
    n_constants: int = 100  # Drawn afresh for each seed: from `constant_range`, or from each ephemeral of `pset`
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
        if self.pset is not None:
            check_pset(self.pset)
            if self.functions is not None:
                raise ValueError("Give either functions, which names built-in ones, or a pset of your own")
            if self.constant_range != EvolutionarySystem.constant_range:
                raise ValueError("constant_range is for the built-in functions. Give the pset an ephemeral constant")
        if self.loss is not None:
            check_loss(self.loss)
        check_choice("stop_when_solved", self.stop_when_solved, (True, False))
        for name in (each.name for each in fields(self) if each.name.endswith("_rate")):
            check_number(name, getattr(self, name), Real, 0, 1)

    def _check_counts(self, least: int, *names: str) -> None:
        for name in names:
            check_number(name, getattr(self, name), Integral, least)

    @abstractmethod
    def _operators(self) -> tuple[Any, Any, Any]:
        """Return the crossover, the mutation and the selection."""

    @abstractmethod
    def _derived_settings(self, problem: AnyProblem) -> dict[str, Any]:
        """Return the entries of `SETTINGS` that are not simply the system's fields of the same name."""

    @abstractmethod
    def _evolve(self, search: Search) -> None: ...

    def _own_steps(self) -> dict[str, Callable[..., Any]]:
        """Return the user's functions among the settings, by their names in a toolbox."""
        return {}

    def _evaluator(self, step: Kernel, rows: int) -> Kernel:
        """Return a faster kernel than this one, if the system has any."""
        return step

    def _max_arity(self) -> int:
        pset = self.pset
        return max([2, *(node.arity for nodes in pset.primitives.values() for node in nodes)]) if pset else 2

    def _spare_symbols_end(self, max_length: int) -> int | None:
        """Return where the symbols end that are left for the constants that Python steps make."""
        return MAX_SYMBOLS - longest_code(max_length) - 1

    def _alphabet(self, problem: AnyProblem, seed: int, max_length: int) -> Alphabet | OwnAlphabet:
        if self.pset is not None:
            X = None if isinstance(problem, CustomProblem) else problem.X
            with seeded_globals(int(_stream(seed, _CONSTANTS_STREAM)[0])):
                return OwnAlphabet(self.pset, X, self.n_constants, self._spare_symbols_end(max_length))
        if isinstance(problem, CustomProblem):
            raise ValueError("A CustomProblem needs a system with a pset")
        is_boolean = isinstance(problem, BooleanProblem)
        symbols = tuple(SYMBOLS[name] for name in self._function_names(problem))
        for symbol in symbols:
            if FUNCTIONS[symbol].is_boolean != is_boolean:
                raise ValueError(f"The function {FUNCTIONS[symbol].name!r} does not suit a {problem.kind} problem")
        rng = np.random.default_rng([seed, _CONSTANTS_STREAM])
        return Alphabet(
            symbols, problem.names, rng.uniform(*self.constant_range, 0 if is_boolean else self.n_constants)
        )

    def _function_names(self, problem: AnyProblem) -> Sequence[str]:
        usual = {"boolean": functions.BOOLEAN_SET, "forecast": functions.FORECAST_SET}
        return self.functions or usual.get(problem.kind, functions.RATIONAL_SET)

    def _loss(self, problem: AnyProblem) -> Loss:
        return self.loss or ("wrong" if problem.kind == "boolean" else "absolute")

    def _settings(self, problem: AnyProblem) -> dict[str, Any]:
        """Return the entries of `SETTINGS` that do not depend on the seed."""
        if isinstance(problem, CustomProblem):
            if self.loss is not None:
                raise ValueError("A CustomProblem has its own error, so the system may not have a loss")
            goal = problem.tolerance
        else:
            check_problem(problem)
            goal = goal_for(self._loss(problem), problem.tolerance, len(problem.y))
        given = {name: value for name, value in vars(self).items() if name in (SETTINGS.names or ())}
        return given | {"goal": goal if self.stop_when_solved else -math.inf} | self._derived_settings(problem)

    def toolbox(self, problem: AnyProblem, seed: int = 0) -> Toolbox:
        """Return the DEAP toolbox that defines this system on the problem. `seed` draws the constants of its `pset`."""
        check_number("seed", seed, Integral, 0)
        settings = record(SETTINGS, **self._settings(problem))
        alphabet: Any = self._alphabet(problem, seed, int(settings["max_length"]))
        encoding = self._encoding(alphabet, settings)
        encoding.check_grammar()
        scorer = (
            CustomScorer(alphabet, problem)
            if isinstance(problem, CustomProblem)
            else TableScorer(alphabet, problem.X, problem.y, self._loss(problem), encoding.max_length)
        )
        evaluate = self._evaluator(scorer.step, scorer.cases.rows)
        settings["evaluate_reads_code"] = evaluate is not wrong_rows_of_tree
        steps = Steps(encoding.create, *self._operators(), encoding.check, encoding.express, evaluate)
        toolbox = Toolbox(self, problem, seed, encoding, scorer, steps)
        for name, step in self._own_steps().items():
            toolbox.register(name, step, **({"pset": toolbox.pset} if _needs_pset(step) else {}))
        return toolbox

    def _definition(self, problem: AnyProblem) -> tuple:
        """All that a toolbox for this problem depends on, apart from its seed."""
        names = self._function_names(problem)
        return (
            problem,
            self._settings(problem),
            self._operators(),
            self.pset,
            names,
            self.n_constants,
            self.loss,
            self._own_steps(),
        )

    def run(
        self,
        problem: AnyProblem,
        seed: int = 0,
        toolbox: Toolbox | None = None,
        *,
        stats: tools.Statistics | tools.MultiStatistics | None = None,
        halloffame: tools.HallOfFame | None = None,
        keep_population: bool = False,
    ) -> Result:
        """Search once. A `toolbox` supplies the steps and the constants, and must be this system's for this problem.

        `stats` fills the result's ``logbook``, and `halloffame` is updated, as under DEAP's ``eaSimple``.
        """
        check_number("seed", seed, Integral, 0)
        given, toolbox = toolbox, self.toolbox(problem, seed) if toolbox is None else toolbox
        if given is not None and not self._could_have_made(given, problem):
            raise ValueError("The toolbox must come from toolbox(problem), with the same settings and the same problem")
        result = self._search(toolbox, seed, Observer(toolbox.encoding, stats, halloffame, keep_population))
        if given is None:
            toolbox.__dict__.clear()  # Its steps refer to it, so its arrays would wait for a full garbage collection.
        return result

    def _could_have_made(self, toolbox: Any, problem: AnyProblem) -> bool:
        return isinstance(toolbox, Toolbox) and toolbox.system._definition(toolbox.problem) == self._definition(problem)

    def _search(self, toolbox: Toolbox, seed: int, observer: Observer) -> Result:
        encoding, python_seed = toolbox.encoding, int(_stream(seed, _PYTHON_STREAM)[0])
        steps, callbacks = registered_steps(toolbox, python_seed)
        state = _stream(seed, _SEARCH_STREAM)
        search = Search(steps, callbacks, encoding.settings, toolbox.scorer.cases, state, observer)
        if isinstance(encoding.alphabet, OwnAlphabet):
            encoding.alphabet.search = weakref.ref(search)
        runs_user_code = self.pset or callable(self.loss) or any(map(toolbox.is_replaced, DEAP_NAMES.values()))
        with seeded_globals(python_seed) if runs_user_code else nullcontext():
            self._evolve(search)
            return _result(toolbox, search)


def _needs_pset(step: Callable[..., Any]) -> bool:
    parameter = inspect.signature(step).parameters.get("pset")
    return parameter is not None and parameter.default is parameter.empty


def _result(toolbox: Toolbox, search: Search) -> Result:
    run, problem, encoding = search.run, toolbox.problem, toolbox.encoding
    progress, genome = run.progress, run.best_genome
    # If nothing finite was ever made, a random program stands in.
    genome = genome[: progress.best_length or encoding.create.entry(genome, run.settings, run.state)]
    program = encoding.alphabet.program(encoding.code(genome))
    error = (
        float(progress.best_error)
        if progress.best_length
        else toolbox.scorer.error(genome, program.code, NO_CASE_ERRORS)
    )
    gives_log_odds = toolbox.system.loss == "log_loss"
    if isinstance(problem, CustomProblem):
        success, nbrf = error <= problem.tolerance, math.nan
    else:
        output = program.predict(problem.X)
        output = probability(output) if gives_log_odds else output
        success, nbrf = problem.is_solved_by(output), problem.nbrf(output)
    return (LogOddsResult if gives_log_odds else Result)(
        program=program,
        error=error,
        success=success,
        nbrf=nbrf,
        evaluations=int(progress.evaluations),
        computed=int(progress.computed),
        mean_length=float(progress.total_length / progress.evaluations),
        improvements=run.improvements[: progress.improvements].copy(),
        logbook=search.observer.logbook,
        population=search.observer.last_population(),
    )

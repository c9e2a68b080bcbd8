"""A system's compiled steps, behind DEAP's names and signatures."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import numpy as np
from deap import base, gp, tools

from mgp.baselines.encodings import Encoding, GeneList
from mgp.baselines.layout import SYMBOL, Steps, empty_population
from mgp.baselines.program import Program
from mgp.baselines.scorers import NO_CASE_ERRORS, CustomProblem, CustomScorer, TableScorer
from mgp.baselines.selection import lexicase
from mgp.operators.convention import GLOBAL_RANDOM
from mgp.problems.problem import Problem

DEAP_NAMES = {"create": "individual", "mate": "mate", "mutate": "mutate", "select": "select", "evaluate": "evaluate"}


def _state(rng: Random) -> np.ndarray:
    return np.array([rng.getrandbits(64)], np.uint64)


class Toolbox(base.Toolbox):
    """Holds ``individual``, ``population``, ``mate``, ``mutate``, ``select``, ``evaluate``, ``compile`` and ``pset``.

    Called from Python, the steps obey `random.seed` as DEAP's do. They return new individuals.
    """

    def __init__(
        self,
        system: Any,
        problem: Problem | CustomProblem,
        seed: int,
        encoding: Encoding,
        scorer: TableScorer | CustomScorer,
        steps: Steps,
    ) -> None:
        super().__init__()
        self.system, self.problem, self.seed = system, problem, seed
        self.encoding, self.scorer, self.steps = encoding, scorer, steps
        for name in (*DEAP_NAMES.values(), "population", "compile"):
            self.register(name, getattr(self, f"_{name}"))

    def __reduce__(self) -> tuple:
        """The tables are large and hold addresses, so they are made again."""
        registered = {name: each for name, each in vars(self).items() if name not in ("encoding", "scorer", "steps")}
        return self.system.toolbox, (self.problem, self.seed), registered

    @property
    def pset(self) -> gp.PrimitiveSetTyped:
        return self.encoding.alphabet.pset

    def is_replaced(self, name: str) -> bool:
        step = getattr(self, name)
        return getattr(step, "func", None) != getattr(self, f"_{name}") or bool(step.args or step.keywords)

    def _make(self, step: Callable[..., int], parents: Sequence[Any], state: np.ndarray) -> GeneList:
        genomes = [self.encoding.encode(parent) for parent in parents]
        # DEAP's operators may have let a tree grow past the limit.
        out = np.empty(max([self.encoding.max_length, *map(len, genomes)]), SYMBOL)
        return self.encoding.decode(out[: step(*genomes, out, self.encoding.settings, state)])

    def _individual(self, rng: Random = GLOBAL_RANDOM) -> GeneList:
        return self._make(self.steps.create, [], _state(rng))

    def _population(self, n: int) -> list[GeneList]:
        return tools.initRepeat(list, self.individual, n)

    def _mate(self, first: Any, second: Any, rng: Random = GLOBAL_RANDOM) -> tuple[GeneList, GeneList]:
        state = _state(rng)  # The same draws for both, so that two chromosomes are cut at the same places.
        child = self._make(self.steps.mate, [first, second], state.copy())
        return child, self._make(self.steps.mate, [second, first], state)

    def _mutate(self, individual: Any, rng: Random = GLOBAL_RANDOM) -> tuple[GeneList]:
        return (self._make(self.steps.mutate, [individual], _state(rng)),)

    def _select(self, individuals: Sequence[Any], k: int, rng: Random = GLOBAL_RANDOM) -> list[Any]:
        if not individuals:
            raise ValueError("There are no individuals to select from")
        by_cases = self.steps.select is lexicase
        population, chosen = (
            empty_population(len(individuals), 0, self.scorer.cases.rows * by_cases),
            np.empty(k, np.int64),
        )
        for index, individual in enumerate(individuals):
            population.errors[index] = individual.fitness.values[0]
            if by_cases:
                self.fill_case_errors(individual, population.errors[index], population.case_errors[index])
        self.steps.select(population, chosen, self.encoding.settings, _state(rng))
        return [individuals[index] for index in chosen.tolist()]

    def fill_case_errors(self, individual: Any, error: float, case_errors: np.ndarray) -> None:
        """Write the errors on each row that stand behind `error`, which any registered ``evaluate`` may have given.

        They are the ``errors`` that it set on the individual, or else the problem's own if those sum to `error`.
        Otherwise nothing tells the rows apart, and each gets an equal share.
        """
        errors = getattr(individual, "errors", None)
        if errors is not None and np.shape(errors) != case_errors.shape:
            raise ValueError(f"An individual's `errors` must hold one number for each of the {case_errors.size} rows")
        if errors is not None or self._score(individual, case_errors) != error:
            with np.errstate(over="ignore"):
                case_errors[:] = error / case_errors.size if errors is None else errors

    def _score(self, individual: Any, case_errors: np.ndarray) -> float:
        genome = self.encoding.encode(individual)
        if len(genome) > self.encoding.max_length:
            case_errors[:] = np.inf
            return np.inf
        return self.scorer.error(genome, self.encoding.code(genome), case_errors)

    def _evaluate(self, individual: Any) -> tuple[float]:
        """Return the error, which is infinite for a tree that is over the size limit."""
        return (self._score(individual, NO_CASE_ERRORS),)

    def _compile(self, individual: Any) -> Program:
        return self.encoding.alphabet.program(self.encoding.code(self.encoding.encode(individual)))

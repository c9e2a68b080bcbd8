"""The functions that a user registered on a toolbox, behind the array signatures that the loops call."""

import math
from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import numpy as np

from mgp.baselines.encodings import Encoding, GeneList
from mgp.baselines.layout import Cases, Population, Record, Steps
from mgp.baselines.toolbox import DEAP_NAMES, Toolbox
from mgp.operators.convention import seeded


def registered_steps(toolbox: Toolbox, seed: int) -> Steps:
    """Return the toolbox's own kernel for each step, or an adapter where something else has been registered."""
    replaced = [step for step, name in DEAP_NAMES.items() if toolbox.is_replaced(name)]
    if not replaced:
        return toolbox.steps
    adapters = _Adapters(toolbox, Random(seed))
    return toolbox.steps._replace(**{step: getattr(adapters, step) for step in replaced})


class _Individuals(Sequence):
    """A population as DEAP individuals, each made only if it is looked at: a tournament looks at few."""

    def __init__(self, population: Population, encoding: Encoding) -> None:
        self._population = population
        self._encoding = encoding
        self._made: dict[int, GeneList] = {}

    def __len__(self) -> int:
        return len(self._population.errors)

    def __getitem__(self, position: Any) -> Any:
        index = range(len(self))[position]
        if isinstance(index, range):
            return [self[each] for each in index]
        if index not in self._made:
            population = self._population
            individual = self._made[index] = self._encoding.decode(
                population.genomes[index, : population.lengths[index]]
            )
            individual.fitness.values = (float(population.errors[index]),)
            vars(individual).update(place=index, errors=population.case_errors[index])
        return self._made[index]


class _Adapters:
    def __init__(self, toolbox: Toolbox, rng: Random) -> None:
        self._toolbox = toolbox
        self._encoding = toolbox.encoding
        self._rng = rng
        self._steps: dict[str, Callable[..., Any]] = {
            name: seeded(getattr(toolbox, name)) for name in DEAP_NAMES.values()
        }

    def _call(self, name: str, *genomes: np.ndarray) -> Any:
        return self._steps[name](*map(self._encoding.decode, genomes), rng=self._rng)

    def _store(self, individual: Any, out: np.ndarray, parent: np.ndarray | None = None) -> int:
        genome = self._encoding.encode(individual)
        if len(genome) > len(out):
            if parent is None:
                raise ValueError(f"toolbox.individual made {len(genome)} nodes, but max_length is {len(out)}")
            genome = parent
        out[: len(genome)] = genome
        return len(genome)

    def _vary(self, name: str, out: np.ndarray, *parents: np.ndarray) -> int:
        children = self._call(name, *parents)
        if not (isinstance(children, Sequence) and children and isinstance(children[0], Sequence | np.ndarray)):
            raise ValueError(f"toolbox.{name} must return a tuple of individuals, as DEAP's operators do")
        return self._store(children[0], out, parents[0])

    def create(self, out: np.ndarray, settings: Record, state: np.ndarray) -> int:
        return self._store(self._call("individual"), out)

    def mate(self, first: np.ndarray, second: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray) -> int:
        return self._vary("mate", out, first, second)

    def mutate(self, parent: np.ndarray, out: np.ndarray, settings: Record, state: np.ndarray) -> int:
        return self._vary("mutate", out, parent)

    def select(self, population: Population, chosen: np.ndarray, settings: Record, state: np.ndarray) -> None:
        picked = self._steps["select"](_Individuals(population, self._encoding), len(chosen), rng=self._rng)
        if not len(picked):
            raise ValueError("toolbox.select chose no individuals")
        if not all(hasattr(individual, "place") for individual in picked):
            raise ValueError("toolbox.select must return some of the individuals that it was given, not copies")
        # Two parents are asked for each child, and a method such as `selBest` stops at the population's size.
        chosen[:] = np.resize([individual.place for individual in picked], len(chosen))

    def evaluate(self, genome: np.ndarray, code: np.ndarray, cases: Cases, case_errors: np.ndarray) -> float:
        individual = self._encoding.decode(genome)
        values = self._steps["evaluate"](individual, rng=self._rng)
        if np.shape(values) != (1,) or -math.inf < values[0] < 0:
            raise ValueError(f"toolbox.evaluate must return a tuple of one error that is not negative, not {values!r}")
        error = float(values[0]) if math.isfinite(values[0]) else math.inf
        if case_errors.size:
            self._toolbox.fill_case_errors(individual, error, case_errors)
        return error

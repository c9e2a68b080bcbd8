"""The functions that a user registered on a toolbox, behind the array signatures that the loops call."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import Any

import numpy as np
from numba.extending import is_jitted

from mgp.baselines.cases import left_to_python
from mgp.baselines.compiled_steps import as_step, seed_numba
from mgp.baselines.encodings import Encoding, GeneList
from mgp.baselines.layout import SYMBOL, VALID, Population, Record, Steps
from mgp.baselines.toolbox import DEAP_NAMES, Toolbox
from mgp.operators.convention import takes_rng

Callbacks = dict[str, Callable[..., float]]  # By their names in `CALLBACKS`. Each takes memoryviews.


def registered_steps(toolbox: Toolbox, seed: int) -> tuple[Steps, Callbacks]:
    """Return the steps for a run, and the Python functions that the loops call in place of some of them."""
    adapters, steps = _Adapters(toolbox, Random(seed)), toolbox.steps
    callbacks: Callbacks = {"evaluate": adapters.finish_evaluating}
    for step, name in DEAP_NAMES.items():
        if not toolbox.is_replaced(name):
            continue
        if jitted := _jitted(getattr(toolbox, name)):
            seed_numba(seed % 2**32)
            steps = steps._replace(**{step: _in_numba(step, jitted)})
            toolbox.encoding.settings["checks_children"] = True
        elif step == "select":
            steps = steps._replace(select=adapters.select)
        else:
            callbacks[step] = getattr(adapters, step)
            steps = steps._replace(evaluate=left_to_python) if step == "evaluate" else steps
    return steps, callbacks


def _jitted(step: Any) -> Any:
    function = step.func if isinstance(step, partial) else step
    if is_jitted(function) and isinstance(step, partial) and (step.args or step.keywords):
        raise TypeError("A step written in Numba takes no further arguments: let it read them from a closure")
    return function if is_jitted(function) else None


def _in_numba(step: str, function: Any) -> Any:
    if step == "evaluate":
        raise TypeError(
            "An evaluation written in Numba is given as the system's loss, a function of outputs and target"
        )
    if step != "select":
        return as_step(step, function)

    def select(population: Population, chosen: np.ndarray, settings: Record, state: np.ndarray) -> None:
        picked = np.asarray(function(population.errors, population.lengths, len(chosen)))
        if picked.shape != chosen.shape or not 0 <= picked.min() <= picked.max() < len(population.errors):
            raise ValueError("A selection written in Numba must return k indices into the population")
        chosen[:] = picked

    return select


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
        replaced = {name: getattr(toolbox, name) for name in DEAP_NAMES.values() if toolbox.is_replaced(name)}
        self._steps = {name: partial(step, rng=rng) if takes_rng(step) else step for name, step in replaced.items()}

    def _decode(self, genome: memoryview) -> GeneList:
        return self._encoding.decode(np.frombuffer(genome, SYMBOL))

    def _store(self, individual: Any, out: memoryview, parent: memoryview | None = None) -> int:
        genome = self._encoding.unchecked(individual)
        if self._encoding.verdict(genome) == VALID:
            child = genome.data.cast("B")
        elif parent is None:
            raise ValueError(f"toolbox.individual made a tree of {len(genome)} nodes, over max_length or max_height")
        else:
            child = parent
        out[: len(child)] = child
        return len(child) // genome.itemsize

    def _vary(self, name: str, out: memoryview, *parents: memoryview) -> int:
        children = self._steps[name](*map(self._decode, parents))
        if not (isinstance(children, tuple | list) and children and isinstance(children[0], list | tuple | np.ndarray)):
            raise ValueError(f"toolbox.{name} must return a tuple of individuals, as DEAP's operators do")
        return self._store(children[0], out, parents[0])

    def create(self, out: memoryview) -> int:
        return self._store(self._steps["individual"](), out)

    def mate(self, first: memoryview, second: memoryview, out: memoryview) -> int:
        return self._vary("mate", out, first, second)

    def mutate(self, parent: memoryview, out: memoryview) -> int:
        return self._vary("mutate", out, parent)

    def select(self, population: Population, chosen: np.ndarray, settings: Record, state: np.ndarray) -> None:
        picked = self._steps["select"](_Individuals(population, self._encoding), len(chosen))
        if not len(picked):
            raise ValueError("toolbox.select chose no individuals")
        if not all(hasattr(individual, "place") for individual in picked):
            raise ValueError("toolbox.select must return some of the individuals that it was given, not copies")
        # Two parents are asked for each child, and a method such as `selBest` stops at the population's size.
        chosen[:] = np.resize([individual.place for individual in picked], len(chosen))

    def evaluate(self, genome: memoryview, case_errors: memoryview) -> float:
        individual = self._decode(genome)
        values = self._steps["evaluate"](individual)
        if np.shape(values) != (1,) or -math.inf < values[0] < 0:
            raise ValueError(f"toolbox.evaluate must return a tuple of one error that is not negative, not {values!r}")
        error = float(values[0]) if math.isfinite(values[0]) else math.inf
        if case_errors:
            self._toolbox.fill_case_errors(individual, error, np.frombuffer(case_errors, np.float32))
        return error

    def finish_evaluating(self, genome: memoryview, case_errors: memoryview) -> float:
        """Score a genome that the toolbox's own kernel left to Python."""
        symbols = np.frombuffer(genome, SYMBOL)
        return self._toolbox.scorer.error(symbols, self._encoding.code(symbols), np.frombuffer(case_errors, np.float32))

"""Statistics, a hall of fame and the last population of a run, in DEAP's types."""

import math
from typing import Any

import numpy as np
from deap import tools

from mgp.baselines.encodings import Encoding, GeneList
from mgp.baselines.layout import Population, Record


class Observer:
    def __init__(self, encoding: Encoding, stats: Any, halloffame: Any, keep_population: bool) -> None:
        if not (stats is None or hasattr(stats, "compile")):
            raise TypeError(f"stats must be a tools.Statistics or tools.MultiStatistics, not {stats!r}")
        if not (halloffame is None or isinstance(halloffame, tools.HallOfFame)):
            raise TypeError(f"halloffame must be a tools.HallOfFame, not {halloffame!r}")
        self._encoding, self._stats, self._halloffame, self._keeps = encoding, stats, halloffame, keep_population
        self.is_watching = stats is not None or halloffame is not None
        self.logbook = None if stats is None else tools.Logbook()
        if self.logbook is not None:
            self.logbook.header = ["gen", "nevals", *stats.fields]
        self.last: Population | None = None
        self._computed = 0

    def _individuals(self, population: Population, places: np.ndarray) -> list[GeneList]:
        return self._encoding.decode_all(population.genomes, population.lengths, population.errors, places)

    def _admission(self) -> float:
        """Return the error from which on an individual cannot enter the hall of fame, and need not be decoded."""
        hall: Any = self._halloffame
        return -hall[-1].fitness.wvalues[0] if len(hall) == hall.maxsize and len(hall) else math.inf

    def note_best(self, genome: np.ndarray, error: float) -> None:
        """A steady state may replace its best individual before the generation ends."""
        if self._halloffame is not None:
            individual = self._encoding.decode(genome)
            individual.fitness.values = (error,)
            self._halloffame.update([individual])

    def note_generation(self, population: Population, progress: Record) -> None:
        self.last = population
        if self._halloffame is not None:
            candidates = np.flatnonzero((population.lengths > 0) & (population.errors < self._admission()))
            self._halloffame.update(self._individuals(population, candidates) if candidates.size else [])
        if self.logbook is not None:
            figures = self._stats.compile(self._individuals(population, np.flatnonzero(population.lengths)))
            self.logbook.record(gen=len(self.logbook), nevals=int(progress["computed"]) - self._computed, **figures)
            self._computed = int(progress["computed"])

    def last_population(self) -> list[GeneList] | None:
        return self._individuals(self.last, np.flatnonzero(self.last.lengths)) if self._keeps and self.last else None

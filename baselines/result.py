"""What a run gives back."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from mgp.baselines.program import Program


@dataclass(frozen=True, eq=False)
class Result:
    program: Program  # The best of the run
    error: float  # Its wrong rows, or its sum of absolute errors, or what a replaced ``evaluate`` gave it
    success: bool
    nbrf: float
    evaluations: int  # Individuals made, which is what the budget counts
    computed: int  # Those of them that had to be run, because they could not take a parent's error
    mean_length: float  # Of their genomes
    improvements: np.ndarray = field(repr=False)  # The ``evaluation``, from 1, and ``error`` of each new best

    @property
    def curve(self) -> np.ndarray:
        """The best error after each evaluation."""
        spans = np.diff(self.improvements["evaluation"], prepend=1, append=self.evaluations + 1)
        return np.repeat([np.inf, *self.improvements["error"]], spans)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.program.predict(X)


def success_rate(results: Iterable[Result]) -> float:
    successes = [result.success for result in results]
    if not successes:
        raise ValueError("A success rate needs at least one result")
    return sum(successes) / len(successes)

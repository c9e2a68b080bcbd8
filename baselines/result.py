"""What a run gives back."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from deap import tools
from numpy.typing import ArrayLike

from mgp.baselines.program import Program


@dataclass(frozen=True, eq=False)
class Result:
    program: Program  # The best of the run
    error: (
        float  # Its loss, by default wrong rows or the sum of absolute errors, or what a replaced ``evaluate`` gave it
    )
    success: bool
    nbrf: float  # NaN on a `CustomProblem`
    evaluations: int  # Individuals made, which is what the budget counts
    computed: int  # Those of them that had to be run, because they could not take a parent's error
    mean_length: float  # Of their genomes
    improvements: np.ndarray = field(repr=False)  # The ``evaluation``, from 1, and ``error`` of each new best
    logbook: tools.Logbook | None = field(default=None, repr=False)  # If the run was given `stats`
    population: list | None = field(default=None, repr=False)  # The last one, if the run was asked to keep it

    @property
    def curve(self) -> np.ndarray:
        """The best error after each evaluation."""
        spans = np.diff(self.improvements["evaluation"], prepend=1, append=self.evaluations + 1)
        return np.repeat([np.inf, *self.improvements["error"]], spans)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.program.predict(X)


class LogOddsResult(Result):
    """That of a run under the loss "log_loss", whose programs give the log-odds of the target."""

    def predict_probability(self, X: ArrayLike) -> np.ndarray:
        return probability(self.predict(X))


def probability(log_odds: np.ndarray) -> np.ndarray:
    """It is NaN for an output that is not finite, which every loss takes as a failure."""
    with np.errstate(over="ignore"):
        return np.where(np.isfinite(log_odds), 1 / (1 + np.exp(-log_odds.astype(float))), np.nan)


def success_rate(results: Iterable[Result]) -> float:
    successes = [result.success for result in results]
    if not successes:
        raise ValueError("A success rate needs at least one result")
    return sum(successes) / len(successes)

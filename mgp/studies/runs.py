"""One run of one system on one problem."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from mgp.studies.measures import Measures, run_and_measure
from mgp.threads import one_thread


class Batch(NamedTuple):
    system: int  # A position in the study's systems
    runs: list[tuple[int, int, int]]  # A problem's position, a run's number and its seed


class Runner:
    """Holds a study's systems and problems, here or in an actor."""

    def __init__(self, systems: Sequence[Any], problems: Sequence[Any]) -> None:
        self._systems, self._problems = systems, problems

    def __call__(self, batch: Batch) -> list[tuple]:
        """Return each run's `Measures` followed by its CPU seconds, as plain tuples, which travel fastest."""
        with one_thread():
            return self._run_all(batch)

    def _run_all(self, batch: Batch) -> list[tuple]:
        system, results = self._systems[batch.system], []
        measure = _measurer(system)
        for problem, _, seed in batch.runs:
            start = time.process_time()
            try:
                measures = measure(system, self._problems[problem], seed)
            except Exception as error:
                measures = Measures(error=f"{type(error).__name__}: {error}")
            results.append((*measures, time.process_time() - start))
        return results


def _measurer(system: Any) -> Callable[[Any, Any, int], Measures]:
    if hasattr(system, "run"):
        return run_and_measure
    # A study of baselines alone should not make each actor wait for scikit-learn.
    from mgp.studies.regressors import fit_and_measure

    return fit_and_measure

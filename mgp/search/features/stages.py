"""The stages of the search for features: evolve, prune the best, and start afresh if it looks like a local optimum."""

from dataclasses import dataclass

from mgp.search.features.objective import Objective
from mgp.search.features.steps import Steps
from mgp.search.method import SearchState, Stage
from mgp.search.tuning import Tuning

_WORTH_PRUNING = 1.25  # A smaller model with at most this many times the best one's error


@dataclass(frozen=True)
class Stages:
    """If the search `repeats`, it evolves its archive again once there is nothing else to do."""

    main: Stage
    restart: Stage
    objective: Objective
    steps: Steps
    tuning: Tuning
    repeats: bool

    def __call__(self, state: SearchState) -> Stage | None:
        archive, tuning = state.archive, self.tuning
        if not (state.stages and archive):
            return None if state.stages else self.main
        best = min(range(len(archive)), key=lambda place: self.objective.cost(archive[place]))
        fit = archive[best].fit
        for rival in archive[best::-1]:
            if not rival.pruned and rival.fit.validation_error <= _WORTH_PRUNING * fit.validation_error:
                rival.pruned, simpler = True, self.steps.prunings(rival)
                return Stage("prune", simpler, self.main.limits, len(simpler), len(simpler), patience=1)
        is_approximation = fit.size > tuning.size_of_an_approximation and fit.validation_error < tuning.close_fit
        if is_approximation and state.stages.count(self.restart.name) < tuning.restarts:
            return self.restart
        return self.main._replace(starts=list(archive)) if self.repeats else None

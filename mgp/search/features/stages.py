"""The stages of the search for features: evolve, then prune the best for as long as that finds something."""

from mgp.search.features.objective import Objective
from mgp.search.features.steps import Steps
from mgp.search.method import SearchState, Stage

_WORTH_PRUNING = 1.25  # A smaller model with at most this many times the best one's error


def next_stage(state: SearchState, main: Stage, objective: Objective, steps: Steps, repeats: bool) -> Stage | None:
    """If the search `repeats`, it evolves its archive again once there is nothing left to prune."""
    archive = state.archive
    if not (state.stages and archive):
        return None if state.stages else main
    best = min(range(len(archive)), key=lambda place: objective.cost(archive[place]))
    for rival in archive[best::-1]:
        if not rival.pruned and rival.fit.validation_error <= _WORTH_PRUNING * archive[best].fit.validation_error:
            rival.pruned, simpler = True, steps.prunings(rival)
            return Stage("prune", simpler, main.limits, len(simpler), len(simpler), patience=1)
    return main._replace(starts=list(archive)) if repeats else None

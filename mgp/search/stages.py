"""The course of the default search: search, prune, and where the fit is too good to be noise, look for its law."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from mgp.model.rounding import NEAR_EXACT
from mgp.operators.builder import on_edge
from mgp.operators.reshaping import fitted_sum, prunings
from mgp.program.individual import Individual, Limits
from mgp.program.tree import Tree
from mgp.rows import Rows, mean_and_spread
from mgp.search.breeder import Breeder
from mgp.search.judge import Judge
from mgp.search.loop import Search
from mgp.search.method import SearchState, Setup, Stage
from mgp.search.vocabulary import Vocabulary

_WORTH_PRUNING = 1.25  # A smaller model with at most this many times the best one's error
_MOST_PRUNINGS_IN_A_ROW = 10
_SIZE_OF_A_LAW, _SIZE_BEYOND_DOUBT = 24, 14

# Fresh starts among short formulas only. A law is found there early or not at all.
_SHORT = Stage("short", [], Limits(2, 12, 32), 30, 5000, patience=15, least_progress=0.05)
_UNDER_A_LINK = Stage("under a link", [], Limits(4, 12, 36), 30, 2500, patience=25, least_progress=0.05)
_SHORT_STAGES_BETWEEN_LINKS = 8
# Many laws are a root, a reciprocal or an exponential (power 0 here) of a plain sum, which is far easier to find.
_LINK_POWERS = (0.0, -1.0, 0.5, -0.5)


@dataclass
class Course:
    """Picks each stage. `set_up_on` sets a search up on other targets, to run the one stage that it is given."""

    main: Stage
    rows: Rows
    vocabulary: Vocabulary
    judge: Judge
    set_up_on: Callable[[Rows, Stage], tuple[Setup, Vocabulary]]
    uses_whole_budget: bool

    def __call__(self, state: SearchState) -> Stage | None:
        stages, archive, _ = state
        if not (stages and archive):
            return None if stages else self.main
        best = self.judge.choose(archive)
        error, size = best.fit.validation_error, best.fit.size
        may_prune = stages[-_MOST_PRUNINGS_IN_A_ROW:].count("prune") < _MOST_PRUNINGS_IN_A_ROW
        for rival in archive[archive.index(best) :: -1] if may_prune else ():
            if not rival.pruned and rival.fit.validation_error <= _WORTH_PRUNING * error:
                rival.pruned = True
                return self._trying("prune", prunings(rival, self.vocabulary.builder))
        if error > NEAR_EXACT:
            return self.main._replace(starts=[list(each) for each in archive]) if self.uses_whole_budget else None
        # A short formula is chosen only when longer ones gain nothing, so what it leaves is noise.
        if size < (_SIZE_OF_A_LAW if "links" in stages else _SIZE_BEYOND_DOUBT):
            return None
        if stages.count("links") * _SHORT_STAGES_BETWEEN_LINKS <= stages.count(_SHORT.name):
            return self._links(state)
        return self._within_limits(_SHORT)

    def _trying(self, name: str, candidates: list[list[Tree]], spent: int = 0) -> Stage:
        return Stage(name, candidates, self.main.limits, len(candidates), len(candidates), patience=1, spent=spent)

    def _within_limits(self, stage: Stage) -> Stage:
        return stage._replace(limits=Limits._make(map(min, stage.limits, self.main.limits)))

    def _links(self, state: SearchState) -> Stage | None:
        """Search for each transform of the target, and propose what is found with the transform undone."""
        budget = math.ceil(min(_UNDER_A_LINK.max_evaluations, self.main.max_evaluations / 12))
        stage = self._within_limits(_UNDER_A_LINK)._replace(max_evaluations=budget)
        if state.evaluations_left < len(_LINK_POWERS) * budget:
            return None
        candidates, spent = [], 0
        for power, rows in self._transformed():
            setup, vocabulary = self.set_up_on(rows, stage)
            search = Search(seed=len(state.stages))
            for _ in search.evolve(setup, Breeder(setup).breed_all, math.inf):
                pass
            spent += search.evaluations
            candidates += [[self._linked(each, power, rows, vocabulary)] for each in search.archive]
        return self._trying("links", candidates, spent)

    def _transformed(self) -> Iterator[tuple[float, Rows]]:
        rows, functions = self.rows, self.vocabulary.builder.functions
        if len(rows.targets) > 1 or not ((rows.targets > 0).all() or (rows.targets < 0).all()):
            return
        sizes = np.abs(rows.targets / np.median(rows.targets))
        for power in _LINK_POWERS:
            if {"add", "power" if power else "exp"} <= functions.keys() and 1e-6 < sizes.min() < sizes.max() < 1e6:
                transformed = sizes ** (1 / power) if power else np.log(sizes)
                yield power, rows._replace(targets=transformed)

    def _linked(self, individual: Individual, power: float, rows: Rows, vocabulary: Vocabulary) -> Tree:
        builder, (mean, spread) = vocabulary.builder, mean_and_spread(rows.targets[0], rows.weights)
        total = fitted_sum(individual, individual.fit.coefficients[:, 0], builder)
        total = on_edge(total, spread * total[0].weight, mean - spread * total[0].weight * builder.summary(total).mean)
        if not power:
            return Tree([builder.functions["exp"], *on_edge(total, total[0].weight)])
        return Tree([builder.functions["power"], *total, builder.one.with_edge(power)])

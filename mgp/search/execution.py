"""Run a plan's phases one after another, under one budget and one deadline."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from random import Random

from deap.base import Toolbox

from mgp.noise.base import Noise
from mgp.noise.links import IDENTITY, LOG
from mgp.noise.regression import RegressionNoise
from mgp.operators.convention import seeded
from mgp.program.algebra import as_sum
from mgp.program.individual import Individual
from mgp.rows import Rows
from mgp.search.candidates import Candidate
from mgp.search.islands import Islands
from mgp.search.method import Settings, Setup
from mgp.search.parallel import WorkerPool
from mgp.search.pool import Pool
from mgp.search.proposal import Law, Terms
from mgp.search.references import references
from mgp.search.schedule import Phase, Plan, at_leader
from mgp.search.seasons import seasonal_laws

Configure = Callable[[Toolbox], object] | None


class Progress:
    """All that a fit needs to go on: the islands of each phase that has begun. The pool is made again from them."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.phases: dict[int, Islands] = {}

    @property
    def evaluations(self) -> int:
        return sum(islands.evaluations for islands in self.phases.values())

    @property
    def has_evolved(self) -> bool:
        """Whether any search has got past its first population."""
        searches = [search for islands in self.phases.values() for search in islands.searches]
        return any(search.generation or len(search.stages) > 1 for search in searches)

    @property
    def history(self) -> list[tuple[int, float]]:
        """The evaluations made, whenever the least training error fell."""
        history: list[tuple[int, float]] = []
        before = 0
        for islands in self.phases.values():
            for at, error in islands.improvements:
                if not history or error < history[-1][1]:
                    history.append((before + at, error))
            before += islands.evaluations
        return history


class Execution:
    def __init__(self, plan: Plan, rows: Rows, noises: list[Noise], progress: Progress) -> None:
        self._plan, self._progress, settings = plan, progress, plan.settings
        self.pool = pool = Pool(rows.take(slice(plan.most_rows)), noises, settings)
        self.finalists: list[Candidate] = []  # What the toolboxes' own `choose` steps have picked
        self._unentered: tuple[Islands, Setup, Noise] | None = None
        for noise in {noise.link: noise for noise in reversed(noises)}.values():
            if plan.has_references and pool.has_link(noise):
                pool.add(references(pool.rows, noise, settings), noise)
        if len(rows.targets) == 1 and settings.seeds:
            self._enter_seeds(noises[0])

    def run(self, configure: Configure, workers: WorkerPool, started: float, max_time: float | None) -> Iterator[None]:
        """Yield now and then. A phase that an earlier run finished is only entered in the pool again."""
        settings, archives, spent = self._plan.settings, dict[object, list[Individual]](), 0
        for place, phase in enumerate(self._plan.phases):
            if (leader := self.pool.leader()) and self.pool.is_exact(leader) and settings.seeks_laws:
                return
            if self._plan.has_references and max_time and time.monotonic() > started + max_time:
                return  # Setting a search up takes seconds on a very wide table.
            if not (aim := phase.aim(self.pool)):
                continue
            # Only the last phase knows of the budget, so a fit that it cut short goes on as if it never had been.
            left = (settings.max_evaluations or math.inf) - spent
            own = settings._replace(
                max_evaluations=int(left) if settings.max_evaluations and phase is self._plan.phases[-1] else None,
                share=phase.share,
                link=aim.noise.link.name,
                rival=leader and leader.mean[0],
                starts=tuple(map(list, archives.get((phase.set_up, aim.noise.link), ()))),
            )
            set_up = partial(_configured, phase, aim.rows, own, configure)
            setup = set_up()
            islands = self._progress.phases.setdefault(place, Islands(self._progress.seed + place, settings.islands))
            deadline = started + (max_time or setup.max_time)
            self._unentered = islands, setup, aim.noise
            workers.begin(setup, set_up, settings.islands)
            for _ in islands.evolve(setup, workers, left, deadline):
                yield
            self.enter()
            archives[phase.set_up, aim.noise.link], spent = islands.archive, spent + islands.evaluations
            if islands.evaluations >= left or time.monotonic() > deadline:
                return
        if self._plan.has_references and len(self.pool.rows.targets) == 1:
            self._enter_seasons()

    def enter(self) -> None:
        """Add the archive of the phase that has just ended, or been interrupted, to the pool."""
        if self._unentered:
            islands, setup, noise = self._unentered
            members, toolbox = islands.archive, setup.toolbox
            if hasattr(toolbox, "choose"):
                self._enter_finalist(
                    [setup.constant, *members] if setup.constant is not None else members, toolbox, noise
                )
            else:
                if setup.keep_alternatives:
                    members += setup.keep_alternatives([each for one in islands.searches for each in one.alternatives])
                errors = [each.fit.validation_error for each in members]
                self.pool.add_archive(list(map(toolbox.express, members)), errors, noise)
                if setup.merge and (merged := setup.merge([search.archive for search in islands.searches])):
                    self.pool.add([merged], noise)
            self._unentered = None

    def best_so_far(self) -> Candidate | None:
        """Return the best of the pool and of a few of the running phase's archive, and change neither."""
        leader = self.pool.leader()
        if not (leader and self._unentered):
            return leader
        islands, setup, noise = self._unentered
        archive = islands.archive[::-1]
        glimpsed = archive[: len(archive) // 2 + 1 : len(archive) // 6 + 1]
        fitted = [self.pool.fitter(setup.toolbox.express(member), noise) for member in glimpsed]
        admitted = [each for each in fitted if each and self._plan.settings.admit(each.expressions)]
        return min([leader, *admitted], key=self.pool.choice(leader.noise).cost)

    def _enter_finalist(self, members: list[Individual], toolbox: Toolbox, noise: Noise) -> None:
        fitted = self.pool.add(list(map(toolbox.express, members)), noise)
        if allowed := {id(member): each for member, each in zip(members, fitted, strict=True) if each}:
            picked = seeded(toolbox.choose)([each for each in members if id(each) in allowed], rng=Random(0))
            self.finalists.append(allowed[id(picked)])

    def _enter_seasons(self) -> None:
        for link in (IDENTITY, LOG):
            if (aim := at_leader(self.pool, link)) and isinstance(aim.noise, RegressionNoise):
                self.pool.add(seasonal_laws(aim.rows, link, self._plan.settings), aim.noise)

    def _enter_seeds(self, noise: Noise) -> None:
        """A seed competes with all its constants refitted, with new coefficients on its terms, and with both."""
        for seed in self._plan.settings.seeds:
            terms = tuple(term for term, _ in as_sum(seed).terms)
            _, scaled = self.pool.add([Law(seed, 0.0, is_seed=True), Terms(terms, (0.0,) * len(terms))], noise)
            if scaled:
                self.pool.add([Law(scaled.expressions[0], 0.0, is_seed=True)], noise)


def _configured(phase: Phase, rows: Rows, settings: Settings, configure: Configure) -> Setup:
    """Set a search up and let the user change its toolbox. Every process that breeds does this for itself."""
    setup = phase.set_up(rows, settings)
    if configure:
        configure(setup.toolbox)
    return setup

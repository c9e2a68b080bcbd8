"""One run of the search for an estimator: its seed, progress bar, checkpoints and interrupts."""

import hashlib
import pickle
import time
import warnings
from contextlib import closing
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from mgp.checks import check_number
from mgp.estimators.progress_bar import ProgressBar
from mgp.files import check_writable
from mgp.identity import identity
from mgp.model.formula import Formula
from mgp.noise.selection import class_noise, possible_noises
from mgp.rows import distinct_rows
from mgp.search import checkpoint
from mgp.search.checkpoint import Checkpoint
from mgp.search.execution import Execution, Progress
from mgp.search.method import Settings
from mgp.search.outcome import Outcome, conclude
from mgp.search.parallel import WorkerPool
from mgp.search.schedule import Method

CHECKPOINT_SECONDS = 5.0
_FREE_TO_CHANGE = ("max_evaluations", "max_time", "n_jobs", "verbose", "warm_start", "checkpoint", "configure")


class SearchRun:
    """`earlier` is where a previous fit of the estimator stopped, if it was kept."""

    state: Checkpoint

    def __init__(self, estimator: Any, method: Method, settings: Settings, earlier: Checkpoint | None) -> None:
        self._estimator, self._method, self._settings = estimator, method, settings
        self._file = None if estimator.checkpoint is None else Path(estimator.checkpoint)
        # A copy, since a model from `select` shares it. `deepcopy` would make DEAP's clones, which forget their tuning.
        self._earlier = pickle.loads(pickle.dumps(earlier)) if estimator.warm_start else None
        if self._file:
            check_writable(self._file)
            self._earlier = checkpoint.read(self._file) if self._file.exists() else self._earlier
        if estimator.warm_start and hasattr(estimator, "formula_") and not self._earlier:
            raise ValueError(
                "warm_start has no search to continue: a model file keeps none, nor does a fit without warm_start. "
                "Use `checkpoint` to continue in another process, or warm_start=False to start again."
            )

    def fit(self, columns: list[np.ndarray], targets: list[np.ndarray], weights: np.ndarray, blank: Formula) -> Outcome:
        estimator = self._estimator
        progress = self._earlier.progress if self._earlier else Progress(draw_seed(estimator.random_state))
        plan = self._method.plan(self._settings, blank.classes is not None)
        self._method.compile()
        started = time.monotonic()
        rows = distinct_rows(columns, targets, weights, progress.seed)
        self.state = Checkpoint(progress, self._digest(rows) if estimator.warm_start or self._file else "")
        if self._earlier and self._earlier.digest != self.state.digest:
            source = (
                f"The checkpoint {self._file}"
                if self._file and self._file.exists()
                else "The fit that warm_start continues"
            )
            raise ValueError(f"{source} had other rows or settings. Of the search's, only max_evaluations may change.")
        settings = plan.settings
        noises = [class_noise(rows)] if blank.classes else possible_noises(settings.noise, rows, bool(settings.sigma))
        execution = Execution(plan, rows, noises, progress)
        self._search(execution, started, blank)
        if estimator.max_time and time.monotonic() > started + estimator.max_time and not progress.has_evolved:
            warnings.warn(
                f"max_time={estimator.max_time:g} left no time to search on a table of this size, so the formula is "
                "little more than a linear model.",
                stacklevel=4,
            )
        try:
            return conclude(execution.pool, execution.finalists, rows, settings, blank)
        except KeyboardInterrupt:
            warnings.warn(
                "The search is over, and its model is being refitted. Ctrl-C again discards it.", stacklevel=3
            )
            return conclude(execution.pool, execution.finalists, rows, settings, blank)

    def _search(self, execution: Execution, started: float, blank: Formula) -> None:
        estimator, progress, saved = self._estimator, self.state.progress, time.monotonic()
        bar = ProgressBar(execution, blank, estimator.max_evaluations, estimator.verbose)
        with closing(bar), WorkerPool(estimator.n_jobs or 1) as workers:
            try:
                for _ in execution.run(estimator.configure, workers, started, estimator.max_time):
                    bar.show(progress.evaluations)
                    if self._file and time.monotonic() - saved > CHECKPOINT_SECONDS:
                        checkpoint.write(self.state, self._file)
                        saved = time.monotonic()
            except KeyboardInterrupt:
                warnings.warn("The search was interrupted, so the model is the best one so far.", stacklevel=4)
                execution.enter()
                return  # The state may be half updated, so the last checkpoint stands.
        if self._file:
            checkpoint.write(self.state, self._file)

    def _digest(self, rows: object) -> str:
        settings = self._estimator.get_params(deep=False)
        shaping = {name: value for name, value in settings.items() if name not in _FREE_TO_CHANGE}
        if not isinstance(shaping["random_state"], Integral):  # A generator has moved on since it gave the seed.
            del shaping["random_state"]
        return hashlib.sha256(identity([rows, shaping]).encode()).hexdigest()


def draw_seed(random_state: int | np.random.Generator | np.random.RandomState | None) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if not (random_state is None or isinstance(random_state, np.random.Generator)):
        check_number("random_state", random_state, Integral, 0)
    return int(np.random.default_rng(random_state).integers(2**63))

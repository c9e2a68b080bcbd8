"""Fit the constants of a formula that the user states."""

import math
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from mgp.checks import check_number
from mgp.estimators.running import draw_seed
from mgp.estimators.training import checked_training, numeric_target
from mgp.estimators.uncertain import UncertainRegressor
from mgp.estimators.unknowns import Backfitting
from mgp.model.fitter import Bounds, Fit, fit_constants, free_constants
from mgp.model.formula import Formula, with_enough_digits
from mgp.model.inference import CONFOUNDED, classical
from mgp.model.starts import fit_from_anywhere
from mgp.model.statement import Statement
from mgp.noise.base import Noise
from mgp.noise.selection import check_noise, possible_noises
from mgp.program.constants import constants_in, filled_in, linear_constants, with_values
from mgp.rows import Rows
from mgp.search.method import Settings
from mgp.search.outcome import Outcome
from mgp.tables.cells import listed
from mgp.tables.inputs import column_names
from mgp.threads import one_thread

_MOST_GROUPS_ALONE = 40


class FormulaRegressor(UncertainRegressor):
    """Fit your own formula, such as ``"Vm*conc/(K + conc)"``, by maximum likelihood. No intercept is added.

    Parameters
    ----------
    formula : any name in it that is not a column is a constant. ``V[Subject]`` is a constant for each category of the
        column ``Subject``. A function named f, g or h, as in ``dose*f(time) + base``, is searched for.
    start : values to start from, by name. Those that are not given are searched for.
    bounds : ``(low, high)`` by name, where None is no bound.
    noise : "normal", "relative", "poisson" or "robust".
    effort, max_time, random_state : as in `FeatRegressor`. They matter only in the search for unknown functions.

    Attributes
    ----------
    constants_ : by name, each constant's value, standard error, 95% limits, p-value where one is valid, and a note.
    formula_ : the fitted `Formula`.
    functions_ : by name, the `Formula` that each unknown function came out as. `front_` has other shapes for them.
    outliers_ : the positions of the rows that a robust fit set aside.
    """

    def __init__(
        self,
        formula: str,
        *,
        start: Mapping[str, float] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        noise: str = "normal",
        effort: float = 1.0,
        max_time: float | None = None,
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
    ) -> None:
        self.formula = formula
        self.start = start
        self.bounds = bounds
        self.noise = noise
        self.effort = effort
        self.max_time = max_time
        self.random_state = random_state

    @property
    def functions_(self) -> dict[str, Formula]:
        formula = self._fitted
        return {
            call.partition("(")[0]: Formula((body,), formula.inputs, call, digits=formula.digits)
            for call, body in formula.functions
        }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # How well it scores is up to the formula.
        return tags

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, sigma: ArrayLike | None = None
    ) -> Self:
        """Fit the constants. Weights are relative, as in weighted least squares; `sigma` is each row's known error."""
        check_noise(self.noise, sigma is not None, may_pick=False)
        check_number("effort", self.effort, Real, 1e-3, 1e4)
        if self.max_time is not None:
            check_number("max_time", self.max_time, Real, 1e-9, math.inf)
        start, bounds = _checked_start(self.start), _checked_bounds(self.bounds)
        training = checked_training(self, X, y, sample_weight, sigma)
        target = numeric_target(training.labels)
        statement = Statement(self.formula, training.table, training.weights, training.target, [*start, *bounds])
        kept = statement.usable_rows
        training = training.relative_to(kept)
        rows = Rows(statement.columns[:, kept], target[None, kept], training.weights[kept], np.ones(kept.sum()))
        # Unless the error bars are known, one more row is needed to estimate the noise from.
        if rows.length < (needed := len(constants_in(statement.template)) + (training.sigma is None)):
            raise ValueError(
                f"The formula's constants and their errors need {needed} rows, and there are {rows.length}"
            )
        (noise,), own_bounds = possible_noises(self.noise, rows), statement.by_constant(bounds)
        blank, evaluations = Formula((0.0,), statement.inputs, training.target, noise=noise.name), 0
        with one_thread():
            fit = _fit(statement, rows, noise, start | dict.fromkeys(statement.unknowns, 1.0), bounds)
            if statement.unknowns:
                settings, seed = Settings(self.effort, sigma=training.sigma), draw_seed(self.random_state)
                search = Backfitting(statement, fit, rows, own_bounds, settings, seed)
                search.run(self.max_time)
                outcome, evaluations = search.outcome(blank), search.evaluations
            else:
                error = float(np.square(rows.targets - fit.mean)[0] @ rows.shares)
                uncertainty = classical(fit, rows, own_bounds, training.sigma)
                formula = replace(
                    blank, expressions=(filled_in(fit.template),), training_error=error, uncertainty=uncertainty
                )
                outcome = Outcome([with_enough_digits(formula, rows)], 0)
        self._adopt(*outcome, evaluations, [], column_names(training.table) is not None)
        if tangled := self.constants_.index[self.constants_.note == CONFOUNDED].tolist():
            warnings.warn(
                f"The rows cannot tell {listed(tangled)} apart. Is one of them spare, or a misspelt column?",
                stacklevel=2,
            )
        elif not (fit.converged or statement.unknowns):
            warnings.warn("The fit had not settled when it was stopped. Give a start, or bounds.", stacklevel=2)
        self._list_outliers(training, target, statement.usable_rows)
        return self


def _fit(statement: Statement, rows: Rows, noise: Noise, start: Mapping[str, float], bounds: Bounds) -> Fit:
    """Fit the formula with all groups alike, and from there let each have its own constants."""
    for name, value in start.items():
        low, high = (dict(bounds) | statement.by_constant(bounds)).get(name, (-math.inf, math.inf))
        if not low <= value <= high:
            raise ValueError(f"The start of {name!r}, {value:g}, lies outside its bounds")
    shared = constants_in(statement.pooled)
    values = {name: np.clip(start.get(name, 1.0), *bounds.get(name, (None, math.inf))) for name in shared}
    fit_pooled = partial(
        fit_from_anywhere,
        with_values(statement.pooled, values),
        noise=noise,
        bounds=bounds,
        started=[name for name in shared if name in start],
    )
    fit = fit_pooled(rows)
    if statement.marks and math.isfinite(fit.loss):
        limits, own = statement.by_constant(bounds), {name: start[name] for name in start if name not in shared}
        starts = [statement.by_constant(free_constants(fit.template)), *_from_each_group(statement, rows, fit_pooled)]
        clipped = [
            {name: np.clip(value, *limits.get(name, (None, math.inf))) for name, value in (each | own).items()}
            for each in starts
        ]
        fits = [fit_constants(with_values(statement.template, each), rows, fit.noise, limits) for each in clipped]
        fit = next(each for each in fits if each.loss <= min(other.loss for other in fits) + 1e-9)
    if not math.isfinite(fit.loss):
        with np.errstate(all="ignore"):
            failing = np.flatnonzero(statement.usable_rows)[~np.isfinite(noise.deviance(rows.targets, fit.mean)[0])]
        wanted = "a finite value" if noise.name in ("normal", "robust") else "a finite value of the target's sign"
        raise ValueError(
            f"No constants were found that give the formula {wanted} on every row. "
            f"It fails at the positions {listed(failing.tolist(), 5)}; look at those rows, or give a start."
        )
    return fit


def _from_each_group(statement: Statement, rows: Rows, fit_pooled: Callable[[Rows], Fit]) -> Iterator[dict[str, float]]:
    """Yield a start from fits to each group alone. Groups whose peaks lie far apart have no common one."""
    marks, names = statement.marks, list(constants_in(statement.pooled))
    groups = {place: rows.take(rows.inputs[place] == 1) for _, place in marks.values()}
    is_linear = {stem for stem, _ in marks.values()} <= set(linear_constants(statement.pooled))
    if is_linear or len(groups) > _MOST_GROUPS_ALONE or min(each.length for each in groups.values()) <= len(names):
        return
    alone = {place: free_constants(fit_pooled(each).template) for place, each in groups.items()}
    typical = {name: float(np.median([each[name] for each in alone.values()])) for name in names}
    yield statement.by_constant(typical) | {name: alone[place][stem] for name, (stem, place) in marks.items()}


def _checked_start(start: Mapping[str, float] | None) -> dict[str, float]:
    if not isinstance(start or {}, Mapping) or not all(
        isinstance(each, Real) and math.isfinite(each) for each in (start or {}).values()
    ):
        raise ValueError(f"start must be a dict from constants to numbers, such as {{'K': 0.1}}, not {start!r}")
    return {name: float(value) for name, value in (start or {}).items()}


def _checked_bounds(bounds: Mapping[str, tuple[float | None, float | None]] | None) -> Bounds:
    try:
        limits = {
            name: (-math.inf if low is None else float(low), math.inf if high is None else float(high))
            for name, (low, high) in (bounds or {}).items()
        }
    except AttributeError, TypeError, ValueError:
        raise ValueError(
            f"bounds must be a dict from constants to pairs, such as {{'K': (0, None)}}, not {bounds!r}"
        ) from None
    if empty := [name for name, (low, high) in limits.items() if not low < high]:
        raise ValueError(
            f"The lower bound of {listed(empty)} must be under the upper. To fix a constant, write its value."
        )
    return limits

"""What the regressor and the classifier share: their settings, and the course of a fit."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from os import PathLike
from typing import Any, Self

import numpy as np
from deap.base import Toolbox

from mgp.checks import check_choice, check_jobs, check_number
from mgp.cluster.session import require_ray
from mgp.estimators.fitted import FittedMixin
from mgp.estimators.running import SearchRun
from mgp.estimators.training import Training
from mgp.model.formula import Formula
from mgp.program.expression import Expression, Variable
from mgp.program.parsing import parse_typed
from mgp.program.translation import own_primitive
from mgp.search.default import DefaultMethod
from mgp.search.method import Settings
from mgp.search.paper import VARIANTS, PaperMethod
from mgp.search.schedule import Method
from mgp.tables.inputs import Inputs, column_names, learn_inputs, report_left_out
from mgp.threads import one_thread

MOST_FEATURES = 1000
MOST_DEPTH = 20


@dataclass(kw_only=True, eq=False, repr=False)
class FeatEstimator(FittedMixin):
    """A linear model on evolved features, found for a table that may have text columns and gaps.

    Parameters
    ----------
    effort : scales the budget, and with it the size allowed. Above 1, the default search runs on several islands.
    max_evaluations : the number of offspring to make and score, in place of the budget that `effort` sets.
    max_time : seconds after which the best model so far is taken. A fit that reaches it does not repeat exactly.
    primitives : names from `mgp.program.primitives`, such as ``["add", "mul", "log"]``.
    own_primitives : further ones, as formulas over ``a``, or ``a`` and ``b``: ``{"softplus": "log(1 + exp(a))"}``.
    seed_formulas : formulas over the column names, from which the search also starts. Their constants are tuned.
    max_size : the most nodes that `to_sympy()` may have.
    max_features, max_depth, population_size : the most trees, the most edges from a root to a leaf, and μ.
    method : the search; see `from_paper`. None is the default search.
    configure : called with the DEAP toolbox before the search, to register other steps; see docs/feat.md.
    warm_start : whether another `fit` on the same rows goes on, up to a raised `max_evaluations`.
    checkpoint : a file in which the search is kept as it runs, and from which the same fit resumes.
    n_jobs : the most processes to search in, or -1 for every CPU. All but this one are Ray actors, which start only if
        the fit is slow enough to gain, and never change the model.
    verbose : whether to show a progress bar with the best formula so far. None shows one on a terminal.
    random_state : a seed, or a NumPy generator from which one is drawn. None gives a fresh seed.

    A limit left at None is the method's own.

    Attributes
    ----------
    formula_ : the chosen `Formula`.
    front_ : the formulas that trade size against training error, smallest first. `formula_` is among them.
    rivals_ : the other members of the front that the rows cannot tell from `formula_`.
    left_out_ : the columns that were not used, each with the reason.
    n_evaluations_ : the number of offspring made and scored.
    history_ : the evaluations made and the least training error, as a share of the variance, each time that it fell.
    """

    effort: float = 1.0
    max_evaluations: int | None = None
    max_time: float | None = None
    primitives: Sequence[str] | None = None
    own_primitives: Mapping[str, str] | None = None
    seed_formulas: Sequence[str] | None = None
    max_size: int | None = None
    max_features: int | None = None
    max_depth: int | None = None
    population_size: int | None = None
    method: Method | None = None
    configure: Callable[[Toolbox], object] | None = None
    warm_start: bool = False
    checkpoint: str | PathLike[str] | None = None
    n_jobs: int | None = 1
    verbose: bool | None = None
    random_state: int | np.random.Generator | np.random.RandomState | None = None

    @classmethod
    def from_paper(cls, variant: str = "stagexo", **overrides: Any) -> Self:
        """Return one of the 2020 paper's variants: "feat", "resxo", "stagexo", "corr" or "cn".

        `overrides` are parameters of this class or of `PaperMethod`.
        """
        check_choice("variant", variant, VARIANTS)
        of_method = {field.name: overrides.pop(field.name) for field in fields(PaperMethod) if field.name in overrides}
        return cls(method=PaperMethod(**VARIANTS[variant] | of_method), **overrides)

    def _search(
        self, training: Training, targets: list[np.ndarray], classes: tuple[Any, ...] | None, **known: Any
    ) -> None:
        """Find the formula for these target columns. `known` are further `Settings`."""
        inputs = learn_inputs(training.table, training.sample_weights)
        report_left_out(inputs)
        columns = [*inputs.encode(training.table, range(len(inputs.definitions)), warn=False, marks=bool).values()]
        settings = self._settings(inputs)._replace(**known)
        run = SearchRun(self, self.method or DefaultMethod(), settings, getattr(self, "_state", None))
        with one_thread():
            outcome = run.fit(columns, targets, training.weights, Formula((0.0,), inputs, training.target, classes))
        self._state, progress = run.state if self.warm_start else None, run.state.progress
        self._adopt(*outcome, progress.evaluations, progress.history, column_names(training.table) is not None)

    def _check_settings(self) -> None:
        check_jobs(1 if self.n_jobs is None else self.n_jobs)
        if self.n_jobs not in (None, 1):
            require_ray()
        check_number("effort", self.effort, Real, 1e-3, 1e4)
        for name, kind, least, most in (
            ("max_evaluations", Integral, 1, math.inf),
            ("max_time", Real, 1e-9, math.inf),
            ("max_size", Integral, 1, math.inf),
            ("max_features", Integral, 1, MOST_FEATURES),
            ("max_depth", Integral, 1, MOST_DEPTH),
            ("population_size", Integral, 2, math.inf),
        ):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), kind, least, most)
        for name in ("primitives", "seed_formulas"):
            if isinstance(value := getattr(self, name), str):
                raise ValueError(f"{name} must be a list, such as [{value!r}], not one string")
        if not isinstance(self.own_primitives or {}, Mapping):
            raise ValueError(f"own_primitives must be a dict from names to formulas, not {self.own_primitives!r}")
        if self.primitives is not None and not (len(self.primitives) or self.own_primitives):
            raise ValueError("primitives must name at least one primitive")
        if self.configure is not None and not callable(self.configure):
            raise ValueError(f"configure must be a function that takes the toolbox, not {self.configure!r}")
        if self.method is not None:
            if not hasattr(self.method, "plan"):
                raise ValueError(f"method must be a search such as PaperMethod(), not {self.method!r}; see from_paper")
            self.method.check()

    def _settings(self, inputs: Inputs) -> Settings:
        own = self.own_primitives or {}
        variables: dict[str, Expression] = {name: Variable(column) for column, name in enumerate(inputs.names)}
        return Settings(
            self.effort,
            self.max_evaluations,
            self.population_size,
            None if self.primitives is None else tuple(name for name in self.primitives if name not in own),
            self.max_features,
            self.max_depth,
            self.max_size,
            tuple(own_primitive(name, formula) for name, formula in own.items()),
            tuple(parse_typed(text, variables) for text in self.seed_formulas or ()),
            inputs.definitions,
        )

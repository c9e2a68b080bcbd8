"""FEAT as a scikit-learn estimator."""

import math
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from deap.base import Toolbox
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, RegressorMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from mgp.checks import check_choice, check_jobs, check_number
from mgp.program.expression import columns_used
from mgp.program.primitive_set import check_primitives
from mgp.rows import distinct_rows
from mgp.search.default import DefaultMethod
from mgp.search.loop import Search
from mgp.search.method import Method, Settings, Setup, configured
from mgp.search.outcome import conclude
from mgp.search.paper import VARIANTS, PaperMethod
from mgp.search.parallel import Nursery
from mgp.threads import one_thread

if TYPE_CHECKING:
    import sympy

MOST_FEATURES = 1000
MOST_DEPTH = 20


class ExtrapolationWarning(UserWarning):
    """Some rows lie far outside the range of the training data."""


class FeatRegressor(ClassNamePrefixFeaturesOutMixin, RegressorMixin, TransformerMixin, BaseEstimator):
    """Find a short formula for a table: a linear model on evolved features.

    Parameters
    ----------
    effort : scales the budget, and with it the size allowed.
    max_evaluations : the most offspring to make and score, in place of the budget that `effort` sets.
    max_time : seconds after which the best model so far is taken. A fit that reaches it does not repeat exactly.
    primitives : names from `mgp.program.primitives`, such as ``["add", "mul", "log"]``.
    max_size : the most nodes that `to_sympy()` may have.
    max_features, max_depth, population_size : the most trees, the most edges from a root to a leaf, and μ.
    method : the search; see `from_paper`. None is the default search.
    configure : called with the DEAP toolbox before the search, to register other steps; see `mgp.search.method.Setup`.
    n_jobs : the most Ray actors to breed on, or -1 for every CPU. They start only if the fit is slow enough to gain,
        and never change the model.
    verbose : whether to show a progress bar. None shows one on a terminal.
    random_state : a seed, or a NumPy generator from which one is drawn. None gives a fresh seed.

    A limit left at None is the method's own.

    Attributes
    ----------
    formula_ : the chosen `Formula`.
    front_ : the formulas that trade size against training error, smallest first. `formula_` is among them.
    n_evaluations_ : the number of offspring made and scored.
    """

    def __init__(
        self,
        *,
        effort: float = 1.0,
        max_evaluations: int | None = None,
        max_time: float | None = None,
        primitives: Sequence[str] | None = None,
        max_size: int | None = None,
        max_features: int | None = None,
        max_depth: int | None = None,
        population_size: int | None = None,
        method: Method | None = None,
        configure: Callable[[Toolbox], object] | None = None,
        n_jobs: int | None = 1,
        verbose: bool | None = None,
        random_state: int | np.random.Generator | np.random.RandomState | None = None,
    ) -> None:
        self.effort = effort
        self.max_evaluations = max_evaluations
        self.max_time = max_time
        self.primitives = primitives
        self.max_size = max_size
        self.max_features = max_features
        self.max_depth = max_depth
        self.population_size = population_size
        self.method = method
        self.configure = configure
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    @classmethod
    def from_paper(cls, variant: str = "stagexo", **overrides: Any) -> Self:
        """Return one of the 2020 paper's variants: "feat", "resxo", "stagexo", "corr" or "cn".

        `overrides` are parameters of this class or of `PaperMethod`.
        """
        check_choice("variant", variant, VARIANTS)
        of_method = {field.name: overrides.pop(field.name) for field in fields(PaperMethod) if field.name in overrides}
        return cls(method=PaperMethod(**VARIANTS[variant] | of_method), **overrides)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Search for a formula. A weight counts as that many repeats. Ctrl-C keeps the best model so far."""
        settings, method = self._checked_settings(), self.method or DefaultMethod()
        method.check()
        inputs, target = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        target, weights = _checked_target(target), _checked_weights(sample_weight, len(inputs))
        method.compile()
        with one_thread():
            self._search(method, settings, inputs, target, weights)
        return self

    def _search(
        self, method: Method, settings: Settings, inputs: np.ndarray, target: np.ndarray, weights: np.ndarray
    ) -> None:
        started = time.monotonic()
        seed = _draw_seed(self.random_state)
        rows = distinct_rows(inputs, target[:, None], weights, seed)
        set_up = partial(configured, method, rows, settings, self.configure)
        setup, search = set_up(), Search(seed)
        with Nursery(setup, set_up, self.n_jobs or 1) as nursery:
            self._run(search, setup, nursery, started + (self.max_time or setup.max_time))
        self.formula_, self.front_ = conclude(search, setup, rows, self._names())
        self.n_evaluations_ = search.evaluations
        self.data_min_, self.data_max_ = rows.inputs.min(axis=1), rows.inputs.max(axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Evaluate the formula, and nothing else. Rows far outside the training range get a warning."""
        inputs = self._checked_inputs(X)
        return self.formula_.predict(inputs)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the formula's features, in the user's units: the terms of its outer sum."""
        inputs = self._checked_inputs(X)
        return self.formula_.transform(inputs)

    def to_sympy(self) -> "sympy.Expr":
        """Return the formula over plain Symbols, which carry the column names, or else x0, x1 and so on."""
        check_is_fitted(self, "formula_")
        return self.formula_.to_sympy()

    @property
    def _n_features_out(self) -> int:
        return len(self.formula_.features)

    def _run(self, search: Search, setup: Setup, nursery: Nursery, deadline: float) -> None:
        hidden = None if self.verbose is None else not self.verbose
        with tqdm(total=setup.max_evaluations, unit=" evaluations", disable=hidden, leave=False) as bar:
            try:
                for _ in search.evolve(setup, nursery.breed_all, deadline):
                    bar.update(search.evaluations - bar.n)
            except KeyboardInterrupt:
                warnings.warn("The search was interrupted, so the model is the best one so far.", stacklevel=3)

    def _checked_settings(self) -> Settings:
        check_jobs(1 if self.n_jobs is None else self.n_jobs)
        check_number("effort", self.effort, Real, 1e-3)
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
        if self.configure is not None and not callable(self.configure):
            raise ValueError(f"configure must be a function that takes the toolbox, not {self.configure!r}")
        if self.method is not None and not hasattr(self.method, "set_up"):
            raise ValueError(f"method must be a search such as PaperMethod(), not {self.method!r}; see from_paper")
        settings = Settings(**{name: getattr(self, name) for name in Settings._fields})
        return settings if self.primitives is None else settings._replace(primitives=check_primitives(self.primitives))

    def _names(self) -> tuple[str, ...]:
        return tuple(getattr(self, "feature_names_in_", (f"x{column}" for column in range(self.n_features_in_))))

    def _checked_inputs(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "formula_")
        inputs = validate_data(self, X, dtype=np.float64, reset=False)
        # Far is further beyond either end than the training data is wide.
        width = self.data_max_ - self.data_min_
        far = (inputs.min(axis=0) < self.data_min_ - width) | (inputs.max(axis=0) > self.data_max_ + width)
        if names := [self.formula_.names[column] for column in columns_used(self.formula_.expression) if far[column]]:
            message = f"Some rows lie far outside the training range of {', '.join(map(repr, names))}."
            warnings.warn(message, ExtrapolationWarning, stacklevel=3)
        return inputs


def _checked_target(target: np.ndarray) -> np.ndarray:
    try:
        numbers = target.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The target y must hold numbers: {error}") from None
    return check_array(numbers, ensure_2d=False, input_name="y")


def _checked_weights(sample_weight: ArrayLike | None, rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {rows} rows")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, and must hold at least one non-zero weight")
    return weights


def _draw_seed(random_state: int | np.random.Generator | np.random.RandomState | None) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if not (random_state is None or isinstance(random_state, np.random.Generator)):
        check_number("random_state", random_state, Integral, 0)
    return int(np.random.default_rng(random_state).integers(2**63))

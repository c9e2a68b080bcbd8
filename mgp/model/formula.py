"""The fitted model, which is exactly the formula that it prints."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import softmax

from mgp.checks import check_number
from mgp.model import exports
from mgp.model.domain import warn_outside_domain
from mgp.model.uncertainty import Uncertainty
from mgp.noise.regression import NOISES
from mgp.program.algebra import as_sum, logarithm
from mgp.program.constants import constants_in, with_constants
from mgp.program.expression import (
    Call,
    Expression,
    Sum,
    Variable,
    columns_used,
    evaluate,
    map_constants,
    size,
)
from mgp.program.numbers import as_shown
from mgp.program.parsing import names_in, parse_typed
from mgp.rows import Rows
from mgp.tables.inputs import Definition, Inputs, as_table

if TYPE_CHECKING:
    import sympy

_BLOCK_ROWS = 8192  # A block's temporaries stay in the processor's cache.
_PROBE_ROWS = 256


@dataclass(frozen=True, repr=False)
class Formula:
    """Float64 arithmetic in the user's units, over named inputs.

    A regression has one expression. Two `classes` have one too, the log-odds of the second; more have a score each.
    """

    expressions: tuple[Expression, ...]
    inputs: Inputs
    target: str = "y"
    classes: tuple[Any, ...] | None = None
    training_error: float = math.nan  # The mean squared error, or the log loss. It flatters the formula.
    digits: int = 17  # The significant digits of each constant in text and LaTeX
    noise: str = "normal"  # The model that a regression was fitted under
    link: str = "identity"  # Or "log" if the terms' sum is under an exp, or "floor" if it is kept from going negative
    uncertainty: Uncertainty | None = field(default=None, compare=False)
    functions: tuple[
        tuple[str, Expression], ...
    ] = ()  # Each unknown one of a stated formula, as "f(time)" and as found

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a typed-in formula over column names, to predict or score with. A name with spaces goes in backticks."""
        names = names_in(text)
        if numbers := [int(name[1:]) for name in names if re.fullmatch(r"x(0|[1-9]\d{0,3})", name)]:
            names = tuple(dict.fromkeys([*(f"x{each}" for each in range(max(numbers) + 1)), *names]))  # As in an array
        expression = parse_typed(text, {name: Variable(column) for column, name in enumerate(names)})
        return cls((expression,), Inputs(names, tuple(map(Definition, names)), {}, {}))

    @property
    def size(self) -> int:
        """The number of nodes in `to_sympy()`."""
        return sum(map(size, self.expressions))

    @property
    def definitions(self) -> dict[int, Definition]:
        """What each symbol means, by the number of its variable."""
        # A constant that was fitted to exactly zero hides its term from the expression, but not from the template.
        expressions = [*self.expressions, self.uncertainty.template] if self.uncertainty else self.expressions
        expressions = [*expressions, *(body for _, body in self.functions)]
        used = sorted({column for expression in expressions for column in columns_used(expression)})
        return {column: self.inputs.definitions[column] for column in used}

    @property
    def features(self) -> list[Expression]:
        """The terms of the outer sums, without their coefficients. A constant has the one feature 1."""
        return list(dict.fromkeys(term for each in self._sums for term, _ in each.terms)) or [1.0]

    @property
    def _sums(self) -> list[Sum]:
        """The expressions without their link."""
        match self.link, self.expressions:
            case "floor", (Call("max", (inner, _)),):
                return [as_sum(inner)]
            case "log", (expression,):
                return [as_sum(logarithm(expression))]
        return list(map(as_sum, self.expressions))

    @property
    def constants(self) -> pd.DataFrame:
        """By name, each constant's value, standard error and 95% limits. `with_names` shows where each stands."""
        return self._uncertainty.constants()

    def with_names(self) -> str:
        """Return the formula with its constants' names in place of their values."""
        template = self._uncertainty.template
        names = dict(enumerate(constants_in(template), len(self.inputs.definitions)))
        named = with_constants(template, {name: Variable(number) for number, name in names.items()})
        inputs = {number: exports.quoted(each.name) for number, each in self.definitions.items()}
        return replace(exports.text_writer(self), names=inputs | names)(named)

    @property
    def _uncertainty(self) -> Uncertainty:
        if self.uncertainty is None:
            raise ValueError(
                "This formula has no error estimates. A classifier has none, nor has a formula that was only parsed, "
                "or that was saved before mgp 0.3. Fit it with FormulaRegressor or FeatRegressor."
            )
        return self.uncertainty

    @property
    def labels(self) -> np.ndarray:
        """The classes as an array, of the type that they were given in."""
        classes = self.classes or ()
        return np.array(classes, "datetime64[us]" if all(isinstance(each, datetime) for each in classes) else None)

    @property
    def labelled(self) -> list[tuple[str, Expression]]:
        if self.classes is None:
            return [(self.target, self.expressions[0])]
        kind = "log-odds" if len(self.expressions) == 1 else "score"
        labels = self.classes[-len(self.expressions) :]
        return [
            (f"{kind}({self.target} is {label})", each) for label, each in zip(labels, self.expressions, strict=True)
        ]

    def outputs(self, X: ArrayLike) -> np.ndarray:
        """Return each expression's values, as columns."""
        return self._evaluate(self.expressions, X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Where the formula has no value, a number is NaN and a class is None."""
        if self.classes is None:
            return self.outputs(X)[:, 0]
        chances = self.predict_proba(X)
        labels, is_undefined = self.labels[chances.argmax(axis=1)], np.isnan(chances[:, 0])
        return np.where(is_undefined, np.array(None), labels) if is_undefined.any() else labels

    def predict_interval(self, X: ArrayLike, level: float = 0.9, sigma: np.ndarray | None = None) -> np.ndarray:
        """Return (rows, 2): the limits within which a new observation falls with the chance `level`."""
        columns = self.inputs.encode(table := as_table(X), self.definitions, warn=False)
        return self._uncertainty.interval(self.noise, columns, self.predict(table), level, sigma)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        if self.classes is None:
            raise ValueError("A regression has no probabilities")
        scores = self.outputs(X).clip(-1e300, 1e300)  # At a pole the infinite score wins, where softmax would give NaN.
        return softmax(np.pad(scores, ((0, 0), (len(self.classes) - scores.shape[1], 0))), axis=1)

    def transform(self, X: ArrayLike) -> np.ndarray:
        return self._evaluate(tuple(self.features), X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R², or the accuracy. A row without a value makes R² minus infinity, and counts as a wrong class."""
        from sklearn.metrics import accuracy_score, r2_score  # Most of a second, which `mgp predict` should not pay

        if self.classes is not None:
            chances = self.predict_proba(X)
            weights = np.ones(len(chances)) if sample_weight is None else np.asarray(sample_weight, float)
            if not (defined := weights * ~np.isnan(chances[:, 0])).any():
                return 0.0
            hits = accuracy_score(y, self.labels[chances.argmax(axis=1)], normalize=False, sample_weight=defined)
            return float(hits / weights.sum())
        predicted = self.predict(X)
        return float(r2_score(y, predicted, sample_weight=sample_weight)) if np.isfinite(predicted).all() else -math.inf

    def shares(self, X: ArrayLike) -> pd.Series:
        """Return each feature's share of the prediction on these rows: how far its term moves it, out of 1."""
        coefficients = [[dict(each.terms).get(feature, 0.0) for feature in self.features] for each in self._sums]
        spreads = np.abs(coefficients).sum(axis=0) * self.transform(X).std(axis=0)
        return pd.Series(spreads / (spreads.sum() or 1), map(exports.text_writer(self), self.features), name="share")

    def to_sympy(self) -> "sympy.Expr | sympy.Tuple":
        """Return the expression over plain Symbols with the inputs' names; for several, a Tuple in class order."""
        import sympy

        from mgp.model.symbolic import to_sympy

        results = [to_sympy(expression, self.inputs.names) for expression in self.expressions]
        return results[0] if len(results) == 1 else sympy.Tuple(*results)

    def to_text(self) -> str:
        """Return the equation, and what it does with categories and gaps."""
        return exports.to_text(self)

    def to_latex(self) -> str:
        return exports.to_latex(self)

    def to_numpy(self) -> str:
        """Return the source of a module that needs only NumPy, whose ``predict`` takes a frame, a dict or an array."""
        return exports.to_numpy(self)

    def to_spreadsheet(self, cells: Mapping[str, str] | None = None) -> str:
        """Return a cell formula. `cells` says where each column is; by default, from A2 on in the training order."""
        return exports.to_spreadsheet(self, cells)

    def __str__(self) -> str:
        return "; ".join(map(exports.text_writer(self), self.expressions))

    def __repr__(self) -> str:
        return f"Formula(size={self.size}, training_error={self.training_error:.4g}: {self})"

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {exports.to_latex(self, keep_unicode=True)}$"

    def _evaluate(self, expressions: tuple[Expression, ...], X: ArrayLike) -> np.ndarray:
        table = as_table(X)
        columns, values = self.inputs.encode(table, self.definitions), np.empty((len(table), len(expressions)))
        for start in range(0, len(values), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            cut = {column: np.ascontiguousarray(cells[block]) for column, cells in columns.items()}
            for index, expression in enumerate(expressions):
                values[block, index] = evaluate(expression, cut, len(values[block]))
        warn_outside_domain(expressions, self.definitions, columns, values, table)
        return values


def member_of(front: list[Formula], member: int) -> Formula:
    check_number("member", member, Integral, -len(front), len(front) - 1)
    return front[member]


def with_enough_digits(formula: Formula, rows: Rows) -> Formula:
    """Show the fewest digits whose rounding is lost in the formula's own error, so that copying the text is safe."""
    columns = rows.inputs[:, :_PROBE_ROWS]
    exact = np.array([evaluate(each, columns) for each in formula.expressions])
    error = math.sqrt(formula.training_error)
    if formula.uncertainty:
        error = formula.uncertainty.scale * NOISES[formula.noise]().deviation(exact)
    allowed = 0.01 * error + 1e-10 * np.abs(exact).max()
    for digits in range(4, 17):
        shown = [
            evaluate(map_constants(each, partial(as_shown, digits=digits)), columns) for each in formula.expressions
        ]
        if (np.abs(shown - exact) <= allowed).all():
            return replace(formula, digits=digits)
    return formula

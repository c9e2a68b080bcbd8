"""Problems as rows of inputs with a target. They never change, and are equal when their content is."""

import hashlib
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mgp.checks import check_number
from mgp.problems.measures import nbrf

MAX_BOOLEAN_INPUTS = 20


class Problem:
    kind: str  # "boolean", "regression" or "forecast", which sets the systems' default functions
    X: np.ndarray  # (rows, variables)
    y: np.ndarray
    names: tuple[str, ...]
    tolerance: float  # The largest error that counts as a success
    test: Problem | None = None  # Further rows, on which a study scores what was found

    def error(self, output: np.ndarray) -> float:
        """The sum of absolute errors, which on a truth table is the number of wrong rows."""
        with np.errstate(over="ignore"):
            return float(np.fmin(np.abs(np.asarray(output, float) - self.y).sum(), np.inf))

    def is_solved_by(self, output: np.ndarray) -> bool:
        return self.error(output) <= self.tolerance

    def nbrf(self, output: np.ndarray) -> float:
        return nbrf(self.y, output)

    @property
    def fingerprint(self) -> str:
        """A digest of all that a run depends on, the same in every process."""
        header = repr((self.kind, self.names, self.tolerance, self.X.shape))
        header += self.test.fingerprint if self.test else ""
        return hashlib.sha256(header.encode() + self.X.tobytes() + self.y.tobytes()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Problem) and self.fingerprint == other.fingerprint)

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({len(self.y)} rows, {len(self.names)} variables)"


def check_problem(problem: Any) -> None:
    if not isinstance(problem, Problem):
        raise TypeError(f"Expected a problem such as RegressionProblem(X, y), not {type(problem).__name__}")


def _numbered(variables: int) -> tuple[str, ...]:
    return tuple(f"x{index}" for index in range(variables))


def _frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def input_rows(inputs: int) -> np.ndarray:
    """Return every row of so many bits, counting upwards with x0 as the highest bit."""
    return (np.arange(2**inputs)[:, None] >> np.arange(inputs - 1, -1, -1) & 1).astype(bool)


class BooleanProblem(Problem):
    """A truth table: the output for the inputs 0...00, 0...01 and so on, with x0 as the highest bit."""

    kind = "boolean"
    tolerance = 0.0

    def __init__(self, truth_table: ArrayLike) -> None:
        table = np.asarray(truth_table)
        if table.ndim != 1 or not np.isin(table, (0, 1)).all():
            raise ValueError("A truth table must be a flat sequence of 0s and 1s")
        self.n_inputs = len(table).bit_length() - 1
        if not 1 <= self.n_inputs <= MAX_BOOLEAN_INPUTS or len(table) != 2**self.n_inputs:
            raise ValueError(
                f"A truth table's length must be a power of two from 2 to 2**{MAX_BOOLEAN_INPUTS}, not {len(table)}"
            )
        self.X = _frozen(input_rows(self.n_inputs))
        self.y = self.truth_table = _frozen(table.astype(bool))
        self.names = _numbered(self.n_inputs)

    def __reduce__(self) -> tuple:
        return type(self), (self.truth_table,)


class RegressionProblem(Problem):
    """A table of numbers. `X` may be a single column, or a DataFrame whose columns name the variables.

    By default a success is an error of at most a billionth of ``Σ |y|``: an exact fit, up to rounding.
    `test` is a second pair (X, y), which no search reads, and on which a study scores what was found.
    """

    kind = "regression"

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        names: Iterable[str] | None = None,
        tolerance: float | None = None,
        test: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> None:
        inputs, self.y = _numbers("X", X), _numbers("y", y)
        self.X = inputs[:, None] if inputs.ndim == 1 else inputs
        if self.X.ndim != 2 or self.y.shape != self.X.shape[:1] or not self.X.size:
            raise ValueError(
                f"X needs one or more rows and columns, and y a value for each row, but their shapes are "
                f"{inputs.shape} and {self.y.shape}"
            )
        given = list(getattr(X, "columns", ()) if names is None else names)
        is_named = given and all(isinstance(name, str) for name in given)
        self.names = tuple(map(str, given)) if is_named else _numbered(self.X.shape[1])
        if len(set(self.names)) != self.X.shape[1] or len(self.names) != self.X.shape[1]:
            raise ValueError(f"The {self.X.shape[1]} columns of X need a different name each, not {self.names}")
        if tolerance is not None:
            check_number("tolerance", tolerance, Real, 0)
        self.tolerance = float(np.abs(1e-9 * self.y).sum() if tolerance is None else tolerance)
        if test is not None:
            self.test = self._test_rows(test, list(getattr(X, "columns", ())))

    def _test_rows(self, test: Any, columns: list[Any]) -> RegressionProblem:
        if not isinstance(test, tuple | list) or len(test) != 2:
            raise ValueError("test must be a pair (X, y)")
        if columns and list(getattr(test[0], "columns", columns)) != columns:
            raise ValueError(f"The test rows must have the columns {columns}, not {list(test[0].columns)}")
        try:
            return RegressionProblem(*test, names=self.names)
        except ValueError as error:
            raise ValueError(f"In the test rows: {error}") from None


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.array(values, float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold only numbers: {error}") from None
    for position in np.argwhere(~np.isfinite(array))[:1]:
        raise ValueError(f"{name}{position.tolist()} is {array[tuple(position)]}, but every value must be finite")
    return _frozen(array)

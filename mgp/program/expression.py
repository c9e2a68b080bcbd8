"""Float64 expressions in the user's units: what a fitted model holds, evaluates and prints.

Build them with `mgp.program.algebra`, which keeps them in normal form.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

FUNCTIONS: dict[str, Callable[..., np.ndarray]] = {
    "abs": np.abs,
    "acos": np.arccos,
    "asin": np.arcsin,
    "atan": np.arctan,
    "cos": np.cos,
    "cosh": np.cosh,
    "exp": np.exp,
    "log": np.log,
    "max": np.maximum,
    "pow": np.power,
    "sign": np.sign,
    "sin": np.sin,
    "sinh": np.sinh,
    "tanh": np.tanh,
}
ARITY = dict.fromkeys(FUNCTIONS, 1) | {"max": 2, "pow": 2}
MOST_NESTING = 100  # Of a formula that is typed in or loaded. The search stays far below it.
KEPT_PARTS = 4096  # For a cache of results by expression. The formulas of one fit share most of their parts.

type Columns = Sequence[np.ndarray] | Mapping[int, np.ndarray] | np.ndarray


class Variable(NamedTuple):
    column: int
    nonnegative: bool = False  # In the training rows. It lets the algebra drop absolute values.


class Constant(NamedTuple):
    """A number with a name, which the fitter may change unless it is fixed. See `mgp.program.constants`."""

    name: str
    value: float
    fixed: bool = False


class Sum(NamedTuple):
    """``constant + Σ coefficient * term``, with `terms` as (term, coefficient) pairs."""

    constant: float
    terms: tuple[tuple[Expression, float], ...]


class Product(NamedTuple):
    """``Π base ** exponent``, with `factors` as (base, exponent) pairs."""

    factors: tuple[tuple[Expression, float], ...]


class Call(NamedTuple):
    function: str
    args: tuple[Expression, ...]


type Expression = float | Constant | Variable | Sum | Product | Call


def evaluate(expression: Expression, columns: Columns, rows: int | None = None) -> np.ndarray:
    """Return the value on each row, given one array for each variable. A pole gives an infinity or NaN."""
    with np.errstate(all="ignore"):
        values = _value(expression, columns)
    return values if np.ndim(values) else np.full(len(columns[0]) if rows is None else rows, values)


def _value(expression: Expression, columns: Columns) -> Any:
    # Class patterns with fields take several times as long as these tests, and longer than arithmetic on a small table.
    if isinstance(expression, Variable):
        return columns[expression.column]
    if isinstance(expression, Sum):
        total = np.float64(expression.constant)
        for term, coefficient in expression.terms:
            total = total + coefficient * _value(term, columns)
        return total
    if isinstance(expression, Product):
        product = np.float64(1)
        for base, exponent in expression.factors:
            power = _value(base, columns) if abs(exponent) == 1 else _value(base, columns) ** abs(exponent)
            product = product * power if exponent > 0 else product / power
        return product
    if isinstance(expression, Call):
        return FUNCTIONS[expression.function](*[_value(arg, columns) for arg in expression.args])
    return np.asarray(expression.value if isinstance(expression, Constant) else expression)


@lru_cache(KEPT_PARTS)
def size(expression: Expression) -> int:
    """Count the nodes of the expression as SymPy holds it, which is how SRBench measures a model."""
    match expression:
        case Sum(constant, terms):
            summands = len(terms) + (constant != 0)
            # A coefficient joins a product that is already there; otherwise it needs one of its own.
            scaling = sum(1 if _is_multiplication(term) else 2 for term, coefficient in terms if coefficient != 1)
            return (summands > 1) + (constant != 0) + scaling + sum(size(term) for term, _ in terms)
        case Product(factors):
            return (len(factors) > 1) + sum(size(base) + 2 * (exponent != 1) for base, exponent in factors)
        case Call(_, args):
            return 1 + sum(map(size, args))
    return 1


def _is_multiplication(expression: Expression) -> bool:
    return isinstance(expression, Product) and len(expression.factors) > 1


def rebuilt(
    expression: Expression, change: Callable[[Expression], Expression], number: Callable[[float], float] = float
) -> Expression:
    """Return the same shape with `change` applied to each part directly inside it, and `number` to each constant."""
    if isinstance(expression, Sum):
        constant, terms = expression
        return Sum(number(constant), tuple([(change(term), number(coefficient)) for term, coefficient in terms]))
    if isinstance(expression, Product):
        return Product(tuple([(change(base), number(exponent)) for base, exponent in expression.factors]))
    if isinstance(expression, Call):
        return Call(expression.function, tuple(map(change, expression.args)))
    return number(expression) if isinstance(expression, float) else expression


def map_constants(expression: Expression, change: Callable[[float], float]) -> Expression:
    """Return the same shape with `change` applied to every constant, in a fixed order."""
    return rebuilt(expression, lambda part: map_constants(part, change), change)


def renumbered(expression: Expression, numbers: Mapping[int, int]) -> Expression:
    if isinstance(expression, Variable):
        return expression._replace(column=numbers[expression.column])
    return rebuilt(expression, lambda part: renumbered(part, numbers))


def significant(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def walk(expression: Expression) -> Iterator[Expression]:
    """Yield the expression and everything inside it, in the order of writing."""
    pending = [expression]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, Call):
            pending += part.args[::-1]
        elif isinstance(part, Sum):
            pending += [term for term, _ in part.terms[::-1]]
        elif isinstance(part, Product):
            pending += [base for base, _ in part.factors[::-1]]


def columns_used(expression: Expression) -> list[int]:
    return sorted({part.column for part in walk(expression) if isinstance(part, Variable)})

"""The dimensions of the inputs and the target, and whether a formula respects them."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import null_space

from mgp.program.expression import Call, Expression, Product, Sum, Variable

TOLERANCE = 1e-9  # Of an exponent
_MOST_CHARACTERS = 200
_POWER_OF_A_NUMBER = re.compile(r"(?<![A-Za-z_])[\d.]+[\s)]*(\^|\*\*)")


class Dimensions(NamedTuple):
    """Exponents of the base dimensions, less any part that a constant may make up for."""

    inputs: np.ndarray  # (columns, bases)
    target: np.ndarray  # (bases,)

    def admit(self, expression: Expression) -> bool:
        """Say whether a formula has the target's dimension, adds only like things, and takes functions of numbers."""
        return are_equal(self._of(expression), self.target)

    def _of(self, expression: Expression) -> np.ndarray:
        """Return the dimension, which is NaN if the expression is not sound."""
        none = np.zeros(len(self.target))
        match expression:
            case Variable(column):
                return self.inputs[column]
            case Product(factors):
                return sum((exponent * self._of(base) for base, exponent in factors), none)
            case Sum(constant, terms):
                parts = [self._of(term) for term, _ in terms] + [none] * bool(constant)
            case Call("abs" | "max", args):
                parts = [self._of(arg) for arg in args if arg != 0.0]
            case Call("sign", (argument,)):
                return 0 * self._of(argument)
            case Call(_, args):
                parts = [none, *map(self._of, args)]
            case _:
                return none
        return parts[0] if all(are_equal(part, parts[0]) for part in parts) else none + np.nan


def are_equal(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.abs(first - second).max() < TOLERANCE)


def dimensions_of(units: Sequence[str], target_unit: str, constant_units: Sequence[str] = ()) -> Dimensions | None:
    """Read units as Pint spells them. Return None if they rule no formula out, and refuse them if they rule all out."""
    read = [_dimensionality(unit) for unit in (*units, target_unit, *constant_units)]
    bases = sorted({base for each in read for base in each})
    exponents = np.array([[each.get(base, 0) for base in bases] for each in read], float)
    inputs, target, constants = exponents[: len(units)], exponents[len(units)], exponents[len(units) + 1 :]
    if not bases:
        return None
    if np.abs(target @ null_space(np.vstack([inputs, constants]))).max(initial=0) > TOLERANCE:
        wanted = " * ".join(f"{base}^{power:g}" for base, power in zip(bases, target, strict=True) if power)
        raise ValueError(
            f"No product of the inputs' units has the dimension of {target_unit!r}, which is {wanted}. Check the "
            "units, or give those of a constant that the law needs in constant_units."
        )
    kept = null_space(constants) if len(constants) else np.eye(len(bases))
    return Dimensions(inputs @ kept, target @ kept) if np.abs(inputs @ kept).max(initial=0) > TOLERANCE else None


def _dimensionality(unit: str) -> Mapping[str, float]:
    if not isinstance(unit, str) or len(unit) > _MOST_CHARACTERS:
        raise ValueError(f"A unit must be short text such as 'm/s^2', or '1' for a plain number, not {unit!r:.80}")
    if _POWER_OF_A_NUMBER.search(unit):  # Pint would work out 9^9^9^9.
        raise ValueError(f"The unit {unit!r} has a power of a number. Write each exponent out.")
    try:
        return dict(_registry().parse_units(unit).dimensionality)
    except Exception as error:  # Pint's parser raises many kinds, down to AssertionError.
        raise ValueError(f"Pint cannot read the unit {unit!r}: {error}") from None


@cache
def _registry() -> Any:
    import pint  # Its registry takes a third of a second to load.

    return pint.UnitRegistry()

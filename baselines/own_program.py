"""A program over a user's primitive set."""

import builtins
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Complex, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from deap import gp
from numpy.typing import ArrayLike

from mgp.baselines.pickling import HoldsFunctions
from mgp.baselines.program import Program

if TYPE_CHECKING:
    import sympy

_IN_CONSTANTS = {"np": np, "inf": math.inf, "nan": math.nan}  # The names that the `repr` of a number may use
_HIGHEST_NESTING = 90  # Python's parser refuses calls that are nested much deeper.


def terminal_value(node: gp.Terminal, pset: gp.PrimitiveSetTyped) -> Any:
    """A terminal that was given a name holds only that name."""
    return pset.context[node.value] if node.conv_fct is str else node.value


def column_types(pset: gp.PrimitiveSetTyped, X: np.ndarray) -> tuple[type, ...]:
    """Return the type in which each column reaches a program: the one that the set declares, or else that of `X`."""
    if X.shape[1] != len(pset.arguments):
        raise ValueError(f"The primitive set takes {len(pset.arguments)} arguments, but X has {X.shape[1]} columns")
    given = {"b": bool, "i": int, "u": int}.get(X.dtype.kind, float)
    # `pset.ins` may be an iterator that DEAP has used up, such as ``itertools.repeat(float, 57)``.
    declared = (pset.mapping[name].ret for name in pset.arguments)
    return tuple(each if each in (bool, int, float) else given for each in declared)


def typed_columns(X: np.ndarray, types: Sequence[type], names: Sequence[str]) -> list[list[Any]]:
    columns = []
    for column, python_type, name in zip(X.T, types, names, strict=True):
        with np.errstate(invalid="ignore"):
            converted = column.astype(python_type)
        if python_type is not float and (converted != column).any():
            wrong = column[converted != column][0]
            raise ValueError(f"The argument {name} is of type {python_type.__name__}, but its column holds {wrong}")
        columns.append(converted.tolist())
    return columns


@dataclass(frozen=True, eq=False)
class UsedSymbols(HoldsFunctions):
    """What the symbols of one program stand for."""

    pset: gp.PrimitiveSetTyped
    nodes: Mapping[int, Any]
    first_result: int
    column_types: tuple[type, ...] | None  # None if the problem had no table

    def arity(self, symbol: int) -> int:
        return self.nodes[symbol].arity

    def label(self, symbol: int) -> str:
        node = self.nodes[symbol]
        return node.name if isinstance(node, gp.Primitive) else node.format()


@dataclass(frozen=True, eq=False, repr=False)
class OwnProgram(Program):
    """Runs in Python, on the user's own functions."""

    alphabet: UsedSymbols  # type: ignore[assignment]

    def _function(self) -> Callable[..., Any]:
        is_low = len(self.code) < _HIGHEST_NESTING or self.height < _HIGHEST_NESTING
        # A graph's shared nodes would be computed again for each use.
        *calls, output = self._lines(is_nested=is_low and self.size <= 2 * len(self.code))
        body = f"({', '.join(call.replace('=', ':=', 1) for call in calls)}, {output})[-1]" if calls else output
        # DEAP's context has no built-ins, without which Numba cannot compile a primitive on its first call.
        names = _IN_CONSTANTS | self.alphabet.pset.context | {"__builtins__": builtins}
        return eval(f"lambda {', '.join(self.alphabet.pset.arguments)}: {body}", names)

    def compile(self) -> Any:
        """Return what `gp.compile` would: a function, or for a set with no arguments the program's value."""
        return self._function() if self.alphabet.pset.arguments else self._function()()

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the output for each row of `X`. It is NaN where the arithmetic fails or is not real."""
        function, outputs = self._function(), []
        with np.errstate(all="ignore"):
            for row in self._rows(X):
                try:
                    outputs.append(function(*row))
                except ArithmeticError, ValueError:
                    outputs.append(math.nan)
                except TypeError as error:
                    if "complex" not in str(error):
                        error.add_note(f"The program {self!s:.200} raised this on the arguments {row!r:.200}")
                        raise
                    outputs.append(math.nan)
        return _as_array(outputs)

    def _rows(self, X: Any) -> Sequence[Sequence[Any]]:
        names, types = self.alphabet.pset.arguments, self.alphabet.column_types
        if types is None and isinstance(X, list | tuple):  # Its values may themselves be lists.
            if not all(isinstance(row, list | tuple) and len(row) == len(names) for row in X):
                raise ValueError(f"Each row of X must be a list of {len(names)} arguments")
            return X
        table = np.asarray(X)
        if table.ndim != 2 or table.shape[1] != len(names):
            raise ValueError(f"X must have the shape (rows, {len(names)}), not {table.shape}")
        return table.tolist() if types is None else list(zip(*typed_columns(table, types, names), strict=True))

    def to_sympy(self) -> "sympy.Basic":
        from mgp.baselines.symbolic import own_function, own_terminal

        pset, nodes = self.alphabet.pset, self.alphabet.nodes
        return self._fold(
            lambda symbol: own_terminal(nodes[symbol]),
            lambda symbol, *arguments: own_function(nodes[symbol].name, pset.context[nodes[symbol].name])(*arguments),
        )


def _as_array(outputs: list[Any]) -> np.ndarray:
    types = set(map(type, outputs))
    if types <= {bool, np.bool_} or types <= {float, np.float64}:
        return np.array(outputs)
    outputs = [each[()] if isinstance(each, np.ndarray) else each for each in outputs]  # As `np.where` returns them
    if all(isinstance(each, Complex | np.bool_) for each in outputs):
        return np.array([_as_float(each) for each in outputs])
    return np.fromiter(outputs, object)


def _as_float(number: Any) -> float:
    try:
        return float(number) if isinstance(number, Real | np.bool_) else math.nan
    except OverflowError:
        return math.nan

"""The functions that the systems build programs from.

Each is one formula in ``a`` and ``b``. Read with NumPy's operators it is a DEAP primitive, with SymPy's an export,
with LLVM's a vector instruction, and with integers a truth table.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mgp.engine.lane_math import ELEMENTARY, on_arrays
from mgp.program.primitives import OPCODES, PRIMITIVES

SMALLEST_DIVISOR = 0.001


class Function(NamedTuple):
    name: str
    formula: str
    arity: int
    is_boolean: bool = False

    def read_with(self, namespace: Mapping[str, Any]) -> Callable[..., Any]:
        """Return the formula as a Python function that finds the names it calls in `namespace`."""
        return eval(f"lambda {'a, b' if self.arity == 2 else 'a'}: {self.formula}", dict(namespace))


def _shared_with_feat(*names: str) -> list[Function]:
    primitives = [PRIMITIVES[OPCODES[name]] for name in names]
    return [Function(primitive.name, primitive.formula, len(primitive.args)) for primitive in primitives]


# A function's symbol is its place here.
FUNCTIONS = (
    Function("and_", "a & b", 2, True),
    Function("or_", "a | b", 2, True),
    Function("nand", "~(a & b)", 2, True),
    Function("nor", "~(a | b)", 2, True),
    Function("xor", "a ^ b", 2, True),
    *_shared_with_feat("add", "sub", "mul"),
    Function("pdiv", f"a / where(abs(b) < {SMALLEST_DIVISOR}, 1.0, b)", 2),
    *_shared_with_feat("sin", "cos", "exp", "log", "sqrt", "square"),
    Function("not_", "~a", 1, True),
)
SYMBOLS = {function.name: symbol for symbol, function in enumerate(FUNCTIONS)}
FIRST_TERMINAL = len(FUNCTIONS)  # The variables follow the functions, and the constants follow the variables.

# NumPy's own functions differ from the search's in the last bit, which a program such as sin(exp(x)) blows up.
_NUMPY = {name: on_arrays(name) for name in ELEMENTARY} | {"where": np.where}


def _on_arrays(function: Function) -> Callable[..., Any]:
    formula = function.read_with(_NUMPY)
    if function.is_boolean:  # On Python's own truth values, ~True would be -2.
        return lambda *arguments: formula(*(np.asarray(argument, bool) for argument in arguments))
    return np.errstate(all="ignore")(formula)


ON_ARRAYS = tuple(map(_on_arrays, FUNCTIONS))

BOOLEAN_SET = ("and_", "or_", "nand", "nor")
RATIONAL_SET = ("add", "sub", "mul", "pdiv")
FORECAST_SET = (*RATIONAL_SET, "sin", "cos", "exp", "log", "sqrt", "square")

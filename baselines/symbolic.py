"""The systems' functions, and users' own, in SymPy."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy
from deap import gp
from sympy.utilities.lambdify import implemented_function

from mgp.baselines.functions import FUNCTIONS, ON_ARRAYS, SMALLEST_DIVISOR, SYMBOLS
from mgp.engine.lane_math import ELEMENTARY


class pdiv(sympy.Function):
    """Protected division. `lambdify` can run it, and ``rewrite(sympy.Piecewise)`` spells it out.

    It is not a `Piecewise` from the start, because SymPy takes exponential time to nest those in conditions.
    """

    _imp_ = staticmethod(ON_ARRAYS[SYMBOLS["pdiv"]])

    @classmethod
    def eval(cls, a: sympy.Expr, b: sympy.Expr) -> sympy.Expr | None:
        return cls._eval_rewrite_as_Piecewise(None, a, b) if b.is_Number else None

    def _eval_rewrite_as_Piecewise(self: Any, a: sympy.Expr, b: sympy.Expr, **hints: Any) -> sympy.Expr:
        return a / sympy.Piecewise((1, abs(b) < SMALLEST_DIVISOR), (b, True))


# SymPy's own `abs` would analyse its whole argument, which takes minutes on an evolved program.
_NAMESPACE = {name: getattr(sympy, name) for name in ELEMENTARY} | {"abs": lambda a: sympy.Abs(a, evaluate=a.is_Number)}
ON_EXPRESSIONS = [pdiv if function.name == "pdiv" else function.read_with(_NAMESPACE) for function in FUNCTIONS]


def terminals(names: Sequence[str], constants: Sequence[float]) -> list[sympy.Expr]:
    return [*map(sympy.Symbol, names), *(sympy.Float(constant, 17) for constant in constants)]


_ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "truediv": np.divide, "neg": np.negative}
_KNOWN = {
    **{
        same: getattr(operator, name)
        for name, ufunc in _ARITHMETIC.items()
        for same in (getattr(operator, name), ufunc)
    },
    **{getattr(library, name): getattr(sympy, name) for library in (math, np) for name in (*ELEMENTARY, "tan", "tanh")},
}


def own_function(name: str, function: Callable[..., Any]) -> Callable[..., sympy.Expr]:
    """Return SymPy's form of arithmetic and elementary functions. Any other keeps its name, for `lambdify`."""
    return _KNOWN.get(function) or implemented_function(name, function)


def own_terminal(node: gp.Terminal) -> sympy.Expr:
    if node.conv_fct is str:
        return sympy.Symbol(node.value)
    if isinstance(node.value, int | np.integer | np.bool_):
        return sympy.Integer(int(node.value))
    return sympy.Float(node.value, 17) if isinstance(node.value, float) else sympy.Symbol(node.format())

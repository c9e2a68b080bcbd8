"""Every primitive, defined once.

The compiled interpreter, its derivatives and bounds, the DEAP primitive set and the printed formula are all derived
from this table. A formula is arithmetic on the arguments ``a`` and ``b``, edge weights already applied, and on the
functions of `mgp.program.expression`. A slope may also use the formula's ``value``. Booleans are 0 and 1.
"""

from enum import Enum, IntFlag
from typing import NamedTuple

import numpy as np


class _StablyHashed(type):
    """DEAP draws from sets of types, so a hash by address would give one seed many runs."""

    def __hash__(cls) -> int:
        return sum(cls.__name__.encode())


class Real(metaclass=_StablyHashed):
    """The type of continuous values."""


class Boolean(metaclass=_StablyHashed):
    """The type of truth values. Python's ``bool`` is an ``int``, and would leak into numeric slots."""


class Edge(IntFlag):
    """The parameters of an edge, which carries ``weight * value + offset`` from a node to its parent."""

    NONE = 0
    WEIGHT = 1
    OFFSET = 2
    BOTH = 3


class Shape(Enum):
    """How to bound a primitive over an interval of each argument."""

    MONOTONE = "monotone on each side of zero"
    WAVE = "periodic between -1 and 1"


class Primitive(NamedTuple):
    name: str
    formula: str
    complexity: int
    slopes: tuple[str, ...] = ()
    # For each argument, the edge parameters that are nonlinear. The others only scale or shift it, which the
    # edge above or the linear model can do as well.
    nonlinear: tuple[Edge, ...] = ()
    args: tuple[type, ...] = (Real,)
    ret: type = Real
    shape: Shape = Shape.MONOTONE


_WEIGHT, _OFFSET, _BOTH = Edge.WEIGHT, Edge.OFFSET, Edge.BOTH
_REALS, _BOOLEANS = (Real, Real), (Boolean, Boolean)

# Table 1 of La Cava and Moore (2020).
_PAPER = (
    Primitive("add", "a + b", 1, ("1", "1"), (_OFFSET, _BOTH), _REALS),
    Primitive("sub", "a - b", 1, ("1", "-1"), (_OFFSET, _BOTH), _REALS),
    Primitive("mul", "a * b", 2, ("b", "a"), (_OFFSET, _OFFSET), _REALS),
    Primitive("div", "a / b", 2, ("1 / b", "-value / b"), (_OFFSET, _OFFSET), _REALS),
    Primitive("square", "a * a", 2, ("2 * a",), (_OFFSET,)),
    Primitive("cube", "a * a * a", 3, ("3 * a * a",), (_OFFSET,)),
    Primitive("sqrt", "sqrt(abs(a))", 2, ("value / (2 * a) if a else 0",), (_OFFSET,)),
    Primitive("relu", "max(a, 0)", 2, ("a > 0",), (_OFFSET,)),
    Primitive("sin", "sin(a)", 3, ("cos(a)",), (_BOTH,), shape=Shape.WAVE),
    Primitive("cos", "cos(a)", 3, ("-sin(a)",), (_BOTH,), shape=Shape.WAVE),
    Primitive("tanh", "tanh(a)", 3, ("1 - value * value",), (_BOTH,)),
    Primitive("exp", "exp(a)", 4, ("value",), (_WEIGHT,)),
    Primitive("log", "log(abs(a))", 4, ("1 / a",), (_OFFSET,)),
    Primitive(
        "power",
        "abs(a) ** b",
        4,
        ("b * value / a if a else 0", "value * log(abs(a)) if a else 0"),
        (_OFFSET, _BOTH),
        _REALS,
    ),
    Primitive("logit", "1 / (1 + exp(-a))", 4, ("value * (1 - value)",), (_BOTH,)),
    Primitive("gauss", "exp(-a * a)", 4, ("-2 * a * value",), (_BOTH,)),
    Primitive("and_", "a * b", 2, args=_BOOLEANS, ret=Boolean),
    Primitive("or_", "max(a, b)", 2, args=_BOOLEANS, ret=Boolean),
    Primitive("xor", "abs(a - b)", 2, args=_BOOLEANS, ret=Boolean),
    Primitive("not_", "1 - a", 1, args=(Boolean,), ret=Boolean),
    Primitive("eq", "a == b", 1, args=_REALS, ret=Boolean),
    Primitive("lt", "a < b", 2, args=_REALS, ret=Boolean),
    Primitive("le", "a <= b", 2, args=_REALS, ret=Boolean),
    Primitive("gt", "b < a", 2, args=_REALS, ret=Boolean),
    Primitive("ge", "b <= a", 2, args=_REALS, ret=Boolean),
)

_OURS = (
    Primitive(
        "aq",
        "a / sqrt(1 + b * b)",
        3,
        ("1 / sqrt(1 + b * b)", "-value * b / (1 + b * b)"),
        (_OFFSET, _BOTH),
        _REALS,
    ),
    Primitive("maximum", "max(a, b)", 2, ("a >= b", "a < b"), (_OFFSET, _BOTH), _REALS),
)

# A user's primitive reaches the engine as first(body, a) or first(first(body, a), b). Programs run from right to left,
# so the arguments are ready when the body, a tree of the primitives above, reads them.
_FIRST = Primitive("first", "a", 1, ("1", "0"), (Edge.NONE, _BOTH), _REALS)

PRIMITIVES = (*_PAPER, *_OURS, _FIRST)
PAPER_PRIMITIVES = tuple(primitive.name for primitive in _PAPER)
OPCODES = {primitive.name: opcode for opcode, primitive in enumerate(PRIMITIVES) if primitive is not _FIRST}
FIRST = PRIMITIVES.index(_FIRST)
LEAF = len(PRIMITIVES)  # The opcode of a node that reads an input column.
ARGUMENT = LEAF + 1  # That of a leaf in a body. Its column is twice the distance to the body's end, plus 1 for b.
FIXED = 1  # The column of an inner node in a body, whose edges are the user's constants and are never tuned
ARGUMENT_NAMES = ("a", "b")

# One node of a program, in prefix order, as the engine reads it.
INSTRUCTION = np.dtype([("opcode", "i4"), ("column", "i4"), ("weight", "f4"), ("offset", "f4")])

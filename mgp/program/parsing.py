"""Read arithmetic in Python's syntax as an expression, without running it."""

import ast
from collections.abc import Mapping
from functools import lru_cache

from mgp.program.algebra import call, linear, product
from mgp.program.expression import FUNCTIONS, Expression

# Comparisons become arithmetic, since SymPy cannot reliably hold one Piecewise inside another's condition.
_COMPARISONS = {ast.Eq: "1 - abs(sign(a - b))", ast.Lt: "max(sign(b - a), 0)", ast.LtE: "1 - max(sign(a - b), 0)"}


def parse(text: str, names: Mapping[str, Expression]) -> Expression:
    """Return the expression that `text` spells, with each name replaced by its entry in `names`."""
    return _build(_syntax(text), names)


@lru_cache(maxsize=256)
def _syntax(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _build(node: ast.expr, names: Mapping[str, Expression]) -> Expression:
    match node:
        case ast.Constant(int(number) | float(number)):
            return float(number)
        case ast.Name(name) if name in names:
            return names[name]
        case ast.UnaryOp(ast.USub(), operand):
            return linear([(_build(operand, names), -1.0)])
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
            return linear([(_build(left, names), 1.0), (_build(right, names), 1.0 if type(sign) is ast.Add else -1.0)])
        case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
            exponent = 1.0 if type(sign) is ast.Mult else -1.0
            return product([(_build(left, names), 1.0), (_build(right, names), exponent)])
        case ast.BinOp(left, ast.Pow(), right):
            return call("pow", _build(left, names), _build(right, names))
        case ast.Compare(left, [comparison], [right]) if type(comparison) in _COMPARISONS:
            return parse(_COMPARISONS[type(comparison)], {"a": _build(left, names), "b": _build(right, names)})
        case ast.Call(ast.Name("sqrt"), [argument], []):
            return product([(_build(argument, names), 0.5)])
        case ast.Call(ast.Name(function), args, []) if function in FUNCTIONS:
            return call(function, *(_build(arg, names) for arg in args))
    raise ValueError(f"{ast.unparse(node)!r} is not part of the formula language")

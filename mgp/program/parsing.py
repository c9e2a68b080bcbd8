"""Read arithmetic in Python's syntax as an expression, without running it."""

import ast
import math
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import ModuleType

from mgp.program import algebra
from mgp.program.expression import ARITY, MOST_NESTING, Expression, map_constants

MOST_CHARACTERS = 10_000

# Comparisons become arithmetic, since SymPy cannot reliably hold one Piecewise inside another's condition.
_COMPARISONS = {
    ast.Eq: "1 - abs(sign(a - b))",
    ast.Lt: "max(sign(b - a), 0)",
    ast.Gt: "max(sign(a - b), 0)",
    ast.LtE: "1 - max(sign(a - b), 0)",
    ast.GtE: "1 - max(sign(b - a), 0)",
}
_SHORTHANDS = {
    "sqrt": "a ** 0.5",
    "ln": "log(a)",
    "log10": "log(a) / log(10)",
    "tan": "sin(a) / cos(a)",
    "min": "-max(-a, -b)",
}
_ARITY = ARITY | {name: 2 if name == "min" else 1 for name in _SHORTHANDS}
_CONSTANTS = {"pi": math.pi}
# A name in backticks, where a backtick is doubled; or a bare word that is neither a function nor part of a number.
_WORD = r"(?:`((?:[^`]|``)+)`|(?<![\w.])([^\W\d]\w*)\b(?!\s*\())"
_NAME = re.compile(rf"{_WORD}(?:\s*\[\s*{_WORD}\s*\])?")  # With a second in brackets, it is a constant by group.
_UNKNOWN = re.compile(r"`(?:[^`]|``)+`|(?<![\w.])([fghFGH]\d*)\s*\(")  # So few names, that a slip such as exq is none

Names = Mapping[str, Expression | Callable[..., Expression]]  # A function's entry is given its arguments.


def parse(text: str, names: Mapping[str, Expression], form: ModuleType = algebra) -> Expression:
    """Return the expression that Python source spells, with each name replaced by its entry in `names`.

    `form` has the constructors: `algebra` for the normal form, or `literal` to keep the shape that was typed.
    """
    return _build(_syntax(text), names, form)


def names_in(text: str) -> tuple[str, ...]:
    """List the names in a typed-in formula, in order of appearance."""
    found = dict.fromkeys(map(_name, _NAME.finditer(text[:MOST_CHARACTERS])))
    return tuple(name for name in found if name not in _CONSTANTS or f"`{name}`" in text)


def unknowns_in(text: str) -> tuple[str, ...]:
    """List the functions that are to be searched for: those named f, g or h, with or without a number."""
    return tuple(dict.fromkeys(filter(None, _UNKNOWN.findall(text[:MOST_CHARACTERS]))))


def groups_in(text: str) -> dict[str, tuple[str, str]]:
    """For each name such as ``V[Subject]``, return the constant and the column that groups it."""
    return {_name(match): _words(match) for match in _NAME.finditer(text[:MOST_CHARACTERS]) if _words(match)[1]}


def _words(match: re.Match[str]) -> tuple[str, str]:
    first, second = (match[bare] or (match[bare - 1] or "").replace("``", "`") for bare in (2, 4))
    return first, second


def _name(match: re.Match[str]) -> str:
    name, group = _words(match)
    return f"{name}[{group}]" if group else name


def parse_typed(text: str, names: Names, form: ModuleType = algebra) -> Expression:
    """Parse what a user typed, where ``^`` is a power, a keyword is a name, and backticks hold any other name."""
    if not isinstance(text, str) or len(text) > MOST_CHARACTERS:
        raise ValueError(f"A formula must be text of at most {MOST_CHARACTERS:,} characters")
    known = {**_CONSTANTS, **names}
    stand_ins: dict[str, Expression | Callable[..., Expression]] = {
        name: each for name, each in names.items() if callable(each)
    }

    def stand_in(match: re.Match[str]) -> str:
        if _name(match) not in known:
            raise ValueError(f"The formula names {_name(match)!r}, which is not one of {', '.join(map(repr, names))}")
        stand_ins[f"_{match.start()}"] = known[_name(match)]
        return f"_{match.start()}"

    source = " ".join(_NAME.sub(stand_in, text).replace("^", "**").split())
    try:
        expression = _build(ast.parse(source, mode="eval").body, stand_ins, form)
    except RecursionError, MemoryError:
        raise ValueError(f"The formula is nested more than {MOST_NESTING} deep") from None
    except SyntaxError as error:
        cause = f"it is nested more than {MOST_NESTING} deep" if "nested" in error.msg else error.msg
        raise ValueError(f"The formula {text[:80]!r} cannot be read: {cause}") from None
    except ArithmeticError:
        expression = math.inf
    return map_constants(expression, _finite)


def _finite(number: float) -> float:
    if not math.isfinite(number):
        raise ValueError("A constant part of the formula is not a finite number")
    return number


@lru_cache(maxsize=256)
def _syntax(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def _build(node: ast.expr, names: Names, form: ModuleType, depth: int = 0) -> Expression:
    if depth > MOST_NESTING:
        raise RecursionError

    def part(child: ast.expr) -> Expression:
        return _build(child, names, form, depth + 1)

    match node:
        case ast.Constant(int(number) | float(number)):
            return float(number)
        case ast.Name(name) if name in names and not callable(value := names[name]):
            return value
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return form.linear([(part(operand), -1.0 if type(sign) is ast.USub else 1.0)])
        case ast.BinOp(_, ast.Add() | ast.Sub(), _):
            terms = []
            while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):  # A long sum is not nesting.
                terms.append((part(node.right), 1.0 if type(node.op) is ast.Add else -1.0))
                node = node.left
            return form.linear([(part(node), 1.0), *reversed(terms)])
        case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
            return form.product([(part(left), 1.0), (part(right), 1.0 if type(sign) is ast.Mult else -1.0)])
        case ast.BinOp(left, ast.Pow(), right):
            return form.call("pow", part(left), part(right))
        case ast.Compare(left, [comparison], [right]) if type(comparison) in _COMPARISONS:
            return parse(_COMPARISONS[type(comparison)], {"a": part(left), "b": part(right)}, form)
        case ast.Call(ast.Name(name), args, []) if callable(unknown := names.get(name)):
            return unknown(*map(part, args))
        case ast.Call(ast.Name(name), args, []):
            function = name.lower()
            if _ARITY.get(function) != len(args):
                known = ", ".join(f"{each}({'a, b' if arity == 2 else 'a'})" for each, arity in sorted(_ARITY.items()))
                raise ValueError(f"There is no function {name!r} of {len(args)} arguments. There are: {known}")
            if function in _SHORTHANDS:
                return parse(_SHORTHANDS[function], dict(zip("ab", map(part, args), strict=False)), form)
            return form.call(function, *map(part, args))
    raise ValueError(f"{type(getattr(node, 'op', node)).__name__} is not part of the formula language")

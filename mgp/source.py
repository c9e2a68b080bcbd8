"""Read the user's own code in a form that comments, layout and the version of Python do not change."""

import ast
import dis
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any


def is_own(definition: type | FunctionType) -> bool:
    """Say whether a class or function is the user's. One typed into a notebook has no file."""
    return is_own_module(str(definition.__module__))


def is_own_module(module: str) -> bool:
    if module.partition(".")[0] in ("mgp", *sys.stdlib_module_names):
        return False
    return not {"site-packages", "dist-packages"} & set(
        Path(getattr(sys.modules.get(module), "__file__", "") or "").parts
    )


def own_source(value: Any, seen: set[int] | None = None) -> list[Any]:
    """Return the user's code and constants that `value` reaches. Other objects may be mere state, and are left out."""
    seen = set() if seen is None else seen
    value = _unwrapped(value, stop=_is_own_wrapper)
    if isinstance(value, bool | int | float | str):
        return [value]
    if isinstance(value, tuple):
        return [found for part in value for found in own_source(part, seen)]
    if not isinstance(value, type | FunctionType) or id(value) in seen or not is_own(value):
        return []
    seen.add(id(value))
    if isinstance(value, type):
        members = [each for name, each in sorted(vars(value).items()) if _is_written(value, name, each)]
        return own_source((*value.__bases__, *members), seen)
    enclosed, global_values = values_read(value)
    named = (value.__kwdefaults__ or {}) | enclosed | global_values
    return [_syntax(value.__code__), *own_source((value.__defaults__, *(named[name] for name in sorted(named))), seen)]


def values_read(function: FunctionType) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a function's closure and the globals that it names. `inspect`'s list of those varies with the Python."""
    steps = (step for code in _nested(function.__code__) for step in dis.get_instructions(code))
    names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"} & function.__globals__.keys()
    return dict(inspect.getclosurevars(function).nonlocals), {name: function.__globals__[name] for name in names}


def _unwrapped(value: Any, stop: Any = None) -> Any:
    value = value.fget if isinstance(value, property) else value
    is_wrapper = isinstance(value, classmethod) or (callable(value) and not isinstance(value, type))
    return inspect.unwrap(value, stop=stop) if is_wrapper else value


def _is_own_wrapper(wrapper: Any) -> bool:
    """A wrapper takes the module's name from what it wraps, but its globals tell who wrote it."""
    return isinstance(wrapper, FunctionType) and is_own_module(str(wrapper.__globals__.get("__name__")))


def _is_written(owner: type, name: str, member: Any) -> bool:
    """Python and `dataclass` add special members to a class, and each version adds others."""
    code = getattr(_unwrapped(member), "__code__", None)
    return not name.startswith("__") or (code is not None and code.co_qualname.endswith(f"{owner.__name__}.{name}"))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


@cache
def _syntax(code: CodeType) -> Any:
    """Return a function's syntax tree as plain lists.

    There may be no source, or the file may have been edited since it was imported. Then only the bytecode tells what
    runs, and another Python will take the function for a new one.
    """
    with suppress(OSError, SyntaxError):
        module = ast.parse("".join(inspect.findsource(code)[0]))
        nodes = [node for node in ast.walk(module) if _start(node) == (code.co_name, code.co_firstlineno)]
        if len(nodes) == 1 and code in _nested(compile(module, code.co_filename, "exec", dont_inherit=True)):
            return _plain(nodes[0])
    return _plain(code)


def _start(node: ast.AST) -> tuple[str, int] | None:
    if isinstance(node, ast.FunctionDef):
        return node.name, min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
    return ("<lambda>", node.lineno) if isinstance(node, ast.Lambda) else None


def _plain(part: Any) -> Any:
    match part:
        case ast.AST():  # The fields that later versions add are empty.
            fields = {name: _plain(each) for name, each in ast.iter_fields(part) if each not in (None, [])}
            return [type(part).__name__, sorted(fields.items())]
        case CodeType():
            return _plain([part.co_code, part.co_consts, part.co_names])
        case list() | tuple():
            return [_plain(each) for each in part]
        case frozenset():
            return sorted(map(repr, part))
    return repr(part)

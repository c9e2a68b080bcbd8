"""Give a traced function a view of its module in which it can only compute.

It sees numbers, functions of its own, and the libraries' mathematics. Anything else might have an effect or change
between calls, which a trace would miss, so reading it is refused.
"""

import builtins
import dis
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from functools import lru_cache, partial
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

import numpy as np

from mgp.baselines.library import REWRITTEN, UNCHANGED, is_instance
from mgp.baselines.machine import KINDS
from mgp.baselines.placeholders import Number, lifted
from mgp.baselines.tracing import Trace

_FORBIDDEN = {
    "STORE_GLOBAL": "sets a global variable",
    "STORE_ATTR": "sets an attribute",
    "IS_OP": "compares with `is`",
    "MATCH_CLASS": "matches a class",
}


def stand_in(trace: Trace, value: Any, name: str) -> Any:
    """Return what a traced function gets in place of the value that it knows by this name."""
    if value is None or type(value) in (*KINDS, str):
        return value
    if type(value) in (tuple, list):
        parts = [stand_in(trace, part, name) for part in value]
        return tuple(parts) if type(value) is tuple else _List(parts, partial(trace.refuse, f"changes the list {name}"))
    if isinstance(value, ModuleType):
        return _Module(trace, value)
    if isinstance(value, partial):
        options = {key: stand_in(trace, option, name) for key, option in value.keywords.items()}
        return partial(stand_in(trace, value.func, name), *stand_in(trace, value.args, name), **options)
    if isinstance(value, FunctionType):
        return lambda *arguments, **options: _rebuilt(trace, value)(*arguments, **options)
    if value is isinstance:
        return lambda instance, classes: is_instance(instance, _originals(classes))
    if value is np.errstate:
        return lambda **actions: trace.refuse("has NumPy raise") if "raise" in actions.values() else nullcontext()
    if callable(value) and isinstance(value, Hashable):
        if value in UNCHANGED or (isinstance(value, type) and issubclass(value, BaseException)):
            return value
        if value in REWRITTEN or isinstance(value, type):
            return _Rewritten(trace, value, name)
    trace.refuse(f"uses {name}")


class _List(list):
    """A list that may only be read."""

    def __init__(self, parts: list[Any], refuse: Callable[[], NoReturn]) -> None:
        super().__init__(parts)
        self._refuse = refuse

    def _changed(self, *_: Any, **options: Any) -> NoReturn:
        self._refuse()

    append = extend = insert = pop = remove = clear = sort = reverse = _changed
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _changed


class _Rewritten:
    """A function of `REWRITTEN`, or a class, which may otherwise only be asked about with `isinstance`."""

    def __init__(self, trace: Trace, original: Any, name: str) -> None:
        self._trace, self.original, self._name = trace, original, name

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if self.original not in REWRITTEN:
            self._trace.refuse(f"uses {self._name}")
        if not any(isinstance(argument, Number) for argument in arguments):
            with np.errstate(all="ignore"):
                return self.original(*arguments, **options)
        try:
            return REWRITTEN[self.original](*(lifted(self._trace, argument) for argument in arguments), **options)
        except TypeError:  # The primitive might catch it, and be traced along a path that it never takes.
            self._trace.refuse(f"gives {self._name} unusual arguments")

    def __getattr__(self, name: str) -> NoReturn:
        self._trace.refuse(f"uses {self._name}.{name}")

    def __or__(self, other: Any) -> tuple:
        return self, other

    __ror__ = __or__


def _originals(classes: Any) -> Any:
    return tuple(map(_originals, classes)) if isinstance(classes, tuple) else getattr(classes, "original", classes)


class _Module:
    def __init__(self, trace: Trace, module: ModuleType) -> None:
        self._trace, self._module = trace, module

    def __getattr__(self, name: str) -> Any:
        return stand_in(self._trace, getattr(self._module, name), f"{self._module.__name__}.{name}")


class _Globals(dict):
    def __init__(self, trace: Trace, function: FunctionType) -> None:
        self._trace, self._globals = trace, function.__globals__
        self["__builtins__"] = {"__import__": self._import}

    def _import(self, name: str, _globals: Any, _locals: Any, names: Any, level: int) -> _Module:
        return _Module(self._trace, __import__(name, self._globals, None, names, level))

    def __missing__(self, name: str) -> Any:
        return stand_in(self._trace, self._globals[name] if name in self._globals else getattr(builtins, name), name)


def _rebuilt(trace: Trace, function: FunctionType) -> FunctionType:
    code = function.__code__
    if reason := _forbidden_step(code):
        trace.refuse(reason)
    enclosed = zip(code.co_freevars, function.__closure__ or (), strict=True)
    cells = tuple(CellType(stand_in(trace, cell.cell_contents, name)) for name, cell in enclosed)
    defaults = stand_in(trace, function.__defaults__, "a default value that is no number")
    rebuilt = FunctionType(code, _Globals(trace, function), None, defaults, cells)
    rebuilt.__kwdefaults__ = {
        key: stand_in(trace, value, key) for key, value in (function.__kwdefaults__ or {}).items()
    }
    return rebuilt


@lru_cache(maxsize=1024)
def _forbidden_step(code: CodeType) -> str | None:
    for step in dis.get_instructions(code):
        if step.opname in _FORBIDDEN:
            return _FORBIDDEN[step.opname]
        if step.opname == "STORE_DEREF" and step.argval in code.co_freevars:
            return "sets a nonlocal variable"
    inner = (_forbidden_step(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return next(filter(None, inner), None)

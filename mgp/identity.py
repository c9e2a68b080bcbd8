"""Describe a system or problem by its contents, so that a changed one is never taken for the old one."""

import dataclasses
import hashlib
import inspect
import json
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_GLOBAL_GENERATOR = np.random.random.__self__  # type: ignore[attr-defined]


def identity(value: Any) -> str:
    """Return JSON that is the same, in any process, exactly when the settings and data are."""
    return json.dumps(_described(value, ()), sort_keys=True, ensure_ascii=False)


def without_class_code(described: str) -> str:
    """Return an `identity` as study files of format 1 have it."""
    parts = json.loads(described, object_hook=lambda part: {key: part[key] for key in part if key != "class code"})
    return json.dumps(parts, sort_keys=True, ensure_ascii=False)


def _name(value: Any) -> str:
    # Only the top package is named, so that moving a class between its modules does not orphan its results.
    return f"{str(getattr(value, '__module__', '')).partition('.')[0]}.{getattr(value, '__qualname__', value.__name__)}"


def _described(value: Any, inside: tuple[int, ...]) -> Any:
    if isinstance(value, np.generic):
        return _described(value.item(), inside)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if value is _GLOBAL_GENERATOR:  # Each of SciPy's distributions refers to it, and its state is no setting.
        return "numpy.random"
    if id(value) in inside:
        return "itself"

    def described(part: Any) -> Any:
        return _described(part, (*inside, id(value)))

    match value:
        case np.ndarray() if value.dtype != object:
            digest = hashlib.sha256(np.ascontiguousarray(value).tobytes()).hexdigest()
            return {"shape": value.shape, "dtype": value.dtype.str, "sha256": digest}
        case bytes():
            return hashlib.sha256(value).hexdigest()
        case np.ndarray() | list() | tuple() | range():
            return [described(part) for part in value]
        case set() | frozenset():
            return sorted(json.dumps(described(part), sort_keys=True) for part in value)
        case Mapping():
            return {str(key): described(part) for key, part in value.items()}
        case type() | ModuleType() | np.ufunc():
            return _name(value)
        case partial():
            return described({"function": value.func, "args": value.args, "keywords": value.keywords})
        case FunctionType():
            return _described_function(value, described)
        case CodeType():
            return described([value.co_code, value.co_consts, value.co_names])
    code = {"class code": described(own)} if (own := _own_code(type(value), set())) else {}
    return {"class": _name(type(value)), "settings": described(_settings(value))} | code


def _is_own(definition: type | FunctionType) -> bool:
    """Say whether a class or function is the user's. One typed into a notebook has no file."""
    module = str(definition.__module__)
    if module.partition(".")[0] in ("mgp", *sys.stdlib_module_names):
        return False
    return not {"site-packages", "dist-packages"} & set(
        Path(getattr(sys.modules.get(module), "__file__", "") or "").parts
    )


def _own_code(value: Any, seen: set[int]) -> list[Any]:
    """Return the code and constants that a user's class reaches. Other objects may be mere state, and are left out."""
    value = value.fget if isinstance(value, property) else value
    if isinstance(value, classmethod) or (callable(value) and not isinstance(value, type)):
        value = inspect.unwrap(value)  # type: ignore[arg-type]
    if isinstance(value, bool | int | float | str):
        return [value]
    if isinstance(value, tuple):
        return [found for part in value for found in _own_code(part, seen)]
    if not isinstance(value, type | FunctionType) or id(value) in seen or not _is_own(value):
        return []
    seen.add(id(value))
    if isinstance(value, type):
        members = [each for name, each in sorted(vars(value).items()) if callable(each) or not name.startswith("__")]
        return _own_code((*value.__bases__, *members), seen)
    variables = inspect.getclosurevars(value)
    named = (value.__kwdefaults__ or {}) | dict(variables.nonlocals) | dict(variables.globals)
    return [value.__code__, *_own_code((value.__defaults__, *(named[name] for name in sorted(named))), seen)]


def _described_function(function: FunctionType, described: Any) -> Any:
    """A library's function is known by its name, and the user's own by its code and the values that it reads."""
    if not _is_own(function):
        return _name(function)
    variables = inspect.getclosurevars(function)
    defaults = [function.__defaults__, function.__kwdefaults__]
    return described([function.__name__, function.__code__, defaults, variables.nonlocals, variables.globals])


def _settings(value: Any) -> Any:
    if hasattr(value, "fingerprint"):
        return value.fingerprint
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "__array__"):
        return [np.asarray(value), list(getattr(value, "columns", ()))]
    reduced = value.__reduce_ex__(4)  # Anything else is what pickling would keep of it.
    return reduced if isinstance(reduced, str) else [reduced[1:3], [list(items or ()) for items in reduced[3:5]]]

"""Describe a system or problem by its contents, so that a changed one is never taken for the old one."""

import dataclasses
import hashlib
import inspect
import json
from collections.abc import Mapping
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_GLOBAL_GENERATOR = np.random.random.__self__  # type: ignore[attr-defined]


def identity(value: Any) -> str:
    """Return JSON that is the same, in any process, exactly when the settings and data are."""
    return json.dumps(_described(value, ()), sort_keys=True, ensure_ascii=False)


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
    return {"class": _name(type(value)), "settings": described(_settings(value))}


def _described_function(function: FunctionType, described: Any) -> Any:
    """A library's function is known by its name, and the user's own by its code and the values that it reads."""
    if _name(function).startswith("mgp.") or "site-packages" in function.__code__.co_filename:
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

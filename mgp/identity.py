"""Describe a system or problem by its contents, so that a changed one is never taken for the old one.

An object is its class's name, its settings and its `algorithm_version`. The user's code adds a digest of its source.
"""

import dataclasses
import hashlib
import importlib.metadata
import json
import random
from collections.abc import Callable, Mapping
from functools import cache, partial
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from deap import gp

from mgp.source import is_own, own_source, values_read

SOURCE = "own source"  # The key of that digest
# SciPy's distributions and DEAP's ephemeral constants refer to these, and their state is no setting.
_GLOBAL_GENERATORS = {id(module.random.__self__): module.__name__ for module in (np.random, random)}


def identity(value: Any) -> str:
    """Return JSON that is the same, in any process and under any Python, exactly when the settings and code are."""
    return json.dumps(_described(value, ()), sort_keys=True, ensure_ascii=False)


def rewritten(described: str, change: Callable[[Any], Any]) -> str:
    """Return an `identity` with `change` applied to each list and dict in it, from the inside out."""

    def changed(part: Any) -> Any:
        if isinstance(part, dict):
            return change({key: changed(each) for key, each in part.items()})
        return change([changed(each) for each in part]) if isinstance(part, list) else part

    return json.dumps(changed(json.loads(described)), sort_keys=True, ensure_ascii=False)


def _name(value: Any) -> str:
    # Only the top package is named, so that moving a class between its modules does not orphan its results.
    return f"{str(getattr(value, '__module__', '')).partition('.')[0]}.{getattr(value, '__qualname__', value.__name__)}"


def _described(value: Any, inside: tuple[int, ...]) -> Any:
    if isinstance(value, np.generic):
        return _described(value.item(), inside)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if id(value) in _GLOBAL_GENERATORS:
        return _GLOBAL_GENERATORS[id(value)]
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
        case gp.MetaEphemeral():
            return described({"ephemeral": value.name, "function": value.func, "type": value.ret})
        case gp.PrimitiveSetTyped():
            return described(_contents(value))
        case type() | ModuleType() | np.ufunc():
            return _name(value)
        case partial():
            return described({"function": value.func, "args": value.args, "keywords": value.keywords})
        case _ if isinstance(getattr(value, "py_func", None), FunctionType):  # Compiled by Numba
            return described(value.py_func)
        case FunctionType() if not is_own(value):
            return _name(value)
        case FunctionType():
            defaults = [value.__defaults__, value.__kwdefaults__]
            return {"function": value.__name__, "values": described([defaults, *values_read(value)])} | _source(value)
    version = _algorithm_version(value)
    known = {"class": _name(type(value)), "settings": described(_settings(value))} | _source(type(value))
    return known if version is None else known | {"algorithm version": described(version)}


def _contents(pset: gp.PrimitiveSetTyped) -> dict[str, Any]:
    """Leave out what use adds to a set: empty lists of nodes, and the functions that `compileADF` makes."""
    nodes = [{kind: each for kind, each in by_type.items() if each} for by_type in (pset.primitives, pset.terminals)]
    context = {name: each for name, each in pset.context.items() if not _is_compiled_tree(each)}
    return {"arguments": pset.ins, "type": pset.ret, "nodes": nodes, "context": context}


def _is_compiled_tree(value: Any) -> bool:
    return isinstance(value, FunctionType) and value.__globals__.get("__builtins__", 0) is None


def _source(definition: type | FunctionType) -> dict[str, str]:
    source = own_source(definition)
    return {SOURCE: hashlib.sha256(json.dumps(source).encode()).hexdigest()} if source else {}


def _algorithm_version(value: Any) -> Any:
    """The searches for formulas change in every release. Any other class says so itself when its results change."""
    stated = getattr(value, "algorithm_version", None)
    if any(str(base.__module__).startswith("mgp.estimators.") for base in type(value).__mro__):
        return [_release(), stated]
    return stated


@cache
def _release() -> str:
    try:
        return importlib.metadata.version("mgp-toolkit")
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def _settings(value: Any) -> Any:
    if hasattr(value, "fingerprint"):
        return value.fingerprint
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if _counts(value, field)}
    if hasattr(value, "__array__"):
        return [np.asarray(value), list(getattr(value, "columns", ()))]
    reduced = value.__reduce_ex__(4)  # Anything else is what pickling would keep of it.
    return reduced if isinstance(reduced, str) else [reduced[1:3], [list(items or ()) for items in reduced[3:5]]]


def _counts(value: Any, field: dataclasses.Field) -> bool:
    """A setting marked as ``added`` is left out at its default, so that runs from before it existed still hold."""
    return not field.metadata.get("added") or _described(getattr(value, field.name), ()) != _described(
        field.default, ()
    )

"""A system's settings: sweeps over them, and their form as columns of a table."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def sweep(system: Any, /, **settings: Iterable[Any]) -> dict[str, Any]:
    """Return a named system for each combination of the values of `settings`.

    `system` is a baseline or another dataclass, a scikit-learn regressor, or a class or function that makes a system.
    """
    lists = {name: _listed(name, values) for name, values in settings.items()}
    if not lists:
        raise ValueError("A sweep needs a setting and its values, as in sweep(GP(), tournament_size=[2, 7])")
    maker = system.func if isinstance(system, partial) else system
    kind, systems = getattr(maker, "__name__", type(maker).__name__), {}
    for values in product(*lists.values()):
        chosen = dict(zip(lists, values, strict=True))
        name = f"{kind}({_arguments(chosen)})"
        if name in systems:
            raise ValueError(
                f"Two systems of the sweep would both be {name!r}. Give them in a dict, under your own names"
            )
        systems[name] = _changed(system, chosen)
    return systems


def _listed(name: str, values: Any) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable) or not (listed := list(values)):
        raise ValueError(f"{name} must be a list of one or more values, not {values!r}")
    return listed


def _changed(system: Any, settings: dict[str, Any]) -> Any:
    if hasattr(system, "set_params") and not isinstance(system, type):
        from sklearn.base import clone

        return clone(system).set_params(**settings)
    try:
        return dataclasses.replace(system, **settings) if _is_dataclass(system) else system(**settings)
    except TypeError as error:
        raise ValueError(f"The sweep cannot set {', '.join(settings)}: {error}") from None


def _is_dataclass(value: Any) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def attributes(value: Any) -> dict[str, Any]:
    """Return the public fields of a dict, a named tuple, a dataclass or any other object."""
    if _is_dataclass(value):
        value = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)}
    elif not isinstance(value, Mapping):
        value = value._asdict() if hasattr(value, "_asdict") else getattr(value, "__dict__", {})
    return {str(name): each for name, each in value.items() if not str(name).startswith("_")}


def settings_of(system: Any) -> dict[str, Any]:
    """Return the `label` of each setting. That of a part is named ``part__setting``, as in scikit-learn."""
    settings: dict[str, Any] = {}
    for name, value in (system.get_params() if hasattr(system, "get_params") else attributes(system)).items():
        if _is_dataclass(value):
            settings |= {f"{name}__{inner}": label(each) for inner, each in attributes(value).items()}
        settings[name] = type(value).__name__ if _is_dataclass(value) or hasattr(value, "fit") else label(value)
    return settings


def label(value: Any) -> bool | int | float | str | None:
    """Return a number or text as it is, and anything else as short text that is the same in every process."""
    match value:
        case np.generic():
            return label(value.item())
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple():
            return f"({', '.join(str(label(each)) for each in value)})"
        case Mapping():
            return f"({_arguments(value)})"
        case partial():
            return f"{label(value.func)}({_arguments(value.keywords)})"
        case _ if _is_dataclass(value):
            given = attributes(value)
            defaults = {field.name: field.default for field in dataclasses.fields(value)}
            changed = {name: each for name, each in given.items() if label(each) != label(defaults[name])}
            return f"{type(value).__name__}({_arguments(changed)})"
    return str(getattr(value, "__name__", getattr(value, "name", type(value).__name__)))


def _arguments(values: Mapping[Any, Any]) -> str:
    return ", ".join(f"{name}={label(value)}" for name, value in values.items())


def varied(systems: Mapping[int, Mapping[str, Any]]) -> "pd.DataFrame":
    """Return a row for each system, and a column for each setting that has more than one value among them."""
    import pandas as pd

    values: dict[str, set[str]] = {}
    for settings in systems.values():
        for name, value in settings.items():
            values.setdefault(name, set()).add(json.dumps(value))
    names = [name for name in values if len(values[name]) > 1]
    return pd.DataFrame({name: [settings.get(name) for settings in systems.values()] for name in names}, list(systems))

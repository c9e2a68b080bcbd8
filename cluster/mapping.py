"""A ``map`` on Ray for anyone's DEAP toolbox."""

import io
import pickle
import time
import uuid
from collections.abc import Callable, Iterable
from typing import Any

import cloudpickle
from deap import creator

from mgp.cluster.modules import install, own_modules
from mgp.cluster.session import connect, cpu_count
from mgp.cluster.workers import capacity_timeout, no_capacity

_CHUNKS_PER_CPU = 4  # A call costs about a millisecond; a few chunks each still even out slow items.

# DEAP makes a new class each time that one of `creator`'s is unpickled, which breaks `isinstance` and comparison.
# Here each class has a token, by which every process finds its one copy.
_classes: dict[str, type] = {}
_tokens: dict[type, str] = {}


def _creator_class(token: str, make: Callable[..., type], arguments: tuple) -> type:
    if token not in _classes:
        _classes[token] = make(*arguments)
        _tokens[_classes[token]] = token
    setattr(creator, _classes[token].__name__, _classes[token])
    return _classes[token]


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, creator.MetaCreator):
            return super().reducer_override(obj)
        token = _tokens.setdefault(obj, uuid.uuid4().hex)
        _classes[token] = obj
        return _creator_class, (token, *creator.MetaCreator.__reduce__(obj))


def _pickled(value: Any) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream).dump(value)
    return stream.getvalue()


def _attributes(argument: Any) -> dict[str, bytes]:
    """Pickle each attribute of a DEAP individual, so that a change shows even if it was made in place."""
    attributes = getattr(argument, "__dict__", {})
    return {name: _pickled(value) for name, value in attributes.items()} if "fitness" in attributes else {}


def _call(function: Callable[..., Any], arguments: tuple) -> tuple[Any, list[dict[str, Any]]]:
    """Return the function's result, and the attributes that it set on each argument."""
    before = [_attributes(argument) for argument in arguments]
    result = function(*arguments)
    return result, [
        {name: vars(argument)[name] for name, value in _attributes(argument).items() if value != old.get(name)}
        for argument, old in zip(arguments, before, strict=True)
    ]


def _apply(setting: tuple[dict, bytes], chunk: bytes) -> bytes:
    modules, pickled = setting
    install(modules)
    _, function = pickle.loads(pickled)
    return _pickled([_call(function, arguments) for arguments in pickle.loads(chunk)])


def ray_map(function: Callable[..., Any], *iterables: Iterable[Any]) -> list[Any]:
    """Return ``list(map(function, *iterables))``, computed on Ray. Use ``toolbox.register("map", ray_map)``.

    Classes made with `deap.creator` work in the function, its arguments and its results. The attributes that the
    function sets on an individual, such as the ``errors`` that lexicase reads, are set on the caller's individual too.
    """
    items = list(zip(*iterables, strict=False))
    if not items:
        return []
    ray = connect()
    made = [value for value in vars(creator).values() if isinstance(value, creator.MetaCreator)]
    setting, apply = ray.put((own_modules(), _pickled((made, function)))), ray.remote(_apply)
    size = -(-len(items) // (_CHUNKS_PER_CPU * cpu_count()))
    references = [apply.remote(setting, _pickled(items[start : start + size])) for start in range(0, len(items), size)]
    last_staffed = time.monotonic()
    while ray.wait(references, num_returns=len(references), timeout=1)[1]:
        if ray.cluster_resources().get("CPU"):
            last_staffed = time.monotonic()
        elif time.monotonic() - last_staffed > capacity_timeout():
            for reference in references:
                ray.cancel(reference)
            raise no_capacity()
    outcomes = [outcome for chunk in ray.get(references) for outcome in pickle.loads(chunk)]
    for arguments, (_, changes) in zip(items, outcomes, strict=True):
        for argument, changed in zip(arguments, changes, strict=True):
            if changed:
                vars(argument).update(changed)
    return [result for result, _ in outcomes]

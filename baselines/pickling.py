"""Pickle what holds a user's functions, so that it behaves the same in another process."""

import io
import pickle
import random
import warnings
from collections.abc import Callable
from typing import Any

import cloudpickle
import numpy as np
from deap import gp


class ByValue:
    """Pickles its content with lambdas and all, whichever pickler is asked, and loads as that content."""

    def __init__(self, content: Any) -> None:
        self._content = content

    def __reduce__(self) -> tuple:
        with io.BytesIO() as file:
            _Pickler(file).dump(self._content)
            return pickle.loads, (file.getvalue(),)


class HoldsFunctions:
    def __getstate__(self) -> ByValue:
        return ByValue(vars(self))


def _global_generator(index: int) -> Any:
    return (random.random, np.random.random)[index].__self__  # type: ignore[attr-defined]


def _ephemeral(name: str, draw: Callable[[], Any], returns: type) -> type:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Ephemeral .* cannot be pickled")
        return gp.MetaEphemeral(name, draw, returns)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, gp.MetaEphemeral):
            return _ephemeral, (value.name, value.func, value.ret)
        # ``partial(random.uniform, 0, 1)`` would take along a copy of the generator, which no seed reaches.
        for index in range(2):
            if value is _global_generator(index):
                return _global_generator, (index,)
        return super().reducer_override(value)

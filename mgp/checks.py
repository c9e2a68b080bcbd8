"""Checks of settings, whose errors name the setting."""

import math
from collections.abc import Collection
from numbers import Integral
from typing import Any


def check_number(name: str, value: Any, kind: type, least: float, most: float = math.inf) -> None:
    """Refuse a value that is not a finite number of this kind, `Integral` or `Real`, from `least` to `most`."""
    number: Any = value
    if isinstance(value, bool) or not isinstance(value, kind) or not least <= number <= most or number == math.inf:
        noun = "a whole number" if kind is Integral else "a number"
        span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise ValueError(f"{name} must be {noun} {span}, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_jobs(n_jobs: Any) -> None:
    if isinstance(n_jobs, bool) or not isinstance(n_jobs, Integral) or (int(n_jobs) < 1 and n_jobs != -1):
        raise ValueError(f"n_jobs must be a number of workers, or -1 for every CPU, not {n_jobs!r}")

"""Round numbers: those that a person writes in a few symbols, such as 3, 0.25, 2/3, 1/60 and 2π."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from mgp.program.expression import significant

_ARITHMETIC_ERROR = 1e-13  # Relative


class Ratio(NamedTuple):
    """``above * π ** pi_power / below``"""

    above: float
    below: float = 1.0
    pi_power: int = 0

    @property
    def value(self) -> float:
        return self.above * math.pi**self.pi_power / self.below


def nearest_round(value: float) -> Iterator[tuple[float, Ratio]]:
    """Yield the nearest number of each round family, roundest first, with the gap between the family's members."""
    size = abs(value)
    if not 1e-290 < size < 1e290:
        return
    if size < 16:
        yield 1.0, Ratio(round(value))
        yield 0.5, Ratio(round(2 * value) / 2)
    if size < 100:
        yield math.pi, Ratio(round(value / math.pi), 1, 1)
    if size < 16:
        yield math.pi / 2, Ratio(round(2 * value / math.pi), 2, 1)
        yield 1 / 3, Ratio(round(3 * value), 3)
    for digits in (1, 2, 3):
        yield _last_place(size, digits), Ratio(significant(value, digits))
        if size < 1:
            yield _last_place(1 / size, digits) * size**2, Ratio(math.copysign(1, value), significant(1 / size, digits))
    # The rest are many, so they take more evidence than their own gaps would ask.
    if 1e-3 < size < 300:
        for below in (1, 2, 3, 4, 6, 8, 12, 16, 32, 180):
            for pi_power in (1, -1, 0, 2, -2):
                above = round(value * below / math.pi**pi_power)
                if 0 < abs(above) <= 8 and math.gcd(above, below) == 1:
                    yield size / 500, Ratio(above, below, pi_power)


def round_origin(low: float, span: float) -> float:
    """Return a round number to count from: zero, or one just below an input that varies little for its size."""
    step = _last_place(span, 1)
    return step * math.floor(low / step) if abs(low) > span else 0.0


def _last_place(size: float, digits: int) -> float:
    return 10.0 ** (math.floor(math.log10(size)) + 1 - digits)


@lru_cache(maxsize=10_000)
def as_ratio(value: float, tolerance: float = _ARITHMETIC_ERROR) -> Ratio | None:
    """Return the round number that a value is, within a relative tolerance. A plain decimal comes before a ratio."""
    found = [ratio for _, ratio in nearest_round(value) if abs(ratio.value - value) <= tolerance * abs(value)]
    return min(found, key=lambda ratio: ratio[1:] != (1, 0), default=None)


def snapped(value: float) -> float:
    """Undo the error that arithmetic has left in a round number."""
    return ratio.value if (ratio := as_ratio(value)) else value


def is_round(value: float) -> bool:
    return not value or not math.isfinite(value) or bool(as_ratio(value))


def as_shown(value: float, digits: int) -> float:
    """Return the number that is printed for a value, since a round one is written exactly."""
    return value if is_round(value) else significant(value, digits)

"""A random generator that costs nothing to seed."""

from random import Random
from typing import Any

_MULTIPLIER, _MASK = 0xDA942042E4DD58B5, 2**128 - 1  # Steele and Vigna (2022)


class Lehmer(Random):
    """Lehmer's generator with 128 bits of state, which must be seeded with random bits.

    Seeding a Mersenne Twister takes a tenth as long as a compiled evaluation, whose steps draw only a seed or two.
    """

    def seed(self, a: Any = None, version: int = 2) -> None:
        self._state = (a or 0) << 64 | _MULTIPLIER

    def getrandbits(self, k: int) -> int:
        if k > 64:
            return self.getrandbits(k - 64) << 64 | self.getrandbits(64)
        self._state = state = self._state * _MULTIPLIER & _MASK
        return state >> (128 - k)

    def random(self) -> float:
        return self.getrandbits(53) * 2.0**-53

    def getstate(self) -> tuple[int]:
        return (self._state,)

    def setstate(self, state: tuple) -> None:
        (self._state,) = state

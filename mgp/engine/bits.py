"""Machine words as sets of 64 things."""

import numpy as np
from numpy import uint64

from mgp.engine.jit import refcount_free

WORD = 64


def pack(rows: np.ndarray) -> np.ndarray:
    """Turn each row of truth values into words, lowest bit first. The spare bits are 0."""
    count, length = rows.shape
    padded = np.zeros((count, length + -length % WORD), bool)
    padded[:, :length] = rows
    return np.packbits(padded, axis=1, bitorder="little").view(uint64)


@refcount_free
def count_bits(word: uint64) -> int:
    count = 0
    while word:  # LLVM makes one instruction of this loop.
        word &= word - uint64(1)
        count += 1
    return count


@refcount_free
def lowest_bit(word: uint64) -> int:
    """Return the place of the lowest bit that is set."""
    return count_bits(~word & (word - uint64(1)))

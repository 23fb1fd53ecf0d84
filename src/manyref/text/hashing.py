"""Hashes of 64 bits, and a table from them to ids, for the compiled kernels."""

import numpy as np
from numpy.typing import NDArray

from manyref.runtime.compiled import kernel
from manyref.stats.types import Hashes


@kernel
def mix(state: np.uint64, value: np.uint64) -> np.uint64:
    """Extend a hash by one value."""
    state = (state + np.uint64(0x9E3779B97F4A7C15)) * np.uint64(0xBF58476D1CE4E5B9)
    state = ((state ^ (state >> np.uint64(31))) + value) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(29))


@kernel
def hash_table(most: int) -> NDArray[np.int32]:
    """An empty table for `most` ids, by open addressing. A free slot holds -1."""
    size = 16
    while size < 2 * most:
        size *= 2
    return np.full(size, -1, dtype=np.int32)


@kernel
def slot_of(table: NDArray[np.int32], hashes: Hashes, wanted: np.uint64) -> int:
    """The slot of the id whose entry in `hashes` is `wanted`, or else the free slot for it."""
    slot = int(np.int64(wanted >> np.uint64(1))) & (len(table) - 1)
    while table[slot] >= 0 and hashes[table[slot]] != wanted:
        slot = (slot + 1) & (len(table) - 1)
    return slot

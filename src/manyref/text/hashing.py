"""Hashes of 64 bits, and ids for them, for the compiled kernels."""

import numpy as np

from manyref.runtime.compiled import kernel
from manyref.stats.types import Hashes, Ints

_FREE = 2**32 - 1


@kernel
def mix(state: np.uint64, value: np.uint64) -> np.uint64:
    """Extend a hash by one value."""
    state = (state + np.uint64(0x9E3779B97F4A7C15)) * np.uint64(0xBF58476D1CE4E5B9)
    state = ((state ^ (state >> np.uint64(31))) + value) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(29))


@kernel
def vocabulary(hashes: Hashes) -> tuple[Ints, Ints]:
    """An id for each hash, from 0, and the position of the first hash with each id."""
    size = 16
    while size < 3 * len(hashes):
        size *= 2
    table, mask = np.full(size, _FREE, dtype=np.uint32), np.uint64(size - 1)  # open addressing
    ids = np.empty(len(hashes), dtype=np.int64)
    positions, distinct = np.empty_like(ids), np.empty_like(hashes)
    known = np.uint32(0)
    for at in range(len(hashes)):
        # A free slot stands for the next id, which is given this hash. So one test finds either,
        # and there is no branch between new and known hashes to mispredict.
        wanted = hashes[at]
        distinct[known], positions[known], slot = wanted, at, wanted & mask
        while distinct[min(table[slot], known)] != wanted:
            slot = (slot + np.uint64(1)) & mask
        found = min(table[slot], known)
        ids[at], table[slot] = found, found
        known = max(known, np.uint32(found + np.uint32(1)))
    return ids, positions[:known]

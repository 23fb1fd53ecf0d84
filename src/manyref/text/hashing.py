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
def first_places(hashes: Hashes) -> Ints:
    """For each hash, the position at which it first occurs. That can serve as its id."""
    size = 16
    while size < 3 * len(hashes):
        size *= 2
    table, mask = np.full(size, _FREE, dtype=np.uint32), np.uint64(size - 1)  # open addressing
    places = np.empty(len(hashes), dtype=np.int64)
    for at in range(len(hashes)):
        # A free slot stands for this very position. So one test finds a known hash or a free slot,
        # and there is no branch between the two to mispredict.
        wanted, here = hashes[at], np.uint32(at)
        slot = wanted & mask
        while hashes[min(table[slot], here)] != wanted:
            slot = (slot + np.uint64(1)) & mask
        places[at] = table[slot] = min(table[slot], here)
    return places


@kernel
def vocabulary(hashes: Hashes) -> tuple[Ints, Ints]:
    """An id for each hash, from 0 without gaps, and the position of the first hash with each id."""
    ids, positions, known = first_places(hashes), np.empty(len(hashes), dtype=np.int64), 0
    for at in range(len(ids)):
        first, positions[np.uint64(known)] = ids[at], at
        ids[at] = known
        ids[at] = ids[np.uint64(first)]
        known += 1 if first == at else 0
    return ids, positions[:known]

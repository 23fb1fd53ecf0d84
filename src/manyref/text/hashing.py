"""Hashing tokens and texts to 64 bits, and giving equal hashes the same id."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from manyref.runtime.compiled import kernel
from manyref.stats.types import Hashes, Ints
from manyref.text.arrays import code_points, offsets_of

WORD = 8  # the number of bytes that are hashed at a time
PADDING = 3 * WORD  # the spare bytes that `hash_spans` needs after its last span

# Row n holds the two masks that keep the first n bytes of two words.
_MASKS = np.tril(np.full((2 * WORD + 1, 2 * WORD), 255, dtype=np.uint8), -1).view(np.uint64)
_SPREAD = np.uint64(0xF1357AEA2E62A9C5)
_FREE = 2**32 - 1  # an empty slot of a hash table


def hash_texts(texts: list[str], lengths: Ints) -> Hashes:
    """A hash of each text, given the texts' lengths. Only the hashes of one call are comparable.

    Python's own hash is several times slower, and keeps the other threads waiting.
    """
    points = code_points("".join([*texts, " " * PADDING]))
    offsets = offsets_of(lengths * points.itemsize)
    return hash_spans(points.view(np.uint8), offsets[:-1], offsets[1:])


@kernel
def hash_spans(content: NDArray[np.uint8], starts: NDArray[Any], ends: NDArray[Any]) -> Hashes:
    """A hash of the bytes from each start to before its end."""
    words = content[: len(content) // WORD * WORD].view(np.uint64)
    word_at = as_strided(words, (words.nbytes - WORD + 1,), (1,))  # a word can start at any byte
    hashes = np.empty(len(starts), dtype=np.uint64)
    for span in range(len(hashes)):
        at, end = np.uint64(starts[span]), np.uint64(ends[span])
        state = end - at
        while end - at > np.uint64(2 * WORD):
            state, at = state + mix(word_at[at], end - at), at + np.uint64(WORD)
        # The last two words are always read, so that nearly every token takes the same path.
        state += (word_at[at + np.uint64(WORD)] & _MASKS[end - at, 1]) * _SPREAD
        hashes[span] = mix(state, word_at[at] & _MASKS[end - at, 0])
    return hashes


@kernel
def mix(state: np.uint64, value: np.uint64) -> np.uint64:
    """Combine a hash with one more value."""
    state = (state + np.uint64(0x9E3779B97F4A7C15)) * np.uint64(0xBF58476D1CE4E5B9)
    state = ((state ^ (state >> np.uint64(31))) + value) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(29))


@kernel
def first_places(hashes: Hashes) -> Ints:
    """For each hash, the position at which it first occurs. That position can serve as its id."""
    size = 16
    while size < 3 * len(hashes):
        size *= 2
    table, mask = np.full(size, _FREE, dtype=np.uint32), np.uint64(size - 1)  # open addressing
    places = np.empty(len(hashes), dtype=np.int64)
    for at in range(len(hashes)):
        # Taking the minimum makes a free slot point to the current position, whose hash matches.
        # One test then finds a known hash or a free slot, with no branch to mispredict.
        wanted, here = hashes[at], np.uint32(at)
        slot = wanted & mask
        while hashes[min(table[slot], here)] != wanted:
            slot = (slot + np.uint64(1)) & mask
        places[at] = table[slot] = min(table[slot], here)
    return places


@kernel
def vocabulary(hashes: Hashes) -> tuple[Ints, Ints]:
    """Number the distinct hashes from 0. Return each hash's number, and each number's first position."""
    ids, positions, known = first_places(hashes), np.empty(len(hashes), dtype=np.int64), 0
    for at in range(len(ids)):
        first, positions[np.uint64(known)] = ids[at], at
        ids[at] = known  # a new hash reads this back in the next line, which spares a branch
        ids[at] = ids[np.uint64(first)]
        known += 1 if first == at else 0
    return ids, positions[:known]

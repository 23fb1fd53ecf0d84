"""ROUGE's tokens in plain ASCII, found eight characters at a time.

This gives what the general tokeniser gives for lower-cased runs of letters and digits, in about
half the time.
"""

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from manyref.runtime.compiled import kernel
from manyref.stats.types import Ints
from manyref.text.hashing import PADDING

_LOWER_CASE = 0x20  # this bit is set in every lower-case letter, and in every digit
_LOWEST_BITS = np.uint64(0x0101010101010101)  # of each of eight bytes
_GATHER = np.uint64(0x0102040810204080)  # multiplying by this moves those bits into the top byte

# For each value of a byte: how many of its bits are set, and their positions, followed by filler.
_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_SET_COUNTS = _BITS.sum(axis=1, dtype=np.int64)
_SET_POSITIONS = np.argsort(1 - _BITS, axis=1, kind="stable").astype(np.uint32)


@kernel
def split_ascii_words(
    points: NDArray[np.uint8], lengths: Ints
) -> tuple[Ints, NDArray[np.uint8], NDArray[np.uint32], NDArray[np.uint32]]:
    """The `offsets`, `spelling`, `starts` and `ends` of the tokens of some texts, given end to end."""
    spelling = np.empty(len(points) + PADDING, dtype=np.uint8)
    for at in range(len(points)):
        lowered = points[at] | _LOWER_CASE
        is_letter = (lowered >= ord("a")) & (lowered <= ord("z"))
        is_digit = (points[at] >= ord("0")) & (points[at] <= ord("9"))
        spelling[at] = lowered if is_letter | is_digit else 0
    eight_at = as_strided(spelling[:8].view(np.uint64), (len(spelling) - 7,), (1,))

    edges = np.empty(len(points) + len(lengths) + 8, dtype=np.uint32)  # starts and ends in turn
    offsets, count, end = np.zeros(len(lengths) + 1, dtype=np.int64), 0, 0
    for text, length in enumerate(lengths):
        start, end, before = end, end + length, 0
        for at in range(start, end + 1, 8):
            # `inside` has a bit for each of the next eight characters that is in a word of this text.
            flags = eight_at[np.uint64(at)] // np.uint64(_LOWER_CASE) & _LOWEST_BITS
            inside = int(np.int64(flags * _GATHER >> np.uint64(56)))
            inside &= (1 << min(end - at, 8)) - 1
            changes, before = (inside ^ (inside << 1 | before)) & 255, inside >> 7
            for n in range(8):
                edges[np.uint64(count + n)] = at + _SET_POSITIONS[changes, n]
            count += _SET_COUNTS[changes]
        offsets[text + 1] = count // 2
    return offsets, spelling, edges[:count:2], edges[1:count:2]

"""ROUGE's overlap between two texts: their shared items, or their longest common subsequence.

Each output's items go into a small hash table, in which its references' items are looked up. That
table stays in the processor's fastest cache, which one for a whole chunk would not.
"""

import numpy as np

from manyref.runtime.compiled import kernel
from manyref.stats.types import Counts, Hashes, Ints
from manyref.text.lcs import Span, lcs_length

_SLOTS_PER_ITEM = 16  # few items then miss their first slot, so few branches are mispredicted
_SLOT_BITS = np.uint64(32)  # a hash's bits above these choose its slot
_ONE = np.uint64(1)  # unsigned indices spare numba's check for negative ones


@kernel
def overlaps(items: Hashes, offsets: Ints, rows: Ints, columns: Ints, in_order: bool) -> Counts:
    """The overlap of each text in `rows`, (examples, n), with each in `columns`, (examples, m).

    Text t has the `items` from `offsets[t]` to before `offsets[t + 1]`. The result is
    (examples, n, m). With `in_order`, the shared items must come in the same order in both texts.
    """
    longest, size = 0, 1024
    for text in range(len(offsets) - 1):
        longest = max(longest, offsets[text + 1] - offsets[text])
    while size < _SLOTS_PER_ITEM * longest:
        size *= 2
    # An item's id is its first position in the row's text, from 1. The id 0 marks a free slot.
    table, slot_mask = np.zeros(size, dtype=np.uint32), np.uint64(size - 1)
    keys, slots = np.empty(longest + 1, dtype=np.uint64), np.empty(longest, dtype=np.uint64)
    # The row's ids come first, and then those that a column shares.
    ids = np.empty(2 * longest + 1, dtype=np.int64)
    spare = np.zeros(longest + 1, dtype=np.int64)
    masks, carries = np.zeros(longest + 1, dtype=np.uint64), np.empty(longest, dtype=np.uint64)
    no_table = np.empty(0, dtype=np.uint64)
    found = np.empty((*rows.shape, columns.shape[1]), dtype=np.int32)
    for example, row in np.ndindex(rows.shape):
        start = np.uint64(offsets[rows[example, row]])
        length = np.uint64(offsets[rows[example, row] + 1]) - start
        for at in range(length):
            item, new = items[start + at], np.uint32(at + _ONE)
            keys[0] = keys[new] = item  # so a free slot matches too, and ends the search
            slot = item >> _SLOT_BITS & slot_mask
            while keys[table[slot]] != item:
                slot = (slot + _ONE) & slot_mask
            ids[at] = table[slot] = table[slot] or new
            slots[at] = slot
        for column in range(columns.shape[1]):
            text, end = columns[example, column], length
            for at in range(np.uint64(offsets[text]), np.uint64(offsets[text + 1])):
                keys[0] = item = items[at]
                slot = item >> _SLOT_BITS & slot_mask
                while keys[table[slot]] != item:
                    slot = (slot + _ONE) & slot_mask
                ids[end] = table[slot]
                end += np.uint64(min(table[slot], 1))  # an item that the row lacks is dropped
            middle = int(np.int64(length))
            a, b = (0, middle), (middle, int(np.int64(end)))
            if in_order:
                found[example, row, column] = lcs_length(ids, a, b, masks, carries, no_table)
            else:
                found[example, row, column] = _clipped_matches(ids, a, b, spare)
        for at in range(length):
            table[slots[at]] = 0
    return found


@kernel
def _clipped_matches(ids: Ints, a: Span, b: Span, spare: Ints) -> int:
    """How many items two spans of `ids` share. `spare` holds zeros, and is left so."""
    for at in range(np.uint64(b[0]), np.uint64(b[1])):
        spare[np.uint64(ids[at])] += 1
    matches = 0
    for at in range(np.uint64(a[0]), np.uint64(a[1])):
        item = np.uint64(ids[at])
        matches += min(spare[item], 1)
        spare[item] = max(spare[item] - 1, 0)
    for at in range(np.uint64(b[0]), np.uint64(b[1])):
        spare[np.uint64(ids[at])] = 0
    return matches

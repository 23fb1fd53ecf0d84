"""Finding equal rows by their keys, with array operations in place of a dict per question.

A key is a 64-bit hash of a value. Two different values with one key would count as equal; among
ten million values, that has a chance of a few in a million. Any array of integers can serve as keys.
"""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyref.stats.types import Hashes, Ints
from manyref.text.arrays import offsets_of

Keys = NDArray[np.integer[Any]]

NO_MATCH = -1  # stands in place of a position
_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # its multiples lie evenly among the 64-bit numbers


def key_of(value: Hashable) -> np.uint64:
    """The key of one value. Another process would give it another key."""
    return np.uint64(hash(value) % 2**64)


NOTHING = key_of(None)


def keys_of(values: Iterable[Any], count: int) -> Hashes:
    """The keys of `count` values."""
    return np.fromiter(map(hash, values), np.int64, count).view(np.uint64)


def combined(first: Keys, *others: Keys) -> Hashes:
    """Combine several keys per row into one, which two rows share only if they share them all."""
    keys = first.astype(np.uint64)
    for other in others:
        keys ^= keys >> np.uint64(32)
        keys *= _SPREAD
        keys += other.astype(np.uint64, copy=False)
    return keys


def or_unique(keys: Hashes) -> Hashes:
    """The keys, with a key that no other row has in place of each NOTHING."""
    is_missing = keys == NOTHING
    return (
        np.where(is_missing, np.arange(len(keys), dtype=np.uint64), keys)
        if is_missing.any()
        else keys
    )


def count_distinct(keys: Keys) -> int:
    """The number of different keys."""
    ordered = np.sort(keys)
    return len(keys) - int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def determines(keys: Keys, values: Keys) -> bool:
    """Whether rows with equal keys always have equal values."""
    return count_distinct(keys) == count_distinct(combined(keys, values))


def have_same_values(one: Keys, other: Keys) -> bool:
    """Whether every key of each array is in the other."""
    together = count_distinct(np.concatenate([one, other]))
    return count_distinct(one) == together == count_distinct(other)


class Numbering(NamedTuple):
    """A number for each different key, and the row in which that key first appears."""

    numbers: Ints  # (rows,) the number of each row's key
    firsts: Ints  # (different keys,) the first row that has each


def numbered(keys: Keys) -> Numbering:
    """Number the different keys from 0, in the order of their first rows."""
    if count_distinct(keys) == len(keys):
        rows = np.arange(len(keys))
        return Numbering(rows, rows)
    # Neighbours are often equal, so only the first row of each run is sorted.
    starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
    _, firsts, numbers = np.unique(keys[starts], return_index=True, return_inverse=True)
    order = firsts.argsort()
    numbers = np.repeat(order.argsort()[numbers], np.diff(starts, append=len(keys)))
    return Numbering(numbers, starts[firsts[order]])


def distinct(keys: Hashes) -> Hashes:
    """The different keys, in the order of their first rows."""
    return keys[numbered(keys).firsts]


def in_turn(numbers: Ints) -> tuple[Ints, Ints]:
    """The positions of the rows, sorted by their numbers, and the offset at which each number starts."""
    return numbers.argsort(kind="stable"), offsets_of(np.bincount(numbers))


def groups(keys: Keys) -> list[Ints]:
    """The positions of each key's rows, with the keys in the order of their first rows."""
    order, offsets = in_turn(numbered(keys).numbers)
    return np.split(order, offsets[1:-1]) if len(keys) else []


def ranks(keys: Keys) -> Ints:
    """For each row, the number of earlier rows that have its key."""
    found = np.zeros(len(keys), dtype=np.int64)
    if count_distinct(keys) < len(keys):
        order, offsets = in_turn(numbered(keys).numbers)
        found[order] = np.arange(len(keys)) - np.repeat(offsets[:-1], np.diff(offsets))
    return found


def matches(keys: Keys, among: Keys) -> Ints:
    """For each of `keys`, a position in `among` that holds the same key, or NO_MATCH."""
    if np.array_equal(keys, among):
        return np.arange(len(keys))
    if not len(among):
        return np.full(len(keys), NO_MATCH)
    order = among.argsort()
    places = order[np.searchsorted(among[order], keys).clip(max=len(among) - 1)]
    return np.where(among[places] == keys, places, NO_MATCH)

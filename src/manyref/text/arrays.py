"""Texts and ragged lists as arrays, for the compiled kernels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyref.stats.types import Ints


class Ragged(NamedTuple):
    """Lists of different lengths, end to end: list i is `items[offsets[i]:offsets[i + 1]]`."""

    items: Ints
    offsets: Ints

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> "Ragged":
        """Pack Python lists into the two arrays."""
        items = np.array([item for items in lists for item in items], dtype=np.int64)
        return cls(items, offsets_of([len(items) for items in lists]))


def offsets_of(lengths: Sequence[int] | NDArray[Any]) -> Ints:
    """The position at which each of some consecutive lists starts, and then their total length."""
    offsets = np.zeros(len(lengths) + 1, dtype=np.int64)
    offsets[1:] = lengths
    return np.add.accumulate(offsets, out=offsets)


def lengths_of(offsets: Ints) -> Ints:
    """The length of each list, from the lists' offsets. On few, this is quicker than `np.diff`."""
    return offsets[1:] - offsets[:-1]


def code_points(text: str) -> NDArray[Any]:
    """A text's characters as numbers, which take one byte each if the text is ASCII."""
    if text.isascii():
        return np.frombuffer(text.encode(), np.uint8)
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)

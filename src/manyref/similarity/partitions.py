"""Counting n-grams over a whole run, in parts that fit in memory."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from manyref.data.series import Series
from manyref.data.shelf import Shelf
from manyref.stats.types import Counts, Ints
from manyref.text.arrays import offsets_of

Entries = tuple[NDArray[Any], ...]  # the hashes of some n-grams, and other arrays of that length

_AT_ONCE = 1 << 21  # n-grams
_MOST_PARTS = 256  # every block leaves a piece in every part, and each piece takes some memory


def blocks_of(sizes: Ints | Counts) -> list[slice]:
    """Cut some rows into blocks that fit in memory, given about how many n-grams each row has."""
    before = offsets_of(sizes)
    cuts = np.searchsorted(before, range(0, before[-1], _AT_ONCE))
    return [slice(*ends) for ends in pairwise(sorted({0, *cuts.tolist(), len(sizes)}))]


def by_hash(blocks: Iterable[Entries], total: int) -> Iterator[Entries]:
    """Regroup about `total` entries into parts, so that all those with one hash are in one part.

    Each part has higher hashes than the one before. Several parts wait in a temporary file.
    """
    count = min(math.ceil(max(total, 1) / _AT_ONCE), _MOST_PARTS)
    shelf = Shelf(room=np.inf if count == 1 else 0)
    parts: list[list[Series[Entries]]] = [[] for _ in range(count)]
    for block in blocks:
        # The low bits of a hash choose its slot in a hash table, so the high ones choose its part.
        part_of = ((block[0] >> 48) * count >> 16).astype(np.uint8)
        ends = np.bincount(part_of, minlength=count).cumsum()[:-1]
        for part, own in zip(parts, np.split(part_of.argsort(kind="stable"), ends), strict=True):
            part.append(shelf.keep([tuple(array[own] for array in block)]))
    for part in parts:
        yield tuple(map(np.concatenate, zip(*Series.joined(part), strict=True)))

"""Counting the n-grams of texts, and of sets of texts."""

from typing import NamedTuple

import numpy as np

from manyref.runtime.compiled import kernel
from manyref.stats.types import Counts, Hashes, Ints
from manyref.text.arrays import Ragged
from manyref.text.hashing import mix, vocabulary

_ONE = np.uint64(1)  # unsigned indices spare numba's check for negative ones


class Ngrams(NamedTuple):
    """Each text's distinct n-grams and their counts, for a range of orders (n-gram lengths).

    For the k-th order, text t has the entries `offsets[k, t]:offsets[k, t + 1]` of `ids` and
    `counts`, and `totals[t, k]` n-grams in all. Ids hold within one chunk, and `hashes[id]` in all.
    """

    ids: Counts
    counts: Counts
    offsets: Ints
    totals: Ints
    hashes: Hashes


def count_ngrams(tokens: Hashes, offsets: Ints, lowest: int, highest: int) -> Ngrams:
    """Count each text's n-grams of every order from `lowest` to `highest`.

    Text t has the tokens from `offsets[t]` to before `offsets[t + 1]`.
    """
    return Ngrams(*_count(tokens, offsets, lowest, highest))


def pool(grams: Ngrams, sets: Ragged, repeats: Ints) -> tuple[Ragged, Ints]:
    """Merge the n-grams of each set of texts, for the lowest order that was counted.

    `repeats` says how often each member of a set occurs. Return each set's distinct n-grams, and
    how often each of them occurs in the set.
    """
    size = len(grams.hashes)
    ids, offsets, counts = _pool(grams.ids, grams.counts, grams.offsets[0], size, *sets, repeats)
    return Ragged(ids, offsets), counts


@kernel
def bigrams(words: Hashes, offsets: Ints) -> tuple[Hashes, Ints]:
    """Turn the hashes and offsets of some texts' words into those of their neighbouring pairs."""
    hashes, ends, count = np.empty_like(words), np.zeros_like(offsets), np.uint64(0)
    for text in range(len(offsets) - 1):
        for at in range(np.uint64(offsets[text] + 1), np.uint64(offsets[text + 1])):
            hashes[count] = words[at - _ONE] * np.uint64(3) + words[at]  # both are mixed already
            count += _ONE
        ends[text + 1] = count
    return hashes[:count], ends


@kernel
def _count(
    tokens: Hashes, bounds: Ints, lowest: int, highest: int
) -> tuple[Counts, Counts, Ints, Ints, Hashes]:
    orders = highest - lowest + 1
    room = len(tokens) * orders
    ids, counts = np.empty(room, dtype=np.int32), np.zeros(room, dtype=np.int32)
    hashes = np.empty(room, dtype=np.uint64)
    offsets = np.zeros((orders, len(bounds)), dtype=np.int64)
    totals = np.empty((len(bounds) - 1, orders), dtype=np.int64)
    rolling = tokens.copy()  # the hash of the n-gram that starts at each token
    entries = known = 0
    for order in range(1, highest + 1):
        if order > 1:
            later = tokens[order - 1 :]
            for at in range(len(later)):
                rolling[at] = mix(rolling[at], later[at])
        if order < lowest:
            continue
        grams, positions = vocabulary(rolling)  # those that run over a text's end are never used
        for gram, position in enumerate(positions):
            hashes[known + gram] = rolling[position]
        latest = np.full(len(positions), -1, dtype=np.int32)  # by n-gram: its most recent entry
        offsets[order - lowest, 0] = entries
        for text in range(len(bounds) - 1):
            first, total = entries, max(bounds[text + 1] - bounds[text] - order + 1, 0)
            for at in range(np.uint64(bounds[text]), np.uint64(bounds[text] + total)):
                gram = grams[at]
                entry = latest[np.uint64(gram)]
                entry = entry if entry >= first else entries
                ids[np.uint64(entry)], latest[np.uint64(gram)] = known + gram, entry
                counts[np.uint64(entry)] += 1
                entries = max(entries, entry + 1)
            totals[text, order - lowest], offsets[order - lowest, text + 1] = total, entries
        known += len(positions)
    return ids[:entries], counts[:entries], offsets, totals, hashes[:known]


@kernel
def _pool(
    ids: Counts, counts: Counts, offsets: Ints, size: int, texts: Ints, bounds: Ints, repeats: Ints
) -> tuple[Ints, Ints, Ints]:
    room = 0
    for text in texts:
        room += offsets[text + 1] - offsets[text]
    pooled, totals = np.empty(room, dtype=np.int64), np.zeros(room, dtype=np.int64)
    starts = np.zeros(len(bounds), dtype=np.int64)
    latest = np.full(size, -1, dtype=np.int64)
    used = 0
    for group in range(len(bounds) - 1):
        for member in range(bounds[group], bounds[group + 1]):
            for entry in range(offsets[texts[member]], offsets[texts[member] + 1]):
                gram = ids[entry]
                if latest[gram] < starts[group]:
                    pooled[used], latest[gram] = gram, used
                    used += 1
                totals[latest[gram]] += counts[entry] * repeats[member]
        starts[group + 1] = used
    return pooled[:used], starts, totals[:used]

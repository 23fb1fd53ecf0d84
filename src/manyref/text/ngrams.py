"""Counting n-grams, and the n-grams that two texts share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyref.runtime.compiled import kernel
from manyref.stats.types import Hashes, Ints
from manyref.text.arrays import Ragged
from manyref.text.hashing import first_places, mix, vocabulary
from manyref.text.tokens import Tokens

Counts = NDArray[np.int32]
_ONE = np.uint64(1)  # unsigned indices spare numba's check for negative ones


class Ngrams(NamedTuple):
    """Each text's distinct n-grams, for a range of orders.

    For the k-th order, text t has the entries `offsets[k, t]:offsets[k, t + 1]` of `ids` and
    `counts`, and `totals[t, k]` n-grams in all. `hashes[id]` names an n-gram across chunks.
    """

    ids: Counts
    counts: Counts
    offsets: Ints
    totals: Ints
    hashes: Hashes


def count_ngrams(tokens: Tokens, lowest: int, highest: int) -> Ngrams:
    """Count the n-grams of every order from `lowest` to `highest`."""
    return Ngrams(*_count(tokens.hashes, tokens.offsets, lowest, highest))


def shared_ngrams(grams: Ngrams, left: Ints, right: Ints) -> Counts:
    """Clipped matches of each pair, shaped (pairs, orders). Fastest when `left` runs in blocks."""
    return _shared(grams.ids, grams.counts, grams.offsets, len(grams.hashes), left, right)


def shared_with_any(grams: Ngrams, rows: Ints, columns: Ints, repeats: Ints | None) -> Counts:
    """Matches of each row's text with all its group's columns, clipped as in multi-reference BLEU.

    `rows` is (groups, n), `columns` is (groups, m) and the result (groups, n, orders). With
    `repeats`, the columns are the rows, and a text that occurs once is not matched with itself.
    """
    alone = np.zeros(rows.shape, dtype=np.bool_) if repeats is None else repeats == 1
    size = len(grams.hashes)
    return _shared_with_any(grams.ids, grams.counts, grams.offsets, size, rows, columns, alone)


def pool(grams: Ngrams, sets: Ragged, repeats: Ints) -> tuple[Ragged, Ints]:
    """Each set's distinct n-grams of the lowest order counted, and how often each occurs."""
    ids, offsets, counts = _pool(
        grams.ids, grams.counts, grams.offsets[0], len(grams.hashes), *sets, repeats
    )
    return Ragged(ids, offsets), counts


def bigrams(words: Ragged) -> Ragged:
    """From each text's word ids, an id for each of its pairs of neighbouring words."""
    return Ragged(*_bigrams(*words))


@kernel
def _bigrams(ids: Ints, offsets: Ints) -> tuple[Ints, Ints]:
    hashes, ends, count = np.empty(len(ids), dtype=np.uint64), np.zeros_like(offsets), np.uint64(0)
    for text in range(len(offsets) - 1):
        for at in range(np.uint64(offsets[text] + 1), np.uint64(offsets[text + 1])):
            hashes[count] = mix(np.uint64(ids[at - _ONE]), np.uint64(ids[at]))
            count += _ONE
        ends[text + 1] = count
    return first_places(hashes[:count]), ends


@kernel
def shared_items(ids: Ints, offsets: Ints, left: Ints, right: Ints) -> Ints:
    """Clipped matches of each pair of lists, whose ids lie below `len(ids)`.

    Where only one order is wanted, this is quicker than counting first. The counts of each list
    rise from a floor that lies above all earlier counts, so nothing has to be cleared.
    """
    held, used = np.zeros(len(ids), dtype=np.int64), np.zeros(len(ids), dtype=np.int64)
    matches, held_floor, used_floor = np.empty(len(left), dtype=np.int64), 0, 0
    for pair in range(len(left)):
        a, b = left[pair], right[pair]
        if pair == 0 or left[pair - 1] != a:
            held_floor += len(ids)
            for at in range(np.uint64(offsets[a]), np.uint64(offsets[a + 1])):
                item = np.uint64(ids[at])
                held[item] = max(held[item], held_floor) + 1
        total, used_floor = 0, used_floor + len(ids)
        for at in range(np.uint64(offsets[b]), np.uint64(offsets[b + 1])):
            item = np.uint64(ids[at])
            used[item] = count = max(used[item], used_floor) + 1
            total += 1 if count - used_floor <= held[item] - held_floor else 0
        matches[pair] = total
    return matches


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
def _shared(
    ids: Counts, counts: Counts, offsets: Ints, size: int, left: Ints, right: Ints
) -> Counts:
    orders = len(offsets)
    matches = np.zeros((len(left), orders), dtype=np.int32)
    held = np.zeros(size, dtype=np.int32)  # the left text's count of each n-gram
    for pair in range(len(left)):
        a, b = left[pair], right[pair]
        if pair == 0 or left[pair - 1] != a:
            for k in range(orders):
                for entry in range(offsets[k, a], offsets[k, a + 1]):
                    held[ids[entry]] = counts[entry]
        for k in range(orders):
            total = 0
            # Unsigned indices spare the check for negative ones, and let the loop vectorise.
            for entry in range(offsets[k, b], offsets[k, b + 1]):
                total += min(held[np.uint32(ids[np.uint64(entry)])], counts[np.uint64(entry)])
            if total == 0:  # then no longer n-gram matches either
                break
            matches[pair, k] = total
        if pair + 1 == len(left) or left[pair + 1] != a:
            for k in range(orders):
                for entry in range(offsets[k, a], offsets[k, a + 1]):
                    held[ids[entry]] = 0
    return matches


@kernel
def _shared_with_any(
    ids: Counts,
    counts: Counts,
    offsets: Ints,
    size: int,
    rows: Ints,
    columns: Ints,
    alone: NDArray[np.bool_],
) -> Counts:
    matches = np.zeros((rows.shape[0], rows.shape[1], len(offsets)), dtype=np.int32)
    top = np.zeros((size, 2), dtype=np.int32)  # each n-gram's two highest counts in a column
    for group in range(len(rows)):
        for k in range(len(offsets)):
            for text in columns[group]:
                for entry in range(offsets[k, text], offsets[k, text + 1]):
                    gram = ids[entry]
                    top[gram, 1] = max(top[gram, 1], min(top[gram, 0], counts[entry]))
                    top[gram, 0] = max(top[gram, 0], counts[entry])
            for row, text in enumerate(rows[group]):
                for entry in range(offsets[k, text], offsets[k, text + 1]):
                    own = alone[group, row] and counts[entry] == top[ids[entry], 0]
                    matches[group, row, k] += min(counts[entry], top[ids[entry], 1 if own else 0])
            for text in columns[group]:
                for entry in range(offsets[k, text], offsets[k, text + 1]):
                    top[ids[entry], 0] = top[ids[entry], 1] = 0
    return matches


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

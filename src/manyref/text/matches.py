"""Counting the n-grams that texts share. An n-gram counts as often as both texts have it.

Every function here takes two arrays of text ids, and matches each text in `rows`, (examples, n),
with the texts of the same example in `columns`, (examples, m).
"""

import numpy as np

from manyref.runtime.compiled import kernel
from manyref.stats.types import Bools, Counts, Ints
from manyref.text.ngrams import Ngrams

_FEWEST_INDEXED = 24  # with so many rows and so many columns, an index repays its cost
_COMMON = 32  # an n-gram is common if more than one column in so many holds it
_NONE = -1  # in place of a position


def is_large(rows: Ints, columns: Ints) -> bool:
    """Whether each example has so many texts that looking at them two by two would be slow."""
    return bool(rows.shape[1] >= _FEWEST_INDEXED and columns.shape[1] >= _FEWEST_INDEXED)


def shared_ngrams(grams: Ngrams, rows: Ints, columns: Ints) -> Counts:
    """The matches of each row with each column, (examples, n, orders, m)."""
    count = _shared_by_index if is_large(rows, columns) else _shared_in_pairs
    return count(grams.ids, grams.counts, grams.offsets, len(grams.hashes), rows, columns)


def shared_with_any(grams: Ngrams, rows: Ints, columns: Ints, alone: Bools) -> Counts:
    """The matches of each row with all its columns at once, as in BLEU: (examples, n, orders).

    A row that is marked in `alone`, (examples, n), is one of the columns, and skips itself.
    """
    if columns.shape[1] == 1 and not alone.any():  # the usual single reference has a quicker way
        return shared_ngrams(grams, rows, columns)[..., 0]
    size = len(grams.hashes)
    return _shared_with_any(grams.ids, grams.counts, grams.offsets, size, rows, columns, alone)


@kernel
def _shared_in_pairs(
    ids: Counts, counts: Counts, offsets: Ints, size: int, rows: Ints, columns: Ints
) -> Counts:
    orders = len(offsets)
    matches = np.zeros((*rows.shape, orders, columns.shape[1]), dtype=np.int32)
    held = np.zeros(size, dtype=np.int32)  # the row's count of each n-gram
    for example, row in np.ndindex(rows.shape):
        a = rows[example, row]
        for k in range(orders):
            for entry in range(offsets[k, a], offsets[k, a + 1]):
                held[ids[entry]] = counts[entry]
        for column in range(columns.shape[1]):
            b = columns[example, column]
            for k in range(orders):
                total = 0
                # Unsigned indices spare the check for negative ones, and let the loop vectorise.
                for entry in range(offsets[k, b], offsets[k, b + 1]):
                    total += min(held[np.uint32(ids[np.uint64(entry)])], counts[np.uint64(entry)])
                if total == 0:  # then no longer n-gram matches either
                    break
                matches[example, row, k, column] = total
        for k in range(orders):
            for entry in range(offsets[k, a], offsets[k, a + 1]):
                held[ids[entry]] = 0
    return matches


@kernel
def _shared_by_index(
    ids: Counts, counts: Counts, offsets: Ints, size: int, rows: Ints, columns: Ints
) -> Counts:
    """List the columns that hold each n-gram, so that a row visits only those that it matches.

    A common n-gram's list is spread out into one count per column, which is added as a vector.
    """
    width = columns.shape[1]
    matches = np.zeros((*rows.shape, len(offsets), width), dtype=np.int32)
    # By n-gram: its last link, its number of links, and its place in `spread`.
    last, holders = np.full(size, _NONE, dtype=np.int32), np.zeros(size, dtype=np.int32)
    places = np.full(size, _NONE, dtype=np.int32)
    # By link: an n-gram, a column that holds it, how often, and the n-gram's link before.
    links = np.empty((len(ids), 4), dtype=np.int32)
    for example, k in np.ndindex(len(rows), len(offsets)):
        used = 0
        for column, text in enumerate(columns[example]):
            for entry in range(offsets[k, text], offsets[k, text + 1]):
                gram = ids[entry]
                links[used, 0], links[used, 1] = gram, column
                links[used, 2], links[used, 3] = counts[entry], last[gram]
                last[gram], holders[gram], used = used, holders[gram] + 1, used + 1
        spread, common = np.empty((used * _COMMON // width, width), dtype=np.int32), 0
        for link in range(used):
            gram = links[link, 0]
            if holders[gram] * _COMMON > width:
                if places[gram] == _NONE:
                    spread[common], places[gram], common = 0, common, common + 1
                spread[places[gram], links[link, 1]] = links[link, 2]
        for row, text in enumerate(rows[example]):
            found = matches[example, row, k]
            for entry in range(offsets[k, text], offsets[k, text + 1]):
                place, link, count = places[ids[entry]], last[ids[entry]], counts[entry]
                if place != _NONE:
                    for column in range(width):
                        found[column] += min(spread[place, column], count)
                    continue
                while link != _NONE:
                    found[links[link, 1]] += min(links[link, 2], count)
                    link = links[link, 3]
        for gram in links[:used, 0]:
            last[gram], holders[gram], places[gram] = _NONE, 0, _NONE
    return matches


@kernel
def _shared_with_any(
    ids: Counts, counts: Counts, offsets: Ints, size: int, rows: Ints, columns: Ints, alone: Bools
) -> Counts:
    matches = np.zeros((*rows.shape, len(offsets)), dtype=np.int32)
    top = np.zeros((size, 2), dtype=np.int32)  # each n-gram's two highest counts in a column
    for example, k in np.ndindex(len(rows), len(offsets)):
        for text in columns[example]:
            for entry in range(offsets[k, text], offsets[k, text + 1]):
                gram = ids[entry]
                top[gram, 1] = max(top[gram, 1], min(top[gram, 0], counts[entry]))
                top[gram, 0] = max(top[gram, 0], counts[entry])
        for row, text in enumerate(rows[example]):
            for entry in range(offsets[k, text], offsets[k, text + 1]):
                own = alone[example, row] and counts[entry] == top[ids[entry], 0]
                matches[example, row, k] += min(counts[entry], top[ids[entry], 1 if own else 0])
        for text in columns[example]:
            for entry in range(offsets[k, text], offsets[k, text + 1]):
                top[ids[entry], 0] = top[ids[entry], 1] = 0
    return matches

"""Longest common subsequences, 64 cells of the table at a time (Hyyrö 2004)."""

import numpy as np

from manyref.runtime.compiled import kernel
from manyref.stats.types import Bools, Hashes, Ints

Span = tuple[int, int]  # where some tokens start, and where they end

_ONE = np.uint64(1)
_NONE = -1  # in place of a position
_ALL = np.uint64(2**64 - 1)


@kernel
def _sweep(ids: Ints, a: Span, b: Span, masks: Hashes, carries: Hashes, table: Hashes) -> int:
    """The LCS length of two spans of `ids`.

    If `table` has room, bit i % 64 of `table[i // 64 * len(b) + j]` is left clear where
    LCS(a[:i + 1], b[:j + 1]) exceeds LCS(a[:i], b[:j + 1]). Indices are unsigned, which spares
    numba's check for negative ones.
    """
    length, first, count = 0, np.uint64(b[0]), np.uint64(b[1] - b[0])
    for j in range(count):
        carries[j] = 0
    for strip in range((a[1] - a[0] + 63) // 64):
        start, end = np.uint64(a[0] + strip * 64), np.uint64(min(a[1], a[0] + strip * 64 + 64))
        for at in range(start, end):
            masks[np.uint64(ids[at])] |= _ONE << (at - start)
        column = _ALL
        for j in range(count):
            mask = masks[np.uint64(ids[first + j])]
            hits = column & mask
            total = column + carries[j] + hits
            carries[j] = (hits | column & ~total) >> np.uint64(63)
            column = total | column & ~mask
            if len(table):
                table[np.uint64(strip) * count + j] = column
        for at in range(start, end):
            masks[np.uint64(ids[at])] = 0
        column = ~column
        while column:
            column &= column - _ONE
            length += 1
    return length


@kernel
def lcs_lengths(ids: Ints, offsets: Ints, left: Ints, right: Ints) -> Ints:
    """The LCS length of each pair of texts, given as token ids below `len(ids)`."""
    masks, carries = np.zeros(len(ids), dtype=np.uint64), np.empty(len(ids), dtype=np.uint64)
    lengths, no_table = np.empty(len(left), dtype=np.int64), np.empty(0, dtype=np.uint64)
    for pair in range(len(left)):
        a = offsets[left[pair]], offsets[left[pair] + 1]
        b = offsets[right[pair]], offsets[right[pair] + 1]
        lengths[pair] = _sweep(ids, a, b, masks, carries, no_table)
    return lengths


@kernel
def union_lcs_hits(ids: Ints, offsets: Ints, sentences: Ints, left: Ints, right: Ints) -> Ints:
    """Summary-level LCS (Lin 2004) of each output `left` and reference `right`.

    `offsets` bounds the tokens of each sentence, and `sentences` the sentences of each text.
    """
    masks, carries = np.zeros(len(ids), dtype=np.uint64), np.empty(len(ids), dtype=np.uint64)
    spare = np.zeros(len(ids), dtype=np.int64)  # by id: the output's tokens not yet credited
    # The places of each id in the output, as a chain from its last place through earlier ones.
    last, earlier = np.full(len(ids), _NONE), np.empty(len(ids), dtype=np.int64)
    sentence_of = np.repeat(np.arange(len(offsets) - 1), offsets[1:] - offsets[:-1])
    met = np.full(len(offsets), _NONE)  # by sentence of the output: the last visit that swept it
    marked, table = np.zeros(len(ids), dtype=np.bool_), np.empty(1024, dtype=np.uint64)
    hits, visit = np.zeros(len(left), dtype=np.int64), 0
    for pair in range(len(left)):
        start, end = offsets[sentences[left[pair]]], offsets[sentences[left[pair] + 1]]
        for place in range(start, end):
            spare[ids[place]] += 1
            earlier[place], last[ids[place]] = last[ids[place]], place
        for sentence in range(sentences[right[pair]], sentences[right[pair] + 1]):
            a, visit = ids[offsets[sentence] : offsets[sentence + 1]], visit + 1
            for i, token in enumerate(a):
                # Only a sentence that holds the token can mark it, and one that does is enough.
                place = last[token] if spare[token] else _NONE
                while place != _NONE and not marked[i]:
                    other, place = sentence_of[place], earlier[place]
                    if met[other] != visit:
                        met[other], b = visit, ids[offsets[other] : offsets[other + 1]]
                        if len(table) < (len(a) + 63) // 64 * len(b):
                            table = np.empty((len(a) + 63) // 64 * len(b), dtype=np.uint64)
                        spans = (
                            (offsets[sentence], offsets[sentence + 1]),
                            (offsets[other], offsets[other + 1]),
                        )
                        _sweep(ids, spans[0], spans[1], masks, carries, table)
                        _mark_subsequence(a, b, table, marked)
                if marked[i] and spare[token]:
                    spare[token] -= 1
                    hits[pair] += 1
            marked[: len(a)] = False
        for token in ids[start:end]:
            spare[token], last[token] = 0, _NONE
    return hits


@kernel
def _mark_subsequence(a: Ints, b: Ints, table: Hashes, marked: Bools) -> None:
    """Mark the places in `a` of one LCS, from the table of `_sweep`. Ties break as in rouge-score."""
    i, j = len(a) - 1, len(b) - 1
    while i >= 0 and j >= 0:
        if a[i] == b[j]:
            marked[i] = True
            i, j = i - 1, j - 1
        elif table[i // 64 * len(b) + j] >> np.uint64(i % 64) & _ONE:
            i -= 1
        else:
            j -= 1

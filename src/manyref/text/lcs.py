"""Longest common subsequences (LCS), computed 64 cells of the table at a time (Hyyrö 2004)."""

from typing import NamedTuple

import numpy as np

from manyref.runtime.compiled import kernel
from manyref.stats.types import Bools, Counts, Hashes, Ints
from manyref.text.arrays import Ragged, lengths_of

Span = tuple[int, int]  # where some tokens start, and where they end

_ONE = np.uint64(1)
_NONE = -1  # in place of a position
_ALL = np.uint64(2**64 - 1)
_WORK_PER_CALL = 10_000_000  # steps of `lcs_length`, which take about a tenth of a second


@kernel
def lcs_length(ids: Ints, a: Span, b: Span, masks: Hashes, carries: Hashes, table: Hashes) -> int:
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


def union_lcs_hits(words: Ragged, sentences: Ints, kinds: Ints, left: Ints, right: Ints) -> Counts:
    """The summary-level LCS (Lin 2004) of each output `left[k]` with the reference `right[k]`.

    `words` has each sentence's token ids, and text t has the sentences from `sentences[t]` to
    before `sentences[t + 1]`. `kinds` gives each sentence a number, which equal sentences share.
    """
    size = len(words.items)
    scratch = _Scratch(
        masks=np.zeros(size, dtype=np.uint64),
        carries=np.empty(size, dtype=np.uint64),
        spare=np.zeros(size, dtype=np.int64),
        last=np.full(size, _NONE),
        earlier=np.empty(size, dtype=np.int64),
        sentence_of=np.repeat(np.arange(len(kinds)), lengths_of(words.offsets)),
    )
    hits, position = np.zeros(len(left), dtype=np.int32), (0, _NONE)
    while position[0] < len(left):  # the kernel pauses now and then, so that Ctrl-C is heard
        position = _add_hits(*words, sentences, kinds, left, right, scratch, hits, *position)
    return hits


class _Scratch(NamedTuple):
    """What `_add_hits` keeps between its calls. Each array has an entry per token or per id."""

    masks: Hashes
    carries: Hashes
    spare: Ints  # by id: the output's tokens that are not yet credited
    last: Ints  # by id: a place in the last sentence of the output that has it
    earlier: Ints  # by place: a place of the same id in an earlier sentence
    sentence_of: Ints  # by place


@kernel
def _add_hits(
    ids: Ints,
    offsets: Ints,
    sentences: Ints,
    kinds: Ints,
    left: Ints,
    right: Ints,
    scratch: _Scratch,
    hits: Counts,
    first_pair: int,
    resumed: int,
) -> tuple[int, int]:
    """Add to `hits`, starting at `first_pair`, and at its reference's sentence `resumed` if given.

    Return the pair and the sentence at which the work paused.
    """
    masks, carries, spare, last, earlier, sentence_of = scratch
    linked = np.full(len(kinds), _NONE)  # by kind: the last pair whose output had such a sentence
    met = np.full(len(kinds), _NONE)  # by sentence of the output: the last visit that swept it
    marked, table = np.zeros(len(ids), dtype=np.bool_), np.empty(1024, dtype=np.uint64)
    visit = work = 0
    for pair in range(first_pair, len(left)):
        own = range(sentences[left[pair]], sentences[left[pair] + 1])
        unlinked = own if resumed == _NONE else range(0)  # a resumed pair was linked before
        for sentence in unlinked:
            is_new, linked[kinds[sentence]] = linked[kinds[sentence]] != pair, pair
            for place in range(offsets[sentence], offsets[sentence + 1]):
                spare[ids[place]] += 1
                # One place per sentence is enough, and a repeated sentence marks nothing more.
                if is_new and last[ids[place]] < offsets[sentence]:
                    earlier[place], last[ids[place]] = last[ids[place]], place
        first, resumed = max(resumed, sentences[right[pair]]), _NONE
        for sentence in range(first, sentences[right[pair] + 1]):
            if work > _WORK_PER_CALL:
                return pair, sentence
            a, visit = (offsets[sentence], offsets[sentence + 1]), visit + 1
            for at in range(a[0], a[1]):
                # Only a sentence that holds the token can mark it, and one that does is enough.
                place = last[ids[at]] if spare[ids[at]] else _NONE
                while place != _NONE and not marked[at]:
                    other, place = sentence_of[place], earlier[place]
                    if met[other] != visit:
                        met[other], b = visit, (offsets[other], offsets[other + 1])
                        cells = (a[1] - a[0] + 63) // 64 * (b[1] - b[0])
                        if len(table) < cells:
                            table = np.empty(cells, dtype=np.uint64)
                        lcs_length(ids, a, b, masks, carries, table)
                        _mark_subsequence(ids, a, b, table, marked)
                        work += cells
                if marked[at] and spare[ids[at]]:
                    spare[ids[at]] -= 1
                    hits[pair] += 1
            marked[a[0] : a[1]] = False
        for token in ids[offsets[own.start] : offsets[own.stop]]:
            spare[token], last[token] = 0, _NONE
    return len(left), _NONE


@kernel
def _mark_subsequence(ids: Ints, a: Span, b: Span, table: Hashes, marked: Bools) -> None:
    """Mark the places in `a` of one LCS, from the table of `lcs_length`. Ties break as in rouge-score."""
    i, j = a[1] - a[0] - 1, b[1] - b[0] - 1
    while i >= 0 and j >= 0:
        if ids[a[0] + i] == ids[b[0] + j]:
            marked[a[0] + i] = True
            i, j = i - 1, j - 1
        elif table[i // 64 * (b[1] - b[0]) + j] >> np.uint64(i % 64) & _ONE:
            i -= 1
        else:
            j -= 1

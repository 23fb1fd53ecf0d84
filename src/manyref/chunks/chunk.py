"""A chunk of examples as arrays of text ids, in groups that array operations can work on."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyref.chunks.rows import Row, Rows
from manyref.data.keys import keys_of
from manyref.runtime.compiled import kernel
from manyref.similarity.base import Texts
from manyref.stats.types import Floats, Ints
from manyref.text.arrays import lengths_of
from manyref.text.hashing import hash_texts, vocabulary

NO_TEXT = -1  # in place of an id or a slot: a blank output, or no source
# Python's own hash suits a few texts. It also suits a chunk with more characters than are worth
# joining, which holds many copies of a long source: Python hashes each object only once.
_FEW, _MOST_JOINED = 100, 4_000_000


@dataclass(frozen=True)
class Group:
    """Those rows of a chunk that have the same shape, stacked into arrays.

    Each row has `size` outputs, of which n are distinct and not blank, and m distinct references.
    """

    at: Ints  # (rows,) positions in the chunk
    outputs: Ints  # (rows, n) text ids
    repeats: Ints  # (rows, n) how often each occurs
    slots: Ints  # (rows, size) for each output as given, its place in `outputs`, or NO_TEXT
    references: Ints  # (rows, m) text ids
    reference_repeats: Ints  # (rows, m)
    source: Ints  # (rows,) a text id, or NO_TEXT
    human: bool  # whether the outputs are the references themselves
    chunk_rows: Rows  # all the chunk's rows, which `at` indexes

    @property
    def size(self) -> int:
        """The number of outputs in each row, repeats and blanks included."""
        return int(self.slots.shape[1])

    @property
    def blanks(self) -> Ints:
        """The number of blank outputs in each row, (rows,)."""
        blanks: Ints = self.size - self.repeats.sum(axis=1)
        return blanks

    @property
    def rows(self) -> list[Row]:
        """The group's rows, with their texts as they were given."""
        return [self.chunk_rows.each[at] for at in self.at.tolist()]

    def per_output(self, scores: Floats, blank: float) -> Floats:
        """Turn a score per distinct output, (rows, n), into one per output as given, (rows, size)."""
        if scores.shape[1] == self.size:  # there are no repeats and no blanks
            return scores
        table = np.full((len(scores), scores.shape[1] + 1), blank, dtype=np.float64)
        table[:, :-1] = scores  # a blank's slot indexes the last column
        return table[np.arange(len(scores))[:, None], self.slots]

    def subset(self, rows: Any) -> "Group":
        """A group of only the rows that a mask or an index picks."""
        arrays = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return dataclasses.replace(self, **arrays)


class Chunk:
    """Gives an id to each distinct text in some rows. A blank text gets none."""

    def __init__(self, rows: Rows) -> None:
        every = _texts_of(rows)
        of_sources = np.array([len(source or "") for source in rows.sources], dtype=np.int64)
        lengths = np.concatenate([of_sources, rows.outputs.lengths, rows.references.lengths])
        filled = lengths.nonzero()[0]
        if len(filled) < len(every):
            every = list(map(every.__getitem__, filled.tolist()))
        self._rows, self._ids, lengths = rows, np.full(len(lengths), NO_TEXT), lengths[filled]
        is_bulk = len(every) > _FEW and lengths.sum() <= _MOST_JOINED
        keys = hash_texts(every, lengths) if is_bulk else keys_of(every, len(every))
        self._ids[filled], firsts = vocabulary(keys)
        if len(firsts) < len(every):
            every, lengths = list(map(every.__getitem__, firsts.tolist())), lengths[firsts]
        self.texts = Texts(every, lengths)

    def groups(self, rows: Rows) -> list[Group]:
        """Stack rows by their shape. They are the chunk's own rows, or others made of its texts."""
        ids, start = self._ids, len(rows.sources)
        if rows is not self._rows:
            id_of = {text: n for n, text in enumerate(self.texts)}
            ids = np.array([id_of.get(text, NO_TEXT) for text in _texts_of(rows)])
        end = start + len(rows.outputs.items)
        sources = ids[:start] if start else np.full(len(rows), NO_TEXT)
        outputs = _Sets(ids[start:end], rows.outputs.offsets, len(self.texts))
        references = _Sets(ids[end:], rows.references.offsets, len(self.texts))
        shapes = np.array([outputs.sizes, outputs.counts, references.counts, rows.human])
        alike = [np.arange(len(rows))]
        if (shapes != shapes[:, :1]).any():
            order = np.lexsort(shapes)
            alike = np.split(order, np.flatnonzero(np.diff(shapes[:, order]).any(axis=0)) + 1)
        groups = []
        for at in alike:
            texts = (
                *outputs.distinct(at),
                outputs.slots(at),
                *references.distinct(at),
                sources[at],
            )
            groups.append(Group(at, *texts, human=bool(rows.human[at[0]]), chunk_rows=rows))
        return groups


def _texts_of(rows: Rows) -> list[Any]:
    return [*rows.sources, *rows.outputs.items[:], *rows.references.items[:]]


class _Sets:
    """Sets of text ids, end to end, each with its distinct ids moved to its front."""

    def __init__(self, ids: Ints, offsets: Ints, texts: int) -> None:
        self._offsets, self.sizes = offsets, lengths_of(offsets)
        self._ids, self._repeats, self._slots, self.counts = _distinct_first(ids, offsets, texts)

    def distinct(self, at: Ints) -> tuple[Ints, Ints]:
        """The distinct ids of some sets that have equally many, and how often each occurs."""
        places = self._offsets[at, None] + np.arange(self.counts[at[0]])
        return self._ids[places], self._repeats[places]

    def slots(self, at: Ints) -> Ints:
        """For each text of some sets of one size, its place among its set's distinct ids."""
        return self._slots[self._offsets[at, None] + np.arange(self.sizes[at[0]])]


@kernel
def _distinct_first(given: Ints, offsets: Ints, texts: int) -> tuple[Ints, Ints, Ints, Ints]:
    """The distinct ids, their repeats, each text's slot, and each set's number of distinct ids."""
    ids, repeats = np.zeros(len(given), dtype=np.int64), np.zeros(len(given), dtype=np.int64)
    slots = np.full(len(given), NO_TEXT)
    counts = np.zeros(len(offsets) - 1, dtype=np.int64)
    places = np.full(texts, NO_TEXT)  # by id: where it was last put
    for n in range(len(counts)):
        for at in range(offsets[n], offsets[n + 1]):
            text = given[at]
            if text == NO_TEXT:
                continue
            if places[text] < offsets[n]:
                places[text] = offsets[n] + counts[n]
                ids[places[text]] = text
                counts[n] += 1
            repeats[places[text]] += 1
            slots[at] = places[text] - offsets[n]
    return ids, repeats, slots, counts

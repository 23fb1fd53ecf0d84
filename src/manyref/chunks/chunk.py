"""A chunk of examples as arrays of text ids, stacked by shape so that reductions are vectorised."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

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
    """Rows of one shape.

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
        """The rows as they were given."""
        return [self.chunk_rows.each[at] for at in self.at.tolist()]

    def per_output(self, scores: Floats, blank: float) -> Floats:
        """Turn a score per distinct output, (rows, n), into one per output as given, (rows, size)."""
        if scores.shape[1] == self.size:  # there are no repeats and no blanks
            return scores
        table = np.full((len(scores), scores.shape[1] + 1), blank, dtype=np.float64)
        table[:, :-1] = scores  # a blank's slot indexes the last column
        return table[np.arange(len(scores))[:, None], self.slots]

    def subset(self, rows: Any) -> "Group":
        """The rows that a mask or an index picks."""
        arrays = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return dataclasses.replace(self, **arrays)


class Chunk:
    """Gives an id to each distinct text of some rows, unless it is blank."""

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
        """Stack the chunk's rows by shape, or other rows that hold only its texts and blanks."""
        ids, start = self._ids, len(rows.sources)
        if rows is not self._rows:
            id_of = {text: n for n, text in enumerate(self.texts)}
            ids = np.array([id_of.get(text, NO_TEXT) for text in _texts_of(rows)])
        end = start + len(rows.outputs.items)
        sources = ids[:start] if start else np.full(len(rows), NO_TEXT)
        outputs = _Sets.of(ids[start:end], rows.outputs.offsets, len(self.texts))
        references = _Sets.of(ids[end:], rows.references.offsets, len(self.texts))
        human = rows.human
        shapes = np.array([lengths_of(outputs.offsets), outputs.counts, references.counts, human])
        alike = [np.arange(len(rows))]
        if (shapes != shapes[:, :1]).any():
            order = np.lexsort(shapes)
            alike = np.split(order, np.flatnonzero(np.diff(shapes[:, order]).any(axis=0)) + 1)
        return [
            Group(
                at,
                *outputs.distinct(at),
                outputs.slots[outputs.offsets[at, None] + np.arange(shapes[0, at[0]])],
                *references.distinct(at),
                sources[at],
                bool(human[at[0]]),
                rows,
            )
            for at in alike
        ]


def _texts_of(rows: Rows) -> list[Any]:
    return [*rows.sources, *rows.outputs.items[:], *rows.references.items[:]]


class _Sets(NamedTuple):
    """Sets of text ids, end to end. Set i starts at `offsets[i]` with its `counts[i]` distinct ids."""

    offsets: Ints
    ids: Ints
    repeats: Ints
    slots: Ints
    counts: Ints

    @classmethod
    def of(cls, ids: Ints, offsets: Ints, texts: int) -> "_Sets":
        """Arrange sets of ids that are below `texts`."""
        ids = ids.copy()
        return cls(offsets, ids, *_move_distinct_to_front(ids, offsets, texts))

    def distinct(self, at: Ints) -> tuple[Ints, Ints]:
        """The distinct ids of some sets that have equally many, and how often each occurs."""
        places = self.offsets[at, None] + np.arange(self.counts[at[0]])
        return self.ids[places], self.repeats[places]


@kernel
def _move_distinct_to_front(ids: Ints, offsets: Ints, texts: int) -> tuple[Ints, Ints, Ints]:
    """Rearrange `ids` in place, and give the `repeats`, `slots` and `counts` of `_Sets`."""
    repeats, slots = np.zeros(len(ids), dtype=np.int64), np.full(len(ids), NO_TEXT, dtype=np.int64)
    counts = np.zeros(len(offsets) - 1, dtype=np.int64)
    places = np.full(texts, -1, dtype=np.int64)  # by id: where it was last put
    for n in range(len(counts)):
        for given in range(offsets[n], offsets[n + 1]):
            text = ids[given]
            if text == NO_TEXT:
                continue
            if places[text] < offsets[n]:
                places[text] = offsets[n] + counts[n]
                ids[places[text]] = text
                counts[n] += 1
            repeats[places[text]] += 1
            slots[given] = places[text] - offsets[n]
    return repeats, slots, counts

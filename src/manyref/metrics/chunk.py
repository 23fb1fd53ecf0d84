"""A chunk of examples as arrays of text ids, stacked by shape so that reductions are vectorised."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from manyref.data.example import is_blank
from manyref.runtime.compiled import kernel
from manyref.similarity.base import Texts
from manyref.stats.types import Ints
from manyref.text.arrays import offsets_of


class Row(NamedTuple):
    """One set of outputs to measure. In a `human` row they are the references themselves."""

    outputs: tuple[str, ...]
    references: tuple[str, ...]
    source: str | None
    human: bool = False
    columns: Mapping[str, tuple[float, ...]] = {}  # the user's own numbers, one an output


@dataclass(frozen=True)
class Group:
    """Rows with n distinct outputs that are not blank, and m distinct references."""

    at: Ints  # (rows,) positions in the chunk
    outputs: Ints  # (rows, n) text ids
    repeats: Ints  # (rows, n) how often each stands
    blanks: Ints  # (rows,)
    references: Ints  # (rows, m)
    reference_repeats: Ints  # (rows, m)
    source: Ints  # (rows,) a text id, or -1
    human: bool
    rows: Sequence[Row]  # all the chunk's, which `at` indexes

    @property
    def sizes(self) -> Ints:
        """The number of outputs in each row, repeats and blanks included."""
        sizes: Ints = self.repeats.sum(axis=1) + self.blanks
        return sizes

    def subset(self, rows: Any) -> "Group":
        """The rows that a mask or an index picks."""
        arrays = {k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return dataclasses.replace(self, **arrays)


class Chunk:
    """Gives each distinct text of some rows an id."""

    def __init__(self, rows: Sequence[Row]) -> None:
        every = dict.fromkeys(text for row in rows for text in (*row.outputs, *row.references))
        every.update(dict.fromkeys(row.source for row in rows if row.source is not None))
        self.texts = Texts([text for text in every if not is_blank(text)])
        self.ids: dict[str | None, int] = {text: n for n, text in enumerate(self.texts)}

    def groups(self, rows: Sequence[Row]) -> list[Group]:
        """Stack rows of this chunk's texts by shape."""
        outputs = self._sets([row.outputs for row in rows])
        references = self._sets([row.references for row in rows])
        sources = self._numbered(row.source for row in rows)
        human = np.array([row.human for row in rows])
        shapes = (outputs.sizes * (references.sizes.max() + 1) + references.sizes) * 2 + human
        order = shapes.argsort(kind="stable")
        alike = [order]
        if shapes[order[0]] != shapes[order[-1]]:
            alike = np.split(order, np.flatnonzero(np.diff(shapes[order])) + 1)
        return [
            Group(
                at,
                *outputs.stack(at),
                outputs.blanks[at],
                *references.stack(at),
                sources[at],
                bool(human[at[0]]),
                rows,
            )
            for at in alike
        ]

    def _numbered(self, texts: Iterable[str | None]) -> Ints:
        find = self.ids.get
        return np.array([find(text, -1) for text in texts], dtype=np.int64)

    def _sets(self, lists: list[tuple[str, ...]]) -> "_Sets":
        ids = self._numbered(text for texts in lists for text in texts)
        return _Sets(*_distinct(ids, offsets_of(list(map(len, lists))), len(self.texts)))


@kernel
def _distinct(ids: Ints, offsets: Ints, texts: int) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """Move the distinct ids of each set to its front, and count them. A blank is -1."""
    repeats = np.zeros(len(ids), dtype=np.int64)
    sizes, blanks = np.zeros(len(offsets) - 1, np.int64), np.zeros(len(offsets) - 1, np.int64)
    places = np.full(texts, -1, dtype=np.int64)  # by id: where it was last put
    for n in range(len(sizes)):
        for text in ids[offsets[n] : offsets[n + 1]]:
            if text < 0:
                blanks[n] += 1
                continue
            if places[text] < offsets[n]:
                places[text] = offsets[n] + sizes[n]
                ids[places[text]] = text
                sizes[n] += 1
            repeats[places[text]] += 1
    return ids, repeats, offsets, sizes, blanks


class _Sets(NamedTuple):
    ids: Ints
    repeats: Ints
    offsets: Ints
    sizes: Ints
    blanks: Ints

    def stack(self, at: Ints) -> tuple[Ints, Ints]:
        places = self.offsets[at, None] + np.arange(self.sizes[at[0]])
        return self.ids[places], self.repeats[places]

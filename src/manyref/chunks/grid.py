"""A grid says which texts of a group are scored against which. Such texts are said to meet."""

from typing import NamedTuple

import numpy as np

from manyref.chunks.chunk import Group
from manyref.stats.types import Bools, Ints


class Grid(NamedTuple):
    """For several examples at once, each text of `rows` against each text of `columns`."""

    rows: Ints  # (examples, n)
    columns: Ints  # (examples, m)
    repeats: Ints  # (examples, m) how often each column occurs
    sources: Ints  # (examples,)
    own: bool = False  # the columns are the rows: a text meets only its other copies
    flipped: bool = False  # the columns are the outputs

    @property
    def size(self) -> int:
        """The number of cells, each of which is a pair of texts."""
        return self.rows.size * int(self.columns.shape[1])

    @property
    def partners(self) -> Ints:
        """How many texts each row meets, copies included, (examples,)."""
        columns: Ints = self.repeats.sum(axis=1)
        return columns - 1 if self.own else columns

    def pairs(self, part: slice = slice(None)) -> tuple[Ints, Ints]:
        """The output and the other text of every cell in some rows, flattened."""
        rows = self.rows[:, part]
        left = np.repeat(rows, self.columns.shape[1])
        right = np.repeat(self.columns, rows.shape[1], axis=0).ravel()
        return (right, left) if self.flipped else (left, right)

    def needed(self) -> Bools:
        """Which flattened cells count: all but a lone text against itself."""
        needed = np.ones((*self.rows.shape, self.columns.shape[1]), dtype=np.bool_)
        if self.own:
            diagonal = np.arange(self.rows.shape[1])
            needed[:, diagonal, diagonal] = self.repeats > 1
        return needed.ravel()


def against_references(group: Group) -> Grid:
    """Outputs against references. A reference is held against the other references."""
    return Grid(group.outputs, group.references, group.reference_repeats, group.source, group.human)


def against_source(group: Group) -> Grid:
    """Outputs against the source."""
    once = np.ones((len(group.at), 1), dtype=np.int64)
    return Grid(group.outputs, group.source[:, None], once, group.source)


def among_outputs(group: Group) -> Grid:
    """Each output against the others."""
    return Grid(group.outputs, group.outputs, group.repeats, group.source, own=True)

"""A grid says which texts of a group are scored against which."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from manyref.chunks.chunk import Group
from manyref.similarity.base import every_pair
from manyref.stats.types import Bools, Ints

Block = tuple[slice, slice]  # some of a grid's examples, and some of their rows


class Grid(NamedTuple):
    """For several examples at once, each text in `rows` against each text in `columns`."""

    rows: Ints  # (examples, n) text ids
    columns: Ints  # (examples, m) text ids, which are distinct within an example
    repeats: Ints  # (examples, m) how often each column occurs
    sources: Ints  # (examples,) text ids
    own: bool = False  # whether the rows are among the columns, and each skips one copy of itself
    flipped: bool = False  # whether the columns are the outputs, and not the rows

    @property
    def size(self) -> int:
        """The number of cells, each of which is a pair of texts."""
        return self.rows.size * int(self.columns.shape[1])

    @property
    def partners(self) -> Ints:
        """How many texts each row is scored against, copies included, (examples,)."""
        columns: Ints = self.repeats.sum(axis=1)
        return columns - 1 if self.own else columns

    @property
    def alone(self) -> Bools:
        """Which rows of a whole grid must skip their own column, as its only copy: (examples, n)."""
        return self.repeats == 1 if self.own else np.zeros(self.rows.shape, dtype=np.bool_)

    def needed(self) -> Bools:
        """Which cells count, (examples, n, m): all but a text's only copy against itself."""
        is_skipped = (self.repeats == 1) & self.own
        needed: Bools = (self.rows[:, :, None] != self.columns[:, None]) | ~is_skipped[:, None]
        return needed

    def cells(self) -> Ints:
        """The output, the other text and the source of every cell, (3, cells)."""
        left, right = every_pair(self.rows, self.columns)
        sources = self.sources.repeat(self.size // len(self.sources))
        return np.array([right, left, sources] if self.flipped else [left, right, sources])

    def blocks(self, cells: int) -> Iterator[tuple[Block, "Grid"]]:
        """Cut the grid into grids of about so many cells, and say where each one lies."""
        if 0 < self.size <= cells:
            yield np.s_[:, :], self
        elif self.size:
            (examples, height), width = self.rows.shape, self.columns.shape[1]
            many, tall = max(1, cells // (height * width)), max(1, cells // width)
            for first in range(0, examples, many):
                for top in range(0, height, tall):
                    some, part = slice(first, first + many), slice(top, top + tall)
                    others = self.columns[some], self.repeats[some], self.sources[some]
                    yield (some, part), Grid(self.rows[some, part], *others, self.own, self.flipped)


def against_references(group: Group) -> Grid:
    """The grid of the outputs against the references. In the references' row, each skips itself."""
    return Grid(group.outputs, group.references, group.reference_repeats, group.source, group.human)


def against_source(group: Group) -> Grid:
    """The grid of the outputs against their source."""
    once = np.ones((len(group.at), 1), dtype=np.int64)
    return Grid(group.outputs, group.source[:, None], once, group.source)


def among_outputs(group: Group) -> Grid:
    """The grid of each output against the other outputs."""
    return Grid(group.outputs, group.outputs, group.repeats, group.source, own=True)

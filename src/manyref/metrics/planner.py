"""Scoring grids of pairs: each costly pair once a chunk, and large grids in blocks."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from manyref.runtime import progress
from manyref.similarity.base import Similarity, Texts
from manyref.stats.types import Bools, Floats, Ints

_PLANNED = 1 << 21  # the most pairs of a costly similarity that are held at once
_BLOCK = 1 << 16  # pairs of a cheap one that fit the processor's cache


class Grid(NamedTuple):
    """For several examples at once, each text of `rows` against each text of `columns`."""

    rows: Ints  # (examples, n)
    columns: Ints  # (examples, m)
    repeats: Ints  # (examples, m) how often each column stands
    own: bool = False  # the columns are the rows: a text meets only its other copies
    flipped: bool = False  # the columns are the outputs

    @classmethod
    def among(cls, ids: Ints, repeats: Ints, flipped: bool = False) -> "Grid":
        """Each text of a set against the others."""
        return cls(ids, ids, repeats, own=True, flipped=flipped)

    @property
    def size(self) -> int:
        """The number of cells."""
        return self.rows.size * int(self.columns.shape[1])

    def pairs(self, part: slice = slice(None)) -> tuple[Ints, Ints]:
        """The (output, reference) of every cell in some rows, flattened."""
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


Request = tuple[Similarity, Grid]


class Planner:
    """Scores grids over one chunk's texts."""

    def __init__(self, texts: Texts, requests: Iterable[Request] = ()) -> None:
        """Score the distinct pairs of all costly requests together, in as few batches as can be."""
        self.texts = texts
        self._known: dict[Similarity, tuple[Ints, Floats]] = {}
        wanted: dict[Similarity, list[Grid]] = {}
        for similarity, grid in requests:
            if grid.size and (similarity.embeds or (similarity.costly and grid.size <= _PLANNED)):
                wanted.setdefault(similarity, []).append(grid)
        for similarity, grids in wanted.items():
            if similarity.embeds:
                ids = [side.ravel() for grid in grids for side in (grid.rows, grid.columns)]
                similarity.embed(texts, np.unique(np.concatenate(ids)))
                continue
            every = [self._keys(similarity, *grid.pairs())[grid.needed()] for grid in grids]
            keys = np.unique(np.concatenate(every))
            scores = (
                similarity.pairs(texts, *np.divmod(keys, len(texts))) if len(keys) else np.empty(0)
            )
            self._known[similarity] = keys, np.append(scores, 0.0)

    def best(self, similarity: Similarity, grid: Grid) -> Floats:
        """Each row's highest score, (examples, n). NaN where it meets no column."""
        best = np.full(grid.rows.shape, -np.inf)
        for part, scores in self._blocks(similarity, grid):
            if grid.own:
                diagonal = np.einsum("gii->gi", scores[:, :, part])
                diagonal[grid.repeats[:, part] == 1] = -np.inf
            best[:, part] = scores.max(axis=2)
        return np.where(best > -np.inf, best, np.nan)

    def mean(self, similarity: Similarity, grid: Grid) -> Floats:
        """Each row's mean score, (examples, n). NaN where it meets no column."""
        sums, weights = np.zeros(grid.rows.shape), grid.repeats.astype(np.float64)
        if similarity.embeds and grid.size:
            rows, columns = self._sides(similarity, grid)
            sums = (
                np.einsum("gnd,gd->gn", rows, np.einsum("gm,gmd->gd", weights, columns)) - grid.own
            )
        else:
            for part, scores in self._blocks(similarity, grid):
                sums[:, part] = np.einsum("gnm,gm->gn", scores, weights)
                if grid.own:
                    sums[:, part] -= np.einsum("gii->gi", scores[:, :, part])
        met = weights.sum(axis=1, keepdims=True) - grid.own
        return sums / np.where(met > 0, met, np.nan)

    def matrix(self, similarity: Similarity, grid: Grid) -> Floats:
        """Every score, (examples, n, m). A cell that is not `needed` holds anything."""
        matrix = np.empty((*grid.rows.shape, grid.columns.shape[1]))
        for part, scores in self._blocks(similarity, grid):
            matrix[:, part] = scores
        return matrix

    def vectors(self, similarity: Similarity, ids: Ints) -> Floats:
        """Unit embeddings, shaped like `ids` with one more axis."""
        return similarity.embed(self.texts, ids.ravel()).reshape(*ids.shape, -1)

    def _sides(self, similarity: Similarity, grid: Grid) -> tuple[Floats, Floats]:
        rows = self.vectors(similarity, grid.rows)
        return rows, rows if grid.own else self.vectors(similarity, grid.columns)

    def _keys(self, similarity: Similarity, left: Ints, right: Ints) -> Ints:
        if similarity.symmetric:
            left, right = np.minimum(left, right), np.maximum(left, right)
        return left * len(self.texts) + right

    def _blocks(self, similarity: Similarity, grid: Grid) -> Iterator[tuple[slice, Floats]]:
        if not grid.size:
            return
        count = grid.rows.shape[1]
        step = max(1, (_PLANNED if similarity.costly else _BLOCK) // grid.columns.size)
        if similarity.embeds:
            rows, columns = self._sides(similarity, grid)
        with progress.task("Comparing", count if grid.size > _PLANNED else 0) as advance:
            for start in range(0, count, step):
                part = slice(start, min(start + step, count))
                if similarity.embeds:
                    scores = (rows[:, part] @ columns.transpose(0, 2, 1)).clip(-1, 1)
                elif similarity.costly and grid.size <= _PLANNED:
                    keys, known = self._known[similarity]
                    scores = known[np.searchsorted(keys, self._keys(similarity, *grid.pairs(part)))]
                else:
                    scores = similarity.pairs(self.texts, *grid.pairs(part))
                yield part, scores.reshape(len(grid.rows), -1, grid.columns.shape[1])
                advance(part.stop - start)

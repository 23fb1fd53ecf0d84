"""The scores of a chunk's pairs: each costly pair once, and large grids in blocks."""

from collections.abc import Iterable, Iterator

import numpy as np

from manyref.chunks.chunk import NO_TEXT
from manyref.chunks.grid import Grid
from manyref.runtime import progress
from manyref.similarity.base import Similarity, Texts
from manyref.stats.types import Floats, Ints

_REMEMBERED = 1 << 21  # the largest grid of a costly similarity whose scores are kept
_BLOCK = 1 << 16  # pairs of a cheap one that fit the processor's cache


class Pairs:
    """Scores pairs of one chunk's texts. A costly pair is computed when first asked for, and kept."""

    def __init__(self, texts: Texts) -> None:
        self.texts = texts
        self._known: dict[Similarity, tuple[Ints, Floats]] = {}  # sorted keys, and their scores

    def scores(
        self, similarity: Similarity, left: Ints, right: Ints, sources: Ints | None = None
    ) -> Floats:
        """The score of each `left[k]` against `right[k]`, computed only if it is not known yet."""
        count = len(self.texts)
        if similarity.symmetric:
            left, right = np.minimum(left, right), np.maximum(left, right)
        keys = left * count + right
        if similarity.sees_source and sources is not None:
            keys += (sources - NO_TEXT) * count**2
        known, scores = self._known.get(similarity, (keys[:0], np.empty(0)))
        if len(new := np.setdiff1d(keys, known)):
            shifted_sources, pairs = np.divmod(new, count**2)
            fresh = self._compute(similarity, *np.divmod(pairs, count), shifted_sources + NO_TEXT)
            places = np.searchsorted(known, new)
            known, scores = np.insert(known, places, new), np.insert(scores, places, fresh)
            self._known[similarity] = known, scores
        return scores[np.searchsorted(known, keys)]

    def prefetch(self, similarity: Similarity, grids: Iterable[Grid]) -> None:
        """Score several grids together, because a model is fastest on full batches."""
        if not similarity.costly:
            return
        filled = [grid for grid in grids if grid.size]
        if similarity.embeds and filled:
            ids = [side.ravel() for grid in filled for side in (grid.rows, grid.columns)]
            similarity.embed(self.texts, np.unique(np.concatenate(ids)))
        elif cells := [
            _cells(grid)[:, grid.needed()] for grid in filled if grid.size <= _REMEMBERED
        ]:
            self.scores(similarity, *np.concatenate(cells, axis=1))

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
            sums = np.einsum("gnd,gd->gn", rows, np.einsum("gm,gmd->gd", weights, columns))
            if grid.own:
                sums -= 1  # a unit vector's product with itself
        else:
            for part, scores in self._blocks(similarity, grid):
                sums[:, part] = np.einsum("gnm,gm->gn", scores, weights)
                if grid.own:
                    sums[:, part] -= np.einsum("gii->gi", scores[:, :, part])
        partners = grid.partners[:, None]
        return sums / np.where(partners > 0, partners, np.nan)

    def joint(self, similarity: Similarity, grid: Grid) -> Floats:
        """Each row's score against all its columns at once, (examples, n). NaN where it has none."""
        scores = np.full(grid.rows.shape, np.nan)
        met = grid.partners > 0
        if grid.size and met.any():
            repeats = grid.repeats[met] if grid.own else None
            scores[met] = similarity.joint(self.texts, grid.rows[met], grid.columns[met], repeats)
        return scores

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

    def _compute(self, similarity: Similarity, left: Ints, right: Ints, sources: Ints) -> Floats:
        if similarity.sees_source:
            return similarity.pairs_with_source(self.texts, left, right, sources)
        return similarity.pairs(self.texts, left, right)

    def _blocks(self, similarity: Similarity, grid: Grid) -> Iterator[tuple[slice, Floats]]:
        """Some of each example's rows at a time, with their scores, (examples, some, m)."""
        if not grid.size:
            return
        count = grid.rows.shape[1]
        step = max(1, (_REMEMBERED if similarity.costly else _BLOCK) // grid.columns.size)
        if similarity.embeds:
            rows, columns = self._sides(similarity, grid)
        with progress.task("Comparing", count if grid.size > _REMEMBERED else 0) as advance:
            for start in range(0, count, step):
                part = slice(start, min(start + step, count))
                if similarity.embeds:
                    scores = (rows[:, part] @ columns.transpose(0, 2, 1)).clip(-1, 1)
                elif similarity.costly and grid.size <= _REMEMBERED:  # the whole grid at once
                    scores, needed = np.zeros(grid.size), grid.needed()
                    scores[needed] = self.scores(similarity, *_cells(grid)[:, needed])
                elif similarity.sees_source:
                    scores = similarity.pairs_with_source(self.texts, *_cells(grid, part))
                else:
                    scores = similarity.pairs(self.texts, *grid.pairs(part))
                yield part, scores.reshape(len(grid.rows), -1, grid.columns.shape[1])
                advance(part.stop - start)


def _cells(grid: Grid, part: slice = slice(None)) -> Ints:
    """The output, the other text and the source of every cell in some rows, (3, cells)."""
    left, right = grid.pairs(part)
    return np.array([left, right, np.repeat(grid.sources, len(left) // len(grid.sources))])

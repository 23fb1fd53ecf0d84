"""Scoring the pairs of a chunk's texts, and reducing a grid's scores to one per row."""

from collections.abc import Iterable, Iterator

import numpy as np

from manyref.chunks.chunk import NO_TEXT
from manyref.chunks.grid import Block, Grid
from manyref.runtime import progress
from manyref.runtime.compiled import kernel
from manyref.similarity.base import Similarity, Texts
from manyref.stats.types import Floats, Ints
from manyref.text.matches import is_large

# The most cells in a block. A costly similarity's scores are kept only for a grid of one block.
_LARGEST_BLOCK = 1 << 21
_SMALL_BLOCK = 1 << 16  # so many cells of a cheap similarity fit the processor's cache
_FEWEST_ROWS = 256  # in a block, if they fit, since each block indexes its columns again


class Pairs:
    """Scores pairs of one chunk's texts. A costly pair is computed when first asked for, and kept."""

    def __init__(self, texts: Texts) -> None:
        self.texts = texts
        self._known: dict[Similarity, tuple[Ints, Floats]] = {}  # sorted keys, and their scores

    def scores(
        self, similarity: Similarity, left: Ints, right: Ints, sources: Ints | None = None
    ) -> Floats:
        """Score each text `left[k]` against `right[k]`, computing only the pairs that are new."""
        count = len(self.texts)
        if similarity.symmetric:
            left, right = np.minimum(left, right), np.maximum(left, right)
        keys = left * count + right  # a key has the ids as its digits, in base `count`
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
        elif small := [grid for grid in filled if grid.size <= _LARGEST_BLOCK]:
            cells = [grid.cells()[:, grid.needed().ravel()] for grid in small]
            self.scores(similarity, *np.concatenate(cells, axis=1))

    def best(self, similarity: Similarity, grid: Grid) -> Floats:
        """Each row's highest score, (examples, n). It is NaN for a row with no partner."""
        if not (similarity.has_bounds and is_large(grid.rows, grid.columns) and not grid.flipped):
            return self._best_and_mean(similarity, grid)[0]
        best = np.empty(grid.rows.shape)
        for at, block in _blocks(similarity, grid):
            best[at] = self._best_within_bounds(similarity, block)
        return best

    def mean(self, similarity: Similarity, grid: Grid) -> Floats:
        """Each row's mean score, (examples, n). It is NaN for a row with no partner."""
        if not (similarity.embeds and grid.size):
            return self._best_and_mean(similarity, grid)[1]
        rows, columns = self._sides(similarity, grid)
        sums = np.einsum("gnd,gd->gn", rows, np.einsum("gm,gmd->gd", grid.repeats, columns))
        if grid.own:
            sums -= 1  # a unit vector's product with itself
        partners = grid.partners[:, None]
        return np.asarray(sums / np.where(partners > 0, partners, np.nan))

    def joint(self, similarity: Similarity, grid: Grid) -> Floats:
        """Each row's score against all its columns at once, (examples, n), or NaN without any."""
        scores = np.full(grid.rows.shape, np.nan)
        met = grid.partners > 0
        if grid.size and met.any():
            sides = grid.rows[met], grid.columns[met], grid.alone[met]
            scores[met] = similarity.joint(self.texts, *sides)
        return scores

    def matrix(self, similarity: Similarity, grid: Grid) -> Floats:
        """Every score, (examples, n, m). A cell that is not `needed` may hold anything."""
        matrix = np.empty((*grid.rows.shape, grid.columns.shape[1]))
        for at, _, scores in self._tables(similarity, grid):
            matrix[at] = scores
        return matrix

    def vectors(self, similarity: Similarity, ids: Ints) -> Floats:
        """The unit embeddings of some texts, shaped like `ids` with one more axis."""
        return similarity.embed(self.texts, ids.ravel()).reshape(*ids.shape, -1)

    def _sides(self, similarity: Similarity, grid: Grid) -> tuple[Floats, Floats]:
        rows = self.vectors(similarity, grid.rows)
        return rows, rows if grid.own else self.vectors(similarity, grid.columns)

    def _compute(self, similarity: Similarity, left: Ints, right: Ints, sources: Ints) -> Floats:
        if similarity.sees_source:
            return similarity.pairs_with_source(self.texts, left, right, sources)
        return similarity.pairs(self.texts, left, right)

    def _best_and_mean(self, similarity: Similarity, grid: Grid) -> list[Floats]:
        """Each row's best and mean score. Those of a large grid are kept for the other metrics.

        In the references' row, `bleu` and `self-bleu` take the best and the mean of the same grid.
        """

        def reduce() -> Floats:
            reduced = np.full((2, *grid.rows.shape), np.nan)
            for at, (rows, columns, repeats, _, own, _), scores in self._tables(similarity, grid):
                reduced[:, *at] = _reduce(scores, rows, columns, repeats, own)
            return reduced

        if not is_large(grid.rows, grid.columns):
            return list(reduce())
        content = (np.asarray(field).tobytes() for field in grid)
        return list(self.texts.shared((similarity, *content), reduce).copy())

    def _best_within_bounds(self, similarity: Similarity, grid: Grid) -> Floats:
        """Score each row's most promising cell, and then only those cells that could beat it."""
        bounds = similarity.upper_bounds(self.texts, grid.rows, grid.columns)
        if grid.own:
            bounds[~grid.needed()] = -np.inf
        promising = np.take_along_axis(grid.columns, bounds.argmax(axis=2), axis=1)
        best = similarity.pairs(self.texts, grid.rows.ravel(), promising.ravel())
        width = grid.columns.shape[1]
        row, column = np.divmod(np.flatnonzero(bounds.reshape(-1, width) > best[:, None]), width)
        rivals = grid.columns[row // grid.rows.shape[1], column]
        np.maximum.at(best, row, similarity.pairs(self.texts, grid.rows.ravel()[row], rivals))
        return best.reshape(grid.rows.shape)

    def _tables(self, similarity: Similarity, grid: Grid) -> Iterator[tuple[Block, Grid, Floats]]:
        """Each block of a grid, with its place and its scores, (examples, n, m)."""
        if similarity.embeds and grid.size:
            rows, columns = self._sides(similarity, grid)
        for at, block in _blocks(similarity, grid):
            shape = (*block.rows.shape, block.columns.shape[1])
            if similarity.embeds:
                scores = (rows[at] @ columns[at[0]].transpose(0, 2, 1)).clip(-1, 1)
            elif similarity.costly and block is grid:
                scores, needed = np.zeros(shape), grid.needed()
                scores[needed] = self.scores(similarity, *grid.cells()[:, needed.ravel()])
            elif similarity.sees_source:
                scores = self._compute(similarity, *block.cells()).reshape(shape)
            elif grid.flipped:
                scores = similarity.table(self.texts, block.columns, block.rows).transpose(0, 2, 1)
            else:
                scores = similarity.table(self.texts, block.rows, block.columns)
            yield at, block, np.ascontiguousarray(scores, dtype=np.float64)


def _blocks(similarity: Similarity, grid: Grid) -> Iterator[tuple[Block, Grid]]:
    """Cut a grid into blocks of the size that suits a similarity, and show the progress of many."""
    cells = min(max(_SMALL_BLOCK, _FEWEST_ROWS * grid.columns.shape[1]), _LARGEST_BLOCK)
    with progress.task("Comparing", grid.rows.size if grid.size > _LARGEST_BLOCK else 0) as advance:
        for at, block in grid.blocks(_LARGEST_BLOCK if similarity.costly else cells):
            yield at, block
            advance(block.rows.size)


@kernel
def _reduce(scores: Floats, rows: Ints, columns: Ints, repeats: Ints, own: bool) -> Floats:
    """The best and the mean of each row's scores, (2, examples, n). NaN if it has no partner."""
    reduced = np.full((2, *rows.shape), np.nan)
    for example, row in np.ndindex(rows.shape):
        best, total, partners = -np.inf, 0.0, 0
        for column in range(columns.shape[1]):
            copies = repeats[example, column]
            if own and columns[example, column] == rows[example, row]:
                copies -= 1
            if copies:
                score = scores[example, row, column]
                best, total, partners = max(score, best), total + copies * score, partners + copies
        if partners:
            reduced[0, example, row], reduced[1, example, row] = best, total / partners
    return reduced

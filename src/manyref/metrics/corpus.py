"""Corpus BLEU and chrF. Each output is a segment, and the segments' counts are summed."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from manyref.chunks.chunk import Group
from manyref.chunks.grid import Grid, against_references, among_outputs
from manyref.chunks.pairs import Pairs
from manyref.metrics.base import Measured, Measures, Metric, Summary, jackknife
from manyref.quality.base import Quality
from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Similarity, Texts
from manyref.similarity.bleu import Bleu
from manyref.similarity.chrf import Chrf
from manyref.stats.types import Floats, Ints

_BLOCK = 1 << 16  # examples left out at a time, to bound memory


@dataclass(kw_only=True, eq=False)
class _Pooled(Metric):
    """A score that is computed from counts summed over all the examples.

    A row's measure holds its outputs' summed counts, and then two numbers: the segments that those
    counts come from, and all its segments. The other segments are blanks, and get the worst score.
    """

    similarity: Similarity

    def __post_init__(self) -> None:
        if not isinstance(self.similarity, Bleu | Chrf):
            raise InputError("only bleu, chrf, distinct-N and entropy-N have a corpus form.")
        self._counter = self.similarity

    def _summed(self, group: Group, grid: Grid, texts: Texts) -> Ints:
        """Sum each row's counts, (rows, counts), over the outputs that have a text to compare with."""
        sums = np.zeros((len(group.at), self._counter.statistics_size), dtype=np.int64)
        met = grid.partners > 0
        if grid.size and met.any():
            sides = grid.rows[met], grid.columns[met], grid.alone[met]
            counts = self._counter.statistics(texts, *sides)
            sums[met] = (counts * group.repeats[met, :, None]).sum(axis=1)
        return sums

    def left_out(self, rows: int) -> Measures:
        """A row that is left out adds no counts and no segments."""
        return np.zeros((rows, self._counter.statistics_size + 2), dtype=np.int32)

    def summarise(self, measures: Measures) -> Summary:
        """The score of the summed counts, averaged with the worst score for the other segments."""
        total = measures.sum(axis=0, keepdims=True)
        without_each = np.empty(len(measures))
        for n in range(0, len(measures), _BLOCK):
            without_each[n : n + _BLOCK] = self._score(total - measures[n : n + _BLOCK])
        return jackknife(float(self._score(total)[0]), without_each, self.similarity.ceiling)

    def _score(self, sums: Ints) -> Floats:
        shares = sums[:, -2] / np.where(sums[:, -1] > 0, sums[:, -1], np.nan)
        worst = self.similarity.floor if self.higher_is_better else self.similarity.ceiling
        return np.asarray(
            self._counter.from_statistics(sums[:, :-2]) * shares + worst * (1 - shares)
        )


@dataclass(kw_only=True, eq=False)
class Corpus(_Pooled):
    """BLEU or chrF from the counts of the whole file at once, as papers on translation report it."""

    axis = "accuracy"
    own_needs = ("references",)
    undefined = Quality.undefined

    blank: Literal["floor", "empty"] = option(
        "floor",
        "with floor, a blank output counts as wrong. With empty it only shortens the text, as"
        " in sacrebleu, which can raise the score",
    )

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Sum each row's counts. In the references' row, a lone reference makes no segment."""
        grid, blanks = against_references(group), group.blanks
        sums, counted = self._summed(group, grid, pairs.texts), group.size - blanks
        if self.blank == "empty":
            sums += self._counter.empty_statistics(pairs.texts, group.references) * blanks[:, None]
            counted += blanks
        met = grid.partners > 0
        return _measured(sums, np.where(met, counted, 0), np.where(met, group.size, 0))


@dataclass(kw_only=True, eq=False)
class CorpusSelf(_Pooled):
    """Self-BLEU or self-chrF from the counts of the whole file at once. Lower is more diverse."""

    axis = "diversity"
    higher_is_better = False
    grows_with_outputs = True  # more outputs are more references, which match more

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Sum each row's counts. A blank, or an output with only blanks beside it, scores the worst."""
        grid = among_outputs(group)
        counted = np.where(grid.partners > 0, group.size - group.blanks, 0)
        segments = np.full(len(group.at), group.size if group.size > 1 else 0)
        return _measured(self._summed(group, grid, pairs.texts), counted, segments)


def _measured(sums: Ints, counted: Ints, segments: Ints) -> Measured:
    return Measured(np.column_stack([sums, counted, segments]).astype(np.int32))

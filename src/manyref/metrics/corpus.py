"""Corpus BLEU and chrF: counts summed over the file, each output a segment."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from manyref.metrics.base import Measures, Metric, Summary, jackknife
from manyref.metrics.chunk import Group
from manyref.metrics.planner import Planner
from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Similarity
from manyref.similarity.bleu import Bleu
from manyref.similarity.chrf import Chrf


@dataclass(kw_only=True, eq=False)
class Corpus(Metric):
    """bleu or chrf pooled over the file, each output a segment with all its references."""

    axis = "accuracy"

    similarity: Similarity
    blank: Literal["floor", "empty"] = option(
        "floor", "a blank output scores 0, or as in sacrebleu is only short, which can help"
    )

    def __post_init__(self) -> None:
        if not isinstance(self.similarity, Bleu | Chrf):
            raise InputError("only bleu, chrf, distinct-N and entropy-N have a corpus form.")
        self._counter = self.similarity

    @property
    def needs(self) -> tuple[str, ...]:
        """References."""
        return ("references",)

    @property
    def similarities(self) -> tuple[Similarity, ...]:
        """Its one similarity."""
        return (self.similarity,)

    def measure(self, group: Group, planner: Planner) -> Measures:
        """Each row's summed counts, then its segments that count and all its segments."""
        empty = group.blanks * (self.blank == "empty")
        sums = self._counter.empty_statistics(planner.texts, group.references) * empty[:, None]
        scored = group.reference_repeats.sum(axis=1) > group.human  # a lone reference meets none
        if group.outputs.size and scored.any():
            rows = group.subset(scored)
            own = rows.repeats if rows.human else None
            counts = self._counter.statistics(planner.texts, rows.outputs, rows.references, own)
            sums[scored] += (counts * rows.repeats[:, :, None]).sum(axis=1)
        pooled = group.sizes - group.blanks + empty
        return np.column_stack([sums, pooled * scored, group.sizes * scored])

    def summarise(self, measures: Measures) -> Summary:
        """The score of the summed counts, times the share of the outputs that are not blank."""
        total = measures.sum(axis=0, keepdims=True)
        sums = np.vstack([total, total - measures])
        shares = sums[:, -2] / np.where(sums[:, -1] > 0, sums[:, -1], np.nan)
        scores = self._counter.from_statistics(sums[:, :-2]) * shares
        return jackknife(float(scores[0]), scores[1:])

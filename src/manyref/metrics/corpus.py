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
    blank: Literal["miss", "empty"] = option(
        "miss", "a blank output is all wrong, or as in sacrebleu only short, which can help"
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
        """Each row's summed counts. A lone reference, with no other to meet, has none."""
        sums = self._counter.blank_statistics(planner.texts, group.references, self.blank == "miss")
        sums *= group.blanks[:, None]
        scored = group.reference_repeats.sum(axis=1) > group.human
        if group.outputs.size and scored.any():
            rows = group.subset(scored)
            own = rows.repeats if rows.human else None
            counts = self._counter.statistics(planner.texts, rows.outputs, rows.references, own)
            sums[scored] += (counts * rows.repeats[:, :, None]).sum(axis=1)
        return np.column_stack([sums, scored])

    def summarise(self, measures: Measures) -> Summary:
        """The score of the summed counts."""
        if not measures[:, -1].any():
            return jackknife(np.nan, np.full(len(measures), np.nan))
        counts = measures[:, :-1]
        total = counts.sum(axis=0, keepdims=True)
        scores = self._counter.from_statistics(np.vstack([total, total - counts]))
        return jackknife(float(scores[0]), scores[1:])

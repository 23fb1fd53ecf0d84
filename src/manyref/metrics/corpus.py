"""Corpus BLEU and chrF: counts summed over the file, each output a segment."""

from dataclasses import dataclass, replace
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
from manyref.stats.types import Bools, Floats, Ints

_BLOCK = 1 << 16  # examples left out at a time, to bound memory


@dataclass(kw_only=True, eq=False)
class _Pooled(Metric):
    """A row's measure is its summed counts, then its segments that count, then all its segments."""

    similarity: Similarity

    def __post_init__(self) -> None:
        if not isinstance(self.similarity, Bleu | Chrf):
            raise InputError("only bleu, chrf, distinct-N and entropy-N have a corpus form.")
        self._counter = self.similarity

    @property
    def similarities(self) -> tuple[Similarity, ...]:
        """Its one similarity."""
        return (self.similarity,)

    def _summed(self, group: Group, planner: Planner, scored: Bools) -> Ints:
        """The counts of the outputs that are not blank, in the `scored` rows."""
        sums = np.zeros((len(group.at), self._counter.statistics_size), dtype=np.int64)
        if group.outputs.size and scored.any():
            rows = group.subset(scored)
            own = rows.repeats if rows.human else None
            counts = self._counter.statistics(planner.texts, rows.outputs, rows.references, own)
            sums[scored] += (counts * rows.repeats[:, :, None]).sum(axis=1)
        return sums

    def summarise(self, measures: Measures) -> Summary:
        """The score of the summed counts, averaged with the worst score for the other segments."""
        total = measures.sum(axis=0, keepdims=True)
        blocks = (measures[n : n + _BLOCK] for n in range(0, len(measures), _BLOCK))
        without_each = np.concatenate([self._score(total - block) for block in blocks])
        return jackknife(float(self._score(total)[0]), without_each)

    def _score(self, sums: Ints) -> Floats:
        shares = sums[:, -2] / np.where(sums[:, -1] > 0, sums[:, -1], np.nan)
        worst = self.similarity.floor if self.higher_is_better else self.similarity.ceiling
        return np.asarray(
            self._counter.from_statistics(sums[:, :-2]) * shares + worst * (1 - shares)
        )


@dataclass(kw_only=True, eq=False)
class Corpus(_Pooled):
    """bleu or chrf pooled over the file, each output a segment with all its references."""

    axis = "accuracy"

    blank: Literal["floor", "empty"] = option(
        "floor", "a blank output scores 0, or as in sacrebleu is only short, which can help"
    )

    @property
    def needs(self) -> tuple[str, ...]:
        """References."""
        return ("references",)

    def measure(self, group: Group, planner: Planner) -> Measures:
        """A lone reference, with no other to meet, has no segment."""
        scored = group.reference_repeats.sum(axis=1) > group.human
        empty = group.blanks * (self.blank == "empty")
        sums = self._counter.empty_statistics(planner.texts, group.references) * empty[:, None]
        sums += self._summed(group, planner, scored)
        pooled = group.sizes - group.blanks + empty
        return np.column_stack([sums, pooled * scored, group.sizes * scored]).astype(np.int32)


@dataclass(kw_only=True, eq=False)
class CorpusSelf(_Pooled):
    """The same, with an example's other outputs as the references. Lower is more diverse."""

    axis = "diversity"

    @property
    def higher_is_better(self) -> bool:
        """It is a similarity."""
        return False

    @property
    def grows_with_outputs(self) -> bool:
        """More references match more."""
        return True

    def measure(self, group: Group, planner: Planner) -> Measures:
        """A blank, and an output with only blanks beside it, get the ceiling."""
        real = group.sizes - group.blanks
        own = replace(group, references=group.outputs, reference_repeats=group.repeats, human=True)
        sums = self._summed(own, planner, real > 1)
        return np.column_stack([sums, real * (real > 1), group.sizes * (group.sizes > 1)]).astype(
            np.int32
        )

"""`modes`: the number of different answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyref.alikeness.base import Sameness
from manyref.alikeness.judged import Answers, JudgedSameness
from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.metrics.base import Measured
from manyref.metrics.overall import best_of_copies
from manyref.metrics.qualities import OnQuality
from manyref.quality.base import Quality
from manyref.quality.recommended import JUNK
from manyref.runtime.options import option
from manyref.similarity.base import Texts
from manyref.stats.types import Floats


@dataclass(kw_only=True, eq=False)
class Modes(OnQuality):
    """The number of different answers to one prompt. Blanks, refusals and nonsense do not count."""

    axis = "diversity"
    per_output = "labels"
    needs_unit_scale = True
    grows_with_outputs = True

    quality: Quality = option(
        None, "the quality or similarity that tells junk from an answer; by default, quality"
    )
    junk: float = option(
        JUNK, "an output whose quality is under this is no answer; 0 keeps every output", 0, 1
    )
    sameness: Sameness

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Rate and encode every output."""
        self.sameness.prefetch(groups, pairs.texts)
        super().prefetch(groups, pairs)

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Group and count the outputs that are answers. A row with an unrated output has no count."""
        counts, labels = np.zeros(len(group.at)), np.full(group.outputs.shape, np.nan)
        if not labels.size:
            return Measured(counts, group.per_output(labels, np.nan))
        quality = self.quality.unit_scores(group, pairs)
        counts[np.isnan(quality).any(axis=1)] = np.nan
        for n, places in self._answers(group, quality, pairs.texts).items():
            ids, source = group.outputs[n, places], int(group.source[n])
            if (found := self.sameness.partition(pairs.texts, ids, source)) is None:
                counts[n] = np.nan
            else:
                counts[n], labels[n, places] = len(np.unique(found)), found
        per_output = np.where(quality >= self.junk, group.per_output(labels, np.nan), np.nan)
        return Measured(counts, per_output)

    def _answers(self, group: Group, quality: Floats, texts: Texts) -> dict[int, list[int]]:
        """By row, the places in `group.outputs` of its answers, sorted by their text.

        Rows with no answer, or with an unrated output, are left out.
        """
        answers = best_of_copies(group, quality) >= self.junk
        return {
            n: sorted(np.flatnonzero(answers[n]).tolist(), key=lambda at: texts[ids[at]])
            for n, ids in enumerate(group.outputs)
            if answers[n].any() and not np.isnan(quality[n]).any()
        }


@dataclass(kw_only=True, eq=False)
class JudgedModes(Modes):
    """The number of answers that a judge finds different. Blanks, refusals and nonsense do not count."""

    rates_references = False  # the references' row is not worth a judge's cost
    undefined = "the judge gave no verdict on some outputs. Running again asks only for those"

    sameness: JudgedSameness

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Set the junk aside, and then ask about the sets of all the groups together."""
        super().prefetch(groups, pairs)
        sets = []
        for group in groups:
            quality = self.quality.unit_scores(group, pairs)
            for n, places in self._answers(group, quality, pairs.texts).items():
                sets.append(Answers(tuple(group.outputs[n, places].tolist()), int(group.source[n])))
        self.sameness.decide(pairs.texts, sets)

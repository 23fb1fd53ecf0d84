"""`modes:model=M`: the number of answers that a judge finds different."""

from collections.abc import Sequence
from dataclasses import dataclass

from manyref.alikeness.judged import Answers, JudgedSameness
from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.metrics.modes import Modes


@dataclass(kw_only=True, eq=False)
class JudgedModes(Modes):
    """The number of answers that a judge finds different. A blank or junk is no answer."""

    sameness: JudgedSameness

    @property
    def rates_references(self) -> bool:
        """The references' row is not worth a judge's cost."""
        return False

    @property
    def undefined(self) -> str:
        """A set with a failed verdict has no count."""
        return "the judge gave no verdict on some outputs. Running again asks only for those"

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Set the junk aside, and then ask about the sets of all the groups together."""
        super().prefetch(groups, pairs)
        sets = []
        for group in groups:
            quality = self.quality.unit_scores(group, pairs)
            for n, places in self._answers(group, quality, pairs.texts).items():
                sets.append(Answers(tuple(group.outputs[n, places].tolist()), int(group.source[n])))
        self.sameness.decide(pairs.texts, sets)

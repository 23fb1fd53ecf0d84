"""Metrics for tasks with a right answer: pass@K (Chen et al. 2021) and the majority's vote."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.metrics.base import Measured
from manyref.metrics.qualities import OnQuality
from manyref.quality.base import Quality
from manyref.quality.correct import Correct
from manyref.runtime.errors import InputError, plural
from manyref.runtime.options import option

if TYPE_CHECKING:
    from manyref.answers.question import Question, Verdict
    from manyref.answers.values import Value


@dataclass(kw_only=True, eq=False)
class PassAtK(OnQuality):
    """The chance that at least one of K outputs for a prompt is correct."""

    draws_outputs = True
    needs_unit_scale = True

    k: int
    quality: Quality = option(
        None,
        "what says whether an output is right: correct, or another quality that is 0 or 1, "
        "such as column:passed",
    )

    @property
    def undefined(self) -> str:
        """Why an example has no value: it has fewer than K outputs, or no reference."""
        needed = f"it needs at least {plural(self.k, 'output')} per example"
        return f"{needed}, and a reference" if "references" in self.needs else needed

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """One minus the chance that K outputs, drawn without replacement, all fail."""
        if group.size < self.k:
            return Measured(self.left_out(len(group.at)))
        scores = self.quality.unit_scores(group, pairs)
        if len(between := scores[(scores > 0) & (scores < 1)]):
            raise InputError(
                f"{self.label} needs a quality that is 0 or 1, but {self.quality.label} gave "
                f"{between[0]:g}. For the best of graded scores, use best-{self.quality.label}."
            )
        failed, drawn = group.size - scores.sum(axis=1, keepdims=True), np.arange(self.k)
        return Measured(1 - np.prod((failed - drawn).clip(0) / (group.size - drawn), axis=1))


@dataclass(kw_only=True, eq=False)
class Majority(OnQuality):
    """Whether the commonest final answer is correct. A tie with wrong answers earns part of a point."""

    grows_with_outputs = True  # a larger vote is surer

    quality: Correct

    def measure(self, group: Group, pairs: Pairs) -> Measured:
        """Hold a vote in each row. An output without a final answer, such as a blank, has none."""
        if not group.outputs.size:
            return Measured(np.zeros(len(group.at)))
        rows = zip(self.quality.verdicts(group, pairs.texts), group.repeats.tolist(), strict=True)
        return Measured(np.array([_vote(*row, repeats) for row, repeats in rows]))


def _vote(question: "Question", verdicts: list["Verdict"], repeats: list[int]) -> float:
    """The share of the winning votes that are correct."""
    voters = [(v, copies) for v, copies in zip(verdicts, repeats, strict=True) if v.answer]
    counts: Counter[Value | None] = Counter()
    for verdict, copies in voters:
        counts[verdict.answer] += copies

    def commonest_first(voter: tuple["Verdict", int]) -> tuple[Any, ...]:
        """A fixed order, since equality by value is not transitive: 50 = 50% = 0.5, but 50 is not 0.5."""
        answer, wording = voter[0].answer, voter[0].wording
        assert answer
        return -counts[answer], len(wording), answer.key, answer.name or "", answer.formula or ""

    camps: dict[Verdict, list[bool]] = {}  # by their first voter: whether each vote is right
    for verdict, copies in sorted(voters, key=commonest_first):
        leader = next((leader for leader in camps if question.agree(leader, verdict)), verdict)
        camps.setdefault(leader, []).extend([verdict.correct] * copies)
    most = max(map(len, camps.values()), default=0)
    winning = [vote for votes in camps.values() if len(votes) == most for vote in votes]
    return winning.count(True) / len(winning) if winning else 0.0

"""`correct`: whether an output's final answer is a reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.quality.base import Answer, RatedQuality
from manyref.runtime.options import option
from manyref.similarity.base import Texts
from manyref.stats.types import Floats

if TYPE_CHECKING:  # its patterns are slow to compile, so only a run that needs them imports it
    from manyref.answers.question import Question, Verdict


@dataclass(kw_only=True, eq=False)
class Correct(RatedQuality):
    """The share of outputs whose final answer equals a reference. Numbers are compared by value."""

    own_needs = ("references",)
    rates_references = False

    pattern: str | None = option(
        None, "a regular expression; its last match, or that match's group, is the final answer"
    )

    def __post_init__(self) -> None:
        if self.pattern:
            from manyref.answers.question import compiled

            compiled(self.pattern)

    @property
    def uses(self) -> set[str]:
        """The references, and the source, which shows a question's options and its own words."""
        return {"references", "source"}

    @property
    def basis(self) -> str:
        """What `correct` checks, for the verdict's explanation."""
        return "whether each output's final answer equals a reference."

    def has_one_answer(self, reference: str) -> bool:
        """An output is right only if its final answer equals the reference."""
        return True

    def rate(self, answers: Sequence[Answer], pairs: Pairs) -> Floats:
        """1 or 0 for each answer."""
        return np.array([1.0 if self._verdict(a, pairs.texts).correct else 0.0 for a in answers])

    def verdicts(self, group: Group, texts: Texts) -> "list[tuple[Question, list[Verdict]]]":
        """For each row, its question and the verdict on each of its distinct outputs."""
        answers, count = self._answers(group, texts), group.outputs.shape[1]
        rows = [answers[start : start + count] for start in range(0, len(answers), count)]
        return [(self._question(r[0], texts), [self._verdict(a, texts) for a in r]) for r in rows]

    def _verdict(self, answer: Answer, texts: Texts) -> "Verdict":
        question = self._question(answer, texts)
        return texts.shared((question, answer.output), lambda: question.judge(texts[answer.output]))

    def _question(self, answer: Answer, texts: Texts) -> "Question":
        def build() -> "Question":
            from manyref.answers.question import Question

            source = "" if answer.source is None else texts[answer.source]
            return Question([texts[n] for n in answer.references], source, self.pattern)

        return texts.shared(("question", self.pattern, answer.references, answer.source), build)

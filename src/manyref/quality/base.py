"""The protocol of a quality, which scores one output, and a base class for most qualities."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from manyref.chunks.chunk import NO_TEXT, Group
from manyref.chunks.pairs import Pairs
from manyref.data.example import Example, Message
from manyref.similarity.base import Part, Texts
from manyref.stats.types import Floats


@dataclass(kw_only=True, eq=False)
class Quality(Part, ABC):
    """Scores one output, and may see its source and references. Higher is better."""

    rates_references: ClassVar[bool] = True  # whether the references' row gets a value
    noise: ClassVar[float] = (
        0.0  # a gap in its mean, from 0 to 1, that is too small to mean anything
    )
    undefined: ClassVar[str] = "there is no reference to compare with"  # why a score is NaN

    @property
    def basis(self) -> str:
        """The words that tell users what a verdict rests on. They complete "Quality is ..."."""
        return f"each output's {self.label}."

    @property
    def doubt(self) -> str | None:
        """Why this quality can support no verdict in this run, and what would. None if it can."""
        return None

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Do the costly work for several groups at once, which is faster and changes no score."""

    @abstractmethod
    def scores(self, group: Group, pairs: Pairs) -> Floats:
        """Score the outputs in their given order, (rows, size). NaN means that there is no score."""

    def to_unit(self, scores: Floats) -> Floats:
        """Bring this quality's scores onto a scale from 0 to 1."""
        return scores

    def has_one_answer(self, reference: str) -> bool:
        """Whether no other answer gets credit when this is the only reference."""
        return False

    def asks_for_one_answer(self, group: Group, pairs: Pairs) -> list[bool]:
        """For each row, whether this quality can tell from the source that one answer is right.

        There, a new answer is a wrong one or only another name, so being new must earn nothing.
        """
        return [False] * len(group.rows)

    def check_unit(self, examples: Sequence[Example]) -> None:
        """Refuse examples whose scores `to_unit` could not bring between 0 and 1."""

    def unit_scores(self, group: Group, pairs: Pairs) -> Floats:
        """Score the outputs from 0 to 1, (rows, size). A blank output gets 0."""
        if group.human and not self.rates_references:
            return np.full(group.slots.shape, np.nan)
        return np.where(group.slots == NO_TEXT, 0.0, self.to_unit(self.scores(group, pairs)))


class Answer(NamedTuple):
    """An output to rate, with its context, as ids in the chunk's texts.

    A field that the quality does not use is left empty.
    """

    output: int
    source: int | None
    references: tuple[int, ...]  # distinct, and in the order of their texts
    messages: tuple[Message, ...] | None


def chat_of(messages: tuple[Message, ...] | None, source: str | None) -> tuple[Message, ...]:
    """Return the chat that an output replies to. A plain source becomes one message from a user."""
    return messages or ((Message("user", source),) if source else ())


@dataclass(kw_only=True, eq=False)
class RatedQuality(Quality):
    """A quality that rates a flat list of answers. Each distinct answer of a chunk is rated once."""

    floor: float = 0.0  # what a blank output scores

    @abstractmethod
    def rate(self, answers: Sequence[Answer], pairs: Pairs) -> Floats:
        """Score each answer. None of them is blank, and each has the fields that the quality needs."""

    def prefetch(self, groups: Sequence[Group], pairs: Pairs) -> None:
        """Rate the answers of all the groups in one list."""
        self._rated([a for group in groups for a in self._answers(group, pairs.texts)], pairs)

    def scores(self, group: Group, pairs: Pairs) -> Floats:
        """Look up each answer's score, and rate those that are new."""
        rated = self._rated(self._answers(group, pairs.texts), pairs)
        return group.per_output(np.reshape(rated, group.outputs.shape), self.floor)

    def _rated(self, answers: list[Answer], pairs: Pairs) -> list[float]:
        known: dict[Answer, float] = pairs.texts.shared((self, "ratings"), dict)
        new = [answer for answer in dict.fromkeys(answers) if answer not in known]
        if "references" in self.needs:
            new = [answer for answer in new if answer.references]
        if new:
            known.update(zip(new, self.rate(new, pairs).tolist(), strict=True))
        return [known.get(answer, np.nan) for answer in answers]

    def _answers(self, group: Group, texts: Texts) -> list[Answer]:
        """List the distinct outputs of each row. A reference is scored against the other references."""
        answers, uses = [], self.uses
        for n, row in enumerate(group.rows):
            source = int(group.source[n])
            given = source if "source" in uses and source != NO_TEXT else None
            listed = group.references[n].tolist() if "references" in uses else []
            references = tuple(sorted(listed, key=texts.__getitem__))
            messages = row.messages if "messages" in uses else None
            for output, copies in zip(group.outputs[n].tolist(), group.repeats[n], strict=True):
                others = references
                if group.human and copies == 1:
                    others = tuple(text for text in references if text != output)
                answers.append(Answer(output, given, others, messages))
        return answers

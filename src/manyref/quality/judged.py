"""`judge`: a language model's verdict on each output."""

import hashlib
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from manyref.chunks.pairs import Pairs
from manyref.data.content import read_text
from manyref.data.example import Message, is_blank
from manyref.judging.appeals import without_appeals
from manyref.judging.judge import Judge
from manyref.judging.questions import Question, rating_question
from manyref.quality.base import Answer, RatedQuality, chat_of
from manyref.quality.gold import final_part, is_gold
from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Run
from manyref.stats.types import Floats


@dataclass(kw_only=True, eq=False)
class Judged(RatedQuality):
    """How good a language model of your choice finds each output, from 0 to 1."""

    rates_references = False  # their row is not worth paying for
    undefined = "the judge gave no verdict on an output. Running again asks only for those"

    judge: Judge
    rubric: str | None = option(None, "a text file that says what makes an output good")
    references: bool = option(True, "show the judge the references, where there are some")

    def __post_init__(self) -> None:
        self._rubric = _read_rubric(self.rubric) if self.rubric else None

    @property
    def uses(self) -> set[str]:
        """The judge sees the prompt, and the references unless `references=false` hides them."""
        return {"source", "messages", *(["references"] if self.references else [])}

    @property
    def basis(self) -> str:
        """Names the judge and its rubric, for the verdict's explanation."""
        rubric = f", by the rubric {self.rubric}" if self.rubric else ""
        return f"the verdict of {self.judge.model}{rubric}, and is only as good as that judge."

    def has_one_answer(self, reference: str) -> bool:
        """A judge that is shown a short gold answer credits no other, however that one is worded."""
        return self.references and is_gold(final_part(reference))

    def settings(self) -> dict[str, Any]:
        """The settings for the signature, with a hash of the rubric's text in place of its file name."""
        digest = self._rubric and hashlib.sha256(self._rubric.encode()).hexdigest()[:12]
        return super().settings() | ({"rubric": digest} if digest else {})

    def announce(self, run: Run) -> None:
        """Say how many calls the run will make."""
        self.judge.expect(self.label, self._all_questions(run))

    def rate(self, answers: Sequence[Answer], pairs: Pairs) -> Floats:
        """Ask the judge about each answer. Where that takes two questions, the lower verdict counts."""
        texts, questions = pairs.texts, []
        for answer in answers:
            source = None if answer.source is None else texts[answer.source]
            references = [texts[reference] for reference in answer.references]
            prompt = chat_of(answer.messages, source)
            questions.append(self._questions(texts[answer.output], prompt, references))
        every = [question for own in questions for question in own]
        verdicts = dict(zip(every, self.judge.ask(every).tolist(), strict=True))
        return np.array([np.min([verdicts[q] for q in own] or self.floor) for own in questions])

    def _all_questions(self, run: Run) -> Iterator[Question]:
        """Example by example, the distinct questions about all the systems' outputs."""
        for aligned in zip(*run.systems, strict=True):
            yield from {
                question
                for e in aligned
                for output in e.outputs
                for question in self._questions(output, chat_of(e.messages, e.source), e.references)
            }

    def _questions(
        self, output: str, prompt: Sequence[Message], references: Sequence[str]
    ) -> list[Question]:
        """The questions for one output: one as it is, and one without its appeals to the judge.

        An output that is nothing but an appeal gets no question.
        """
        shown = sorted(set(references)) if self.references else []
        rest = without_appeals(output, [*(message.content for message in prompt[-1:]), *shown])
        versions = () if is_blank(rest) else dict.fromkeys((output, rest))
        return [rating_question(text, prompt, shown, self._rubric) for text in versions]


def _read_rubric(name: str) -> str:
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(f"there is no file {name}. Put the rubric in a text file, and name that.")
    if is_blank(text := read_text(path)):
        raise InputError(f"{name} is empty. Write in it what makes an output good.")
    # However it was saved, it must make the same prompts, or its verdicts are paid for again.
    lines = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip().splitlines()
    return "\n".join(line.rstrip() for line in lines)

"""`quality`: whether an output is a sensible answer to its source. It needs no references."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyref.chunks.chunk import NO_TEXT, Group
from manyref.chunks.pairs import Pairs
from manyref.quality.base import Answer, RatedQuality
from manyref.quality.reader import Reader, Reading
from manyref.similarity.base import Run, Texts
from manyref.stats.types import Floats
from manyref.text.language import foreign_share, is_foreign, language_of, names_language
from manyref.text.repetition import freshness
from manyref.text.words import words_of

JUNK = 0.15  # an output whose `quality` is under this is no answer
UNKNOWN = 0.5  # the quality of an output in a language that the reader does not know
WAY_OUT = (
    "For a pick, add references, or name a quality that you trust: "
    "-m overall:quality=column:NAME, or a strong model as the judge."
)

_ANSWERS = (0.1, 0.5)  # chances of being an answer: up to the first it is junk, from the second not
_SALAD = (0.2, 0.7)  # the same for the chance of being word salad, the other way round
_RAMBLES = (0.3, 0.6)  # the same for the chance of rambling
_RAMBLING_KEEPS = 0.22  # of its score: it is a poor answer, but no junk
_WORST_ANSWER = 0.3  # the quality of an answer that is no junk, but has the lowest grade
_ECHOED = 0.8  # the share of the source's words that an echo has
_MOST_UNREAD = 0.25  # the share of sources that may be missing or unreadable in a verdict


@dataclass(kw_only=True, eq=False)
class Sensible(RatedQuality):
    """Whether each output is a sensible answer that does what the prompt asks, from 0 to 1."""

    noise = 0.05  # a system's style alone moves its mean by about this much

    reading: Reader

    @property
    def uses(self) -> set[str]:
        """It reads the source, which includes a chat's earlier turns, and any system message."""
        return {"source", "messages"}

    @property
    def basis(self) -> str:
        """Say in the verdict what a small model can tell, and what it cannot."""
        return (
            "a small model's view: it screens out junk, but cannot check facts or tell a good "
            "answer from a better one. Where a prompt seems to have one right answer, diversity "
            "earns nothing."
        )

    @property
    def doubt(self) -> str | None:
        """Allow a verdict only on English sources, which are what the reader was checked on."""
        return self._doubt and f"{self._doubt} {WAY_OUT}"

    def prepare(self, run: Run) -> None:
        """Check whether the reader can judge this run."""
        self._doubt: str | None = None
        examples = [example for examples in run.systems for example in examples]
        if self.reading.checkpoint is None:
            self._doubt = "With reader=none, nothing tells an answer from junk."
        elif sum(not e.source for e in examples) > _MOST_UNREAD * len(examples):
            self._doubt = "Without sources, nothing shows whether an output answers its prompt."
        elif run.language != "en":
            self._doubt = (
                f"In {run.language!r}, quality is a rough screen that was fitted on English alone."
            )
        elif foreign_share(run.sources, "en") > _MOST_UNREAD:
            self._doubt = "Many sources are not in English, so quality cannot read them."

    def rate(self, answers: Sequence[Answer], pairs: Pairs) -> Floats:
        """Score each output by the reader, unless it loops, echoes or is in the wrong language."""
        texts = pairs.texts
        scores = np.array([self._kept(answer, texts) for answer in answers])
        live = np.flatnonzero(scores).tolist()
        for n, (reading, with_source) in zip(
            live, self.readings([answers[n] for n in live], texts), strict=True
        ):
            if reading is None:
                scores[n] *= UNKNOWN
            else:
                scores[n] *= sensible(reading) if with_source else soundness(reading)
        return scores

    def asks_for_one_answer(self, group: Group, pairs: Pairs) -> list[bool]:
        """Ask the reader about each row's source."""
        sources = ["" if n == NO_TEXT else pairs.texts[n] for n in group.source.tolist()]
        return self.reading.have_one_answer(sources, pairs.texts)

    def readings(
        self, answers: Sequence[Answer], texts: Texts
    ) -> list[tuple[Reading | None, bool]]:
        """Return each output's reading, and whether the reader saw a source with it.

        The reading is None if the reader does not know the output's language.
        """
        readable = functools.cache(lambda text: self.reading.knows(language_of(texts[text])))
        wanted = {
            answer: (
                texts[answer.source]
                if answer.source is not None and readable(answer.source)
                else "",
                texts[answer.output],
            )
            for answer in answers
            if readable(answer.output)
        }
        found = dict(zip(wanted, self.reading.read(list(wanted.values()), texts), strict=True))
        return [(found[a], bool(wanted[a][0])) if a in found else (None, False) for a in answers]

    def _kept(self, answer: Answer, texts: Texts) -> float:
        """The share of its score that an output keeps after the checks that need no model."""
        output, source = texts[answer.output], source_text(answer, texts)
        if is_echo(output, source):
            return 0.0
        if is_foreign(output, [self.reading.language, *filter(None, [language_of(source)])]):
            prompt = [source, *(message.content for message in answer.messages or ())]
            if not any(names_language(text, language_of(output) or "") for text in prompt):
                return 0.0
        return freshness(output)


def sensible(reading: Reading) -> float:
    """Turn a reading into a quality: 0 for junk, and more the better people would rate the answer."""
    graded = _WORST_ANSWER + (1 - _WORST_ANSWER) * reading.grade
    graded *= float(np.interp(reading.rambles, _RAMBLES, (1, _RAMBLING_KEEPS)))
    return float(np.interp(reading.answers, _ANSWERS, (0, 1)) * graded * reading.whole)


def soundness(reading: Reading) -> float:
    """Rate a text from 0 for word salad to 1 for one that makes sense, whatever it answers."""
    return float(np.interp(reading.salad, _SALAD, (1, 0)) * reading.whole)


def is_echo(output: str, source: str) -> bool:
    """Whether an output has nearly all of its source's words, in their order, and no others."""
    asked, said = words_of(source), words_of(output)
    if not said or not set(said) <= set(asked) or len(set(said)) < _ECHOED * len(set(asked)):
        return False
    remaining = iter(asked)  # a sorted list, or a sentence made of given words, is no echo
    return all(word in remaining for word in dict.fromkeys(said))


def source_text(answer: Answer, texts: Texts) -> str:
    """Return an answer's source, or an empty text if it has none."""
    return "" if answer.source is None else texts[answer.source]

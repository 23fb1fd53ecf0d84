"""The recommended qualities: `accuracy`, and `quality`, which needs no references.

docs/choosing.md says what the constants were chosen on and checked against.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyref.chunks.chunk import NO_TEXT
from manyref.chunks.pairs import Pairs
from manyref.quality.base import Answer, RatedQuality
from manyref.similarity.base import Texts
from manyref.similarity.evidence import Evidence, content_hashes
from manyref.stats.types import Floats, Ints
from manyref.text.arrays import offsets_of

_RELATED = 0.4  # the cosine with the reference under which a match of tokens counts for less
_NOT_ENTAILED = 0.1  # the share of its score that an output loses if it is not entailed
_DESPITE_CONTRADICTION = 0.55  # the closeness above which a contradiction takes most of the rest
_CERTAIN = 0.98  # from this chance on, a contradiction takes a share of the whole score too
_CONTRADICTED = 0.7  # that share, at certainty
_NATURAL = 0.5  # the orderliness from which a text loses nothing
_DISORDERED = 0.2  # the share of its score that shuffled text keeps
_ON_TOPIC = 0.5  # the cosine with the source from which a text is fully relevant


def soundness(
    evidence: Evidence, texts: Texts, outputs: Ints, sources: Ints, standards: Ints | None = None
) -> Floats:
    """The share of its score that each output keeps, if it is out of order or copies the source.

    A standard, which is a reference, excuses as much of either as it has itself.
    """
    orderly, novel = evidence.orderliness(texts, outputs), evidence.novelty(texts, outputs, sources)
    enough_order, enough_novelty = np.full(len(outputs), _NATURAL), np.ones(len(outputs))
    if standards is not None:
        enough_order = np.minimum(enough_order, evidence.orderliness(texts, standards))
        enough_novelty[novel < 1] = evidence.novelty(
            texts, standards[novel < 1], sources[novel < 1]
        )
    order = np.divide(
        orderly, enough_order, out=np.ones(len(outputs)), where=orderly < enough_order
    )
    novelty = np.divide(
        novel, enough_novelty, out=np.ones(len(outputs)), where=novel < enough_novelty
    )
    return np.asarray((_DISORDERED + (1 - _DISORDERED) * order) * novelty)


@dataclass(kw_only=True, eq=False)
class Sensible(RatedQuality):
    """Whether each output is a sensible answer to its source, from 0 to 1."""

    evidence: Evidence

    @property
    def uses(self) -> set[str]:
        """The source, where there is one."""
        return {"source"}

    def rate(self, answers: Sequence[Answer], pairs: Pairs) -> Floats:
        """In a natural order, about the source, and not a copy of it."""
        texts, (outputs, sources) = pairs.texts, _outputs_and_sources(answers)
        relevance, known = np.ones(len(outputs)), sources != NO_TEXT
        if known.any():
            cosines = self.evidence.pairs(texts, outputs[known], sources[known])
            relevance[known] = (cosines / _ON_TOPIC).clip(0, 1)
        return relevance * soundness(self.evidence, texts, outputs, sources)


@dataclass(kw_only=True, eq=False)
class Accuracy(RatedQuality):
    """Agreement with the closest reference, from 0 for unrelated text to 1 for a reference."""

    own_needs = ("references",)

    evidence: Evidence

    @property
    def uses(self) -> set[str]:
        """The source too, where there is one."""
        return {"references", "source"}

    def rate(self, answers: Sequence[Answer], pairs: Pairs) -> Floats:
        """Closeness to the closest reference, less a share for each fault."""
        evidence, texts = self.evidence, pairs.texts
        outputs, sources = _outputs_and_sources(answers)
        counts = [len(answer.references) for answer in answers]
        left = np.repeat(outputs, counts)
        right = np.array([text for answer in answers for text in answer.references])
        close = evidence.closeness(pairs.scores(evidence.matcher, left, right))
        scores, closest = np.empty(len(answers)), outputs.copy()
        for n, start in enumerate(offsets_of(counts)[:-1]):
            own = slice(start, start + counts[n])
            if outputs[n] in right[own]:
                scores[n] = 1.0
                continue
            scores[n] = close[own].max()
            level = right[own][close[own] >= scores[n] - 1e-6]
            closest[n] = level[content_hashes(texts, level).argmax()]
        scores *= (evidence.pairs(texts, outputs, closest) / _RELATED).clip(0, 1)
        if evidence.entailment:
            entailed, contradicted = evidence.relations(texts, closest, outputs).T
            scores -= 0.9 * contradicted * (scores - _DESPITE_CONTRADICTION).clip(0)
            scores *= 1 - _NOT_ENTAILED * (1 - entailed)
            scores *= 1 - _CONTRADICTED * ((contradicted - _CERTAIN) / (1 - _CERTAIN)).clip(0)
        return scores * soundness(evidence, texts, outputs, sources, closest)


def _outputs_and_sources(answers: Sequence[Answer]) -> tuple[Ints, Ints]:
    sources = [NO_TEXT if answer.source is None else answer.source for answer in answers]
    return np.array([answer.output for answer in answers]), np.array(sources)

"""The models that hold an output against a reference: an encoder, and one for entailment."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyref.runtime.options import option
from manyref.similarity.base import Part, Run, Similarity, Texts
from manyref.similarity.bertscore import BertScore
from manyref.similarity.contextual import depth_of
from manyref.similarity.nli import recommended_entailment
from manyref.similarity.sbert import SentenceBert
from manyref.stats.types import Floats, Ints

TextPairs = Sequence[tuple[str, str]]

ENCODER = "sentence-transformers/paraphrase-MiniLM-L12-v2"
_UNRELATED = (  # sentences whose mean match with each other is the zero of a match
    "The ferry leaves the harbour at noon.",
    "Mix two eggs with the flour and the milk.",
    "Interest rates rose for a third month in a row.",
    "My sister is afraid of spiders.",
    "A triangle has three sides.",
    "The goalkeeper was sent off in the second half.",
)
_LONGEST = 600  # characters of each text that the entailment model reads
_BLOCK = 2000  # pairs whose texts are encoded together
_LEAST_CHANCE = 1e-6


@dataclass(kw_only=True, eq=False)
class Matcher(Part):
    """Compares texts that need not be a chunk's own, such as one passage of an output."""

    cost = "paraphrase-MiniLM-L12-v2, 130 MB; DeBERTa-v3-base-mnli-fever-anli, 370 MB"
    costly = True

    encoder: str | None = option(None, "a sentence-embedding model in place of the default")
    nli: str | None = option(None, "an entailment model in place of the default, or none")

    def prepare(self, run: Run) -> None:
        """Choose the models by the language, and find their files."""
        model = self.encoder or (ENCODER if run.language == "en" else SentenceBert.multilingual)
        self._sentences = SentenceBert(model=model, quick=True)
        self._sentences.prepare(run)
        last_layer = depth_of(self._sentences.checkpoint.config)
        self._tokens = BertScore(model=model, layer=last_layer, part="recall", quick=True)
        self._tokens.prepare(run)
        self._entailment = recommended_entailment(self.nli, run)

    def settings(self) -> dict[str, Any]:
        """Each model with its revision."""
        encoder, nli = (
            f"{part.checkpoint.name}@{part.checkpoint.revision[:12]}" if part else "none"
            for part in (self._sentences, self._entailment)
        )
        return {"matcher": encoder, "nli": nli, "precision": self._sentences.hardware.precision}

    def closeness(self, pairs: TextPairs) -> Floats:
        """The cosine of each pair's embeddings, from 0 for unrelated texts to 1."""
        return _rescaled(self._sentences, pairs, self._unrelated[0])

    def recall(self, pairs: TextPairs) -> Floats:
        """How well each token of the second text is matched in the first, on the same scale."""
        return _rescaled(self._tokens, pairs, self._unrelated[1])

    def entailment(self, pairs: TextPairs) -> tuple[Floats, Floats]:
        """For each premise and claim: the log odds that it follows, and the chance that it is denied.

        The odds are those of entailment against contradiction. With no model, every claim follows.
        """
        if self._entailment is None or not pairs:
            return np.full(len(pairs), np.inf), np.zeros(len(pairs))
        texts, premises, claims = _indexed([(a[:_LONGEST], b[:_LONGEST]) for a, b in pairs])
        follows, denied = self._entailment.relations(texts, claims, premises).T
        # A model with two labels only tells whether a claim follows.
        against = denied if denied.any() else 1 - follows
        return np.log(follows.clip(_LEAST_CHANCE) / against.clip(_LEAST_CHANCE)), denied

    @functools.cached_property
    def _unrelated(self) -> list[float]:
        texts, (left, right) = Texts(_UNRELATED), np.triu_indices(len(_UNRELATED), 1)
        return [float(s.pairs(texts, left, right).mean()) for s in (self._sentences, self._tokens)]


def _rescaled(similarity: Similarity, pairs: TextPairs, zero: float) -> Floats:
    blocks = [pairs[start : start + _BLOCK] for start in range(0, len(pairs), _BLOCK)]
    scores = np.concatenate([np.empty(0), *(similarity.pairs(*_indexed(b)) for b in blocks)])
    return np.asarray(((scores - zero) / max(1 - zero, _LEAST_CHANCE)).clip(0, 1))


def _indexed(pairs: TextPairs) -> tuple[Texts, Ints, Ints]:
    """The distinct texts, and each pair as two indices into them."""
    ids: dict[str, int] = {}
    left, right = np.array([[ids.setdefault(text, len(ids)) for text in pair] for pair in pairs]).T
    return Texts(list(ids)), left, right

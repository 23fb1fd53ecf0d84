"""The models that compare an output with a reference: an encoder and an entailment model."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from manyref.models.loading.hub import locate
from manyref.runtime.options import option
from manyref.similarity.base import Part, Run, Texts
from manyref.similarity.bertscore import BertScore
from manyref.similarity.contextual import depth_of
from manyref.similarity.nli import recommended_entailment
from manyref.similarity.sbert import SentenceBert
from manyref.stats.types import Floats, Ints

TextPairs = Sequence[tuple[str, str]]
TableTexts = tuple[Sequence[str], Sequence[str]]  # the texts of its rows, and those of its columns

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
_LEAST_CHANCE = 1e-6


@dataclass(kw_only=True, eq=False)
class Matcher(Part):
    """Compares any texts, even those that are not in the chunk, such as a passage of an output."""

    cost = "paraphrase-MiniLM-L12-v2, 130 MB; DeBERTa-v3-base-mnli-fever-anli, 370 MB"
    costly = True

    encoder: str | None = option(None, "a sentence-embedding model in place of the default")
    nli: str | None = option(None, "an entailment model in place of the default, or none")

    def prepare(self, run: Run) -> None:
        """Choose the models by the language, and find their files."""
        model = self.encoder or (ENCODER if run.language == "en" else SentenceBert.multilingual)
        last_layer = depth_of(locate(model).config)
        self._tokens = BertScore(model=model, layer=last_layer, part="recall", quick=True)
        self._tokens.prepare(run)
        self._entailment = recommended_entailment(self.nli, run)

    def settings(self) -> dict[str, Any]:
        """Name each model with its revision, for the signature."""
        encoder, nli = (
            f"{part.checkpoint.name}@{part.checkpoint.revision[:12]}" if part else "none"
            for part in (self._tokens, self._entailment)
        )
        return {"matcher": encoder, "nli": nli, "precision": self._tokens.hardware.precision}

    def closeness(self, tables: Sequence[TableTexts], texts: Texts) -> Iterator[Floats]:
        """For each table, yield the cosines of its rows with its columns, (rows, columns).

        They are rescaled so that unrelated texts get 0. `texts` remembers the embeddings.
        """
        known: dict[str, Floats] = texts.shared((self, "embeddings"), dict)
        wanted = dict.fromkeys(text for table in tables for side in table for text in side)
        if new := [text for text in wanted if text not in known]:
            known.update(zip(new, self._embed(new, texts), strict=True))
        for table in tables:
            rows, columns = (np.array([known[text] for text in side]) for side in table)
            yield _rescaled(rows @ columns.T, self._unrelated_closeness)

    def recall(self, pairs: TextPairs) -> Floats:
        """Return how well each pair's first text matches the tokens of its second, from 0 to 1."""
        if not pairs:
            return np.empty(0)
        return _rescaled(self._tokens.pairs(*_indexed(pairs)), self._unrelated_recall)

    def entailment(self, pairs: TextPairs) -> tuple[Floats, Floats]:
        """For each premise and claim, return how far the claim follows and how far it is denied.

        The first is the log odds of entailment against contradiction, and the second is the chance
        of a contradiction. With nli=none, every claim follows.
        """
        if self._entailment is None or not pairs:
            return np.full(len(pairs), np.inf), np.zeros(len(pairs))
        texts, premises, claims = _indexed([(a[:_LONGEST], b[:_LONGEST]) for a, b in pairs])
        follows, denied = self._entailment.relations(texts, claims, premises).T
        # A model with two labels only tells whether a claim follows.
        against = denied if denied.any() else 1 - follows
        return np.log(follows.clip(_LEAST_CHANCE) / against.clip(_LEAST_CHANCE)), denied

    def _embed(self, new: Sequence[str], texts: Texts) -> Floats:
        """Return unit vectors, (new, width). The alikeness reuses the states that `texts` keeps."""
        from manyref.models.encoders.encoder import Memory
        from manyref.models.encoders.sentence import load_sentence_encoder

        found = self._tokens
        model = load_sentence_encoder(found.models, found.checkpoint, found.hardware.resolved())
        memory: Memory = texts.shared((model.encoder, "states"), dict)
        vectors = model.embed(new, memory=memory).astype(np.float64)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12))

    @functools.cached_property
    def _unrelated_closeness(self) -> float:
        vectors = self._embed(_UNRELATED, Texts())
        return float(np.mean([one @ other for one, other in combinations(vectors, 2)]))

    @functools.cached_property
    def _unrelated_recall(self) -> float:
        return float(self._tokens.pairs(*_indexed(list(combinations(_UNRELATED, 2)))).mean())


def _rescaled(scores: Floats, zero: float) -> Floats:
    return ((scores - zero) / max(1 - zero, _LEAST_CHANCE)).clip(0, 1)


def _indexed(pairs: TextPairs) -> tuple[Texts, Ints, Ints]:
    """Return the distinct texts, and each pair as two indices into them."""
    ids: dict[str, int] = {}
    left, right = np.array([[ids.setdefault(text, len(ids)) for text in pair] for pair in pairs]).T
    return Texts(list(ids)), left, right

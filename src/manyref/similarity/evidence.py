"""The evidence behind the recommended metrics: meaning, entailment and word order."""

import functools
import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np
from scipy.special import expit

from manyref.runtime.options import option
from manyref.similarity.base import Part, Run, Texts
from manyref.similarity.bertscore import BertScore
from manyref.similarity.chrf import Chrf
from manyref.similarity.contextual import depth_of
from manyref.similarity.nli import Entailment
from manyref.similarity.sbert import SentenceBert
from manyref.stats.types import Floats, Ints

ENCODERS = (
    "sentence-transformers/nli-mpnet-base-v2",
    "sentence-transformers/paraphrase-MiniLM-L6-v2",
)
_SOURCE_DISCOUNT = 0.8  # how much of the source's direction is taken out of an embedding
_UNRELATED = (  # sentences whose mean match with each other is the zero of closeness
    "The ferry leaves the harbour at noon.",
    "Mix two eggs with the flour and the milk.",
    "Interest rates rose for a third month in a row.",
    "My sister is afraid of spiders.",
    "A triangle has three sides.",
    "The goalkeeper was sent off in the second half.",
)
_COPY_FROM = 0.7  # the chrF with the source at which a text starts to count as a copy of it


@dataclass(kw_only=True, eq=False)
class Evidence(Part):
    """The models that the recommended metrics share. Each text and pair goes through them once."""

    cost = "three models, 0.9 GB, which the recommended metrics share"
    costly = True

    encoder: str | None = option(None, "a sentence-embedding model in place of the default ones")
    nli: str | None = option(None, "an entailment model in place of the default, or none")

    def prepare(self, run: Run) -> None:
        """English has two encoders by default, and other languages one."""
        encoder, nli = self.encoder, self.nli
        defaults = ENCODERS if run.language == "en" else (SentenceBert.multilingual,)
        self._encoders = [
            SentenceBert(model=model) for model in ((encoder,) if encoder else defaults)
        ]
        self.entailment = (
            None if (nli or "").lower() == "none" else Entailment(model=nli, sentences="whole")
        )
        for part in self._models:
            part.prepare(run)
        first = self._encoders[0]
        depth = depth_of(first.checkpoint.config)
        self.matcher = BertScore(model=first.model, layer=depth and round(depth * 2 / 3))
        self.matcher.prepare(run)

    @property
    def _models(self) -> list[SentenceBert | Entailment]:
        return [*self._encoders, *([self.entailment] if self.entailment else [])]

    def settings(self) -> dict[str, Any]:
        """Every model with its revision."""
        named = [f"{part.checkpoint.name}@{part.checkpoint.revision[:12]}" for part in self._models]
        encoders = "+".join(named[: len(self._encoders)])
        precision = self._models[0].hardware.precision
        return {
            "encoder": encoders,
            "nli": named[-1] if self.entailment else "none",
            "precision": precision,
        }

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """The encoders' mean cosine."""
        return np.asarray(
            np.mean([encoder.pairs(texts, left, right) for encoder in self._encoders], axis=0)
        )

    def embed(self, texts: Texts, ids: Ints) -> Floats:
        """Unit vectors whose dot product is `pairs`."""
        return np.asarray(
            np.hstack([e.embed(texts, ids) for e in self._encoders]) / len(self._encoders) ** 0.5
        )

    def closeness(self, matches: Floats) -> Floats:
        """The matcher's scores, from 0 for unrelated texts to 1."""
        return ((matches - self._unrelated) / (1 - self._unrelated)).clip(0, 1)

    @functools.cached_property
    def _unrelated(self) -> float:
        pairs = np.triu_indices(len(_UNRELATED), 1)
        return float(self.matcher.pairs(Texts(_UNRELATED), *pairs).mean())

    def content(self, texts: Texts, ids: Ints, source: int) -> "Content":
        """What some texts say beyond their common source (-1 for none)."""
        parts = []
        for encoder in self._encoders:
            vectors = encoder.embed(texts, ids)
            if source >= 0:
                shared = encoder.embed(texts, np.array([source]))[0]
                vectors -= _SOURCE_DISCOUNT * np.outer(vectors @ shared, shared)
            parts.append(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
        return Content(parts)

    def relations(self, texts: Texts, premises: Ints, claims: Ints) -> Floats:
        """(pairs, 2): the chances that each premise entails, and contradicts, its claim."""
        assert self.entailment is not None
        known: dict[tuple[int, int], Any] = texts.shared(self.entailment, dict)
        wanted = list(zip(claims.tolist(), premises.tolist(), strict=True))
        if new := [
            pair for pair in dict.fromkeys(wanted) if pair not in known and pair[0] != pair[1]
        ]:
            known.update(zip(new, self.entailment.relations(texts, *np.array(new).T), strict=True))
        return np.array([known.get(pair, (1.0, 0.0)) for pair in wanted]).reshape(-1, 2)

    def orderliness(self, texts: Texts, ids: Ints) -> Floats:
        """The chance that each text's words are in a natural order, or 1 without a probe."""
        encoder = self._encoders[0]
        probe = _word_order_probe()
        if encoder.checkpoint.name != probe["model"]:
            return np.ones(len(ids))
        return np.asarray(expit(encoder.embed(texts, ids) @ probe["weights"] + probe["bias"]))

    def novelty(self, texts: Texts, ids: Ints, sources: Ints) -> Floats:
        """From 0 for a copy of the source to 1. Its words with another meaning are no copy."""
        copied = np.zeros(len(ids))
        known = sources >= 0
        wording = Chrf(beta=1.0, lowercase=True).pairs(texts, ids[known], sources[known]) / 100
        copied[known] = (wording - _COPY_FROM) / (1 - _COPY_FROM)
        if self.entailment:
            close = (copied > 0) & (copied < 1)
            copied[close] *= self.relations(texts, sources[close], ids[close])[:, 0]
        return np.asarray(1 - copied.clip(0, 1))


class Content:
    """The encoders' mean squared cosine: non-negative, and still positive semi-definite."""

    def __init__(self, parts: list[Floats]) -> None:
        self._parts = parts

    def __call__(self, rows: Sequence[int], columns: Sequence[int]) -> Floats:
        """The similarity of each row to each column."""
        return np.asarray(np.mean([(v[rows] @ v[columns].T) ** 2 for v in self._parts], axis=0))

    def between(self, left: Ints, right: Ints) -> Floats:
        """The similarity of each pair."""
        return np.asarray(
            np.mean([(v[left] * v[right]).sum(axis=1) ** 2 for v in self._parts], axis=0)
        )


@functools.cache
def _word_order_probe() -> dict[str, Any]:
    """A logistic regression on the first encoder, made by benchmarks/fit_word_order.py."""
    probe = json.loads(
        resources.files("manyref.similarity").joinpath("word_order.json").read_bytes()
    )
    return {**probe, "weights": np.array(probe["weights"])}


def content_hashes(texts: Texts, ids: Ints) -> Ints:
    """A number for each text that depends on nothing else, to choose among equals by."""
    hashes = [
        int.from_bytes(hashlib.blake2b(texts[n].encode(), digest_size=7).digest())
        for n in ids.ravel().tolist()
    ]
    return np.array(hashes, dtype=np.int64).reshape(ids.shape)

"""Sentence-BERT (Reimers and Gurevych 2019), as sentence-transformers computes it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from manyref.runtime.options import option
from manyref.similarity.base import Run, Texts, renumber
from manyref.similarity.neural import Neural
from manyref.stats.types import Floats, Ints

if TYPE_CHECKING:
    from manyref.models.encoders.sentence import SentenceEncoder

_BLOCK = 4096  # pairs whose vectors are gathered at a time
_SHORT_TEXTS = ("a", "No.", "rain", "7")


@dataclass(kw_only=True, eq=False)
class SentenceBert(Neural):
    """How close an output is to a reference in meaning, by sentence embeddings, from -1 to 1."""

    cost = "all-MiniLM-L6-v2, 90 MB"
    english = "sentence-transformers/all-MiniLM-L6-v2"
    multilingual = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    floor: float = -1.0
    symmetric: bool = True

    distance: Literal["cosine", "euclidean"] = option(
        "cosine", "how two embeddings are compared; euclidean gives minus their distance"
    )

    def __post_init__(self) -> None:
        self.embeds = self.bounded = self.distance == "cosine"

    def prepare(self, run: Run) -> None:
        """Find the model. For distances, also find the lowest score: that of two opposite vectors."""
        super().prepare(run)
        if self.distance == "euclidean":
            vectors = self.probed(run, lambda: self._encoder.embed(_SHORT_TEXTS))
            longest = np.linalg.norm(vectors, axis=1).max()
            self.floor, self.ceiling = -2 * round(float(longest), 3), 0.0

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """Each pair's cosine, or minus its distance."""
        used, left, right = renumber(len(texts), left, right)
        vectors = self.embed(texts, used) if self.embeds else self._raw(texts, used).astype(float)
        if len(left) > len(used) ** 2 // 32:  # many pairs of few texts: one product has them all
            dots = (vectors @ vectors.T)[left, right]
        else:
            blocks = [slice(start, start + _BLOCK) for start in range(0, len(left), _BLOCK)]
            dots = np.concatenate(
                [np.einsum("ij,ij->i", vectors[left[b]], vectors[right[b]]) for b in blocks]
            )
        if self.embeds:
            return np.asarray(dots.clip(-1, 1))
        squares = np.einsum("ij,ij->i", vectors, vectors)
        distances = np.sqrt((squares[left] + squares[right] - 2 * dots).clip(0))
        return np.where(left == right, 0.0, -distances)

    def embed(self, texts: Texts, ids: Ints) -> Floats:
        """Unit-length embeddings, (ids, width)."""
        vectors = self._raw(texts, ids).astype(np.float64)
        vectors /= np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None].clip(1e-12)
        return vectors

    @property
    def _encoder(self) -> "SentenceEncoder":
        from manyref.models.encoders.sentence import load_sentence_encoder

        return load_sentence_encoder(self.models, self.checkpoint, self.hardware.resolved())

    def _raw(self, texts: Texts, ids: Ints) -> NDArray[np.float32]:
        encoder, keep = self._encoder, self.unknown == "keep"
        key = (encoder, self.long, keep)
        return np.stack(
            texts.encoded(key, ids, lambda new: list(encoder.embed(new, self.long, keep)))
        )

"""Weighted contextual token vectors, which BERTScore and MoverScore compare."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Run, Texts
from manyref.similarity.neural import Neural, fingerprint, inverse_document_frequency, shares
from manyref.stats.types import Floats, Ints

if TYPE_CHECKING:
    from torch import Tensor

    from manyref.models.encoders.encoder import Encoder

_DEPTH_KEYS = ("encoder_layers", "num_hidden_layers", "n_layers", "num_layers", "n_layer")


def depth_of(config: Mapping[str, Any]) -> int | None:
    """An encoder's number of layers, if its configuration says."""
    return next((config[key] for key in _DEPTH_KEYS if key in config), None)


@dataclass(kw_only=True, eq=False)
class Contextual(Neural):
    """A similarity over the states of one layer of an encoder."""

    layer: int | None = option(
        None, "the layer whose states are compared; layer 0 is the embeddings", 0, 1000
    )
    idf: bool = option(False, "weight tokens by their rarity among the run's references")

    def prepare(self, run: Run) -> None:
        """Choose the layer, and count document frequencies."""
        super().prepare(run)
        self._depth = depth_of(self.checkpoint.config)
        if self.layer is None:
            self.layer = self._usual_layer(run)
        elif self._depth is not None and self.layer > self._depth:
            raise InputError(
                f"{self.model} has {self._depth} layers, so layer={self.layer} is too high."
            )
        self._rarity = None
        if self.idf:
            self._rarity = inverse_document_frequency(
                self._documents(run), len(self.tokenizer.inner)
            )

    def settings(self) -> dict[str, Any]:
        """Add a hash of any idf weights to the signature."""
        return super().settings() | (
            {} if self._rarity is None else {"idf": fingerprint(self._rarity)}
        )

    def _usual_layer(self, run: Run) -> int | None:
        return self._depth

    @property
    def _encoder(self) -> "Encoder":
        from manyref.models.encoders.encoder import load_encoder

        layers = None if self.layer == self._depth else self.layer
        return load_encoder(self.models, self.checkpoint, self.hardware.resolved(), layers)

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        # These vocabularies mark a word by the space before it, the first word included.
        spaced = type(self.tokenizer.inner).__name__.startswith(("Roberta", "GPT2"))
        return self.tokenize([(" " if spaced else "") + text.strip() for text in texts])

    def _windows(self, texts: list[str], limit: int) -> list[list[list[int]]]:
        tokenizer = self.tokenizer
        return [tokenizer.windows(ids, limit, self.long) for ids in self._tokens(texts)]

    def _documents(self, run: Run) -> list[list[int]]:
        """The tokens that are read of each of the run's documents. This loads no weights."""
        from manyref.models.loading.networks import encoder_limit

        cuts = self.long == "truncate"
        limit = encoder_limit(self.checkpoint, self.tokenizer) if cuts else sys.maxsize
        return [only for (only,) in self._windows(run.documents, limit)]

    def vectors(self, texts: Texts, ids: Ints) -> tuple[list["Tensor"], list[Floats]]:
        """For each text, its tokens' unit vectors, (tokens, width), and their weights, which sum to 1."""
        from manyref.models.encoders.matching import token_vectors

        encoder = self._encoder
        key = (encoder, self.long, self.unknown)
        encoded = texts.encoded(
            key, ids, lambda new: token_vectors(encoder, self._windows(new, encoder.limit))
        )
        plain = self._counted()
        table = plain if self._rarity is None else self._rarity * plain
        return [t.vectors for t in encoded], [shares(table[t.ids], plain[t.ids]) for t in encoded]

    def _counted(self) -> Floats:
        """Return 1 for each token id that carries weight, and 0 for the others."""
        inner = self.tokenizer.inner
        counted = np.ones(len(inner))
        counted[[n for n in (inner.cls_token_id, inner.sep_token_id) if n is not None]] = 0
        return counted

"""CIDEr-D (Vedantam et al. 2015), as pycocoevalcap's `Cider` computes it."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np

from manyref.runtime.compiled import kernel
from manyref.runtime.options import option
from manyref.similarity.base import Run, Similarity, Texts
from manyref.similarity.lexical import ngrams_of
from manyref.stats.types import Counts, Floats, Hashes, Ints
from manyref.text.arrays import Ragged, offsets_of
from manyref.text.hashing import vocabulary
from manyref.text.ngrams import Ngrams, pool

_ORDERS = 4
_SIGMA = 6.0  # of the penalty on a difference in length, in tokens
_DOCUMENTS_PER_BLOCK = 20_000  # counted at a time, to bound memory


@dataclass(kw_only=True, eq=False)
class Cider(Similarity):
    """CIDEr-D: shared n-grams, weighted by their rarity among the run's references, from 0 to 10."""

    averages_references = True

    ceiling: float = 10.0

    tokenize: Literal["alphanumeric", "space"] = option(
        "alphanumeric",
        "alphanumeric takes runs of letters and digits as tokens, and space is for text that "
        "is tokenised already",
    )

    def prepare(self, run: Run) -> None:
        """Count the documents that hold each n-gram. A document is one example's references."""
        references = zip(*(table.references for table in run.systems), strict=True)
        documents: Iterable[tuple[str, ...]] = (next(filter(None, row), ()) for row in references)
        if not any(table.references.items for table in run.systems):
            outputs = zip(*(table.outputs for table in run.systems), strict=True)
            documents = (tuple(chain.from_iterable(row)) for row in outputs)
        documents = list(filter(None, documents))
        if len(documents) < 2:
            run.notes.append(
                "cider weighs an n-gram by how few examples' references hold it, so with one "
                "example it is always 0. Score the whole test set at once."
            )
        hashes, frequencies = self._frequencies(documents)
        # An n-gram of one document weighs as much as one that was never seen.
        self._rarest = float(np.log(len(documents)))
        common = np.flatnonzero(frequencies > 1)
        common = common[hashes[common].argsort()]
        self._common = hashes[common]
        self._weights = self._rarest - np.log(frequencies[common])

    def settings(self) -> dict[str, Any]:
        """The fitted weights are part of the signature."""
        weights = np.append(self._weights, self._rarest).round(9)
        digest = hashlib.sha256(self._common.tobytes() + weights.tobytes())
        return super().settings() | {"idf": digest.hexdigest()[:12]}

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """The mean over the orders of a clipped cosine, times a penalty for unequal lengths."""
        grams = self._grams(texts)
        weights, norms = texts.shared((self, "weights"), lambda: self._weighted(grams))
        cosines = _cosines(grams.ids, grams.counts, grams.offsets, weights, norms, left, right)
        lengths = grams.totals[:, 1]  # pycocoevalcap measures a text in bigrams
        penalty = np.exp(-((lengths[left] - lengths[right]) ** 2) / (2 * _SIGMA**2))
        return np.asarray(self.ceiling * penalty * cosines / _ORDERS)

    def _grams(self, texts: Texts) -> Ngrams:
        return ngrams_of(texts, self.tokenize, True, 1, _ORDERS)

    def _frequencies(self, documents: Sequence[tuple[str, ...]]) -> tuple[Hashes, Ints]:
        """The hashes of all the n-grams, and the number of documents that hold each."""
        hashes, counts = [], []
        for start in range(0, len(documents), _DOCUMENTS_PER_BLOCK):
            block = documents[start : start + _DOCUMENTS_PER_BLOCK]
            texts = Texts([text for document in block for text in document])
            grams, once = self._grams(texts), np.ones(len(texts), dtype=np.int64)
            sets = Ragged(np.arange(len(texts)), offsets_of(list(map(len, block))))
            orders = (grams._replace(offsets=grams.offsets[k:]) for k in range(_ORDERS))
            held = np.concatenate([pool(order, sets, once)[0].items for order in orders])
            hashes.append(grams.hashes)
            counts.append(np.bincount(held, minlength=len(grams.hashes)))
        if len(hashes) == 1:
            return hashes[0], counts[0]
        every = np.concatenate(hashes)
        ids, firsts = vocabulary(every)
        return every[firsts], np.bincount(ids, np.concatenate(counts)).astype(np.int64)

    def _weighted(self, grams: Ngrams) -> tuple[Floats, Floats]:
        """Each n-gram's squared weight, (ids,), and each text's norm, (orders, texts)."""
        weights = np.full(len(grams.hashes), self._rarest)
        if len(self._common):
            order = grams.hashes.argsort()  # a search for sorted values is several times as fast
            wanted = grams.hashes[order]
            places = np.searchsorted(self._common, wanted).clip(max=len(self._common) - 1)
            known = self._common[places] == wanted
            weights[order[known]] = self._weights[places[known]]
        return weights**2, _norms(grams.ids, grams.counts, grams.offsets, weights)


@kernel
def _norms(ids: Counts, counts: Counts, offsets: Ints, weights: Floats) -> Floats:
    squares = np.zeros((offsets.shape[0], offsets.shape[1] - 1))
    for k in range(squares.shape[0]):
        for text in range(squares.shape[1]):
            for entry in range(offsets[k, text], offsets[k, text + 1]):
                squares[k, text] += (counts[entry] * weights[ids[entry]]) ** 2
    return np.sqrt(squares)


@kernel
def _cosines(
    ids: Counts,
    counts: Counts,
    offsets: Ints,
    squared_weights: Floats,
    norms: Floats,
    left: Ints,
    right: Ints,
) -> Floats:
    """Each pair's cosines summed over the orders, with the left counts clipped at the right ones."""
    sums = np.zeros(len(left))
    held = np.zeros(len(squared_weights), dtype=np.int32)  # the left text's count of each n-gram
    for pair in range(len(left)):
        a, b = left[pair], right[pair]
        for k in range(len(offsets)):
            for entry in range(offsets[k, a], offsets[k, a + 1]):
                held[ids[entry]] = counts[entry]
            product = 0.0
            for entry in range(offsets[k, b], offsets[k, b + 1]):
                gram = ids[entry]
                product += squared_weights[gram] * min(held[gram], counts[entry]) * counts[entry]
            for entry in range(offsets[k, a], offsets[k, a + 1]):
                held[ids[entry]] = 0
            if product > 0:
                sums[pair] += product / (norms[k, a] * norms[k, b])
    return sums

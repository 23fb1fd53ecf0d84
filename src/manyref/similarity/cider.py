"""CIDEr-D (Vedantam et al. 2015), as pycocoevalcap's `Cider` computes it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np

from manyref.data.sets import TextSets
from manyref.runtime.compiled import kernel
from manyref.runtime.options import option
from manyref.similarity.base import Run, Similarity, Texts
from manyref.similarity.lexical import ngrams_of
from manyref.similarity.partitions import Entries, blocks_of, by_hash
from manyref.stats.types import Counts, Floats, Ints
from manyref.text.arrays import Ragged, offsets_of
from manyref.text.hashing import vocabulary
from manyref.text.ngrams import Ngrams, pool

_ORDERS = 4
_SIGMA = 6.0  # the width, in tokens, of the penalty on a difference in length


@dataclass(kw_only=True, eq=False)
class Cider(Similarity):
    """How many phrases an output shares with a reference, with rare ones counting more, from 0 to 10."""

    averages_references = True

    ceiling: float = 10.0

    tokenize: Literal["alphanumeric", "space"] = option(
        "alphanumeric",
        "alphanumeric takes runs of letters and digits as tokens, and space is for text that "
        "is tokenised already",
    )

    def prepare(self, run: Run) -> None:
        """Count the documents that hold each n-gram.

        A document is one example's references, or in a run without references its outputs. Only
        the n-grams of two or more documents are kept, since all others have the same weight.
        """
        has_references = any(table.references.items for table in run.systems)
        sides = [table.references if has_references else table.outputs for table in run.systems]
        self._documents = int(np.count_nonzero(sum(side.sizes for side in sides)))
        characters = np.sum([side.characters for side in sides], axis=0)  # about one per n-gram
        documents = (_documents(sides, rows, has_references) for rows in blocks_of(characters))
        common, holders = bytearray(), bytearray()  # unlike arrays, these grow without a copy
        for hashes, counts in by_hash(map(self._holders, documents), int(characters.sum())):
            ids, firsts = vocabulary(hashes)
            totals = np.bincount(ids, counts).astype(np.int32)
            kept = np.flatnonzero(totals > 1)
            kept = kept[hashes[firsts[kept]].argsort()]
            common += hashes[firsts[kept]].tobytes()
            holders += totals[kept].tobytes()
        self._common = np.frombuffer(common, np.uint64)  # in rising order
        self._frequencies = np.frombuffer(holders, np.int32)

    def announce(self, run: Run) -> None:
        """Explain the zeros that come of weights fitted to one example, in every later call too."""
        if self._documents < 2:
            run.notes.append(
                "cider weighs an n-gram by how few examples' references hold it, so with weights "
                "from one example it is always 0. Score the whole test set at once."
            )

    def settings(self) -> dict[str, Any]:
        """The signature includes a hash of the fitted weights."""
        digest = hashlib.sha256(str(self._documents).encode())
        digest.update(self._common.data)
        digest.update(self._frequencies.data)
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

    def _holders(self, documents: list[tuple[str, ...]]) -> Entries:
        """The hashes of some documents' n-grams, and how many of the documents hold each."""
        texts = Texts(chain.from_iterable(documents))
        grams, once = self._grams(texts), np.ones(len(texts), dtype=np.int64)
        sets = Ragged(np.arange(len(texts)), offsets_of(list(map(len, documents))))
        orders = (grams._replace(offsets=grams.offsets[k:]) for k in range(_ORDERS))
        held = np.concatenate([pool(order, sets, once)[0].items for order in orders])
        counts = np.bincount(held).astype(np.int32)
        ids = np.flatnonzero(counts)
        return grams.hashes[ids], counts[ids]

    def _weighted(self, grams: Ngrams) -> tuple[Floats, Floats]:
        """Each n-gram's squared weight, (ids,), and each text's norm, (orders, texts)."""
        frequencies = np.ones(len(grams.hashes))
        if len(self._common):
            order = grams.hashes.argsort()  # a search for sorted values is several times as fast
            wanted = grams.hashes[order]
            places = np.searchsorted(self._common, wanted).clip(max=len(self._common) - 1)
            known = self._common[places] == wanted
            frequencies[order[known]] = self._frequencies[places[known]]
        weights = np.log(self._documents / frequencies)
        owners = np.arange(grams.totals.size).repeat(np.diff(grams.offsets).ravel())
        squares = np.bincount(owners, (grams.counts * weights[grams.ids]) ** 2, grams.totals.size)
        return weights**2, np.sqrt(squares).reshape(_ORDERS, -1)


def _documents(sides: Sequence[TextSets], rows: slice, are_shared: bool) -> list[tuple[str, ...]]:
    """Each example's texts: those of all the systems, or of the first to have any if they are shared."""
    examples = zip(*(side[rows] for side in sides), strict=True)
    if are_shared:
        return [next(filter(None, sets), ()) for sets in examples]
    return [tuple(chain.from_iterable(sets)) for sets in examples]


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

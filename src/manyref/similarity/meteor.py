"""METEOR (Banerjee and Lavie 2005), as NLTK computes it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from manyref.runtime.compiled import kernel
from manyref.runtime.options import option
from manyref.similarity.base import Run, Similarity, Texts
from manyref.similarity.lexical import TOKENIZE_HELP, Tokenize, stem_ids, tokens_of
from manyref.stats.types import Floats, Ints
from manyref.text.arrays import Ragged
from manyref.text.hashing import vocabulary
from manyref.text.wordnet import find_wordnet, load_wordnet

_SAME_WORD, _SAME_STEM, _SYNONYM = range(3)  # the stages of the alignment
_NONE = -1  # in place of a position


@dataclass(kw_only=True, eq=False)
class Meteor(Similarity):
    """How many words an output shares with a reference, counting synonyms and order, from 0 to 1."""

    cost = "no model; WordNet"

    alpha: float = option(0.9, "the weight of recall against precision", 0, 1)
    beta: float = option(3.0, "the exponent of the fragmentation penalty", 0, 100)
    gamma: float = option(0.5, "the largest fragmentation penalty", 0, 1)
    tokenize: Tokenize = option("standard", TOKENIZE_HELP)
    wordnet: str | None = option(None, "WordNet's folder, if not NLTK's or the system's")

    def prepare(self, run: Run) -> None:
        """Find WordNet, or refuse."""
        self._place: Path = find_wordnet(self.wordnet)

    def settings(self) -> dict[str, Any]:
        """The signature has WordNet's version in place of its folder."""
        return super().settings() | {"wordnet": load_wordnet(self._place).version}

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """Align each pair and score the alignment."""
        tables = texts.shared(("meteor", self.tokenize, self._place), lambda: self._tables(texts))
        return _meteor(*tables, left, right, self.alpha, self.beta, self.gamma)

    def _tables(self, texts: Texts) -> tuple[Ints, Ints, Ints, Ints]:
        tokens = tokens_of(texts, self.tokenize, lowercase=True)
        ids, positions = vocabulary(tokens.hashes)
        stems, known = stem_ids(tokens.words(positions))
        # Like NLTK, look up the synonyms of stems, not of words.
        synonyms = load_wordnet(self._place).synonyms
        related = Ragged.of([[known[w] for w in synonyms(stem) if w in known] for stem in known])
        return np.stack([ids, stems[ids]]), tokens.offsets, related.items, related.offsets


@kernel
def _meteor(
    ids: Ints,
    offsets: Ints,
    synonyms: Ints,
    bounds: Ints,
    left: Ints,
    right: Ints,
    alpha: float,
    beta: float,
    gamma: float,
) -> Floats:
    """Score each pair. `ids`, (2, tokens), has each token's word id and stem id.

    The synonyms of stem s are `synonyms[bounds[s]:bounds[s + 1]]`.
    """
    size = ids.shape[1]
    last = np.full(size, _NONE, dtype=np.int64)  # by id: the last free reference word that has it
    before = np.empty(size, dtype=np.int64)  # by reference word: the free one before it
    partner, taken = np.empty(size, dtype=np.int64), np.empty(size, dtype=np.bool_)
    scores = np.zeros(len(left))
    for pair in range(len(left)):
        a, b = offsets[left[pair]], offsets[right[pair]]
        n, m = offsets[left[pair] + 1] - a, offsets[right[pair] + 1] - b
        partner[:n], taken[:m] = _NONE, False
        for stage in (_SAME_WORD, _SAME_STEM, _SYNONYM):
            row = ids[0 if stage == _SAME_WORD else 1]
            for j in range(m):
                if not taken[j]:
                    before[j], last[row[b + j]] = last[row[b + j]], j
            for i in range(n - 1, -1, -1):
                if partner[i] == _NONE:
                    j = last[row[a + i]]
                    if stage == _SYNONYM:
                        for synonym in synonyms[bounds[row[a + i]] : bounds[row[a + i] + 1]]:
                            j = max(j, last[synonym])
                    if j != _NONE:
                        partner[i], taken[j], last[row[b + j]] = j, True, before[j]
            for j in range(m):
                last[row[b + j]] = _NONE
        matches = chunks = 0
        for i in range(n):
            if partner[i] != _NONE:
                matches += 1
                if i == 0 or partner[i - 1] == _NONE or partner[i - 1] + 1 != partner[i]:
                    chunks += 1
        if matches:
            mean = matches / (alpha * m + (1 - alpha) * n)
            scores[pair] = mean * (1 - gamma * (chunks / matches) ** beta)
    return scores

"""chrF and chrF++ (Popović 2015, 2017), as sacrebleu computes them."""

from dataclasses import dataclass

import numpy as np

from manyref.runtime.compiled import kernel
from manyref.runtime.options import option
from manyref.similarity.base import Similarity, Texts
from manyref.similarity.lexical import ngrams_of
from manyref.stats.types import Floats, Ints
from manyref.text.ngrams import Counts, shared_ngrams
from manyref.text.tokens import Scheme


@dataclass(kw_only=True, eq=False)
class Chrf(Similarity):
    """Character n-gram F-score, from 0 to 100."""

    ceiling: float = 100.0

    char_order: int = option(6, "the longest character n-gram", 1, 20)
    word_order: int = option(0, "the longest word n-gram; 2 gives chrF++", 0, 9)
    beta: float = option(2.0, "how many times recall outweighs precision", 0, 100)
    lowercase: bool = option(False, "ignore case")
    whitespace: bool = option(False, "count spaces as characters")

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """Sentence chrF against one reference."""
        matches, totals = self._counts(texts, left, right)
        return _chrf(matches, totals, left, right, self.beta)

    def statistics(self, texts: Texts, rows: Ints, columns: Ints, repeats: Ints | None) -> Ints:
        """Each segment's counts with its best reference: matches, its n-grams, the reference's."""
        shape = (*rows.shape, columns.shape[1])
        left = np.broadcast_to(rows[:, :, None], shape).ravel()
        right = np.broadcast_to(columns[:, None, :], shape).ravel()
        matches, totals = self._counts(texts, left, right)
        scores = _chrf(matches, totals, left, right, self.beta).reshape(shape)
        if repeats is not None:
            scores[(repeats == 1)[:, :, None] & np.eye(shape[1], dtype=np.bool_)] = -1
        # The shortest of equally good references, so that their order does not matter.
        sizes = totals.sum(axis=1)[right].reshape(shape)
        best = np.where(scores == scores.max(-1, keepdims=True), sizes, np.inf).argmin(-1).ravel()
        best += np.arange(len(best)) * shape[2]
        theirs = totals[right[best]]
        counts = [matches[best], np.where(theirs > 0, totals[left[best]], 0), theirs]
        return np.concatenate(counts, axis=1).reshape(*rows.shape, -1)

    @property
    def statistics_size(self) -> int:
        """How many counts a segment has."""
        return 3 * (self.char_order + self.word_order)

    def empty_statistics(self, texts: Texts, columns: Ints) -> Ints:
        """The counts of an empty segment, which meets the shortest reference."""
        nothing = np.zeros(0, dtype=np.int64)
        totals = self._counts(texts, nothing, nothing)[1][columns].min(axis=1)
        return np.hstack([0 * totals, 0 * totals, totals])

    def from_statistics(self, sums: Ints) -> Floats:
        """Corpus chrF for each row of summed statistics."""
        matches, ours, theirs = np.split(sums, 3, axis=1)
        rows = np.arange(len(sums))
        return _chrf(matches.copy(), np.vstack([ours, theirs]), rows, rows + len(sums), self.beta)

    def _counts(self, texts: Texts, left: Ints, right: Ints) -> tuple[Counts, Ints]:
        """Matches (pairs, orders) and totals (texts, orders): characters first, then words."""
        scheme: Scheme = "char+space" if self.whitespace else "char"
        characters = ngrams_of(texts, scheme, self.lowercase, 1, self.char_order)
        matches = shared_ngrams(characters, left, right)
        if not self.word_order:
            return matches, characters.totals
        words = ngrams_of(texts, "chrf", self.lowercase, 1, self.word_order)
        matches = np.hstack([matches, shared_ngrams(words, left, right)])
        return matches, np.hstack([characters.totals, words.totals])


@dataclass(kw_only=True, eq=False)
class ChrfPlusPlus(Chrf):
    """chrF with word unigrams and bigrams too, from 0 to 100."""

    word_order: int = option(2, "the longest word n-gram", 0, 9)


@kernel
def _chrf(matches: Counts | Ints, totals: Ints, left: Ints, right: Ints, beta: float) -> Floats:
    scores = np.zeros(len(matches))
    for n in range(len(matches)):
        precision = recall = 0.0
        orders = 0
        for k in range(matches.shape[1]):
            if totals[left[n], k] and totals[right[n], k]:
                precision += matches[n, k] / totals[left[n], k]
                recall += matches[n, k] / totals[right[n], k]
                orders += 1
        if recall:
            scores[n] = (
                100 * (1 + beta**2) * precision * recall / (beta**2 * precision + recall) / orders
            )
    return scores

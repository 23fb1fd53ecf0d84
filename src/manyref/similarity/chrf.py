"""chrF and chrF++ (Popović 2015, 2017), as sacrebleu computes them."""

from dataclasses import dataclass

import numpy as np

from manyref.runtime.compiled import kernel
from manyref.runtime.options import option
from manyref.similarity.base import Texts
from manyref.similarity.lexical import Tabular, ngrams_of
from manyref.stats.types import Bools, Counts, Floats, Ints
from manyref.text.matches import shared_ngrams
from manyref.text.tokens import Scheme


@dataclass(kw_only=True, eq=False)
class Chrf(Tabular):
    """How many short runs of characters an output shares with a reference, from 0 to 100."""

    ceiling: float = 100.0

    char_order: int = option(6, "the longest character n-gram", 1, 20)
    word_order: int = option(0, "the longest word n-gram; 2 gives chrF++", 0, 9)
    beta: float = option(2.0, "how many times recall outweighs precision", 0, 100)
    lowercase: bool = option(False, "ignore case")
    whitespace: bool = option(False, "count spaces as characters")

    def table(self, texts: Texts, rows: Ints, columns: Ints) -> Floats:
        """Sentence chrF against one reference at a time."""
        return _chrf(*self._counts(texts, rows, columns), self.beta)

    def statistics(self, texts: Texts, rows: Ints, columns: Ints, alone: Bools) -> Ints:
        """The counts that add up over a corpus, (examples, n, counts). The arguments are `joint`'s.

        They are an output's matches with its best reference, its n-grams, and the reference's.
        """
        matches, ours, theirs = self._counts(texts, rows, columns)
        scores = _chrf(matches, ours, theirs, self.beta)
        scores[alone[:, :, None] & (rows[:, :, None] == columns[:, None])] = -np.inf
        # The shortest of equally good references, so that their order does not matter.
        is_best = scores == scores.max(axis=2, keepdims=True)
        best = np.where(is_best, theirs.sum(axis=2)[:, None], np.inf).argmin(axis=2)
        example, row = np.ogrid[: len(rows), : rows.shape[1]]
        theirs = theirs[example, best]
        counts = [matches[example, row, :, best], np.where(theirs > 0, ours, 0), theirs]
        return np.concatenate(counts, axis=2)

    @property
    def statistics_size(self) -> int:
        """How many counts `statistics` gives for a segment."""
        return 3 * (self.char_order + self.word_order)

    def empty_statistics(self, texts: Texts, columns: Ints) -> Ints:
        """The counts of an empty output against its shortest reference, (examples, counts)."""
        totals = self._counts(texts, columns[:, :0], columns)[2].min(axis=1)
        return np.hstack([np.zeros_like(totals), np.zeros_like(totals), totals])

    def from_statistics(self, sums: Ints) -> Floats:
        """The corpus chrF of each row of counts, (rows, counts)."""
        matches, ours, theirs = (part.copy() for part in np.split(sums[:, None], 3, axis=2))
        return _chrf(matches[..., None], ours, theirs, self.beta).ravel()

    def _counts(self, texts: Texts, rows: Ints, columns: Ints) -> tuple[Counts, Ints, Ints]:
        """The three arrays that `_chrf` takes. The orders of words follow those of characters."""
        scheme: Scheme = "char+space" if self.whitespace else "char"
        characters = ngrams_of(texts, scheme, self.lowercase, 1, self.char_order)
        matches, totals = shared_ngrams(characters, rows, columns), characters.totals
        if self.word_order:
            words = ngrams_of(texts, "chrf", self.lowercase, 1, self.word_order)
            matches = np.concatenate([matches, shared_ngrams(words, rows, columns)], axis=2)
            totals = np.hstack([totals, words.totals])
        return matches, totals.take(rows, axis=0), totals.take(columns, axis=0)


@dataclass(kw_only=True, eq=False)
class ChrfPlusPlus(Chrf):
    """Like chrF, which counts shared runs of characters, but with words and pairs of words too."""

    word_order: int = option(2, "the longest word n-gram", 0, 9)


@kernel
def _chrf(
    matches: Counts | Ints,  # (examples, n, orders, m)
    ours: Ints,  # (examples, n, orders) the outputs' numbers of n-grams
    theirs: Ints,  # (examples, m, orders) the references'
    beta: float,
) -> Floats:
    """The scores, (examples, n, m). Only the orders that both texts are long enough for count."""
    scores = np.zeros((len(ours), ours.shape[1], theirs.shape[1]))
    for example, row, column in np.ndindex(scores.shape):
        precision = recall = 0.0
        orders = 0
        for k in range(ours.shape[2]):
            if ours[example, row, k] and theirs[example, column, k]:
                precision += matches[example, row, k, column] / ours[example, row, k]
                recall += matches[example, row, k, column] / theirs[example, column, k]
                orders += 1
        if recall:
            summed = 100 * (1 + beta**2) * precision * recall / (beta**2 * precision + recall)
            scores[example, row, column] = summed / orders
    return scores

"""BLEU (Papineni et al. 2002), as sacrebleu computes it."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from manyref.runtime.compiled import kernel
from manyref.runtime.options import option
from manyref.similarity.base import Similarity, Texts
from manyref.similarity.lexical import TOKENIZE_HELP, Tokenize, ngrams_of
from manyref.stats.types import Floats, Ints
from manyref.text.ngrams import Counts, Ngrams, shared_ngrams, shared_with_any

Smoothing = Literal["exp", "floor", "add-k", "none"]
_EXP, _FLOOR, _ADD_ONE, _NONE = range(4)


@dataclass(kw_only=True, eq=False)
class Bleu(Similarity):
    """Clipped word n-gram precision with a brevity penalty, from 0 to 100."""

    joins = True
    ceiling: float = 100.0

    order: int = option(4, "the longest n-gram", 1, 9)
    tokenize: Tokenize = option("standard", TOKENIZE_HELP)
    lowercase: bool = option(False, "ignore case")
    smooth: Smoothing = option(
        "exp", "how to count an n-gram length that has no match, as in sacrebleu"
    )

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """Sentence BLEU against one reference."""
        grams = self._ngrams(texts)
        lengths = np.ascontiguousarray(grams.totals[:, 0])
        matches = shared_ngrams(grams, left, right)
        return _sentence_bleu(matches, lengths.take(left), lengths.take(right), self._smoothing)

    def joint(self, texts: Texts, rows: Ints, columns: Ints, repeats: Ints | None) -> Floats:
        """Sentence BLEU against several references."""
        matches, lengths, closest = self._joint_counts(texts, rows, columns, repeats)
        flat = matches.reshape(-1, self.order), lengths.ravel(), closest.ravel()
        return _sentence_bleu(*flat, self._smoothing).reshape(rows.shape)

    def statistics(self, texts: Texts, rows: Ints, columns: Ints, repeats: Ints | None) -> Ints:
        """Each segment's counts, which add up over a corpus: matches, n-grams, reference length."""
        matches, _, closest = self._joint_counts(texts, rows, columns, repeats)
        return np.concatenate([matches, self._ngrams(texts).totals[rows], closest[..., None]], -1)

    @property
    def statistics_size(self) -> int:
        """How many counts a segment has."""
        return 2 * self.order + 1

    def empty_statistics(self, texts: Texts, columns: Ints) -> Ints:
        """The counts of an empty segment, which meets the shortest reference."""
        totals = self._ngrams(texts).totals[columns].min(axis=1)
        return np.hstack([0 * totals, 0 * totals, totals[:, :1]])

    def from_statistics(self, sums: Ints) -> Floats:
        """Corpus BLEU for each row of summed statistics."""
        matches, totals = sums[:, : self.order], sums[:, self.order : -1]
        return _corpus_bleu(matches, totals, sums[:, -1], self._smoothing)

    @property
    def _smoothing(self) -> int:
        return get_args(Smoothing).index(self.smooth)

    def _ngrams(self, texts: Texts) -> Ngrams:
        return ngrams_of(texts, self.tokenize, self.lowercase, 1, self.order)

    def _joint_counts(
        self, texts: Texts, rows: Ints, columns: Ints, repeats: Ints | None
    ) -> tuple[Counts, Ints, Ints]:
        grams = self._ngrams(texts)
        lengths = grams.totals[:, 0][rows]
        alone = np.zeros_like(rows) if repeats is None else (repeats == 1).astype(np.int64)
        closest = _closest_lengths(lengths, np.sort(grams.totals[:, 0][columns]), alone)
        return shared_with_any(grams, rows, columns, repeats), lengths, closest


@kernel
def _closest_lengths(lengths: Ints, choices: Ints, alone: Ints) -> Ints:
    """The nearest of a group's sorted lengths, the shorter on a tie, skipping one's own."""
    closest = np.empty_like(lengths)
    for group in range(lengths.shape[0]):
        for row in range(lengths.shape[1]):
            length, among = lengths[group, row], choices[group]
            below = np.searchsorted(among, length) - 1
            above = below + 1 + alone[group, row]
            shorter = above >= len(among) or (
                below >= 0 and length - among[below] <= among[above] - length
            )
            closest[group, row] = among[below if shorter else above]
    return closest


@kernel
def _precision(matches: int, total: int, order: int, misses: int, smoothing: int) -> float:
    """The smoothed precision of one order, from 0, which is the `misses`-th without a match."""
    if smoothing == _ADD_ONE and order:
        return (matches + 1) / (total + 1)
    if matches or not total or smoothing == _NONE:
        return matches / max(total, 1)
    return (0.1 if smoothing == _FLOOR else 1 / (1 << misses)) / total


@kernel
def _bleu(product: float, orders: int, length: int, reference: int) -> float:
    mean = math.sqrt(math.sqrt(product)) if orders == 4 else product ** (1 / orders)
    return 100 * mean * (math.exp(1 - reference / length) if length < reference else 1.0)


@kernel
def _sentence_bleu(matches: Counts, lengths: Ints, references: Ints, smoothing: int) -> Floats:
    scores = np.zeros(len(matches))
    for n in range(len(matches)):
        if matches[n, 0]:
            # Orders longer than the output are left out: sacrebleu's effective order.
            orders = (
                matches.shape[1] if smoothing == _ADD_ONE else min(matches.shape[1], lengths[n])
            )
            product, misses = 1.0, 0
            for k in range(orders):
                misses += matches[n, k] == 0
                product *= _precision(matches[n, k], max(lengths[n] - k, 0), k, misses, smoothing)
            scores[n] = _bleu(product, orders, lengths[n], references[n])
    return scores


@kernel
def _corpus_bleu(matches: Ints, totals: Ints, references: Ints, smoothing: int) -> Floats:
    scores = np.zeros(len(matches))
    for n in range(len(matches)):
        if matches[n, 0]:
            product, misses = 1.0, 0
            for k in range(matches.shape[1]):
                misses += matches[n, k] == 0
                product *= _precision(matches[n, k], totals[n, k], k, misses, smoothing)
            scores[n] = _bleu(product, matches.shape[1], totals[n, 0], references[n])
    return scores

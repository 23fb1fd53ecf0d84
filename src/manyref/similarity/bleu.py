"""BLEU (Papineni et al. 2002), as sacrebleu computes it."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from manyref.runtime.compiled import kernel
from manyref.runtime.options import option
from manyref.similarity.base import Texts
from manyref.similarity.lexical import TOKENIZE_HELP, Tabular, Tokenize, ngrams_of
from manyref.stats.types import Bools, Counts, Floats, Ints
from manyref.text.matches import shared_ngrams, shared_with_any
from manyref.text.ngrams import Ngrams

# An order without a match is credited with a part of one. A smoothing method gives that part, the
# factor that shrinks it at each such order, and a number to add to all counts above the unigrams.
_SMOOTHING = {
    "exp": (1.0, 0.5, 0),
    "floor": (0.1, 1.0, 0),
    "add-k": (0.0, 1.0, 1),
    "none": (0.0, 1.0, 0),
}
# The brevity penalty of short texts, by the output's length and the reference's. Looking it up
# takes a tenth of the time of an exponential.
_SHORT = 64
_BREVITY = np.exp(np.fmin(1 - np.arange(_SHORT) / np.arange(_SHORT).clip(1)[:, None], 0))


@dataclass(kw_only=True, eq=False)
class Bleu(Tabular):
    """How many of an output's words and short phrases are also in a reference, from 0 to 100."""

    joins = True
    ceiling: float = 100.0

    order: int = option(4, "the longest n-gram", 1, 9)
    tokenize: Tokenize = option("standard", TOKENIZE_HELP)
    lowercase: bool = option(False, "ignore case")
    smooth: Literal["exp", "floor", "add-k", "none"] = option(
        "exp", "how to count an n-gram length that has no match, as in sacrebleu"
    )

    def table(self, texts: Texts, rows: Ints, columns: Ints) -> Floats:
        """Sentence BLEU against one reference at a time."""
        grams = self._ngrams(texts)
        lengths = grams.totals[:, 0][columns]
        matches, totals = shared_ngrams(grams, rows, columns), grams.totals.take(rows, axis=0)
        return _bleu(matches, totals, lengths, True, *_SMOOTHING[self.smooth])

    def joint(self, texts: Texts, rows: Ints, columns: Ints, alone: Bools) -> Floats:
        """Sentence BLEU against several references at once."""
        counts = self.statistics(texts, rows, columns, alone).reshape(rows.size, -1)
        return self.from_statistics(counts, is_sentence=True).reshape(rows.shape)

    def statistics(self, texts: Texts, rows: Ints, columns: Ints, alone: Bools) -> Ints:
        """The counts that add up over a corpus, (examples, n, counts). The arguments are `joint`'s.

        They are the matches of each order, the n-grams of each order, and the reference's length.
        """
        grams = self._ngrams(texts)
        totals = grams.totals.take(rows, axis=0)
        closest = _closest_lengths(totals, np.sort(grams.totals[:, 0][columns]), alone)
        return np.concatenate([shared_with_any(grams, rows, columns, alone), totals, closest], -1)

    @property
    def statistics_size(self) -> int:
        """How many counts `statistics` gives for a segment."""
        return 2 * self.order + 1

    def empty_statistics(self, texts: Texts, columns: Ints) -> Ints:
        """The counts of an empty output against its shortest reference, (examples, counts)."""
        totals = self._ngrams(texts).totals[columns].min(axis=1)
        return np.hstack([np.zeros_like(totals), np.zeros_like(totals), totals[:, :1]])

    def from_statistics(self, sums: Ints, is_sentence: bool = False) -> Floats:
        """The BLEU of each row of counts, (rows, counts)."""
        matches, totals = sums[:, None, : self.order, None], sums[:, None, self.order : -1]
        tables = matches.copy(), totals.copy(), sums[:, -1:].copy()  # each table has one cell
        return _bleu(*tables, is_sentence, *_SMOOTHING[self.smooth]).ravel()

    def _ngrams(self, texts: Texts) -> Ngrams:
        return ngrams_of(texts, self.tokenize, self.lowercase, 1, self.order)


@kernel
def _closest_lengths(totals: Ints, choices: Ints, alone: Bools) -> Ints:
    """For each row, (examples, n, 1), the nearest of its example's sorted reference lengths.

    A tie goes to the shorter one. A row that is `alone` skips its own length once.
    """
    closest = np.empty((*alone.shape, 1), dtype=np.int64)
    for example, row in np.ndindex(alone.shape):
        length, among = totals[example, row, 0], choices[example]
        below = np.searchsorted(among, length) - 1
        above = below + (2 if alone[example, row] else 1)
        shorter = above >= len(among) or (
            below >= 0 and length - among[below] <= among[above] - length
        )
        closest[example, row, 0] = among[below if shorter else above]
    return closest


@kernel
def _bleu(
    matches: Counts | Ints,  # (examples, n, orders, m)
    totals: Ints,  # (examples, n, orders) the outputs' numbers of n-grams
    references: Ints,  # (examples, m) their lengths
    is_sentence: bool,
    first_credit: float,
    shrinkage: float,
    added: int,
) -> Floats:
    """The scores, (examples, n, m). Each step runs along a whole row, so that it vectorises."""
    examples, height, all_orders, width = matches.shape
    scores = np.zeros((examples, height, width))
    products, credits = np.empty(width), np.empty(width)
    for example, row in np.ndindex(examples, height):
        length = totals[example, row, 0]
        # A sentence leaves out the orders that it is too short for: sacrebleu's effective order.
        orders = min(all_orders, length) if is_sentence and not added else all_orders
        if not length or totals[example, row, orders - 1] + added == 0:
            continue
        for n in range(width):
            products[n], credits[n] = matches[example, row, 0, n] / length, first_credit
        for k in range(1, orders):
            total = totals[example, row, k] + added
            for n in range(width):
                found = float(matches[example, row, k, n]) + added
                credits[n] *= 1.0 if found else shrinkage
                products[n] *= (found if found else credits[n]) / total
        if orders == 4:  # two square roots are much quicker than a power
            for n in range(width):
                products[n] = math.sqrt(math.sqrt(products[n]))
        else:
            for n in range(width):
                products[n] **= 1 / orders
        for n in range(width):
            scores[example, row, n] = 100 * products[n] * _brevity(length, references[example, n])
    return scores


@kernel
def _brevity(length: int, reference: int) -> float:
    if length < _SHORT and reference < _SHORT:
        return _BREVITY[np.uint64(length), np.uint64(reference)]  # type: ignore[no-any-return]
    return math.exp(1 - reference / length) if length < reference else 1.0

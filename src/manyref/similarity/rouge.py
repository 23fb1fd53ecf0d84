"""ROUGE (Lin 2004), as rouge-score computes it, for every script."""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

from manyref.data.keys import keys_of
from manyref.runtime.compiled import kernel
from manyref.runtime.options import option
from manyref.similarity.base import Texts, every_pair
from manyref.similarity.lexical import Part, Tabular, stem_ids
from manyref.stats.types import Counts, Floats, Hashes, Ints
from manyref.text.arrays import Ragged, offsets_of
from manyref.text.hashing import first_places, vocabulary
from manyref.text.lcs import union_lcs_hits
from manyref.text.matches import is_large, shared_ngrams
from manyref.text.ngrams import bigrams, count_ngrams
from manyref.text.overlaps import overlaps
from manyref.text.sentences import split_sentences
from manyref.text.tokens import tokenize

# Each part divides the overlap by a mean of the two lengths, with these weights on the output's
# and the reference's.
_WEIGHTS = {"f": (0.5, 0.5), "precision": (1.0, 0.0), "recall": (0.0, 1.0)}


@dataclass(kw_only=True, eq=False)
class _Rouge(Tabular):
    is_light = True

    part: Part = option("f", "whether to give precision, recall or their F score")
    stem: bool = option(False, "Porter-stem words of more than three letters")

    def table(self, texts: Texts, rows: Ints, columns: Ints) -> Floats:
        """The overlap as a share of the output, of the reference, or of both."""
        return _shares(*self._overlap(texts, rows, columns), rows, columns, *_WEIGHTS[self.part])

    @abstractmethod
    def _overlap(self, texts: Texts, rows: Ints, columns: Ints) -> tuple[Counts, Ints]:
        """How many units each pair shares, (examples, n, m), and the offsets of each text's units."""

    def _words(self, texts: Texts) -> tuple[Hashes, Ints]:
        """The hashes of all the words, and the offset at which each text's start."""

        def build() -> tuple[Hashes, Ints]:
            tokens = tokenize(texts, "alphanumeric", True, texts.lengths)
            if not self.stem:
                return tokens.hashes, tokens.offsets
            ids, positions = vocabulary(tokens.hashes)
            stems = stem_ids(tokens.words(positions), shortest=4)[0]
            first_with_stem = positions[first_places(stems.view(np.uint64))]
            return tokens.hashes[first_with_stem][ids], tokens.offsets

        return texts.shared(("rouge words", self.stem), build)


@dataclass(kw_only=True, eq=False)
class Rouge1(_Rouge):
    """The share of words that the two texts have in common, from 0 to 1."""

    def _units(self, texts: Texts) -> tuple[Hashes, Ints]:
        return self._words(texts)

    def _overlap(self, texts: Texts, rows: Ints, columns: Ints) -> tuple[Counts, Ints]:
        hashes, offsets = self._units(texts)
        if not is_large(rows, columns):
            return overlaps(hashes, offsets, rows, columns, False), offsets
        key = (type(self), self.stem)
        counted = texts.shared(key, lambda: count_ngrams(hashes, offsets, 1, 1))
        return shared_ngrams(counted, rows, columns).squeeze(axis=2), offsets


@dataclass(kw_only=True, eq=False)
class Rouge2(Rouge1):
    """The share of pairs of neighbouring words that the two texts have in common, from 0 to 1."""

    def _units(self, texts: Texts) -> tuple[Hashes, Ints]:
        return texts.shared(("rouge bigrams", self.stem), lambda: bigrams(*self._words(texts)))


@dataclass(kw_only=True, eq=False)
class RougeL(_Rouge):
    """The share of words that an output and a reference have in the same order, from 0 to 1."""

    has_bounds = True

    def upper_bounds(self, texts: Texts, rows: Ints, columns: Ints) -> Floats:
        """A common subsequence can hold only shared words, so ROUGE-1 is never lower."""
        return Rouge1(part=self.part, stem=self.stem).table(texts, rows, columns)

    def _overlap(self, texts: Texts, rows: Ints, columns: Ints) -> tuple[Counts, Ints]:
        hashes, offsets = self._words(texts)
        return overlaps(hashes, offsets, rows, columns, True), offsets


@dataclass(kw_only=True, eq=False)
class RougeLsum(RougeL):
    """The share of words that two texts have in the same order within sentences, from 0 to 1."""

    sentences: Literal["auto", "newline"] = option(
        "auto", "whether a sentence also ends at a full stop, or only at a line break"
    )

    def _overlap(self, texts: Texts, rows: Ints, columns: Ints) -> tuple[Counts, Ints]:
        def build() -> tuple[Texts, Ints, Ints]:
            split = [
                split_sentences(t) if self.sentences == "auto" else t.split("\n") for t in texts
            ]
            every = Texts(chain.from_iterable(split))
            kinds = first_places(keys_of(every, len(every)))
            return every, offsets_of(list(map(len, split))), kinds

        sentences, bounds, kinds = texts.shared(("sentences", self.sentences), build)
        hashes, offsets = self._words(sentences)
        words = Ragged(first_places(hashes), offsets)
        hits = union_lcs_hits(words, bounds, kinds, *every_pair(rows, columns))
        return hits.reshape(*rows.shape, columns.shape[1]), offsets[bounds]


@kernel
def _shares(
    shared: Counts, offsets: Ints, rows: Ints, columns: Ints, ours: float, theirs: float
) -> Floats:
    """Each overlap, (examples, n, m), over the weighted mean of its two texts' lengths."""
    shares, lengths = np.empty(shared.shape), np.empty(columns.shape[1])
    for example in range(len(rows)):
        for n in range(len(lengths)):
            lengths[n] = offsets[columns[example, n] + 1] - offsets[columns[example, n]]
        for row in range(rows.shape[1]):
            own = offsets[rows[example, row] + 1] - offsets[rows[example, row]]
            for n in range(len(lengths)):
                # A mean below 1 comes from an empty text, whose overlap is 0 in any case.
                mean = max(ours * own + theirs * lengths[n], 1.0)
                shares[example, row, n] = shared[example, row, n] / mean
    return shares

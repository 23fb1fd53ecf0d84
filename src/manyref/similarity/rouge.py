"""ROUGE (Lin 2004), as rouge-score computes it, for every script."""

from abc import abstractmethod
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar, Literal

from manyref.data.keys import keys_of
from manyref.runtime.options import option
from manyref.similarity.base import Similarity, Texts
from manyref.similarity.lexical import Part, ratio, stem_ids, tokens_of
from manyref.stats.types import Floats, Ints
from manyref.text.arrays import Ragged, lengths_of, offsets_of
from manyref.text.hashing import first_places, vocabulary
from manyref.text.lcs import lcs_lengths, union_lcs_hits
from manyref.text.ngrams import bigrams, shared_items
from manyref.text.sentences import split_sentences


@dataclass(kw_only=True, eq=False)
class _Rouge(Similarity):
    is_light = True

    part: Part = option("f", "whether to give precision, recall or their F score")
    stem: bool = option(False, "Porter-stem words of more than three letters")

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """The overlap as a share of the output, of the reference, or of both."""
        overlap, sizes = self._overlap(texts, left, right)
        if self.part == "f":
            return ratio(2 * overlap, sizes[left] + sizes[right])
        return ratio(overlap, sizes[left if self.part == "precision" else right])

    @abstractmethod
    def _overlap(self, texts: Texts, left: Ints, right: Ints) -> tuple[Ints, Ints]:
        """What each pair shares, and each text's size in the same unit."""

    def _words(self, texts: Texts) -> Ragged:
        """Each text's word ids."""

        def build() -> Ragged:
            tokens = tokens_of(texts, "alphanumeric", lowercase=True)
            if not self.stem:
                return Ragged(first_places(tokens.hashes), tokens.offsets)
            ids, positions = vocabulary(tokens.hashes)
            return Ragged(stem_ids(tokens.words(positions), shortest=4)[0][ids], tokens.offsets)

        return texts.shared(("rouge words", self.stem), build)


@dataclass(kw_only=True, eq=False)
class Rouge1(_Rouge):
    """Shared words, from 0 to 1."""

    order: ClassVar[int] = 1

    def _overlap(self, texts: Texts, left: Ints, right: Ints) -> tuple[Ints, Ints]:
        grams = words = self._words(texts)
        if self.order > 1:
            grams = texts.shared(("rouge bigrams", self.stem), lambda: bigrams(words))
        return shared_items(*grams, left, right), lengths_of(grams.offsets)


@dataclass(kw_only=True, eq=False)
class Rouge2(Rouge1):
    """Shared word pairs, from 0 to 1."""

    order = 2


@dataclass(kw_only=True, eq=False)
class RougeL(_Rouge):
    """The longest common subsequence of words, from 0 to 1."""

    def _overlap(self, texts: Texts, left: Ints, right: Ints) -> tuple[Ints, Ints]:
        words = self._words(texts)
        return lcs_lengths(*words, left, right), lengths_of(words.offsets)


@dataclass(kw_only=True, eq=False)
class RougeLsum(_Rouge):
    """Common subsequences sentence by sentence, from 0 to 1."""

    sentences: Literal["auto", "newline"] = option(
        "auto", "whether a sentence also ends at a full stop, or only at a line break"
    )

    def _overlap(self, texts: Texts, left: Ints, right: Ints) -> tuple[Ints, Ints]:
        def build() -> tuple[Texts, Ints, Ints]:
            split = [
                split_sentences(t) if self.sentences == "auto" else t.split("\n") for t in texts
            ]
            every = Texts(chain.from_iterable(split))
            kinds = first_places(keys_of(every, len(every)))
            return every, offsets_of(list(map(len, split))), kinds

        sentences, bounds, kinds = texts.shared(("sentences", self.sentences), build)
        words = self._words(sentences)
        return union_lcs_hits(words, bounds, kinds, left, right), lengths_of(words.offsets[bounds])

"""What the model-free similarities share: each chunk is tokenised and counted once."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from manyref.similarity.base import Similarity, Texts
from manyref.stats.types import Floats, Ints
from manyref.text.ngrams import Ngrams, count_ngrams
from manyref.text.porter import stem
from manyref.text.tokens import Scheme, Tokens, tokenize

Tokenize = Literal["standard", "13a", "space", "char"]
Part = Literal["f", "precision", "recall"]

TOKENIZE_HELP = "standard is sacrebleu's 13a, with unspaced scripts split into characters"


@dataclass(kw_only=True, eq=False)
class Tabular(Similarity):
    """A similarity that computes whole tables, in which a text's work serves its whole row."""

    @abstractmethod
    def table(self, texts: Texts, rows: Ints, columns: Ints) -> Floats:
        """Score each output in `rows` against each text in `columns`, (examples, n, m)."""

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """Score each pair as a table of one cell."""
        return self.table(texts, left.reshape(-1, 1), right.reshape(-1, 1)).ravel()


def tokens_of(texts: Texts, scheme: Scheme, lowercase: bool) -> Tokens:
    """The tokens of every text."""
    key = (scheme, lowercase)
    return texts.shared(key, lambda: tokenize(texts, scheme, lowercase, texts.lengths))


def ngrams_of(texts: Texts, scheme: Scheme, lowercase: bool, lowest: int, highest: int) -> Ngrams:
    """Every text's n-grams of the orders from `lowest` to `highest`."""

    def count() -> Ngrams:
        tokens = tokens_of(texts, scheme, lowercase)
        return count_ngrams(tokens.hashes, tokens.offsets, lowest, highest)

    return texts.shared((scheme, lowercase, lowest, highest), count)


def stem_ids(words: list[str], shortest: int = 0) -> tuple[Ints, dict[str, int]]:
    """An id for each word's stem, and the ids by stem. Words shorter than `shortest` stay whole."""
    known: dict[str, int] = {}
    stems = (stem(word) if len(word) >= shortest else word for word in words)
    return np.array([known.setdefault(s, len(known)) for s in stems], dtype=np.int64), known


def ratio(top: Ints | Floats, bottom: Ints | Floats) -> Floats:
    """`top / bottom`, and 0 where there is nothing to divide by."""
    result: Floats = top / np.where(bottom, bottom, np.inf)
    return result

"""What the model-free similarities share: each chunk is tokenised and counted once."""

from typing import Literal

import numpy as np

from manyref.similarity.base import Texts
from manyref.stats.types import Floats, Ints
from manyref.text import ngrams, tokens
from manyref.text.porter import stem
from manyref.text.tokens import Scheme, Tokens

Tokenize = Literal["standard", "13a", "space", "char"]
Part = Literal["f", "precision", "recall"]

TOKENIZE_HELP = "standard is sacrebleu's 13a, with unspaced scripts split into characters"


def tokens_of(texts: Texts, scheme: Scheme, lowercase: bool) -> Tokens:
    """The tokens of every text."""
    return texts.shared((scheme, lowercase), lambda: tokens.tokenize(texts, scheme, lowercase))


def ngrams_of(
    texts: Texts, scheme: Scheme, lowercase: bool, lowest: int, highest: int
) -> ngrams.Ngrams:
    """The n-gram counts of every text."""
    return texts.shared(
        (scheme, lowercase, lowest, highest),
        lambda: ngrams.count_ngrams(tokens_of(texts, scheme, lowercase), lowest, highest),
    )


def stem_ids(words: list[str], shortest: int = 0) -> tuple[Ints, dict[str, int]]:
    """An id for each word's stem, and the ids by stem. Words under `shortest` stay whole."""
    known: dict[str, int] = {}
    stems = (stem(word) if len(word) >= shortest else word for word in words)
    return np.array([known.setdefault(s, len(known)) for s in stems], dtype=np.int64), known


def ratio(top: Ints | Floats, bottom: Ints | Floats) -> Floats:
    """`top / bottom`, and 0 where there is nothing to divide by."""
    result: Floats = top / np.where(bottom, bottom, np.inf)
    return result

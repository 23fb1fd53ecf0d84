"""MoverScore (Zhao et al. 2019), in the unigram form of its authors' second version."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from manyref.data.example import Example
from manyref.runtime.errors import require_extra
from manyref.runtime.options import option
from manyref.similarity.base import Texts, renumber
from manyref.similarity.contextual import Contextual
from manyref.similarity.transport import distance
from manyref.stats.types import Floats, Ints


@dataclass(kw_only=True, eq=False)
class MoverScore(Contextual):
    """How little the words of an output must move in meaning to become those of a reference, up to 1."""

    cost = "distilbert-base-uncased, 270 MB"
    english = "distilbert/distilbert-base-uncased"
    multilingual = "google-bert/bert-base-multilingual-cased"
    floor: float = -1.0
    symmetric: bool = True

    idf: bool = option(True, "weight tokens by their rarity among the run's references")
    tokens: Literal["words", "all"] = option(
        "words",
        "which tokens count; words leaves out punctuation and the later pieces of a split word",
    )

    def check(self, examples: Sequence[Example]) -> None:
        """Refuse to start without the solver, which is an extra."""
        require_extra("moverscore", "ot")

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """Solve each pair's transport problem exactly."""
        used, left, right = renumber(len(texts), left, right)
        tensors, weights = self.vectors(texts, used)
        vectors = [t.cpu().numpy()[w > 0] for t, w in zip(tensors, weights, strict=True)]
        masses = [w[w > 0] for w in weights]
        scores = np.ones(len(left))
        for n in np.flatnonzero(left != right):
            a, b = (vectors[side[n]].astype(np.float64) for side in (left, right))
            scores[n] = 1 - distance(a, b, masses[left[n]], masses[right[n]])
        return scores

    def _counted(self) -> Floats:
        counted = super()._counted()
        return counted * self.tokenizer.word_starts if self.tokens == "words" else counted

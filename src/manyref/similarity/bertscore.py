"""BERTScore (Zhang et al. 2020), as bert-score computes it."""

import functools
from dataclasses import dataclass

import numpy as np

from manyref.models.loading.identity import recognise
from manyref.runtime.errors import InputError
from manyref.runtime.options import option
from manyref.similarity.base import Run, Texts, renumber
from manyref.similarity.bertscore_tables import BASELINES, LAYERS
from manyref.similarity.contextual import Contextual
from manyref.similarity.lexical import Part, ratio
from manyref.stats.types import Floats, Ints


@dataclass(kw_only=True, eq=False)
class BertScore(Contextual):
    """How well the words of an output and a reference match in meaning, up to 1."""

    cost = "roberta-large, 1.4 GB"
    english = "FacebookAI/roberta-large"
    multilingual = "google-bert/bert-base-multilingual-cased"

    part: Part = option("f", "whether to give precision, recall or their F score")
    rescale: bool = option(
        False, "rescale so that the published score of unrelated sentences becomes 0"
    )
    baseline: float | None = option(
        None, "rescale so that this score, that of unrelated texts, becomes 0", -1, 0.999
    )

    def prepare(self, run: Run) -> None:
        """Find the model, and look up its published baseline if the scores are to be rescaled."""
        super().prepare(run)
        self.symmetric = self.part == "f"
        if self.rescale and self.baseline is None:
            name = self._published_as or ""
            published = BASELINES.get((run.language, name))
            if published is None or self.layer != LAYERS[name]:
                raise InputError(
                    f"there is no published baseline for layer {self.layer} of {self.model} in "
                    f"{run.language!r}. Score some unrelated pairs and give their mean as "
                    "baseline=NUMBER, or drop rescale."
                )
            self.baseline = float(published[self.part])
        self.rescale = self.baseline is not None
        self.floor = float(self._rescaled(np.zeros(1))[0])

    def pairs(self, texts: Texts, left: Ints, right: Ints) -> Floats:
        """Match the output's tokens in the reference for precision, and the reverse for recall."""
        from manyref.models.encoders.matching import greedy_match

        used, left, right = renumber(len(texts), left, right)
        vectors, weights = self.vectors(texts, used)
        if self.part != "f":
            sides = (left, right) if self.part == "precision" else (right, left)
            return self._rescaled(greedy_match(vectors, weights, *sides))
        both = greedy_match(vectors, weights, np.r_[left, right], np.r_[right, left])
        precision, recall = np.split(both, 2)
        return self._rescaled(ratio(2 * precision * recall, precision + recall))

    @functools.cached_property
    def _published_as(self) -> str | None:
        """The model's name in BERTScore's tables, if it is one of theirs."""
        return recognise(self.checkpoint, LAYERS)

    def _usual_layer(self, run: Run) -> int | None:
        best = LAYERS[self._published_as] if self._published_as else None
        if best is not None and best <= (self._depth or best):
            return best
        run.notes.append(
            f"BERTScore lists no best layer for {self.model}, so its last is read. layer= sets another."
        )
        return self._depth

    def _rescaled(self, scores: Floats) -> Floats:
        baseline = self.baseline or 0.0
        return (np.minimum(scores, 1) - baseline) / (1 - baseline)

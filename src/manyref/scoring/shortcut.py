"""Scoring one small example without a chunk, which would cost more than its pairs do.

Programs often call `score` in a loop, once per example. This serves the usual such call: metrics
such as `bleu` and `rougeL`, which need no model and take each output's best reference.
"""

import functools
from collections.abc import Sequence

import numpy as np

from manyref.data.example import Example, is_blank
from manyref.metrics.base import Metric, Summary
from manyref.metrics.qualities import closeness_of
from manyref.scoring.measurement import OutputValues
from manyref.scoring.scores import Sample, Score, Scores
from manyref.similarity.base import Texts
from manyref.stats.types import Ints

_MOST_PAIRS = 100


class Shortcut:
    """The quick way for some prepared metrics, if they have one."""

    def __init__(self, metrics: Sequence[Metric], seed: int) -> None:
        self._seed = seed
        qualities = {metric: closeness_of(metric) for metric in metrics if not metric.is_costly}
        self._similarities = {
            m: q.similarity for m, q in qualities.items() if q and q.refs == "max"
        }
        self._is_usable = bool(metrics) and len(self._similarities) == len(metrics)

    def score(self, examples: Sequence[Example]) -> Scores | None:
        """The scores, or None if these examples must go the usual way."""
        if not self._is_usable or len(examples) > 1:
            return None
        outputs, references = examples[0].outputs, examples[0].references
        if not 0 < len(outputs) * len(references) <= _MOST_PAIRS:
            return None
        if any(map(is_blank, outputs)) or "<" in "".join(outputs):  # it may open a <think> block
            return None
        texts, sample, scores = Texts(outputs + references), Sample([examples], self._seed), {}
        left, right, sizes = _every_pair(len(outputs), len(references))
        for metric, similarity in self._similarities.items():
            best = similarity.pairs(texts, left, right)
            if len(references) > 1:
                best = best.reshape(len(outputs), -1).max(axis=1)
            mean = best if len(outputs) == 1 else best.sum(keepdims=True) / len(outputs)
            summary, each = Summary(mean.item(), mean, mean), OutputValues([best], sizes)
            scores[metric.name] = Score(summary, metric.signature, True, "accuracy", sample, each)
        return Scores(scores, examples)


@functools.cache
def _every_pair(outputs: int, references: int) -> tuple[Ints, Ints, Ints]:
    """The two ids of each pair, where the references follow the outputs, and the example's size."""
    left, right = np.divmod(np.arange(outputs * references), references)
    return left, right + outputs, np.array([outputs])

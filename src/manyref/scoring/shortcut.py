"""Scoring a few small examples without a chunk, which would cost more than their pairs do.

Programs often call `score` in a loop, once per example. This serves the usual such call: metrics
such as `bleu` and `rougeL`, which need no model and compare each output with its references.
"""

import functools
from collections.abc import Sequence

import numpy as np

from manyref.data.example import Example, is_blank
from manyref.metrics.base import Metric, Summary, parts_of
from manyref.metrics.qualities import closeness_of
from manyref.quality.closeness import Closeness
from manyref.scoring.measurement import OutputValues
from manyref.scoring.scores import Sample, Score, Scores
from manyref.similarity.base import Part, Texts
from manyref.stats.types import Floats, Ints

_MOST_EXAMPLES = 8
_MOST_PAIRS = 100  # in one example


class Shortcut:
    """The quick way to score with some prepared metrics, if all of them allow it."""

    def __init__(self, metrics: Sequence[Metric], seed: int) -> None:
        self._seed = seed
        found = {metric: closeness_of(metric) for metric in metrics if not metric.is_costly}
        self._qualities = {metric: own for metric, own in found.items() if own and own.refs}
        are_silent = all(type(part).announce is Part.announce for part in parts_of(metrics))
        self._is_usable = are_silent and len(self._qualities) == len(metrics)

    def score(self, examples: Sequence[Example]) -> Scores | None:
        """The scores, or None if these examples must go the usual way."""
        if not self._is_usable or len(examples) > _MOST_EXAMPLES:
            return None
        size, references, texts = len(examples[0].outputs), len(examples[0].references), Texts()
        if not 0 < size * references <= _MOST_PAIRS:
            return None
        for example in examples:
            if len(example.outputs) != size or len(example.references) != references:
                return None
            for output in example.outputs:
                if "<" in output or is_blank(output):  # a "<" may open a <think> block
                    return None
            texts += example.outputs + example.references
        rows, columns, sizes = _layout(len(examples), size, references)
        sample, scores = Sample([examples], self._seed), {}
        for metric, closeness in self._qualities.items():
            each = _per_output(closeness, texts, rows, columns)
            means = each if size == 1 else each.reshape(-1, size).sum(axis=1) / size
            summary = Summary(sum(means.tolist()) / len(means), means, means)
            values = OutputValues([each], sizes)
            scores[metric.name] = Score(summary, metric.signature, True, "accuracy", sample, values)
        return Scores(scores, examples)


def _per_output(closeness: Closeness, texts: Texts, rows: Ints, columns: Ints) -> Floats:
    """Each output's score against its references, with the examples end to end."""
    if columns.shape[1] == 1:  # all ways to combine the references then agree
        return closeness.similarity.table(texts, rows, columns).ravel()
    if closeness.refs == "joint":
        alone = np.zeros(rows.shape, dtype=np.bool_)
        return closeness.similarity.joint(texts, rows, columns, alone).ravel()
    table = closeness.similarity.table(texts, rows, columns)
    combined: Floats = table.max(axis=2) if closeness.refs == "max" else table.mean(axis=2)
    return combined.ravel()


@functools.cache
def _layout(examples: int, size: int, references: int) -> tuple[Ints, Ints, Ints]:
    """The ids of each example's outputs and of the references after them, and its size."""
    ids = np.arange(examples * (size + references)).reshape(examples, -1)
    return ids[:, :size].copy(), ids[:, size:].copy(), np.full(examples, size)

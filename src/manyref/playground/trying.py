"""Scoring one example, with the details behind each score. They all come from the same Scorer."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, Unpack

import numpy as np

from manyref.chunks.chunk import NO_TEXT
from manyref.chunks.pairs import Pairs
from manyref.data.example import Example, is_blank
from manyref.metrics.base import Metric
from manyref.metrics.qualities import closeness_of
from manyref.metrics.reductions import Coverage, Reduction
from manyref.report.meanings import meaning_of
from manyref.scoring.engine import measure
from manyref.scoring.explaining import explanations
from manyref.scoring.measurement import Measurement
from manyref.scoring.scorer import Scorer
from manyref.scoring.scores import defined
from manyref.scoring.settings import Settings
from manyref.similarity.base import Similarity, Texts
from manyref.similarity.explainable import Explainable

Cells = list[list[float | None]]  # a row per output, with None for a pair that has no score


def try_metrics(
    example: Example, names: Sequence[str], **settings: Unpack[Settings]
) -> dict[str, Any]:
    """Score an example for results.js. The result has the texts as scored, an entry per metric, and notes."""
    # The cache would cut a run into small chunks, and each chunk would encode the texts again.
    settings["cache"] = False
    with Scorer.for_one_call(names, **settings) as scorer:
        scores = scorer.score([example.outputs], [example.references], [example.source])
        scored = scores.rows[0]
        _, metrics = scorer.start([[scored]])  # the same objects, with their models and weights
        matrices = _Matrices(scorer, metrics, scored)
        entries = [
            {
                **scores[metric.name].to_dict(),
                "title": metric.title,
                "meaning": meaning_of(metric),
                "is_labels": metric.per_output == "labels",
                "per_output": next(iter(scores[metric.name].per_output or ()), None),
                "matrix": matrices.of(metric),
                "tokens": _tokens(metric, scored),
            }
            for metric in metrics
        ]
    texts = {"outputs": scored.outputs, "references": scored.references, "source": [scored.source]}
    remarks = (text for metric in metrics for text in (metric.doubt, metric.caution) if text)
    return {
        "texts": texts,
        "metrics": entries,
        "notes": [*dict.fromkeys([*scores.notes, *remarks])],
    }


class _Matrices:
    """Makes the matrix of each output against the texts that a metric compares it with."""

    def __init__(self, scorer: Scorer, metrics: Sequence[Metric], example: Example) -> None:
        self._scorer, self._metrics, self._example = scorer, metrics, example
        every = dict.fromkeys([*example.outputs, *example.references, example.source or ""])
        self._ids = {text: n for n, text in enumerate(t for t in every if not is_blank(t))}
        self._pairs = Pairs(Texts(list(self._ids)))

    def of(self, metric: Metric) -> dict[str, Any] | None:
        """Return a metric's matrix, or None if it has none.

        `against` says which texts the columns are. With `in_twos`, a cell is the value for a set of
        two outputs, and otherwise it is a similarity.
        """
        if closeness := closeness_of(metric):
            similarity, against = closeness.similarity, str(closeness.against)
        elif isinstance(metric, Coverage):
            similarity, against = metric.similarity, str(metric.against)
        elif len(self._example.outputs) < 2:
            return None
        elif isinstance(metric, Reduction):
            similarity, against = metric.similarity, "outputs"
        elif _is_shown_in_twos(metric):
            return {"against": "outputs", "cells": self._twos(metric), "in_twos": True}
        else:
            return None
        return {"against": against, "cells": self._cells(similarity, against), "in_twos": False}

    def _cells(self, similarity: Similarity, against: str) -> Cells:
        example = self._example
        columns = [example.source or ""] if against == "source" else getattr(example, against)
        rows, others = (
            np.array([self._ids.get(text, NO_TEXT) for text in texts])
            for texts in (example.outputs, columns)
        )
        left, right = np.meshgrid(rows, others, indexing="ij")
        meet, cells = (left != NO_TEXT) & (right != NO_TEXT), np.full(left.shape, np.nan)
        if against == "outputs":
            np.fill_diagonal(meet, False)
        if meet.any():
            sources = np.full(meet.sum(), self._ids.get(example.source or "", NO_TEXT))
            cells[meet] = self._pairs.scores(similarity, left[meet], right[meet], sources)
        return [list(map(defined, row)) for row in cells.tolist()]

    def _twos(self, metric: Metric) -> Cells:
        """Score every two outputs as a set of their own, for a metric that has no similarity to show."""
        count = len(self._example.outputs)
        cells: Cells = [[None] * count for _ in range(count)]
        values = self._measured_in_twos.values(metric)[:, None]
        for (a, b), row in zip(combinations(range(count), 2), values, strict=True):
            cells[a][b] = cells[b][a] = defined(metric.summarise(row).value)
        return cells

    @functools.cached_property
    def _measured_in_twos(self) -> Measurement:
        sets = [
            replace(self._example, outputs=two) for two in combinations(self._example.outputs, 2)
        ]
        run, _ = self._scorer.start([sets])
        return measure(list(filter(_is_shown_in_twos, self._metrics)), run)


def _is_shown_in_twos(metric: Metric) -> bool:
    """Return whether a metric measures the diversity of whole sets, and does not label their outputs."""
    is_of_whole_sets = metric.axis == "diversity" and not isinstance(metric, Reduction)
    return is_of_whole_sets and metric.per_output != "labels"


def _tokens(metric: Metric, example: Example) -> list[list[Any]] | None:
    """Return [direction, tokens] for each direction of each output's score, if it has tokens."""
    closeness = closeness_of(metric)
    similarity = closeness and closeness.similarity
    if not isinstance(similarity, Explainable) or similarity.is_ensemble:
        return None
    (explained,) = explanations(similarity, [example], "source" in metric.needs)
    return [
        [
            [part.direction, [[token.text, token.log_prob] for token in part.tokens]]
            for part in parts
        ]
        for parts in explained
    ]

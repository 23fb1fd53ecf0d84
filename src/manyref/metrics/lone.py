"""One output against one reference, as a loop asks for them. A plan would cost more than the pair."""

import functools

import numpy as np

from manyref.data.example import is_blank
from manyref.metrics.base import Summary
from manyref.metrics.names import Parser
from manyref.metrics.reductions import Accuracy
from manyref.metrics.scores import Score, Scores
from manyref.similarity.base import Run, Similarity, Texts

_OUTPUT, _REFERENCE = np.array([0]), np.array([1])


def score_lone_pair(metrics: object, run: Run) -> Scores | None:
    """The scores, if the run is one pair and each metric is a model-free similarity. Else None."""
    names = [metrics] if isinstance(metrics, str) else metrics
    example = run.systems[0][0]
    if len(run.systems[0]) > 1 or run.ray or not names or not isinstance(names, list | tuple):
        return None
    if len(example.outputs) != 1 or len(example.references) != 1 or is_blank(example.outputs[0]):
        return None
    texts, scores = Texts(example.outputs + example.references), {}
    for name in names:
        if not isinstance(name, str) or (ready := _ready(name)) is None:
            return None
        values = ready[0].pairs(texts, _OUTPUT, _REFERENCE)
        summary = Summary(values.item(), values, values)
        scores[name] = Score(summary, ready[1], True, "accuracy", seed=run.seed)
    return Scores(scores)


@functools.lru_cache(maxsize=256)
def _ready(name: str) -> tuple[Similarity, str] | None:
    """A model-free similarity depends on no run, so one serves every call."""
    metric = Parser().metric(name)
    if not isinstance(metric, Accuracy) or metric.similarity.costly or metric.against == "source":
        return None
    metric.similarity.prepare(Run([]))
    return metric.similarity, metric.signature

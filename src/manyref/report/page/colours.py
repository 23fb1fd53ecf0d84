"""Finding each token's probability, by which a report colours its outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from manyref.data.example import Example
from manyref.metrics.base import Metric
from manyref.scoring.explaining import explanations
from manyref.similarity.explainable import Explainable

_COLOURED_CHARACTERS = 100_000  # colours run the model again, so only the first examples get them


def token_colours(metrics: Sequence[Metric], rows: Sequence[Sequence[Example]]) -> list[list[Any]]:
    """Return [direction, tokens], or None, for each output of each system on the first examples.

    The list is empty unless the run has a similarity that scores each token, as BARTScore does.
    """
    for metric in metrics:
        for part in metric.all_parts:
            if isinstance(part, Explainable) and metric.needs and not part.is_ensemble:
                return _colours(part, rows, of_source="source" in metric.needs)
    return []


def _colours(
    similarity: Explainable, rows: Sequence[Sequence[Example]], of_source: bool
) -> list[list[Any]]:
    def size(example: Example) -> int:
        source = len(example.source or "") if of_source else 0
        return source + sum(map(len, example.outputs))

    def has_context(example: Example) -> bool:
        return bool(example.source if of_source else example.references)

    sizes = np.cumsum([sum(map(size, row)) for row in rows])
    first = rows[: int(np.searchsorted(sizes, _COLOURED_CHARACTERS))]
    examples = [example for row in first for example in row if has_context(example)]
    found = iter(explanations(similarity, examples, of_source))

    def coloured(example: Example) -> list[Any]:
        return [
            [parts[0].direction, [[t.text, round(t.log_prob, 2)] for t in parts[0].tokens]]
            if parts
            else None
            for parts in (next(found) if has_context(example) else ())
        ]

    return [list(map(coloured, row)) for row in first]

"""What the metrics found in a run, collected chunk by chunk."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from manyref.data.series import Grouped, Series
from manyref.data.shelf import Shelf
from manyref.metrics.base import Measured, Measures, Metric
from manyref.similarity.base import Run
from manyref.stats.types import Floats, Ints
from manyref.text.arrays import offsets_of

_MOST_IN_MEMORY = 500_000  # the values of a run with more outputs go to a temporary file


@dataclass(eq=False)
class OutputValues:
    """One system's value for each output. They are put together only when they are asked for."""

    blocks: Sequence[Floats]
    sizes: Ints  # (examples,) the number of outputs
    are_labels: bool = False
    at: Ints | None = None  # the positions of the examples that count, if not all do

    def load(self) -> tuple[Floats, Ints]:
        """All the values end to end, and the offset at which each example's values start."""
        values, offsets = np.concatenate(list(self.blocks)), offsets_of(self.sizes)
        if self.at is None:
            return values, offsets
        places, offsets = Grouped(Series.of(range(len(values))), offsets).locate(self.at)
        return values[places], offsets

    def arrays(self) -> list[Floats]:
        """The values as one array per example."""
        values, offsets = self.load()
        return [values[start:end] for start, end in pairwise(offsets.tolist())]

    def lists(self) -> Iterator[list[Any]]:
        """The values as one list per example, with None for NaN. Labels count from 0 in each."""
        values, offsets = self.load()
        sets = map(list, Grouped(Series.of_numbers(values), offsets))
        return map(_renumbered, sets) if self.are_labels else sets


def _renumbered(labels: list[float | None]) -> list[int | None]:
    seen: dict[float, int] = {}
    return [None if label is None else seen.setdefault(label, len(seen)) for label in labels]


@dataclass(eq=False)
class Measurement:
    """Each metric's values for each system. If the references were measured, they are the last."""

    run: Run
    metrics: Sequence[Metric]
    sizes: Ints  # (systems, examples) the number of outputs
    common: Ints | None  # (examples,) the size that the sets were compared at, if theirs differ

    def __post_init__(self) -> None:
        self._shelf = Shelf(room=0 if self.sizes.sum() > _MOST_IN_MEMORY else np.inf)
        # By metric and system, a series for each call of `keep`.
        self._values: dict[tuple[str, int], list[Series[Any]]] = defaultdict(list)
        self._per_output: dict[tuple[str, int], list[Series[Floats]]] = defaultdict(list)

    def keep(self, parts: Sequence[range], results: Sequence[list[Measured]]) -> None:
        """Store the results of the next chunks, whose examples are in `parts`.

        A chunk has one result per metric, which holds each system's rows in turn.
        """
        systems = len(self.sizes)
        counts = np.add.reduceat(self.sizes[:, : parts[-1].stop], [part.start for part in parts], 1)
        ends = list(accumulate(map(sum, counts.tolist()), initial=0))
        by_system: slice | Ints = slice(None)
        if systems > 1 and len(parts) > 1:
            owners = np.tile(np.arange(systems, dtype=np.int32), len(parts))
            by_system = owners.repeat(counts.T.ravel()).argsort(kind="stable")
        for metric, own in zip(self.metrics, zip(*results, strict=True), strict=True):
            shape = (systems, -1, *own[0].values.shape[1:])
            values = np.concatenate([chunk.values.reshape(shape) for chunk in own], axis=1)
            for system, block in enumerate(values):
                kept = block.tolist() if metric.has_bulky_measures else [block]
                self._values[metric.name, system].append(self._shelf.keep(kept))
            if metric.per_output:
                each = np.concatenate([chunk.per_output for chunk in own])[by_system]
                for system, (start, end) in enumerate(pairwise(ends)):
                    piece = self._shelf.keep([each[start:end]])
                    self._per_output[metric.name, system].append(piece)

    def values(self, metric: Metric, system: int = 0, at: Ints | None = None) -> Measures:
        """What a metric measured for each of a system's examples, or for those `at` some positions."""
        pieces = self._values[metric.name, system]
        if metric.has_bulky_measures:
            rows: Any = Series.joined(pieces)
            return rows if at is None else rows.take(at)  # type: ignore[no-any-return]
        values: Measures = pieces[0][0]
        if len(pieces) > 1:  # one piece is loaded at a time, which halves the peak
            values, start = np.empty((self.sizes.shape[1], *values.shape[1:]), values.dtype), 0
            for (block,) in pieces:
                values[start : start + len(block)], start = block, start + len(block)
        return values if at is None else values[at]

    def per_output(self, metric: Metric, system: int = 0, at: Ints | None = None) -> OutputValues:
        """A metric's value for each output of a system's examples, or of those `at` some positions."""
        blocks = Series.joined(self._per_output[metric.name, system])
        return OutputValues(blocks, self.sizes[system], metric.per_output == "labels", at)

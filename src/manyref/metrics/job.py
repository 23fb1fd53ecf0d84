"""One chunk's work, which can run in any process: plan, measure, and use the cache."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyref.metrics.base import Measures, Metric
from manyref.metrics.chunk import Chunk, Group, Row
from manyref.metrics.planner import Planner
from manyref.runtime import cache


@dataclass
class Job:
    """Rows to measure. `common` has the same rows cut to a common size, if that changes any."""

    metrics: Sequence[Metric]
    rows: list[Row]
    common: list[Row] | None
    cached: bool

    def __call__(self) -> list[Measures]:
        """An array a metric, with an entry a row."""
        chunk = Chunk(self.rows)
        whole = (self.rows, chunk.groups(self.rows))
        cut = whole if self.common is None else (self.common, chunk.groups(self.common))
        tasks = [
            _Task(m, *(cut if m.grows_with_outputs else whole), self.cached) for m in self.metrics
        ]
        requests = (
            r for task in tasks for group in task.groups for r in task.metric.requests(group)
        )
        planner = Planner(chunk.texts, requests)
        return [task.finish(planner) for task in tasks]


class _Task:
    """One metric on the rows whose values are not in the cache."""

    def __init__(self, metric: Metric, rows: list[Row], groups: list[Group], cached: bool) -> None:
        self.metric, self.groups = metric, groups
        self._keys: list[bytes] = []
        if cached and metric.cacheable:
            signature = metric.signature
            self._keys = [_key(signature, metric.uses, row) for row in rows]
            self._known = cache.lookup(self._keys)
            new = np.array([key not in self._known for key in self._keys])
            self.groups = [group.subset(new[group.at]) for group in groups if new[group.at].any()]

    def finish(self, planner: Planner) -> Measures:
        values = [self.metric.measure(group, planner) for group in self.groups]
        if not self._keys:
            return np.concatenate(values)[np.argsort(np.concatenate([g.at for g in self.groups]))]
        fresh = {
            self._keys[at]: value
            for group, measured in zip(self.groups, values, strict=True)
            for at, value in zip(group.at, measured.tolist(), strict=True)
        }
        if fresh:
            cache.store(fresh)
        return np.array([fresh.get(key, self._known.get(key)) for key in self._keys])


def _key(signature: str, uses: Sequence[str], row: Row) -> bytes:
    """A hash of all that a value depends on."""
    references = sorted(row.references) if "references" in uses else None
    source = row.source if "source" in uses else None
    content = (
        signature,
        sorted(row.outputs),
        references,
        source,
        row.human and references is not None,
    )
    return hashlib.blake2b(ascii(content).encode(), digest_size=16).digest()

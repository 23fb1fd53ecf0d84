"""One chunk's work, which can run in any process: measuring its rows, and using the cache."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from manyref.chunks.chunk import Chunk, Group
from manyref.chunks.pairs import Pairs
from manyref.chunks.rows import Row, Rows
from manyref.metrics.base import Measured, Metric
from manyref.runtime import cache
from manyref.runtime.version import code_digest
from manyref.scoring.sizes import cut, padded


@dataclass
class Job:
    """Some rows to measure. If the systems' sets differ in size, `sizes` has each row's common size."""

    metrics: Sequence[Metric]
    rows: Rows
    cached: bool
    sizes: list[int] | None
    seed: int

    def __call__(self) -> list[Measured]:
        """For each metric, an entry per row, and the rows' per-output values end to end."""
        chunk = Chunk(self.rows)
        pairs, as_given = Pairs(chunk.texts), _Stacked(chunk, self.rows)
        if (sizes := self.sizes) is None:
            return [as_given.measure(metric, pairs, self.cached) for metric in self.metrics]

        @functools.cache
        def stacked(cuts: bool, pads: bool) -> _Stacked:
            if not cuts and not pads:
                return as_given
            rows = self.rows.each
            if cuts:
                rows = list(map(cut, rows, sizes, repeat(self.seed)))
            if pads:
                rows = list(map(padded, rows, sizes))
            return as_given if rows == self.rows.each else _Stacked(chunk, Rows.of(rows))

        results = []
        for metric in self.metrics:
            # More outputs must not help a metric that grows with them, nor fewer one of diversity.
            compared = stacked(metric.grows_with_outputs, metric.axis == "diversity")
            values, per_output = compared.measure(metric, pairs, self.cached)
            if metric.per_output and compared is not as_given:
                per_output = as_given.measure(metric, pairs, self.cached).per_output
            results.append(Measured(values, per_output))
        return results


class _Stacked:
    """A chunk's rows, in groups of one shape."""

    def __init__(self, chunk: Chunk, rows: Rows) -> None:
        self._rows, self._groups = rows, chunk.groups(rows)
        self._offsets = rows.outputs.offsets

    def measure(self, metric: Metric, pairs: Pairs, cached: bool) -> Measured:
        """Measure the rows that the metric applies to, unless the cache has them."""
        per_output = np.full(self._offsets[-1], np.nan) if metric.per_output else None
        result = Measured(metric.left_out(len(self._rows)), per_output)
        groups = [group for group in self._groups if _applies(metric, group)]
        if cached and metric.is_cached:
            self._fill_through_cache(result, metric, groups, pairs)
        else:
            self._fill(result, metric, groups, pairs)
        return result

    def _fill(self, result: Measured, metric: Metric, groups: list[Group], pairs: Pairs) -> None:
        if groups and metric.is_costly:
            metric.prefetch(groups, pairs)
        for group in groups:
            measured = metric.measure(group, pairs)
            result.values[group.at] = measured.values
            if result.per_output is not None:
                places = self._offsets[group.at, None] + np.arange(group.size)
                result.per_output[places] = measured.per_output

    def _fill_through_cache(
        self, result: Measured, metric: Metric, groups: list[Group], pairs: Pairs
    ) -> None:
        """Measure only the rows that the cache lacks, and store them.

        An entry holds a row's value, and then its per-output values in the order of their texts.
        """
        uses, keys, places = metric.uses, {}, {}
        for at in (at for group in groups for at in group.at.tolist()):
            row = self._rows.each[at]
            order = list(range(len(row.outputs)))
            if not metric.depends_on_order:
                order.sort(key=row.outputs.__getitem__)
            keys[at] = _key(metric.signature, uses, row, [row.outputs[n] for n in order])
            places[at] = self._offsets[at] + np.array(order)

        known = cache.lookup(list(keys.values()))
        is_new = np.zeros(len(self._rows), dtype=np.bool_)
        is_new[[at for at, key in keys.items() if key not in known]] = True
        new = [group.subset(is_new[group.at]) for group in groups if is_new[group.at].any()]
        self._fill(result, metric, new, pairs)

        fresh, per_output = {}, result.per_output
        for at, key in keys.items():
            if is_new[at]:
                each = [] if per_output is None else per_output[places[at]].tolist()
                fresh[key] = [result.values[at], *each]
                continue
            result.values[at] = known[key][0]
            if per_output is not None:
                per_output[places[at]] = known[key][1:]
        if fresh:
            cache.store(fresh)


def _applies(metric: Metric, group: Group) -> bool:
    if group.human:
        return group.size > 0 and metric.rates_references
    return group.references.shape[1] > 0 or "references" not in metric.needs


def _key(signature: str, uses: set[str], row: Row, outputs: list[str]) -> bytes:
    """The cache's key for a row: a hash of everything that its values depend on."""
    references = (sorted(row.references), row.human) if "references" in uses else None
    source = row.source if "source" in uses else None
    messages = row.messages if "messages" in uses else None
    content = (signature, outputs, row.missing, references, source, messages)
    return cache.key_of((code_digest(), *content))

"""Measuring every system on every metric, a chunk of examples at a time."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from manyref.chunks.chunk import Row
from manyref.data.example import Example
from manyref.metrics.base import Measures, Metric
from manyref.quality.column import column_values
from manyref.runtime import cache, progress
from manyref.runtime.parallel import run_jobs
from manyref.scoring.job import Job
from manyref.scoring.sizes import common_sizes
from manyref.similarity.base import Run
from manyref.stats.types import Floats, Ints

_CHUNK = 200_000  # characters, or their worth in pairs
_PAIRS_A_CHARACTER = 4
_SAVES = 10  # the fewest chunks of a cached run, which saves after each, unless they would be small
_SMALL_CHUNK = 20_000


@dataclass
class Measurement:
    """What the metrics found in a run. If the references were measured, they are the last system."""

    run: Run
    metrics: Sequence[Metric]
    sizes: Ints  # (systems, examples) the number of outputs
    common: Ints | None  # (examples,) the size that the sets were compared at, if theirs differ
    values: dict[str, Measures]  # by metric, (systems, examples, ...)
    per_output: dict[str, Floats]  # by metric, end to end: each example's systems in turn

    @functools.cached_property
    def spans(self) -> Ints:
        """Where each set starts and ends in an array of `per_output`, (systems, examples, 2)."""
        ends = self.sizes.T.cumsum().reshape(self.sizes.T.shape).T
        return np.stack([ends - self.sizes, ends], axis=2)


def measure(
    metrics: Sequence[Metric], run: Run, references: bool = False, common_size: bool = False
) -> Measurement:
    """Measure prepared metrics on each system, and if asked on the references as one more."""
    systems, count = run.systems, len(run.systems[0])
    sizes = np.array([[len(example.outputs) for example in examples] for examples in systems])
    common = common_sizes(sizes) if common_size and (sizes != sizes[0]).any() else None
    if references:
        sizes = np.vstack([sizes, [len(example.references) for example in systems[0]]])
    costly = any(metric.is_costly for metric in metrics)
    cached = costly and run.cache and cache.capacity() > 0

    def job(part: slice) -> Job:
        rows = _rows([examples[part] for examples in systems], metrics, references)
        wanted = None if common is None else common[part].repeat(len(sizes)).tolist()
        return Job(metrics, rows, cached, wanted, run.seed)

    parts = list(_chunks(systems, metrics))
    if cached and len(parts) < _SAVES:
        total = sum(size for size, _ in _sizes(systems, metrics))
        parts = list(_chunks(systems, metrics, max(_SMALL_CHUNK, total // _SAVES)))

    values = {metric.name: metric.left_out(sizes.size) for metric in metrics}
    per_output = {metric.name: np.empty(sizes.sum()) for metric in metrics if metric.per_output}
    with progress.task("Scoring examples", count) as advance:
        in_this_thread = costly or (len(parts) == 1 and not run.ray)
        results, done = run_jobs(map(job, parts), in_this_thread, run.ray), 0
        for part, result in zip(parts, results, strict=True):
            rows = slice(part.start * len(sizes), part.stop * len(sizes))
            outputs = slice(done, done := done + sizes[:, part].sum())
            for metric, measured in zip(metrics, result, strict=True):
                values[metric.name][rows] = measured.values
                if metric.per_output:
                    per_output[metric.name][outputs] = measured.per_output
            advance(part.stop - part.start)
    by_system = {
        name: rows.reshape(count, len(sizes), *rows.shape[1:]).swapaxes(0, 1)
        for name, rows in values.items()
    }
    return Measurement(run, metrics, sizes, common, by_system, per_output)


def _chunks(
    systems: Sequence[Sequence[Example]], metrics: Sequence[Metric], most: float = np.inf
) -> Iterator[slice]:
    """Cut the examples into chunks, if possible not between two that share their other texts."""
    start = filled = 0
    for at, (size, shares) in enumerate(_sizes(systems, metrics)):
        if filled >= (2 * _CHUNK if shares else min(most, _CHUNK)):
            yield slice(start, at)
            start, filled = at, 0
        filled += size
    yield slice(start, len(systems[0]))


def _sizes(
    systems: Sequence[Sequence[Example]], metrics: Sequence[Metric]
) -> Iterator[tuple[int, bool]]:
    """What each example adds to a chunk, and whether it shares texts with the one before."""
    previous, with_source = None, any("source" in metric.uses for metric in metrics)
    for aligned in zip(*systems, strict=True):
        references = aligned[0].references
        context = (aligned[0].source if with_source else None, references)
        shares, previous = context == previous and any(context), context
        size = 0 if shares else len(context[0] or "") + sum(map(len, set(references)))
        for example in aligned:
            count = len(example.outputs)
            pairs = count * (count + len(references))
            size += sum(map(len, example.outputs)) + pairs // _PAIRS_A_CHARACTER
        yield size, shares


def _rows(
    systems: Sequence[Sequence[Example]], metrics: Sequence[Metric], references: bool
) -> list[Row]:
    """Example by example, a row for each system and then, if asked, one for the references."""
    uses = {used for metric in metrics for used in metric.uses}
    columns = {column for metric in metrics for column in metric.columns}
    with_references, with_source = "references" in uses, "source" in uses
    rows = []
    for aligned in zip(*systems, strict=True):
        for e in aligned:
            row = Row(
                e.outputs,
                e.references if with_references else (),
                e.source if with_source else None,
                e.messages,
            )
            if columns:
                row = row._replace(columns={name: column_values(e, name) for name in columns})
            rows.append(row)
        if references:
            rows.append(rows[-len(systems)]._replace(outputs=aligned[0].references, human=True))
    return rows

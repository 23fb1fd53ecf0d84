"""Measuring every system on every metric, a chunk of examples at a time."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from manyref.chunks.rows import Rows, TextSets
from manyref.metrics.base import Measured, Measures, Metric, parts_of
from manyref.quality.column import column_values
from manyref.runtime import cache, progress
from manyref.runtime.parallel import run_jobs
from manyref.scoring.batch import Batch
from manyref.scoring.job import Job
from manyref.scoring.sizes import common_sizes
from manyref.similarity.base import Run
from manyref.stats.types import Floats, Ints
from manyref.text.arrays import offsets_of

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
    per_output: dict[str, Floats]  # by metric: the outputs of each system in turn, end to end

    @functools.cached_property
    def spans(self) -> Ints:
        """Where each set starts and ends in an array of `per_output`, (systems, examples, 2)."""
        spans = np.empty((*self.sizes.shape, 2), dtype=np.int64)
        spans[:, :, 1] = self.sizes.cumsum().reshape(self.sizes.shape)
        spans[:, :, 0] = spans[:, :, 1] - self.sizes
        return spans


def measure(
    metrics: Sequence[Metric], run: Run, references: bool = False, common_size: bool = False
) -> Measurement:
    """Measure prepared metrics on each system, and if asked on the references as one more."""
    batches = [Batch.of(examples) for examples in run.systems]
    sizes = np.array([batch.outputs.sizes for batch in batches])
    common = common_sizes(sizes) if common_size and (sizes != sizes[0]).any() else None
    if references:
        sizes = np.vstack([sizes, batches[0].references.sizes])
    found = Measurement(run, metrics, sizes, common, {}, {})
    costly = any(metric.is_costly for metric in metrics)
    cached = any(metric.is_cached for metric in metrics) and run.cache and cache.capacity() > 0
    if costly:
        for inner in parts_of(metrics):
            inner.announce(run)
    uses = {used for metric in metrics for used in metric.uses}
    columns = {column for metric in metrics for column in metric.columns}

    def job(part: slice) -> Job:
        rows = _rows(batches, part, uses, columns, references)
        wanted = None if common is None else common[part].tolist() * len(sizes)
        return Job(metrics, rows, cached, wanted, run.seed)

    parts = _parts(batches, uses, costly, cached)
    in_this_thread = costly or (len(parts) == 1 and not run.ray)
    with progress.task("Scoring examples", sizes.shape[1]) as advance:
        results = run_jobs(map(job, parts), in_this_thread, run.ray, run.hardware.device)
        for part, result in zip(parts, results, strict=True):
            _keep(found, part, result)
            advance(part.stop - part.start)
    return found


def _keep(found: Measurement, part: slice, results: list[Measured]) -> None:
    """Put a chunk's results in their places. They hold the rows of each system in turn."""
    systems, examples = found.sizes.shape
    is_whole, places = part.stop - part.start == examples, None
    for metric, (values, per_output) in zip(found.metrics, results, strict=True):
        values = values.reshape(systems, -1, *values.shape[1:])
        if is_whole:
            found.values[metric.name] = values
            found.per_output |= {} if per_output is None else {metric.name: per_output}
            continue
        if part.start == 0:
            shape = (systems, examples, *values.shape[2:])
            found.values[metric.name] = np.empty(shape, values.dtype)
            if per_output is not None:
                found.per_output[metric.name] = np.empty(found.spans[-1, -1, 1])
        found.values[metric.name][:, part] = values
        if per_output is not None:
            if places is None:
                ends = zip(
                    found.spans[:, part.start, 0], found.spans[:, part.stop - 1, 1], strict=True
                )
                places = np.concatenate([np.arange(start, end) for start, end in ends])
            found.per_output[metric.name][places] = per_output


def _parts(batches: Sequence[Batch], uses: set[str], costly: bool, cached: bool) -> list[slice]:
    """Cut the examples into chunks. A model's work on texts that neighbours share stays in one."""
    first, count = batches[0], len(batches[0])
    if count == 1:
        return [slice(0, 1)]
    work = first.references.characters()
    if "source" in uses:
        work += [len(source or "") for source in first.sources]
    # Whether each example's context is that of the one before.
    shares = np.zeros(count, dtype=np.bool_)
    if costly:
        contexts = [(e.source if "source" in uses else None, e.references) for e in first]
        shares[1:] = [now == before and any(now) for before, now in pairwise(contexts)]
        work[shares] = 0
    for batch in batches:
        sizes = batch.outputs.sizes
        pairs = sizes * (sizes + first.references.sizes)
        work += batch.outputs.characters() + pairs // _PAIRS_A_CHARACTER

    before, parts, start = offsets_of(work), [], 0
    most = min(_CHUNK, max(_SMALL_CHUNK, before[-1] // _SAVES)) if cached else _CHUNK
    while start < count:
        stop = min(count, int(np.searchsorted(before, before[start] + most)))
        while stop < count and shares[stop] and before[stop] - before[start] < 2 * _CHUNK:
            stop += 1
        parts.append(slice(start, stop))
        start = stop
    return parts


def _rows(
    batches: Sequence[Batch], part: slice, uses: set[str], columns: set[str], references: bool
) -> Rows:
    """Some examples' rows for each system in turn and then, if asked, those of the references."""
    ends, count = (part.start, part.stop), part.stop - part.start
    outputs = [batch.outputs.part(*ends) for batch in batches]
    human = np.arange(count * len(batches) + (count if references else 0)) >= count * len(batches)
    if references:
        outputs.append(batches[0].references.part(*ends))
        batches = [*batches, batches[0]]
    rows = Rows(TextSets.joined(outputs), TextSets.empty(len(human)), None, None, None, human)
    if "references" in uses:
        rows.references = TextSets.joined([batch.references.part(*ends) for batch in batches])
    if "source" in uses:
        rows.sources = [source for batch in batches for source in batch.sources[part]]
    if "messages" in uses:
        rows.messages = [example.messages for batch in batches for example in batch[part]]
    if columns:
        examples = (example for batch in batches for example in batch[part])
        rows.columns = [{name: column_values(e, name) for name in columns} for e in examples]
    return rows

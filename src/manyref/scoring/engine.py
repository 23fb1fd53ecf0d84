"""Measuring every system on every metric, a chunk of examples at a time."""

from collections.abc import Sequence

import numpy as np

from manyref.chunks.rows import Rows
from manyref.data.keys import NOTHING, combined
from manyref.data.series import Places
from manyref.data.sets import TextSets
from manyref.data.table import Table
from manyref.metrics.base import Metric, parts_of
from manyref.quality.column import column_values
from manyref.runtime import cache, progress
from manyref.runtime.parallel import run_jobs
from manyref.scoring.job import Job
from manyref.scoring.measurement import Measurement
from manyref.scoring.sizes import common_sizes
from manyref.similarity.base import Run, Similarity
from manyref.text.arrays import offsets_of

_CHUNK = 200_000  # the work in a chunk, in characters
_LIGHT_CHUNK = 4  # light metrics get chunks so many times as large, or threads would mostly wait
_PAIRS_PER_CHARACTER = 4  # so many pairs are as much work as one character
_SAVES = 10  # a cached run saves after each chunk, so it is cut into at least this many
_SMALLEST_CHUNK = 20_000
_CHUNKS_KEPT_TOGETHER = 100  # so many chunks' results are stored as one piece

# glibc keeps freed memory up to twice the largest block that was freed so far. Without this block,
# it would hand each chunk's arrays back, and the page faults would add half to the time.
np.empty(30 << 20, dtype=np.uint8)


def measure(
    metrics: Sequence[Metric], run: Run, references: bool = False, common_size: bool = False
) -> Measurement:
    """Measure prepared metrics on each system, and if asked on the references as one more system."""
    tables = run.systems
    sizes = np.array([table.outputs.sizes for table in tables])
    common = common_sizes(sizes) if common_size and (sizes != sizes[0]).any() else None
    if references:
        sizes = np.vstack([sizes, tables[0].references.sizes])
    costly = any(metric.is_costly for metric in metrics)
    cached = any(metric.is_cached for metric in metrics) and run.cache and cache.capacity() > 0
    for inner in parts_of(metrics):
        inner.announce(run)
    uses = {used for metric in metrics for used in metric.uses}
    columns = {column for metric in metrics for column in metric.columns}
    stacked = Table.stacked(tables)

    def job(part: range) -> Job:
        rows = _rows(stacked, sizes.shape[1], part, uses, columns, references)
        wanted = None if common is None else common[part].tolist() * len(sizes)
        return Job(metrics, rows, cached, wanted, run.seed)

    found, parts = Measurement(run, metrics, sizes, common), _parts(tables, metrics, uses, cached)
    in_this_thread = costly or (len(parts) == 1 and not run.ray)
    with progress.task("Scoring examples", sizes.shape[1]) as advance:
        results = run_jobs(map(job, parts), in_this_thread, run.ray, run.hardware.device)
        finished = []
        for done, (part, result) in enumerate(zip(parts, results, strict=True), 1):
            finished.append(result)
            if len(finished) == _CHUNKS_KEPT_TOGETHER or done == len(parts):
                found.keep(parts[done - len(finished) : done], finished)
                finished = []
            advance(len(part))
    return found


def _parts(
    tables: Sequence[Table], metrics: Sequence[Metric], uses: set[str], cached: bool
) -> list[range]:
    """Cut the examples into chunks of about equal work.

    Neighbours with the same source and references stay together, so a model reads those once.
    """
    first, count = tables[0], len(tables[0])
    if count == 1:
        return [range(1)]
    work = first.references.characters  # (examples,), in characters
    if "source" in uses:
        work += np.fromiter((len(source or "") for source in first.source), np.int64, count)
    # Whether each example has the source and references of the one before.
    shares = np.zeros(count, dtype=np.bool_)
    if any(metric.is_costly for metric in metrics):
        sources = first.source.keys if "source" in uses else np.full(count, NOTHING)
        contexts = combined(sources, first.references.keys)
        shares[1:] = (contexts[1:] == contexts[:-1]) & (work[1:] > 0)
        work[shares] = 0
    for table in tables:
        sizes = table.outputs.sizes
        work += sizes * (sizes + first.references.sizes) // _PAIRS_PER_CHARACTER
        work += table.outputs.characters + 1

    before, parts, start = offsets_of(work), [], 0
    most = min(_CHUNK, max(_SMALLEST_CHUNK, before[-1] // _SAVES)) if cached else _CHUNK
    inner = [part for part in parts_of(metrics) if part.costly or not part.parts]
    if all(isinstance(part, Similarity) and part.is_light for part in inner):
        most *= _LIGHT_CHUNK
    while start < count:
        stop = min(count, int(np.searchsorted(before, before[start] + most)))
        while stop < count and shares[stop] and before[stop] - before[start] < 2 * _CHUNK:
            stop += 1
        parts.append(range(start, stop))
        start = stop
    return parts


def _rows(
    table: Table, examples: int, part: range, uses: set[str], columns: set[str], references: bool
) -> Rows:
    """The rows of the examples in `part`, from a table of each system's `examples` in turn.

    If asked, the first system's references follow as one more system.
    """
    at: Places = part
    if len(table) > examples:
        at = (np.arange(0, len(table), examples)[:, None] + part).ravel()
    outputs, count = table.outputs.take(at), len(at)
    if references:
        outputs = TextSets.stacked([outputs, table.references.take(part)])
        at = np.concatenate([at, part])
    own = table.references.take(at).in_memory() if "references" in uses else TextSets.empty(len(at))
    rows = Rows(outputs.in_memory(), own, human=np.arange(len(at)) >= count)
    if "source" in uses:
        rows.sources = table.source.fetch(at)
    if "messages" in uses:
        rows.messages = table.messages.fetch(at)
    if columns:
        rows.columns = [{name: column_values(e, name) for name in columns} for e in table.fetch(at)]
    return rows

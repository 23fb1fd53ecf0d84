"""Measuring every system on every metric, a chunk of examples at a time."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from manyref.data.example import Example, is_blank
from manyref.data.qualities import column_values
from manyref.data.systems import require
from manyref.metrics.base import Measures, Metric
from manyref.metrics.chunk import Row
from manyref.metrics.job import Job
from manyref.runtime import cache, progress
from manyref.runtime.errors import plural, require_extra
from manyref.runtime.parallel import run_jobs
from manyref.similarity.base import Run

_CHUNK = 200_000  # characters, or their worth in pairs
_PAIRS_A_CHARACTER = 4
_SAVES = 10  # the fewest chunks of a cached run, which saves after each, unless they would be small
_SMALL_CHUNK = 20_000


def check(metrics: Sequence[Metric], run: Run) -> None:
    """Refuse examples that lack what the metrics need."""
    needs = {"outputs": "every metric"} | {need: m.name for m in metrics for need in m.needs}
    for need, name in needs.items():
        require(chain(*run.systems), need, name)


def prepare(metrics: Sequence[Metric], run: Run) -> None:
    """Check the input, and only then find the files and models."""
    check(metrics, run)
    for metric in metrics:
        metric.prepare(run)
    used = dict.fromkeys(similarity for metric in metrics for similarity in metric.similarities)
    if run.ray:
        require_extra("ray", "ray")
    elif run.hardware.device not in ("auto", "cpu") and any(s.costly for s in used):
        run.hardware.resolved()
    for similarity in sorted(used, key=lambda similarity: similarity.costly):
        similarity.prepare(run)
    if blanks := sum(is_blank(t) for examples in run.systems for e in examples for t in e.outputs):
        run.notes.append(
            f"{plural(blanks, 'blank output')}: each scores the floor for accuracy, and counts as "
            "a repeat for diversity."
        )


def measure(
    metrics: Sequence[Metric], run: Run, human: bool = False, common_size: bool = False
) -> dict[str, Measures]:
    """For each metric, an array (systems, examples, ...). With `human`, the references come last.

    With `common_size`, metrics that grow with the number of outputs see equally many from each
    system.
    """
    prepare(metrics, run)
    count = len(run.systems[0])
    cut = (
        common_size
        and len(run.systems) > 1
        and any(metric.grows_with_outputs for metric in metrics)
    )

    cached = run.cache and cache.capacity() > 0

    def job(part: slice) -> Job:
        rows = rows_of([examples[part] for examples in run.systems], metrics, human)
        common = _at_common_size(rows, len(run.systems), run.seed) if cut else None
        return Job(metrics, rows, common, cached)

    costly = any(similarity.costly for metric in metrics for similarity in metric.similarities)
    parts = list(chunks(run.systems, metrics))
    if cached and len(parts) < _SAVES and any(metric.cacheable for metric in metrics):
        total = sum(size for size, _ in _sizes(run.systems, metrics))
        parts = list(chunks(run.systems, metrics, max(_SMALL_CHUNK, total // _SAVES)))
    done: list[Measures] = []
    with progress.task("Scoring examples", count) as advance:
        results = run_jobs(map(job, parts), costly or (len(parts) == 1 and not run.ray), run.ray)
        for part, result in zip(parts, results, strict=True):
            shaped = [m.reshape(part.stop - part.start, -1, *m.shape[1:]) for m in result]
            done = done or [np.empty((count, *m.shape[1:]), m.dtype) for m in shaped]
            for whole, measures in zip(done, shaped, strict=True):
                whole[part] = measures
            advance(part.stop - part.start)
    return {m.name: whole.swapaxes(0, 1) for m, whole in zip(metrics, done, strict=True)}


def chunks(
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


def rows_of(
    systems: Sequence[Sequence[Example]], metrics: Sequence[Metric], human: bool
) -> list[Row]:
    """Example by example, a row for each system and then one for the references."""
    with_references, with_source = (
        any(f in m.uses for m in metrics) for f in ("references", "source")
    )
    columns = [metric.column for metric in metrics if metric.column]
    rows = []
    for aligned in zip(*systems, strict=True):
        for e in aligned:
            row = Row(
                e.outputs,
                e.references if with_references else (),
                e.source if with_source else None,
            )
            rows.append(
                row._replace(columns={c: column_values(e, c) for c in columns}) if columns else row
            )
        if human:
            rows.append(rows[-len(systems)]._replace(outputs=aligned[0].references, human=True))
    return rows


def _at_common_size(rows: list[Row], systems: int, seed: int) -> list[Row] | None:
    """Cut each example's sets to the size of its smallest, or None if they all agree."""
    step = systems + rows[-1].human
    cut = []
    for start in range(0, len(rows), step):
        size = min(len(row.outputs) for row in rows[start : start + systems])
        cut += [
            row if row.human else _sample(row, size, seed) for row in rows[start : start + step]
        ]
    return None if cut == rows else cut


def _sample(row: Row, size: int, seed: int) -> Row:
    """A random subset of the outputs that depends on their content and not on their order."""
    if len(row.outputs) == size:
        return row
    salt = hashlib.blake2b(repr((seed, sorted(row.outputs))).encode()).digest()
    seen: Counter[str] = Counter()
    ranks = []
    for text in row.outputs:
        seen[text] += 1
        ranks.append(hashlib.blake2b(f"{seen[text]}:{text}".encode(), key=salt).digest())
    kept = sorted(range(len(ranks)), key=ranks.__getitem__)[:size]
    columns = {name: tuple(values[n] for n in kept) for name, values in row.columns.items()}
    return row._replace(outputs=tuple(row.outputs[n] for n in kept), columns=columns)

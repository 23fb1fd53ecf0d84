"""From a measurement to each system's scores, with their intervals."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from manyref.data.series import Series
from manyref.data.table import Table
from manyref.metrics.base import Summary
from manyref.runtime.errors import listed, plural
from manyref.scoring.measurement import Measurement
from manyref.scoring.scores import Sample, Score, absence_notes, scores_of
from manyref.stats.intervals import NORMAL_ABOVE, mean_intervals
from manyref.stats.types import Floats
from manyref.text.tokens import tokenize
from manyref.tradeoff.results import Comparison, System


def summarise(found: Measurement, names: Sequence[str], at: list[int] | None = None) -> Comparison:
    """A comparison with scores but no decision, on all the examples or those `at` some positions.

    `names` has a name for each measured system. Those with one name are repeats of one system.
    """
    positions = None if at is None else np.array(at)
    systems = [table if positions is None else table.take(positions) for table in found.run.systems]
    sample = Sample(systems, found.run.seed, positions)
    sources = int(sample.sources.max()) + 1  # found before the scores take up memory

    def system_of(number: int, name: str, rows: Table, texts: Series[str]) -> System:
        scores, outputs = scores_of(found, number, sample), len(texts) / len(rows)
        return System(scores, rows, name=name, outputs=outputs, length=_mean_length(texts))

    runs: dict[str, list[System]] = {}
    for number, (name, table) in enumerate(zip(names, systems, strict=True)):
        runs.setdefault(name, []).append(system_of(number, name, table, table.outputs.items))
    references = None
    if answers := systems[0].references.items:
        references = system_of(len(systems), "references", systems[0], answers)

    comparison = Comparison(
        list(map(_mean_of, runs.values())), references, [*found.metrics], sources
    )
    if found.common is not None:
        comparison.common_size = float(found.common[at or slice(None)].mean())
    if sources <= NORMAL_ABOVE:  # the bootstrap is quicker for all the scores together
        every = [score for system in comparison.everyone for score in system.values()]
        intervals = mean_intervals([score.by_source() for score in every], sample.seed)
        for score, interval in zip(every, intervals, strict=True):
            score.interval = interval
    comparison.notes = _absences(comparison)
    return comparison


def _mean_of(runs: list[System]) -> System:
    """Combine the repeats of one system into their mean."""
    if len(runs) == 1:
        return runs[0]
    return replace(
        runs[0],
        scores={name: _mean_score([run[name] for run in runs]) for name in runs[0]},
        outputs=fmean(run.outputs for run in runs),
        length=fmean(run.length for run in runs),
        repeats=runs,
    )


def _mean_score(runs: list[Score]) -> Score:
    """The mean of a score over the repeats. Each example counts in those where it has a value."""

    def mean(rows: Sequence[Floats | float | None]) -> Floats:
        means: Floats = np.ma.filled(np.ma.masked_invalid(np.array(rows)).mean(axis=0), np.nan)
        return means

    values, per_example, influences, limits = zip(*(run.summary for run in runs), strict=True)
    each = None if per_example[0] is None else mean(per_example)
    summary = Summary(float(mean(values)), each, mean(influences), limits[0])
    return replace(runs[0], summary=summary, repeats=[run.value for run in runs])


def _mean_length(texts: Series[str]) -> float:
    """The mean number of words per text."""
    return sum(len(tokenize(part, "alphanumeric").hashes) for part in texts.blocks()) / len(texts)


def _absences(comparison: Comparison) -> list[str]:
    """Notes on missing values. Each names the systems that it concerns, unless that is all."""
    whom: dict[str, list[str]] = {}
    for system in comparison.systems:
        for note in absence_notes(comparison.measured, system):
            whom.setdefault(note, []).append(system.name)
    notes = [
        note if len(names) == len(comparison.systems) else f"{listed(names)}: {note}"
        for note, names in whom.items()
    ]
    rows = Table.holding(() if comparison.references is None else comparison.references.rows)
    if lone := int(np.count_nonzero(rows.references.sizes == 1)):
        notes.append(
            f"The references' row leaves out {plural(lone, 'example')} with one reference, "
            "wherever a metric compares references with each other."
        )
    return notes

"""The results that users get: a `Score` per metric, and a system's `Scores`."""

import functools
import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, repeat
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np

from manyref.data.alignment import source_numbers
from manyref.data.example import Example
from manyref.data.series import Series
from manyref.data.table import Table
from manyref.display.tables import html_paragraphs, html_table, text_table
from manyref.display.text import decimals_for, number, printable
from manyref.metrics.base import Axis, Metric, Summary
from manyref.runtime.errors import InputError, listed, plural, require_extra
from manyref.scoring.measurement import Measurement, OutputValues
from manyref.stats.intervals import BySource, mean_intervals
from manyref.stats.types import Floats, Ints

if TYPE_CHECKING:
    from pandas import DataFrame

Per = Literal["system", "example", "output"]


def defined(number: float) -> float | None:
    """A number as a plain float, or None if it is NaN."""
    return None if math.isnan(number) else float(number)


@dataclass(eq=False)
class Sample:
    """Each system's examples that some scores were computed on, and the seed for resampling them."""

    systems: Sequence[Sequence[Example]]
    seed: int
    at: Ints | None = None  # their positions among all the examples, if they are a slice

    @functools.cached_property
    def sources(self) -> Ints:
        """The number of each example's source, (examples,)."""
        return source_numbers(self.systems)


@dataclass(eq=False, repr=False)
class Score:
    """One system on one metric. An undefined number is None, and `note` says why."""

    summary: Summary
    signature: str
    higher_is_better: bool
    axis: Axis
    sample: Sample
    outputs: OutputValues | None = None
    note: str | None = None
    repeats: list[float | None] = field(default_factory=list)  # each run's value, if several
    p_value: float | None = None  # in a comparison: against the best system, corrected
    leads: bool = False  # in a comparison: the best, or not significantly behind it

    @property
    def value(self) -> float | None:
        """The mean over the examples, or the pooled value of a corpus form."""
        return defined(self.summary.value)

    @functools.cached_property
    def per_example(self) -> list[float | None] | None:
        """A value for each example, in input order. None for a corpus form."""
        values = self.summary.per_example
        return None if values is None else Series.of_numbers(values)[:]

    @functools.cached_property
    def per_output(self) -> list[list[Any]] | None:
        """For each example, a value per output, in input order. None if the metric has none."""
        return None if self.outputs is None else list(self.outputs.lists())

    def by_source(self, less: "Score | None" = None) -> BySource:
        """The values that intervals and tests work on, or their differences from those of `less`."""
        values = self.summary.influence
        if less is not None:
            values = values - less.summary.influence
        return BySource.of(values, self.sample.sources)

    @functools.cached_property
    def interval(self) -> Floats:
        """The 95% interval, with NaN where there is none."""
        interval: Floats = mean_intervals([self.by_source()], self.sample.seed)[0]
        return interval

    @property
    def low(self) -> float | None:
        """The lower end of the 95% interval. None with fewer than 20 sources."""
        return defined(np.clip(self.interval[0], self.summary.limits[0], self.summary.value))

    @property
    def high(self) -> float | None:
        """The upper end of the 95% interval."""
        return defined(np.clip(self.interval[1], self.summary.value, self.summary.limits[1]))

    @property
    def spread(self) -> float | None:
        """The standard deviation of the runs' values, for a system that was run several times."""
        values = [value for value in self.repeats if value is not None]
        return statistics.stdev(values) if len(values) > 1 else None

    def to_dict(self) -> dict[str, Any]:
        """The score as JSON holds it."""
        keys = ["value", "low", "high", "higher_is_better", "signature"]
        if self.p_value is not None:
            keys.append("p_value")
        if self.repeats:
            keys += ["repeats", "spread"]
        return {key: getattr(self, key) for key in keys}

    def __repr__(self) -> str:
        return f"Score(value={self.value}, signature={self.signature!r})"


def scores_of(found: Measurement, system: int, sample: Sample) -> dict[str, Score]:
    """One measured system's scores on the examples of a sample."""
    scores = {}
    # Corpus forms need the most working memory, so they go before other values take any up.
    for metric in sorted(found.metrics, key=lambda metric: bool(metric.per_output)):
        summary = metric.summarise(found.values(metric, system, sample.at))
        outputs = found.per_output(metric, system, sample.at) if metric.per_output else None
        absence = _absence(summary)
        note = absence and f"{metric.name} {absence[0]}: {metric.undefined}."
        scores[metric.name] = Score(
            summary, metric.signature, metric.higher_is_better, metric.axis, sample, outputs, note
        )
    return {metric.name: scores[metric.name] for metric in found.metrics}


def _absence(summary: Summary) -> tuple[str, str] | None:
    """A phrase for what a summary lacks, in the singular and the plural, or None if it is whole."""
    if math.isnan(summary.value):
        return "is absent", "are absent"
    values = summary.per_example
    if values is None or not (absent := int(np.isnan(values).sum())):
        return None
    return f"leaves out {plural(absent, 'example')}", f"leave out {plural(absent, 'example')}"


def absence_notes(metrics: Sequence[Metric], scores: Mapping[str, Score]) -> list[str]:
    """One note for each reason why values are absent, apart from missing references."""
    names: dict[tuple[tuple[str, str], str], list[str]] = {}
    for metric in metrics:
        score = scores[metric.name]
        has_own_reason = "references" not in metric.needs or metric.draws_outputs
        if score.note and has_own_reason and (absence := _absence(score.summary)):
            names.setdefault((absence, metric.undefined), []).append(metric.name)
    return [
        f"{listed(own)} {one if len(own) == 1 else several}: {reason}."
        for ((one, several), reason), own in names.items()
    ]


@dataclass(eq=False, repr=False)
class Scores(Mapping[str, Score]):
    """One system's scores, keyed by each metric's name as typed, and its examples in `rows`."""

    scores: dict[str, Score]
    rows: Sequence[Example]
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> Score:
        return self.scores[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.scores)

    def __len__(self) -> int:
        return len(self.scores)

    def to_dict(self) -> dict[str, Any]:
        """The defined scores, as JSON holds them."""
        return {"scores": {n: s.to_dict() for n, s in self.items() if s.value is not None}}

    def to_flat_dict(self) -> dict[str, float]:
        """Each defined value by its metric, as an experiment tracker takes them."""
        return {name: score.value for name, score in self.items() if score.value is not None}

    def records(self, per: Per) -> Iterator[dict[str, Any]]:
        """Yield a dict of the metrics' values for the whole system, each example or each output."""
        if per not in get_args(Per):
            raise InputError(f"per is 'system', 'example' or 'output', not {per!r}.")
        if per == "system":
            yield {name: score.value for name, score in self.items()}
            return
        table = Table.holding(self.rows)
        ids = (key or str(number) for number, key in enumerate(table.id, 1))
        if per == "example":
            arrays = {name: score.summary.per_example for name, score in self.items()}
            columns = {n: Series.of_numbers(own) for n, own in arrays.items() if own is not None}
            rows = zip(ids, *columns.values(), strict=True)
            yield from (dict(zip(("id", *columns), row, strict=True)) for row in rows)
            return
        lists = {name: score.outputs.lists() for name, score in self.items() if score.outputs}
        names = ("id", "index", "output", *lists)
        for key, *own in zip(ids, table.outputs, *lists.values(), strict=True):
            for row in zip(repeat(key), count(), *own):
                yield dict(zip(names, row, strict=True))

    def to_frame(self, per: Per = "system") -> "DataFrame":
        """The values as a pandas frame, with one row per system, example or output."""
        return frame_of(self.records(per))

    def _table(self) -> list[list[str]]:
        rows = [["metric", "value", "95% interval"]]
        for name, score in self.items():
            decimals = decimals_for([score.value])
            ends = [number(end, decimals) for end in (score.low, score.high) if end is not None]
            title = name if score.higher_is_better else f"{name} ↓"
            rows.append([title, number(score.value, decimals), " to ".join(ends)])
        return rows if any(row[2] for row in rows[1:]) else [row[:2] for row in rows]

    def __repr__(self) -> str:
        notes = [f"note: {printable(note)}" for note in self.notes]
        return "\n".join([text_table(self._table()), *notes])

    def _repr_html_(self) -> str:
        return html_table(self._table()) + html_paragraphs(self.notes)


def frame_of(records: Iterator[dict[str, Any]]) -> "DataFrame":
    """A pandas frame with a row for each dict."""
    require_extra("frames", "pandas")
    import pandas

    return pandas.DataFrame(list(records))

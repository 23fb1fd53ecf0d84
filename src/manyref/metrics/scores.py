"""Scores as users get them."""

import functools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from manyref.metrics.base import Axis, Metric, Summary
from manyref.runtime.errors import plural
from manyref.stats.intervals import LEVEL, mean_intervals
from manyref.stats.types import Floats


def defined(number: float) -> float | None:
    """A plain float, or None for NaN."""
    return None if math.isnan(number) else float(number)


@dataclass(eq=False, repr=False)
class Score:
    """One system on one metric. An undefined number is None, and `note` says why."""

    summary: Summary
    signature: str
    higher_is_better: bool
    axis: Axis
    note: str | None = None
    seed: int = 0
    p_value: float | None = None  # in a comparison: against the best system, corrected

    @classmethod
    def of(cls, metric: Metric, summary: Summary, seed: int) -> "Score":
        """Label a summary."""
        values = summary.per_example
        absent = 0 if values is None else int(np.isnan(values).sum())
        note = None
        if math.isnan(summary.value):
            note = f"{metric.name} is absent: {metric.undefined}."
        elif absent:
            note = f"{metric.name} leaves out {plural(absent, 'example')}: {metric.undefined}."
        return cls(summary, metric.signature, metric.higher_is_better, metric.axis, note, seed)

    @property
    def value(self) -> float | None:
        """The mean over the examples, or the pooled value of a corpus form."""
        return defined(self.summary.value)

    @functools.cached_property
    def per_example(self) -> list[float | None] | None:
        """A value for each example, in input order. None for a corpus form."""
        values = self.summary.per_example
        return None if values is None else list(map(defined, values.tolist()))

    @functools.cached_property
    def interval(self) -> Floats:
        """The 95% interval, with NaN where there is none."""
        interval: Floats = mean_intervals(self.summary.influence[None], self.seed)[0]
        return interval

    @property
    def low(self) -> float | None:
        """The lower end of the 95% interval. None with fewer than two examples."""
        return defined(min(self.interval[0], self.summary.value))

    @property
    def high(self) -> float | None:
        """The upper end of the 95% interval."""
        return defined(max(self.interval[1], self.summary.value))

    @property
    def leads(self) -> bool:
        """In a comparison: whether this is the best score, or not significantly behind it."""
        return self.value is not None and (self.p_value is None or self.p_value >= 1 - LEVEL)

    def to_dict(self) -> dict[str, Any]:
        """The score as JSON holds it."""
        keys = ("value", "low", "high", "higher_is_better", "signature")
        tested = {} if self.p_value is None else {"p_value": self.p_value}
        return {key: getattr(self, key) for key in keys} | tested

    def __repr__(self) -> str:
        return f"Score(value={self.value}, signature={self.signature!r})"


@dataclass(eq=False)
class Scores(Mapping[str, Score]):
    """One system's scores, keyed by each metric's name as typed."""

    scores: dict[str, Score]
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

"""The result of comparing systems."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from manyref.metrics.base import Metric
from manyref.runtime.errors import InputError, listed, suggest
from manyref.scoring.scores import Per, Scores, defined, frame_of
from manyref.stats.intervals import MIN_SOURCES, paired_p_value
from manyref.tradeoff import showing
from manyref.tradeoff.verdict import verdict_lines

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT = 1  # the version of what `--json` prints
_KEYS_AS_THEY_ARE = (
    "sources common_size lacking front correlation pick tested tied more_examples basis verdict"
).split()


class Difference(NamedTuple):
    """One system's value minus another's, with a 95% interval and the paired test's p-value.

    With too few sources to test, only the difference is given.
    """

    difference: float | None
    low: float | None
    high: float | None
    p_value: float | None


@dataclass(eq=False, repr=False, kw_only=True)
class System(Scores):
    """One system's scores, with its mean number of outputs per example and of words per output.

    A system that was run several times has each run in `repeats`. Its scores are then the means
    over them, and its `rows` and per-output values are those of the first.
    """

    name: str
    outputs: float
    length: float
    repeats: list["System"] = field(default_factory=list)

    @property
    def examples(self) -> int:
        """The number of examples scored."""
        return len(self.rows)

    def to_dict(self) -> dict[str, Any]:
        """The system as JSON holds it."""
        facts = {key: getattr(self, key) for key in ("name", "examples", "outputs", "length")}
        if self.repeats:
            facts["repeats"] = len(self.repeats)
        return facts | super().to_dict()

    def records(self, per: Per) -> Iterator[dict[str, Any]]:
        """The records of `Scores`, with the system's name. Those per output cover every repeat."""
        if per == "output" and self.repeats:
            for number, run in enumerate(self.repeats):
                yield from ({"system": self.name, "repeat": number} | r for r in run.records(per))
            return
        facts: dict[str, Any] = {"system": self.name}
        if per == "system":
            facts |= {"examples": self.examples, "outputs": self.outputs, "words": self.length}
        yield from (facts | record for record in super().records(per))


@dataclass(eq=False, repr=False)
class Comparison:
    """Systems side by side. `comparison["nucleus"]["bleu"]` is one score."""

    systems: list[System]
    references: System | None  # the references, scored as one more system
    measured: list[Metric]
    sources: int  # the number of independent examples
    common_size: float | None = None  # the mean size that sets were compared at, if theirs differ
    lacking: dict[str, int] = field(default_factory=dict)  # by system: examples only others have
    axes: tuple[str, str] | None = None  # the accuracy and diversity metrics behind `front`
    front: list[str] = field(default_factory=list)
    correlation: dict[str, float | None] | None = None  # between the axes, over systems
    pick: str | None = None
    tested: bool = False  # whether tests stand behind `pick` and `tied`
    tied: list[str] = field(default_factory=list)  # others that no test tells from the pick
    more_examples: dict[str, int | None] = field(default_factory=dict)  # needed to break each tie
    basis: str | None = None  # what the pick rests on, or why there is none
    doubts: dict[str, str] = field(default_factory=dict)  # by metric: why it names no best system
    unchecked: float = 0.0  # the share of prompts with one right answer that nothing has checked
    baseline: str | None = None
    failures: list[str] = field(default_factory=list)  # why `fail_if_worse` fails
    by: str | None = None
    slices: dict[str, "Comparison"] = field(default_factory=dict)  # by value of the column `by`
    notes: list[str] = field(default_factory=list)

    def __getitem__(self, name: str) -> System:
        return {system.name: system for system in self.systems}[name]

    def metric(self, name: str) -> Metric:
        """The measured metric of this name."""
        return next(metric for metric in self.measured if metric.name == name)

    @property
    def overall(self) -> Metric | None:
        """The metric that decides the pick, if the run has one."""
        return next((metric for metric in self.measured if metric.axis == "overall"), None)

    @property
    def metrics(self) -> list[str]:
        """The names of the metrics that some system or the references have a value for."""
        return [m for m in self.systems[0] if any(s[m].value is not None for s in self.everyone)]

    @property
    def everyone(self) -> list[System]:
        """The systems, then the references if there are any."""
        return [*self.systems, *([] if self.references is None else [self.references])]

    def test(self, first: str, second: str, metric: str) -> Difference:
        """The first system minus the second on a metric, in a paired test without correction."""
        for name in (first, second):
            check_among(name, [system.name for system in self.systems], "system")
        check_among(metric, list(self.systems[0]), "metric")
        one, other = self[first][metric], self[second][metric]
        differences = one.by_source(less=other)
        difference, interval = differences.mean, (np.nan, np.nan)
        if not differences.sources:  # a corpus form of one example has no pseudo-values
            difference = one.summary.value - other.summary.value
        elif differences.sources >= MIN_SOURCES:
            interval = differences.t_interval()
        return Difference(*map(defined, (difference, *interval, paired_p_value(differences))))

    @property
    def differences(self) -> dict[str, dict[str, Difference]]:
        """By system and metric, the difference from the baseline. Empty without one."""
        if self.baseline is None:
            return {}
        others = [system.name for system in self.systems if system.name != self.baseline]
        return {
            name: {metric: self.test(name, self.baseline, metric) for metric in self.metrics}
            for name in others
        }

    @property
    def verdict(self) -> list[str]:
        """The decision in sentences."""
        return verdict_lines(self)

    def to_dict(self) -> dict[str, Any]:
        """The comparison as `--json` prints it."""
        axes = self.axes and dict(zip(("accuracy", "diversity"), self.axes, strict=True))
        result = {
            "format": FORMAT,
            "systems": [system.to_dict() for system in self.systems],
            "references": {"scores": {}} if self.references is None else self.references.to_dict(),
            "axes": axes,
            **{key: getattr(self, key) for key in _KEYS_AS_THEY_ARE},
        }
        if self.baseline is not None:
            result["baseline"], result["failures"] = self.baseline, self.failures
            result["differences"] = {
                name: {metric: found._asdict() for metric, found in own.items()}
                for name, own in self.differences.items()
            }
        if self.by:
            result["by"] = self.by
            result["slices"] = {label: part.to_dict() for label, part in self.slices.items()}
        return result | {"notes": self.notes}

    def to_flat_dict(self) -> dict[str, float]:
        """Numbers for an experiment tracker: "system/metric", and "system/metric/difference"."""
        flat = {
            f"{s.name}/{m}": value for s in self.systems for m, value in s.to_flat_dict().items()
        }
        for name, own in self.differences.items():
            for metric, found in own.items():
                if found.difference is not None:
                    flat[f"{name}/{metric}/difference"] = found.difference
        return flat

    def records(self, per: Per) -> Iterator[dict[str, Any]]:
        """A dict of the metrics' values for each system, or each of its examples or outputs."""
        return (record for system in self.systems for record in system.records(per))

    def to_frame(self, per: Per = "system") -> "DataFrame":
        """A pandas frame with a row per system, per example or per output."""
        return frame_of(self.records(per))

    def __repr__(self) -> str:
        return showing.as_text(self, notes=True)

    def _repr_html_(self) -> str:
        return showing.as_html(self)


def check_among(name: str, known: list[str], kind: str) -> None:
    """Refuse a name that is not among a comparison's systems or metrics."""
    if name not in known:
        raise InputError(
            f"this comparison has no {kind} {name!r}.{suggest(name, known)} It has {listed(known)}."
        )

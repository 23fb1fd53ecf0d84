"""The result of comparing systems."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from manyref.data.example import Example
from manyref.metrics.base import Metric
from manyref.metrics.scores import Scores

FORMAT = 1  # of `--json`


@dataclass(eq=False, kw_only=True)
class System(Scores):
    """One system's scores, with the mean number of outputs an example and of words an output."""

    name: str
    rows: list[Example] = field(repr=False)
    outputs: float
    length: float

    @property
    def examples(self) -> int:
        """The number of examples scored."""
        return len(self.rows)

    def to_dict(self) -> dict[str, Any]:
        """The system as JSON holds it."""
        keys = ("name", "examples", "outputs", "length")
        return {key: getattr(self, key) for key in keys} | super().to_dict()


@dataclass(eq=False)
class Comparison:
    """Systems side by side. `comparison["nucleus"]["bleu"]` is one score."""

    systems: list[System]
    references: System | None  # the human level
    axes: tuple[str, str] | None = None  # the accuracy and diversity metrics behind `front`
    front: list[str] = field(default_factory=list)
    correlation: dict[str, float | None] | None = None  # between the axes, over systems
    pick: str | None = None
    tied: list[str] = field(default_factory=list)  # others that no test tells from the pick
    by: str | None = None
    slices: dict[str, "Comparison"] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    measured: list[Metric] = field(default_factory=list, repr=False)

    def __getitem__(self, name: str) -> System:
        return {system.name: system for system in self.systems}[name]

    @property
    def metrics(self) -> list[str]:
        """The metrics that some system or the references have a value for."""
        return [m for m in self.systems[0] if any(s[m].value is not None for s in self.everyone)]

    @property
    def everyone(self) -> list[System]:
        """The systems, then the references if there are any."""
        return [*self.systems, *([] if self.references is None else [self.references])]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        sliced = {name: part.to_dict() for name, part in self.slices.items()}
        return {
            "format": FORMAT,
            "systems": [system.to_dict() for system in self.systems],
            "references": {"scores": {}} if self.references is None else self.references.to_dict(),
            "axes": dict(zip(("accuracy", "diversity"), self.axes, strict=True))
            if self.axes
            else None,
            "front": self.front,
            "correlation": self.correlation,
            "pick": self.pick,
            "tied": self.tied,
            **({"by": self.by, "slices": sliced} if self.by else {}),
            "notes": self.notes,
        }

    def per_example(self) -> Iterator[dict[str, Any]]:
        """A row for each system and example, as `--per-example` writes them."""
        for system in self.systems:
            columns = {
                name: s.per_example for name, s in system.items() if s.per_example is not None
            }
            for n, example in enumerate(system.rows):
                values = {name: column[n] for name, column in columns.items()}
                yield {"system": system.name, "id": example.id or str(n + 1), **values}

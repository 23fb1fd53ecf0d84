"""The results of a meta-evaluation."""

from dataclasses import asdict, dataclass, field
from typing import Any

from manyref.meta.protocols import Level
from manyref.stats.intervals import MIN_SOURCES
from manyref.tradeoff.verdict import too_few

FORMAT = 1  # the version of what `--json` prints


@dataclass
class Result:
    """One statistic of one metric. `p_values` holds its paired tests against the other metrics."""

    dataset: str
    aspect: str
    metric: str
    statistic: str
    value: float | None
    low: float | None
    high: float | None
    examples: int
    sources: int
    level: Level
    signature: str
    p_values: dict[str, float] = field(default_factory=dict)
    leads: bool = False  # the best metric, or not significantly behind it


@dataclass
class Evaluation:
    """All results, sorted by data set, statistic, aspect and metric, with any published statistic first."""

    results: list[Result] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        results, notes = list(map(asdict, self.results)), self.untested() + self.notes
        return {"format": FORMAT, "results": results, "notes": notes}

    def untested(self) -> list[str]:
        """A sentence that names the highest metric, for each data set and aspect with too few sources."""
        blocks: dict[tuple[str, str], list[Result]] = {}
        for result in self.headlines():
            if result.value is not None and result.sources < MIN_SOURCES:
                blocks.setdefault((result.dataset, result.aspect), []).append(result)
        highest = [max(block, key=lambda result: result.value or 0) for block in blocks.values()]
        return [
            f"{r.dataset}, {r.aspect}: {r.metric} is highest, but there are {too_few(r.sources)}."
            for r in highest
        ]

    def headlines(self) -> list[Result]:
        """The results that have each data set's first statistic."""
        first: dict[str, str] = {}
        return [r for r in self.results if first.setdefault(r.dataset, r.statistic) == r.statistic]

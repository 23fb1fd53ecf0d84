"""`manyref.meta_evaluate`: metrics against human ratings, with intervals and paired tests."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from manyref.data.columns import Columns
from manyref.meta.agreement import PAIR_STATISTICS, STATISTICS, agreement, paired_tests
from manyref.meta.protocols import Level
from manyref.meta.rated import Rated, load_rated
from manyref.metrics.base import Metric
from manyref.metrics.engine import check, measure
from manyref.metrics.names import MetricLike, Parser
from manyref.metrics.scores import defined
from manyref.metrics.scoring import start_run
from manyref.runtime.errors import InputError, plural
from manyref.runtime.files import StrPath
from manyref.similarity.base import Run
from manyref.stats.intervals import LEVEL, percentile_interval
from manyref.stats.types import Floats

FORMAT = 1  # of `--json`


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
    level: Level
    signature: str
    p_values: dict[str, float] = field(default_factory=dict)
    leads: bool = False  # the best metric, or not significantly behind it


@dataclass
class Evaluation:
    """Results by data set, then statistic, aspect and metric. A published statistic is first."""

    results: list[Result] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {"format": FORMAT, "results": list(map(asdict, self.results)), "notes": self.notes}

    def headlines(self) -> list[Result]:
        """Each data set's first statistic."""
        first: dict[str, str] = {}
        return [r for r in self.results if first.setdefault(r.dataset, r.statistic) == r.statistic]


class Trial:
    """Some metrics on one rated set. Making it checks the input, and costs nothing."""

    def __init__(
        self,
        rated: Rated,
        metrics: MetricLike | Sequence[MetricLike],
        statistics: Sequence[str] = (),
        level: Level | None = None,
        **settings: Any,
    ) -> None:
        self.rated, self.level = rated, level or rated.protocol.level
        self.metrics: list[Metric] = Parser(rated.protocol.options_for).parse(metrics)
        allowed = PAIR_STATISTICS if rated.paired else tuple(STATISTICS)
        self.statistics = list(statistics) or sorted(
            allowed, key=lambda s: s != rated.protocol.statistic
        )
        for statistic in set(self.statistics) - set(allowed):
            raise InputError(
                f"{rated.name} has no statistic {statistic!r}. Use {', '.join(allowed)}."
            )
        if self.level not in ("all", "source", "system"):
            raise InputError(f"unknown level {self.level!r}. Use all, source or system.")
        if self.level == "system" and (rated.paired or len({r[0].system for r in rated.rows}) < 3):
            raise InputError(
                f"{rated.name} does not rate three or more systems. Use another --level."
            )
        if (
            self.level == "source"
            and rated.sources.max() + 1 == len(rated.rows)
            and not rated.paired
        ):
            raise InputError(f"no two rows of {rated.name} share a source. Use another --level.")
        for metric in self.metrics:
            if metric.family.startswith("corpus-"):
                raise InputError(
                    f"{metric.name} has no value an example. Use its form without corpus-."
                )
        self.run: Run = start_run([[example for row in rated.rows for example in row]], **settings)
        check(self.metrics, self.run)

    def scores(self) -> dict[str, Floats]:
        """Each metric's values, (rows, examples a row), turned so that higher is better."""
        once = dict.fromkeys((e.source, e.references) for e in self.run.systems[0])
        if documents := [text for _, references in once for text in references]:
            self.run.documents = documents
        measures = measure(self.metrics, self.run)
        values = {m: np.asarray(m.summarise(measures[m.name][0]).per_example) for m in self.metrics}
        # Rounding makes a tie of values that differ only in the order of a sum.
        return {
            m.name: v.round(12).reshape(len(self.rated.rows), -1)
            * (1 if m.higher_is_better else -1)
            for m, v in values.items()
        }

    def results(self, scores: dict[str, Floats], rated: Rated | None = None) -> list[Result]:
        """Every statistic for every aspect, on the trial's rows or on some of them."""
        rated = rated or self.rated
        signatures = {metric.name: metric.signature for metric in self.metrics}
        results: list[Result] = []
        for statistic in self.statistics:
            for aspect, human in rated.ratings.items():
                draws = {
                    n: agreement(rated, s, human, statistic, self.level, self.run.seed)
                    for n, s in scores.items()
                }
                block = {}
                for name, values in draws.items():
                    used = ~np.isnan(scores[name].sum(axis=1) + human)
                    interval = percentile_interval(
                        values[1:], len(set(rated.sources[used].tolist()))
                    )
                    value, low, high = map(
                        defined,
                        (values[0], min(interval[0], values[0]), max(interval[1], values[0])),
                    )
                    block[name] = Result(
                        rated.name,
                        aspect,
                        name,
                        statistic,
                        value,
                        low,
                        high,
                        int(used.sum()),
                        self.level,
                        signatures[name],
                    )
                _rank(block, paired_tests(draws) if rated.sources.any() else {})
                results += block.values()
        return results


def _rank(block: dict[str, Result], tests: dict[tuple[str, str], float]) -> None:
    for (a, b), p_value in tests.items():
        block[a].p_values[b] = block[b].p_values[a] = p_value
    scored = [result for result in block.values() if result.value is not None]
    for result in scored:
        best = max(scored, key=lambda result: result.value or 0)
        result.leads = result.p_values.get(best.metric, 1) >= 1 - LEVEL


def meta_evaluate(
    data: Any,
    metrics: MetricLike | Sequence[MetricLike],
    *,
    statistics: Sequence[str] = (),
    level: Level | None = None,
    human: Sequence[str] = (),
    limit: int | None = None,
    sample: int | None = None,
    data_dir: StrPath | None = None,
    columns: Columns | None = None,
    seed: int = 0,
    **settings: Any,
) -> Evaluation:
    """Measure how well metrics agree with people.

    `data` is a data set's name, a file, a list of those, or rated rows. `settings` are those of
    `score`, such as `device`. docs/meta.md describes the rest.
    """
    several = isinstance(data, list | tuple) and all(isinstance(item, str | Path) for item in data)
    sets = [
        load_rated(item, data_dir, columns, human, limit, sample, seed)
        for item in (data if several else [data])
    ]
    if len({rated.name for rated in sets}) < len(sets):
        for rated, item in zip(sets, data, strict=True):
            rated.name = str(item)
    trials = [Trial(rated, metrics, statistics, level, seed=seed, **settings) for rated in sets]
    evaluation = Evaluation()
    for trial in trials:
        results = trial.results(trial.scores())
        evaluation.results += results
        evaluation.notes += [
            f"{trial.rated.name}: {note}" for note in (*trial.run.notes, *_notes(trial, results))
        ]
    return evaluation


def _notes(trial: Trial, results: list[Result]) -> list[str]:
    notes = [
        f"{m.name} is negated, so that agreement is positive."
        for m in trial.metrics
        if not m.higher_is_better
    ]
    for result in results:
        what = f"{result.metric} on {result.aspect}"
        if result.value is None:
            notes.append(f"{what} is undefined: the scores or ratings are constant or absent.")
        elif missing := len(trial.rated.rows) - result.examples:
            notes.append(f"{what} leaves out {plural(missing, 'row')} with no score or rating.")
    return list(dict.fromkeys(notes))

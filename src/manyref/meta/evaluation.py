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
from manyref.runtime.errors import InputError, plural
from manyref.runtime.files import StrPath
from manyref.scoring.engine import measure
from manyref.scoring.names import MetricLike, parse_metrics
from manyref.scoring.scorer import Scorer
from manyref.scoring.scores import defined
from manyref.stats.intervals import LEVEL, MIN_SOURCES, percentile_interval
from manyref.stats.types import Floats
from manyref.tradeoff.verdict import too_few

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
    sources: int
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
        results, notes = list(map(asdict, self.results)), self.untested() + self.notes
        return {"format": FORMAT, "results": results, "notes": notes}

    def untested(self) -> list[str]:
        """For each data set and aspect with too few sources to test: the highest metric."""
        blocks: dict[tuple[str, str], list[Result]] = {}
        for result in self.headlines():
            if result.value is not None and result.sources < MIN_SOURCES:
                blocks.setdefault((result.dataset, result.aspect), []).append(result)
        highest = [max(block, key=lambda result: result.value or 0) for block in blocks.values()]
        return [
            f"{r.dataset}, {r.aspect}: {r.metric} is highest, but {too_few(r.sources)}."
            for r in highest
        ]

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
        self.notes: list[str] = []
        self._seed = settings.get("seed", 0)
        self._examples = [example for row in rated.rows for example in row]
        recipes = map(rated.protocol.applied_to, parse_metrics(metrics))
        self._scorer = Scorer.for_one_call(recipes, **settings)
        allowed = PAIR_STATISTICS if rated.paired else tuple(STATISTICS)
        self.statistics = list(statistics) or sorted(
            allowed, key=lambda s: s != rated.protocol.statistic
        )
        if unknown := [statistic for statistic in self.statistics if statistic not in allowed]:
            raise InputError(
                f"{rated.name} has no statistic {unknown[0]!r}. Use {', '.join(allowed)}."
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
        self.metrics = self._scorer.check([self._examples])
        for metric in self.metrics:
            if metric.label.startswith("corpus-"):
                raise InputError(
                    f"{metric.name} has no value per example. Use its form without corpus-."
                )

    def scores(self) -> dict[str, Floats]:
        """Each metric's values, (rows, examples per row), turned so that higher is better."""
        once = dict.fromkeys((e.source, e.references) for e in self._examples)
        documents = [text for _, references in once for text in references]
        with self._scorer as scorer:
            run, self.metrics = scorer.start([self._examples], documents)
            found = measure(self.metrics, run)
        self.notes, scores = run.notes, {}
        for metric in self.metrics:
            values = np.asarray(metric.summarise(found.values[metric.name][0]).per_example)
            # Rounding makes a tie of values that differ only in the order of a sum.
            values = values.round(12).reshape(len(self.rated.rows), -1)
            scores[metric.name] = values if metric.higher_is_better else -values
        return scores

    def results(self, scores: dict[str, Floats]) -> list[Result]:
        """Every statistic for every aspect."""
        return [
            result
            for statistic in self.statistics
            for aspect in self.rated.ratings
            for result in self._results(scores, statistic, aspect)
        ]

    def _results(self, scores: dict[str, Floats], statistic: str, aspect: str) -> list[Result]:
        """A result for each metric. Those with enough sources get intervals and paired tests."""
        rated, human = self.rated, self.rated.ratings[aspect]
        results, testable = {}, {}
        for metric in self.metrics:
            draws = agreement(rated, scores[metric.name], human, statistic, self.level, self._seed)
            used = ~np.isnan(scores[metric.name].sum(axis=1) + human)
            sources = len(set(rated.sources[used].tolist()))
            low = high = np.nan
            if sources >= MIN_SOURCES:
                low, high = percentile_interval(draws[1:], sources)
                testable[metric.name] = draws
            results[metric.name] = Result(
                dataset=rated.name,
                aspect=aspect,
                metric=metric.name,
                statistic=statistic,
                value=defined(draws[0]),
                low=defined(min(low, draws[0])),
                high=defined(max(high, draws[0])),
                examples=int(used.sum()),
                sources=sources,
                level=self.level,
                signature=metric.signature,
            )
        _rank(results, paired_tests(testable))
        return list(results.values())


def _rank(results: dict[str, Result], tests: dict[tuple[str, str], float]) -> None:
    for (a, b), p_value in tests.items():
        results[a].p_values[b] = results[b].p_values[a] = p_value
    tested = [result for result in results.values() if result.low is not None]
    for result in tested:
        best = max(tested, key=lambda result: result.value or 0)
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
    format: str | Sequence[str] | None = None,
    seed: int = 0,
    **settings: Any,
) -> Evaluation:
    """Measure how well metrics agree with people.

    `data` is a data set's name, a file, a list of those, or rated rows. `settings` are those of
    `score`, such as `device`. docs/meta.md describes the rest.
    """
    several = isinstance(data, list | tuple) and all(isinstance(item, str | Path) for item in data)
    sets = [
        load_rated(item, data_dir, columns, human, limit, sample, seed, format)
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
            f"{trial.rated.name}: {note}" for note in (*trial.notes, *_notes(trial, results))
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

"""Some metrics on one rated set: their scores, and how far those agree with the ratings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from manyref.data.example import Example
from manyref.meta.agreement import PAIR_STATISTICS, STATISTICS, agreement, paired_tests
from manyref.meta.protocols import Level
from manyref.meta.rated import Rated
from manyref.meta.results import Result
from manyref.runtime.errors import InputError, listed
from manyref.scoring.engine import measure
from manyref.scoring.names import MetricLike, parse_metrics
from manyref.scoring.recipe import Builder, Recipe
from manyref.scoring.scorer import Scorer
from manyref.scoring.scores import defined
from manyref.stats.intervals import ALPHA, MIN_SOURCES, percentile_interval
from manyref.stats.types import Floats

_FEWEST_SYSTEMS = 3  # for a correlation over systems
_TIE_DIGITS = 12  # values that differ only by the order of a sum are equal to this many decimals


class Trial:
    """Some metrics on one rated data set. Making a trial checks its input, but loads no model."""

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
        recipes = [rated.protocol.applied_to(recipe) for recipe in parse_metrics(metrics)]
        self._runs = [
            (Scorer.for_one_call(own, **settings), examples)
            for own, examples in self._inputs(recipes)
            if own
        ]
        self.statistics = _checked_statistics(rated, statistics)
        _check_level(rated, self.level)
        checked = {m.name: m for scorer, examples in self._runs for m in scorer.check([examples])}
        self.metrics = [checked[recipe.fields["name"]] for recipe in recipes]
        if pooled := [m.name for m in self.metrics if m.label.startswith("corpus-")]:
            raise InputError(f"{pooled[0]} has no value per example. Use its form without corpus-.")

    def scores(self) -> dict[str, Floats]:
        """Each metric's values, (rows, examples per row), negated if lower is better."""
        prepared, scores = {}, {}
        for scorer, examples in self._runs:
            with scorer:
                run, metrics = scorer.start([examples], _documents(examples))
                found = measure(metrics, run)
            self.notes += run.notes
            for metric in metrics:
                values = np.asarray(metric.summarise(found.values(metric)).per_example)
                values = values.round(_TIE_DIGITS).reshape(len(self.rated.rows), -1)
                scores[metric.name] = values if metric.higher_is_better else -values
                prepared[metric.name] = metric
        self.metrics = [prepared[metric.name] for metric in self.metrics]
        return scores

    def results(self, scores: dict[str, Floats]) -> list[Result]:
        """Every statistic for every aspect and metric."""
        return [
            result
            for statistic in self.statistics
            for aspect in self.rated.ratings
            for result in self._results(scores, statistic, aspect)
        ]

    def _inputs(self, recipes: list[Recipe]) -> list[tuple[list[Recipe], list[Example]]]:
        """Pairs of some metrics and the examples that they are to score.

        Without any references, a metric that needs them gets the source, as in Yuan et al. (2021).
        No other metric does, since a judge or `overall` would take the source for a right answer.
        """
        examples = [example for row in self.rated.rows for example in row]
        if any(example.references for example in examples):
            return [(recipes, examples)]
        needing = [r for r in recipes if "references" in Builder(references=False).metric(r).needs]
        if needing:
            names = listed(recipe.fields["name"] for recipe in needing)
            self.notes.append(f"No row has references, so for {names} the source stands in.")
        stood_in = [replace(e, references=(e.source,)) if e.source else e for e in examples]
        return [(needing, stood_in), ([r for r in recipes if r not in needing], examples)]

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


def _checked_statistics(rated: Rated, named: Sequence[str]) -> list[str]:
    """The statistics that were named, or else all that apply, with any published one first."""
    allowed = PAIR_STATISTICS if rated.paired else tuple(STATISTICS)
    if unknown := [statistic for statistic in named if statistic not in allowed]:
        raise InputError(f"{rated.name} has no statistic {unknown[0]!r}. Use {', '.join(allowed)}.")
    return list(named) or sorted(allowed, key=lambda name: name != rated.protocol.statistic)


def _check_level(rated: Rated, level: Level) -> None:
    if level not in get_args(Level):
        raise InputError(f"unknown level {level!r}. Use all, source or system.")
    systems = {row[0].system for row in rated.rows}
    if level == "system" and (rated.paired or len(systems) < _FEWEST_SYSTEMS):
        raise InputError(f"{rated.name} does not rate three or more systems. Use another --level.")
    if level == "source" and not rated.paired and rated.source_count == len(rated.rows):
        raise InputError(f"no two rows of {rated.name} share a source. Use another --level.")


def _documents(examples: list[Example]) -> list[str]:
    """The texts to fit weights such as idf to. Rows that share their references count them once."""
    once = dict.fromkeys((example.source, example.references) for example in examples)
    return [text for _, references in once for text in references]


def _rank(results: dict[str, Result], tests: dict[tuple[str, str], float]) -> None:
    """Give each result its p-values, and mark the best and those not significantly behind it."""
    for (a, b), p_value in tests.items():
        results[a].p_values[b] = results[b].p_values[a] = p_value
    if tested := [result for result in results.values() if result.low is not None]:
        best = max(tested, key=lambda result: result.value or 0)
        for result in tested:
            result.leads = result is best or result.p_values[best.metric] >= ALPHA

"""Showing how well metrics agree with human ratings, in the terminal and on a page."""

from statistics import fmean
from typing import NamedTuple

from manyref.display.tables import text_table
from manyref.display.text import number, printable
from manyref.meta.prompt_effects import perspective, prompt_effects
from manyref.meta.results import Evaluation, Result
from manyref.report.pages import render

_LEVELS = {"all": "", "source": " per source", "system": " over systems"}


def evaluation_text(evaluation: Evaluation, width: int) -> str:
    """Lay out one table per data set, with a row per aspect and metric and a column per statistic."""
    sets: dict[str, dict[tuple[str, str], list[Result]]] = {}
    for result in evaluation.results:
        rows = sets.setdefault(result.dataset, {})
        rows.setdefault((result.aspect, result.metric), []).append(result)
    parts = []
    for name, rows in sets.items():
        first = next(iter(rows.values()))
        header = ["aspect", "metric", "rows", *(r.statistic + _LEVELS[r.level] for r in first)]
        cells = [
            [*key, str(results[0].examples), *map(_cell, results)] for key, results in rows.items()
        ]
        parts.append(f"{printable(name)}\n{text_table([header, *cells], width, labels=2)}")
    remarks = list(map(printable, evaluation.untested()))
    if any(result.low is not None for result in evaluation.results):
        remarks.append("95% intervals are in brackets.")
    if any(result.p_values for result in evaluation.results):
        remarks.append("* marks the best, and those not significantly behind it.")
    return "\n\n".join([*parts, "\n".join(remarks)])


def _cell(result: Result) -> str:
    interval = "" if result.low is None else f" [{number(result.low)}, {number(result.high)}]"
    cell = number(result.value, 4) + interval
    if not result.p_values:
        return cell
    return cell + ("*" if result.leads else " ")


class _Column(NamedTuple):
    """One statistic of one aspect of one data set, with each metric's result."""

    dataset: str
    aspect: str
    statistic: str  # with its level, since a figure over rows is not one over systems
    results: dict[str, Result]

    @property
    def rows(self) -> int:
        """The most rows that any metric was judged on."""
        return max(result.examples for result in self.results.values())


class _Mean(NamedTuple):
    """Each metric's mean over the columns that have one perspective and one statistic."""

    perspective: str
    statistic: str
    datasets: list[str]
    values: dict[str, float]


def leaderboard_page(evaluation: Evaluation) -> str:
    """Render the leaderboard as one offline HTML file. No figure on it mixes two statistics."""
    first, every = _columns(evaluation.headlines()), _columns(evaluation.results)
    effects = {
        statistic: prompt_effects(Evaluation([r for c in own for r in c.results.values()]))
        for statistic, own in _by_statistic(first).items()
    }
    return render(
        "leaderboard.html",
        metrics=list(dict.fromkeys(result.metric for result in evaluation.results)),
        first=first,
        statistics=_by_statistic(every) if len(every) > len(first) else {},
        means=_means(first),
        effects=[(statistic, one) for statistic, own in effects.items() for one in own],
        is_tested=any(result.low is not None for result in evaluation.results),
        untested=evaluation.untested(),
        notes=evaluation.notes,
        signatures=list(dict.fromkeys(result.signature for result in evaluation.results)),
    )


def _columns(results: list[Result]) -> list[_Column]:
    columns: dict[tuple[str, str, str], dict[str, Result]] = {}
    for result in results:
        key = (result.dataset, result.aspect, result.statistic + _LEVELS[result.level])
        columns.setdefault(key, {})[result.metric] = result
    return [_Column(*key, own) for key, own in columns.items()]


def _by_statistic(columns: list[_Column]) -> dict[str, list[_Column]]:
    grouped: dict[str, list[_Column]] = {}
    for column in columns:
        grouped.setdefault(column.statistic, []).append(column)
    return grouped


def _means(columns: list[_Column]) -> list[_Mean]:
    """Average each metric over the columns of one perspective and statistic.

    A metric that lacks one of the columns gets no mean, since its mean would not be comparable.
    """
    groups: dict[tuple[str, str], list[_Column]] = {}
    for column in columns:
        groups.setdefault((perspective(column.aspect), column.statistic), []).append(column)
    means = []
    for key, own in sorted(groups.items()):
        values: dict[str, list[float]] = {}
        for result in (result for column in own for result in column.results.values()):
            if result.value is not None:
                values.setdefault(result.metric, []).append(result.value)
        whole = {metric: fmean(each) for metric, each in values.items() if len(each) == len(own)}
        means.append(_Mean(*key, list(dict.fromkeys(column.dataset for column in own)), whole))
    return means

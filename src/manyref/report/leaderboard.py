"""A meta-evaluation as terminal tables and as a leaderboard page."""

from statistics import fmean

from manyref.display.tables import text_table
from manyref.display.text import number, printable
from manyref.meta.evaluation import Evaluation, Result
from manyref.meta.prompt_effects import perspective, prompt_effects
from manyref.report.pages import render

_LEVELS = {"all": "", "source": " per source", "system": " over systems"}


def evaluation_text(evaluation: Evaluation, width: int) -> str:
    """A table a data set: a row for each aspect and metric, and a column for each statistic."""
    sets: dict[str, dict[tuple[str, str], list[Result]]] = {}
    for result in evaluation.results:
        sets.setdefault(result.dataset, {}).setdefault((result.aspect, result.metric), []).append(
            result
        )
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
    return (
        number(result.value, 4)
        + interval
        + (("*" if result.leads else " ") if result.p_values else "")
    )


def leaderboard_page(evaluation: Evaluation) -> str:
    """One offline HTML file."""
    headlines = evaluation.headlines()
    columns: dict[str, dict[str, Result]] = {}
    values: dict[str, dict[str, list[float | None]]] = {}
    for result in headlines:
        columns.setdefault(result.dataset, {}).setdefault(result.aspect, result)
        values.setdefault(perspective(result.aspect), {}).setdefault(result.metric, []).append(
            result.value
        )
    return render(
        "leaderboard.html",
        metrics=list(dict.fromkeys(result.metric for result in headlines)),
        datasets={name: list(aspects.values()) for name, aspects in columns.items()},
        results={(r.dataset, r.aspect, r.metric): r for r in headlines},
        perspectives={
            name: {
                metric: fmean(v or 0 for v in each)
                for metric, each in metrics.items()
                if None not in each
            }
            for name, metrics in values.items()
        },
        effects=prompt_effects(evaluation),
        levels=_LEVELS,
        notes=evaluation.untested() + evaluation.notes,
    )

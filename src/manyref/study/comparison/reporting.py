"""A comparison's analysis in sentences and tables."""

import math
from typing import Any

from manyref.display.text import number
from manyref.runtime.errors import listed, plural
from manyref.stats.intervals import MIN_SOURCES
from manyref.study.comparison.shares import FEWEST_RATERS, not_behind
from manyref.study.findings import Findings, Section

_WIN_RATE = (
    "The win rate is how often a rater scored a system's set of outputs above another system's set "
    "on the same screen. A tie counts as half, so 50% is average. The brackets hold 95% intervals. "
    "p is the chance of so large a gap to the first system if the two were equally good. It is "
    "corrected for the number of pairs, and below 0.05 the gap is significant."
)
_AGREES = (
    "A metric agrees when it prefers the same one of two sets as the rater did. Guessing would agree "
    "50% of the time. The last column names the system that the metric scores best on average."
)
_OTHER_RATERS = (
    " For comparison, the last row is how often the other raters agreed with that rater."
)


def comparison_findings(analysis: dict[str, Any]) -> Findings:
    """Give the verdicts on the first criterion, and tables for every criterion."""
    criteria, sections = analysis["criteria"], []
    if not criteria:
        return Findings.of(
            analysis,
            ["There is nothing to analyse, because every rater failed the attention checks."],
            [],
        )
    criterion, first = next(iter(criteria.items()))
    lines = [_verdict(first), _basis(first)]
    if criterion != "overall":
        lines.append(f'These verdicts are on {criterion}, since no criterion is named "overall".')
    if analysis["unmeasured"]:
        lines.append(
            f"The default metrics could not run: {analysis['unmeasured']} Name others with -m."
        )
    elif first["metrics"]:
        lines.append(_metric_verdict(first["metrics"]))
    for name, result in criteria.items():
        sections += [_systems_section(name, result), _metrics_section(name, result)]
    return Findings.of(analysis, lines, sections)


def _percent(share: dict[str, Any]) -> str:
    span = "" if share["low"] is None else f" ({share['low']:.0%} to {share['high']:.0%})"
    return f"{share['value']:.0%}{span}"


def _p(row: dict[str, Any]) -> str:
    value = row["p_value"]
    return "<0.001" if value is not None and value < 0.001 else number(value)


def _highest(rows: list[dict[str, Any]]) -> list[str]:
    """Return the names of all the ranked rows whose value equals the first's."""
    return [row["name"] for row in rows if math.isclose(row["value"], rows[0]["value"])]


def _verdict(result: dict[str, Any]) -> str:
    best, leaders = result["systems"][0], _highest(result["systems"])
    highest = f"{listed(leaders)} {'has' if len(leaders) == 1 else 'share'} the highest win rate"
    if not result["tested"]:
        return (
            f"{highest}, {best['value']:.0%}, but there are too few "
            f"examples to test: every system needs ratings on {MIN_SOURCES} sources."
        )
    if result["pick"]:
        return f"Raters prefer {best['name']}. Its win rate, {_percent(best)}, is significantly ahead of the rest."
    return (
        f"No system is clearly preferred. {highest}, {_percent(best)}. "
        f"Statistically tied with {best['name']}: {', '.join(result['tied'])}."
    )


def _basis(result: dict[str, Any]) -> str:
    basis = f"That rests on {plural(result['raters'], 'rater')} and {plural(result['sources'], 'source')}."
    if result["raters"] < FEWEST_RATERS:
        basis += f" With fewer than {FEWEST_RATERS} raters, the result describes only them, and not people in general."
    return basis


def _metric_verdict(rows: list[dict[str, Any]]) -> str:
    agreeing = [row for row in rows if row["beats_chance"]]
    if all(row["beats_chance"] is None for row in rows):
        return (
            f"{listed(_highest(rows))} agreed with the raters most often, {rows[0]['value']:.0%} of the "
            "time, but there are too few examples to test."
        )
    if not agreeing:
        return "No metric agreed with the raters significantly more often than a guess would."
    best = agreeing[0]
    tied = [row["name"] for row in agreeing[1:] if row["name"] in not_behind(rows)]
    verdict = f"{best['name']} agreed best with the raters, {_percent(best)} of the time."
    return f"{verdict} Statistically tied with it: {', '.join(tied)}." if tied else verdict


def _systems_section(criterion: str, result: dict[str, Any]) -> Section:
    rows = [
        [row["name"], _percent(row), _p(row), number(row["mean_score"], 1)]
        for row in result["systems"]
    ]
    heading = ["system", "win rate", "p", "mean score"]
    return Section(
        f"Which system did raters prefer? (criterion: {criterion})",
        [heading, *rows],
        _WIN_RATE,
        result["systems"],
    )


def _metrics_section(criterion: str, result: dict[str, Any]) -> Section:
    shares, others = list(result["metrics"]), result["other_raters"]
    rows = [[row["name"], _percent(row), row["first"]] for row in shares]
    explanation = _AGREES
    if shares and others["value"] is not None:
        rows.append(["(the other raters)", _percent(others), ""])
        shares, explanation = [*shares, others], _AGREES + _OTHER_RATERS
    heading = ["metric", "agrees", "its best system"]
    return Section(
        f"Which metric agrees with the raters? (criterion: {criterion})",
        [heading, *rows],
        explanation,
        shares,
    )

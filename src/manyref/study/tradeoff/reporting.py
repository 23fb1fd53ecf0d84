"""A trade-off study's analysis in sentences, a table and plots."""

from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from manyref.display.text import interval, number
from manyref.report.plots import COLOURS, inline_svg, styled
from manyref.study.findings import Findings, Section

_PLANE = (
    "An answer is near the plane if it is about equally like both of its source's references, and |d| "
    "is its distance from the plane. Fang and Jiang (2022) found that people favour diversity near "
    "the plane, and accuracy near a reference."
)
_COLUMNS = (
    "|d| is 0 for an answer that is equally like both references, and grows as the answer comes "
    "closer to one of them. The lean is how much accuracy raises an answer's overall rating, minus "
    "how much diversity does. Above 0, raters favour accuracy. The weight is accuracy's share of the "
    "two effects. It is undefined if the two together do not clearly raise the rating, or if they "
    "never vary independently. The brackets hold 95% intervals, from resampling the sources."
)


def tradeoff_findings(analysis: dict[str, Any]) -> Findings:
    """Say whether the raters favour accuracy or diversity, at each distance from the plane."""
    lines, weights = [analysis["finding"]], analysis["weights"]
    if not weights:
        return Findings.of(analysis, lines, [])
    lines.append(_PLANE)
    if boundary := analysis["boundary"]:
        lines.append(f"Accuracy and diversity weigh the same at |d| = {interval(boundary)}.")
    rows = [["|d|", "lean to accuracy", "weight of accuracy"]]
    for row in weights:
        weight = interval(row["accuracy"], 2) if row["accuracy"] else "undefined"
        rows.append([number(row["distance"]), interval(row["lean"], 2), weight])
    plots = [_plot(analysis, "lean", 0, "lean to accuracy")]
    if any(row["accuracy"] for row in weights):
        plots.append(_plot(analysis, "accuracy", 0.5, "weight of accuracy, where defined"))
    else:
        lines.append("The weight of accuracy is undefined at every |d|, so it is not drawn.")
    section = Section("Accuracy against diversity", rows, _COLUMNS, plots=plots)
    return Findings.of(analysis, lines, [section])


def _plot(analysis: dict[str, Any], key: str, even: float, label: str) -> Markup:
    """Plot one figure against the distance from the plane. The value `even` means no preference."""
    rows, boundary = analysis["weights"], analysis["boundary"]
    distances = [row["distance"] for row in rows]
    value, low, high = (
        np.array([row[key][end] if row[key] else np.nan for row in rows])
        for end in ("value", "low", "high")
    )
    with styled():
        figure = Figure(figsize=(4.2, 3.4), layout="constrained")
        axes = figure.subplots()
        axes.fill_between(distances, low, high, color=COLOURS[0], alpha=0.2, lw=0)
        axes.vlines(distances, low, high, color=COLOURS[0], alpha=0.3)
        axes.plot(distances, value, "o-", color=COLOURS[0], ms=3, label="raters")
        axes.hlines(even, distances[0], distances[-1], "grey", ":", label="no preference")
        if boundary:
            axes.axvspan(boundary["low"], boundary["high"], color=COLOURS[1], alpha=0.15, lw=0)
            axes.axvline(boundary["value"], color=COLOURS[1], label="where the preference changes")
        axes.legend()
        axes.set(xlabel="|d|: from the plane towards a reference", ylabel=label)
        if analysis["simulated"]:
            axes.set_title("Simulated ratings")
    return inline_svg(figure)

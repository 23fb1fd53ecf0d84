"""A study's analysis in sentences, and as a page."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from manyref.display.tables import text_table
from manyref.display.text import interval, number
from manyref.report.pages import render
from manyref.report.plots import COLOURS, inline_svg, styled
from manyref.scoring.names import with_option
from manyref.study.ratings import SIMULATED


def summary_lines(analysis: dict[str, Any]) -> Iterator[str]:
    """The findings."""
    if analysis["simulated"]:
        yield SIMULATED
    yield analysis["finding"]
    if analysis["boundary"]:
        yield f"The two weigh the same at |d| = {interval(analysis['boundary'])}."
    yield (
        f"{analysis['raters']} raters failed {analysis['failed_checks']} of {analysis['checks']} "
        f"attention checks; {analysis['excluded']} are left out for it."
    )


def _tables(analysis: dict[str, Any]) -> dict[str, list[list[str]]]:
    keys = ("icc", "alpha", "icc_of_logs", "alpha_of_logs")
    agreement = [
        [name, str(row["ratings"]), *(number(row[key], 2) for key in keys)]
        for name, row in analysis["agreement"].items()
    ]
    weights = [
        [number(row["distance"]), interval(row["accuracy"]), interval(row["lean"])]
        for row in analysis["weights"]
    ]
    tables = {
        "Agreement": [
            ["criterion", "ratings", "ICC(1,k)", "alpha", "ICC of raw logs", "alpha of raw logs"],
            *agreement,
        ],
        "Accuracy against diversity": [["|d|", "weight of accuracy", "lean to accuracy"], *weights],
    }
    return {title: rows for title, rows in tables.items() if len(rows) > 1}


def analysis_text(analysis: dict[str, Any], width: int) -> str:
    """For a terminal."""
    return "\n\n".join(
        [
            "\n".join(summary_lines(analysis)),
            *(text_table(rows, width) for rows in _tables(analysis).values()),
        ]
    )


def analysis_page(analysis: dict[str, Any]) -> str:
    """One offline HTML file."""
    plot = inline_svg(_figure(analysis)) if analysis["weights"] else None
    return render(
        "analysis.html",
        "manyref.study",
        lines=list(summary_lines(analysis)),
        plot=plot,
        tables=_tables(analysis),
    )


def _figure(analysis: dict[str, Any]) -> Figure:
    rows, boundary = analysis["weights"], analysis["boundary"]
    distances = [row["distance"] for row in rows]
    with styled():
        figure = Figure(figsize=(9, 3.6), layout="constrained")
        panels = (
            ("lean", 0, "lean to accuracy (above 0) or diversity"),
            ("accuracy", 0.5, "weight of accuracy"),
        )
        for axes, (key, even, label) in zip(
            figure.subplots(1, 2, sharex=True), panels, strict=True
        ):
            value, low, high = (
                np.array([row[key][end] if row[key] else np.nan for row in rows])
                for end in ("value", "low", "high")
            )
            axes.fill_between(distances, low, high, color=COLOURS[0], alpha=0.2, lw=0)
            axes.plot(distances, value, "o-", color=COLOURS[0], ms=3)
            axes.axhline(even, color="black", lw=0.8)
            if boundary:
                axes.axvspan(boundary["low"], boundary["high"], color=COLOURS[1], alpha=0.15, lw=0)
                axes.axvline(boundary["value"], color=COLOURS[1], label="decision boundary")
                axes.legend(loc="upper left")
            axes.set(xlabel="|d|: from the plane towards a reference", ylabel=label)
        if analysis["simulated"]:
            figure.suptitle("Simulated ratings")
    return figure


def fit_lines(result: dict[str, Any], folder: Path) -> Iterator[str]:
    """The result of `fit`."""
    if result["simulated"]:
        yield SIMULATED
    if result["weight"]:
        yield f"The weight of diversity is {interval(result['weight'])}."
        yield f"Use it with: manyref score FILE -m {shlex.quote(with_option(result['metric'], 'fit', str(folder)))}"
    else:
        yield f"The data cannot decide the weight: {result['undecided']}."
    if held := result["held_out"]:
        alone = f"accuracy alone {number(held['accuracy'])}, diversity alone {number(held['diversity'])}"
        yield f"Held-out Spearman with the ratings: overall {number(held['overall'])}, {alone}."

"""Putting the report together from a view of the whole run, a view of each slice, and the examples."""

import re
from typing import Any

import numpy as np
from markupsafe import Markup

from manyref.report import ordering
from manyref.report.figures.sweep import sweep_plot, swept_settings
from manyref.report.figures.tradeoff import is_crowded, tradeoff_plot
from manyref.report.meanings import meaning_of
from manyref.report.page.browser_data import browser_data, packed
from manyref.report.page.collapse import Collapse
from manyref.report.page.findings import costs_of, ranking_bars
from manyref.report.pages import render
from manyref.report.plots import MEDIA_TYPES, data_url, svg_element
from manyref.report.tables.content import caption
from manyref.report.tables.formats import TABLE_FORMATS
from manyref.runtime import progress
from manyref.stats.intervals import MIN_SOURCES
from manyref.stats.types import Ints
from manyref.tradeoff import showing
from manyref.tradeoff.results import Comparison
from manyref.tradeoff.verdict import choice_of, lacking_lines, tradeoff_lines

_MOST_FULL_SLICES = 12  # with more slices, each gets only its main plot, to save time
_MOST_SWEPT_METRICS = 3


def report_page(comparison: Comparison) -> str:
    """Render the report as one offline HTML file. A slice's view is stored compressed until it is chosen."""
    collapse = Collapse(comparison)
    in_full, slices = len(comparison.slices) <= _MOST_FULL_SLICES, []
    with progress.task("Drawing slices", len(comparison.slices)) as advance:
        for label, part in comparison.slices.items():
            positions = np.asarray(part.systems[0][part.measured[0].name].sample.at)
            view = _view(comparison, label, collapse, positions, in_full)
            examples = packed(positions.astype("<u4").tobytes())
            slices.append({"label": label, "view": packed(view.encode()), "examples": examples})
            advance(1)
    everything = np.arange(comparison.systems[0].examples)
    return render(
        "report.html",
        comparison=comparison,
        headline=choice_of(comparison).headline,
        view=Markup(_view(comparison, None, collapse, everything, in_full=True)),
        collapse=collapse,
        data=browser_data(comparison, collapse) | {"slices": slices},
    )


def _view(
    whole: Comparison, label: str | None, collapse: Collapse, positions: Ints, in_full: bool
) -> str:
    """Render the part of the page above the examples, for the slice `label`, or for the whole run if that is None.

    `positions` are those of its examples. A view that is not `in_full` has fewer plots.
    """
    part = whole if label is None else whole.slices[label]
    main = ordering.main_metrics(part)
    return render(
        "view.html",
        whole=whole,
        part=part,
        label=label,
        file_suffix="" if label is None else "-" + re.sub(r"[^\w.]+", "-", label)[:60],
        choice=choice_of(part),
        slice_choices={name: choice_of(one) for name, one in part.slices.items()},
        bars=ranking_bars(part),
        costs=costs_of(part),
        tradeoff_lines=list(tradeoff_lines(part)),
        lacking_lines=list(lacking_lines(whole)),
        ranked=ordering.ranked(part),
        deciding=ordering.deciding_metric(part),
        main=main,
        metrics=ordering.main_first(part),
        names=ordering.headings(part),
        meanings={metric.name: meaning_of(metric) for metric in part.measured},
        decimals={name: showing.metric_decimals(part, name) for name in part.metrics},
        facts=showing.fact_columns(part),
        caption=" ".join(caption(part, "Small figures", "Green")),
        plot=_plot(part, in_full) if part.axes else None,
        sweeps=_sweeps(part, main) if in_full or not part.axes else {},
        table_files={
            kind: data_url(write(part).encode(), "text/plain;charset=utf-8")
            for kind, write in TABLE_FORMATS.items()
        },
        collapse=collapse,
        positions=positions,
        min_sources=MIN_SOURCES,
    )


def _plot(part: Comparison, in_full: bool) -> dict[str, Any]:
    """Draw the trade-off plot for wide and narrow screens, and as files to download."""
    plot = tradeoff_plot(part)
    files = {kind: plot.file(kind) for kind in (MEDIA_TYPES if in_full else ["svg"])}
    return {
        "wide": _element(files["svg"]),
        "narrow": _element(tradeoff_plot(part, for_phone=True).file("svg")),
        "is_large": is_crowded(part),
        "files": {kind: data_url(file, MEDIA_TYPES[kind]) for kind, file in files.items()},
    }


def _sweeps(part: Comparison, metrics: list[str]) -> dict[str, dict[str, Markup]]:
    """Plot the first metrics against each swept setting. The result is by setting, and then by metric."""
    return {
        setting: {
            metric: _element(sweep_plot(part, setting, metric).file("svg"))
            for metric in metrics[:_MOST_SWEPT_METRICS]
        }
        for setting in swept_settings(part)
    }


def _element(svg: bytes) -> Markup:
    """Fit an SVG file for a page that has several plots, where ids would clash.

    A system's parts are marked with its number instead, and other groups lose their ids.
    """
    svg = re.sub(rb'<g id="system-(\d+)-(\w+)">', rb'<g data-system="\1" class="\2">', svg)
    return svg_element(re.sub(rb'<g id="[\w.]+">', b"<g>", svg))

"""Diversity against accuracy: intervals, the Pareto front, the human level and epochs."""

import re
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from manyref.display.text import printable
from manyref.report.plots import COLOURS, styled
from manyref.tradeoff.results import Comparison, System

_MARKERS = "osD^vP"
_MOST_NAMED = 20  # entries in the legend


def _series(systems: list[System]) -> dict[str, list[tuple[int | None, System]]]:
    """Systems named like "nucleus/epoch-3" in runs of epochs, and each other system by itself."""
    series: dict[str, list[tuple[int | None, System]]] = {}
    for system in systems:
        found = re.fullmatch(
            r"(.+)[/_-](?:epoch|step|checkpoint)[-_]?(\d+)", system.name, re.IGNORECASE
        )
        series.setdefault(found[1] if found else system.name, []).append(
            (int(found[2]) if found else None, system)
        )
    return {
        name: sorted(points, key=lambda point: point[0] or 0) for name, points in series.items()
    }


def tradeoff_figure(comparison: Comparison) -> Figure | None:
    """The plot, or None for a comparison without an accuracy and a diversity metric."""
    if comparison.axes is None:
        return None
    names = comparison.axes

    def placed(system: System) -> bool:
        return all(system[name].value is not None for name in names)

    def point(system: System) -> tuple[Any, Any]:
        return system[names[0]].value, system[names[1]].value

    with styled():
        figure = Figure(figsize=(6.6, 4.6))
        axes = figure.subplots()
        legend: list[tuple[Any, str]] = []
        series = _series(list(filter(placed, comparison.systems)))
        stars = {*comparison.front, comparison.pick}
        ranked = sorted(series, key=lambda name: not any(s.name in stars for _, s in series[name]))
        named = [name for name in series if name in ranked[:_MOST_NAMED]]
        for name, points in series.items():
            n = named.index(name) if name in named else None
            colour = "#aab1bd" if n is None else COLOURS[n % len(COLOURS)]
            marker = "." if n is None else _MARKERS[n % len(_MARKERS)]
            style = "-" if len(points) > 1 else ""
            (line,) = axes.plot(
                *zip(*(point(s) for _, s in points), strict=True),
                style + marker,
                color=colour,
                lw=1.3,
                zorder=3,
            )
            legend += [] if n is None else [(line, printable(name))]
            for place, (epoch, system) in enumerate(points):
                _whiskers(axes, system, names, colour)
                if epoch is not None and (len(points) <= 12 or place in (0, len(points) - 1)):
                    axes.annotate(
                        str(epoch),
                        point(system),
                        (5, 4),
                        textcoords="offset points",
                        color=colour,
                        size=8,
                    )

        def mark(label: str, points: list[tuple[Any, Any]], style: str, **look: Any) -> None:
            legend.append((axes.plot(*zip(*points, strict=True), style, **look)[0], label))

        if len(comparison.front) > 1:
            front = sorted(point(comparison[name]) for name in comparison.front)
            mark("Pareto front", front, "--", color="#596273", lw=1)
        if (human := comparison.references) is not None and placed(human):
            _whiskers(axes, human, names, "black")
            mark("references (human level)", [point(human)], "k*", ms=13, zorder=4)
        if comparison.pick and placed(pick := comparison[comparison.pick]):
            mark(
                "pick" if comparison.tested else "highest overall",
                [point(pick)],
                "o",
                ms=15,
                mfc="none",
                mec="black",
                zorder=4,
            )
        axes.set_xlabel(f"{printable(names[0])}  (more accurate →)")
        axes.set_ylabel(f"{printable(names[1])}  (more diverse →)")
        if not comparison.systems[0][names[1]].higher_is_better:
            axes.invert_yaxis()
        axes.legend(
            *zip(*legend, strict=True),
            loc="upper left",
            bbox_to_anchor=(1.02, 1),
            fontsize=9,
            labelspacing=0.7,
        )
    return figure


def _whiskers(axes: Axes, system: System, names: tuple[str, str], colour: str) -> None:
    x, y = (system[name] for name in names)
    for xs, ys in (([x.low, x.high], [y.value] * 2), ([x.value] * 2, [y.low, y.high])):
        if None not in (*xs, *ys):
            axes.plot(np.array(xs), np.array(ys), color=colour, lw=0.9, alpha=0.4)

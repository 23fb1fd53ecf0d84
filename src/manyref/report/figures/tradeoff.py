"""The plot of diversity against accuracy, with each system's name and intervals, and the Pareto front."""

from typing import NamedTuple

import numpy as np
from matplotlib.collections import LineCollection

from manyref.report.figures.curves import Curve, curves_of
from manyref.report.figures.labels import Place, place_labels
from manyref.report.figures.sheet import ACCENT, INK, SOFT, TEXT_SIZE, Look, Plot, Sheet, curve_look
from manyref.report.ordering import headings, ranked, signatures
from manyref.stats.types import Floats
from manyref.tradeoff.results import Comparison, System

_FEW = 10  # more systems than this need a larger plot, and fainter intervals
_MOST_LABELLED = 12  # a curve with more stops is labelled only at its ends and at the pick
_MOST_COVERED = 0.22  # if names would cover more of the plot, numbers replace them
_PHONE, _SMALL, _LARGE = (262, 290), (500, 340), (780, 480)  # width and height, in points

_DOT: Look = {"marker": "o", "ms": 6, "ls": "", "color": "#7a8496"}
_LEADER: Look = _DOT | {"color": ACCENT}
_RING: Look = {"marker": "o", "ms": 12, "ls": "", "mfc": "none", "color": INK, "mew": 1.3}
_REFERENCES: Look = {"marker": "*", "ms": 12, "ls": "", "color": INK}
_FRONT: Look = {"lw": 5, "color": "#dbe0e8", "solid_capstyle": "round"}  # a curve can lie on it


class _Dot(NamedTuple):
    """One system in the plot. If names do not fit, a system that is on no curve gets a number instead."""

    system: System
    look: Look
    label: str | None
    is_on_curve: bool = False


def is_crowded(comparison: Comparison) -> bool:
    """Return whether a comparison has so many systems that it needs the large plot."""
    return len(comparison.systems) > _FEW


def tradeoff_plot(comparison: Comparison, for_phone: bool = False) -> Plot:
    """Plot a comparison's systems on its two axes, which it must have."""
    size = _PHONE if for_phone else _LARGE if is_crowded(comparison) else _SMALL
    names = [system.name for system in comparison.systems] + comparison.metrics
    names += [curve.name for curve in curves_of(comparison.systems)]
    about = " ".join(signatures(comparison)[axis] for axis in comparison.axes or ())
    return Plot(lambda sheet: _Drawing(comparison, sheet).draw(), size, names, about)


class _Drawing:
    """Draws one comparison on a sheet, and gathers its legend as it goes."""

    def __init__(self, comparison: Comparison, sheet: Sheet) -> None:
        assert comparison.axes is not None
        self._comparison, self._sheet, self._metrics = comparison, sheet, comparison.axes
        self._systems = list(filter(self._is_placed, ranked(comparison)))
        self._legend: list[tuple[str, Look | None]] = []
        self._lines: list[Floats] = []  # each (points, 2), in the metrics' units

    def draw(self) -> None:
        curves = curves_of(filter(self._is_placed, self._comparison.systems))
        dots = [dot for n, curve in enumerate(curves) for dot in self._curve(curve, curve_look(n))]
        dots += self._lone_dots([dot.system.name for dot in dots])
        for dot in dots:
            self._draw_dot(dot)
        self._mark_decision()
        self._set_axes()
        self._sheet.write_below(self._legend)
        self._label(dots)

    def _is_placed(self, system: System) -> bool:
        return all(system[metric].value is not None for metric in self._metrics)

    def _points(self, systems: list[System]) -> Floats:
        return np.array([[s[m].value for m in self._metrics] for s in systems]).reshape(-1, 2)

    def _curve(self, curve: Curve, look: Look) -> list[_Dot]:
        self._lines.append(self._points([stop.system for stop in curve.stops]))
        self._sheet.axes.plot(*self._lines[-1].T, color=look["color"], lw=look["lw"])
        self._legend.append((curve.title, look))
        ends = (curve.stops[0].system.name, curve.stops[-1].system.name, self._comparison.pick)
        is_short = len(curve.stops) <= _MOST_LABELLED
        return [
            _Dot(system, look, label if is_short or system.name in ends else None, True)
            for _, system, label in curve.stops
        ]

    def _lone_dots(self, on_curves: list[str]) -> list[_Dot]:
        comparison = self._comparison
        leaders = [comparison.pick, *comparison.tied]
        lone = [system for system in self._systems if system.name not in on_curves]
        dots = [_Dot(s, _LEADER if s.name in leaders else _DOT, s.name) for s in lone]
        if any(system.name in comparison.tied for system in lone):
            self._legend.append(("tied with the pick", _LEADER))
        if comparison.references is not None and self._is_placed(comparison.references):
            dots.append(_Dot(comparison.references, _REFERENCES, None))
            self._legend.append(("references", _REFERENCES))
        return dots

    def _draw_dot(self, dot: _Dot) -> None:
        x, y = (dot.system[metric] for metric in self._metrics)
        whiskers = [
            [x.low, x.high, None, x.value, x.value],
            [y.value, y.value, None, y.low, y.high],
        ]
        self._sheet.axes.plot(
            *np.array(whiskers, dtype=float),
            color=dot.look["color"],
            lw=0.9,
            alpha=0.2 if is_crowded(self._comparison) else 0.45,
            gid=self._id(dot, "interval"),
        )
        if x.low is not None and not is_crowded(self._comparison):
            self._lines.append(np.array([[x.low, y.value], [x.high, y.value]], dtype=float))
        point = self._points([dot.system])
        self._sheet.axes.plot(*point.T, **dot.look, zorder=3, gid=self._id(dot, "dot"))

    def _id(self, dot: _Dot, part: str) -> str:
        """Return the id in the SVG by which the page finds a system's dot, interval or label."""
        number = next(n for n, s in enumerate(self._comparison.everyone) if s is dot.system)
        return f"system-{number}-{part}"

    def _mark_decision(self) -> None:
        comparison, axes = self._comparison, self._sheet.axes
        pick = [system for system in self._systems if system.name == comparison.pick]
        if pick and len(comparison.systems) > 1:
            axes.plot(*self._points(pick).T, **_RING, zorder=4)
            self._legend.append(("pick" if comparison.tested else "highest overall", _RING))
        if len(comparison.front) > 1:
            front = self._points([comparison[name] for name in comparison.front])
            self._lines.append(front[np.lexsort(front.T[::-1])])
            axes.plot(*self._lines[-1].T, **_FRONT, zorder=1)
            self._legend.append(("Pareto front", _FRONT))

    def _set_axes(self) -> None:
        axes, (across, up) = self._sheet.axes, self._metrics
        axes.margins(0.1, 0.06)
        axes.autoscale_view()
        axes.autoscale(False)
        if not self._systems[0][up].higher_is_better:
            axes.invert_yaxis()
        names = headings(self._comparison)
        self._sheet.title_axes(f"{names[across]} (better →)", f"{names[up]} (more diverse →)")

    def _label(self, dots: list[_Dot]) -> None:
        """Name every dot where all names fit. Otherwise number them, and add a key."""
        labelled = [dot for dot in dots if dot.label is not None]
        others = self._on_sheet(self._points([dot.system for dot in dots if dot.label is None]))
        points = self._on_sheet(self._points([dot.system for dot in labelled]))
        texts = [self._sheet.lettering.shown(dot.label or "") for dot in labelled]
        covered = self._sizes(texts).prod(axis=1).sum() / np.prod(self._sheet.area)
        places = self._places(points, texts, others) if covered < _MOST_COVERED else None
        if places is None or not all(place.is_clear for place in places):
            key: list[str] = []
            for n, dot in enumerate(labelled):
                if not dot.is_on_curve:
                    texts[n] = str(len(key) + 1)
                    key.append(f"{texts[n]}. {dot.label}")
            self._sheet.write_below([(entry, None) for entry in key])
            places = self._places(points, texts, others)

        self._write(labelled, points, texts, places)

    def _write(
        self, dots: list[_Dot], points: Floats, texts: list[str], places: list[Place]
    ) -> None:
        axes, area, leaders = self._sheet.axes, np.array(self._sheet.area), []
        for dot, point, text, place in zip(dots, points, texts, places, strict=True):
            anchor, box = place.anchor, place.box
            # The page's font can be narrower, so a label holds on to its edge nearest to the dot.
            edges = {"left": box[0], "center": (box[0] + box[2]) / 2, "right": box[2]}
            edge = min(edges, key=lambda name: abs(edges[name] - anchor[0]))
            spot = np.array([edges[edge], box[1] + 0.3 * TEXT_SIZE]) / area
            colour = INK if dot.look is _DOT else dot.look["color"]
            look: Look = {
                "ha": edge,
                "size": TEXT_SIZE,
                "color": colour,
                "gid": self._id(dot, "label"),
            }
            axes.text(spot[0], spot[1], text, transform=axes.transAxes, zorder=5, **look)
            if len(place.path):
                leaders.append(np.array([point, anchor]) / area)
        lines = LineCollection(leaders, colors=SOFT, lw=0.5, transform=axes.transAxes)
        axes.add_collection(lines, autolim=False)

    def _sizes(self, texts: list[str]) -> Floats:
        """Return the width and height of each label with a little space around it, (labels, 2)."""
        widths = [self._sheet.lettering.width(text, TEXT_SIZE) + 3 for text in texts]
        return np.column_stack([widths, np.full(len(texts), TEXT_SIZE + 2.5)])

    def _places(self, points: Floats, texts: list[str], others: Floats) -> list[Place]:
        spots = [np.linspace(line[:-1], line[1:], 30).reshape(-1, 2) for line in self._lines]
        lines = self._on_sheet(np.concatenate([np.empty((0, 2)), *spots]))
        return place_labels(points, self._sizes(texts), self._sheet.area, others, lines)

    def _on_sheet(self, points: Floats) -> Floats:
        """Convert positions, (n, 2), from the metrics' units to points from the plot's lower left corner."""
        return np.asarray(self._sheet.axes.transLimits.transform(points) * self._sheet.area)

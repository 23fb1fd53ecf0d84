"""The plot of one metric against the setting that a sweep varies, with its interval as a band."""

import numpy as np
from matplotlib.ticker import FixedLocator, MaxNLocator

from manyref.report.figures.curves import curves_of
from manyref.report.figures.sheet import INK, Plot, Sheet, curve_look
from manyref.report.ordering import headings, signatures
from manyref.tradeoff.results import Comparison

_SIZE = (290, 210)  # in points
_MOST_TICKS = 6


def swept_settings(comparison: Comparison) -> list[str]:
    """List the settings, such as temperature, along which some of the systems form a curve."""
    return list(dict.fromkeys(curve.setting for curve in curves_of(comparison.systems)))


def sweep_plot(comparison: Comparison, setting: str, metric: str) -> Plot:
    """Plot a metric against a setting, with a line for each curve along that setting."""
    every = enumerate(curves_of(comparison.systems))
    curves = {number: curve for number, curve in every if curve.setting == setting}

    def draw(sheet: Sheet) -> None:
        for number, curve in curves.items():
            look, across = curve_look(number), [stop.value for stop in curve.stops]
            scores = [stop.system[metric] for stop in curve.stops]
            value, low, high = np.array([[s.value, s.low, s.high] for s in scores], dtype=float).T
            sheet.axes.fill_between(across, low, high, color=look["color"], alpha=0.13, lw=0)
            sheet.axes.plot(across, value, **look)
            for stop, up in zip(curve.stops, value, strict=True):
                if stop.system.name == comparison.pick:
                    sheet.axes.plot(stop.value, up, "o", ms=12, mfc="none", mec=INK, mew=1.3)
        ticks = sorted({stop.value for curve in curves.values() for stop in curve.stops})
        if len(ticks) <= _MOST_TICKS:
            sheet.axes.xaxis.set_major_locator(FixedLocator(ticks))
        else:
            are_whole = all(tick.is_integer() for tick in ticks)
            sheet.axes.xaxis.set_major_locator(MaxNLocator(_MOST_TICKS - 1, integer=are_whole))
        sheet.axes.margins(0.07, 0.1)
        arrow = "" if comparison.systems[0][metric].higher_is_better else " (lower is more diverse)"
        sheet.title_axes(setting, headings(comparison)[metric] + arrow)
        if len(curves) > 1:
            sheet.write_below([(c.name or c.title, curve_look(n)) for n, c in curves.items()])

    names = [metric, *(curve.name for curve in curves.values())]
    return Plot(draw, _SIZE, names, about=signatures(comparison)[metric])

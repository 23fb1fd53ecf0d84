"""The frame of a plot: a figure of fixed width with a legend below. Lengths are in points."""

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from manyref.display.text import printable
from manyref.report.figures.fonts import Lettering
from manyref.report.plots import COLOURS, figure_bytes, styled

INK, SOFT, ACCENT = "#1d2330", "#596273", "#1f5fbf"
TEXT_SIZE = 9.0
LINE_HEIGHT = 1.45 * TEXT_SIZE
Look = dict[str, Any]  # the keywords of a line in Matplotlib

_MARKERS = "osD^vP"
_POINTS_PER_INCH = 72
_LEFT, _RIGHT, _TOP, _BOTTOM = 50.0, 8.0, 8.0, 40.0  # around the plot, for ticks and titles
_HANDLE, _GAP = 26.0, 12.0  # a legend's sample of a line, and the space between columns


def curve_look(number: int) -> Look:
    """Return the colour and marker of a curve, the same in every plot."""
    colour, marker = COLOURS[number % len(COLOURS)], _MARKERS[number % len(_MARKERS)]
    return {"color": colour, "marker": marker, "ms": 5, "lw": 1.5}


class Sheet:
    """A figure with one plot.

    The plot keeps its size, and the figure grows to hold what is written below it.
    """

    def __init__(self, width: float, height: float, lettering: Lettering) -> None:
        self.figure, self.lettering = Figure(), lettering
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.locator_params(nbins=max(5, round(width / 75)))
        self.axes.tick_params(length=0, labelsize=TEXT_SIZE, colors=SOFT, pad=5)
        self.axes.spines[:].set_color("#aab1bd")
        self.area = (width - _LEFT - _RIGHT, height - _TOP - _BOTTOM)
        self._width, self._height = width, height
        # Each line below the plot has its distances from the left and the top, its text and its look.
        self._lines: list[tuple[float, float, str, Look | None]] = []

    def title_axes(self, across: str, up: str) -> None:
        """Name the axes. The titles get fixed places, so that Matplotlib need not measure the ticks."""
        self.axes.set_xlabel(self.lettering.shown(across), color=INK)
        self.axes.set_ylabel(self.lettering.shown(up), color=INK)
        self.axes.xaxis.set_label_coords(0.5, -22 / self.area[1])
        self.axes.yaxis.set_label_coords(-37 / self.area[0], 0.5)

    def write_below(self, entries: Sequence[tuple[str, Look | None]]) -> None:
        """Write texts below the plot, in as many columns as fit.

        A text with a look gets a sample of that line.
        """
        if not entries:
            return
        indent = _HANDLE if any(look for _, look in entries) else 0.0
        wrapped = [self._wrapped(text, self._width - 2 * _RIGHT - indent) for text, _ in entries]
        widest = max(self.lettering.width(line, TEXT_SIZE) for own in wrapped for line in own)
        step = indent + widest + _GAP
        rows = math.ceil(len(entries) / max(1, int((self._width - _RIGHT) // step)))
        top = down = self._height + LINE_HEIGHT
        for n, (lines, (_, look)) in enumerate(zip(wrapped, entries, strict=True)):
            down = down if n % rows else top
            for number, line in enumerate(lines):
                left = _RIGHT + n // rows * step + indent
                self._lines.append((left, down, line, None if number else look))
                down += LINE_HEIGHT
        self._height = max(down for _, down, _, _ in self._lines) + LINE_HEIGHT / 2

    def finished(self) -> Figure:
        """Give the figure its full height, draw the texts below the plot, and return it."""
        width, height = self._width, self._height
        self.figure.set_size_inches(width / _POINTS_PER_INCH, height / _POINTS_PER_INCH)
        bottom = 1 - (_TOP + self.area[1]) / height
        self.axes.set_position((_LEFT / width, bottom, self.area[0] / width, self.area[1] / height))
        for left, down, text, look in self._lines:
            self.figure.text(left / width, 1 - down / height, text, size=TEXT_SIZE, color=INK)
            if look:
                across = [(left - _HANDLE + step) / width for step in (0, 10, 20)]
                up = [1 - (down - TEXT_SIZE / 3) / height] * 3
                self.figure.add_artist(Line2D(across, up, markevery=[1], **look))
        return self.figure

    def _wrapped(self, text: str, width: float) -> list[str]:
        lines = [shown := self.lettering.shown(text)]
        most = len(shown)
        while (widest := max(self.lettering.width(line, TEXT_SIZE) for line in lines)) > width:
            most = max(1, min(most - 1, int(most * width / widest)))
            lines = textwrap.wrap(shown, most)
        return lines


class Plot:
    """A drawing that can be saved in several formats. It is drawn once for all that share their fonts.

    `names` has every text of the user's that `draw` may write, and `about` goes into the metadata.
    """

    def __init__(
        self, draw: Callable[[Sheet], None], size: tuple[int, int], names: list[str], about: str
    ) -> None:
        self._draw, self._size, self._names, self._about = draw, size, names, printable(about)
        self._figures: dict[Lettering, Figure] = {}

    def file(self, kind: str) -> bytes:
        """Return the contents of an SVG, PNG or PDF file."""
        lettering = Lettering.of("".join(self._names), kind)
        if lettering not in self._figures:
            with styled(lettering.families):
                sheet = Sheet(*self._size, lettering)
                self._draw(sheet)
                self._figures[lettering] = sheet.finished()
        return figure_bytes(self._figures[lettering], kind, lettering.families, self._about)

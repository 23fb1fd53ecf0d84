"""The page on which a researcher checks the groups before anyone rates them."""

from collections.abc import Mapping, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from matplotlib.figure import Figure

from manyref.report.pages import render
from manyref.report.plots import COLOURS, inline_svg, styled
from manyref.study.groups import OptionGroup
from manyref.study.workload import Plan

_PREVIEWED = 12  # examples


class Layout(NamedTuple):
    """One example in two dimensions.

    `places` has each text's distance from the plane, and from the line through the two references.
    """

    reach: float  # each reference's distance from the plane
    tolerance: float
    places: Mapping[str, Sequence[float]]


def preview_page(
    groups: Sequence[OptionGroup],
    layouts: Mapping[str, Layout],
    counts: Mapping[str, int],
    plan: Plan,
) -> str:
    """Render the preview, which has a drawing and the groups of each of the first examples."""
    examples = []
    for name, of_example in islice(groupby(groups, lambda group: group.example), _PREVIEWED):
        own = list(of_example)
        examples.append((inline_svg(_figure(layouts[name], own)), own))
    values = {"examples": examples, "counts": counts, "plan": plan, "colours": COLOURS}
    return render("tradeoff_preview.html", "manyref.study", **values)


def _figure(layout: Layout, groups: Sequence[OptionGroup]) -> Figure:
    with styled():
        figure = Figure(figsize=(4.4, 3.2))
        axes = figure.subplots()
        axes.grid(False)
        axes.axvline(0, color="black", lw=1, ls="--")
        axes.plot(*zip(*layout.places.values(), strict=True), ".", color="#b9c0cb", ms=3)
        for n, group in enumerate(groups):
            colour = COLOURS[n % len(COLOURS)]
            band = group.distance - layout.tolerance, group.distance + layout.tolerance
            axes.axvspan(*band, color=colour, alpha=0.12, lw=0)
            places = [layout.places[option.text] for option in group.options]
            axes.plot(*zip(*places, strict=True), "o", color=colour, ms=5)
        for label, x in (("R1", -layout.reach), ("R2", layout.reach)):
            axes.plot(x, 0, "k*", ms=12, clip_on=False)
            axes.annotate(label, (x, 0), (7, 5), textcoords="offset points")
        for text in groups[0].earlier:
            axes.plot(*layout.places[text], "s", ms=12, mfc="none", mec="black")
        axes.set(xlabel="d, the distance from the plane", ylabel="distance from the line R1 to R2")
    return figure

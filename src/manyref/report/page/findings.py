"""The evidence for the pick, and what the pick gives up, as the top of the report shows them."""

from typing import NamedTuple

from manyref.display.text import number
from manyref.report.ordering import deciding_metric, headings, ranked
from manyref.scoring.scores import Score
from manyref.tradeoff.decision import merit
from manyref.tradeoff.results import Comparison, System
from manyref.tradeoff.showing import metric_decimals

_MOST_RANKED = 6
_ROUNDING = 1e-9  # values that differ by less are the same


class Bar(NamedTuple):
    """A system's value and interval, as percentages of the range that all the bars span."""

    system: System
    low: float
    value: float
    high: float


def ranking_bars(comparison: Comparison) -> list[Bar]:
    """Make bars for the first few systems on the deciding metric. There are none if there is no pick."""
    metric = deciding_metric(comparison)
    if metric is None or len(comparison.systems) == 1:
        return []
    systems = ranked(comparison)[:_MOST_RANKED]
    spans = [_span(system[metric]) for system in systems]
    start = min(low for low, _, _ in spans)
    length = max(max(high for _, _, high in spans) - start, _ROUNDING)
    return [
        Bar(system, *(round(100 * (spot - start) / length, 1) for spot in span))
        for system, span in zip(systems, spans, strict=True)
    ]


def _span(score: Score) -> tuple[float, float, float]:
    value = score.summary.value
    if score.low is None or score.high is None:
        return value, value, value
    return score.low, value, score.high


def costs_of(comparison: Comparison) -> list[str]:
    """Say in sentences what the pick gives up on each axis.

    Without a pick, say what the leader on each axis gives up on the other.
    """
    if not comparison.axes or not comparison.front or len(comparison.systems) == 1:
        return []
    names = headings(comparison)
    if comparison.pick:
        axes = [axis for axis in comparison.axes if axis != deciding_metric(comparison)]
        return [_standing(comparison, comparison[comparison.pick], axis) for axis in axes]
    sentences: dict[str, str] = {}
    for axis, other in (comparison.axes, comparison.axes[::-1]):
        leader = _best(comparison, axis)
        standing = _standing(comparison, leader, other)
        sentences.setdefault(leader.name, f"{leader.name} has the best {names[axis]}. {standing}")
    return list(sentences.values())


def _best(comparison: Comparison, metric: str) -> System:
    scored = [system for system in comparison.systems if system[metric].value is not None]
    return max(scored, key=lambda system: merit(system[metric]))


def _standing(comparison: Comparison, system: System, metric: str) -> str:
    """Say in a sentence how far one system is behind the best on a metric."""
    name, decimals = headings(comparison)[metric], metric_decimals(comparison, metric)
    best, score = _best(comparison, metric), system[metric]
    if score.value is None:
        return f"It has no value for {name}."
    gap = merit(best[metric]) - merit(score)
    if gap < _ROUNDING:
        return (
            f"On {name} it gives up nothing: no system beats its {number(score.value, decimals)}."
        )
    own, theirs = number(score.value, decimals), number(best[metric].value, decimals)
    sentence = f"On {name} it scores {own}, against {theirs} for {best.name}."
    if score.p_value is None:
        return sentence
    significance = "not significant" if score.leads else "significant"
    return f"{sentence} The gap of {number(gap, decimals)} is {significance}."

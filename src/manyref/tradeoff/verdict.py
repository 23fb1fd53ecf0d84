"""A comparison's decision in sentences, for the terminal, the JSON and the report."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from manyref.display.text import interval
from manyref.runtime.errors import listed, plural
from manyref.stats.intervals import MIN_SOURCES

if TYPE_CHECKING:
    from manyref.tradeoff.results import Comparison

_SAME_VALUE_DIGITS = 9  # values that agree to this many decimals differ only by rounding


class Choice(NamedTuple):
    """Which system to choose: a headline, a remark on the same line, and reasons on further lines."""

    headline: str
    qualification: str
    reasons: list[str]


def verdict_lines(comparison: "Comparison") -> list[str]:
    """The pick, what it rests on, the examples that were left out, and the trade-off."""
    headline, qualification, reasons = choice_of(comparison)
    if len(comparison.systems) == 1:
        opening = [qualification]
    elif comparison.pick and not comparison.tested:
        opening = [headline, qualification]
    else:
        opening = [f"{headline} {qualification}"]
    lines = [*opening, *reasons, *lacking_lines(comparison), *tradeoff_lines(comparison)]
    return [line for line in lines if line]


def too_few(sources: int) -> str:
    """Why there is no interval or test, as a phrase that can follow "there are"."""
    return f"too few examples to test ({plural(sources, 'source')}; a test needs {MIN_SOURCES})"


def choice_of(comparison: "Comparison") -> Choice:
    """The pick and what it rests on, or why there is none. A lone system's headline is its name."""
    are_few = comparison.sources < MIN_SOURCES
    if len(comparison.systems) == 1:
        remark = f"There are {too_few(comparison.sources)}, so no intervals." if are_few else ""
        return Choice(comparison.systems[0].name, remark, [])
    overall = comparison.overall
    if overall is None or comparison.pick is None:
        metric = _first_trusted(comparison) if overall is None and are_few else None
        reasons = [*_untested_leader(comparison, metric, metric)] if metric else []
        return Choice("No pick.", comparison.basis or "", reasons)
    if not comparison.tested:
        return Choice(*_untested_leader(comparison, overall.name, overall.label), [overall.basis])
    standing = "It is significantly ahead of the rest."
    if comparison.tied:
        tied = sorted(
            comparison.tied, key=lambda name: -(comparison[name][overall.name].value or 0)
        )
        standing = f"Statistically tied with it: {listed(tied)}."
    return Choice(
        f"Pick: {comparison.pick}.",
        standing,
        [*_more_examples(comparison), overall.basis, *_left_out(comparison, overall.name)],
    )


def _first_trusted(comparison: "Comparison") -> str | None:
    """The first metric that is in no doubt, and that some system has a value for."""
    for metric in comparison.metrics:
        has_value = any(system[metric].value is not None for system in comparison.systems)
        if has_value and metric not in comparison.doubts:
            return metric
    return None


def _untested_leader(comparison: "Comparison", metric: str, title: str) -> tuple[str, str]:
    """Two sentences: who has the best value of a metric, and that no test stands behind it."""
    scores = {s.name: s[metric] for s in comparison.systems if s[metric].value is not None}
    values = {name: round(s.summary.value, _SAME_VALUE_DIGITS) for name, s in scores.items()}
    is_higher = comparison.metric(metric).higher_is_better
    word, best = (
        ("Highest", max(values.values())) if is_higher else ("Lowest", min(values.values()))
    )
    names = listed(name for name, value in values.items() if value == best)
    sources = min([comparison.sources, *(s.by_source().sources or 1 for s in scores.values())])
    return f"{word} {title}: {names}.", f"There are {too_few(sources)}."


def _left_out(comparison: "Comparison", metric: str) -> Iterator[str]:
    """A sentence on the examples that played no part in the pick, if there are any."""
    values = np.array([system[metric].summary.influence for system in comparison.systems])
    if count := int(np.isnan(values).any(axis=0).sum()):
        yield f"The pick ignores {count:,} of the {values.shape[1]:,} examples, where {metric} has no value."


def _more_examples(comparison: "Comparison") -> Iterator[str]:
    needed = [f"{count:,} for {name}" for name, count in comparison.more_examples.items() if count]
    if needed:
        yield f"To tell the pick from the others would take more examples: about {listed(needed)}."
    if level := [name for name, count in comparison.more_examples.items() if count is None]:
        yield f"The gap to {listed(level)} is too small for more examples to be likely to settle it."


def lacking_lines(comparison: "Comparison") -> Iterator[str]:
    """Which systems lack examples that others have."""
    for name, count in comparison.lacking.items():
        yield f"{name} lacks {plural(count, 'example')} that another system has."
    if comparison.lacking:
        shared = plural(comparison.systems[0].examples, "example")
        yield f"So the systems are compared on only the {shared} that they share."


def tradeoff_lines(comparison: "Comparison") -> Iterator[str]:
    """The systems that no other beats on both axes, and how the axes go together."""
    if comparison.axes and comparison.front and len(comparison.systems) > 1:
        axes, front = " and ".join(comparison.axes), ", ".join(comparison.front)
        yield f"Pareto front of {axes} (no other system is better on both): {front}."
    if comparison.correlation:
        value = interval(comparison.correlation, 2)
        yield f"Over the systems, the two correlate at {value}. Below 0 is a trade-off."

"""A comparison as a table and a verdict, for a terminal or a notebook."""

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from manyref.display.tables import WIDTH, html_paragraphs, html_table, text_table
from manyref.display.text import decimals_for, estimate, interval, number, printable
from manyref.runtime.errors import listed, plural
from manyref.stats.intervals import MIN_SOURCES

if TYPE_CHECKING:
    from manyref.tradeoff.results import Comparison

Table = list[list[str]]


def as_text(comparison: "Comparison", width: int = WIDTH, notes: bool = False) -> str:
    """The verdict and the tables, for the whole data and then for each slice."""
    blocks = [
        _wrapped(block, width) if isinstance(block, str) else text_table(block, width)
        for block in _blocks(comparison, notes)
    ]
    return "\n\n".join(blocks)


def _wrapped(text: str, width: int) -> str:
    wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, printable(text).split("\n")))


def as_html(comparison: "Comparison") -> str:
    """The same for a notebook, with the notes."""
    return "".join(
        html_paragraphs(block.splitlines()) if isinstance(block, str) else html_table(block)
        for block in _blocks(comparison, notes=True)
    )


def _blocks(comparison: "Comparison", notes: bool) -> Iterator[str | Table]:
    parts = {"": comparison}
    parts |= {f"{comparison.by} = {label}": part for label, part in comparison.slices.items()}
    for title, part in parts.items():
        if lines := [line for line in (title, *part.verdict) if line]:
            yield "\n".join(lines)
        yield _score_rows(part)
        if part.differences:
            yield _difference_rows(part)
        if any(system.repeats for system in part.systems):
            yield _spread_rows(part)
    if marks := legend(comparison):
        yield marks
    if notes and comparison.notes:
        yield "\n".join(f"note: {note}" for note in comparison.notes)


def legend(comparison: "Comparison") -> str:
    """What the marks in the tables mean."""
    parts = [comparison, *comparison.slices.values()]
    scores = [s[metric] for part in parts for s in part.everyone for metric in part.metrics]
    marks = []
    if any(score.low is not None for score in scores):
        marks.append("± spans the 95% interval")
    if any(not score.higher_is_better for score in scores):
        marks.append("↓ lower is more diverse")
    if any(score.leads for score in scores):
        marks.append("* the best, or not significantly behind it")
    lines = ["; ".join(marks) + "."] if marks else []
    return "\n".join([*lines, *filter(None, (metric.caution for metric in comparison.measured))])


def metric_title(comparison: "Comparison", metric: str) -> str:
    """A metric's heading, with an arrow if lower is better."""
    measured = next(m for m in comparison.measured if m.name == metric)
    return measured.title if measured.higher_is_better else f"{measured.title} ↓"


def metric_decimals(comparison: "Comparison", metric: str) -> int:
    """The decimals that mean something in a metric's column."""
    scores = [system[metric] for system in comparison.everyone]
    margins = [(s.high - s.low) / 2 for s in scores if s.low is not None and s.high is not None]
    return decimals_for((score.value for score in scores), margins)


def fact_columns(comparison: "Comparison") -> Table:
    """The columns before the scores, each with its header first."""
    everyone = comparison.everyone
    columns = [
        ["system", *(system.name for system in everyone)],
        ["examples", *(str(system.examples) for system in everyone)],
        ["outputs", *(f"{round(system.outputs, 1):g}" for system in everyone)],
        ["words", *(f"{system.length:.1f}" for system in everyone)],
    ]
    if comparison.common_size is not None:
        size = f"{round(comparison.common_size, 1):g}"
        sizes = ["-" if system is comparison.references else size for system in everyone]
        columns.insert(3, ["compared at", *sizes])
    return columns


def _score_rows(comparison: "Comparison") -> Table:
    """The header and a row per system. Every cell ends in a star or a space, so that digits align."""

    def show(text: str, leads: bool = False) -> str:
        return text + ("*" if leads else " ")

    columns = [[show(cell) for cell in column] for column in fact_columns(comparison)]
    # The score that decides the pick comes first.
    for metric in sorted(
        comparison.metrics, key=lambda m: comparison.systems[0][m].axis != "overall"
    ):
        decimals = metric_decimals(comparison, metric)
        scores = [system[metric] for system in comparison.everyone]
        cells = [show(estimate(s.value, s.low, s.high, decimals), s.leads) for s in scores]
        columns.append([show(metric_title(comparison, metric)), *cells])
    return [list(row) for row in zip(*columns, strict=True)]


def _difference_rows(comparison: "Comparison") -> Table:
    titles = [metric_title(comparison, metric) for metric in comparison.metrics]
    rows = [[f"minus {comparison.baseline}", *titles]]
    for name, own in comparison.differences.items():
        cells = [
            estimate(found.difference, found.low, found.high, metric_decimals(comparison, metric))
            for metric, found in own.items()
        ]
        rows.append([name, *(cell if cell[0] == "-" else f"+{cell}" for cell in cells)])
    return rows


def _spread_rows(comparison: "Comparison") -> Table:
    rows = [["spread over repeats (sd)", "repeats", *comparison.metrics]]
    for system in comparison.systems:
        if system.repeats:
            cells = [
                number(system[metric].spread, metric_decimals(comparison, metric))
                for metric in comparison.metrics
            ]
            rows.append([system.name, str(len(system.repeats)), *cells])
    return rows


def verdict_lines(comparison: "Comparison") -> Iterator[str]:
    """The decision in sentences: the pick, what it rests on, what it left out, and the trade-off."""
    yield from choice_lines(comparison)
    yield from lacking_lines(comparison)
    yield from tradeoff_lines(comparison)


def lacking_lines(comparison: "Comparison") -> Iterator[str]:
    """Which systems lack examples that others have."""
    for name, count in comparison.lacking.items():
        yield f"{name} lacks {plural(count, 'example')} that another system has."
    if comparison.lacking:
        shared = plural(comparison.systems[0].examples, "example")
        yield f"So the systems are compared on only the {shared} that they share."


def tradeoff_lines(comparison: "Comparison") -> Iterator[str]:
    """The systems that none beats on both axes, and how the axes go together."""
    if comparison.axes and comparison.front and len(comparison.systems) > 1:
        yield f"Pareto front of {' and '.join(comparison.axes)}: {', '.join(comparison.front)}."
    if comparison.correlation:
        value = interval(comparison.correlation, 2)
        yield f"Correlation of the two over systems: {value}; below 0 is a trade-off."


def too_few(sources: int) -> str:
    """Why there is no interval or test."""
    return f"too few examples to test ({plural(sources, 'source')}; a test needs {MIN_SOURCES})"


def choice_lines(comparison: "Comparison") -> Iterator[str]:
    """The pick and what it rests on, or why there is none."""
    if len(comparison.systems) == 1:
        if comparison.sources < MIN_SOURCES:
            yield f"There are {too_few(comparison.sources)}, so no intervals."
        return
    overall = next((m for m in comparison.measured if m.axis == "overall"), None)
    if comparison.pick is None:
        yield f"No pick. {comparison.basis}"
        trusted = [metric for metric in comparison.metrics if metric not in comparison.doubts]
        if overall is None and comparison.sources < MIN_SOURCES and trusted:
            yield from _highest(comparison, trusted[0], trusted[0])
        return
    assert overall is not None
    if not comparison.tested:
        yield from _highest(comparison, overall.name, overall.label)
    elif not comparison.tied:
        yield f"Pick: {comparison.pick}. It is significantly ahead of the rest."
    else:
        yield f"Pick: {comparison.pick}. Statistically tied with it: {', '.join(comparison.tied)}."
    yield from _more_examples(comparison)
    yield comparison.basis or ""


def _highest(comparison: "Comparison", metric: str, title: str) -> Iterator[str]:
    scores = {s.name: s[metric] for s in comparison.systems if s[metric].value is not None}
    higher = comparison.systems[0][metric].higher_is_better
    values = {name: round(score.summary.value, 9) for name, score in scores.items()}
    if values:
        best = max(values.values()) if higher else min(values.values())
        names = listed(name for name, value in values.items() if value == best)
        yield f"{'Highest' if higher else 'Lowest'} {title}: {names}."
    sources = min([comparison.sources, *(s.by_source().sources or 1 for s in scores.values())])
    yield f"There are {too_few(sources)}."


def _more_examples(comparison: "Comparison") -> Iterator[str]:
    needed = [f"{count:,} for {name}" for name, count in comparison.more_examples.items() if count]
    if needed:
        yield f"To tell the pick from the others would take more examples: about {listed(needed)}."
    if level := [name for name, count in comparison.more_examples.items() if count is None]:
        yield f"The gap to {listed(level)} is too small for more examples to be likely to settle it."

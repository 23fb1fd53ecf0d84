"""A comparison laid out for a terminal or a notebook: its verdict, and then its tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from manyref.display.tables import WIDTH, html_paragraphs, html_table, text_table
from manyref.display.text import decimals_for, estimate, number, wrapped

if TYPE_CHECKING:
    from manyref.tradeoff.results import Comparison

Table = list[list[str]]


def as_text(comparison: "Comparison", width: int = WIDTH, notes: bool = False) -> str:
    """The verdict and the tables, for the whole data and then for each slice."""
    blocks = [
        wrapped(block, width) if isinstance(block, str) else text_table(block, width)
        for block in _blocks(comparison, notes)
    ]
    return "\n\n".join(blocks)


def as_html(comparison: "Comparison") -> str:
    """The verdict, the tables and the notes, for a notebook."""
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
    measured = comparison.metric(metric)
    return measured.title if measured.higher_is_better else f"{measured.title} ↓"


def metric_decimals(comparison: "Comparison", metric: str) -> int:
    """How many decimals of a metric's column are more than noise."""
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
    for metric in sorted(comparison.metrics, key=lambda m: comparison.metric(m).axis != "overall"):
        decimals = metric_decimals(comparison, metric)
        scores = [system[metric] for system in comparison.everyone]
        cells = [show(estimate(s.value, s.low, s.high, decimals), s.leads) for s in scores]
        columns.append([show(metric_title(comparison, metric)), *cells])
    return [list(row) for row in zip(*columns, strict=True)]


def _difference_rows(comparison: "Comparison") -> Table:
    titles = [metric_title(comparison, metric) for metric in comparison.metrics]
    decimals = {metric: metric_decimals(comparison, metric) for metric in comparison.metrics}
    rows = [[f"minus {comparison.baseline}", *titles]]
    for name, own in comparison.differences.items():
        cells = [
            estimate(found.difference, found.low, found.high, decimals[metric])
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

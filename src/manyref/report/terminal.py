"""Tables for a terminal. Nothing is cut short: a wide table continues below."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from manyref.report.tables import table_rows
from manyref.report.text import interval, printable
from manyref.tradeoff.results import Comparison

_GAP = "  "


def table(rows: Sequence[Sequence[str]], width: int, labels: int = 1) -> str:
    """Align rows under the first. The first `labels` columns repeat in every continuation."""
    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def line(row: Sequence[str], columns: list[int]) -> str:
        padding = {c: " " * (widths[c] - cell_len(row[c])) for c in columns}
        return _GAP.join(
            row[c] + padding[c] if c < labels else padding[c] + row[c] for c in columns
        ).rstrip()

    pages = [list(range(labels))]
    for column in range(labels, len(widths)):
        if (
            len(pages[-1]) > labels
            and sum(widths[c] + len(_GAP) for c in pages[-1]) + widths[column] > width
        ):
            pages.append(list(range(labels)))
        pages[-1].append(column)
    ruled = [cells[0], ["-" * size for size in widths], *cells[1:]]
    return "\n\n".join("\n".join(line(row, page) for row in ruled) for page in pages)


def comparison_text(comparison: Comparison, width: int) -> str:
    """The table and the verdict, for the whole data and then for each slice."""
    parts = [_section(comparison, width)]
    for label, part in comparison.slices.items():
        parts.append(printable(f"{comparison.by} = {label}") + "\n" + _section(part, width))
    legend = "± spans the 95% interval; ↓ lower is more diverse"
    if len(comparison.systems) > 1:
        legend += "; * the best, or not significantly behind it"
    return "\n\n".join([*parts, legend + "."])


def _section(comparison: Comparison, width: int) -> str:
    rows = table_rows(comparison, lambda text, leads: text + ("*" if leads else " "))
    verdict = "".join(f"\n{printable(line)}" for line in verdict_lines(comparison))
    return table(rows, width) + ("\n" + verdict if verdict else "")


def verdict_lines(comparison: Comparison) -> Iterator[str]:
    """The decision in sentences."""
    if len(comparison.systems) == 1:
        return
    if comparison.pick:
        tied = f"Statistically tied with it: {', '.join(comparison.tied)}."
        rest = tied if comparison.tied else "It is significantly ahead of the rest."
        yield f"Pick: {comparison.pick}. {rest}"
    if comparison.axes:
        yield f"Pareto front of {' and '.join(comparison.axes)}: {', '.join(comparison.front)}."
    if comparison.correlation:
        value = interval(comparison.correlation, 2)
        yield f"Correlation of the two over systems: {value}; below 0 is a trade-off."

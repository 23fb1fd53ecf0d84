"""Laying out a table of texts for a terminal or a notebook. No cell is cut short."""

import html
from collections.abc import Iterable, Sequence

from manyref.display.text import printable

WIDTH = 100  # characters per line, unless a terminal has another width
_GAP = "  "


def text_table(rows: Sequence[Sequence[str]], width: int = WIDTH, labels: int = 1) -> str:
    """Align rows as a table, with the first row as its header.

    Columns that do not fit continue in a block below, which repeats the first `labels` columns.
    """
    from rich.cells import cell_len

    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def line(row: Sequence[str], columns: list[int]) -> str:
        padding = {c: " " * (widths[c] - cell_len(row[c])) for c in columns}
        return _GAP.join(
            row[c] + padding[c] if c < labels else padding[c] + row[c] for c in columns
        ).rstrip()

    pages = [list(range(labels))]
    for column in range(labels, len(widths)):
        filled = sum(widths[c] + len(_GAP) for c in pages[-1])
        if len(pages[-1]) > labels and filled + widths[column] > width:
            pages.append(list(range(labels)))
        pages[-1].append(column)
    ruled = [cells[0], ["-" * size for size in widths], *cells[1:]]
    return "\n\n".join("\n".join(line(row, page) for row in ruled) for page in pages)


def html_table(rows: Sequence[Sequence[str]]) -> str:
    """Rows as an HTML table, with the first row as its header. Every text is escaped."""
    header, *body = rows
    lines = "".join(
        f"<tr>{_elements('th', row[:1])}{_elements('td', row[1:])}</tr>" for row in body
    )
    return f"<table><thead><tr>{_elements('th', header)}</tr></thead><tbody>{lines}</tbody></table>"


def html_paragraphs(texts: Iterable[str]) -> str:
    """Write each text as an escaped HTML paragraph."""
    return _elements("p", texts)


def _elements(tag: str, texts: Iterable[str]) -> str:
    # The class keeps Jupyter from reading a dollar sign as the start of a formula.
    return "".join(f'<{tag} class="tex2jax_ignore">{html.escape(t)}</{tag}>' for t in texts)

"""A comparison's table as LaTeX that fits the page and needs no package. Lengths are in points.

Columns that do not fit go into a further block below, and blocks that do not fit into a further
float. Nothing is scaled, so the figures keep one readable size.
"""

import math
import textwrap
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from manyref.display.text import printable
from manyref.report.tables.content import (
    Cell,
    caption,
    column_of,
    paper_titles,
    shortened,
    signature_lines,
)
from manyref.report.tables.typesetting import breakable, escaped, signed, width_of
from manyref.tradeoff.results import Comparison
from manyref.tradeoff.showing import fact_columns

_T = TypeVar("_T")

_WIDTH, _HEIGHT = 345.0, 540.0  # the text area of the article class. Most others are larger
_SIZE, _SMALL_SIZE, _LINE = 8, 6, 9.5
_PLAIN, _BOLD, _SMALL = 8.6, 9.9, 7.5  # points per em. Small type is relatively wider
_TIGHTER = 2.5  # how much closer an interval is to its value than a full line would be
_COLUMN_GAP = 8.0
_WIDEST_NAME = 110.0
_HEADER_LETTERS = 11  # the most on one line of a heading
_RULES = 22.0  # the height of a block's rules, and the space after it
_CAPTION_LETTERS = 68  # per line, in a document of 12 points
_CAPTION_LINE = 14.5

_OPENING = r"""% Uses the rules of booktabs if it is loaded.
\providecommand{\toprule}{\hline}\providecommand{\midrule}{\hline}\providecommand{\bottomrule}{\hline}
"""
_OTHER_SCRIPTS = (
    "% A name is not in Latin letters. Compile with XeLaTeX or LuaLaTeX and a font for it.\n"
)
_LAST_LATIN = "\u017f"


class _Column(NamedTuple):
    """One column of the table, as LaTeX, with the width that it needs."""

    header: list[str]  # its lines
    cells: list[str]
    width: float


class _Block(NamedTuple):
    """One tabular environment, with the height that it needs."""

    text: str
    height: float


def as_latex(comparison: Comparison) -> str:
    """Write the table as one or more floats with captions. Leaders are bold, and intervals are below values."""
    facts = {title: cells for title, *cells in fact_columns(comparison)}
    names = facts.pop("system")
    del facts["examples"]  # the caption has it
    titles = paper_titles(comparison)
    cells = {metric: column_of(comparison, metric) for metric in comparison.metrics}
    columns = [_column(titles[metric], own) for metric, own in cells.items()]
    for title, texts in facts.items():
        columns.append(_column(title.capitalize(), [Cell(text, None, False) for text in texts]))

    sentences = caption(comparison, "Brackets", "Bold") + shortened(comparison)
    text = " ".join(sentences)
    room = max(_HEIGHT - _CAPTION_LINE * math.ceil(1 + len(text) / _CAPTION_LETTERS), _HEIGHT / 4)
    has_intervals = any(cell.interval for own in cells.values() for cell in own)
    blocks = _blocks(names, columns, room, has_intervals, comparison.references is not None)
    floats = _packed(blocks, lambda block: block.height, room)
    captions = [text, *[f"Continued. {text}"] * (len(floats) - 1)]
    body = "\n".join(map(_float, floats, captions))
    advice = _OTHER_SCRIPTS if max(body) > _LAST_LATIN else ""
    return advice + _OPENING + body + "".join(f"% {line}\n" for line in signature_lines(comparison))


def _column(title: str, cells: list[Cell]) -> _Column:
    header = textwrap.wrap(printable(title).replace(" ↓", "\xa0↓"), _HEADER_LETTERS)
    widths, texts = [width_of(line, _PLAIN) for line in header], []
    for value, interval, leads in cells:
        widths.append(width_of(value, _BOLD))
        lines = [rf"\textbf{{{signed(value)}}}" if leads else signed(value)]
        if interval:
            ends = f"[{', '.join(interval)}]"
            widths.append(width_of(ends, _SMALL))
            lines.append(rf"\fontsize{{{_SMALL_SIZE}}}{{7}}\selectfont{signed(ends)}")
        texts.append(_stacked(lines, "t", _TIGHTER))
    return _Column(list(map(escaped, header)), texts, max(widths) + _COLUMN_GAP)


def _blocks(
    names: list[str], columns: list[_Column], room: float, has_intervals: bool, has_references: bool
) -> list[_Block]:
    """Split the table into tabulars no wider than the page and no higher than `room`.

    Each names the systems.
    """
    widths = [width_of(name, _PLAIN) for name in names]
    name_width = min(max(width_of("System", _PLAIN), *widths), _WIDEST_NAME)
    # A name that wraps leaves part of each line empty.
    lines = [1 if width <= name_width else math.ceil(1.4 * width / name_width) for width in widths]
    lowest = 2 * _LINE - _TIGHTER if has_intervals else _LINE
    heights = [max(_LINE * count, lowest) for count in lines]
    blocks = []
    for part in _packed(columns, lambda column: column.width, _WIDTH - name_width):
        top = _RULES + _LINE * max(len(column.header) for column in part)
        header = ["System", *(_stacked(column.header, "b") for column in part)]
        for rows in _packed(range(len(names)), heights.__getitem__, room - top):
            body = [_row([_name(names[n], name_width), *(c.cells[n] for c in part)]) for n in rows]
            if has_references and rows[-1] == len(names) - 1 and len(rows) > 1:
                body.insert(-1, r"\midrule")
            opening = rf"\begin{{tabular}}{{@{{}}l{'r' * len(part)}@{{}}}}"
            text = [opening, r"\toprule", _row(header), r"\midrule", *body, r"\bottomrule"]
            height = top + sum(heights[n] for n in rows)
            blocks.append(_Block("\n".join([*text, r"\end{tabular}"]), height))
    return blocks


def _float(blocks: list[_Block], caption_text: str) -> str:
    lines = [
        r"\begin{table*}[tp]",
        rf"\caption{{{breakable(caption_text)}}}",
        rf"\smallskip\centering\fontsize{{{_SIZE}}}{{{_LINE}}}\selectfont",
        rf"\setlength{{\tabcolsep}}{{{_COLUMN_GAP / 2:g}pt}}",
        "\n\\par\\medskip\n".join(block.text for block in blocks),
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _packed(items: Iterable[_T], size: Callable[[_T], float], room: float) -> list[list[_T]]:
    """Split items, in order, into the fewest runs that each fit into `room`, and make the runs about even."""
    items = list(items)

    def runs(limit: float) -> list[list[_T]]:
        found: list[list[_T]] = []
        for item in items:
            if not found or sum(map(size, found[-1])) + size(item) > limit:
                found.append([])
            found[-1].append(item)
        return found

    fewest = len(runs(room))
    tighter = (runs(room * tenths / 10) for tenths in range(5, 11))
    return next(found for found in tighter if len(found) == fewest)


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _stacked(lines: list[str], edge: str, tighter: float = 0) -> str:
    """Stack lines in one cell.

    `edge` says whether the top ("t") or the bottom line ("b") is level with the row.
    """
    if len(lines) == 1:
        return lines[0]
    stack = rf"\\[{-tighter:g}pt]".join(lines)
    return rf"\begin{{tabular}}[{edge}]{{@{{}}r@{{}}}}{stack}\end{{tabular}}"


def _name(name: str, width: float) -> str:
    if width_of(name, _PLAIN) <= width:
        return escaped(name)
    return rf"\parbox[t]{{{width:.0f}pt}}{{\raggedright {breakable(name)}\strut}}"

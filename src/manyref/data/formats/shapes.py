"""Recognising JSON or a table in a file whose name gives no type. Most of its lines must agree."""

import re
from collections.abc import Sequence

from manyref.data.columns import normalise
from manyref.data.example import is_blank
from manyref.data.formats.delimited import best_header, loose_rows
from manyref.data.formats.records import ReadOptions
from manyref.runtime.errors import InputError

SAMPLE = 2000  # lines in which a shape is sought. Every later line must then have that shape

_OBJECT = re.compile(r'\s*(\[\s*)?\{\s*"')
_LONE_BRACKET = re.compile(r"\s*(\[\s*\{?|\{)\s*$")
_INSIDE_JSON = re.compile(r'\s+\S|["\[\]{}]')


def most(pattern: re.Pattern[str], lines: Sequence[str]) -> bool:
    """Whether more than half of the lines start with a pattern."""
    return 2 * sum(1 for line in lines if pattern.match(line)) > len(lines)


def is_json(sample: Sequence[str]) -> bool:
    """Whether the lines are JSON objects, or one JSON document spread over many lines."""
    lines = [line for line in sample if not is_blank(line)]
    if most(_OBJECT, lines):
        return True
    opens = bool(lines and (_LONE_BRACKET.match(lines[0]) or _OBJECT.match(lines[0])))
    return opens and most(_INSIDE_JSON, lines[1:])


def table_separator(name: str, sample: Sequence[str], options: ReadOptions) -> str | None:
    """The separator if the lines are a header of known names and rows that fit it, or else None."""
    found = best_header(sample, "\t", options.columns)
    if found is None:
        return None
    separator, (line, header) = found
    rows = [row for row in loose_rows(sample, separator) if not is_blank("".join(row[1]))]
    titles = [cells for at, cells in rows if at < line]
    widths = [len(cells) for at, cells in rows if at > line]
    fitting = sum(1 for width in widths if width >= len(header))
    if 2 * fitting <= len(widths) or fitting <= len(titles):
        return None
    if options.columns.chosen & set(map(normalise, header)):
        return separator
    known = options.columns.count_known(header)
    if len(header) < 2 or (separator == "\t" and known < 2):
        return None

    # A space after each comma is how people write a sentence or a list of words.
    tight = separator == "\t" or f"{separator} " not in sample[line - 1]
    regular = not titles and set(widths) == {len(header)}
    # A spreadsheet pads a title with separators, and a person leaves a blank line under it.
    starts_table = not titles or is_blank(sample[line - 2]) or not titles[-1][-1]
    if tight and known >= 2 and (starts_table or separator == "\t"):
        return separator
    if regular and known == len(header):
        return separator
    if (tight and known >= 2) or (regular and (tight or known >= 2)):
        raise InputError(
            f"{name} could be a table with the header in line {line}, or lines of text. "
            f"Give {options.flag('csv')} or {options.flag('text')}."
        )
    return None

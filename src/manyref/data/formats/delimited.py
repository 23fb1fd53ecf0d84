"""Splitting CSV and TSV into cells."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from manyref.data.columns import Columns
from manyref.data.content import Content, Record
from manyref.data.example import is_blank
from manyref.data.formats.records import ReadOptions, Records
from manyref.data.formats.tables import ENOUGH_NAMES, HEADER_SEARCH, Rows, header_row, table
from manyref.runtime.errors import InputError

_SEPARATORS = ",;\t|"
_SNIFFED = 4096  # characters


def table_records(content: Content, separator: str, options: ReadOptions) -> Records:
    """The rows of a CSV or TSV file."""
    kind = {",": "CSV", "\t": "TSV"}.get(separator, f"CSV with {separator!r}")
    rows = _split(content, separator, options)
    return Records(content.name, kind, table(rows, content.name, options.columns))


def separator_of(content: Content, usual: str, columns: Columns) -> str:
    """Find the separator of a table. `usual` is the one that the file's name suggests."""
    head = list(islice(content.lines(), HEADER_SEARCH))
    if found := best_header(head, usual, columns):
        return found[0]
    if usual == "\t":
        return usual
    try:
        return csv.Sniffer().sniff("\n".join(head)[:_SNIFFED], _SEPARATORS).delimiter
    except csv.Error:  # a single column
        return usual


def best_header(lines: Sequence[str], usual: str, columns: Columns) -> tuple[str, Record] | None:
    """The separator that gives the header with the most known names, and that header."""
    found = []
    for separator in dict.fromkeys(usual + _SEPARATORS):
        if header := header_row(lambda: loose_rows(lines[:HEADER_SEARCH], separator), columns):
            if separator == usual == "\t" and len(header[1]) > 1:  # a tab is never punctuation
                return separator, header
            found.append((separator, header))

    def merit(candidate: tuple[str, Record]) -> tuple[int, int]:
        line, cells = candidate[1]
        return min(columns.count_known(cells), ENOUGH_NAMES), -line

    return max(found, key=merit, default=None)


def loose_rows(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[Record]:
    """Yield each row's first line number and its cells. Broken quoting ends the rows, unless `strict`."""
    ended = (line + "\n" for line in lines)
    reader = csv.reader(
        ended, delimiter=separator, strict=strict, skipinitialspace=separator != "\t"
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise csv.Error(f"line {line}: broken quoting ({error})") from None


def _split(content: Content, separator: str, options: ReadOptions) -> Rows:
    """The rows of cells, with quotation marks taken as CSV's quoting or as text, whichever fits."""
    csv.field_size_limit(max(csv.field_size_limit(), min(content.size, 2**31 - 1)))

    def unquoted() -> Iterator[Record]:
        return enumerate((line.split(separator) for line in content.lines()), 1)

    def quoted() -> Iterator[Record]:
        try:
            yield from loose_rows(content.lines(), separator, strict=True)
        except csv.Error as error:
            raise InputError(
                f"{content.name}, {error}. Put the cell in quotation marks, and double those "
                "inside it."
            ) from None

    if not any(b'"' in block for block in content.byte_blocks()):
        return unquoted if separator == "\t" else quoted
    stray = _stray_quote(unquoted, options.columns, numbered=separator != "\t")
    if separator == "\t":  # TSV is often written without quoting, so that a quotation mark is text
        try:
            deque(quoted(), maxlen=0)
        except InputError:
            return unquoted
        return unquoted if stray else quoted
    if stray and not options.format:
        deque(quoted(), maxlen=0)  # a quotation mark that never closes has its own message
        raise InputError(
            f"{content.name}, line {stray}: a quotation mark opens a cell that takes in the rows "
            "below. If the mark is part of the text, put the cell in quotation marks and double "
            f"that one. If the cell does span those lines, give {options.flag('csv')}."
        )
    return quoted


def _stray_quote(unquoted: Rows, columns: Columns, numbered: bool) -> int | None:
    """The first line with an unclosed quotation mark, if every line is a whole row regardless.

    Commas are common inside cells, so with `numbered` every row must also start with a number.
    """
    start, header = header_row(unquoted, columns) or (0, next(iter(unquoted()))[1])
    if header[0].startswith('"') and header[0].endswith('"'):  # the writer quotes every cell
        return None
    stray = None
    for line, cells in unquoted():
        if line <= start or is_blank("".join(cells)):
            continue
        if len(cells) != len(header) or len(cells) < 2 or (numbered and not cells[0].isdigit()):
            return None
        if not stray and any(cell[:1] == '"' and cell.count('"') % 2 for cell in cells):
            stray = line
    return stray

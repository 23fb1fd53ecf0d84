"""Rows of cells: splitting CSV and TSV, finding the header, and naming the cells under it."""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from manyref.data.cells import spelled_list
from manyref.data.columns import Columns, assign, normalise
from manyref.data.content import Content, Record
from manyref.data.example import is_blank
from manyref.data.formats.records import ReadOptions, Records
from manyref.runtime.errors import InputError, plural

Rows = Callable[[], Iterable[Record]]  # each call starts again, so that no pass keeps the rows

_SEPARATORS = ",;\t|"
_HEADER_SEARCH = 20  # lines that a title may take above the header
_ENOUGH_NAMES = 2  # known names that make a row the header beyond doubt
_LIST_SEARCH = 200  # rows in which a column of lists is recognised
_SNIFFED = 4096  # characters


def table_records(content: Content, separator: str, options: ReadOptions) -> Records:
    """The rows of a CSV or TSV file."""
    kind = {",": "CSV", "\t": "TSV"}.get(separator, f"CSV with {separator!r}")
    rows = _split(content, separator, options)
    return Records(content.name, kind, table(rows, content.name, options.columns))


def separator_of(content: Content, usual: str, columns: Columns) -> str:
    """The separator of a table whose name suggests `usual`."""
    head = list(islice(content.lines(), _HEADER_SEARCH))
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
        if header := header_row(lambda: loose_rows(lines[:_HEADER_SEARCH], separator), columns):
            if separator == usual == "\t" and len(header[1]) > 1:  # a tab is never punctuation
                return separator, header
            found.append((separator, header))

    def merit(candidate: tuple[str, Record]) -> tuple[int, int]:
        line, cells = candidate[1]
        return min(columns.count_known(cells), _ENOUGH_NAMES), -line

    return max(found, key=merit, default=None)


def loose_rows(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[Record]:
    """Each row's first line and its cells. Unless `strict`, broken quoting just ends the rows."""
    reader = csv.reader(
        (line + "\n" for line in lines),
        delimiter=separator,
        strict=strict,
        skipinitialspace=separator != "\t",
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
    csv.field_size_limit(max(csv.field_size_limit(), min(len(content.data), 2**31 - 1)))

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

    if b'"' not in content.data:
        return unquoted if separator == "\t" else quoted
    stray = _stray_quote(unquoted, options.columns, numbered=separator != "\t")
    if separator == "\t":  # often written without quoting, and then a quotation mark is text
        try:
            deque(quoted(), maxlen=0)
        except InputError:
            return unquoted
        return unquoted if stray else quoted
    if stray and not options.format:
        deque(quoted(), maxlen=0)  # a quotation mark that never closes has its own message
        raise InputError(
            f"{content.name}, line {stray}: a quotation mark opens a cell that takes in the rows "
            f"below. Quote the cell and double the mark, or give {options.flag('csv')} if it is so."
        )
    return quoted


def _stray_quote(unquoted: Rows, columns: Columns, numbered: bool) -> int | None:
    """The first line with an unclosed quotation mark, if every line is a whole row regardless.

    Commas are common inside cells, so with `numbered` every row must also start with a number.
    """
    start, header = header_row(unquoted, columns) or (0, next(iter(unquoted()))[1])
    stray = None
    for line, cells in unquoted():
        if line <= start or is_blank("".join(cells)):
            continue
        if len(cells) != len(header) or len(cells) < 2 or (numbered and not cells[0].isdigit()):
            return None
        if not stray and any(cell[:1] == '"' and cell.count('"') % 2 for cell in cells):
            stray = line
    return stray


def header_row(rows: Rows, columns: Columns) -> Record | None:
    """The first row with the most known names that has nothing but a title above it."""
    best, most_known = None, 0
    above: list[int] = []  # the number of filled cells in each row
    for line, cells in islice(rows(), _HEADER_SEARCH):
        filled = sum(1 for cell in cells if cell.strip())
        known = min(columns.count_known(cells), _ENOUGH_NAMES)
        under_title = not above or not above[-1] or max(above) < max(filled, 2)
        if known == _ENOUGH_NAMES and not most_known:
            under_title = True
        elif known == _ENOUGH_NAMES:
            under_title = under_title or len(above) == 1
        elif known and cells[0].strip().isdigit() and cells[0].strip() not in columns.chosen:
            known = 0  # an id, beside a text that happens to be a name
        if under_title and known > most_known:
            best, most_known = (line, cells), known
        above.append(filled)
    return best


def table(rows: Rows, name: str, columns: Columns) -> Iterable[Record]:
    """Rows as dicts under their header, or as a list of lists of cells when there is none."""
    if (found := header_row(rows, columns)) is None:
        return [(line, cells) for line, cells in rows() if not is_blank("".join(cells))]
    header_line, header = found[0], [cell.strip() for cell in found[1]]
    named = [column for column in header if column]
    if len(set(named)) < len(named):
        raise InputError(f"{name}, line {header_line}: two columns have one name. Rename one.")
    needed = header.index(named[-1]) + 1

    def body() -> Iterator[tuple[int, dict[str, Any]]]:
        empty: list[Record] = []  # with one column, an empty row before the last is an empty cell
        for line, cells in rows():
            if line <= header_line or cells == found[1]:
                continue
            if is_blank("".join(cells)):
                if len(header) == 1:
                    empty.append((line, {header[0]: "".join(cells[:1])}))
                continue
            if len(cells) != len(header) and (
                len(cells) < needed or any(cell.strip() for cell in cells[len(header) :])
            ):
                raise InputError(
                    f"{name}, line {line}: {plural(len(cells), 'cell')} under a header of "
                    f"{len(header)}. Give each row every cell, and quote those that hold the separator."
                )
            if empty:
                yield from empty
                empty.clear()
            row = dict(zip(header, cells, strict=False))
            row.pop("", None)
            yield line, row

    listed = _list_columns([row for _, row in islice(body(), _LIST_SEARCH)], named, columns)
    if not listed:
        return body()
    return ((line, row | {c: _list_or_text(row[c]) for c in listed}) for line, row in body())


def _list_columns(rows: list[dict[str, str]], names: list[str], columns: Columns) -> list[str]:
    """The columns in which most filled cells spell a list of texts or of chat messages."""
    spelled = {}
    for name in names:
        cells = [row[name] for row in rows if row[name].strip()]
        lists = [cell for cell in cells if spelled_list(cell) is not None]
        if 2 * len(lists) > len(cells):
            spelled[name] = "".join(cell.strip()[1:].lstrip()[:1] for cell in lists)
    if not spelled:
        return []
    sure = [
        name
        for name, openings in spelled.items()
        if normalise(name).endswith("s") or normalise(name) in columns.chosen or "{" in openings
    ]
    # Under a singular name, a JSON list can be the one answer of a model that was asked for JSON.
    # Single quotes are Python's, as pandas writes them.
    roles = assign(tuple(names), columns)
    if any(n in spelled and n not in sure and "'" not in spelled[n] for n in roles["outputs"]):
        return sure
    return [name for name in spelled if name in (*sure, *roles["outputs"], *roles["references"])]


def _list_or_text(cell: str) -> Any:
    texts = spelled_list(cell)
    return cell if texts is None else texts

"""Finding the header in rows of cells, and naming the cells under it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from manyref.data.cells import spelled_list
from manyref.data.columns import Columns, assign, normalise
from manyref.data.content import Record
from manyref.data.example import is_blank
from manyref.data.formats.records import ReadOptions, Records
from manyref.data.messages import is_chat
from manyref.runtime.errors import InputError, plural

Rows = Callable[[], Iterable[Record]]  # each call starts again, so that no pass keeps the rows

HEADER_SEARCH = 20  # lines that a title may take above the header
ENOUGH_NAMES = 2  # known names that make a row the header beyond doubt
_LIST_SEARCH = 200  # rows in which a column of lists is recognised


def header_row(rows: Rows, columns: Columns) -> Record | None:
    """The first row with the most known names that has nothing but a title above it."""
    best, most_known = None, 0
    above: list[int] = []  # the number of filled cells in each row
    for line, cells in islice(rows(), HEADER_SEARCH):
        filled = sum(1 for cell in cells if cell.strip())
        known = min(columns.count_known(cells), ENOUGH_NAMES)
        if known < ENOUGH_NAMES and _is_an_id(cells[0] if cells else "", columns):
            known = 0  # this is a row whose text happens to be a column's name
        # A title is narrower than its table, or has an empty row under it.
        under_title = not above or not above[-1] or max(above) < max(filled, 2)
        if known == ENOUGH_NAMES and (not most_known or len(above) == 1):
            under_title = True
        if under_title and known > most_known:
            best, most_known = (line, cells), known
        above.append(filled)
    return best


def _is_an_id(cell: str, columns: Columns) -> bool:
    return cell.strip().isdigit() and cell.strip() not in columns.chosen


def table(rows: Rows, name: str, columns: Columns) -> Iterable[Record]:
    """The rows under the header as dicts, or all the rows as lists of cells if there is no header."""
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
    openings = {}  # by column of lists: the characters that its lists' first items start with
    for name in names:
        cells = [row[name].strip() for row in rows if row[name].strip()]
        lists = [cell for cell in cells if spelled_list(cell) is not None]
        if 2 * len(lists) > len(cells):
            openings[name] = {cell[1:].lstrip()[0] for cell in lists}
    if not openings:
        return []
    sure = [
        name
        for name, first in openings.items()
        if normalise(name).endswith("s") or normalise(name) in columns.chosen or "{" in first
    ]
    # Under a singular name, a JSON list can be the one answer of a model that was asked for JSON.
    # Single quotes show that the list is not JSON, but was written by pandas.
    roles = assign(tuple(names), columns)
    if any(n in openings and n not in sure and "'" not in openings[n] for n in roles["outputs"]):
        return sure
    return [name for name in openings if name in (*sure, *roles["outputs"], *roles["references"])]


def _list_or_text(cell: str) -> Any:
    texts = spelled_list(cell)
    return cell if texts is None else texts


def name_cells(records: Sequence[Record], file: Records, options: ReadOptions) -> list[Record]:
    """Name the cells of rows that have no header. A number in every first cell is the id."""
    role = options.role
    is_json = file.kind.startswith("JSON")

    def has_id(cells: list[Any]) -> bool:
        return len(cells) > 1 and (type(cells[0]) is int if is_json else cells[0].strip().isdigit())

    if any(is_chat(cells) for _, cells in records):
        return list(records)
    if all(has_id(cells) for _, cells in records):
        return [(number, {"id": cells[0], role: cells[1:]}) for number, cells in records]
    numbered = sum(1 for _, cells in records if cells and str(cells[0]).strip().isdigit())
    if not is_json and (role != "references" or numbered > len(records) / 2):
        raise InputError(
            f"{file.name}: no column has a known name; the first row is {records[0][1]!r:.200}. "
            f"Add a header, or name the column with {options.column_flag}."
        )
    return [(number, {role: cells}) for number, cells in records]

"""Rows of cells: splitting CSV and TSV, finding the header, and naming the cells under it."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from manyref.data.cells import spelled_list
from manyref.data.columns import Columns, normalise
from manyref.data.content import Content, Record
from manyref.data.example import is_blank
from manyref.runtime.errors import InputError, plural

Rows = Callable[[], Iterable[Record]]  # each call starts again, so that no pass keeps the rows

_HEADER_SEARCH = 20  # lines that a title may take above the header


def sniff(sample: str) -> str:
    """The separator of some lines."""
    try:
        return csv.Sniffer().sniff(sample, ",;\t|").delimiter
    except csv.Error:  # a single column
        return ","


def header_separator(head: str, columns: Columns, least: int) -> str | None:
    """The separator of the first line that names at least `least` columns, if there is one."""
    lines = re.split(r"\r\n?|\n", head)[:_HEADER_SEARCH]
    for wanted in range(2, least - 1, -1):
        for line in lines:
            cells = [cell.strip(' "') for cell in re.split(r"[,;\t|]", line)]
            if columns.count_known(cells) >= wanted:
                return sniff(line)
    return None


def split_cells(content: Content, separator: str) -> Rows:
    """The rows of a CSV or TSV file."""
    csv.field_size_limit(max(csv.field_size_limit(), min(len(content.data), 2**31 - 1)))

    def quoted() -> Iterator[Record]:
        lines = (line + "\n" for line in content.lines())
        reader = csv.reader(
            lines, delimiter=separator, strict=True, skipinitialspace=separator != "\t"
        )
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{content.name}, line {line}: broken quoting ({error}). Put the cell in quotation "
                "marks, and double those inside it."
            ) from None

    if separator == "\t":
        try:
            deque(quoted(), maxlen=0)
        except InputError:  # written without quoting, so a quotation mark is text
            return lambda: enumerate((line.split("\t") for line in content.lines()), 1)
    return quoted


def header_row(rows: Rows, columns: Columns) -> Record | None:
    """The first row with the most known names in it, if any has one."""
    first = list(islice(rows(), _HEADER_SEARCH))
    known = [min(columns.count_known(cells), 2) for _, cells in first]
    return first[known.index(max(known))] if any(known) else None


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
                empty += [(line, {header[0]: "".join(cells[:1])})] * (len(header) == 1)
                continue
            if len(cells) < needed or any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{name}, line {line}: {plural(len(cells), 'cell')} under a header of "
                    f"{len(header)}. Give each row every cell, and quote those that hold the separator."
                )
            yield from empty
            empty.clear()
            yield line, {c: cell for c, cell in zip(header, cells, strict=False) if c}

    listed = [  # a column holds lists of texts if every filled cell of it spells one
        column
        for column in named
        if (normalise(column).endswith("s") or normalise(column) in columns.chosen)
        and all(spelled_list(row[column]) is not None for _, row in body() if row[column])
    ]
    return (
        (line, row | {column: spelled_list(row[column]) for column in listed if row[column]})
        for line, row in body()
    )

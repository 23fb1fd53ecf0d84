"""Reading Excel workbooks. A workbook's size is checked before it is unpacked."""

import io
import re
import zipfile
from collections.abc import Iterator

import fastexcel
import pyarrow as pa

from manyref.data.cells import ErrorCell
from manyref.data.content import Content, Record
from manyref.data.formats.records import ReadOptions, Records
from manyref.data.formats.tables import Rows, header_row, table
from manyref.runtime.errors import InputError

FAULTS = (fastexcel.FastExcelError, pa.ArrowException)  # what a damaged table of either kind raises
MAX_CELLS = 50_000_000  # of a sheet, from A1 to its last row and column
_BATCH = 256  # rows
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c (?:[^<>]*? )?r="([A-Z]{1,3})(\d{1,9})"[^<>/]*>')
# A formula whose result is an empty text has the type "str", and is left alone.
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def workbook_records(content: Content, options: ReadOptions) -> Records:
    """The rows of a workbook's one table."""
    sheets = _sheets(content)
    tables = [title for title, rows in sheets.items() if header_row(rows, options.columns)]
    if len(tables) > 1:
        raise InputError(
            f"{content.name} has tables on the sheets {tables}. Save each as its own file."
        )
    title = next(iter(tables or sheets), None)
    records = [] if title is None else table(sheets[title], content.name, options.columns)
    return Records(content.name, f"a workbook's sheet {title!r}", records, "row")


def _sheets(content: Content) -> dict[str, Rows]:
    if content.read(2) == b"PK":
        _check_workbook(content)
    book, sheets = fastexcel.read_excel(content.read()), {}
    for title in book.sheet_names:
        loaded = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
        sheet, errors = loaded.to_arrow_with_errors()
        if sheet.num_rows:
            sheets[title] = _cells(sheet, errors.errors if errors else [])
    return sheets


def _cells(sheet: pa.RecordBatch, errors: list[fastexcel.CellError]) -> Rows:
    """The rows of a sheet as texts, with an `ErrorCell` in the place of each error."""
    broken: dict[int, list[int]] = {}  # the columns with errors, by row
    for error in errors:
        broken.setdefault(error.offset_position[0], []).append(error.offset_position[1])

    def rows() -> Iterator[Record]:
        for start in range(0, sheet.num_rows, _BATCH):
            part = (column.to_pylist() for column in sheet.slice(start, _BATCH).columns)
            for at, row in enumerate(zip(*part, strict=True), start):
                cells = [cell or "" for cell in row]
                for column in broken.get(at, ()):
                    cells[column] = cells[column] or ErrorCell("#ERROR")
                yield at + 1, cells

    return rows


def _check_workbook(content: Content) -> None:
    """Refuse a formula with no value, and a sheet whose full grid would take too much memory."""
    book = zipfile.ZipFile(io.BytesIO(content.read()))
    content.check_size(sum(part.file_size for part in book.filelist), content.size)
    for part in (name for name in book.namelist() if re.search(r"worksheets/[^/]*\.xml$", name)):
        letters, height = {b"A"}, 0
        xml = book.read(part)
        if formula := _UNCALCULATED.search(xml):
            raise InputError(
                f"{content.name}: cell {formula[1].decode()} is a formula with no saved value, as "
                "a text that starts with = becomes. Save it from a spreadsheet program, or as CSV."
            )
        for cell in _FILLED_CELL.finditer(xml):
            letters.add(cell[1])
            height = max(height, int(cell[2]))
        last = max(letters, key=lambda name: (len(name), name))
        width = sum((letter - ord("A") + 1) * 26**n for n, letter in enumerate(reversed(last)))
        if width * height > MAX_CELLS:
            raise InputError(
                f"{content.name} has a sheet that reaches {last.decode()}{height}, past the limit "
                f"of {MAX_CELLS:,} cells. Delete any stray cell, or save it as CSV."
            )

"""Files as records: JSON, JSON Lines, CSV, TSV, xlsx, Parquet and plain lines, gzipped or not."""

import csv
import gzip
import io
import json
import re
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from manyref.data.cells import spelled_list
from manyref.data.columns import Columns, normalise
from manyref.data.example import is_blank
from manyref.runtime.errors import InputError, plural
from manyref.runtime.files import StrPath

MAX_BYTES = 2 << 30
MAX_DEPTH = 50
_HEADER_SEARCH = 20  # lines that a title may take above the header
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb18030", "cp932", "cp949"),
)

Record = tuple[int, Any]  # a line or row number, and the object, cells or text there


@dataclass
class Records:
    """A file's content. Each record is a dict, a list of cells with no header, or a line."""

    name: str
    records: Iterable[Record]
    unit: str = "line"
    plain: bool = False


def load(path: StrPath, columns: Columns) -> Records:
    """Open a file, or standard input for "-"."""
    name = "stdin" if str(path) == "-" else str(path)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    data = _read_bytes(path, name)
    if suffix in (".parquet", ".xlsx", ".xls") or data[:4] in (b"PAR1", b"PK\x03\x04"):
        return Records(name, _binary_table(data, name, columns), "row")
    text = _decode(data, name)
    del data
    if suffix in (".json", ".jsonl", ".ndjson") or _looks_like_json(text, suffix):
        return _json(text, name)
    separator = _header_separator(text, columns, least=1 if suffix in (".csv", ".tsv") else 2)
    if separator or suffix in (".csv", ".tsv"):
        separator = separator or ("\t" if suffix == ".tsv" else _sniff(text[:4096]))
        return Records(name, _table(_split_cells(text, separator, name), name, columns))
    return Records(name, list(enumerate(_lines(text), 1)), plain=True)


def read_text(path: StrPath) -> str:
    """A text file, in whichever usual encoding it has."""
    return _decode(_read_bytes(path, str(path)), str(path))


def read_lines(path: StrPath) -> list[str]:
    """The lines of a text file that are not blank."""
    return [line.strip() for line in _lines(read_text(path)) if not is_blank(line)]


def _read_bytes(path: StrPath, name: str) -> bytes:
    try:
        if str(path) != "-":
            _check_size(Path(path).stat().st_size, name)
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as file:
            data = b"".join(_blocks(file, name))
        if data[:2] != b"\x1f\x8b":
            return data
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as packed:
            size = sum(map(len, _blocks(packed, name)))  # first, so that a refusal needs no memory
            packed.seek(0)
            return packed.read(size)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name}: the gzip file is damaged ({error}). Copy it again.") from error
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}. Check the path.") from error


def _blocks(file: Any, name: str) -> Iterator[bytes]:
    size = 0
    while block := file.read(1 << 20):
        _check_size(size := size + len(block), name)
        yield block


def _check_size(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name} holds more than the limit of {MAX_BYTES >> 30} GiB. Split it.")


def _decode(data: bytes, name: str) -> str:
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    try:
        text = data.decode(found["encoding"] or "utf-8")
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not text in a known encoding. Save it as UTF-8.") from error
    return text.replace("\n\ufeff", "\n")  # the marks of files joined by `cat`


def _lines(text: str) -> list[str]:
    if "\n" not in text:
        text = text.replace("\r", "\n")
    elif "\r" in text:  # only a line feed ends a line; a stray carriage return is a space
        text = re.sub(r" ?\r+ ?", " ", re.sub(r"(?m)^\r+|(?<!\r)\r+$", "", text))
    return text.removesuffix("\n").split("\n") if text else []


def _looks_like_json(text: str, suffix: str) -> bool:
    return suffix not in (".csv", ".tsv") and bool(re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', text))


def _json(text: str, name: str) -> Records:
    values = _json_values(text, name)
    first = next(values, None)
    second = next(values, None)
    if first is None or second is not None:
        return Records(name, chain(filter(None, (first, second)), values))
    document = first[1]
    if isinstance(document, dict) and len(document) == 1:
        ((key, inner),) = document.items()
        if normalise(key) in ("data", "rows", "examples", "items", "records", "results"):
            document = inner
    if not isinstance(document, list):
        return Records(name, [first])
    plain = all(isinstance(item, str) for item in document)
    return Records(name, list(enumerate(document, 1)), "item", plain)


def _json_values(text: str, name: str) -> Iterator[Record]:
    """Each top-level value, whether it takes one line or many."""
    decode = json.JSONDecoder(strict=False).raw_decode
    start, line, end = re.compile(r"\S"), 1, 0
    counted = 0
    while found := start.search(text, end):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        try:
            value, end = decode(text, counted)
            if text.count("[", counted, end) + text.count("{", counted, end) > MAX_DEPTH:
                _check_depth(value, MAX_DEPTH)
        except RecursionError:
            raise InputError(
                f"{name}, line {line}: nested deeper than the limit of {MAX_DEPTH} levels."
            ) from None
        except ValueError as error:
            raise InputError(
                f"{name}, line {line}: broken JSON ({error}). Fix or remove that row."
            ) from None
        yield line, value


def _check_depth(value: object, left: int) -> None:
    if isinstance(value, dict | list):
        if not left:
            raise RecursionError
        for item in value.values() if isinstance(value, dict) else value:
            _check_depth(item, left - 1)


def _sniff(sample: str) -> str:
    try:
        return csv.Sniffer().sniff(sample, ",;\t|").delimiter
    except csv.Error:  # a single column
        return ","


def _header_separator(text: str, columns: Columns, least: int) -> str | None:
    """The separator of the first line that names at least `least` columns, if there is one."""
    lines = re.split(r"\r\n?|\n", text[:65536])[:_HEADER_SEARCH]
    for wanted in range(2, least - 1, -1):
        for line in lines:
            cells = [cell.strip(' "') for cell in re.split(r"[,;\t|]", line)]
            if columns.count_known(cells) >= wanted:
                return _sniff(line)
    return None


def _split_cells(text: str, separator: str, name: str) -> list[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    lines = [line + "\n" for line in _lines(text)]
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=separator != "\t")
    rows: list[Record] = []
    line = 1
    try:
        for cells in reader:
            rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        if separator == "\t":  # written without quoting, so a quotation mark is text
            return [(number, line[:-1].split("\t")) for number, line in enumerate(lines, 1)]
        raise InputError(
            f"{name}, line {line}: broken quoting ({error}). Put the cell in quotation marks, "
            "and double those inside it."
        ) from None
    return rows


def _binary_table(data: bytes, name: str, columns: Columns) -> Iterable[Record]:
    import fastexcel
    import polars as pl

    try:
        if data[:4] == b"PAR1":
            return enumerate(pl.read_parquet(data).iter_rows(named=True), 1)
        if data[:2] == b"PK":
            _check_size(sum(f.file_size for f in zipfile.ZipFile(io.BytesIO(data)).filelist), name)
        book = fastexcel.read_excel(data)
        sheets = {}
        for title in book.sheet_names:
            sheet = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string")
            rows = [[cell or "" for cell in row] for row in sheet.to_polars().iter_rows()]
            if rows:
                sheets[title] = list(enumerate(rows, 1))
    except (pl.exceptions.PolarsError, fastexcel.FastExcelError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is damaged or of another format. Export it again.") from error
    tables = [t for t, rows in sheets.items() if _header_row(rows, columns) is not None]
    if len(tables) > 1:
        raise InputError(f"{name} has tables on the sheets {tables}. Save each as its own file.")
    return _table(sheets[(tables or list(sheets))[0]] if sheets else [], name, columns)


def _header_row(rows: Sequence[Record], columns: Columns) -> int | None:
    known = [min(columns.count_known(cells), 2) for _, cells in rows[:_HEADER_SEARCH]]
    return known.index(max(known)) if any(known) else None


def _table(rows: list[Record], name: str, columns: Columns) -> list[Record]:
    """Rows of cells as dicts under their header, or as they are when there is none."""
    at = _header_row(rows, columns)
    filled = [(line, cells) for line, cells in rows if not all(map(is_blank, cells))]
    if at is None:
        return filled
    header_line, header = rows[at][0], [cell.strip() for cell in rows[at][1]]
    named = [column for column in header if column]
    if len(set(named)) < len(named):
        raise InputError(f"{name}, line {header_line}: two columns have one name. Rename one.")
    if len(header) == 1 and filled:  # with one column, an empty row is an empty cell
        filled = [(line, cells or [""]) for line, cells in rows if line <= filled[-1][0]]
    needed = header.index(named[-1]) + 1
    table = []
    for line, cells in filled:
        if line <= header_line or cells == rows[at][1]:
            continue
        if len(cells) < needed or any(cell.strip() for cell in cells[len(header) :]):
            raise InputError(
                f"{name}, line {line}: {plural(len(cells), 'cell')} under a header of "
                f"{len(header)}. Give each row every cell, and quote those that hold the separator."
            )
        table.append((line, {c: cell for c, cell in zip(header, cells, strict=False) if c}))
    for column in named:
        if normalise(column).endswith("s") or normalise(column) in columns.chosen:
            _parse_lists([row for _, row in table if row[column]], column)
    return table


def _parse_lists(rows: list[dict[str, Any]], column: str) -> None:
    """Read a column as lists of texts, if every filled cell of it spells one."""
    lists = []
    for row in rows:
        if (texts := spelled_list(row[column])) is None:
            return
        lists.append(texts)
    for row, texts in zip(rows, lists, strict=True):
        row[column] = texts

"""The format that a file's name asks for, and rows in that format."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from manyref.display.text import inert
from manyref.runtime.errors import InputError
from manyref.runtime.files import write_json, write_jsonl, write_text


def check_rows_name(path: Path | None) -> None:
    """Refuse, before any work, a name that promises a format which is not written."""
    if path and path.name.lower().endswith((".xlsx", ".xls", ".parquet", ".csv.gz", ".tsv.gz")):
        raise InputError(f"cannot write {path}. End its name in .jsonl, .json, .csv or .tsv.")


def check_jsonl_name(path: Path) -> None:
    """Refuse, before any work, a name that promises another format than JSON Lines."""
    if path.name.lower().removesuffix(".gz").endswith((".xlsx", ".parquet", ".csv", ".tsv")):
        raise InputError(f"cannot write {path}. End its name in .jsonl or .jsonl.gz.")


def check_page_name(path: Path | None) -> None:
    """Refuse, before any work, a name that promises another format than a page."""
    if path and path.suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(f"cannot write {path}: this report is a page. End its name in .html.")


def csv_text(rows: Iterable[Iterable[object]], separator: str = ",") -> str:
    """Rows as CSV in which no text can run as a formula."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(map(inert, row) for row in rows)
    return buffer.getvalue()


def write_rows(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write CSV, TSV or JSON by the suffix, and otherwise JSON Lines."""
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        rows = list(rows)
        header = list({key: None for row in rows for key in row})
        cells = ([row.get(key) for key in header] for row in rows)
        write_text(path, csv_text([header, *cells], "," if suffix == ".csv" else "\t"))
    elif suffix == ".json":
        write_json(path, list(rows))
    else:
        write_jsonl(path, rows)

"""Checking the names of files that are to be written, and writing rows in the format that a name asks for."""

import csv
import io
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from manyref.data.shelf import Shelf
from manyref.display.text import inert
from manyref.runtime.errors import InputError
from manyref.runtime.files import atomic, write_json, write_jsonl


def check_rows_name(path: Path | None) -> None:
    """Refuse, before any work, a name that asks for a format which `write_rows` cannot write."""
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
    """Write rows as CSV in which a spreadsheet will run no text as a formula."""
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(map(inert, row) for row in rows)
    return buffer.getvalue()


def write_rows(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write CSV, TSV or JSON by the suffix, and otherwise JSON Lines."""
    suffix = path.suffix.lower()
    if suffix in (".csv", ".tsv"):
        kept = Shelf().keep(rows)  # the header needs every row's keys before any is written
        header = list(dict.fromkeys(chain.from_iterable(kept)))
        separator = "," if suffix == ".csv" else "\t"
        with atomic(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            file.write(csv_text([header], separator))
            for block in kept.blocks():
                file.write(csv_text((map(row.get, header) for row in block), separator))
    elif suffix == ".json":
        write_json(path, list(rows))
    else:
        write_jsonl(path, rows)

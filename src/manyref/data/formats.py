"""Files as records: JSON, JSON Lines, CSV, TSV, xlsx, Parquet and plain lines, gzipped or not."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from manyref.data.columns import Columns, normalise
from manyref.data.content import Content, Record
from manyref.data.json_values import json_values
from manyref.data.tables import header_separator, sniff, split_cells, table
from manyref.runtime.files import StrPath


@dataclass
class Records:
    """A file's content. Each record is a dict, a list of cells with no header, or a line."""

    name: str
    records: Iterable[Record]
    unit: str = "line"
    plain: bool = False


def load(path: StrPath, columns: Columns) -> Records:
    """Open a file, or standard input for "-"."""
    content = Content(path)
    name = content.name
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if suffix in (".parquet", ".xlsx", ".xls") or content.data[:4] in (b"PAR1", b"PK\x03\x04"):
        from manyref.data.binary import binary_records

        return Records(name, binary_records(content, columns), "row")
    head, tabular = next(content.blocks(), "")[:65536], suffix in (".csv", ".tsv")
    looks_like_json = not tabular and re.match(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:', head)
    if suffix in (".json", ".jsonl", ".ndjson") or looks_like_json:
        return _json(content)
    separator = header_separator(head, columns, least=1 if tabular else 2)
    if separator or tabular:
        separator = separator or ("\t" if suffix == ".tsv" else sniff(head[:4096]))
        return Records(name, table(split_cells(content, separator), name, columns))
    return Records(name, list(enumerate(content.lines(), 1)), plain=True)


def _json(content: Content) -> Records:
    name, values = content.name, json_values(content)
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
    content.check_rows(len(document))
    plain = all(isinstance(item, str) for item in document)
    return Records(name, list(enumerate(document, 1)), "item", plain)

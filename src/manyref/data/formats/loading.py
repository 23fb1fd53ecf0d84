"""Choosing a file's type: from `--format`, else from its name, else from the shape of its lines."""

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from manyref.data.content import Content
from manyref.data.formats import delimited, shapes, text
from manyref.data.formats.documents import json_records
from manyref.data.formats.records import Lines, ReadOptions, Records
from manyref.data.layouts import LAYOUTS
from manyref.runtime.errors import InputError, suggest
from manyref.runtime.files import StrPath

_BY_SUFFIX = {name: name for name in ("json", "jsonl", "csv", "tsv", "parquet", "xlsx")}
_BY_SUFFIX |= {"ndjson": "jsonl", "xls": "xlsx", "eval": "inspect"}
_JSON = ("json", "jsonl", "columns")
_TEXT = ("text", "tabs", "blocks", "numbered", "moses", "fairseq")
_LAYOUTS = tuple(dict.fromkeys(layout.name for layout in LAYOUTS))
FORMATS = (*_JSON, "csv", "tsv", "xlsx", "parquet", *_TEXT, *_LAYOUTS)

_OTHER_SPELLINGS = {"txt": "text", "lines": "text", **_BY_SUFFIX}
_SIDES = ("references", "sources")


def parse_formats(given: Sequence[str]) -> dict[str | None, str]:
    """The formats that the user named, under "references", "sources", or None for the main files."""
    formats: dict[str | None, str] = {}
    for typed in given:
        side, _, name = re.sub(r"\s", "", typed.lower()).rpartition("=")
        name = _OTHER_SPELLINGS.get(name, name)
        if side and side not in _SIDES:
            raise InputError(
                f"--format takes NAME, references=NAME or sources=NAME, not {typed!r}."
            )
        if name not in FORMATS:
            raise InputError(
                f"there is no format {name!r}.{suggest(name, FORMATS)} The formats are "
                f"{', '.join(FORMATS)}."
            )
        if formats.setdefault(side or None, name) != name:
            raise InputError(f"--format names two formats for the {side or 'files'}. Give one.")
    return formats


def load(path: StrPath, options: ReadOptions) -> Records | Lines:
    """Open a file, or standard input for "-", and split it into records or lines of text."""
    content = Content(path)
    suffix = Path(content.name.lower().removesuffix(".gz")).suffix[1:]
    format = _BY_SUFFIX.get(suffix) if options.format in (None, *_LAYOUTS) else options.format
    if format in ("parquet", "xlsx", "inspect") or content.read(4) in (b"PAR1", b"PK\x03\x04"):
        from manyref.data.formats.binary import binary_records

        return binary_records(content, options)
    if format in _JSON:
        return json_records(content, options, format)
    if format in ("csv", "tsv"):
        usual = "," if format == "csv" else "\t"
        separator = delimited.separator_of(content, usual, options.columns)
        return delimited.table_records(content, separator, options)
    if format is None:
        sample = list(islice(content.lines(), shapes.SAMPLE))
        if options.format or shapes.is_json(sample):
            return json_records(content, options, "jsonl")
        if found := shapes.table_separator(content.name, sample, options):
            return delimited.table_records(content, found, options)
    lines = Lines(content.name, "text", options.shelf.keep(content.lines()))
    return text.text_records(lines, options)

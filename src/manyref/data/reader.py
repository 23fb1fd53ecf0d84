"""Reading examples from files, with references and sources joined from other files."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from manyref.data.cells import as_outputs
from manyref.data.columns import Columns, normalise
from manyref.data.example import Example
from manyref.data.file import File
from manyref.data.formats.loading import load, parse_formats
from manyref.data.formats.records import Lines, ReadOptions
from manyref.data.formats.text import NUMBERED
from manyref.data.identity import identify, line_up, tell_apart
from manyref.data.joins import is_batch, join
from manyref.data.lines import lines_file
from manyref.data.merging import merged
from manyref.data.rows import file_of
from manyref.data.series import Series
from manyref.data.shelf import Shelf
from manyref.data.sides import Side, pair_sides, read_side
from manyref.data.systems import one_per_source
from manyref.data.table import LazyList, Table
from manyref.runtime.errors import InputError
from manyref.runtime.files import StrPath
from manyref.runtime.memory import garbage_collection_paused
from manyref.runtime.progress import log

Paths = StrPath | Sequence[StrPath]
Names = str | Sequence[str]

_MOST_LISTED = 100_000  # examples. A longer list makes its examples only when one is asked for


@garbage_collection_paused()
def read(
    files: Paths,
    references: Paths | None = None,
    sources: StrPath | None = None,
    k: int | None = None,
    *,
    format: Names | None = None,
    id_column: Names | None = None,
    system_column: Names | None = None,
    source_column: Names | None = None,
    reference_column: Names | None = None,
    output_column: Names | None = None,
) -> list[Example]:
    """Read one or more files into examples, merging rows that belong together.

    `references` and `sources` name separate files, joined on an id, on the source or by position.
    `k` is the number of lines per example in plain text. `format` is a name such as "csv", or
    "references=tabs" for a separate file. docs/input.md describes every format.
    """
    columns = Columns.named(
        id_column, system_column, source_column, reference_column, output_column
    )
    table = read_table(files, references, sources, k, columns, format)
    return list(table) if len(table) <= _MOST_LISTED else LazyList(table)  # type: ignore[return-value]


def read_sources(
    file: StrPath,
    references: Paths | None = None,
    columns: Columns | None = None,
    format: Names | None = None,
) -> list[Example]:
    """Read examples to train on or to decode, one per source. Plain lines are sources."""
    rows = read_table(file, references, columns=columns, format=format, role="source", merge=False)
    return one_per_source(rows)


@garbage_collection_paused()
def read_table(
    files: Paths,
    references: Paths | None = None,
    sources: StrPath | None = None,
    k: int | None = None,
    columns: Columns | None = None,
    format: Names | None = None,
    *,
    role: str = "outputs",
    merge: bool = True,
    quiet: bool = False,
) -> Table:
    """Read and join files as `read` does, and return the examples as a table.

    `role` says what lines of plain text hold. Without `merge`, each row stays an example of its
    own. Unless `quiet`, a line on how each file was read goes to the log.
    """
    paths, formats = _listed(files), parse_formats(_listed(format))
    columns = columns or Columns()
    if not paths:
        raise InputError("no file to read. Name at least one.")
    if k is not None and k < 1:
        raise InputError(f"-k is the number of lines per example, so it cannot be {k}.")
    # `--id-column source` means the source wherever it comes from: a column, a chat or another file.
    by_source = list(map(normalise, columns.id)) == ["source"] and not columns.source
    columns = replace(columns, id=()) if by_source else columns

    shelf = Shelf()
    sides = _read_sides(_listed(references), _listed(sources), columns, formats, shelf)
    own = replace(columns, references=()) if references else columns
    options = ReadOptions(role, own, formats.get(None), shelf=shelf)
    named = zip(paths, system_names(paths), strict=True)
    pair_sides(sides, with_ids=False)
    mains = [_read_main(path, options, system, k, sides) for path, system in named]
    everything = [*mains, *(side.file for side in sides)]
    _check_found(columns, everything)

    tell_apart(mains, by_settings=not columns.system)
    if by_source and all(file.table.source.filled.all() for file in everything):
        _forget_ids(everything)
    if any(map(is_batch, mains)):
        pair_sides(sides, with_ids=True)
    for side in sides:
        join(mains, side)
    if by_source:
        _forget_ids(mains)
    if by_source or sources:  # the joined file may have brought settings and seeds
        tell_apart(mains, by_settings=not columns.system)
    line_up(mains)

    table = Table.stacked([file.table for file in mains])
    table = merged(table) if merge else table
    if len(mains) == 1:
        mains[0].table = table  # so that its description gives the counts after merging
    if not quiet and log.isEnabledFor(logging.INFO):
        for file in everything:
            log.info("read: %s", file.describe())
    return table


def _read_sides(
    references: Sequence[StrPath],
    sources: Sequence[StrPath],
    columns: Columns,
    formats: dict[str | None, str],
    shelf: Shelf,
) -> list[Side]:
    shared = Columns(id=columns.id, source=columns.source)
    own = replace(shared, references=columns.references)
    of_references = ReadOptions("references", own, formats.get("references"), "references", shelf)
    of_sources = ReadOptions("source", shared, formats.get("sources"), "sources", shelf)
    return [
        *(read_side(path, of_references, len(references) == 1) for path in references),
        *(read_side(path, of_sources) for path in sources),
    ]


def _read_main(
    path: StrPath, options: ReadOptions, system: str, k: int | None, sides: Sequence[Side]
) -> File:
    loaded = load(path, options)
    if k is not None and loaded.kind == NUMBERED and not isinstance(loaded, Lines):
        texts = [text for _, row in loaded.records for text in as_outputs(row[options.role])]
        loaded = Lines(loaded.name, NUMBERED, Series.of(texts))
    if isinstance(loaded, Lines):
        return lines_file(loaded, options, system, k, [side.cuts for side in sides])
    if k is not None:
        raise InputError(f"-k groups lines of plain text, but {loaded.name} has rows. Drop -k.")
    file = file_of(loaded, options, system)
    file.drop_margins()
    identify(file, system)
    return file


def _check_found(columns: Columns, files: Sequence[File]) -> None:
    """Refuse a column that the user named for the ids or the sources, if no file has it."""
    tables = [file for file in files if file.fields]
    for role in ("id", "source"):
        used = {normalise(name) for file in tables for name in file.used[role]}
        for name in getattr(columns, role):
            if tables and normalise(name) not in used:
                raise InputError(
                    f"{tables[0].name} has no column {name!r}. It has {tables[0].fields}."
                )


def _forget_ids(files: Sequence[File]) -> None:
    for file in files:
        if not (has_source := file.table.source.filled).all():
            label = file.table[int(has_source.argmin())].label
            raise InputError(f"{label} has no source, which --id-column source needs.")
        file.forget_ids()


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str | os.PathLike) else list(value)


def system_names(paths: Sequence[StrPath]) -> list[str]:
    """Name a system for each file: by its stem, or by as much of its path as tells the files apart."""
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("the same file is named twice. Name each once.")
    whole = [Path("stdin" if str(path) == "-" else path) for path in paths]
    bare = [(p.with_suffix("") if p.suffix.lower() == ".gz" else p) for p in whole]
    bare = [path.with_suffix("") if path.name else path for path in bare]
    for names in ([p.name for p in bare], [p.name for p in whole], [p.as_posix() for p in bare]):
        if len(set(names)) == len(names):
            return names
    return [path.as_posix() for path in whole]

"""Reading examples from files, with references and sources joined from other files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from manyref.data.columns import Columns
from manyref.data.example import Example
from manyref.data.formats import Records, load
from manyref.data.joins import Position, SideFile, filled_length
from manyref.data.rows import examples_of
from manyref.data.systems import merge, one_per_source
from manyref.runtime.errors import InputError, plural
from manyref.runtime.files import StrPath

Paths = StrPath | Sequence[StrPath]
Names = str | Sequence[str]


def read(
    files: Paths,
    references: Paths | None = None,
    sources: StrPath | None = None,
    k: int | None = None,
    *,
    id_column: Names | None = None,
    system_column: Names | None = None,
    source_column: Names | None = None,
    reference_column: Names | None = None,
    output_column: Names | None = None,
) -> list[Example]:
    """Read one or more files into examples, merging rows that belong together.

    `references` and `sources` name separate files, joined by id or by position. `k` is the
    number of lines an example in line-aligned text. docs/input.md describes every format.
    """
    columns = Columns.named(
        id_column, system_column, source_column, reference_column, output_column
    )
    return merge(read_rows(files, references, sources, k, columns))


def read_sources(
    file: StrPath, references: Paths | None = None, columns: Columns | None = None
) -> list[Example]:
    """Read examples to train on or to decode, one a source. Plain lines are sources."""
    rows = read_rows(file, references, columns=columns, role="source")
    return one_per_source(rows)


def read_rows(
    files: Paths,
    references: Paths | None = None,
    sources: StrPath | None = None,
    k: int | None = None,
    columns: Columns | None = None,
    role: str = "outputs",
) -> list[Example]:
    """Read files into one example a row. `role` says what plain lines hold."""
    columns = columns or Columns()
    paths, reference_paths = _listed(files), _listed(references)
    if not paths:
        raise InputError("no file to read. Name at least one.")
    if k is not None and k < 1:
        raise InputError(f"-k is the number of lines an example, so it cannot be {k}.")
    sides = [SideFile(p, "references", columns, len(reference_paths) == 1) for p in reference_paths]
    sides += [SideFile(path, "source", columns, False) for path in _listed(sources)]
    own = replace(columns, **{side.role: () for side in sides})
    expected = max((side.least for side in sides), default=0)

    examples = []
    for path, system in zip(paths, system_names(paths), strict=True):
        file = load(path, own)
        if file.plain:
            examples += _from_lines(file, system, k or 1, expected, role)
        elif k is not None:
            raise InputError(f"-k groups lines of plain text, but {file.name} has rows. Drop -k.")
        else:
            examples += examples_of(file, own, system, role)
    for side in sides:
        examples = side.join(examples)
    return examples


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str | os.PathLike) else list(value)


def system_names(paths: Sequence[StrPath]) -> list[str]:
    """Each file's stem, or as much more of its path as tells the files apart."""
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("the same file is named twice. Name each once.")
    whole = [Path("stdin" if str(path) == "-" else path) for path in paths]
    bare = [(p.with_suffix("") if p.suffix.lower() == ".gz" else p) for p in whole]
    bare = [path.with_suffix("") if path.name else path for path in bare]
    for names in ([p.name for p in bare], [p.name for p in whole], [p.as_posix() for p in bare]):
        if len(set(names)) == len(names):
            return names
    return [path.as_posix() for path in whole]


def _from_lines(file: Records, system: str, k: int, expected: int, role: str) -> list[Example]:
    lines = [line for _, line in file.records]
    # Blank lines at the end are outputs as far as the other files or -k call for them.
    wanted = max(expected, -(-filled_length(lines) // k)) * k
    lines = lines[:wanted]
    if not lines:
        raise InputError(f"{file.name} is empty. Check that it is the right file.")
    if len(lines) % k:
        raise InputError(
            f"{file.name} has {plural(len(lines), 'line')}, which is not a multiple of -k {k}. "
            "Give every example the same number of lines."
        )
    examples = []
    for start in range(0, len(lines), k):
        texts: Any = lines[start] if role == "source" else lines[start : start + k]
        place = f"{file.name}, {file.unit} {start + 1}"
        examples.append(
            Example(id=Position(start // k + 1), system=system, place=place, **{role: texts})
        )
    return examples

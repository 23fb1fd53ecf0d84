"""Records as examples: one per row, before any joining or merging."""

import gc
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from manyref.data import chat
from manyref.data.cells import as_text, as_texts
from manyref.data.columns import Columns, Roles, assign, normalise
from manyref.data.example import Example
from manyref.data.formats import Records
from manyref.runtime.errors import InputError

_NO_COLUMNS: dict[str, Any] = {}  # shared, since a dict a row would outweigh short texts


@contextmanager
def _collection_paused() -> Iterator[None]:
    """Examples hold no cycles, and looking for some would take a quarter of the time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_collection_paused()
def examples_of(file: Records, columns: Columns, system: str, role: str) -> list[Example]:
    """Read every record. The cells of a table without a header fill `role`."""
    examples = []
    layouts: dict[tuple[str, ...], Roles] = {}  # by the names of a row's cells
    shared: dict[str, str] = {}
    records: Iterable[tuple[int, Any]] = file.records
    if isinstance(records, list) and records and all(isinstance(r, list) for _, r in records):
        records = _name_cells(records, file, role)
    for number, row in records:
        place = f"{file.name}, {file.unit} {number}"
        try:
            if type(row) is not dict and not isinstance(row, Mapping):
                raise InputError(f'expected an object like {{"outputs": [...]}}, not {row!r:.40}.')
            row = chat.flatten(row) if chat.is_log(row) else row
            header = tuple(row)
            roles = layouts.get(header) or layouts.setdefault(header, assign(header, columns))
            outputs, references = (_texts(row, roles["outputs"]), _texts(row, roles["references"]))
            source = "\n".join(_texts(row, roles["source"]))
            key, name = _label(row, roles["id"]), _label(row, roles["system"])
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        # Systems repeat the references, and one copy serves all.
        references = tuple(map(shared.setdefault, references, references))
        others = {c: row[c] for c in roles["other"]} if roles["other"] else _NO_COLUMNS
        examples.append(
            Example(
                outputs,
                references,
                source or None,
                key or None,
                sys.intern(name or system),
                others,
                place,
            )
        )
    seen = list({name: None for header in layouts for name in header})
    if not examples:
        raise InputError(f"{file.name} has no rows. Check that it is the right file.")
    if missing := sorted(columns.chosen - {normalise(str(name)) for name in seen}):
        raise InputError(f"{file.name} has no column {missing[0]!r}. It has {seen}.")
    _name_by_model(examples, system)
    return examples


def _texts(row: Mapping[str, Any], names: tuple[str, ...]) -> tuple[str, ...]:
    texts: tuple[str, ...] = ()
    for name in names:
        try:
            texts += as_texts(row[name])
        except InputError as error:
            raise InputError(f"in {name!r}, {error}") from None
    return texts


def _label(row: Mapping[str, Any], names: tuple[str, ...]) -> str:
    """An id or a name. A data frame with a gap turns the id 7 into 7.0."""
    parts = []
    for name in names:
        value = row[name]
        try:
            whole = isinstance(value, float) and value.is_integer()
            parts.append(as_text(int(value) if whole else value).strip())
        except InputError as error:
            raise InputError(f"in {name!r}, {error}") from None
    return unicodedata.normalize("NFC", "/".join(parts))


def _name_cells(
    records: Sequence[tuple[int, list[Any]]], file: Records, role: str
) -> list[tuple[int, dict[str, Any]]]:
    """Name the cells of a table without a header: numeric ids if any, then texts."""
    if all(len(cells) > 1 and str(cells[0]).strip().isdigit() for _, cells in records):
        return [(number, {"id": cells[0], role: cells[1:]}) for number, cells in records]
    numbered = sum(str(cells[0]).strip().isdigit() for _, cells in records if cells)
    if file.unit != "item" and (role != "references" or numbered > len(records) / 2):
        raise InputError(
            f"{file.name}: no column has a known name; the first row is {records[0][1]!r:.200}. "
            f"Add a header, or name the column with --{role.removesuffix('s')}-column."
        )
    return [(number, {role: cells}) for number, cells in records]


def _name_by_model(examples: list[Example], default: str) -> None:
    """Keep apart the models of a file that has no system column but names several."""
    column = next((c for c in examples[0].columns if normalise(str(c)) == "model"), None)
    if column is None or any(example.system != default for example in examples):
        return
    models = [str(example.columns.get(column) or default) for example in examples]
    if len(set(models)) > 1:
        for example, model in zip(examples, models, strict=True):
            example.system = model

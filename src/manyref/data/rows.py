"""Records as examples: one per row, before any joining or merging."""

import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from manyref.data import chat
from manyref.data.cells import as_text, as_texts
from manyref.data.columns import NAMES, Columns, assign, normalise
from manyref.data.example import Example
from manyref.data.formats import Records
from manyref.runtime.errors import InputError

_NO_COLUMNS: dict[str, Any] = {}  # shared, since a dict a row would outweigh short texts


def examples_of(file: Records, columns: Columns, system: str, role: str) -> list[Example]:
    """Read every record. The cells of a table without a header fill `role`."""
    examples = []
    seen: dict[str, None] = {}
    shared: dict[str, str] = {}
    records: Iterable[tuple[int, Any]] = file.records
    if isinstance(records, list) and records and all(isinstance(r, list) for _, r in records):
        records = _name_cells(records, file, role)
    for number, row in records:
        place = f"{file.name}, {file.unit} {number}"
        try:
            if not isinstance(row, Mapping):
                raise InputError(f'expected an object like {{"outputs": [...]}}, not {row!r:.40}.')
            row = chat.flatten(row) if chat.is_log(row) else row
            seen.update(dict.fromkeys(row))
            fields = _fields(row, columns, system)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if "references" in fields:  # systems repeat them, and one copy serves all
            fields["references"] = [shared.setdefault(text, text) for text in fields["references"]]
        examples.append(Example(**fields, place=place))
    if not examples:
        raise InputError(f"{file.name} has no rows. Check that it is the right file.")
    if missing := sorted(columns.chosen - {normalise(str(name)) for name in seen}):
        raise InputError(f"{file.name} has no column {missing[0]!r}. It has {list(seen)}.")
    _name_by_model(examples, system)
    return examples


def _fields(row: Mapping[str, Any], columns: Columns, system: str) -> dict[str, Any]:
    roles = assign(tuple(row), columns)
    fields: dict[str, Any] = {
        "system": system,
        "columns": {c: row[c] for c in roles["other"]} or _NO_COLUMNS,
    }
    for role in NAMES:
        if not (names := roles[role]):
            continue
        try:
            if role in ("outputs", "references"):
                fields[role] = [text for name in names for text in as_texts(row[name])]
            elif role == "source":
                fields[role] = "\n".join(text for name in names for text in as_texts(row[name]))
            elif text := "/".join(_label(row[name]) for name in names):
                fields[role] = sys.intern(text) if role == "system" else text
        except InputError as error:
            raise InputError(f"in {names[0]!r}, {error}") from None
    return fields


def _label(value: Any) -> str:
    """An id or a name. A data frame with a gap turns the id 7 into 7.0."""
    text = as_text(int(value) if isinstance(value, float) and value.is_integer() else value)
    return unicodedata.normalize("NFC", text.strip())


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

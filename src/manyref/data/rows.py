"""Making an example of each record of a file, before any joining or merging."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from manyref.data.cells import as_label, as_outputs
from manyref.data.collecting import Collector, Row
from manyref.data.columns import NAMES, Columns, Header, Roles, assign, normalise
from manyref.data.content import Record
from manyref.data.example import Message, is_blank
from manyref.data.file import File
from manyref.data.formats.records import ReadOptions, Records
from manyref.data.formats.tables import name_cells
from manyref.data.layouts import Layout
from manyref.data.messages import as_messages, is_chat, reply_text, source_of
from manyref.data.unpacking import failure, is_flat, narrowed, unpack
from manyref.runtime.errors import InputError
from manyref.runtime.memory import garbage_collection_paused

_Value = TypeVar("_Value")


@garbage_collection_paused()
def file_of(file: Records, options: ReadOptions, system: str) -> File:
    """Make an example of every record of a file. `system` names the rows that name no system."""
    records: Iterable[Record] = file.records
    if isinstance(records, list) and records and all(isinstance(r, list) for _, r in records):
        records = name_cells(records, file, options)
    reader = _RowReader(options, system)
    for number, row in records:
        try:
            reader.read(row, number)
        except InputError as error:
            raise InputError(f"{file.name}, {file.unit} {number}: {error}") from None
    return reader.finish(file)


class _RowReader:
    """Reads a file's rows one by one, and remembers which columns and layouts they used."""

    def __init__(self, options: ReadOptions, system: str) -> None:
        self._options, self._system = options, system
        self._columns = options.columns
        self._collector = Collector(options.shelf)
        self._layouts: dict[Layout, None] = {}
        self._headers: dict[Header, None] = {}  # of the rows as they are in the file
        self._roles: dict[tuple[Header, Columns], Roles] = {}  # of the flat rows
        self._first_copies: dict[int, Any] = {}

    def read(self, row: Any, number: int) -> None:
        """Add the examples of one row of the file."""
        if type(row) is not dict:
            row = _as_dict(row)
        if not self._headers:
            self._columns = narrowed(self._columns, row)
        self._headers[tuple(row)] = None
        if is_flat(row, self._columns, self._options.format):
            self._add(row, self._columns, None, number)
            return
        flat_rows, columns, layout = unpack(row, self._columns, self._options.format)
        for flat in flat_rows:
            if not (layout and layout.copied_per and self._is_copy(flat, layout)):
                self._add(flat, columns, layout, number)

    def _is_copy(self, row: dict[str, Any], layout: Layout) -> bool:
        """Whether a row repeats an earlier row's outputs, as the harness's rows do for each filter."""
        if self._columns.outputs:  # the user's column may differ from copy to copy
            return False
        example = hash(tuple(str(row.get(path)) for path in (*layout.id, *layout.source, "model")))
        copy = row.get(layout.copied_per or "")
        return bool(self._first_copies.setdefault(example, copy) != copy)

    def _add(
        self, row: dict[str, Any], columns: Columns, layout: Layout | None, number: int
    ) -> None:
        shape = tuple(row), columns
        roles = self._roles.get(shape) or self._roles.setdefault(shape, assign(*shape))
        outputs, references = _texts(row, roles["outputs"]), _texts(row, roles["references"])
        if "error" in row and is_blank("".join(outputs)):
            # In any other row, "error" may be a column of the user's own data.
            is_call = roles["outputs"] or layout or "custom_id" in row or len(row) == 1
            if is_call and self._options.role == "outputs" and (error := failure(row)):
                raise error
        others = {name: row[name] for name in roles["other"]} if roles["other"] else {}
        names, messages = roles["source"], None
        answers: tuple[str, ...] = ()
        if len(names) == 1 and type(row[names[0]]) is str:
            source = row[names[0]]
        elif len(names) == 1 and is_chat(row[names[0]]):
            messages, answers = _prompt(row[names[0]], outputs, layout, others.get("system_prompt"))
            source = source_of(messages)
            if (
                others.get("source") == source
            ):  # manyref itself writes a chat's text beside the chat
                del others["source"]
        else:
            source = "\n".join(filter(None, _texts(row, names))) if names else ""
        if layout is not None:
            self._layouts[layout] = None
            if layout.answers in others:
                answers = _cell(as_outputs, row, layout.answers)
        key = _label(row, roles["id"]) or None
        system = sys.intern(_label(row, roles["system"])) or self._system
        self._collector.add(
            Row(outputs, references, source, key, system, others, number, messages or None, answers)
        )

    def finish(self, file: Records) -> File:
        """Check the file as a whole once every row is read, and return it."""
        assigned = list(self._roles.values())
        used = {role: list(dict.fromkeys(n for r in assigned for n in r[role])) for role in NAMES}
        fields = list(dict.fromkeys(name for header in self._headers for name in header))
        if not assigned:
            raise InputError(f"{file.name} has no rows. Check that it is the right file.")
        found = {normalise(name) for header, _ in self._roles for name in header}
        for role in ("outputs", "references", "system"):
            for name in getattr(self._columns, role):
                if normalise(name) not in found:
                    raise InputError(f"{file.name} has no column {name!r}. It has {fields}.")
        table, answered = self._collector.table(file, self._options.role)
        if answered:
            column = next((one.answers for one in self._layouts if one.answers), None)
            used[answered] = [*used[answered], column or "the last turn"]
        if not any(used.values()) and not self._options.columns.count_known(list(map(str, fields))):
            raise InputError(
                f"{file.name}: no column has a known name; it has {fields}. Name the column with "
                f"{self._options.column_flag}, or give {self._options.flag('text')} to read each "
                "line as it is."
            )
        return File(file.name, file.kind, table, used, list(self._layouts), fields)


def _prompt(
    chat: Any, outputs: Sequence[str], layout: Layout | None, system_prompt: Any
) -> tuple[tuple[Message, ...], tuple[str, ...]]:
    """Split a chat into the prompt's messages and the answer in its last turn.

    There is no answer if the last turn is not the assistant's, or if it only repeats or starts an
    output.
    """
    messages = as_messages(chat)
    answers: tuple[str, ...] = ()
    if messages[-1].role == "assistant":
        answer = reply_text(chat[-1])
        if not outputs or (layout and layout.ends_in_answer):
            messages, answers = messages[:-1], (answer,)
        elif answer in outputs:  # any other last turn is a start for the model to continue
            messages = messages[:-1]
    if system_prompt and all(message.role != "system" for message in messages):
        messages = (*as_messages([{"role": "system", "content": system_prompt}]), *messages)
    return messages, answers


def _as_dict(row: Any) -> dict[str, Any]:
    if is_chat(row):
        return {"messages": row}
    if not isinstance(row, Mapping):
        raise InputError(f'expected an object like {{"outputs": [...]}}, not {row!r:.40}.')
    return dict(row)


def _cell(convert: Callable[[Any], _Value], row: Mapping[str, Any], name: str) -> _Value:
    try:
        return convert(row[name])
    except InputError as error:
        raise InputError(f"in {name!r}, {error}") from None


def _texts(row: Mapping[str, Any], names: tuple[str, ...]) -> tuple[str, ...]:
    texts: tuple[str, ...] = ()
    for name in names:
        cell = row[name]
        texts += (cell,) if type(cell) is str else _cell(as_outputs, row, name)
    return texts


def _label(row: Mapping[str, Any], names: tuple[str, ...]) -> str:
    if not names:
        return ""
    if len(names) == 1:
        return _cell(as_label, row, names[0])
    return "/".join([_cell(as_label, row, name) for name in names])

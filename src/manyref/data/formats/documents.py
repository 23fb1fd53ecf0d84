"""Finding the rows of a JSON file, which come one after another or inside one document."""

from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

from manyref.data.columns import Columns, Roles, assign, normalise
from manyref.data.content import Content
from manyref.data.formats.inspect_logs import is_inspect_log, sample_records
from manyref.data.formats.json_values import json_values, list_items
from manyref.data.formats.records import Lines, ReadOptions, Records
from manyref.data.messages import is_chat, is_message
from manyref.data.series import Series
from manyref.runtime.errors import InputError

# The keys under which a document may hold its rows. COCO has `annotations`.
_HOLDERS = ("data", "rows", "examples", "items", "records", "results", "annotations", "requests")


def json_records(content: Content, options: ReadOptions, format: str) -> Records | Lines:
    """Read a file in the format "json", "jsonl" or "columns"."""
    name, items, values = content.name, list_items(content), json_values(content)
    if format != "columns" and (item := next(items, None)) and not is_message(item[1]):
        return Records(name, "JSON", chain([item], items), "item")
    head = list(islice(values, 2))
    if format == "columns" and (len(head) != 1 or not isinstance(head[0][1], dict)):
        raise InputError(f"{name} is not one object of lists. Drop {options.flag('columns')}.")
    if len(head) != 1:
        return Records(name, "JSON Lines", chain(head, values))
    document, kind = head[0][1], "JSON"
    if isinstance(document, dict):
        if is_inspect_log(document):
            return sample_records(name, document.get("samples") or [])
        if format == "columns" or (format == "json" and _is_columns(name, document, options)):
            document, kind = _transposed(name, document), "JSON with a list per column"
        elif (held := _held_rows(document, options)) is not None:
            document = held
    if not isinstance(document, list):
        return Records(name, "JSON Lines" if format == "jsonl" else kind, head)
    if is_chat(document):
        return Records(name, kind, head)
    content.check_rows(len(document))
    if document and all(isinstance(item, str) for item in document):
        return Lines(name, "a JSON list of texts", Series.of(document), "item")
    return Records(name, kind, list(enumerate(document, 1)), "item")


def _held_rows(document: dict[str, Any], options: ReadOptions) -> list[Any] | None:
    """The rows under a key such as `data`, or under their ids. None if the document is a row."""
    roles = _roles(document, options)
    if roles["outputs"] or roles["references"]:
        return None
    held = [rows for key, rows in document.items() if normalise(key) in _HOLDERS]
    if len(held) == 1 and isinstance(held[0], list):
        beside = [key for key in roles["other"] if normalise(key) not in _HOLDERS]
        if len(document) == 1 or (beside and _all_objects(held[0])):
            return held[0]
    if not document or len(roles["other"]) < len(document):
        return None
    if all(key.isdigit() for key in document) and not _all_objects(document.values()):
        return [{"id": key, options.role: texts} for key, texts in document.items()]
    if _all_objects(document.values()) and all(
        Columns().count_known(list(row)) for row in document.values()
    ):
        return [{"id": key} | row for key, row in document.items()]
    return None


def _roles(document: dict[str, Any], options: ReadOptions) -> Roles:
    """The roles of those keys of an object whose values are not null."""
    return assign(tuple(key for key in document if document[key] is not None), options.columns)


def _all_objects(values: Iterable[Any]) -> bool:
    return all(isinstance(value, dict) for value in values)


def _is_columns(name: str, document: dict[str, Any], options: ReadOptions) -> bool:
    """Whether an object's lists are columns, with an entry per example. A doubtful case is refused."""
    roles = _roles(document, options)
    labels = [document[key] for key in (*roles["id"], *roles["source"])]
    texts = [document[key] for key in (*roles["outputs"], *roles["references"])]
    lists = [cell for cell in (*labels, *texts) if isinstance(cell, list) and not is_chat(cell)]
    if len(lists) < max(2, len(labels + texts)) or set(map(len, lists)) != {len(lists[0])}:
        return False
    if labels or len(lists[0]) < 2:
        return bool(labels)
    raise InputError(
        f"{name} holds lists of {len(lists[0]):,} and no id or source, so it could be "
        f"{len(lists[0]):,} examples or one. Give {options.flag('columns')} for an example per "
        f"entry, or {options.flag('jsonl')} for one example."
    )


def _transposed(name: str, document: dict[str, Any]) -> list[dict[str, Any]]:
    """Make a row per entry of an object's lists. A value that is not a list goes into every row."""
    lists = {key: cell for key, cell in document.items() if isinstance(cell, list)}
    lengths = {key: len(cell) for key, cell in lists.items()}
    if len(set(lengths.values())) != 1:
        raise InputError(f"{name}: expected lists of one length, found {lengths}.")
    entries = zip(*lists.values(), strict=True)
    return [document | dict(zip(lists, entry, strict=True)) for entry in entries]

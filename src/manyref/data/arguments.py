"""Python arguments (lists, arrays, data-frame columns) as examples."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

from manyref.data.cells import as_outputs, as_text
from manyref.data.example import Example
from manyref.data.formats.records import ReadOptions, Records
from manyref.data.identity import identify, line_up, tell_apart
from manyref.data.messages import as_messages, is_chat, source_of
from manyref.data.rows import file_of
from manyref.runtime.errors import InputError


def from_lists(outputs: Any, references: Any = None, sources: Any = None) -> list[Example]:
    """Build one example per entry. An entry is a text or a list of texts.

    A source may also be a list of chat messages, and an output a list that ends in a reply.
    """
    given = {"outputs": outputs, "references": references, "sources": sources}
    lists = {name: _entries(name, value) for name, value in given.items() if value is not None}
    count = len(lists.get("outputs", ()))
    if not count:
        raise InputError("outputs is empty. Give one entry per example.")
    for name, entries in lists.items():
        if len(entries) != count:
            raise InputError(
                f"outputs has {count} entries but {name} has {len(entries)}. Give one entry per "
                f"example: {name}[i] belongs to outputs[i]."
            )
    examples = []
    for n in range(count):
        try:
            texts = as_outputs(lists["outputs"][n])
            answers = () if references is None else as_outputs(lists["references"][n])
            prompt = None if sources is None else _plain(lists["sources"][n])
            messages = as_messages(prompt or ()) if is_chat(prompt) else None
            source = source_of(messages) if messages else as_text(prompt)
        except InputError as error:
            raise InputError(f"example {n}: {error}") from None
        examples.append(Example(texts, answers, source, str(n), messages=messages))
    return examples


def _plain(value: Any) -> Any:
    """A value with lists in place of the arrays that pandas makes of Parquet's lists."""
    if type(value) is str:
        return value
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(map(_plain, value)) if isinstance(value, list) else value


def _entries(name: str, value: Any) -> list[Any]:
    if type(value) is list:
        return value
    if hasattr(value, "columns") and hasattr(value, "to_numpy"):  # a frame: a row per example
        value = value.to_numpy()
    if isinstance(value, str | bytes | Mapping | Set) or not isinstance(value, Iterable):
        raise InputError(
            f"{name} must be a list with one entry per example, not a {type(value).__name__}."
        )
    return list(value.tolist() if hasattr(value, "tolist") else value)


def from_rows(rows: Any) -> list[Example]:
    """Accept examples, dicts shaped like rows of a file, or a pandas or polars frame."""
    if hasattr(rows, "columns"):
        rows = rows.to_dicts() if hasattr(rows, "to_dicts") else _plain(rows.to_dict("records"))
    items = _entries("examples", rows)
    if all(isinstance(item, Example) for item in items):
        return items
    file = file_of(Records("examples", "rows", enumerate(items), "row"), ReadOptions(), "system")
    identify(file, "system")
    tell_apart(file.examples)
    line_up([file])
    return file.examples

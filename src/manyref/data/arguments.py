"""Turning Python arguments, such as lists, arrays and data frames, into examples."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from manyref.data.cells import as_outputs, as_text
from manyref.data.example import Example
from manyref.data.formats.records import ReadOptions, Records
from manyref.data.identity import identify, line_up, tell_apart
from manyref.data.messages import as_messages, is_chat, source_of
from manyref.data.rows import file_of
from manyref.data.series import Series
from manyref.data.sets import Survey, TextSets
from manyref.data.table import LazyList, Table
from manyref.runtime.errors import InputError
from manyref.stats.types import Ints

_FEW = 8  # examples. Up to this many are quicker to make one by one than as a table


def from_lists(outputs: Any, references: Any = None, sources: Any = None) -> list[Example]:
    """Build one example per entry. An entry is a text or a list of texts.

    A source may also be a list of chat messages, and an output a list that ends in a reply.
    """
    return _examples(_lists(outputs, references, sources))


def _examples(lists: dict[str, list[Any]]) -> list[Example]:
    examples = []
    for n in range(len(lists["outputs"])):
        try:
            texts = as_outputs(lists["outputs"][n])
            answers = as_outputs(lists["references"][n]) if "references" in lists else ()
            source, messages = None, None
            if "sources" in lists:
                prompt = _plain(lists["sources"][n])
                messages = as_messages(prompt) if is_chat(prompt) else None
                source = source_of(messages) if messages else as_text(prompt)
        except InputError as error:
            raise InputError(f"example {n}: {error}") from None
        examples.append(Example(texts, answers, source, str(n), messages=messages))
    return examples


def _lists(outputs: Any, references: Any, sources: Any) -> dict[str, list[Any]]:
    """The arguments that are not None, by name, as lists that must have one length."""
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
    return lists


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


def table_from_lists(
    outputs: Any, references: Any = None, sources: Any = None
) -> Sequence[Example]:
    """The examples that `from_lists` builds. Many plain texts become a table, without being copied."""
    lists = _lists(outputs, references, sources)
    count = len(lists["outputs"])
    if count > _FEW:
        one_each = np.arange(count + 1)  # the outputs and the references can share these offsets
        fields: dict[str, Any] = {
            name: _plain_sets(lists[name], one_each) for name in lists.keys() - {"sources"}
        }
        if "sources" in lists:
            sources = lists["sources"]
            is_plain = set(map(type, sources)) <= {str, type(None)}
            fields["source"] = Series.of([text or "" for text in sources]) if is_plain else None
        if all(series is not None for series in fields.values()):
            return Table.with_fields(count, id=Series.of(range(count)).map(str), **fields)
    return _examples(lists)


def _plain_sets(entries: list[Any], one_each: Ints) -> TextSets | None:
    """The entries as sets of texts, or None unless all are texts or all are lists of texts."""
    try:
        if isinstance(entries[0], str):
            return TextSets(Survey.of(Series.of(entries[:])), one_each)
        return TextSets.listed(entries) if set(map(type, entries)) <= {list, tuple} else None
    except TypeError:  # the survey joins the entries, which fails if one is not a text
        return None


def table_from_rows(rows: Any) -> Table:
    """Make a table of examples, of dicts shaped like rows of a file, or of a pandas or polars frame."""
    if isinstance(rows, LazyList):
        rows = rows.table or rows.data
    if isinstance(rows, Table):
        return rows
    if hasattr(rows, "columns"):
        rows = rows.to_dicts() if hasattr(rows, "to_dicts") else _plain(rows.to_dict("records"))
    items = _entries("examples", rows)
    if all(isinstance(item, Example) for item in items):
        return Table.holding(items)
    file = file_of(Records("examples", "rows", enumerate(items), "row"), ReadOptions(), "system")
    identify(file, "system")
    tell_apart([file])
    line_up([file])
    return file.table


def from_rows(rows: Any) -> list[Example]:
    """The examples that `table_from_rows` finds, as a list."""
    return list(table_from_rows(rows))

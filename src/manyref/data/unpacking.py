"""Flattening a nested row by applying the layouts and the user's paths."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from manyref.data.cells import as_label, is_missing, spelled_list
from manyref.data.columns import NAMES, Columns, Header, normalise
from manyref.data.envelopes import WRAPPERS, has_id_of_call, unwrapped
from manyref.data.layouts import LAYOUTS, Layout
from manyref.data.messages import is_chat
from manyref.data.paths import find, is_path
from manyref.runtime.errors import InputError

_LAYOUT_NAMES = {layout.name for layout in LAYOUTS}
_NO_ERROR = ("", "0", "0.0", "false", "none", "null", "nan", "[]", "{}")


def narrowed(columns: Columns, first: Mapping[str, Any]) -> Columns:
    """The user's columns, without an id or source that a file's first row lacks.

    Those two options apply to every file of a run, and another file may have the column.
    """
    fields = set(map(normalise, first))

    def if_present(names: tuple[str, ...]) -> tuple[str, ...]:
        is_present = any(normalise(n) in fields or find(n, first) is not None for n in names)
        return names if is_present else ()

    return replace(columns, id=if_present(columns.id), source=if_present(columns.source))


def is_flat(row: Mapping[str, Any], columns: Columns, format: str | None) -> bool:
    """Whether `unpack` would leave a row as it is. This is much quicker than unpacking."""
    keys = _keys_to_check(tuple(row), columns, format)
    if keys is None:
        return False
    for key in keys:  # noqa: SIM110
        if _first_object(row[key]) is not None:
            return False
    return True


@functools.lru_cache(maxsize=256)
def _keys_to_check(header: Header, columns: Columns, format: str | None) -> list[str] | None:
    """The keys under which an object means that a row needs unpacking. None if it always does."""
    layouts = _candidates(header)
    if _paths(header, columns) or format in _LAYOUT_NAMES or not all(one.mark for one in layouts):
        return None
    return list({layout.keys[-1] for layout in layouts}.union(WRAPPERS).intersection(header))


def _first_object(cell: Any) -> dict[str, Any] | None:
    """The object that a cell holds, alone or at the start of a list."""
    first = cell[0] if type(cell) is list and cell else cell
    return first if isinstance(first, dict) else None


@functools.lru_cache(maxsize=256)
def _candidates(header: Header) -> list[Layout]:
    return [layout for layout in LAYOUTS if all(key in header for key in layout.keys)]


@functools.lru_cache(maxsize=256)
def _paths(header: Header, columns: Columns) -> list[str]:
    """Those of the user's columns that are paths, and not fields of the row."""
    typed = (name for role in NAMES for name in getattr(columns, role))
    return [
        name for name in typed if is_path(name) and normalise(name) not in map(normalise, header)
    ]


def unpack(
    original: Mapping[str, Any], columns: Columns, format: str | None
) -> tuple[Iterable[dict[str, Any]], Columns, Layout | None]:
    """Flatten a row into one row, or into one per turn. `format` may name the only layout to try.

    The result also has the columns that hold each role in the flat rows, and the layout that fits.
    """
    row = unwrapped(original)
    if columns.chosen:
        row |= {name: cell for name, cell in original.items() if normalise(name) in columns.chosen}
    layout = _layout_of(row, format)
    is_log = layout is not None or not row.keys() >= original.keys()
    if is_log and "id" not in columns.chosen and has_id_of_call(row):
        del row["id"]
    for path in _paths(tuple(original), columns) if columns.chosen else ():
        found = find(path, original)
        if path in columns.outputs and found in (None, []):
            raise failure(row) or InputError(
                f"the path {path!r} finds nothing in this row, which has {list(original)}."
            )
        if found is not None:
            row[path] = found
    if layout is None:
        return [row], columns, None
    columns = _apply(layout, row, columns)
    return _turns(row, columns, layout) if layout.by_turn else [row], columns, layout


def failure(row: Mapping[str, Any]) -> InputError | None:
    """The error to raise if a row records a failed request, and otherwise None."""
    error = row.get("error")
    if is_missing(error) or str(error).strip().lower() in _NO_ERROR:
        return None
    return InputError(f"this request failed ({str(error)[:200]}). Run it again or remove the row.")


def _layout_of(row: Mapping[str, Any], format: str | None) -> Layout | None:
    is_named = format in _LAYOUT_NAMES
    for layout in _candidates(tuple(row)):
        if is_named and layout.name != format:
            continue
        if layout.mark is None:
            return layout
        if (first := _first_object(row[layout.keys[-1]])) is not None and layout.mark(first, row):
            return layout
    if is_named:
        raise failure(row) or InputError(
            f"this is not a row of the format {format!r}; it has {list(row)}."
        )
    return None


def _apply(layout: Layout, row: dict[str, Any], columns: Columns) -> Columns:
    """Make a field of what each of a layout's paths finds, and return the columns that name them.

    A role for which the user named a column is left alone.
    """
    if layout.is_useless and not columns.outputs and layout.is_useless(row):
        raise failure(row) or InputError(layout.why_useless)
    found = {}
    for path, role in layout.paths.items():
        if not getattr(columns, role) and (cell := find(path, row)) is not None:
            found[path] = {"content": cell} if layout.is_one_reply and role == "outputs" else cell
    with_layout = _with_layout(columns, layout, tuple(found))
    if layout.spelled:
        found |= {p: _unspelled(cell) for p, cell in found.items() if p not in layout.outputs}
    if layout.system_prompt in row and layout.system_prompt not in columns.chosen:
        found["system_prompt"] = row.pop(layout.system_prompt) or row.get("system_prompt")
    if layout.spread and isinstance(row.get(layout.spread), dict):
        found |= {f"{layout.spread}.{name}": cell for name, cell in row.pop(layout.spread).items()}
    for name in layout.dropped:
        if name in row and name not in columns.chosen:
            del row[name]
    row |= found
    return with_layout


@functools.lru_cache(maxsize=256)
def _with_layout(columns: Columns, layout: Layout, paths: tuple[str, ...]) -> Columns:
    roles = [layout.paths[path] for path in paths]
    return replace(columns, **{role: getattr(layout, role) for role in roles})


def _unspelled(cell: Any) -> Any:
    """Parse a list of references or of chat messages that was logged as text. Other cells stay."""
    text = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
    return (spelled_list(text) if isinstance(text, str) else None) or cell


def _turns(row: dict[str, Any], columns: Columns, layout: Layout) -> Iterator[dict[str, Any]]:
    """Yield a row per turn. A later turn's source has the earlier questions, and its id ends in /N."""

    def listed(role: str) -> dict[str, list[Any]]:
        paths = getattr(layout, role) if getattr(columns, role) == getattr(layout, role) else ()
        return {path: row[path] for path in paths if isinstance(row[path], list)}

    questions, references, choices = listed("source"), listed("references"), listed("outputs")
    lengths = {len(turns) for turns in questions.values()}
    for lists in choices.values():
        lengths |= {len(turns) if isinstance(turns, list) else 0 for turns in lists}
    if not lengths or any(map(is_chat, questions.values())):
        yield row
        return
    if len(lengths) > 1 or 0 in lengths:
        raise InputError(f"expected the same number of turns throughout, found {sorted(lengths)}.")
    for turn in range(lengths.pop()):
        parts: dict[str, Any] = {path: turns[: turn + 1] for path, turns in questions.items()}
        parts |= {path: turns[turn : turn + 1] for path, turns in references.items()}
        parts |= {path: [turns[turn] for turns in lists] for path, lists in choices.items()}
        for name in (columns.id or ("id",))[-1:] if turn else ():
            if name in row:
                parts[name] = f"{as_label(row[name])}/{turn + 1}"
        yield row | parts | {"turn": turn + 1}

"""Applying the layouts and the user's paths, so that a nested row becomes a flat one."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from manyref.data.cells import as_label, is_missing, spelled_list
from manyref.data.columns import NAMES, Columns, normalise
from manyref.data.envelopes import WRAPPERS, names_the_call, unwrapped
from manyref.data.layouts import LAYOUTS, Layout
from manyref.data.messages import is_chat
from manyref.data.paths import find, is_path
from manyref.runtime.errors import InputError

_LAYOUT_ROLES = ("id", "source", "references", "outputs")
_NO_ERROR = ("", "0", "0.0", "false", "none", "null", "nan", "[]", "{}")


class Flat(NamedTuple):
    """A row whose parts are fields of its own, which `columns` names."""

    row: Mapping[str, Any]
    columns: Columns
    layout: Layout | None = None


def narrowed(columns: Columns, first: Mapping[str, Any]) -> Columns:
    """The user's columns without ids and sources that this file lacks: another may have them."""
    fields = {normalise(name) for name in first}

    def present(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(n for n in names if normalise(n) in fields or find(n, first) is not None)

    return replace(
        columns,
        id=columns.id if present(columns.id) else (),
        source=columns.source if present(columns.source) else (),
    )


def nested_keys(
    header: tuple[str, ...], columns: Columns, format: str | None
) -> tuple[str, ...] | None:
    """The keys that make a row worth unpacking if they hold objects. None means that all are."""
    layouts = _candidates(header)
    if _paths(header, columns) or _is_layout(format) or any(not one.mark for one in layouts):
        return None
    keys = (*(layout.keys[-1] for layout in layouts), *(key for key in WRAPPERS if key in header))
    return tuple(dict.fromkeys(keys))


def holds_objects_under(keys: Sequence[str], row: Mapping[str, Any]) -> bool:
    """Whether one of the keys has an object, or a list that starts with one."""
    for key in keys:
        cell = row[key]
        if isinstance(cell[0] if type(cell) is list and cell else cell, dict):
            return True
    return False


@functools.lru_cache(maxsize=256)
def _candidates(header: tuple[str, ...]) -> list[Layout]:
    return [layout for layout in LAYOUTS if all(key in header for key in layout.keys)]


def _is_layout(format: str | None) -> bool:
    return format is not None and any(layout.name == format for layout in LAYOUTS)


def _paths(header: tuple[str, ...], columns: Columns) -> list[str]:
    """The user's columns that are not fields of the row."""
    typed = [name for role in NAMES for name in getattr(columns, role) if is_path(name)]
    fields = {normalise(name) for name in header} if typed else set()
    return [name for name in typed if normalise(name) not in fields]


def unpack(original: Mapping[str, Any], columns: Columns, format: str | None) -> Iterator[Flat]:
    """The flat rows in a row: one, or one per turn. `format` may name the only layout to try."""
    row = unwrapped(original)
    if columns.chosen:
        row |= {n: cell for n, cell in original.items() if normalise(n) in columns.chosen}
    layout = _layout_of(row, format)
    is_log = layout is not None or not row.keys() >= original.keys()
    if is_log and names_the_call(row) and "id" not in columns.chosen:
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
        yield Flat(row, columns)
        return
    columns = _apply(layout, row, columns)
    for turn in _turns(row, columns, layout) if layout.by_turn else [row]:
        yield Flat(turn, columns, layout)


def failure(row: Mapping[str, Any]) -> InputError | None:
    """The error to raise for a row that records a failed request."""
    error = row.get("error")
    if is_missing(error) or str(error).strip().lower() in _NO_ERROR:
        return None
    return InputError(f"this request failed ({str(error)[:200]}). Run it again or remove the row.")


def _layout_of(row: Mapping[str, Any], format: str | None) -> Layout | None:
    is_named = _is_layout(format)
    for layout in _candidates(tuple(row)):
        if is_named and layout.name != format:
            continue
        if not layout.mark or (holds_objects_under(layout.keys[-1:], row) and layout.mark(row)):
            return layout
    if is_named:
        raise failure(row) or InputError(f"this is no {format} row; it has {list(row)}.")
    return None


def _apply(layout: Layout, row: dict[str, Any], columns: Columns) -> Columns:
    """Put what the layout's paths find into the row. The user's columns come first."""
    for is_useless, message in () if columns.outputs else layout.refusals:
        if is_useless(row):
            raise failure(row) or InputError(message)
    found: dict[str, Any] = {}
    taken = []
    for role in _LAYOUT_ROLES:
        paths = getattr(layout, role)
        if paths and not getattr(columns, role):
            cells = [find(path, row) for path in paths]
            if any(cell is not None for cell in cells):
                found.update(zip(paths, cells, strict=True))
                taken.append(role)
    if layout.spelled:
        found |= {
            p: _unspelled(found[p]) for p in (*layout.source, *layout.references) if p in found
        }
    if layout.system_prompt in row and normalise(layout.system_prompt) not in columns.chosen:
        found["system_prompt"] = row.pop(layout.system_prompt) or row.get("system_prompt")
    if layout.spread and isinstance(row.get(layout.spread), dict):
        found |= {f"{layout.spread}.{name}": cell for name, cell in row.pop(layout.spread).items()}
    for name in layout.dropped:
        if normalise(name) not in columns.chosen:
            row.pop(name, None)
    row |= found
    return _with_layout(columns, layout, tuple(taken))


@functools.lru_cache(maxsize=256)
def _with_layout(columns: Columns, layout: Layout, roles: tuple[str, ...]) -> Columns:
    return replace(columns, **{role: getattr(layout, role) for role in roles})


def _unspelled(cell: Any) -> Any:
    """A list of references or of chat messages that was logged as text, as a list."""
    text = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
    return (spelled_list(text) if isinstance(text, str) else None) or cell


def _turns(row: dict[str, Any], columns: Columns, layout: Layout) -> Iterator[dict[str, Any]]:
    """A row per turn. A later turn's source has the earlier questions, and its id ends in /N."""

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

"""Joining references and sources from separate files, by id or by position."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from manyref.data.columns import Columns, normalise
from manyref.data.example import Example, is_blank
from manyref.data.formats import load
from manyref.data.rows import examples_of
from manyref.data.systems import by_system
from manyref.runtime.errors import InputError, plural
from manyref.runtime.files import StrPath


def filled_length(lines: Sequence[str]) -> int:
    """The number of lines up to the last one that is not blank."""
    return next((n for n in range(len(lines), 0, -1) if not is_blank(lines[n - 1])), 0)


class Position(str):
    """The id of a line of plain text: it keeps equal lines apart, but names nothing."""

    __slots__ = ()


def _has_id(example: Example) -> bool:
    return example.id is not None and not isinstance(example.id, Position)


class SideFile:
    """A separate file of references or of sources."""

    def __init__(self, path: StrPath, role: str, columns: Columns, split_tabs: bool) -> None:
        self.role = role
        own = Columns(**{role: getattr(columns, role)})
        file = load(path, replace(own, id=columns.id))
        self.name = file.name
        if file.plain:
            lines = [line for _, line in file.records]
            self.least = filled_length(lines)
            cells: list[Any] = [line.split("\t") if split_tabs else line for line in lines]
            self.rows = [Example(place=file.name, **{role: cell}) for cell in cells]
            return
        file.records = records = list(file.records)
        first = records[0][1] if records else None
        if isinstance(first, dict) and Columns(id=columns.id).chosen & set(map(normalise, first)):
            own = replace(own, id=columns.id)
        self.rows = examples_of(file, own, "", role)
        self.least = len(self.rows)
        if not any(getattr(row, role) for row in self.rows):
            raise InputError(
                f"{file.name} has no {role} column; it has {list(self.rows[0].columns)}. "
                f"Name one with --{role.removesuffix('s')}-column."
            )
        if all(map(_has_id, self.rows)):
            self.rows = self._one_row_an_id()
            self.least = len(self.rows)

    def _one_row_an_id(self) -> list[Example]:
        rows: dict[str | None, Example] = {}
        for row in self.rows:
            first = rows.setdefault(row.id, row)
            if self.role == "source" and first.source != row.source:
                raise InputError(f"{row.label}: {first.place} gives this id another source.")
            if first.references != row.references:
                first.references += row.references
        return list(rows.values())

    def join(self, examples: list[Example]) -> list[Example]:
        """Give each example its row's references or source."""
        if all(map(_has_id, examples)) and all(map(_has_id, self.rows)):
            pairs = self._by_id(examples)
        else:
            pairs = [p for rows in by_system(examples).values() for p in self._by_position(rows)]
        for example, row in pairs:
            if self.role == "references":
                example.references += row.references
            example.source = row.source if self.role == "source" else example.source or row.source
            if _has_id(row):
                example.id = row.id
        return examples

    def _by_id(self, examples: list[Example]) -> list[tuple[Example, Example]]:
        rows = {row.id: row for row in self.rows}
        ids = {example.id for example in examples}
        if ids != rows.keys():
            odd = next((e for e in examples if e.id not in rows), None)
            odd = odd or next(row for row in self.rows if row.id not in ids)
            raise InputError(
                f"{self.name} has {plural(len(rows), 'id')} and the examples have {len(ids):,}; "
                f"{odd.label} is on one side only. Give both the same ids."
            )
        return [(example, rows[example.id]) for example in examples]

    def _by_position(self, examples: list[Example]) -> Iterable[tuple[Example, Example]]:
        keys = [n if e.key is None else e.key for n, e in enumerate(examples)]
        position = {key: n for n, key in enumerate(dict.fromkeys(keys))}
        if self.least <= len(position) <= len(self.rows):
            return [(e, self.rows[position[key]]) for e, key in zip(examples, keys, strict=True)]
        if self.least <= len(examples) <= len(self.rows):
            return zip(examples, self.rows, strict=False)
        raise InputError(
            f"{examples[0].place.rpartition(',')[0]} has {plural(len(position), 'example')} but "
            f"{self.name} has {self.least:,}. Line them up, or use -k for several lines an example."
        )

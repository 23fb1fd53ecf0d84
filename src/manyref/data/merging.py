"""Making one example of several rows, with each column still in step with the outputs."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

from manyref.data.example import Example
from manyref.runtime.errors import InputError

_SPELLED_NUMBERS = re.compile(r"\[[\w\s.,+-]*\]")  # a list, as a table's cell spells it
_LEAST_SOURCES = 2  # that must show a row per reference, so that one coincidence does not decide


def merged(rows: list[Example]) -> Example:
    """One example with the outputs and references of rows that have the same key."""
    sourced = [row for row in rows if row.source is not None]
    for row in sourced:
        if row.source != sourced[0].source:
            raise InputError(
                f"{row.label} has the same system and id as {sourced[0].place or 'an earlier row'}"
                ", but another source. Give different examples different ids."
            )
    # Rows that repeat a list of references add nothing; rows with one each add theirs.
    groups = _by_references(rows)
    references = [text for group in groups for text in group[0].references]
    if sum(1 for group in groups if group[0].references) > 1:
        references = list(dict.fromkeys(references))
    kept = groups[0] if _repeat_their_outputs(groups) else rows
    names = dict.fromkeys(name for row in kept for name in row.columns)
    return replace(
        rows[0],
        outputs=tuple(text for row in kept for text in row.outputs),
        references=tuple(references),
        source=sourced[0].source if sourced else None,
        messages=next((row.messages for row in rows if row.messages), None),
        columns={name: _merged_column(kept, name) for name in names},
    )


def gather_references(examples: list[Example]) -> list[Example]:
    """Make one example per source, if every source's outputs are written again per reference."""
    sources: dict[Hashable, list[Example]] = {}
    for example in examples:
        if example.id is not None or example.source is None:
            return examples
        sources.setdefault((example.system, example.repeat, example.source), []).append(example)
    several = [rows for rows in sources.values() if len(rows) > 1]
    if len({rows[0].source for rows in several}) < _LEAST_SOURCES:
        return examples
    if not all(_repeat_their_outputs(_by_references(rows)) for rows in several):
        return examples
    return [merged(rows) if len(rows) > 1 else rows[0] for rows in sources.values()]


def _by_references(rows: Sequence[Example]) -> list[list[Example]]:
    groups: dict[Hashable, list[Example]] = {}
    for row in rows:
        groups.setdefault(tuple(sorted(row.references)), []).append(row)
    return list(groups.values())


def _repeat_their_outputs(groups: Sequence[Sequence[Example]]) -> bool:
    """Whether each list of references comes with the same outputs, as in a row per reference."""
    if len(groups) < 2 or not all(group[0].references and group[0].outputs for group in groups):
        return False
    return len({tuple(text for row in group for text in row.outputs) for group in groups}) == 1


def _merged_column(rows: Sequence[Example], name: str) -> Any:
    """The rows' common value, or else a list with a value per output."""
    cells: list[Any] = [row.columns.get(name) for row in rows]
    cells = [cell.tolist() if hasattr(cell, "tolist") else cell for cell in cells]
    lists = [_per_output(cell, len(row.outputs)) for cell, row in zip(cells, rows, strict=True)]
    if not any(lists) and all(cell == cells[0] for cell in cells):
        return cells[0]
    if not any(row.outputs for row in rows):
        return cells
    return [
        value
        for row, cell, values in zip(rows, cells, lists, strict=True)
        for value in values or [cell] * len(row.outputs)
    ]


def _per_output(cell: Any, count: int) -> Sequence[Any] | None:
    """A cell's values, if it has one for each of its row's outputs."""
    if isinstance(cell, str) and cell[:1] == "[" and _SPELLED_NUMBERS.fullmatch(cell):
        cell = cell[1:-1].replace(",", " ").split()
    return cell if isinstance(cell, list | tuple) and len(cell) == count else None

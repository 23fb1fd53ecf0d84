"""Grouping examples: merging a system's rows, and lining systems up on what they share."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

from manyref.data.example import Example
from manyref.runtime.errors import InputError


def require(examples: Iterable[Example], need: str, purpose: str) -> None:
    """Refuse an example that lacks outputs, references or a source."""
    for example in (example for example in examples if not getattr(example, need)):
        remedy = {
            "outputs": "Add them, or name their column with --output-column",
            "references": "Add one that is not blank, or give a file of them",
            "source": "Add it, or name its column with --source-column",
        }[need]
        others = f" Its other columns are {list(example.columns)}." if example.columns else ""
        raise InputError(f"{example.label} has no {need}, which {purpose} needs. {remedy}.{others}")


def by_system(examples: Iterable[Example]) -> dict[str, list[Example]]:
    """Each system's examples, in the order first seen."""
    systems: dict[str, list[Example]] = {}
    for example in examples:
        systems.setdefault(example.system, []).append(example)
    return systems


def merge(examples: Iterable[Example]) -> list[Example]:
    """Make one example of the rows that have the same system and key."""
    firsts: dict[tuple[str, str | None], dict[Hashable, int]] = {}
    merged: list[Example] = []
    later: dict[int, list[Example]] = {}
    for example in examples:
        key, at = example.key, len(merged)
        if key is None or (
            at := firsts.setdefault((example.system, example.repeat), {}).setdefault(key, at)
        ) == len(merged):
            merged.append(example)
        else:
            later.setdefault(at, []).append(example)
    for at, rows in later.items():
        merged[at] = _merged([merged[at], *rows])
    return merged


def one_per_source(examples: Iterable[Example], system: str = "system") -> list[Example]:
    """Examples to train on or to decode: without outputs, whatever systems they came from."""
    return merge(replace(example, system=system, outputs=(), repeat=None) for example in examples)


def _merged(rows: list[Example]) -> Example:
    sourced = [row for row in rows if row.source is not None]
    for row in sourced:
        if row.source != sourced[0].source:
            raise InputError(
                f"{row.label} has the same system and id as {sourced[0].place or 'an earlier row'}"
                ", but another source. Give different examples different ids."
            )
    # Rows that repeat a list of references add nothing; rows with one each add theirs.
    lists = {tuple(sorted(row.references)): row.references for row in rows}
    references = [text for texts in lists.values() for text in texts]
    return replace(
        rows[0],
        outputs=tuple(text for row in rows for text in row.outputs),
        references=tuple(dict.fromkeys(references) if sum(map(bool, lists)) > 1 else references),
        source=sourced[0].source if sourced else None,
        messages=next((row.messages for row in rows if row.messages), None),
        columns={name: _merged_column(rows, name) for name in rows[0].columns},
    )


def _merged_column(rows: list[Example], name: str) -> Any:
    """The rows' common value, or else a list of their values."""
    values = [row.columns.get(name) for row in rows]
    if all(
        isinstance(r.columns.get(name), list) and len(r.columns[name]) == len(r.outputs)
        for r in rows
    ):
        return [item for row in rows for item in row.columns[name]]
    return values[0] if all(value == values[0] for value in values) else values

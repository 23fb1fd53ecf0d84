"""Grouping examples: merging a system's rows, and lining systems up on what they share."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from manyref.data import merging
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
    """Make one example of the rows that have the same system, repeat and identity."""
    firsts: dict[tuple[str, str | None], dict[Hashable, int]] = {}
    merged: list[Example] = []
    later: dict[int, list[Example]] = {}
    for example in examples:
        key, at = example.identity, len(merged)
        if key is None or (
            at := firsts.setdefault((example.system, example.repeat), {}).setdefault(key, at)
        ) == len(merged):
            merged.append(example)
        else:
            later.setdefault(at, []).append(example)
    for at, rows in later.items():
        merged[at] = merging.merged([merged[at], *rows])
    return merging.gather_references(merged)


def one_per_source(examples: Iterable[Example], system: str = "system") -> list[Example]:
    """Examples to train on or to decode: without outputs, whatever systems they came from."""
    return merge(replace(example, system=system, outputs=(), repeat=None) for example in examples)

"""Checking that examples have what a job needs, and merging the rows that belong together."""

from collections.abc import Iterable
from dataclasses import replace

from manyref.data.example import Example
from manyref.data.merging import merged
from manyref.data.table import Table
from manyref.runtime.errors import InputError

_REMEDIES = {
    "outputs": "Add them, or name their column with --output-column",
    "references": "Add one that is not blank, or give a file of them",
    "source": "Add it, or name its column with --source-column",
}


def require(examples: Iterable[Example], need: str, purpose: str) -> None:
    """Refuse an example that lacks its "outputs", "references" or "source"."""
    if lacking := next((example for example in examples if not getattr(example, need)), None):
        others = f" Its other columns are {list(lacking.columns)}." if lacking.columns else ""
        raise InputError(
            f"{lacking.label} has no {need}, which {purpose} needs. {_REMEDIES[need]}.{others}"
        )


def merge(examples: Iterable[Example]) -> list[Example]:
    """Make one example of the rows that belong together, as `read` does."""
    return list(merged(Table.holding(examples)))


def one_per_source(examples: Iterable[Example], system: str = "system") -> list[Example]:
    """Merge examples into one per source, without their outputs, to train on or to decode."""
    return merge(replace(example, system=system, outputs=(), repeat=None) for example in examples)

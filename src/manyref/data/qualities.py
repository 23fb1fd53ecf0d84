"""A user's own column of qualities, one for each output."""

from collections.abc import Iterable, Mapping

from manyref.data.cells import as_number
from manyref.data.columns import normalise
from manyref.data.example import Example
from manyref.runtime.errors import InputError


def column_values(example: Example, column: str) -> tuple[float, ...]:
    """A number from 0 to 1 for each output, from a list or from one number for them all."""
    cells = {normalise(str(name)): cell for name, cell in example.columns.items()}
    if normalise(column) not in cells:
        raise InputError(
            f"{example.label} has no column {column!r}. It has {list(example.columns)}."
        )
    cell = cells[normalise(column)]
    if isinstance(cell, str) and cell.strip().startswith("["):  # a list, as a CSV file spells it
        cell = cell.strip("[] ").replace(",", " ").split()
    several = isinstance(cell, Iterable) and not isinstance(cell, str | Mapping)
    try:
        values = tuple(map(as_number, cell if several else [cell] * len(example.outputs)))
        if len(values) != len(example.outputs) or not all(0 <= value <= 1 for value in values):
            raise InputError(f"expected a number from 0 to 1 for each output, found {cell!r:.60}.")
    except InputError as error:
        raise InputError(f"{example.label}: in {column!r}, {error}") from None
    return values

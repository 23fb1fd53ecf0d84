"""A user's own column of numbers, one per output, as a quality."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from manyref.chunks.chunk import Group
from manyref.chunks.pairs import Pairs
from manyref.data.cells import as_number
from manyref.data.columns import normalise
from manyref.data.example import Example
from manyref.quality.base import Quality
from manyref.runtime.errors import InputError
from manyref.stats.types import Floats


@dataclass(kw_only=True, eq=False)
class Column(Quality):
    """Your own number for each output, from the column NAME."""

    cacheable = False
    rates_references = False

    column: str

    @property
    def columns(self) -> set[str]:
        """The name of the column that holds the numbers."""
        return {self.column}

    @property
    def basis(self) -> str:
        """Names the user's column, for the verdict's explanation."""
        return f"your column {self.column!r}."

    def settings(self) -> dict[str, Any]:
        """The column's name."""
        return {"name": self.column}

    def check(self, examples: Sequence[Example]) -> None:
        """Refuse a missing number before any model loads."""
        for example in examples:
            column_values(example, self.column)

    def scores(self, group: Group, pairs: Pairs) -> Floats:
        """The numbers as they were given."""
        return np.array([row.columns[self.column] for row in group.rows])

    def check_unit(self, examples: Sequence[Example]) -> None:
        """Refuse a number outside 0 to 1, since the numbers are used as they are."""
        for example in examples:
            if odd := [v for v in column_values(example, self.column) if not 0 <= v <= 1]:
                raise InputError(
                    f"{example.label}: in {self.column!r}, expected a number from 0 to 1 for each "
                    f"output, found {odd[0]:g}. Scale the column first."
                )


def column_values(example: Example, column: str) -> tuple[float, ...]:
    """A number for each output, from a list or from one number for them all."""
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
        values = tuple(map(_number, cell if several else [cell] * len(example.outputs)))
        if len(values) != len(example.outputs) or any(map(math.isnan, values)):
            raise InputError(f"expected a number for each output, found {cell!r:.60}.")
    except InputError as error:
        raise InputError(f"{example.label}: in {column!r}, {error}") from None
    return values


def _number(cell: Any) -> float:
    """A cell as a number. True and false count as 1 and 0, also where they are spelled out."""
    if type(cell) in (bool, float) and math.isfinite(cell):
        return float(cell)
    truth = {"true": 1.0, "false": 0.0}.get(str(cell).strip().lower())
    return as_number(cell) if truth is None else truth

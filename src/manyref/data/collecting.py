"""Collecting a file's rows into a table, a block at a time."""

from array import array
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from manyref.data.example import Message
from manyref.data.formats.records import Records
from manyref.data.series import BLOCK, Series
from manyref.data.sets import Survey, TextSets
from manyref.data.shelf import Shelf, Writer
from manyref.data.table import Table
from manyref.text.arrays import offsets_of

_SETS = ("outputs", "references", "answers")


class Row(NamedTuple):
    """One row of a file, with its cells sorted into their roles."""

    outputs: tuple[str, ...]
    references: tuple[str, ...]
    source: str
    id: str | None
    system: str
    columns: dict[str, Any]
    number: int  # of the line or row in its file
    messages: tuple[Message, ...] | None
    answers: tuple[str, ...]  # a last turn or a caption, whose role `_role_of` decides


class Collector:
    """Takes rows one by one, and stores each of their fields as a series on a shelf."""

    def __init__(self, shelf: Shelf) -> None:
        self._rows: list[Row] = []  # the rows that are not on the shelf yet
        self._writers: dict[str, Writer[Any]] = {name: Writer(shelf) for name in Row._fields}
        # By field: the leading rows that have one system or leave the field empty, stored as one value.
        self._leading: dict[str, Series[Any]] = {}
        self._count = 0
        self._sizes = {name: array("q") for name in _SETS}
        self._names: dict[str, None] = {}

    def add(self, row: Row) -> None:
        """Add a row to the table."""
        if len(self._rows) == BLOCK:
            self._shelve()
        self._rows.append(row)

    def _shelve(self) -> None:
        for name, cells in zip(Row._fields, zip(*self._rows, strict=True), strict=True):
            if name in _SETS:
                self._sizes[name].extend(map(len, cells))
                self._writers[name].extend(list(chain.from_iterable(cells)))
                continue
            leading = self._leading.setdefault(name, Series.same(cells[0], 0))
            value = leading[0] if leading else cells[0]
            may_extend = len(leading) == self._count and (name == "system" or not value)
            if may_extend and cells.count(value) == len(cells):
                self._leading[name] = Series.same(value, self._count + len(cells))
            else:
                self._writers[name].extend(cells)
            if name == "columns":
                self._names |= dict.fromkeys(chain.from_iterable(cells))
        self._count += len(self._rows)
        self._rows.clear()

    def table(self, file: Records, role: str) -> tuple[Table, str | None]:
        """Return the table, and the role that the rows' answers were given, if any.

        `role` is what the file is read for: "outputs", "references" or "source".
        """
        self._shelve()
        fields: dict[str, Any] = {name: own.series() for name, own in self._writers.items()}
        for name, leading in self._leading.items():
            fields[name] = Series.joined([leading, fields[name]])
        for name, sizes in self._sizes.items():
            fields[name] = TextSets(Survey.of(fields[name]), offsets_of(np.asarray(sizes)))
        answers, numbers = fields.pop("answers"), fields.pop("number")
        if answered := _role_of(answers, fields["outputs"], fields["references"], role):
            rows = np.arange(len(answers))
            rows[answers.sizes > 0] += len(answers)  # these take their texts from the answers
            fields[answered] = TextSets.stacked([fields[answered], answers]).take(rows)
        prefix = f"{file.name}, {file.unit}"
        fields["place"] = numbers.map(lambda number: f"{prefix} {number}")
        return Table.with_fields(self._count, names=tuple(self._names), **fields), answered


def _role_of(answers: TextSets, outputs: TextSets, references: TextSets, role: str) -> str | None:
    """The role of a file's answers: outputs if it has no others, or else references if it has none."""
    rows = np.flatnonzero(answers.sizes)
    if not len(rows):
        return None
    if role == "outputs" and not outputs.sizes[rows].any():
        return "outputs"
    if all(set(own) <= set(given) for own, given in zip(answers, outputs, strict=True)):
        return None  # they are the outputs again, logged with the chat
    return None if references.characters[rows].any() else "references"

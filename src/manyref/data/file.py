"""A file that has been read: its examples, and a description of how they were found."""

import re
from dataclasses import dataclass, field

import numpy as np

from manyref.data.example import Example, is_blank
from manyref.data.keys import NOTHING, count_distinct, numbered
from manyref.data.layouts import Layout
from manyref.data.series import Series
from manyref.data.table import Table
from manyref.runtime.errors import plural

_TOTAL = re.compile(r"\s*(grand )?(totals?|sum|average|mean):?\s*", re.IGNORECASE)
_NAMED = 4  # systems that a description names


@dataclass
class File:
    """A file's examples, one per row.

    `kind` names the type of file for people. `used` has the columns that filled each role, and
    `fields` has every field that a row has. `remarks` says what else was decided, such as how the
    file was joined.
    """

    name: str
    kind: str
    table: Table
    used: dict[str, list[str]] = field(default_factory=dict)
    layouts: list[Layout] = field(default_factory=list)
    fields: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        # For each row, whether a file gave it an id. One that manyref makes up does not count.
        self.has_id = self.table.id.filled

    def forget_ids(self) -> None:
        """Remove the id of every row."""
        self.table.id = Series.same(None, len(self.table))
        self.has_id = self.table.id.filled

    def drop_margins(self) -> None:
        """Leave out a spreadsheet's rows of units and of totals, which would count as blank outputs."""
        if len(self.table) > 1 and _is_units(self.table):
            self.table, self.has_id = self.table.take(range(1, len(self.table))), self.has_id[1:]
            self.remarks.append("the first row left out, as it has no id, source or text")
        if len(self.table) > 1 and _is_totals(self.table[-1]):
            self.table, self.has_id = self.table.take(range(len(self.table) - 1)), self.has_id[:-1]
            self.remarks.append("the row of totals left out")

    def describe(self) -> str:
        """Say in one line how the file was read."""
        titles = {one.title: None for one in self.layouts if one.name not in self.kind.lower()}
        kind = f"{self.kind} ({', '.join(titles)})" if titles else self.kind
        roles = [
            f"{role} from {' + '.join(name.partition(' || ')[0] for name in names)}"
            for role, names in self.used.items()
            if names and names != [role]
        ]
        parts = [self._counts(), ", ".join(roles), *self.remarks]
        return f"{self.name} as {kind}: {'; '.join(filter(None, parts))}"

    def _counts(self) -> str:
        table = self.table
        if not (outputs := len(table.outputs.items)):
            sources = int(np.count_nonzero(table.source.filled))
            counts = [(len(table.references.items), "reference"), (sources, "source")]
            return ", ".join(plural(*count) for count in counts if count[0]) or "no texts"
        systems = table.system.fetch(numbered(table.system.keys).firsts)
        repeats = count_distinct(table.repeat.keys[table.repeat.filled])
        known = table.identities
        known = known[known != NOTHING]
        runs = len(systems) * (repeats or 1)  # each has a row of every unidentified example
        count = count_distinct(known) + (len(table) - len(known)) // runs
        text = f"{plural(count, 'example')}, {plural(outputs, 'output')}"
        if len(systems) > 1:
            names = ", ".join(systems[:_NAMED]) + (", ..." if len(systems) > _NAMED else "")
            text += f", {plural(len(systems), 'system')} ({names})"
        return f"{text}, {plural(repeats, 'repeat')}" if repeats else text


def _has_only_blank_outputs(row: Example) -> bool:
    return bool(row.outputs) and is_blank("".join(row.outputs))


def _is_units(table: Table) -> bool:
    """Whether the first row holds no text, and is the only row with neither an id nor a source."""
    first = table[0]
    if not _has_only_blank_outputs(first) or first.references or first.id or first.source:
        return False
    return bool((table.id.filled | table.source.filled)[1:].all())


def _is_totals(row: Example) -> bool:
    """Whether a row has a word such as "Total" in the place of a label, and no output."""
    labels = [row.id, row.system, row.source, *row.columns.values()]
    if row.references:  # the word may stand under the references, if they are the first column
        is_alone = row.id is None and row.source is None and any(row.columns.values())
        labels = list(row.references) if is_alone else []
    return _has_only_blank_outputs(row) and any(_TOTAL.fullmatch(str(label)) for label in labels)

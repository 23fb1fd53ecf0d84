"""A file that has been read: its examples, and a description of how they were found."""

import re
from dataclasses import dataclass, field

import numpy as np

from manyref.data.example import is_blank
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

    def drop_totals(self) -> None:
        """Leave out a spreadsheet's last row of totals, which would count as a blank output."""
        last = self.table[-1]
        if len(self.table) < 2 or not last.outputs or not is_blank("".join(last.outputs)):
            return
        labels = [last.id, last.system, last.source, *last.columns.values()]
        if last.references:  # the word may stand under the references, if they are the first column
            is_alone = last.id is None and last.source is None and any(last.columns.values())
            labels = list(last.references) if is_alone else []
        if any(_TOTAL.fullmatch(str(label)) for label in labels):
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

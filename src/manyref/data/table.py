"""Many examples as columns, so that a run needs no Python object per example."""

import operator
from collections import UserList
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from manyref.data.cells import label_of
from manyref.data.columns import normalise
from manyref.data.example import MAX_OUTPUTS, MAX_TEXT_LENGTH, Example, Message
from manyref.data.keys import NOTHING, combined, groups
from manyref.data.series import Places, Series, simplified
from manyref.data.sets import Survey, TextSets
from manyref.runtime.memory import garbage_collection_paused
from manyref.stats.types import Hashes, Ints

_SERIES = ("source", "id", "system", "columns", "place", "repeat", "messages")
_FIELDS = ("outputs", "references", *_SERIES)  # in the order that `Example` has them


@dataclass(eq=False, repr=False)
class Table(Series[Example]):
    """Examples held as one series per field of `Example`. Indexing or iterating makes new examples.

    `names` has the names of the other columns that any row has.
    """

    outputs: TextSets
    references: TextSets
    source: Series[str | None]
    id: Series[str | None]
    system: Series[str]
    columns: Series[Mapping[str, Any]]
    place: Series[str]
    repeat: Series[str | None]
    messages: Series[tuple[Message, ...] | None]
    names: tuple[str, ...] = ()

    @classmethod
    def holding(cls, examples: Iterable[Example]) -> "Table":
        """Put examples into a table, unless they are in one already."""
        if isinstance(examples, LazyList):
            examples = examples.table or examples.data
        if isinstance(examples, Table):
            return examples
        rows = list(examples)
        return cls(
            TextSets.listed([row.outputs for row in rows]),
            TextSets.listed([row.references for row in rows]),
            names=tuple({name: None for row in rows for name in row.columns}),
            **{name: Series.of(list(map(operator.attrgetter(name), rows))) for name in _SERIES},
        )

    @classmethod
    def with_fields(cls, count: int, **given: Any) -> "Table":
        """A table of `count` rows, cleaned and checked as examples are.

        A field that is not given has its default in every row. A missing source is given as "".
        """
        default, empty = Example(), TextSets.empty(count)
        fields: dict[str, Any] = {"outputs": empty, "references": empty}
        fields |= {name: Series.same(getattr(default, name), count) for name in _SERIES}
        table = cls(**fields | given)
        too_long = [np.flatnonzero(table.outputs.sizes > MAX_OUTPUTS)]
        for sets in (table.outputs, table.references):
            texts = np.flatnonzero(sets.lengths > MAX_TEXT_LENGTH)
            too_long.append(np.searchsorted(sets.offsets, texts, side="right") - 1)
        if "source" in given:
            sources: Any = Survey.of(given["source"])
            table.source = sources.texts.replaced(sources.lengths == 0, Series.same(None, count))
            too_long.append(np.flatnonzero(sources.lengths > MAX_TEXT_LENGTH))
        if len(rows := np.concatenate(too_long)):
            # Making that example anew raises the error that names the limit.
            replace(table[rows[0]])
        table.references = table.references.without_blanks()
        return table

    @classmethod
    def stacked(cls, parts: Sequence["Table"]) -> "Table":
        """A table of the rows of each part in turn."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            TextSets.stacked([part.outputs for part in parts]),
            TextSets.stacked([part.references for part in parts]),
            names=tuple({name: None for part in parts for name in part.names}),
            **{name: Series.joined([getattr(part, name) for part in parts]) for name in _SERIES},
        )

    def __len__(self) -> int:
        return len(self.outputs)

    def __repr__(self) -> str:
        return f"<{len(self):,} examples>"

    def fetch(self, at: Places) -> list[Example]:
        """Make an example of each row at some positions."""
        fields = {name: getattr(self, name).fetch(at) for name in _FIELDS}
        # Rows may share one dict, so each gets a copy.
        fields["columns"] = map(dict, fields["columns"])
        return list(map(Example.unchecked, *fields.values()))

    def take(self, at: Places) -> "Table":
        """A new table of the rows at some positions, in the order given."""
        at = simplified(at)
        return replace(self, **{name: getattr(self, name).take(at) for name in _FIELDS})

    def by_system(self) -> dict[str, Ints]:
        """The positions of each system's rows, with the systems in the order of their first rows."""
        return {self.system[rows[0]]: rows for rows in groups(self.system.keys)}

    def cells(self, wanted: Iterable[str]) -> dict[str, Series[Any]]:
        """The cells of the wanted columns that some row has, by each column's name as written.

        `wanted` holds normalised names, and so finds a column in any spelling.
        """
        spellings: dict[str, list[str]] = {}
        for name in sorted(self.names, key=str):
            spellings.setdefault(normalise(name), []).append(name)

        def under(names: list[str]) -> Series[Any]:
            if len(names) == 1:
                return self.columns.map(operator.methodcaller("get", names[0]))
            return self.columns.map(lambda row: next((row[n] for n in names if n in row), None))

        return {spellings[name][0]: under(spellings[name]) for name in wanted if name in spellings}

    def labels(self, wanted: Iterable[str]) -> dict[str, Series[str]]:
        """The same columns as `cells` gives, with each cell as a label."""
        return {name: cells.map(label_of) for name, cells in self.cells(wanted).items()}

    @property
    def keys(self) -> Hashes:
        """A key per row that matches it with other systems' rows, (rows,).

        The key comes from the row's id, or else from its source and references. A row that has none
        of the three has the key NOTHING.
        """
        has_id = self.id.filled
        if has_id.all():
            return self.id.keys
        contents = combined(self.source.keys, self.references.keys)
        contents[~self.source.filled & (self.references.sizes == 0)] = NOTHING
        return np.where(has_id, self.id.keys, contents)

    @property
    def identities(self) -> Hashes:
        """A key per row on which one system's rows merge, (rows,).

        It is NOTHING for a row with no id or source. References are not enough, because many
        examples can have the reference "yes".
        """
        is_known = self.id.filled
        if not is_known.all():
            is_known |= self.source.filled
        return np.where(is_known, self.keys, NOTHING) if is_known.any() else self.id.keys


class LazyList(UserList[Example]):
    """A list of examples that stays a table until one of its examples is asked for."""

    def __init__(self, examples: Iterable[Example] = ()) -> None:
        self.table = examples if isinstance(examples, Table) else None
        if self.table is None:
            self.data = list(examples)

    @cached_property
    @garbage_collection_paused()
    def data(self) -> list[Example]:  # type: ignore[override]
        """The examples as objects. Users may change those, so the table is given up."""
        examples, self.table = list(self.table or ()), None
        return examples

    def __len__(self) -> int:
        return len(self.table or self.data)

    def __copy__(self) -> "LazyList":
        return self[:]

"""Reading a side: a separate file of references or sources that is joined to the examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyref.data.file import File
from manyref.data.formats.loading import load
from manyref.data.formats.records import Lines, ReadOptions
from manyref.data.identity import find_ids
from manyref.data.keys import combined, count_distinct, numbered
from manyref.data.lines import Cut, side_cuts
from manyref.data.rows import file_of
from manyref.data.series import Series
from manyref.data.sets import TextSets
from manyref.data.table import Table
from manyref.runtime.errors import InputError
from manyref.runtime.files import StrPath
from manyref.stats.types import Hashes


def source_keys(table: Table) -> Hashes:
    """A key per source that ignores white space, in which two files often differ."""
    return table.source.map(lambda source: " ".join((source or "").split())).keys


@dataclass
class Side:
    """A file to join. `cuts` are the ways to divide it for a join by position, the likeliest first."""

    file: File
    options: ReadOptions
    cuts: list[Cut]

    @property
    def has_ids(self) -> bool:
        """Whether every row has an id."""
        return bool(self.file.table and self.file.table.id.filled.all())

    @property
    def has_sources(self) -> bool:
        """Whether every row, up to any blank lines at the end, has a source."""
        return bool(self.rows and self.rows.source.filled.all())

    @property
    def rows(self) -> Table:
        """The file's rows, without any blank lines at the end."""
        return self.file.table.take(range(max(cut.least for cut in self.cuts)))

    def grouped(self, keys: Hashes) -> Table:
        """Merge the rows that have one key, so that each merged row has all their references."""
        rows, (numbers, firsts) = self.rows, numbered(keys)
        if len(firsts) == len(rows):
            return rows
        first_of, has_source, sources = firsts[numbers], rows.source.filled, source_keys(rows)
        if (differs := has_source & has_source[first_of] & (sources != sources[first_of])).any():
            row = int(differs.argmax())
            raise InputError(
                f"{rows[row].label}: {rows.place[first_of[row]]} gives this id another source."
            )
        result = rows.take(firsts)
        has_several_ids = np.bincount(numbers, rows.id.keys != rows.id.keys[first_of]) > 0
        result.id = result.id.replaced(has_several_ids, Series.same(None, len(result)))
        # Rows that repeat a list of references add nothing.
        new = numbered(combined(numbers, rows.references.keys)).firsts
        result.references = rows.references.take(new).gathered(numbers[new], len(result))
        return result

    def add_groups(self) -> None:
        """Add cuts in which the rows that share an id, or share a source, make one example."""
        ways = {}
        if self.has_ids:
            ways["an id"] = self.rows.id.keys
        if self.has_sources:
            ways["a source"] = self.rows.source.keys
        for name, keys in ways.items():
            if count_distinct(keys) < min(cut.least for cut in self.cuts):
                rows = self.grouped(keys)
                self.cuts.append(Cut(f"the rows of {name} as one example", rows, len(rows)))


def read_side(path: StrPath, options: ReadOptions, alone: bool = True) -> Side:
    """Read a file of references or sources. `alone` says that it is the only file of its role."""
    loaded = load(path, options)
    if isinstance(loaded, Lines):
        cuts = side_cuts(loaded, options, alone)
        return Side(File(loaded.name, loaded.kind, cuts[0].rows), options, cuts)
    file = file_of(loaded, options, "")
    table, role = file.table, options.role
    if role == "references" and not file.used[role] and file.layouts and file.used["outputs"]:
        # Reference answers often come as another model's log.
        file.used[role] = file.used["outputs"]
        table.references = table.outputs.without_blanks()
    if not file.used[role]:
        raise InputError(
            f"{file.name} has no {role} column; it has {file.fields}. "
            f"Name one with {options.column_flag}."
        )
    table.outputs, table.system = TextSets.empty(len(table)), Series.same("", len(table))
    file.used["outputs"], file.used["system"] = [], []
    find_ids(file)
    return Side(file, options, [Cut("", table, len(table))])


def pair_sides(sides: Sequence[Side], with_ids: bool) -> None:
    """Give references that have no id or source the sources on the same lines of the sources' file.

    If the sources have ids, that happens only `with_ids`, and the references take the ids too.
    """
    sources = next((side for side in sides if side.options.role == "source"), None)
    if sources and sources.has_ids and not with_ids:
        sources = None
    for side in sides:
        is_bare = side is not sources and not side.has_ids and not side.has_sources
        if sources and is_bare and side.cuts[0].fits(len(beside := sources.rows)):
            rows = side.file.table = side.file.table.take(range(len(beside)))
            rows.source, rows.id = beside.source, beside.id
            side.cuts[0] = side.cuts[0]._replace(rows=rows, least=len(rows))
        side.add_groups()

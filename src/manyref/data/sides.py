"""A separate file of references or of sources, and the ways in which its rows make examples."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

from manyref.data.example import Example
from manyref.data.file import File
from manyref.data.formats.loading import load
from manyref.data.formats.records import Lines, ReadOptions
from manyref.data.identity import find_ids, has_id
from manyref.data.lines import Cut, side_cuts
from manyref.data.rows import file_of
from manyref.runtime.errors import InputError
from manyref.runtime.files import StrPath

Key = Callable[[Example], Hashable]


def spaced(source: str | None) -> str:
    """A source without regard to white space, in which two files often differ."""
    return " ".join((source or "").split())


@dataclass
class Side:
    """`cuts` are the ways to divide the file for a join by position, the likeliest first."""

    file: File
    options: ReadOptions
    cuts: list[Cut]

    @property
    def has_ids(self) -> bool:
        """Whether every row has an id."""
        return bool(self.file.examples) and all(map(has_id, self.file.examples))

    @property
    def has_sources(self) -> bool:
        """Whether every row, up to any blank lines at the end, has a source."""
        rows = self.rows
        return bool(rows) and all(row.source is not None for row in rows)

    @property
    def rows(self) -> list[Example]:
        """The rows without blank lines at the end."""
        return self.file.examples[: max(cut.least for cut in self.cuts)]

    def grouped(self, key: Key) -> dict[Hashable, Example]:
        """One row per key, with the references of all the rows that have it."""
        groups: dict[Hashable, list[Example]] = {}
        for row in self.rows:
            groups.setdefault(key(row), []).append(row)
        return {at: rows[0] if len(rows) == 1 else self._one(rows) for at, rows in groups.items()}

    def _one(self, rows: list[Example]) -> Example:
        first = rows[0]
        for row in rows:
            if row.source and first.source and spaced(row.source) != spaced(first.source):
                raise InputError(f"{row.label}: {first.place} gives this id another source.")
        # Rows that repeat a list of references add nothing.
        lists = dict.fromkeys(row.references for row in rows)
        key = first.id if all(row.id == first.id for row in rows) else None
        return replace(first, id=key, references=tuple(text for texts in lists for text in texts))

    def add_groups(self) -> None:
        """Offer the rows with one id, and those with one source, as one example each."""
        keys: list[tuple[str, Key]] = []
        if self.has_ids:
            keys.append(("the rows of an id as one example", lambda row: row.id))
        if self.has_sources:
            keys.append(("the rows of a source as one example", lambda row: row.source))
        for how, key in keys:
            if len(set(map(key, self.rows))) < min(cut.least for cut in self.cuts):
                rows = list(self.grouped(key).values())
                self.cuts.append(Cut(how, rows, len(rows)))


def read_side(path: StrPath, options: ReadOptions, alone: bool = True) -> Side:
    """Read a file to join. `alone` is whether it is the only one of its role."""
    loaded = load(path, options)
    if isinstance(loaded, Lines):
        cuts = side_cuts(loaded, options, alone)
        return Side(File(loaded.name, loaded.kind, cuts[0].rows), options, cuts)
    file = file_of(loaded, options, "")
    rows, role = file.examples, options.role
    if role == "references" and not file.used[role] and file.layouts and file.used["outputs"]:
        # Reference answers often come as another model's log.
        file.used[role] = file.used["outputs"]
        rows = [replace(row, references=row.outputs) for row in rows]
    if not file.used[role]:
        raise InputError(
            f"{file.name} has no {role} column; it has {file.fields}. "
            f"Name one with {options.column_flag}."
        )
    for row in rows:
        row.outputs, row.system = (), ""
    file.examples, file.used["outputs"], file.used["system"] = rows, [], []
    find_ids(file)
    return Side(file, options, [Cut("", rows, len(rows))])


def pair_sides(sides: Sequence[Side], with_ids: bool) -> None:
    """Let lines of references take the sources, and perhaps the ids, of the lines beside them."""
    sources = next((side for side in sides if side.options.role == "source"), None)
    if sources and sources.has_ids and not with_ids:
        sources = None
    for side in sides:
        is_bare = side is not sources and not side.has_ids and not side.has_sources
        if sources and is_bare and side.cuts[0].fits(len(sources.rows)):
            rows = side.file.examples = side.file.examples[: len(sources.rows)]
            side.cuts[0] = side.cuts[0]._replace(rows=rows, least=len(rows))
            for row, beside in zip(rows, sources.rows, strict=True):
                row.source, row.id = beside.source, beside.id
        side.add_groups()

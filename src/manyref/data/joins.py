"""Joining references and sources to examples: on an id, else on the source, else by position."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from manyref.data.columns import normalise
from manyref.data.example import Example
from manyref.data.file import File
from manyref.data.identity import ID_COLUMNS, MEDIA_COLUMNS
from manyref.data.keys import (
    NO_MATCH,
    NOTHING,
    combined,
    count_distinct,
    distinct,
    groups,
    have_same_values,
    keys_of,
    matches,
    numbered,
    or_unique,
)
from manyref.data.sets import TextSets
from manyref.data.sides import Side, source_keys
from manyref.data.table import Table
from manyref.display.text import natural_order
from manyref.runtime.errors import InputError, plural
from manyref.stats.types import Bools, Hashes, Ints


class _Link(NamedTuple):
    """Something to join two files on, such as the id. `keys` has an array for each of the files."""

    name: str
    keys: Sequence[Hashes]  # (examples,) and (the side's rows,)
    binding: bool = False  # the files must match on it, or be refused
    exact: bool = (
        False  # it counts only if both files have the same values, and one has each only once
    )


def is_batch(file: File) -> bool:
    """Whether a file holds the results of a batch, which come in any order."""
    return bool(file.layouts) and file.used.get("id") == ["custom_id"]


def join(files: Sequence[File], side: Side) -> None:
    """Give each example of some files its references or its source from a side file."""
    joiner = _Joiner(side)
    for file in files:
        _give(file, joiner.by_link(file) or joiner.by_position(file), side.options.role)
    side.file.remarks += joiner.ways
    for name, (rows, is_unused) in joiner.unused.items():
        if (unused := int(is_unused.sum())) and joiner.is_partial:
            side.file.remarks.append(f"{plural(unused, 'example')} without outputs left out")
        elif unused:
            count = count_distinct(np.concatenate([file.table.identities for file in files]))
            raise _mismatch(side, name, count + unused, count, rows[int(is_unused.argmax())])


def _give(file: File, rows: Table, role: str) -> None:
    """Copy into each example of a file what the matching one of `rows` has."""
    table = file.table
    wants_source = np.full(len(table), True) if role == "source" else ~table.source.filled
    table.source = table.source.replaced(wants_source, rows.source)
    table.messages = table.messages.replaced(wants_source, rows.messages)
    if role == "references":
        table.references = _with_new_texts(table.references, rows.references)
    elif rows.names:
        table.columns = table.columns.map(lambda own, theirs: {**theirs, **own}, rows.columns)
        table.names = tuple(dict.fromkeys(rows.names + table.names))
    wants_id = rows.id.filled & ~file.has_id
    table.id, file.has_id = table.id.replaced(wants_id, rows.id), file.has_id | wants_id


def _with_new_texts(own: TextSets, more: TextSets) -> TextSets:
    """Each of the `own` sets, followed by those texts of the matching set in `more` that it lacks."""
    if not own.items:
        return more
    known, offered = (
        combined(sets.owners, keys_of(sets.items, len(sets.items))) for sets in (own, more)
    )
    more = more.keeping(matches(offered, known) == NO_MATCH)
    return TextSets.stacked([own, more]).gathered(np.tile(np.arange(len(own)), 2), len(own))


def _links(file: File, side: Side) -> Iterator[_Link]:
    """Yield what two files could be joined on, with the most reliable link first."""
    tables = file.table, side.rows
    own, theirs = ([normalise(n) for row in table[:1] for n in row.columns] for table in tables)

    def on_columns(wanted: Sequence[str]) -> list[Hashes]:
        shared = [name for name in wanted if name in own and name in theirs]
        return [_column_keys(table, shared) for table in tables]

    own_ids, their_ids = (set(map(normalise, f.used.get("id", ()))) for f in (file, side.file))
    found = (own_ids | their_ids) & set(ID_COLUMNS)
    shared = [name for name in ID_COLUMNS if name in own and name in theirs]
    if found.intersection(shared):
        yield _Link(" + ".join(shared), on_columns(shared), binding=True)
    if file.has_id.any() and side.rows.id.filled.any():
        for table, has_id in ((file.table, file.has_id), (side.rows, side.rows.id.filled)):
            if not has_id.all():
                label = table[int(has_id.argmin())].label
                raise InputError(f"{label} has no id, though other rows do. Give it one.")
        yield _Link("id", list(map(_id_keys, tables)), binding=not found)
    if side.has_sources and file.table.source.filled.all():
        sources = map(combined, map(source_keys, tables), on_columns(MEDIA_COLUMNS))
        yield _Link("source", list(sources))
    # Any other column may only number each file's rows, so it counts only if the values agree.
    for name in (name for name in own if name in theirs):
        yield _Link(name, on_columns([name]), binding=name in own_ids, exact=name not in own_ids)


def _id_keys(table: Table) -> Hashes:
    """Keys of the ids, without the ".0" that a data frame puts after every id of a column."""
    if all(key and key.endswith(".0") for key in table.id):
        return table.id.map(lambda key: key.removesuffix(".0")).keys
    return table.id.keys


def _column_keys(table: Table, names: Sequence[str]) -> Hashes:
    labels = (column.keys for column in table.labels(names).values())
    return combined(np.zeros(len(table), dtype=np.uint64), *labels)


class _Joiner:
    """Finds the side's row for each example of one file after another."""

    def __init__(self, side: Side) -> None:
        self._side = side
        self.is_partial = any(layout.partial for layout in side.file.layouts)
        self.ways: dict[str, None] = {}  # how the files were joined
        # By link: the side's row for each key, and whether no example has asked for that row yet.
        self.unused: dict[str, tuple[Table, Bools]] = {}
        # The ids that have been joined by position so far, and the position that each was given.
        self._ids, self._places = keys_of([], 0), np.zeros(0, dtype=np.int64)

    def by_link(self, file: File) -> Table | None:
        """The side's row for each example of a file, or None if the two files share no link."""
        for link in _links(file, self._side):
            own, theirs = link.keys
            count = count_distinct(own)
            is_unique = count > 1 and count in (len(own), len(theirs))
            if link.exact and not (is_unique and have_same_values(own, theirs)):
                continue
            places = matches(own, distinct(theirs))
            is_found = places != NO_MATCH
            if not is_found.any() and not link.binding:
                continue
            rows = self._side.grouped(theirs)
            _, is_unused = self.unused.setdefault(link.name, (rows, np.full(len(rows), True)))
            is_unused[places[is_found]] = False
            if not is_found.all():
                may_lack = self.is_partial and self._side.options.role == "references"
                if not may_lack or not is_found.any():
                    odd = file.table[int(is_found.argmin())]
                    raise _mismatch(self._side, link.name, len(rows), count, odd)
                places[~is_found] = len(rows)
                rows = Table.stacked([rows, Table.holding([Example()])])
            rows = rows.take(places)
            _check_sources(file.table, rows, link.name)
            self.ways[f"joined by {link.name}"] = None
            return rows
        return None

    def by_position(self, file: File) -> Table:
        """The side's row for each example of a file, taking each run's examples in the order of the rows."""
        table, side = file.table, self._side
        order = (natural_order(key or "") for key in table.id) if is_batch(file) else ()
        if any(before > after for before, after in pairwise(order)):
            raise InputError(
                f"{file.name} holds a batch's results, which come in any order, and {side.file.name} "
                "has no ids. Give it a custom_id column, or give the requests with -s."
            )
        identities = or_unique(table.identities)
        places = np.empty(len(table), dtype=np.int64)
        for run in groups(combined(table.system.keys, table.repeat.keys)):
            places[run] = self._places_in_order(file, identities[run])
            self._check_order(file, run[file.has_id[run]], places)
        return Table.stacked([cut.rows for cut in side.cuts]).take(places)

    def _places_in_order(self, file: File, identities: Hashes) -> Ints:
        """For each row of one run, its position among the rows of all the side's cuts, laid end to end."""
        cuts, (numbers, firsts) = self._side.cuts, numbered(identities)
        fitting = next((n for n, cut in enumerate(cuts) if cut.fits(len(firsts))), None)
        if fitting is None and cuts[0].fits(len(identities)):
            fitting, numbers = 0, np.arange(len(identities))
        if fitting is None:
            others = "".join(f" ({cut.least:,} with {cut.how})" for cut in cuts[1:])
            raise InputError(
                f"{file.name} has {plural(len(firsts), 'example')} but {self._side.file.name} has "
                f"{cuts[0].least:,}{others}. Line them up, or use -k for several lines per example."
            )
        self.ways[", ".join(filter(None, (cuts[fitting].how, "joined by position")))] = None
        return numbers + sum(len(cut.rows) for cut in cuts[:fitting])

    def _check_order(self, file: File, rows: Ints, places: Ints) -> None:
        """Refuse a run whose ids come in another order than an earlier run's."""
        ids = file.table.id.keys
        rows = rows[numbered(ids[rows]).firsts]
        every_id = np.concatenate([self._ids, ids[rows]])
        every_place = np.concatenate([self._places, places[rows]])
        numbers, firsts = numbered(every_id)
        if (moved := (every_place != every_place[firsts[numbers]])[len(self._ids) :]).any():
            raise InputError(
                f"{file.table[rows[moved.argmax()]].label} stands at another place in a second "
                f"system, so {self._side.file.name} cannot be joined by position. Give it ids."
            )
        self._ids, self._places = every_id[firsts], every_place[firsts]


def _mismatch(side: Side, name: str, theirs: int, own: int, odd: Example) -> InputError:
    noun = "source" if name == "source" else "id"
    return InputError(
        f"{side.file.name} has {plural(theirs, noun)} and the examples have {own:,}; "
        f"{odd.label} is on one side only. Give both files the same {noun}s."
    )


def _check_sources(table: Table, rows: Table, name: str) -> None:
    """Refuse ids that only number each file's rows, and so pair one source with another."""
    own, theirs = table.source.keys, rows.source.keys
    differing = np.flatnonzero((own != NOTHING) & (theirs != NOTHING) & (own != theirs))
    if len(swapped := differing[matches(own[differing], theirs[differing]) != NO_MATCH]):
        raise InputError(
            f"{table[swapped[0]].label} and {rows.place[swapped[0]]} have the same {name} but different "
            "sources. Give both the same ids, or join on the source with --id-column source."
        )

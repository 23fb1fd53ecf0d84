"""Lining systems up on the examples that they share, and finding the examples of each source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from manyref.data.example import Example
from manyref.data.keys import (
    NO_MATCH,
    NOTHING,
    combined,
    count_distinct,
    distinct,
    matches,
    numbered,
    ranks,
)
from manyref.data.merging import merged
from manyref.data.table import Table
from manyref.runtime.errors import InputError, plural
from manyref.stats.types import Hashes, Ints

_TELLING = 30  # characters. Shorter texts, such as "yes" or "42", recur in unrelated examples


@dataclass
class Alignment:
    """Each system's rows for the examples that all the systems share, in the same order."""

    runs: dict[str, list[Table]]  # by system: its examples, for each time that it was run
    keys: dict[str, Hashes]  # by system: all the different examples that it has, shared or not
    notes: list[str] = field(default_factory=list)

    def lacking(self, others: Iterable[str]) -> dict[str, int]:
        """Count the examples that each system lacks and one of `others` has. A count of 0 is left out."""
        if len(self.keys) == 1:
            return {}
        wanted = distinct(np.concatenate([self.keys[other] for other in others]))
        counts = {
            name: int(np.count_nonzero(matches(wanted, keys) == NO_MATCH))
            for name, keys in self.keys.items()
        }
        return {name: count for name, count in counts.items() if count}


def align(examples: Iterable[Example]) -> Alignment:
    """Merge each system's rows, and keep the examples that all systems have."""
    table = merged(Table.holding(examples))
    if not (rows := table.by_system()):
        raise InputError("there are no examples to score.")
    # Examples that nothing tells apart are matched by their order.
    has_key = table.keys != NOTHING
    keys = combined(table.keys, ranks(combined(table.system.keys, table.repeat.keys, table.keys)))
    alignment = Alignment({}, {name: distinct(keys[at]) for name, at in rows.items()})
    counts = {name: len(own) for name, own in alignment.keys.items()}
    first = next(iter(rows))
    shared = alignment.keys[first]
    for name, own in list(alignment.keys.items())[1:]:
        if not has_key[rows[name][0]] and counts[name] != counts[first]:
            raise InputError(
                f"{name} has {counts[name]:,} examples and {first} has {counts[first]:,}, "
                "with no id, source or references to match them by. Add ids."
            )
        shared = shared[matches(shared, own) != NO_MATCH]
        if not len(shared):
            raise InputError(
                f"{name} shares no example with the systems before it. Examples match by id, or "
                "without ids by source and references. Add ids, or score the systems separately."
            )
    if left_out := count_distinct(keys) - len(shared):
        fewest = min(counts, key=counts.__getitem__)
        alignment.notes.append(
            f"The systems are compared on the {plural(len(shared), 'example')} that they share, "
            f"which leaves out {left_out:,}. {fewest} has the fewest, {counts[fewest]:,}."
        )
    for name, at in rows.items():
        places = matches(keys[at], shared)
        is_shared = places != NO_MATCH
        alignment.runs[name] = _runs(table, at[is_shared], places[is_shared], alignment.notes)
    return alignment


def _runs(table: Table, rows: Ints, places: Ints, notes: list[str]) -> list[Table]:
    """Divide one system's rows into as many runs as most of its examples have.

    `places` has the position of each row's example among the shared examples, by which each run is
    sorted.
    """
    counts = np.bincount(places)
    if counts.max() == 1:
        return [table.take(rows[places.argsort(kind="stable")])]
    tally = np.bincount(counts)
    usual = int(np.flatnonzero(tally == tally.max())[-1])
    if odd := len(counts) - tally[usual]:
        notes.append(
            f"{table.system[rows[0]]} was run {plural(usual, 'time')} on most examples, but not on "
            f"{odd:,}. On those, extra runs are left out, and a missing run is replaced by another."
        )
    numbers, firsts = numbered(table.repeat.keys[rows])
    repeats = [repeat or "" for repeat in table.repeat.fetch(rows[firsts])]
    order = sorted(range(len(repeats)), key=lambda n: (len(repeats[n]), repeats[n]))  # 2 before 10
    rows = rows[np.lexsort([np.argsort(order)[numbers], places])]  # by example, then by repeat
    starts = counts.cumsum() - counts
    return [table.take(rows[starts + run % counts]) for run in range(usual)]


def source_numbers(systems: Sequence[Sequence[Example]]) -> Ints:
    """Number the sources of some aligned examples from 0, (examples,).

    Examples of one source are not independent, whatever their ids. If the examples have no source,
    or all have the same one, then equal references show which belong together, or else equal
    outputs from every system do.
    """
    tables = list(map(Table.holding, systems))
    keys = tables[0].source.keys
    for table in tables[1:]:
        if (keys == NOTHING).any():
            keys = np.where(keys == NOTHING, table.source.keys, keys)
    if count_distinct(keys) == 1 and count_distinct(tables[0].references.keys) > 1:
        keys = np.full(len(keys), NOTHING)  # a source such as "Describe the image."
    if (keys == NOTHING).any():
        keys = np.where(keys == NOTHING, _stand_ins(tables), keys)
    return numbered(keys).numbers


def _stand_ins(tables: Sequence[Table]) -> Hashes:
    """Keys that stand in for sources, (examples,). Examples share one if they share long enough texts."""
    references = tables[0].references
    keys, are_short = references.keys, references.characters < _TELLING
    if are_short.any():
        keys = np.where(are_short, combined(keys, *(t.outputs.keys for t in tables)), keys)
    numbers, firsts = numbered(keys)
    recurring = np.flatnonzero(np.bincount(numbers) > 1)
    rows = firsts[recurring]

    def tells(is_short: bool, own: tuple[str, ...], *outputs: tuple[str, ...]) -> bool:
        texts = set(own).union(*outputs) if is_short else set(own)
        return sum(map(len, texts)) >= _TELLING

    outputs = (table.outputs.take(rows) for table in tables)
    is_telling = np.zeros(len(firsts), dtype=np.bool_)
    is_telling[recurring] = list(map(tells, are_short[rows], references.take(rows), *outputs))
    return np.where(is_telling[numbers], keys, np.arange(len(keys), dtype=np.uint64))

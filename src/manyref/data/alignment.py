"""Lining systems up on the examples that they share, and telling examples' sources apart."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

from manyref.data.example import Example
from manyref.data.systems import by_system, merge
from manyref.runtime.errors import InputError, plural

_TELLING = 30  # characters. Shorter texts, such as "yes" or "42", recur in unrelated examples


@dataclass
class Alignment:
    """Systems on their shared examples, in one order."""

    runs: dict[str, list[list[Example]]]  # by system: a list of examples for each repeat of it
    keys: dict[str, set[Hashable]]  # by system: all the examples that it has, shared or not
    notes: list[str] = field(default_factory=list)

    def lacking(self, others: Iterable[str]) -> dict[str, int]:
        """For each system that lacks examples which one of `others` has: how many."""
        wanted = set().union(*(self.keys[other] for other in others))
        counts = {name: len(wanted - keys) for name, keys in self.keys.items()}
        return {name: count for name, count in counts.items() if count}


def align(examples: Iterable[Example]) -> Alignment:
    """Merge each system's rows, and keep the examples that all systems have."""
    keyed = {name: _keyed(rows) for name, rows in by_system(merge(examples)).items()}
    if not keyed:
        raise InputError("there are no examples to score.")
    first = next(iter(keyed))
    shared = list(keyed[first])
    for name, rows in keyed.items():
        if next(iter(rows.values()))[0].key is None and len(rows) != len(keyed[first]):
            raise InputError(
                f"{name} has {len(rows):,} examples and {first} has {len(keyed[first]):,}, "
                "with no id, source or references to match them by. Add ids."
            )
        shared = [key for key in shared if key in rows]
        if not shared:
            raise InputError(
                f"{name} shares no example with the systems before it. Examples match by id, or "
                "without ids by source and references. Add ids, or score the systems separately."
            )
    alignment = Alignment({}, {name: set(rows) for name, rows in keyed.items()})
    if left_out := len(set().union(*alignment.keys.values())) - len(shared):
        fewest = min(keyed, key=lambda name: len(keyed[name]))
        alignment.notes.append(
            f"The systems are compared on the {plural(len(shared), 'example')} that they share, "
            f"which leaves out {left_out:,}. {fewest} has the fewest, {len(keyed[fewest]):,}."
        )
    for name, rows in keyed.items():
        alignment.runs[name] = _runs(name, [rows[key] for key in shared], alignment.notes)
    return alignment


def _keyed(examples: Sequence[Example]) -> dict[Hashable, list[Example]]:
    """One system's repeats of each example. Examples that nothing tells apart go by position."""
    keyed: dict[Hashable, list[Example]] = {}
    seen: dict[Hashable, int] = {}
    for example in examples:
        key = example.key
        earlier = seen.get((example.repeat, key), 0)
        seen[example.repeat, key] = earlier + 1
        keyed.setdefault((key, earlier) if earlier else key, []).append(example)
    return keyed


def _runs(name: str, repeats: list[list[Example]], notes: list[str]) -> list[list[Example]]:
    """Turn each example's repeats into as many runs as most examples have."""
    counts = Counter(map(len, repeats))
    if counts.keys() == {1}:
        return [[own[0] for own in repeats]]
    usual = max(counts, key=lambda count: (counts[count], count))
    if odd := len(repeats) - counts[usual]:
        notes.append(
            f"{name} was run {plural(usual, 'time')} on most examples, but not on {odd:,}. There, "
            "further runs are left out, and a missing one is stood in for by another."
        )
    ordered = [sorted(own, key=_repeat_order) for own in repeats]
    return [[own[run % len(own)] for own in ordered] for run in range(usual)]


def _repeat_order(example: Example) -> tuple[int, str]:
    """Puts seed 2 before seed 10."""
    return len(example.repeat or ""), example.repeat or ""


def source_numbers(systems: Sequence[Sequence[Example]]) -> list[int]:
    """For each aligned example, a number from 0 that it shares with the others of its source.

    Examples of one source are not independent, whatever their ids. Where there is no source, or
    the same one throughout, equal references show it, or else equal outputs from every system.
    """
    first = systems[0]
    sources: list[str | None] = [example.source for example in first]
    for examples in systems[1:]:
        sources = [source or e.source for source, e in zip(sources, examples, strict=True)]
    if len(set(sources)) == 1 and any(e.references != first[0].references for e in first):
        sources = [None] * len(first)  # such as "Describe the image."

    def stand_in(at: int) -> Hashable:
        texts = [tuple(sorted(first[at].references))]
        if sum(map(len, texts[0])) < _TELLING:
            texts += [tuple(sorted(examples[at].outputs)) for examples in systems]
        distinct = {text for own in texts for text in own}
        return tuple(texts) if sum(map(len, distinct)) >= _TELLING else at

    numbers: dict[Hashable, int] = {}
    keys = (source or stand_in(at) for at, source in enumerate(sources))
    return [numbers.setdefault(key, len(numbers)) for key in keys]

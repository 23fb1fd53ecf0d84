"""Choosing, from a file's rows, the sets of outputs that raters will compare."""

import contextlib
import random
from typing import Any, NamedTuple

from manyref.data.alignment import align
from manyref.data.example import Example
from manyref.data.systems import require
from manyref.data.thinking import without_thinking
from manyref.quality.column import column_values
from manyref.runtime.errors import InputError, listed, plural, suggest
from manyref.study.groups import SetGroup, SystemSet

USUAL_LIMIT = 100  # examples


class Choice(NamedTuple):
    """The part of a file that is to be rated."""

    systems: tuple[str, ...] = ()  # all of them, if empty
    limit: int = USUAL_LIMIT  # examples, drawn at random
    outputs: int | None = None  # the most outputs of a set that are shown; None means a common size
    seed: int = 0


def choose_sets(examples: list[Example], choice: Choice, notes: list[str]) -> list[SetGroup]:
    """Make one group per chosen example, with every system's set. What is left out is added to `notes`."""
    known = list(dict.fromkeys(example.system for example in examples))
    for name in choice.systems:
        if name not in known:
            raise InputError(
                f"there is no system {name!r}.{suggest(name, known)} The file has {listed(known)}."
            )
    wanted = set(choice.systems or known)
    if len(wanted) < 2:
        raise InputError(
            f"a comparison needs two systems or more, and there is only {listed(wanted)}. Give a "
            "file for each, or name their column with --system-column."
        )
    answers, thinking = without_thinking(e for e in examples if e.system in wanted)
    require(answers, "outputs", "a study")
    alignment = align(answers)
    notes += alignment.notes
    if thinking:
        notes.append("Raters see each answer without the reasoning (<think>) before it.")
    if any(len(runs) > 1 for runs in alignment.runs.values()):
        notes.append("Where a system was run several times, raters see its first run.")

    rows = list(enumerate(zip(*(runs[0] for runs in alignment.runs.values()), strict=True), 1))
    alike = [(number, row) for number, row in rows if len({e.source for e in row} - {None}) <= 1]
    if not alike:
        raise InputError(
            "the systems were given different sources, and raters can be shown only one. Name a "
            "column that they share with --source-column."
        )
    if differing := len(rows) - len(alike):
        notes.append(f"Left out: {plural(differing, 'example')} where the systems' sources differ.")
    if len(alike) > choice.limit:
        notes.append(
            f"{choice.limit:,} of the {len(alike):,} examples are drawn at random. --limit sets how many."
        )
        # With a full shuffle, a larger limit keeps the examples that a smaller one drew.
        drawn = random.Random(choice.seed).sample(range(len(alike)), len(alike))[: choice.limit]
        alike = [alike[n] for n in sorted(drawn)]
    if choice.outputs is None and any(
        len(e.outputs) > _common_size(r) for _, r in alike for e in r
    ):
        notes.append(
            "Raters could prefer a set for its size, so larger sets are cut to the size of the "
            "smaller ones. --outputs N shows up to N outputs of each instead."
        )
    groups: dict[str, SetGroup] = {}
    for number, row in alike:
        name = row[0].id or str(number)
        while name in groups:  # an id may recur, or be another example's number
            name += "+"
        groups[name] = _group(name, row, choice.outputs or _common_size(row))
    return list(groups.values())


def _common_size(row: tuple[Example, ...]) -> int:
    """Return the size of an example's smallest set. A lone output, as from greedy decoding, does not count."""
    return min((len(example.outputs) for example in row if len(example.outputs) > 1), default=1)


def _group(name: str, row: tuple[Example, ...], most: int) -> SetGroup:
    source = next((example.source for example in row if example.source), None)
    references = next((example.references for example in row if example.references), ())
    sets = [SystemSet(e.system, list(e.outputs[:most]), _numbers(e, most)) for e in row]
    # A system prompt that only some systems had would give them away.
    messages = row[0].messages if len({example.messages for example in row}) == 1 else None
    return SetGroup(name, name, source, list(references), sets, messages)


def _numbers(example: Example, most: int) -> dict[str, Any]:
    """Return the columns that a `column:` metric could read, with one number for the set or one per output."""
    numbers = {}
    for name in example.columns:
        with contextlib.suppress(InputError):
            values = column_values(example, name)[:most]
            numbers[name] = values[0] if len(set(values)) == 1 else list(values)
    return numbers

"""Telling apart the runs in a file. Models and settings name systems, and seeds name repeats."""

import functools
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np

from manyref.data.cells import as_number, is_missing
from manyref.data.columns import normalise
from manyref.data.example import Message
from manyref.data.file import File
from manyref.data.keys import (
    NOTHING,
    combined,
    count_distinct,
    determines,
    groups,
    key_of,
    numbered,
    ranks,
)
from manyref.data.series import Series
from manyref.data.table import Table
from manyref.runtime.errors import InputError
from manyref.stats.types import Hashes, Ints

_MODEL_COLUMNS = ("model", "model_id", "model_name", "generator")
SETTINGS = (
    *_MODEL_COLUMNS,
    *("checkpoint", "strategy", "decoding", "do_sample", "temperature", "temp", "top_p", "top_k"),
    *("min_p", "typical_p", "num_beams", "beam_size", "num_beam_groups", "diversity_penalty"),
    *("repetition_penalty", "frequency_penalty", "presence_penalty", "length_penalty"),
    *("max_tokens", "max_new_tokens", "max_completion_tokens", "max_output_tokens"),
    *("reasoning_effort", "filter"),
)
REPEAT_COLUMNS = ("repeat", "seed", "random_seed", "run", "run_id", "trial", "replicate")

_UNSET = "default"
_LONGEST_VALUE = 40  # characters of a setting that go into a name


def name_by_model(table: Table, default: str) -> None:
    """Name the systems of a file that has no system column by its models, if it has several."""
    for labels in table.labels(_MODEL_COLUMNS).values():
        models = labels.map(lambda label: label or default)
        if (table.system.keys == key_of(default)).all() and count_distinct(models.keys) > 1:
            numbers, firsts = numbered(models.keys)
            table.system = Series.of(models.fetch(firsts)).take(numbers)


def unify_spellings(file: File) -> None:
    """Make one system of names that differ only in letter case or spacing, as typed names do.

    If two such names answer the same example, they could be two systems, so the file is refused.
    """
    table = file.table
    systems = table.by_system()
    usual: dict[str, str] = {}  # the commonest spelling of each name
    for name in sorted(systems, key=lambda name: -len(systems[name])):
        other = usual.setdefault(" ".join(name.casefold().split()), name)
        if other == name:
            continue
        if np.isin(table.keys[systems[name]], table.keys[systems[other]]).any():
            raise InputError(
                f"{table.place[systems[name][0]]}: {name!r} could be the system {other!r} or "
                "another one. Spell them alike, or give them names that differ in more than case."
            )
        table.system = table.system.replaced(
            table.system.keys == key_of(name), Series.same(other, len(table))
        )
        file.remarks.append(f"the system {name!r} read as {other!r}")


def name_by_settings(table: Table, prompts: Series[str] | None) -> None:
    """Split a system that answers one example under two values of a setting.

    A setting that only changes from example to example, as a temperature per category does, is
    part of one run. `prompts` has each row's system message, which is one more setting.
    """
    if count_distinct(combined(table.system.keys, _subjects(table))) == len(table):
        return  # no system answers any example twice
    for setting, cells in table.cells(SETTINGS).items():
        values, subjects = cells.map(_spelled), _subjects(table)
        systems = groups(table.system.keys)
        varied = [rows for rows in systems if not determines(subjects[rows], values.keys[rows])]
        _split(table, varied, normalise(setting), values)
    if prompts is not None:
        subjects, ids = _subjects(table), table.id.keys
        systems = groups(table.system.keys)
        varied = [at for at in systems if _is_a_setting(prompts.keys[at], subjects[at], ids[at])]
        _split(table, varied, "system_prompt", prompts.map(lambda prompt: prompt or _UNSET))


def system_prompts(table: Table) -> Series[str] | None:
    """Each row's system message, or "" where it has none. The result is None if no row can have one."""

    def prompt(messages: tuple[Message, ...] | None, columns: Mapping[str, Any]) -> str:
        texts = [message.content for message in messages or () if message.role == "system"]
        column = columns.get("system_prompt")
        return "\n".join(texts) or (column if isinstance(column, str) else "")

    if "system_prompt" in table.names or any(table.messages):
        return table.messages.map(prompt, table.columns)
    return None


def _subjects(table: Table) -> Hashes:
    """A key per row for what was asked. The source comes first, since an id may name only the call."""
    has_source = table.source.filled
    return np.where(has_source, table.source.keys, NOTHING if has_source.all() else table.keys)


def _is_a_setting(prompts: Hashes, subjects: Hashes, ids: Hashes) -> bool:
    """Whether one system's rows answer an example under two system messages. All keys are (rows,).

    A system message that goes with only one subject is part of that example, as a passage is.
    """
    if determines(subjects, prompts):
        return False
    pairs = numbered(combined(prompts, subjects)).firsts
    are_shared = np.bincount(numbered(prompts[pairs]).numbers).min() > 1
    return bool(are_shared) or not determines(ids[ids != NOTHING], prompts[ids != NOTHING])


def _split(table: Table, systems: list[Ints], setting: str, values: Series[str]) -> None:
    """Split some systems, each given by its rows, into one system per value of a setting."""
    if not systems:
        return
    numbers, firsts = numbered(table.system.keys)
    names = table.system.fetch(firsts)
    for rows in systems:
        system, own = names[numbers[rows[0]]], numbered(values.keys[rows])
        labels = values.fetch(rows[own.firsts])
        if any(len(label) > _LONGEST_VALUE or "\n" in label for label in labels):
            labels = [str(number + 1) for number in range(len(labels))]
        numbers[rows] = len(names) + own.numbers
        names += [f"{system}/{setting}={label}" for label in labels]
    table.system = Series.of(names).take(numbers)


def _spelled(cell: Any) -> str:
    """A setting's value as text, the same for 1, 1.0 and "1,0". A list is no setting of a whole run."""
    if is_missing(cell) or isinstance(cell, list):
        return _UNSET
    return str(cell).lower() if isinstance(cell, bool) else _in_one_spelling(str(cell))


@functools.lru_cache(maxsize=1024)
def _in_one_spelling(text: str) -> str:
    text = unicodedata.normalize("NFKC", text.strip())
    if text.isdigit():
        return text
    try:
        number = as_number(text)
    except InputError:
        return text
    return _UNSET if np.isnan(number) else f"{number:.15g}"


def mark_repeats(table: Table) -> None:
    """Give whole sets of outputs under different seeds a `repeat` each.

    Single outputs with a seed each are how one set is sampled, so they get none.
    """
    for column, cells in table.cells(REPEAT_COLUMNS).items():
        seeds, identities, sizes = cells.map(_spelled), table.identities, table.outputs.sizes
        was_marked = table.repeat.filled
        by_seed = np.zeros(len(table), dtype=np.bool_)  # whether a row's seed names its repeat
        counted = np.zeros(len(table), dtype=np.int64)  # or else its repeat's number, from 1
        for rows in groups(table.system.keys):
            own = seeds.keys[rows]
            places = ranks(own).view(np.uint64)  # these stand in where nothing identifies a row
            examples = np.where(identities[rows] == NOTHING, places, identities[rows])
            set_of, firsts = numbered(combined(examples, own))
            are_sets = 2 * np.count_nonzero(np.bincount(set_of, sizes[rows]) > 1) > len(firsts)
            turns = ranks(examples[firsts]) + 1  # each set's number among the sets of its example
            if was_marked[rows].any() or not are_sets or turns.max() == 1:
                continue
            if count_distinct(own) == turns.max():
                by_seed[rows] = True
            else:  # each example has seeds of its own
                counted[rows] = turns[set_of]
        numbers = Series.of(range(len(table) + 1)).take(counted).map(str)
        table.repeat = table.repeat.replaced(by_seed, seeds).replaced(counted > 0, numbers)
        if normalise(column) == "repeat" and (is_new := by_seed | (counted > 0)).any():
            table.columns = table.columns.replaced(is_new, table.columns.map(_without_repeat))
            if is_new.all():
                table.names = tuple(_without_repeat(dict.fromkeys(table.names)))


def _without_repeat(columns: Mapping[str, Any]) -> dict[str, Any]:
    """A row's other columns without `repeat`, which has become a field of the example."""
    return {name: cell for name, cell in columns.items() if normalise(name) != "repeat"}

"""Finding what identifies each example in a file that has no column named `id`."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from manyref.data.columns import normalise
from manyref.data.file import File
from manyref.data.keys import (
    NO_MATCH,
    NOTHING,
    combined,
    count_distinct,
    determines,
    groups,
    have_same_values,
    key_of,
    matches,
    numbered,
    ranks,
)
from manyref.data.runs import (
    mark_repeats,
    name_by_model,
    name_by_settings,
    system_prompts,
    unify_spellings,
)
from manyref.data.series import Series
from manyref.data.table import Table
from manyref.runtime.errors import InputError, plural

# Columns that identify what was asked. Ids of a call or an answer, such as `request_id`, do not.
ID_COLUMNS = (
    *("question_id", "qid", "task_id", "problem_id", "prompt_id", "instance_id", "query_id"),
    *("item_id", "source_id", "src_id", "gem_id", "segment_id", "seg_id", "sentence_id"),
    *("sent_id", "doc_id", "image_id", "video_id", "prompt_idx", "prompt_index", "problem_idx"),
    *("question_idx", "example_idx", "example_index"),
)
_ANY_ID = re.compile(r"(.+_)?(id|idx|index|key)")
_OTHER_ID = re.compile(
    r"(batch|category|class|data|dataset|domain|group|label|lang|language|model|rater|run|seed"
    r"|session|shard|speaker|split|subject|system|topic|user|worker)_"
)
MEDIA_COLUMNS = (
    *("image", "images", "image_id", "image_url", "image_path", "image_file", "file_name"),
    *("audio", "audio_path", "video", "video_id", "video_path"),
)
# Columns that hold a further part of the model's input, beside the source.
_CONTEXT_COLUMNS = (*MEDIA_COLUMNS, "context", "passage", "article", "document", "instruction")
_DIGEST_LENGTH = 12


def find_ids(file: File) -> None:
    """Take the ids from columns such as `task_id`, unless rows with one value have different sources."""
    table = file.table
    if file.used.get("id"):
        return
    columns = _labels(table, ID_COLUMNS) or _labels_of_sets(table)
    if not columns:
        return
    count = count_distinct(combined(*(labels.keys for labels in columns.values())))
    enough = [name for name, labels in columns.items() if count_distinct(labels.keys) == count]
    names = enough[:1] or list(columns)
    ids: Series[Any] = columns[names[0]]
    for name in names[1:]:
        ids = ids.map("{}/{}".format, columns[name])
    subjects = table.source.keys
    if (is_bare := (subjects == NOTHING) & (table.outputs.sizes > 0)).any():
        subjects = np.where(is_bare, table.references.keys, subjects)
    if determines(combined(table.system.keys, ids.keys), subjects):
        table.id, file.used["id"] = ids, names
        file.has_id[:] = True


def _labels(table: Table, wanted: Sequence[str]) -> dict[str, Series[str]]:
    """The labels in those of the wanted columns that every row fills."""
    columns = table.labels(wanted)
    return {name: labels for name, labels in columns.items() if key_of("") not in labels.keys}


def _labels_of_sets(table: Table) -> dict[str, Series[str]]:
    """In a file without sources, find an id column whose values come in equally long runs of rows."""
    first = table[0]
    if first.source is not None or not first.outputs:
        return {}
    names = (normalise(name) for name in first.columns)
    wanted = [name for name in names if _ANY_ID.fullmatch(name) and not _OTHER_ID.match(name)]
    for name, labels in _labels(table, wanted).items():
        numbers, firsts = numbered(combined(table.system.keys, labels.keys))
        length = len(table) // len(firsts)
        is_regular = np.array_equal(numbers, np.arange(len(firsts)).repeat(length))
        if is_regular and length > 1 and count_distinct(labels.keys) > 1:
            return {name: labels}
    return {}


def identify(file: File, default_system: str) -> None:
    """Settle the systems and ids that one file's own columns give."""
    name_by_model(file.table, default_system)
    find_ids(file)
    unify_spellings(file)


def tell_apart(files: Sequence[File], by_settings: bool = True) -> None:
    """Keep rows from merging that differ in their settings, their context or their seed."""
    table = Table.stacked([file.table for file in files])
    prompts = system_prompts(table)
    if by_settings:
        name_by_settings(table, prompts)
    _keep_contexts_apart(table, prompts)
    mark_repeats(table)
    ends = accumulate((len(file.table) for file in files), initial=0)
    for file, (start, end) in zip(files, pairwise(list(ends)), strict=True):
        own = table.take(range(start, end))
        own.names = tuple(name for name in file.table.names if name in own.names)
        # The texts have not changed, so the file keeps its own series, whose keys are already known.
        file.table = replace(own, outputs=file.table.outputs, references=file.table.references)


def _keep_contexts_apart(table: Table, prompts: Series[str] | None) -> None:
    """Give ids to rows that share a source but not its context, as "Caption this" with two images does."""
    lacks_id = ~table.id.filled
    if not lacks_id.any():
        return
    rows = lacks_id & table.source.filled
    examples = combined(table.system.keys, table.keys)[rows]
    if count_distinct(examples) == len(examples):
        return  # no rows would merge
    parts = list(table.labels(_CONTEXT_COLUMNS).values())
    if prompts is not None and any(table.messages):
        parts.append(prompts)

    def digest(source: str | None, *labels: str) -> str:
        return hashlib.sha256(ascii((source, list(labels))).encode()).hexdigest()[:_DIGEST_LENGTH]

    if telling := [labels for labels in parts if not determines(examples, labels.keys[rows])]:
        table.id = table.id.replaced(lacks_id, table.source.map(digest, *telling))


def line_up(files: Sequence[File]) -> None:
    """Give the same ids to files that identify the same examples in different ways."""
    _forget_ids_of_calls(files)
    model = next((file for file in files if file.has_id.all()), None)
    for file in files:
        if model and not file.has_id.any():
            _borrow_ids(file, model)


def _forget_ids_of_calls(files: Sequence[File]) -> None:
    """Drop the ids if no two systems share one, but all the systems share a source."""
    if not all(file.has_id.all() for file in files):
        return
    table = Table.stacked([file.table for file in files])
    systems = count_distinct(table.system.keys)
    if systems < 2 or not determines(table.id.keys, table.system.keys):
        return
    sources = table.source.keys
    once_per_system = sources[numbered(combined(sources, table.system.keys)).firsts]
    if NOTHING not in sources and np.bincount(numbered(once_per_system).numbers).max() == systems:
        for file in files:
            file.forget_ids()
        tell_apart(files, by_settings=False)


def _borrow_ids(file: File, model: File) -> None:
    """Give a file the ids of the `model` file, matching rows by source or else by position."""
    table, known = file.table, model.table.take(numbered(model.table.id.keys).firsts)
    if known.source.filled.all() and count_distinct(known.source.keys) == len(known):
        places = matches(table.source.keys, known.source.keys)
        if (is_found := places != NO_MATCH).any():
            file.forget_ids()
            table.id = table.id.replaced(is_found, known.id.take(places.clip(0)))
            file.has_id[is_found] = True
            file.remarks.append(f"matched with {model.name} by source")
            return
    if (~table.id.filled & table.source.filled).any():
        return  # sources that match nothing are other examples, whatever their place
    if have_same_values(table.id.keys, known.id.keys):
        return  # the ids are the numbers of the lines
    for rows in groups(table.system.keys):
        if len(rows) != len(known):
            raise InputError(
                f"{file.name} has {plural(len(rows), 'example')} and {model.name} has "
                f"{len(known):,}, with no id or source in common to match them by. Add ids."
            )
    table.id = known.id.take(ranks(table.system.keys))
    file.has_id[:] = True
    file.remarks.append(f"matched with {model.name} by position")

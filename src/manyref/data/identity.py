"""What identifies an example where a file has no column named `id`."""

import hashlib
import re
from collections.abc import Hashable, Sequence
from itertools import groupby
from typing import Any

from manyref.data.cells import as_label
from manyref.data.columns import normalise, spellings, values_in
from manyref.data.example import Example
from manyref.data.file import File
from manyref.data.runs import mark_repeats, name_by_model, name_by_settings, system_prompt
from manyref.data.systems import by_system
from manyref.runtime.errors import InputError, plural

# Ids of what was asked. Those of a call or an answer, such as `request_id`, are not among them.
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
# Parts of the input that can stand beside the source.
_CONTEXT_COLUMNS = (*MEDIA_COLUMNS, "context", "passage", "article", "document", "instruction")
_DIGEST_LENGTH = 12


class StandIn(str):
    """An id that manyref made, such as a line's number. It keeps examples apart, and no more."""

    __slots__ = ()


def has_id(example: Example) -> bool:
    """Whether a file gave the example an id."""
    return example.id is not None and not isinstance(example.id, StandIn)


def label_of(cell: Any) -> str:
    """A cell as part of a key, whatever it holds."""
    try:
        return as_label(cell)
    except InputError:
        return repr(cell)


def find_ids(file: File) -> None:
    """Take the ids from columns such as `task_id`, unless one value has different examples."""
    examples = file.examples
    if file.used.get("id"):
        return
    columns = _labels(examples, ID_COLUMNS) or _labels_of_sets(examples)
    if not columns:
        return
    ids = ["/".join(parts) for parts in zip(*columns.values(), strict=True)]
    count = len(set(ids))
    enough = next((name for name, labels in columns.items() if len(set(labels)) == count), None)
    ids = ids if enough is None else columns[enough]
    first: dict[Hashable, Hashable] = {}
    for example, key in zip(examples, ids, strict=True):
        references = tuple(sorted(example.references)) if example.outputs else ()
        about = example.source or references
        if first.setdefault((example.system, key), about) != about:
            return
    for example, key in zip(examples, ids, strict=True):
        example.id = key
    file.used["id"] = list(columns) if enough is None else [enough]


def _labels(examples: Sequence[Example], wanted: Sequence[str]) -> dict[str, list[str]]:
    """Those of the wanted columns that every example fills."""
    return {
        names[0]: labels
        for names in spellings(examples, wanted).values()
        if all(labels := list(map(label_of, values_in(examples, names))))
    }


def _labels_of_sets(examples: Sequence[Example]) -> dict[str, list[str]]:
    """Where there is no source, any id that comes in equally long runs of rows, as samples do."""
    if examples[0].source is not None or not examples[0].outputs:
        return {}
    names = (normalise(str(name)) for name in examples[0].columns)
    wanted = [name for name in names if _ANY_ID.fullmatch(name) and not _OTHER_ID.match(name)]
    systems = [example.system for example in examples]
    for name, labels in _labels(examples, wanted).items():
        runs = [len(list(run)) for _, run in groupby(zip(systems, labels, strict=True))]
        is_regular = len(set(runs)) == 1 and len(runs) == len(
            set(zip(systems, labels, strict=True))
        )
        if is_regular and runs[0] > 1 and len(set(labels)) > 1:
            return {name: labels}
    return {}


def identify(file: File, default_system: str) -> None:
    """Settle the systems and ids that one file's own columns give."""
    name_by_model(file.examples, default_system)
    find_ids(file)


def tell_apart(examples: Sequence[Example], by_settings: bool = True) -> None:
    """Keep rows from merging that differ in their settings, their context or their seed."""
    if by_settings:
        name_by_settings(examples)
    _keep_contexts_apart([example for example in examples if example.id is None])
    mark_repeats(examples)


def _keep_contexts_apart(examples: Sequence[Example]) -> None:
    """Give ids to rows whose source does not say all, as "Caption this" beside an image does."""
    columns = spellings(examples, _CONTEXT_COLUMNS)
    parts = [list(map(label_of, values_in(examples, names))) for names in columns.values()]
    if any(example.messages for example in examples):
        parts.append(list(map(system_prompt, examples)))
    telling = [labels for labels in parts if _differs_within_example(examples, labels)]
    for example, *labels in zip(examples, *telling, strict=True) if telling else ():
        digest = hashlib.sha256(ascii((example.source, labels)).encode()).hexdigest()
        example.id = StandIn(digest[:_DIGEST_LENGTH])


def _differs_within_example(examples: Sequence[Example], labels: Sequence[str]) -> bool:
    first: dict[Hashable, str] = {}
    return any(
        first.setdefault((example.system, example.identity), label) != label
        for example, label in zip(examples, labels, strict=True)
        if example.source is not None
    )


def line_up(files: Sequence[File]) -> None:
    """Let systems be compared whose files identify the same examples in different ways."""
    _forget_ids_of_calls([example for file in files for example in file.examples])
    model = next((file for file in files if all(map(has_id, file.examples))), None)
    for file in files if model else ():
        if model and not any(map(has_id, file.examples)):
            _borrow_ids(file, model)


def _forget_ids_of_calls(examples: Sequence[Example]) -> None:
    """Drop ids that no two systems share, where the systems do share their sources."""
    systems = list(by_system(examples).values())
    if len(systems) < 2 or not all(has_id(example) and example.source for example in examples):
        return
    ids = [{example.id for example in rows} for rows in systems]
    if sum(map(len, ids)) > len(set().union(*ids)):
        return
    if set.intersection(*({example.source for example in rows} for rows in systems)):
        for example in examples:
            example.id = None
        tell_apart(examples, by_settings=False)


def _borrow_ids(file: File, model: File) -> None:
    """Give a file the ids of another: by source, or else by position."""
    known = {example.id: example for example in model.examples}
    by_source = {example.source: key for key, example in known.items() if example.source}
    if len(by_source) == len(known) and any(e.source in by_source for e in file.examples):
        for example in file.examples:
            example.id = by_source.get(example.source or "")
        file.remarks.append(f"matched with {model.name} by source")
        return
    if any(example.id is None and example.source for example in file.examples):
        return  # sources that match nothing are other examples, whatever their place
    if {example.id for example in file.examples} == known.keys():
        return  # the ids are the numbers of the lines
    for rows in by_system(file.examples).values():
        if len(rows) != len(known):
            raise InputError(
                f"{file.name} has {plural(len(rows), 'example')} and {model.name} has "
                f"{len(known):,}, with no id or source in common to match them by. Add ids."
            )
        for example, key in zip(rows, known, strict=True):
            example.id = key
    file.remarks.append(f"matched with {model.name} by position")

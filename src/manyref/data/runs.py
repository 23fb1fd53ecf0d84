"""Telling apart the runs in a file: settings name systems, and seeds name repeats."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from manyref.data.cells import as_number, is_missing
from manyref.data.columns import spellings, values_in
from manyref.data.example import Example
from manyref.data.systems import by_system
from manyref.runtime.errors import InputError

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


def name_by_model(examples: Sequence[Example], default: str) -> None:
    """Name the systems of a file that has no system column by its models, if it has several."""
    if any(example.system != default for example in examples):
        return
    for names in spellings(examples, _MODEL_COLUMNS).values():
        models = [str(cell or default) for cell in values_in(examples, names)]
        if len(set(models)) > 1:
            for example, model in zip(examples, models, strict=True):
                example.system = model
            return


def name_by_settings(examples: Sequence[Example]) -> None:
    """Split a system that answers one example under two values of a setting.

    A setting that only changes from example to example, as a temperature per category does, is
    part of one run.
    """
    settings = spellings(examples, SETTINGS)
    for setting, names in settings.items():
        for rows in by_system(examples).values():
            values = [_spelled(cell) for cell in values_in(rows, names)]
            if _is_varied(rows, values):
                _split(rows, setting, values)
    if not any(example.messages or "system_prompt" in example.columns for example in examples):
        return
    for rows in by_system(examples).values():
        prompts = list(map(system_prompt, rows))
        # A system message that comes with one source alone carries the example, such as a passage.
        pairs = set(zip(prompts, map(_subject, rows), strict=True))
        is_shared = min(Counter(prompt for prompt, _ in pairs).values()) > 1
        if _is_varied(rows, prompts) and (is_shared or _is_varied_by_id(rows, prompts)):
            _split(rows, "system_prompt", [prompt or _UNSET for prompt in prompts])


def system_prompt(example: Example) -> str:
    """The text of an example's system message, or "" if it has none."""
    texts = [message.content for message in example.messages or () if message.role == "system"]
    column = example.columns.get("system_prompt")
    return "\n".join(texts) or (column if isinstance(column, str) else "")


def _subject(example: Example) -> Hashable:
    """What an example is about. The source comes first, since an id may name only the call."""
    return example.source or example.id or example.references


def _is_varied(rows: Sequence[Example], values: Sequence[str]) -> bool:
    first: dict[Hashable, str] = {}
    return any(first.setdefault(_subject(r), v) != v for r, v in zip(rows, values, strict=True))


def _is_varied_by_id(rows: Sequence[Example], values: Sequence[str]) -> bool:
    pairs = {(row.id, value) for row, value in zip(rows, values, strict=True) if row.id}
    return len(pairs) > len({key for key, _ in pairs})


def _split(rows: Sequence[Example], setting: str, values: Sequence[str]) -> None:
    distinct = list(dict.fromkeys(values))
    is_short = all(len(value) <= _LONGEST_VALUE and "\n" not in value for value in distinct)
    names = {
        value: f"{rows[0].system}/{setting}={value if is_short else number}"
        for number, value in enumerate(distinct, 1)
    }
    for row, value in zip(rows, values, strict=True):
        row.system = names[value]


def _spelled(cell: Any) -> str:
    """A setting's value, the same for 1, 1.0 and "1,0". A list belongs to outputs, not to a run."""
    if is_missing(cell) or isinstance(cell, list) or not (text := str(cell).strip()):
        return _UNSET
    text = unicodedata.normalize("NFKC", text)
    if isinstance(cell, bool) or text.isdigit():
        return text.lower()
    try:
        return f"{as_number(text):.15g}".replace("nan", _UNSET)
    except InputError:
        return text


def mark_repeats(examples: Sequence[Example]) -> None:
    """Give whole sets of outputs under different seeds a `repeat` each.

    Single outputs with a seed each are how one set is sampled, so they get none.
    """
    for column, names in spellings(examples, REPEAT_COLUMNS).items():
        for rows in by_system(examples).values():
            if any(row.repeat is not None for row in rows):
                continue
            seeds = [_spelled(cell) for cell in values_in(rows, names)]
            for row, repeat in zip(rows, _repeats(rows, seeds), strict=False):
                row.repeat = repeat
                if column == "repeat":  # the field takes its place
                    row.columns = {n: cell for n, cell in row.columns.items() if n not in names}


def _repeats(rows: Sequence[Example], seeds: Sequence[str]) -> Sequence[str]:
    """Each row's repeat, or nothing if the rows are one run."""
    sizes: dict[Hashable, Counter[str]] = {}  # outputs by example and seed
    places: Counter[str] = Counter()
    keys = []
    for row, seed in zip(rows, seeds, strict=True):
        places[seed] += 1
        keys.append(row.identity or places[seed])
        sizes.setdefault(keys[-1], Counter())[seed] += len(row.outputs)
    sets = [size for by_seed in sizes.values() for size in by_seed.values()]
    if len(sets) == len(sizes) or 2 * sum(1 for size in sets if size > 1) <= len(sets):
        return ()
    if len(places) == max(map(len, sizes.values())):
        return seeds
    # Each example has seeds of its own, so its sets are numbered in the order that they come in.
    return [str(list(sizes[key]).index(seed) + 1) for key, seed in zip(keys, seeds, strict=True)]

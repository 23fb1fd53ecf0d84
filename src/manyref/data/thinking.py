"""Removing a reasoning model's <think> block, which is not part of its answer."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from manyref.data.example import Example
from manyref.data.sets import Survey, TextSets
from manyref.data.table import Table
from manyref.runtime.errors import plural

_OPENING = re.compile(r"\s*<(think|thinking)>", re.IGNORECASE)
_TAG = re.compile(r"</?think>", re.IGNORECASE)


def answer_of(text: str) -> str:
    """A reply without its leading reasoning. It is empty if the reply never got to an answer."""
    if "<" not in text:
        return text
    # Some chat templates put the opening tag in the prompt, so the reply has only the closing one.
    first = _TAG.search(text)
    if first and first[0].startswith("</") and not text[: first.start()].endswith("`"):
        text = text[first.end() :].lstrip()
    start = 0
    while opening := _OPENING.match(text, start):
        closing = re.compile(rf"</{opening[1]}>\s*", re.IGNORECASE).search(text, opening.end())
        if closing is None:  # the reply was cut off inside its reasoning
            return ""
        start = closing.end()
    return text[start:]


def without_thinking(examples: Iterable[Example]) -> tuple[Table, str | None]:
    """The examples with only the answers as their outputs, and a note if that changed any."""
    table = Table.holding(examples)
    outputs = table.outputs
    if not outputs.has_tags:
        return table, None
    cuts = ("<" in text and answer_of(text) != text for text in outputs.items)
    is_cut = np.fromiter(cuts, np.bool_)
    if not is_cut.any():
        return table, None
    answers = TextSets(Survey.of(outputs.items.map(answer_of)), outputs.offsets)
    note = f"The reasoning (<think>) of {plural(int(is_cut.sum()), 'output')} is left out"
    note += "; --keep-thinking keeps it."
    if len(unanswered := outputs.owners[is_cut & (answers.lengths == 0)]):
        note += (
            f" There is reasoning but no answer in {len(unanswered):,} of them, first in "
            f"{table[unanswered[0]].label}. Such an output scores as a blank: the model may need "
            "more tokens."
        )
    return replace(table, outputs=answers), note

"""A reasoning model's <think> block, which is not part of its answer."""

import re
from collections.abc import Iterable
from dataclasses import replace

from manyref.data.example import Example, is_blank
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


def without_thinking(examples: Iterable[Example]) -> tuple[list[Example], str | None]:
    """The examples with only the answers as their outputs, and a note if that changed any."""
    answered, changed, unanswered = [], 0, []
    for example in examples:
        if "<" in "".join(example.outputs):
            answers = tuple(map(answer_of, example.outputs))
            cut = [new for new, old in zip(answers, example.outputs, strict=True) if new != old]
            changed += len(cut)
            unanswered += [example.label for answer in cut if is_blank(answer)]
            example = replace(example, outputs=answers) if cut else example
        answered.append(example)
    if not changed:
        return answered, None
    note = f"The reasoning (<think>) of {plural(changed, 'output')} is left out"
    note += "; --keep-thinking keeps it."
    if unanswered:
        note += (
            f" Only reasoning, and no answer, is in {len(unanswered):,} of them, first in "
            f"{unanswered[0]}. Such an output scores as a blank: the model may need more tokens."
        )
    return answered, note

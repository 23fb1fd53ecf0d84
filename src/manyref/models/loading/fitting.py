"""Fitting an output and its context into prompts that are short enough for a model."""

import math
from collections.abc import Callable, Sequence, Sized
from itertools import pairwise
from typing import TypeVar

from manyref.runtime.errors import InputError

_Prompt = TypeVar("_Prompt", bound=Sized)

_SHRINK = 0.8  # what is left of the longest text of a context after each try
_SHORTEST = 16  # characters
_GAP = " ... "


def fitted(
    encode: Callable[[Sequence[str], str], _Prompt], context: Sequence[str], output: str, limit: int
) -> list[_Prompt]:
    """The tokens of `encode(context, output)`, as one or more prompts of at most `limit`.

    The context may always take half the room. Beyond that, its longest texts lose their middles.
    An output that still does not fit is cut into windows of equal length, so all of it is read.
    """
    whole = encode(context, output)
    if len(whole) <= limit:
        return [whole]
    taken = len(encode(context, ""))
    needed = len(whole) - taken  # by the output
    frame = len(encode([""] * len(context), ""))
    allowed = max(limit - needed, (limit + frame) // 2)
    kept, most = context, max(map(len, context), default=0)
    while taken > allowed and most > _SHORTEST:
        most = min(int(most * _SHRINK), most * 4 * limit // taken)
        kept = [_without_middle(text, most) for text in context]
        taken = len(encode(kept, ""))

    count = max(1, math.ceil(needed / max(limit - taken, 1)))
    while taken < limit and count <= max(len(output), 1):
        cuts = [len(output) * n // count for n in range(count + 1)]
        prompts = [encode(kept, output[start:stop]) for start, stop in pairwise(cuts)]
        if max(map(len, prompts)) <= limit:
            return prompts
        count += 1 + count // 4
    raise InputError(
        f"the model reads {limit:,} tokens, too few for the instructions and {len(context):,} "
        "messages and references, even when those are shortened. Use a model that reads more."
    )


def _without_middle(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return text[: most // 2] + _GAP + text[len(text) - most // 2 :]

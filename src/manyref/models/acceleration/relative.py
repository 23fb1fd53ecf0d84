"""DeBERTa's relative positions, cut to the distances that a batch can hold.

Each layer projects every one of its 512 relative positions and copies them for each sequence,
which costs more than the text itself when the text is a sentence.
"""

import functools
from typing import Any

from torch import nn


def trim_relative_positions(stack: nn.Module) -> None:
    """Make each attention layer skip the positions that are out of reach. Values do not change."""
    for module in stack.modules():
        if span := getattr(module, "pos_ebd_size", 0):
            module.register_forward_pre_hook(functools.partial(_trim, span), with_kwargs=True)


def _trim(
    span: int, attention: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, Any]:
    reach = attention.pos_ebd_size = min(span, args[0].shape[1])
    return args, kwargs | {"rel_embeddings": kwargs["rel_embeddings"][span - reach : span + reach]}

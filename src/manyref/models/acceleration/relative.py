"""DeBERTa's relative positions, cut to the distances that a batch can hold.

Each layer projects every one of its 512 relative positions and copies them for each sequence,
which costs more than the text itself when the text is a sentence.
"""

import copy
import functools
from typing import Any

from torch import Tensor


def trim_relative_positions(stack: Any) -> None:
    """Make each attention layer skip the positions that are out of reach. Values do not change."""
    for module in stack.modules():
        if getattr(module, "pos_ebd_size", 0):
            module.disentangled_attention_bias = functools.partial(_trimmed_bias, module)


def _trimmed_bias(
    attention: Any, query: Tensor, key: Tensor, distances: Tensor, table: Tensor, scale: int
) -> Any:
    span = attention.pos_ebd_size
    narrow = copy.copy(attention)  # it shares the weights, and other threads never see it
    reach = narrow.pos_ebd_size = min(span, query.shape[1])
    return type(attention).disentangled_attention_bias(
        narrow, query, key, distances, table[span - reach : span + reach], scale
    )

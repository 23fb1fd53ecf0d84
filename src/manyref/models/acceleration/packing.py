"""Running transformers' own layers on real tokens only.

The tokens of a batch go through the layers as one long row. A `Packing` travels with them as a
keyword argument, down to a registered attention function that keeps the row's sequences apart.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from manyref.models.acceleration.attention import Attention, Bias, spans
from manyref.models.acceleration.compiled_attention import CompiledAttention
from manyref.models.hardware import Hardware
from manyref.stats.types import Ints

ATTENTION = "manyref_packed"

# Takes the arguments of `Attention.__call__`.
Attend = Callable[[int, Tensor, Tensor, Tensor, float, float, int | None], Tensor]


@dataclass
class Packing:
    """The tokens of one forward pass, and their attention."""

    ids: Tensor  # (1, tokens)
    places: Tensor  # (1, tokens): each token's place in its sequence
    within: Attend
    across: Attend | None = None  # a decoder's attention to its sources

    @classmethod
    def of(
        cls, sequences: Sequence[Sequence[int]], hardware: Hardware, bias: Bias | None = None
    ) -> "Packing":
        """Pack an encoder's batch, in which each token attends to all of its own sequence."""
        lengths, device = list(map(len, sequences)), hardware.device
        positions = spans(lengths)
        ids = np.fromiter(chain.from_iterable(sequences), dtype=np.int64)
        places = np.concatenate([span - span[0] for span in positions])
        within: Attend
        if hardware.precision == "int8":
            within = CompiledAttention(lengths, bias)
        else:
            within = Attention(positions, positions, device, bias=bias)
        return cls(as_row(ids, device), as_row(places, device), within)


class Tree(NamedTuple):
    """Sequences as a packed row in which a common prefix stands once."""

    ids: Ints  # (tokens,)
    places: Ints  # (tokens,): each token's place in its sequence
    owners: Ints  # (tokens,): the first sequence that holds each token
    paths: list[Ints]  # per sequence, the positions of all its tokens
    tails: list[Ints]  # per sequence, the positions of those that it is the first to hold

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]], groups: Sequence[Hashable]) -> "Tree":
        """Build the tree. A sequence shares its prefix with the one before it, if both are in one group."""
        ids: list[int] = []
        paths: list[Ints] = []
        tails: list[Ints] = []
        for n, sequence in enumerate(sequences):
            shared = 0
            if n and groups[n] == groups[n - 1]:
                shared = _common_length(sequence, sequences[n - 1])
            tails.append(np.arange(len(ids), len(ids) + len(sequence) - shared))
            paths.append(np.concatenate([paths[-1][:shared], tails[-1]]) if shared else tails[-1])
            ids += sequence[shared:]
        sizes = [len(tail) for tail in tails]
        places = [np.arange(len(p) - size, len(p)) for p, size in zip(paths, sizes, strict=True)]
        owners = np.repeat(np.arange(len(sequences)), sizes)
        return cls(np.array(ids), np.concatenate(places), owners, paths, tails)

    def attention(self, device: str, bias: Bias | None = None) -> Attention:
        """Let each token attend to itself and to the earlier tokens of its own sequence."""
        # Asking again for a short shared prefix costs less than the mask that would skip it.
        queries = [
            path if 2 * len(tail) > len(path) else tail
            for path, tail in zip(self.paths, self.tails, strict=True)
        ]
        return Attention(queries, self.paths, device, causal=True, bias=bias)


def _common_length(first: Sequence[int], second: Sequence[int]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def as_row(values: Ints, device: str) -> Tensor:
    """From (tokens,) to a batch of one sequence on the device, (1, tokens)."""
    return torch.from_numpy(values).to(device)[None]


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    packing: Packing | None = None,
    **settings: Any,
) -> tuple[Tensor, None]:
    if packing is None:
        return sdpa_attention_forward(module, query, key, value, mask, **settings)
    attend = packing.across if packing.across and not module.is_causal else packing.within
    layer: int = getattr(module, "layer_idx", 0)
    scale, dropout = settings["scaling"], settings.get("dropout", 0.0)
    return attend(layer, query, key, value, scale, dropout, settings.get("sliding_window")), None


AttentionInterface.register(ATTENTION, _attend)
AttentionMaskInterface.register(ATTENTION, sdpa_mask)

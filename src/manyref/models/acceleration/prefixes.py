"""Packing decoder sequences so that a common prefix after a common source is computed once."""

from collections.abc import Sequence

import numpy as np
import torch

from manyref.models.acceleration.packing import Attention, Packing, spans
from manyref.stats.types import Ints


def pack_prefixes(
    inputs: Sequence[list[int]],
    owners: Sequence[int],
    source_lengths: Sequence[int],
    device: str,
    share: bool = True,
) -> tuple[Packing, Ints]:
    """The packing, and the packed position of every token of `inputs`, end to end.

    `owners[i]` is the source of sequence i, and every source has one. Sequences come by source,
    and in lexical order within it, so each shares most with the one before.
    """
    width = max(map(len, inputs))
    keep: list[Ints] = []
    paths: list[Ints] = []
    sizes = [0] * len(source_lengths)
    tokens = 0
    for n, sequence in enumerate(inputs):
        shared = 0
        if share and n and owners[n] == owners[n - 1]:
            pairs = zip(sequence, inputs[n - 1], strict=False)
            shared = next(
                (k for k, (a, b) in enumerate(pairs) if a != b),
                min(len(sequence), len(inputs[n - 1])),
            )
        new = np.arange(len(sequence) - shared)
        paths.append(np.concatenate([paths[-1][:shared], tokens + new]) if shared else tokens + new)
        keep.append(n * width + shared + new)
        tokens += len(new)
        sizes[owners[n]] += len(new)
    packing = Packing(
        torch.from_numpy(np.concatenate(keep)).to(device),
        within=Attention(paths, paths, device, causal=True),
        across=Attention(spans(sizes), spans(source_lengths), device),
    )
    return packing, np.concatenate(paths)

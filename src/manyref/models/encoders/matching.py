"""Contextual token vectors, and greedy matching between texts (the core of BERTScore)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from manyref.models.acceleration.linear import linear
from manyref.models.encoders.encoder import Encoder
from manyref.models.guest import inference
from manyref.stats.types import Floats, Ints

_MAX_CELLS = 1 << 25  # of one block of token-to-token cosines


class TokenVectors(NamedTuple):
    """One text: a unit vector and an id for each token."""

    vectors: Tensor
    ids: Ints


@inference()
def token_vectors(encoder: Encoder, texts: Sequence[Sequence[list[int]]]) -> list[TokenVectors]:
    """Encode texts, each given as its windows."""
    sequences = [window for windows in texts for window in windows]
    encoded = dict(
        encoder.each(
            sequences, lambda batch: nn.functional.normalize(encoder.forward(batch).float())
        )
    )
    results, start = [], 0
    for windows in texts:
        own = [encoded.pop(start + n) for n in range(len(windows))]
        vectors = own[0] if len(own) == 1 else torch.cat(own)
        results.append(TokenVectors(vectors, np.concatenate(windows)))
        start += len(windows)
    return results


@inference()
def greedy_match(
    texts: Sequence[Tensor], weights: Sequence[Floats], left: Ints, right: Ints
) -> Floats:
    """For each pair, the weighted sum over left tokens of their best cosine with a right token.

    Texts that are paired usually stand close together, so the pairs fall into few tiles of
    neighbouring texts, and each tile is one matrix product.
    """
    device = texts[0].device
    lengths = np.array([len(text) for text in texts])
    starts = np.cumsum(lengths) - lengths
    _, firsts, tile_of = np.unique(
        starts // (384 if device.type == "cpu" else 4096), return_index=True, return_inverse=True
    )
    members = [slice(a, b) for a, b in zip(firsts, [*firsts[1:], len(texts)], strict=True)]
    keys = tile_of[left] * len(firsts) + tile_of[right]
    order = np.argsort(keys, kind="stable")
    scores = np.empty(len(left))
    held = -1
    for pairs in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        a, b = divmod(int(keys[pairs[0]]), len(firsts))
        if a != held:
            held, rows = a, torch.cat(list(texts[members[a]]))
            mass = torch.from_numpy(np.concatenate(weights[members[a]])).to(device, torch.float32)
            owners = torch.from_numpy(
                np.repeat(np.arange(len(texts[members[a]])), lengths[members[a]])
            ).to(device)
        columns = rows if a == b else torch.cat(list(texts[members[b]]))
        offsets = torch.from_numpy(starts[members[b]] - starts[firsts[b]]).to(device)
        every = torch.arange(len(columns), device=device)
        totals = rows.new_zeros(len(offsets), len(texts[members[a]]))
        step = max(1, _MAX_CELLS // len(columns))
        for part in (slice(start, start + step) for start in range(0, len(rows), step)):
            best = nn.functional.embedding_bag(
                every, linear(columns, rows[part]), offsets, mode="max"
            )
            totals.index_add_(1, owners[part], best * mass[part])
        scores[pairs] = totals.cpu().numpy()[right[pairs] - firsts[b], left[pairs] - firsts[a]]
    return scores

"""Decoding one token at a time. Sequences are paths in a tree, so a prefix is computed once."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from manyref.models.latent import shifted
from manyref.models.packing import Attention, packed, spans
from manyref.models.seq2seq import Seq2Seq
from manyref.stats.types import Ints


class Stepper:
    """Runs a packable decoder on the newest token of each live sequence.

    It stands in for a `Packing`, and keeps every layer's keys and values itself: those of the
    sources once, and those of the tree's nodes in the order that they were made.
    """

    owners = slice(None)  # a token a sequence

    def __init__(self, model: Seq2Seq, sources: Sequence[Tensor], steps: int) -> None:
        self._model, self._device = model, model.hardware.device
        self._sources = torch.cat(list(sources))[None]
        self._source_spans = spans(list(map(len, sources)))
        self._positions = _position_table(model, min(1 << steps.bit_length(), model.encoder.limit))
        self._memory: dict[nn.Module, Any] = {}
        self._paths = torch.empty(0, 0, dtype=torch.long)
        self._nodes = 0

    def step(
        self, tokens: Ints, parents: Ints, owners: Ints, shift: Tensor | None = None
    ) -> Tensor:
        """The states after each token. It extends row `parents[i]` of the last step.

        `owners` gives each row's source, in rising order.
        """
        new = torch.arange(self._nodes, self._nodes + len(tokens), device=self._device)[:, None]
        first, self._nodes = not self._nodes, self._nodes + len(tokens)
        self._paths = (
            new if first else torch.cat([self._paths[torch.from_numpy(parents)], new], dim=1)
        )
        live, counts = np.unique(owners, return_counts=True)
        self._across = Attention(
            spans(counts.tolist()), [self._source_spans[n] for n in live], self._device
        )
        position = self._positions[self._paths.shape[1] - 1]
        decoder = self._model.decoder
        with (
            decoder.embed_positions.register_forward_hook(lambda *_: position),
            shifted(shift),
            packed(self),
        ):
            states: Tensor = decoder(
                input_ids=torch.from_numpy(tokens).to(self._device)[:, None],
                encoder_hidden_states=self._sources if first else self._sources[:, :1],
                use_cache=False,
            ).last_hidden_state
        return states[0]

    def select(self, states: Tensor) -> Tensor:
        """The one token of each row, as a packed row."""
        return states.transpose(0, 1)

    def attend(
        self,
        module: nn.Module,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        scale: float | None,
        dropout: float,
    ) -> Tensor:
        """Attend to the sources, or along each row's path."""
        if not module.is_causal:
            key, value = self._memory.setdefault(module, (key, value))
            return self._across(query, key, value, scale, dropout)
        fresh = torch.stack([key[0], value[0]]).permute(2, 0, 1, 3)  # (rows, 2, heads, width)
        nodes = self._memory.get(module, fresh[:0])
        if len(nodes) < self._nodes:
            grown = fresh.new_empty(max(2 * self._nodes, 1024), *fresh.shape[1:])
            grown[: len(nodes)] = nodes
            nodes = self._memory[module] = grown
        nodes[self._nodes - len(fresh) : self._nodes] = fresh
        queries = query[0].transpose(0, 1)[:, :, None]
        rows = max(1, self._model.hardware.batch_tokens // self._paths.shape[1])  # to stay in cache
        parts = []
        for asking, paths in zip(queries.split(rows), self._paths.split(rows), strict=True):
            keys, values = (
                nodes.index_select(0, paths.flatten())
                .unflatten(0, paths.shape)
                .permute(2, 0, 3, 1, 4)
            )
            parts.append(
                nn.functional.scaled_dot_product_attention(asking, keys, values, scale=scale)
            )
        return torch.cat(parts)[None, :, :, 0]


@functools.lru_cache(maxsize=1)
def _position_table(model: Seq2Seq, length: int) -> Tensor:
    """What the decoder adds at each position, however its architecture works that out."""
    seen: list[Tensor] = []
    ordinary = model.encoder.tokenizer.encode(["a"])[0][:1]
    with model.decoder.embed_positions.register_forward_hook(
        lambda _, __, table: seen.append(table)
    ):
        model.decoder(input_ids=model.encoder.tensor([ordinary * length]), use_cache=False)
    return seen[0].reshape(length, -1)

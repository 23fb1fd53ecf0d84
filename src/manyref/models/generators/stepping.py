"""Decoding one token at a time. Sequences are paths in a tree, so a prefix is computed once."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import Cache

from manyref.models.acceleration.packing import Attention, packed, spans
from manyref.models.generators.latent import shifted
from manyref.models.generators.seq2seq import Seq2Seq
from manyref.stats.types import Ints


class Stepper(ABC):
    """Runs a decoder on the newest token of each live sequence."""

    model: Seq2Seq

    @abstractmethod
    def step(self, tokens: Ints, parents: Ints, owners: Ints, shift: Tensor | None) -> Tensor:
        """A row for each token, for `logits`. A token extends row `parents[i]` of the last step.

        `owners` gives each row's source, in rising order.
        """

    @abstractmethod
    def logits(self, rows: Tensor) -> Tensor:
        """The next token's logits, in fp32."""


def stepper_for(model: Seq2Seq, sources: Sequence[Tensor], steps: int) -> Stepper:
    """The fastest way to run this network, given its sources' states."""
    return _Packed(model, sources, steps) if model.encoder.packs else _Padded(model, sources)


class _Padded(Stepper):
    """Any network, by its own forward pass and cache. Each row has its own copy of the source."""

    def __init__(self, model: Seq2Seq, sources: Sequence[Tensor]) -> None:
        self.model = model
        self._cache: Any = None
        renamed = "cache" in inspect.signature(model.network.forward).parameters
        self._cache_name = "cache" if renamed else "past_key_values"  # by transformers' version
        self._states = nn.utils.rnn.pad_sequence(list(sources), batch_first=True)
        self._mask = model.encoder.mask(sources)
        self._owners = np.empty(0, dtype=np.int64)

    def step(self, tokens: Ints, parents: Ints, owners: Ints, shift: Tensor | None) -> Tensor:
        device, cache = self.model.hardware.device, self._cache
        moved = not np.array_equal(owners, self._owners)
        if moved:
            self._owners, rows = owners, torch.from_numpy(owners).to(device)
            self._given = {
                "encoder_outputs": self.model.encoder.as_output(self._states[rows]),
                "attention_mask": self._mask[rows],
            }
        if cache is not None and (moved or (parents != np.arange(len(parents))).any()):
            stale = cache if moved else cache.self_attention_cache
            stale.reorder_cache(torch.from_numpy(parents).to(device))
        with shifted(shift):
            result = self.model.network(
                decoder_input_ids=torch.from_numpy(tokens).to(device)[:, None],
                use_cache=True,
                **self._given | {self._cache_name: cache},
            )
        self._cache = next(value for value in result.values() if isinstance(value, Cache))
        logits: Tensor = result.logits[:, -1]
        return logits

    def logits(self, rows: Tensor) -> Tensor:
        return rows.float()


class _Packed(Stepper):
    """A packable decoder, which holds no token twice.

    It stands in for a `Packing`, and keeps every layer's keys and values itself: those of the
    sources once, and those of the tree's nodes in the order that they were made.
    """

    owners = slice(None)  # a token a sequence

    def __init__(self, model: Seq2Seq, sources: Sequence[Tensor], steps: int) -> None:
        self.model, self._device = model, model.hardware.device
        self._sources = torch.cat(list(sources))[None]
        self._source_spans = spans(list(map(len, sources)))
        self._positions = _position_table(model, steps)
        self._memory: dict[nn.Module, Any] = {}
        self._paths = torch.empty(0, 0, dtype=torch.long)
        self._nodes = 0

    def step(self, tokens: Ints, parents: Ints, owners: Ints, shift: Tensor | None) -> Tensor:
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
        decoder = self.model.decoder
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

    def logits(self, rows: Tensor) -> Tensor:
        return self.model.head.logits(rows)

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
        rows = max(1, self.model.hardware.batch_tokens // self._paths.shape[1])  # to stay in cache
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


def _position_table(model: Seq2Seq, length: int) -> Tensor:
    """What the decoder adds at each position, however its architecture works that out."""
    seen: list[Tensor] = []

    def stop(_module: nn.Module, _inputs: Any, table: Tensor) -> None:
        seen.append(table)
        raise StopIteration  # the layers need not run

    ordinary = model.encoder.tokenizer.encode(["a"])[0][:1]
    with model.decoder.embed_positions.register_forward_hook(stop), suppress(StopIteration):
        model.decoder(input_ids=model.encoder.tensor([ordinary * length]), use_cache=False)
    return seen[0].reshape(length, -1)

"""Packed passes for MPNet and DeBERTa, whose layers in transformers take no attention function."""

import functools
from typing import Any

import torch
from torch import Tensor, nn

from manyref.models.acceleration.attention import Bias
from manyref.models.acceleration.packing import Packing
from manyref.models.acceleration.stacks import Shift, Stack


class MpnetStack(Stack):
    """BERT's layers, with a bias for the distance between two tokens."""

    registers_attention = False

    def __call__(
        self, packing: Packing, sources: Tensor | None = None, shift: Shift | None = None
    ) -> Tensor:
        """Run the network without dropout, so it serves for inference only."""
        embeddings, heads = self.module.embeddings, self.module.config.num_attention_heads
        positions = packing.places + embeddings.padding_idx + 1
        states = embeddings(input_ids=packing.ids, position_ids=positions)
        for number, layer in enumerate(self.layers):
            own = layer.attention.attn
            query, key, value = (_by_head(part(states), heads) for part in (own.q, own.k, own.v))
            attended = packing.within(number, query, key, value, query.shape[3] ** -0.5, 0.0, None)
            states = layer.attention.LayerNorm(own.o(attended.flatten(2)) + states)
            states = layer.output(layer.intermediate(states), states)
        last: Tensor = states[0]
        return last

    def bias(self, length: int) -> Tensor:
        """Return the table of biases, which all the layers share."""
        encoder = self.module.encoder
        states = encoder.relative_attention_bias.weight.new_empty(1, length, 0)
        bias: Tensor = encoder.compute_position_bias(states)
        return bias[0]


class DebertaStack(Stack):
    """DeBERTa from version 2, where each token's content also attends to its distance from another.

    transformers projects the 512 distances again in every layer of every pass. Here that is done once.
    """

    registers_attention = False

    def __call__(
        self, packing: Packing, sources: Tensor | None = None, shift: Shift | None = None
    ) -> Tensor:
        """Run the network without dropout, so it serves for inference only."""
        return self.run(packing)[0]

    def run(
        self,
        packing: Packing,
        token_type_ids: Tensor | None = None,
        firsts: bool = False,
        depth: int | None = None,
    ) -> Tensor:
        """Return the states after `depth` layers or after all, (1, tokens, width).

        With `firsts`, the last layer keeps only the first token of each sequence.
        """
        config, convolution = self.module.config, self.module.encoder.conv
        embedded = states = self.module.embeddings(packing.ids, token_type_ids, packing.places)
        for number, layer in enumerate(self.layers[:depth]):
            own = layer.attention.self
            query, key, value = (
                _by_head(part(states), config.num_attention_heads)
                for part in (own.query_proj, own.key_proj, own.value_proj)
            )
            attended = packing.within(number, query, key, value, self._scale, 0.0, None).flatten(2)
            if firsts and layer is self.layers[-1]:
                attended, states = (part[packing.places == 0][None] for part in (attended, states))
            states = layer.attention.output(attended, states)
            states = layer.output(layer.intermediate(states), states)
            if number == 0 and convolution is not None:
                states = _convolved(convolution, embedded, states, packing.places[0])
        last: Tensor = states
        return last

    def bias(self, length: int) -> Bias:
        """Return a function that gives each layer's two tables of distances, as `Bias` describes."""
        encoder = self.module.encoder
        distances = encoder.get_rel_pos(encoder.rel_embeddings.weight.new_empty(length, 0))[0]
        span = self.layers[0].attention.self.pos_ebd_size
        # Entry m is the tables' row for a query that is `length - 1 - m` tokens after its key.
        rows = (torch.cat([distances[:, 0].flip(0), distances[0, 1:]]) + span).clamp(
            0, 2 * span - 1
        )

        def tables(layer: int) -> tuple[Tensor, Tensor]:
            own = self._distances[layer]
            return own["c2p"].index_select(1, rows), own["p2c"].index_select(1, rows.flip(0))

        return tables

    @functools.cached_property
    def _scale(self) -> float:
        """The factor of attention's scores, which are a sum of three terms."""
        scale: float = (3 * self.layers[0].attention.self.attention_head_size) ** -0.5
        return scale

    @functools.cached_property
    def _distances(self) -> list[dict[str, Tensor]]:
        """For each layer, the scaled keys and queries of the distances, (heads, distances, width)."""
        table, heads = (
            self.module.encoder.get_rel_embedding(),
            self.module.config.num_attention_heads,
        )
        projected = []
        for own in (layer.attention.self for layer in self.layers):
            if own.share_att_key:
                parts = {"c2p": own.key_proj, "p2c": own.query_proj}
            else:
                parts = {"c2p": own.pos_key_proj, "p2c": own.pos_query_proj}
            projected.append(
                {
                    kind: _by_head(part(table[None]), heads)[0] * self._scale
                    for kind, part in parts.items()
                }
            )
        return projected


def _by_head(states: Tensor, heads: int) -> Tensor:
    """From (1, tokens, heads x width) to (1, heads, tokens, width)."""
    return torch.unflatten(states, 2, (heads, -1)).transpose(1, 2)


def _convolved(convolution: Any, embedded: Tensor, states: Tensor, places: Tensor) -> Tensor:
    """The convolution after the largest models' first layer, which needs its sequences padded."""
    cells = (places == 0).cumsum(0) - 1, places
    lengths = cells[0].bincount().tolist()
    inputs = (embedded[0], states[0], torch.ones_like(places))
    padded = (nn.utils.rnn.pad_sequence(list(part.split(lengths)), True) for part in inputs)
    result: Tensor = convolution(*padded)[cells]
    return result[None]

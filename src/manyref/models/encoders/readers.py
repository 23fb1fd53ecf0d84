"""The networks behind `quality`. They read a request with its response, and return their states."""

import dataclasses
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from manyref.models.acceleration.layers import speed_up
from manyref.models.acceleration.linear import linear
from manyref.models.acceleration.stacks import T5Stack
from manyref.models.encoders.encoder import Encoder, load_encoder
from manyref.models.guest import inference
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.networks import load_network, load_tokenizer
from manyref.models.store import Models, stored

States = NDArray[np.float32]

T5_PROMPT = ("Request:", "Response:", "Is the response sensible?")
_T5_SKIMMED = 3  # the encoder layers that it takes to see word order
T5_ENCODER_LAYERS = (8, 12)
T5_DECODER_LAYERS = (6, 12)
_T5_DECODED_TOGETHER = 96  # responses, which share one reading of the decoder's weights
_ENCODER_LAYERS = 10  # above these, a model trained for entailment forgets all else


class Framed(NamedTuple):
    """A sequence of token ids, in which the response is `ids[start:stop]`."""

    ids: list[int]
    start: int
    stop: int

    @classmethod
    def of(cls, before: list[int], response: list[int], after: list[int]) -> "Framed":
        """Join the three parts."""
        return cls([*before, *response, *after], len(before), len(before) + len(response))

    def mean(self, states: Tensor) -> Tensor:
        """Average the response's part of a sequence's states, which are (tokens, ...)."""
        return states[self.start : self.stop].mean(dim=0)


class Network(Protocol):
    """A reader's network. It takes token ids, and returns one row of states per item."""

    def read(self, pairs: Sequence[tuple[list[int], list[int]]]) -> States:
        """Return the states for each request with its response."""

    def skim(self, windows: Sequence[list[int]]) -> States:
        """Return the states for each stretch of text alone, from enough layers to show word order."""


class T5Reader:
    """Flan-T5, asked whether a response is sensible: one encoder pass and one decoder step."""

    def __init__(
        self, models: Models, checkpoint: Checkpoint, hardware: Hardware, adapter: Path
    ) -> None:
        if hardware.precision == "fp16":  # T5's activations overflow in it
            hardware = dataclasses.replace(hardware, precision="fp32")
        t5 = load_network(checkpoint, "T5Model", hardware)
        _adapt(t5, adapter)
        tokenizer = load_tokenizer(models, checkpoint)
        # The decoder reads one token per response, too few to repay preparing its weights.
        speed_up(t5.encoder, tokenizer, hardware)
        self._encoder, self._stack = Encoder(t5.encoder, tokenizer, hardware), T5Stack(t5.encoder)
        self._decoder = t5.decoder
        self._request, self._response, question = tokenizer.encode(T5_PROMPT)
        self._question, self._end = question + tokenizer.suffix, tokenizer.suffix

    @inference()
    def read(self, pairs: Sequence[tuple[list[int], list[int]]]) -> States:
        """Return the response's mean states in two encoder layers, and two states of the decoder."""
        framed = [
            Framed.of(self._request + request + self._response, response, self._question)
            for request, response in pairs
        ]
        encoded, rows = self._encode(framed, T5_ENCODER_LAYERS), {}
        while some := dict(islice(encoded, _T5_DECODED_TOGETHER)):
            steps = self._decode([layers[:, -1] for layers in some.values()])
            for (n, layers), step in zip(some.items(), steps, strict=True):
                rows[n] = torch.cat([framed[n].mean(layers).flatten(), step])
        return _in_order(rows)

    @inference()
    def skim(self, windows: Sequence[list[int]]) -> States:
        """Return each window's mean states after the first few layers."""
        framed = [Framed.of([], window, self._end) for window in windows]
        encoded = self._encode(framed, (_T5_SKIMMED,))
        return _in_order({n: framed[n].mean(layers[:, 0]) for n, layers in encoded})

    def _encode(self, items: list[Framed], depths: Sequence[int]) -> Iterator[tuple[int, Tensor]]:
        """Each item's index with its normed states at some depths, (tokens, depths, width)."""

        def forward(sequences: Sequence[Sequence[int]]) -> Tensor:
            layers = self._stack.layer_by_layer(self._encoder.packing(sequences))
            wanted = enumerate(islice(layers, max(depths) + 1))
            return _unit(torch.stack([states for n, states in wanted if n in depths], dim=1))

        return self._encoder.each([item.ids for item in items], forward, "Reading answers")

    def _decode(self, last_layers: list[Tensor]) -> Tensor:
        """Run the decoder's first step on each item's encoded states, (tokens, width).

        The result is (items, `T5_DECODER_LAYERS` x width).
        """
        decoder, scale = self._decoder, self._encoder.module.final_layer_norm.weight
        encoded = (pad_sequence(last_layers, batch_first=True) * scale).to(scale.dtype)
        real = self._encoder.mask(last_layers).bool()[:, None]
        start = decoder.embed_tokens.weight[decoder.config.decoder_start_token_id]
        state, found = start.float().repeat(len(encoded), 1), []
        for depth, block in enumerate(decoder.block, start=1):
            own, across, last = block.layer
            # A lone token attends only to itself, so its own query and key are not needed.
            state = state + _apply(own.layer_norm(state), own.SelfAttention.v, own.SelfAttention.o)
            state = state + _attend(across.EncDecAttention, across.layer_norm(state), encoded, real)
            dense, normed = last.DenseReluDense, last.layer_norm(state)
            gate = functional.gelu(_apply(normed, dense.wi_0), approximate="tanh")
            state = state + _apply(gate * _apply(normed, dense.wi_1), dense.wo)
            if depth in T5_DECODER_LAYERS:
                found.append(_unit(state))
        return self._encoder.hardware.finite(torch.cat(found, dim=1))


class EncoderReader:
    """A multilingual encoder, which reads a request and its response as a pair of texts."""

    def __init__(self, models: Models, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._encoder = load_encoder(models, checkpoint, hardware, _ENCODER_LAYERS)

    @inference()
    def read(self, pairs: Sequence[tuple[list[int], list[int]]]) -> States:
        """The mean state of each response's tokens."""
        first, separator = self._encoder.tokenizer.prefix, self._encoder.tokenizer.suffix
        framed = [Framed.of(first + a + separator, b, separator) for a, b in pairs]
        encoded = self._encoder.each([item.ids for item in framed])
        return _in_order({n: framed[n].mean(states) for n, states in encoded})

    def skim(self, windows: Sequence[list[int]]) -> States:
        """Read each window as the response to an empty request."""
        return self.read([([], window) for window in windows])


@stored
def load_reader(
    models: Models, checkpoint: Checkpoint, hardware: Hardware, adapter: Path
) -> Network:
    """Load the kind of reader that a checkpoint is. Only Flan-T5 takes the adapter."""
    if checkpoint.config.get("model_type") == "t5":
        return T5Reader(models, checkpoint, hardware, adapter)
    return EncoderReader(models, checkpoint, hardware)


def _adapt(network: torch.nn.Module, adapter: Path) -> None:
    """Add a fitted change of low rank (LoRA) to some layers' weights, where it then costs no time."""
    factors = load_file(adapter)
    for name in {key.rpartition(".")[0] for key in factors}:
        weight = network.get_parameter(f"{name}.weight").data
        up, down = (factors[f"{name}.{side}"].to(weight) for side in ("up", "down"))
        weight.addmm_(up, down)


def _attend(attention: Any, state: Tensor, encoded: Tensor, real: Tensor) -> Tensor:
    """Let one token per item, (items, width), attend to the `real` tokens of `encoded`.

    `encoded` is (items, tokens, width). Moving the one query through the keys' weights is far
    cheaper than making every token's key, and the same goes for the values.
    """
    keys, values = (
        layer.weight.unflatten(0, (attention.n_heads, -1)) for layer in (attention.k, attention.v)
    )
    query = torch.unflatten(_apply(state, attention.q), 1, keys.shape[:2])
    scores = torch.einsum("bhd,hdw->bhw", query, keys) @ encoded.mT
    attended = scores.masked_fill(~real, -torch.inf).softmax(dim=2) @ encoded
    return _apply(torch.einsum("bhw,hdw->bhd", attended, values).flatten(1), attention.o)


def _apply(states: Tensor, *layers: Any) -> Tensor:
    """Run T5's linear layers, which have no bias, one after another."""
    for layer in layers:
        states = linear(states, layer.weight)
    return states


def _unit(states: Tensor) -> Tensor:
    return functional.rms_norm(states, states.shape[-1:])


def _in_order(rows: dict[int, Tensor]) -> States:
    return torch.stack([rows[n] for n in range(len(rows))]).cpu().numpy()

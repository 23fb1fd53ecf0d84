"""Networks that read a request with its response, and give states for small fitted heads."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from manyref.models.acceleration.linear import prepack
from manyref.models.encoders.encoder import load_encoder
from manyref.models.guest import inference
from manyref.models.hardware import Hardware, run_batches
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.networks import load_network, load_tokenizer
from manyref.models.store import Models, stored
from manyref.runtime import progress

States = NDArray[np.float32]

_T5_PROMPT = ("Request:", "Response:", "Is the response sensible?")
_T5_SKIMMED = 3  # the encoder layers that it takes to see word order
_T5_ENCODER_LAYERS = (8, 12)
_T5_DECODER_LAYERS = (6, 12)
_ENCODER_LAYERS = 10  # above these, a model trained for entailment forgets all else
_MASKED = -1e9


class Framed(NamedTuple):
    """A sequence of token ids, in which the response is `ids[start:stop]`."""

    ids: list[int]
    start: int
    stop: int

    @classmethod
    def of(cls, before: list[int], response: list[int], after: list[int]) -> "Framed":
        """Join the three parts."""
        return cls([*before, *response, *after], len(before), len(before) + len(response))


class Network(Protocol):
    """Takes token ids, and gives a row of states per item."""

    def read(self, pairs: Sequence[tuple[list[int], list[int]]]) -> States:
        """What it makes of each request with its response."""

    def skim(self, windows: Sequence[list[int]]) -> States:
        """What it makes of each stretch of text alone, as cheaply as will show word order."""


class T5Reader:
    """Flan-T5, asked whether a response is sensible: one encoder pass and one decoder step."""

    def __init__(self, models: Models, checkpoint: Checkpoint, hardware: Hardware) -> None:
        if hardware.precision == "fp16":  # T5's activations overflow in it
            hardware = dataclasses.replace(hardware, precision="fp32")
        self._hardware, self._t5 = hardware, load_network(checkpoint, "T5Model", hardware)
        tokenizer = load_tokenizer(models, checkpoint)
        self._request, self._response, question = tokenizer.encode(_T5_PROMPT)
        self._question, self._end = question + tokenizer.suffix, tokenizer.suffix
        self._heads = self._t5.config.num_heads
        # The decoder has one query, so it is cheaper to move that than every token's key and value.
        self._keys_and_values = []
        for block in self._t5.decoder.block:
            attention = block.layer[1].EncDecAttention
            weights = [layer.weight.detach() for layer in (attention.k, attention.v)]
            self._keys_and_values.append([w.unflatten(0, (self._heads, -1)) for w in weights])
            # A lone token attends only to itself, so its own query and key are not needed.
            own = block.layer[0].SelfAttention
            del attention.k, attention.v, own.q, own.k
        prepack(self._t5)

    def read(self, pairs: Sequence[tuple[list[int], list[int]]]) -> States:
        """The response's mean states in two encoder layers, and two of the decoder's states."""

        def work(batch: list[Framed]) -> Tensor:
            layers, mask = self._encode(batch, len(self._t5.encoder.block))
            means = [_response_means(_unit(layers[n]), batch) for n in _T5_ENCODER_LAYERS]
            steps = self._decode(self._t5.encoder.final_layer_norm(layers[-1]), mask)
            return torch.cat([*means, *(_unit(steps[n]) for n in _T5_DECODER_LAYERS)], dim=1)

        framed = [
            Framed.of(self._request + request + self._response, response, self._question)
            for request, response in pairs
        ]
        return self._in_batches(framed, work)

    def skim(self, windows: Sequence[list[int]]) -> States:
        """Mean states after the first few layers."""
        return self._in_batches(
            [Framed.of([], window, self._end) for window in windows],
            lambda batch: _response_means(_unit(self._encode(batch, _T5_SKIMMED)[0][-1]), batch),
        )

    def _encode(self, batch: list[Framed], depth: int) -> tuple[list[Tensor], Tensor]:
        """Each layer's states from 0, (batch, tokens, width), and the mask, (batch, 1, tokens)."""
        rows = [torch.tensor(item.ids) for item in batch]
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
        ids = ids.to(self._hardware.device)
        layers = [self._t5.shared(ids.clamp(min=0)).float()]
        mask = torch.zeros_like(ids, dtype=self._hardware.dtype).masked_fill(ids < 0, _MASKED)
        blocks, size = self._t5.encoder.block, ids.shape[1]
        bias = blocks[0].layer[0].SelfAttention.compute_bias(size, size) + mask[:, None, None]
        for block in blocks[:depth]:
            step, states = block.layer[0], layers[-1]
            attention, normed = step.SelfAttention, step.layer_norm(states)
            query, key, value = (
                layer(normed).unflatten(2, (self._heads, -1)).transpose(1, 2)
                for layer in (attention.q, attention.k, attention.v)
            )
            mixed = functional.scaled_dot_product_attention(query, key, value, bias, scale=1.0)
            states = states + attention.o(mixed.transpose(1, 2).flatten(2))
            layers.append(states + _feed_forward(block.layer[1], states))
        return layers, mask[:, None]

    def _decode(self, encoded: Tensor, mask: Tensor) -> list[Tensor]:
        """Each layer's state at the decoder's first step, from 0, (batch, width)."""
        start = self._t5.shared.weight[self._t5.config.decoder_start_token_id]
        layers = [start.float().repeat(len(encoded), 1)]
        for block, (keys, values) in zip(
            self._t5.decoder.block, self._keys_and_values, strict=True
        ):
            own, across, last = block.layer
            state = layers[-1]
            state = state + own.SelfAttention.o(own.SelfAttention.v(own.layer_norm(state)))
            query = across.EncDecAttention.q(across.layer_norm(state))
            query = torch.einsum("bhd,hdw->bhw", query.unflatten(1, (self._heads, -1)), keys)
            attended = (query @ encoded.transpose(1, 2) + mask).softmax(dim=2) @ encoded
            mixed = torch.einsum("bhw,hdw->bhd", attended, values)
            state = state + across.EncDecAttention.o(mixed.flatten(1))
            layers.append(state + _feed_forward(last, state))
        return layers

    @inference()
    def _in_batches(self, items: list[Framed], work: Callable[[list[Framed]], Tensor]) -> States:
        order = sorted(range(len(items)), key=lambda n: -len(items[n].ids))
        lengths, parts = [len(items[n].ids) for n in order], []
        with progress.task("Reading answers", sum(lengths)) as advance:
            for part, states in run_batches(
                lengths,
                self._hardware.batch_tokens,
                lambda part: work([items[n] for n in order[part]]),
                padded=True,
            ):
                parts.append(self._hardware.finite(states).cpu().numpy())
                advance(sum(lengths[part]))
        return np.concatenate(parts)[np.argsort(order)]


class EncoderReader:
    """A multilingual encoder, which reads a request and its response as a pair of texts."""

    def __init__(self, models: Models, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._encoder = load_encoder(models, checkpoint, hardware, _ENCODER_LAYERS)

    @inference()
    def read(self, pairs: Sequence[tuple[list[int], list[int]]]) -> States:
        """The mean state of each response's tokens."""
        first, separator = self._encoder.tokenizer.prefix, self._encoder.tokenizer.suffix
        framed = [Framed.of(first + a + separator, b, separator) for a, b in pairs]
        means = {}
        for batch, states in self._encoder.states([item.ids for item in framed]):
            for n, own in zip(
                batch, states.split([len(framed[n].ids) for n in batch]), strict=True
            ):
                means[n] = own[framed[n].start : framed[n].stop].mean(dim=0).cpu().numpy()
        return np.stack([means[n] for n in range(len(framed))])

    def skim(self, windows: Sequence[list[int]]) -> States:
        """Each window as a response to nothing."""
        return self.read([([], window) for window in windows])


@stored
def load_reader(models: Models, checkpoint: Checkpoint, hardware: Hardware) -> Network:
    """Load the kind of reader that a checkpoint is."""
    kind = T5Reader if checkpoint.config.get("model_type") == "t5" else EncoderReader
    return kind(models, checkpoint, hardware)


def _feed_forward(step: Any, states: Tensor) -> Tensor:
    """T5's gated layer. Torch's own GELU gives the same numbers as transformers', in one pass."""
    layers, normed = step.DenseReluDense, step.layer_norm(states)
    gate = functional.gelu(layers.wi_0(normed), approximate="tanh")
    result: Tensor = layers.wo(gate.mul_(layers.wi_1(normed)).to(layers.wo.weight.dtype))
    return result


def _unit(states: Tensor) -> Tensor:
    return functional.rms_norm(states, states.shape[-1:])


def _response_means(states: Tensor, batch: list[Framed]) -> Tensor:
    """From (batch, tokens, width) to (batch, width)."""
    return torch.stack(
        [own[item.start : item.stop].mean(dim=0) for own, item in zip(states, batch, strict=True)]
    )

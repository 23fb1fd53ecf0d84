"""One forward pass over a packed row, for each family of architectures."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from manyref.models.acceleration.attention import Bias
from manyref.models.acceleration.packing import Packing

# Given a layer's number, what a VAE adds to the layer's input: (tokens, width).
Shift = Callable[[int], Tensor]


def layers_of(module: nn.Module) -> nn.ModuleList:
    """The list of layers in an encoder or a decoder."""
    return next(child for child in module.modules() if isinstance(child, nn.ModuleList))


class Stack(ABC):
    """An encoder or a decoder of transformers', run on packed rows."""

    registers_attention = True  # whether its layers reach the packing through transformers

    def __init__(self, module: Any) -> None:
        self.module = module
        self.layers: Any = layers_of(module)

    @abstractmethod
    def __call__(
        self, packing: Packing, sources: Tensor | None = None, shift: Shift | None = None
    ) -> Tensor:
        """The last states, (tokens, width). A decoder's `sources` are (1, their tokens, width)."""

    def bias(self, length: int) -> Bias | None:
        """Return the bias of attention by the tokens' places, for sequences up to this length."""
        return None


class BertStack(Stack):
    """BERT and its relatives, which take each token's position as an input."""

    def __call__(
        self, packing: Packing, sources: Tensor | None = None, shift: Shift | None = None
    ) -> Tensor:
        """Run transformers' own forward pass on the packed row."""
        states: Tensor = self.module(**self.inputs(packing)).last_hidden_state[0]
        return states

    def inputs(self, packing: Packing) -> dict[str, Any]:
        """Return the arguments for this module, or for a classifier that is built on it."""
        # RoBERTa's positions start after the padding id.
        padding = self.module.embeddings.position_embeddings.padding_idx
        positions = packing.places if padding is None else packing.places + padding + 1
        return {"input_ids": packing.ids, "position_ids": positions, "packing": packing}


class CausalStack(Stack):
    """Decoder-only models, which take each token's position as an input."""

    def __call__(
        self, packing: Packing, sources: Tensor | None = None, shift: Shift | None = None
    ) -> Tensor:
        """Run transformers' own forward pass on the packed row."""
        states: Tensor = self.module(
            input_ids=packing.ids,
            position_ids=packing.places,
            attention_mask=packing.ids.new_ones(1, 1, 1, 1).bool(),  # so that none is built
            use_cache=False,
            packing=packing,
        ).last_hidden_state[0]
        return states


class BartStack(Stack):
    """The encoder or the decoder of BART and its relatives, whose norms and positions differ."""

    def __call__(
        self, packing: Packing, sources: Tensor | None = None, shift: Shift | None = None
    ) -> Tensor:
        """Embed the tokens and run the layers. In training, LayerDrop may skip some."""
        module = self.module
        states = module.embed_tokens(packing.ids) * getattr(module, "embed_scale", 1.0)
        states = states + nn.functional.embedding(packing.places, self._positions())
        if hasattr(module, "layernorm_embedding"):
            states = module.layernorm_embedding(states)
        states = nn.functional.dropout(states, module.dropout, module.training)
        given = () if sources is None else (sources,)
        for number, layer in enumerate(self.layers):
            if module.training and module.layerdrop and torch.rand([]) < module.layerdrop:
                continue
            if shift:
                states = states + shift(number).to(states.dtype)
            states = layer(states, None, *given, packing=packing)
        if hasattr(module, "layer_norm"):
            states = module.layer_norm(states)
        last: Tensor = states[0]
        return last

    def _positions(self) -> Any:
        """What is added to a token at each place, (places, width)."""
        table = self.module.embed_positions
        if hasattr(table, "weights"):  # M2M-100's sines, which start after the padding id
            return table.weights[table.padding_idx + 1 :]
        if hasattr(table, "offset"):  # learned
            return table.weight[table.offset :]
        return table.weight.detach()  # Marian's and Pegasus's sines


class T5Stack(Stack):
    """The encoder or the decoder of T5, whose positions are a bias in the attention."""

    def __call__(
        self, packing: Packing, sources: Tensor | None = None, shift: Shift | None = None
    ) -> Tensor:
        """Run the layers, and scale a decoder's states as its output layer expects."""
        module = self.module
        (states,) = deque(self.layer_by_layer(packing, sources, shift), maxlen=1)
        last: Tensor = module.dropout(module.final_layer_norm(states))
        if module.is_decoder and getattr(module.config, "scale_decoder_outputs", False):
            last = last * module.config.d_model**-0.5
        return last

    def layer_by_layer(
        self, packing: Packing, sources: Tensor | None = None, shift: Shift | None = None
    ) -> Iterator[Tensor]:
        """The embeddings and then each layer's states, (tokens, width).

        They are in fp32 at any precision, because they grow too large for half of it.
        """
        states = self.module.dropout(self.module.embed_tokens(packing.ids)).float()
        yield states[0]
        no_bias = states.new_zeros(())  # the packing's attention holds the real one
        for number, layer in enumerate(self.layers):
            if shift:
                states = states + shift(number)
            states = layer(states, None, no_bias, sources, None, no_bias, packing=packing)[0]
            yield states[0]

    def bias(self, length: int) -> Tensor:
        """Return the first layer's table of biases, which all the layers share."""
        bias: Tensor = self.module.block[0].layer[0].SelfAttention.compute_bias(length, length)
        return bias[0].contiguous()

"""Token states from any encoder."""

from collections.abc import Iterator, Sequence, Sized
from typing import Any

import torch
from torch import Tensor

from manyref.models.acceleration.linear import prepack
from manyref.models.acceleration.packing import (
    PACKABLE,
    Packing,
    enable_packing,
    layers_of,
    packed,
    pad,
)
from manyref.models.acceleration.relative import trim_relative_positions
from manyref.models.guest import inference
from manyref.models.hardware import Hardware, run_batches
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.networks import length_limit, load_network, load_tokenizer
from manyref.models.loading.tokenizer import Tokenizer
from manyref.models.store import Models, stored
from manyref.runtime import progress


class Encoder:
    """Runs a stack of layers over sequences of token ids."""

    def __init__(
        self, stack: Any, tokenizer: Tokenizer, hardware: Hardware, pack: bool = True
    ) -> None:
        self.stack, self.tokenizer, self.hardware = stack, tokenizer, hardware
        self.limit = length_limit(stack, tokenizer)
        self.packs = pack and stack.config.model_type in PACKABLE and len(layers_of(stack)) > 0
        if self.packs:
            enable_packing(stack)
        elif stack.config.model_type == "deberta-v2":
            trim_relative_positions(stack)

    def tensor(self, rows: Sequence[Sequence[int]], filler: int | None = None) -> Tensor:
        """Rows as a padded batch on the device."""
        filler = self.tokenizer.inner.pad_token_id or 0 if filler is None else filler
        return torch.from_numpy(pad(rows, filler)).to(self.hardware.device)

    def mask(self, sequences: Sequence[Sized]) -> Tensor:
        """Which tokens of the padded batch are real."""
        return self.tensor([[1] * len(sequence) for sequence in sequences], 0)

    def call(self, network: Any, sequences: Sequence[Sequence[int]], **inputs: Tensor) -> Any:
        """One pass of the stack, or of a network built on it."""
        if not self.packs:
            return network(
                input_ids=self.tensor(sequences), attention_mask=self.mask(sequences), **inputs
            )
        with packed(Packing.of(list(map(len, sequences)), self.hardware.device)):
            return network(input_ids=self.tensor(sequences), **inputs)

    def forward(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """The states of one batch's real tokens, end to end: (tokens, width)."""
        output = self.call(self.stack, sequences)
        self._output_class = type(output)
        states: Tensor = output.last_hidden_state
        return states[0] if self.packs else states[self.mask(sequences).bool()]

    def as_output(self, states: Tensor) -> Any:
        """States from `forward`, padded, in the stack's own class, which its decoder expects."""
        return self._output_class(last_hidden_state=states)

    def batches(
        self, sequences: Sequence[Sequence[int]], work: Any, label: str
    ) -> Iterator[tuple[list[int], Any]]:
        """Yield batches of indices, longest sequences first, with the result of `work` on each."""
        order = sorted(range(len(sequences)), key=lambda n: -len(sequences[n]))
        lengths = [len(sequences[n]) for n in order]
        run = inference()(lambda part: self.hardware.finite(work(order[part])))
        with progress.task(label, sum(lengths) if label else 0) as advance:
            for part, result in run_batches(
                lengths, self.hardware.batch_tokens, run, not self.packs
            ):
                yield order[part], result
                advance(sum(lengths[part]))

    def states(self, sequences: Sequence[Sequence[int]]) -> Iterator[tuple[list[int], Tensor]]:
        """Batch by batch, the indices of some sequences and their states in fp32, end to end."""
        return self.batches(
            sequences, lambda batch: self.forward([sequences[n] for n in batch]).float(), "Encoding"
        )


@stored
def load_encoder(
    models: Models, checkpoint: Checkpoint, hardware: Hardware, layers: int | None = None
) -> Encoder:
    """Load an encoder, with only its first `layers` layers."""
    settings = {} if layers is None else {"num_hidden_layers": layers}
    network = load_network(checkpoint, "AutoModel", hardware, **settings)
    stack = network.get_encoder() if hasattr(network, "decoder") else network
    prepack(stack)
    return Encoder(stack, load_tokenizer(models, checkpoint), hardware)

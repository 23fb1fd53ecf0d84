"""Token states from any encoder."""

import functools
from collections.abc import Callable, Iterator, Sequence, Sized
from itertools import chain
from typing import Any

import torch
from torch import Tensor

from manyref.models.acceleration.attention import pad
from manyref.models.acceleration.families import stack_for
from manyref.models.acceleration.layers import speed_up
from manyref.models.acceleration.packing import Packing
from manyref.models.acceleration.stacks import CausalStack, layers_of
from manyref.models.acceleration.threads import even_batches, side_by_side
from manyref.models.guest import inference
from manyref.models.hardware import Hardware, run_batches
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.networks import length_limit, load_network, load_tokenizer
from manyref.models.loading.tokenizer import Ids, Pair, Tokenizer
from manyref.models.store import Models, stored
from manyref.runtime import progress

# The states of sequences that an encoder has read, so that another metric need not read them again.
Memory = dict[Ids, Tensor]

_MOST_REMEMBERED, _LONGEST_REMEMBERED = 4000, 64  # sequences, and the tokens of one
_LEAST_FULL = 0.4  # a batch with less of its budget does not repay a core's reading of the weights


class Encoder:
    """Runs a module over sequences of token ids, which are packed if possible and otherwise padded."""

    def __init__(
        self, module: Any, tokenizer: Tokenizer, hardware: Hardware, pack: bool = True
    ) -> None:
        self.module, self.tokenizer, self.hardware = module, tokenizer, hardware
        self.limit = length_limit(module, tokenizer)
        family = stack_for(module.config) if pack else None
        self.stack = None
        if family is not None and family is not CausalStack and len(layers_of(module)):
            self.stack = family(module)

    def tensor(self, rows: Sequence[Sequence[int]], filler: int | None = None) -> Tensor:
        """Rows as a padded batch on the device, (rows, longest)."""
        if filler is None:
            filler = self.tokenizer.inner.pad_token_id or 0
        return torch.from_numpy(pad(rows, filler)).to(self.hardware.device)

    def mask(self, sequences: Sequence[Sized]) -> Tensor:
        """1 for each real token of the padded batch, (sequences, longest)."""
        return self.tensor([[1] * len(sequence) for sequence in sequences], 0)

    def types(self, pairs: Sequence[Pair]) -> dict[str, Tensor]:
        """Return the ids that say which of its two texts each token is in, if the model takes them."""
        rows = [row for pair in pairs if (row := self.tokenizer.types(pair))]
        if not rows:
            return {}
        return {"token_type_ids": self.tensor([[*chain(*rows)]] if self.stack else rows, 0)}

    def packing(self, sequences: Sequence[Sequence[int]]) -> Packing:
        """A batch as one packed row."""
        bias = self.stack.bias(max(map(len, sequences))) if self.stack else None
        return Packing.of(sequences, self.hardware, bias)

    def forward(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """The states of one batch's real tokens, end to end: (tokens, width)."""
        if self.stack:
            return self.stack(self.packing(sequences))
        mask = self.mask(sequences)
        output = self.module(input_ids=self.tensor(sequences), attention_mask=mask)
        states: Tensor = output.last_hidden_state[mask.bool()]
        return states

    def batches(
        self, sequences: Sequence[Sized], work: Callable[[list[int]], Tensor], label: str
    ) -> Iterator[tuple[list[int], Tensor]]:
        """Yield batches of indices, longest sequences first, with the result of `work` on each."""
        order = sorted(range(len(sequences)), key=lambda n: -len(sequences[n]))
        lengths = [len(sequences[n]) for n in order]

        @inference()
        def run(part: slice) -> Tensor:
            return self.hardware.finite(work(order[part]))

        with progress.task(label, sum(lengths)) as advance:
            for part, result in self._run_all(lengths, run):
                yield order[part], result
                advance(sum(lengths[part]))

    def _run_all(
        self, lengths: list[int], run: Callable[[slice], Tensor]
    ) -> Iterator[tuple[slice, Tensor]]:
        """Yield each batch of the sequences with these lengths, and its result."""
        budget, threads = self.hardware.batch_tokens, torch.get_num_threads()
        fills_every_core = 1 < threads <= min(len(lengths) / 2, sum(lengths) / budget / _LEAST_FULL)
        if self.hardware.precision == "int8" and self.stack is None:
            # Each sequence runs alone on one thread, or its batch would change its rounding.
            parts = [slice(n, n + 1) for n in range(len(lengths))]
        elif self.stack and self.hardware.device == "cpu" and fills_every_core:
            parts = even_batches(lengths, budget, threads)
        else:
            return run_batches(lengths, budget, run, padded=self.stack is None)
        jobs = (functools.partial(run, part) for part in parts)
        return zip(parts, side_by_side(jobs, threads), strict=True)

    def states(
        self, sequences: Sequence[Sequence[int]], memory: Memory | None = None
    ) -> Iterator[tuple[list[int], Tensor]]:
        """Yield batches of indices, each with its sequences' fp32 states end to end, (tokens, width).

        Sequences that are in `memory` are not read again, and short new ones are added to it.
        """
        if memory is None:
            yield from self.batches(
                sequences,
                lambda batch: self.forward([sequences[n] for n in batch]).float(),
                "Encoding",
            )
            return
        keys = list(map(tuple, sequences))
        known = [n for n, key in enumerate(keys) if key in memory]
        new = [n for n, key in enumerate(keys) if key not in memory]
        if known:
            yield known, torch.cat([memory[keys[n]] for n in known])
        for batch, states in self.states([keys[n] for n in new]):
            indices = [new[place] for place in batch]
            lengths = [len(keys[n]) for n in indices]
            for n, own in zip(indices, torch.split(states, lengths), strict=True):
                if len(memory) < _MOST_REMEMBERED and len(own) <= _LONGEST_REMEMBERED:
                    memory[keys[n]] = own.clone()
            yield indices, states

    def each(
        self,
        sequences: Sequence[Sequence[int]],
        forward: Callable[[Sequence[Sequence[int]]], Tensor] | None = None,
        label: str = "Encoding",
    ) -> Iterator[tuple[int, Tensor]]:
        """Yield each sequence's index with its fp32 states. `forward` may replace the usual pass."""
        run = forward or self.forward
        for batch, states in self.batches(
            sequences, lambda batch: run([sequences[n] for n in batch]).float(), label
        ):
            lengths = [len(sequences[n]) for n in batch]
            yield from zip(batch, torch.split(states, lengths), strict=True)


@stored
def load_encoder(
    models: Models, checkpoint: Checkpoint, hardware: Hardware, layers: int | None = None
) -> Encoder:
    """Load an encoder, with only its first `layers` layers."""
    settings = {} if layers is None else {"num_hidden_layers": layers}
    # A sentence encoder's T5 has no decoder, and AutoModel would fill one with random numbers.
    is_t5 = checkpoint.config.get("model_type") in ("t5", "mt5", "umt5")
    kind = "AutoModelForTextEncoding" if is_t5 else "AutoModel"
    network = load_network(checkpoint, kind, hardware, as_stored=True, **settings)
    module = network.get_encoder() if is_t5 or hasattr(network, "decoder") else network
    tokenizer = load_tokenizer(models, checkpoint)
    speed_up(module, tokenizer, hardware)
    return Encoder(module, tokenizer, hardware)

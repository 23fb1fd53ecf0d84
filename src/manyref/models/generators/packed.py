"""The fast generators: no padding, one copy of each source, and a common prefix computed once."""

import functools
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from manyref.models.acceleration.attention import Attention, spans
from manyref.models.acceleration.head import Head
from manyref.models.acceleration.packing import Packing, Tree, as_row
from manyref.models.acceleration.stacks import Stack
from manyref.models.generators.base import Generator, Source
from manyref.models.generators.plain import Plain, PlainSeq2Seq
from manyref.models.generators.rules import Rules
from manyref.models.generators.search import beam_search, sample
from manyref.models.generators.sources import Sources
from manyref.models.generators.stepping import CausalStepper, Seq2SeqStepper, Stepper
from manyref.models.generators.strategy import Draws, Strategy
from manyref.models.loading.tokenizer import Ids


class Packed(Generator):
    """A generator whose decoder runs on packed rows.

    `plain` runs the same network through transformers, for whatever this class cannot do.
    """

    padded = False
    stepper: type[Stepper]

    def __init__(self, plain: Plain, stack: Stack) -> None:
        super().__init__(plain.network, plain.tokenizer, plain.hardware)
        self.plain, self.stack, self.device = plain, stack, plain.hardware.device

    @functools.cached_property
    def head(self) -> Head:
        """The output layer, for inference."""
        return Head(self.network)

    @abstractmethod
    def decode(self, sources: Sources, targets: Sequence[Ids]) -> tuple[Tensor, Tree]:
        """Put the targets' prefixes in a tree, and return it with its states, (tokens, width)."""

    def score(self, sources: Sequence[Source], targets: Sequence[Ids]) -> Tensor:
        """Decode the targets as a tree, and read each token's log-probability off its path."""
        states, tree = self.decode(Sources(sources), targets)
        positions = torch.from_numpy(np.concatenate(tree.paths)).to(self.device)
        tokens = torch.from_numpy(np.concatenate(targets)).to(self.device)
        if torch.is_inference_mode_enabled():
            return self.head.log_probs(states, positions, tokens)
        logits: Tensor = self.network.get_output_embeddings()(states)
        logits = logits + getattr(self.network, "final_logits_bias", 0)
        return logits.float().log_softmax(1)[positions, tokens]

    def search(
        self, sources: Sequence[Source], draws: Sequence[Draws], strategy: Strategy, steps: int
    ) -> list[list[int]]:
        """Search as search.py does, unless the model has settings that only `generate` knows."""
        config = self.network.generation_config
        if not Rules.cover(config, self.decoder_only):
            return self.plain.search(sources, draws, strategy, steps)
        rules = Rules(config, steps, [s.ids for s in sources] if self.decoder_only else None)
        seeds = [some.seeds for some in draws]
        rows = len(sources) * strategy.width if strategy.name == "beam" else sum(map(len, seeds))
        stepper = self.stepper(self.stack, self.head, self.hardware, Sources(sources), rows, steps)
        if strategy.name == "beam":
            return beam_search(stepper, rules, len(sources), strategy)
        return sample(stepper, rules, seeds, strategy)


class PackedSeq2Seq(Packed):
    """BART, T5 and their relatives."""

    plain: PlainSeq2Seq
    stepper = Seq2SeqStepper

    def read(self, sources: Sequence[Ids]) -> list[Source]:
        """Encode the sources. The states are (tokens, width)."""
        return self.plain.read(sources)

    def decode(self, sources: Sources, targets: Sequence[Ids]) -> tuple[Tensor, Tree]:
        """Let each token attend to the tokens before it, and to its source."""
        device = self.device
        tree = Tree.of(list(map(self.plain.decoder_input, targets)), sources.rows)
        sizes = np.bincount(sources.owners[tree.owners]).tolist()  # tokens per source
        packing = Packing(
            as_row(tree.ids, device),
            as_row(tree.places, device),
            within=tree.attention(device, self.stack.bias(max(map(len, targets)))),
            across=Attention(spans(sizes), sources.spans, device),
        )
        return self.stack(packing, sources.states[None], sources.shift(tree.owners)), tree


class PackedCausal(Packed):
    """Llama, Qwen and other decoder-only models. A prompt's last token starts each target."""

    stepper = CausalStepper

    def read(self, sources: Sequence[Ids]) -> list[Source]:
        """Return each prompt's keys and values, (tokens but the last, layers, 2, heads, width).

        Prompts that start alike, as with one system message, share the work on that start.
        """
        ordered = sorted(sources)
        tree = Tree.of(ordered, [0] * len(ordered))
        attention, layers = tree.attention(self.device), []

        def within(layer: int, query: Tensor, key: Tensor, value: Tensor, *rest: Any) -> Tensor:
            layers.append(torch.stack([key[0], value[0]]).permute(2, 0, 1, 3))
            return attention(layer, query, key, value, *rest)

        self.stack(Packing(as_row(tree.ids, self.device), as_row(tree.places, self.device), within))
        states, paths = torch.stack(layers, dim=1), dict(zip(ordered, tree.paths, strict=True))
        return [
            Source(ids, states.index_select(0, torch.from_numpy(paths[ids][:-1]).to(self.device)))
            for ids in sources
        ]

    def decode(self, sources: Sources, targets: Sequence[Ids]) -> tuple[Tensor, Tree]:
        """Let each token attend to its prompt, and to the tokens before it."""
        device, prompts = self.device, sources.states
        inputs = [(s.ids[-1], *t[:-1]) for s, t in zip(sources.rows, targets, strict=True)]
        tree = Tree.of(inputs, sources.rows)
        keys = [
            np.concatenate([sources.spans[owner], len(prompts) + path])
            for owner, path in zip(sources.owners, tree.paths, strict=True)
        ]
        attention = Attention(tree.tails, keys, device, causal=True)

        def within(layer: int, query: Tensor, key: Tensor, value: Tensor, *rest: Any) -> Tensor:
            key, value = (
                torch.cat([prompts[:, layer, side], own[0].transpose(0, 1)]).transpose(0, 1)[None]
                for side, own in enumerate((key, value))
            )
            return attention(layer, query, key, value, *rest)

        places = sources.lengths[sources.owners[tree.owners]] + tree.places
        return self.stack(Packing(as_row(tree.ids, device), as_row(places, device), within)), tree

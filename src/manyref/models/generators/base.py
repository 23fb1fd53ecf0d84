"""The generator protocol: a network that scores and writes a target, given a source."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from manyref.models.generators.strategy import Draws, Strategy
from manyref.models.guest import inference
from manyref.models.hardware import Hardware, run_batches
from manyref.models.loading.networks import length_limit
from manyref.models.loading.tokenizer import Ids, Tokenizer
from manyref.runtime import progress

_REMEMBERED_CELLS = 1 << 26  # of sources' states kept for a later call: 256 MB
_LOGITS_PER_TOKEN = 1 << 15  # of a batch's budget, where the network's own head makes them all


@dataclass(frozen=True, eq=False)
class Source:
    """A source that a generator has read. All its targets share that work."""

    ids: Ids
    states: Tensor  # (tokens, ...): an encoder's states, or a prompt's keys and values
    shift: Tensor | None = None  # (layers, width): what a VAE adds to each decoder layer's input


class Generator(ABC):
    """A sequence-to-sequence or decoder-only network. `load_generator` picks the implementation."""

    padded: bool  # whether each target of a batch is padded, and has its own copy of the source

    def __init__(self, network: Any, tokenizer: Tokenizer, hardware: Hardware) -> None:
        self.network, self.tokenizer, self.hardware = network, tokenizer, hardware
        self.decoder_only = not network.config.is_encoder_decoder
        # The most tokens of a text; with no encoder, of a source and its target together.
        self.limit = length_limit(
            network if self.decoder_only else network.get_encoder(), tokenizer
        )

    @abstractmethod
    def read(self, sources: Sequence[Ids]) -> list[Source]:
        """Do the work on one batch of sources that does not depend on their targets."""

    @abstractmethod
    def score(self, sources: Sequence[Source], targets: Sequence[Ids]) -> Tensor:
        """Return the log-probability of each token of `targets[i]` given `sources[i]`, end to end.

        Targets of the same source must be neighbours. They share the most work if they are sorted.
        """

    @abstractmethod
    def search(
        self, sources: Sequence[Source], draws: Sequence[Draws], strategy: Strategy, steps: int
    ) -> list[list[int]]:
        """Write a sequence of at most `steps` tokens for each draw of each source, in that order.

        A sample depends only on its source and its seed. Beam search gives its best sequences.
        """

    @inference()
    def log_probs(
        self, pairs: Sequence[tuple[Ids, Ids]], memory: dict[Ids, Source] | None = None
    ) -> list[NDArray[np.float32]]:
        """For each (source, target), the log-probability of each target token.

        `memory` keeps a bounded number of read sources from one call to the next.
        """
        targets: dict[Ids, list[Ids]] = {}
        for ids, target in dict.fromkeys(pairs):
            targets.setdefault(ids, []).append(target)
        results: dict[tuple[Ids, Ids], NDArray[np.float32]] = {}
        with progress.task("Scoring pairs", sum(map(len, targets.values()))) as advance:
            for sources in self._read_in_batches(list(targets), {} if memory is None else memory):
                batch = [(s, target) for s in sources for target in sorted(targets[s.ids])]
                for scored, values in self._score_in_batches(batch):
                    ends = np.cumsum([len(target) for _, target in scored])
                    keys = [(source.ids, target) for source, target in scored]
                    results.update(zip(keys, np.split(values, ends[:-1]), strict=True))
                    advance(len(scored))
        return [results[pair] for pair in pairs]

    def _read_in_batches(
        self, sources: list[Ids], memory: dict[Ids, Source]
    ) -> Iterator[list[Source]]:
        def read(part: slice) -> list[Source]:
            new = [ids for ids in sources[part] if ids not in memory]
            known = [memory[ids] for ids in sources[part] if ids in memory]
            return known + self.read(new) if new else known

        sources.sort(key=lambda ids: (ids in memory, -len(ids)))
        held = sum(source.states.numel() for source in memory.values())
        lengths = list(map(len, sources))
        for _, batch in run_batches(lengths, self.hardware.batch_tokens, read, self.padded):
            held += sum(source.states.numel() for source in batch if source.ids not in memory)
            if held <= _REMEMBERED_CELLS:
                memory.update({source.ids: source for source in batch})
            yield batch

    def _score_in_batches(
        self, pairs: list[tuple[Source, Ids]]
    ) -> Iterator[tuple[list[tuple[Source, Ids]], NDArray[np.float32]]]:
        def score(part: slice) -> NDArray[np.float32]:
            values = self.score(*zip(*pairs[part], strict=True))
            return self.hardware.finite(values).float().cpu().numpy()

        budget = 2 * self.hardware.batch_tokens
        costs = [len(target) for _, target in pairs]
        if self.padded:
            pairs.sort(key=lambda pair: -len(pair[1]))
            share = 1 if self.decoder_only else 4  # a copy of encoded states is the cheaper
            costs = [len(target) + len(source.ids) // share for source, target in pairs]
            vocabulary = len(self.tokenizer.inner)
            budget = min(budget, self.hardware.batch_tokens * _LOGITS_PER_TOKEN // vocabulary)
        for part, values in run_batches(costs, budget, score, self.padded):
            yield pairs[part], values

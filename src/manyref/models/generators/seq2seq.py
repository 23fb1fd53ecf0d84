"""The log-probability of each token of a target, given a source."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from manyref.models.acceleration.head import Head
from manyref.models.acceleration.linear import prepack
from manyref.models.acceleration.packing import PACKABLE, enable_packing, packed
from manyref.models.acceleration.prefixes import pack_prefixes
from manyref.models.encoders.encoder import Encoder
from manyref.models.generators.latent import Latent, enable_shift, load_latent, shifted
from manyref.models.guest import inference
from manyref.models.hardware import Hardware, run_batches
from manyref.models.loading.hub import Checkpoint
from manyref.models.loading.networks import load_network, load_state, load_tokenizer
from manyref.models.loading.tokenizer import Tokenizer
from manyref.models.store import Models, stored
from manyref.runtime import progress
from manyref.runtime.errors import InputError, plural

Ids = tuple[int, ...]
_REMEMBERED_CELLS = 1 << 26  # of encoder states kept for a later call: 256 MB
_PLAIN_LOGITS = 1 << 25  # at a time, where the network's own head makes them


class Seq2Seq:
    """A sequence-to-sequence network. A source is encoded once for all its targets."""

    def __init__(
        self, network: Any, tokenizer: Tokenizer, hardware: Hardware, latent: Latent | None = None
    ) -> None:
        self.network, self.hardware, self.latent = network, hardware, latent
        pack = network.config.model_type in PACKABLE  # not so for two BERTs joined
        self.encoder = Encoder(network.get_encoder(), tokenizer, hardware, pack)
        self.tokenizer, self.limit = tokenizer, self.encoder.limit
        self.decoder = network.get_decoder()
        if self.encoder.packs:
            enable_packing(self.decoder)
        if latent:
            enable_shift(self.decoder)

    @functools.cached_property
    def head(self) -> Head:
        """The output layer, for inference."""
        return Head(self.network)

    def frame(self, texts: Sequence[str], targets: bool = False) -> list[Ids]:
        """Texts as a generator reads or writes them: framed, and cut at the model's length."""
        tokenizer, limit = self.encoder.tokenizer, self.encoder.limit
        tokenizer = tokenizer.targets if targets else tokenizer
        encoded = tokenizer.encode(texts, keep_unknown=True)
        if cut := sum(len(tokenizer.windows(ids, limit, "windows")) > 1 for ids in encoded):
            progress.log.warning(
                "The model reads %d tokens, which cuts short %s.", limit, plural(cut, "text")
            )
        return [tuple(tokenizer.windows(ids, limit, "truncate")[0]) for ids in encoded]

    def mean_shift(self, sources: Sequence[Tensor]) -> Tensor | None:
        """For a VAE, what the decoder gets for each source when z is the prior's mean."""
        return self.latent.project(self.latent.prior(sources).loc) if self.latent else None

    def decoder_input(self, target: Sequence[int]) -> list[int]:
        """What the decoder reads while it predicts `target`."""
        return [target[-1] if self._start is None else self._start, *target[:-1]]

    @functools.cached_property
    def _start(self) -> int | None:
        """None for the networks that start from the token which ends the target."""
        config, generation = self.network.config, self.network.generation_config
        if config.model_type in ("mbart", "plbart"):
            return None
        choices = (
            getattr(config, "decoder_start_token_id", None),
            generation.decoder_start_token_id,
            generation.bos_token_id,
            config.pad_token_id,
        )
        return int(next(token for token in choices if token is not None))

    @inference()
    def log_probs(
        self, pairs: Sequence[tuple[Ids, Ids]], memory: dict[Ids, Tensor] | None = None
    ) -> list[NDArray[np.float32]]:
        """For each (source, target), a log-probability a target token.

        `memory` keeps a bounded amount of encoder states from one call to the next.
        """
        targets: dict[Ids, list[Ids]] = {}
        for source, target in dict.fromkeys(pairs):
            targets.setdefault(source, []).append(target)
        results: dict[tuple[Ids, Ids], NDArray[np.float32]] = {}
        with progress.task("Scoring pairs", sum(map(len, targets.values()))) as advance:
            for states in self._encoded(list(targets), {} if memory is None else memory):
                batch = [
                    (source, target) for source in states for target in sorted(targets[source])
                ]
                costs = [len(target) for _, target in batch]
                budget = 2 * self.hardware.batch_tokens
                if not self.encoder.packs:  # each target is padded, with its own copy of the source
                    batch.sort(key=lambda pair: -len(pair[1]))
                    costs = [len(target) + len(source) // 4 for source, target in batch]
                    vocabulary = len(self.network.get_output_embeddings().weight)
                    budget = min(budget, _PLAIN_LOGITS // vocabulary)
                for part, values in run_batches(
                    costs,
                    budget,
                    lambda part: self._score(batch[part], states),
                    not self.encoder.packs,
                ):
                    ends = np.cumsum([len(target) for _, target in batch[part]])
                    results.update(zip(batch[part], np.split(values, ends[:-1]), strict=True))
                    advance(len(ends))
        return [results[pair] for pair in pairs]

    def _encoded(
        self, sources: list[Ids], memory: dict[Ids, Tensor]
    ) -> Iterator[dict[Ids, Tensor]]:
        """Batches of sources with their states."""
        known = [source for source in sources if source in memory]
        new = [source for source in sources if source not in memory]
        for part, _ in run_batches(
            list(map(len, known)), self.hardware.batch_tokens, lambda part: None
        ):
            yield {source: memory[source] for source in known[part]}
        held = sum(states.numel() for states in memory.values())
        for batch, joined in self.encoder.batches(
            new, lambda batch: self.encoder.forward([new[n] for n in batch]), ""
        ):
            parts = joined.split([len(new[n]) for n in batch])
            states = {new[n]: part for n, part in zip(batch, parts, strict=True)}
            if (held := held + joined.numel()) <= _REMEMBERED_CELLS:
                memory.update(states)
            yield states

    def _score(
        self, pairs: list[tuple[Ids, Ids]], states: dict[Ids, Tensor]
    ) -> NDArray[np.float32]:
        sources = {source: n for n, source in enumerate(dict.fromkeys(s for s, _ in pairs))}
        owners = [sources[source] for source, _ in pairs]
        targets, encoded = [target for _, target in pairs], [states[source] for source in sources]
        tokens = torch.tensor(
            [t for target in targets for t in target], device=self.hardware.device
        )
        shift = self.mean_shift(encoded)
        with shifted(None if shift is None else shift[owners]):
            if self.encoder.packs:
                values = self.head.log_probs(*self.decode(encoded, owners, targets), tokens)
            else:
                logits = self.plain_logits(encoded, owners, targets)
                values = -nn.functional.cross_entropy(logits, tokens, reduction="none")
        return self.hardware.finite(values).float().cpu().numpy()

    def decode(
        self,
        sources: Sequence[Tensor],
        owners: Sequence[int],
        targets: Sequence[Sequence[int]],
        share: bool = True,
    ) -> tuple[Tensor, Tensor]:
        """The decoder's packed states, and which of them predicts each target token."""
        inputs = list(map(self.decoder_input, targets))
        device = self.hardware.device
        packing, positions = pack_prefixes(inputs, owners, list(map(len, sources)), device, share)
        with packed(packing):
            states = self.decoder(
                input_ids=self.encoder.tensor(inputs),
                encoder_hidden_states=torch.cat(list(sources))[None],
                use_cache=False,
            ).last_hidden_state
        return states[0], torch.from_numpy(positions).to(device)

    def plain_logits(
        self, sources: Sequence[Tensor], owners: Sequence[int], targets: Sequence[Sequence[int]]
    ) -> Tensor:
        """The logits for each target token, by the network's own padded forward pass."""
        logits: Tensor = self.network(
            encoder_outputs=self.encoder.as_output(
                nn.utils.rnn.pad_sequence([sources[n] for n in owners], batch_first=True)
            ),
            attention_mask=self.encoder.mask([sources[n] for n in owners]),
            decoder_input_ids=self.encoder.tensor(list(map(self.decoder_input, targets))),
            use_cache=False,
        ).logits
        return logits[self.encoder.mask(targets).bool()].float()


def check_seq2seq(checkpoint: Checkpoint) -> None:
    """Refuse, before loading it, a model that has no decoder."""
    from transformers.models.auto.modeling_auto import (
        MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES as known,
    )

    if checkpoint.config.get("model_type") == "fsmt":
        raise InputError(
            f"{checkpoint.name} is an FSMT model, which manyref cannot run. Use another."
        )
    if checkpoint.config.get("model_type") not in known:
        raise InputError(
            f"{checkpoint.name} is not a sequence-to-sequence model. Use one like BART or T5."
        )


@stored
def load_generator(
    models: Models,
    checkpoint: Checkpoint,
    hardware: Hardware,
    state: tuple[Path, str] | None = None,
) -> Seq2Seq:
    """Load a network for inference. `state` is a state dict's path and digest."""
    network = load_network(checkpoint, "AutoModelForSeq2SeqLM", hardware)
    if state:
        load_state(network, state[0])
    model = Seq2Seq(
        network,
        load_tokenizer(models, checkpoint),
        hardware,
        load_latent(checkpoint, hardware.device),
    )
    prepack(network, keep=network.get_output_embeddings() if model.encoder.packs else None)
    return model

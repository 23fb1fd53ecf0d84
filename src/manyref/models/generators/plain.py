"""Any generator of transformers', by its own padded forward pass and its own `generate`."""

import functools
import inspect
import threading
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import Cache

from manyref.models.acceleration.attention import pad
from manyref.models.acceleration.stacks import layers_of
from manyref.models.encoders.encoder import Encoder
from manyref.models.generators.base import Generator, Source
from manyref.models.generators.rules import end_tokens
from manyref.models.generators.sampling import choose
from manyref.models.generators.strategy import Draws, Strategy
from manyref.models.hardware import Hardware
from manyref.models.loading.tokenizer import Ids, Tokenizer


class Plain(Generator):
    """A generator that runs transformers' own code. A subclass gives the inputs of `generate`."""

    padded = True

    @abstractmethod
    def _inputs(self, sources: Sequence[Source], rows: Tensor) -> dict[str, Any]:
        """The inputs of `generate`, whose row i continues `sources[rows[i]]`."""

    def search(
        self, sources: Sequence[Source], draws: Sequence[Draws], strategy: Strategy, steps: int
    ) -> list[list[int]]:
        """Call `generate`.

        To sample, each token is drawn here, and `generate` is given logits that allow only that
        token.
        """
        seeds = [some.seeds for some in draws]
        every_seed, step = np.concatenate(seeds), 0

        def draw(_history: Tensor, scores: Tensor) -> Tensor:
            nonlocal step
            step += 1
            self.hardware.finite(scores.amax(1))
            tokens = choose(scores, np.arange(len(scores)), every_seed, step, strategy)
            chosen = torch.from_numpy(tokens).to(scores.device)[:, None]
            return torch.full_like(scores, -torch.inf).scatter_(1, chosen, 0.0)

        settings: dict[str, Any]
        if strategy.name == "beam":
            rows = np.repeat(np.arange(len(sources)), strategy.width)
            settings = {"num_beams": strategy.width, "num_return_sequences": strategy.k}
            inputs = self._inputs(sources, torch.arange(len(sources)))
        else:
            rows = np.repeat(np.arange(len(sources)), list(map(len, seeds)))
            settings = {"num_beams": 1, "num_return_sequences": 1, "logits_processor": [draw]}
            inputs = self._inputs(sources, torch.from_numpy(rows))
        ends = end_tokens(self.network.generation_config)
        with _shifted(self.network, [sources[row] for row in rows.tolist()]):
            sequences = self.network.generate(
                **inputs,
                **settings,
                do_sample=False,
                max_new_tokens=steps,
                max_length=None,
                return_dict_in_generate=False,
            )
        given = inputs["input_ids"].shape[1] if self.decoder_only else 1
        return [_until_end(sequence, ends) for sequence in sequences[:, given:].tolist()]


class PlainSeq2Seq(Plain):
    """A sequence-to-sequence network. A source is encoded once, and copied for each target."""

    def __init__(self, network: Any, tokenizer: Tokenizer, hardware: Hardware, pack: bool) -> None:
        super().__init__(network, tokenizer, hardware)
        self._encoder = Encoder(network.get_encoder(), tokenizer, hardware, pack)
        config, generation = network.config, network.generation_config
        starts = (
            getattr(config, "decoder_start_token_id", None),
            generation.decoder_start_token_id,
            generation.bos_token_id,
            config.pad_token_id,
        )
        self._start = next(token for token in starts if token is not None)

    def decoder_input(self, target: Ids) -> Ids:
        """What the decoder reads while it predicts `target`."""
        if self.network.config.model_type in ("mbart", "plbart"):
            return (target[-1], *target[:-1])
        return (self._start, *target[:-1])

    def read(self, sources: Sequence[Ids]) -> list[Source]:
        """Encode the sources. The states are (tokens, width)."""
        states = self._encoder.forward(sources).split(list(map(len, sources)))
        return list(map(Source, sources, states))

    def score(self, sources: Sequence[Source], targets: Sequence[Ids]) -> Tensor:
        """One padded pass of the decoder."""
        encoder = self._encoder
        inputs = self._inputs(sources, torch.arange(len(sources)))
        del inputs["input_ids"]
        with _shifted(self.network, sources):
            logits = self.network(
                **inputs,
                decoder_input_ids=encoder.tensor(list(map(self.decoder_input, targets))),
                use_cache=False,
            ).logits
        real = encoder.mask(targets).bool()
        tokens = encoder.tensor(targets)[real]
        return -nn.functional.cross_entropy(logits[real].float(), tokens, reduction="none")

    def _inputs(self, sources: Sequence[Source], rows: Tensor) -> dict[str, Any]:
        ids = [source.ids for source in sources]
        states = nn.utils.rnn.pad_sequence([source.states for source in sources], batch_first=True)
        return {
            "input_ids": self._encoder.tensor(ids)[rows],
            "attention_mask": self._encoder.mask(ids)[rows],
            "encoder_outputs": self._output_class(last_hidden_state=states[rows]),
        }

    @functools.cached_property
    def _output_class(self) -> Any:
        """The class in which the decoder expects its sources' states."""
        probe = self._encoder.tensor([[self._start]])
        return type(self._encoder.module(input_ids=probe, attention_mask=torch.ones_like(probe)))


class PlainCausal(Plain):
    """A decoder-only network. Samples share the pass over their prompt, and scored targets do not."""

    def read(self, sources: Sequence[Ids]) -> list[Source]:
        """Return the sources as they are, since each is read together with its target."""
        return [Source(ids, torch.empty(0)) for ids in sources]

    def score(self, sources: Sequence[Source], targets: Sequence[Ids]) -> Tensor:
        """Read each prompt with its target. Padding on the right needs no mask, as no token sees it."""
        device, starts = self.hardware.device, np.array([len(s.ids) - 1 for s in sources])
        ids = pad([s.ids + target[:-1] for s, target in zip(sources, targets, strict=True)], 0)
        logits = self.network(
            input_ids=torch.from_numpy(ids).to(device),
            use_cache=False,
            **self._accepted(logits_to_keep=ids.shape[1] - int(starts.min())),
        ).logits
        starts -= ids.shape[1] - logits.shape[1]
        own = [logits[n, starts[n] : starts[n] + len(target)] for n, target in enumerate(targets)]
        tokens = torch.from_numpy(np.concatenate(targets)).to(device)
        return -nn.functional.cross_entropy(torch.cat(own).float(), tokens, reduction="none")

    def _inputs(self, sources: Sequence[Source], rows: Tensor) -> dict[str, Any]:
        device = self.hardware.device
        backwards = pad([source.ids[::-1] for source in sources], -1)
        ids = torch.from_numpy(backwards).flip(1).to(device)  # padded on the left
        ids, mask = ids.clamp(min=0), (ids >= 0).long()
        inputs = {"input_ids": ids[rows], "attention_mask": mask[rows]}
        if len(rows) == len(sources) or min(len(source.ids) for source in sources) == 1:
            return inputs
        result = self.network(
            input_ids=ids[:, :-1],
            attention_mask=mask[:, :-1],
            use_cache=True,
            **self._accepted(position_ids=(mask[:, :-1].cumsum(1) - 1).clamp(0), logits_to_keep=1),
        )
        for name in ("cache", "past_key_values"):  # by transformers' version
            cache = result.get(name)
            # `generate` cannot pick up from a recurrent layer's state, such as Mamba's.
            if isinstance(cache, Cache) and not any(getattr(cache, "is_linear", ())):
                cache.reorder_cache(rows.to(device))  # type: ignore[arg-type]
                return inputs | {name: cache}
        return inputs

    def _accepted(self, **arguments: Any) -> dict[str, Any]:
        """Keep only the arguments that this architecture takes."""
        taken = inspect.signature(self.network.forward).parameters
        return {name: value for name, value in arguments.items() if name in taken}


def _until_end(sequence: list[int], ends: list[int]) -> list[int]:
    """A sequence without the padding after its end token."""
    return next((sequence[: n + 1] for n, token in enumerate(sequence) if token in ends), sequence)


@contextmanager
def _shifted(network: Any, rows: Sequence[Source]) -> Iterator[None]:
    """Within this block, add each row's VAE shift to the decoder layers' inputs, in this thread only."""
    shifts = [row.shift for row in rows if row.shift is not None]
    caller = threading.get_ident()

    def add(shift: Tensor, _layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        if threading.get_ident() != caller:
            return inputs
        return (inputs[0] + shift[:, None].to(inputs[0].dtype), *inputs[1:])

    with ExitStack() as hooks:
        if shifts:
            by_layer = torch.stack(shifts, dim=1)  # (layers, rows, width)
            for layer, shift in zip(layers_of(network.get_decoder()), by_layer, strict=True):
                hooks.enter_context(layer.register_forward_pre_hook(functools.partial(add, shift)))
        yield

"""Writing outputs with a model on this machine, or on the machines of a Ray cluster."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from manyref.data.example import Example
from manyref.generation.writer import Written, messages_of, seed_of
from manyref.models.generators.strategy import Output, Strategy
from manyref.models.hardware import Hardware
from manyref.models.loading.chats import Chats
from manyref.models.loading.framing import Seq2SeqFraming
from manyref.models.loading.hub import Checkpoint, locate
from manyref.models.loading.kinds import check_generator, is_decoder_only
from manyref.models.loading.tokenizer import Ids, Tokenizer
from manyref.models.store import Models
from manyref.runtime.errors import InputError
from manyref.runtime.parallel import run_jobs

if TYPE_CHECKING:
    from manyref.models.generators.base import Generator

_OUTPUTS_PER_JOB = 2000


class LocalWriter:
    """Writes with a model from the hub or a folder. The weights are loaded at the first call of `write`."""

    def __init__(self, model: str, hardware: Hardware, seed: int, ray: str | None) -> None:
        self._checkpoint = locate(model, check_generator)
        self._hardware, self._seed, self._ray = hardware, seed, ray
        self.identity = self._checkpoint.revision, hardware.precision, seed

    def settings(self, strategy: Strategy) -> dict[str, float]:
        """Return the strategy's settings, with the usual values filled in."""
        return strategy.settings

    def check(self, examples: Sequence[Example], strategy: Strategy) -> None:
        """Refuse what the model could not write, before its weights load."""
        from manyref.models.generators.latent import has_latent
        from manyref.models.loading.networks import load_config, load_tokenizer, stated_limit

        checkpoint = self._checkpoint
        if strategy.name == "vae" and not has_latent(checkpoint):
            raise InputError(
                f"{checkpoint.name} is not a VAE. Train one with --latent 8, or use another strategy."
            )
        if is_decoder_only(checkpoint.name, checkpoint.config):
            tokenizer = load_tokenizer(Models(remember=True), checkpoint)
            _prompts(tokenizer, stated_limit(load_config(checkpoint), tokenizer), examples)

    def write(
        self, examples: Sequence[Example], strategy: Strategy, have: Sequence[int]
    ) -> Written:
        """Yield each example's position with its k outputs, without the first `have[n]` of them."""
        job = functools.partial(_write, self._checkpoint, self._hardware, strategy, self._seed)
        found = job(examples) if self._ray is None else self._on_cluster(job, examples, strategy)
        return ((n, outputs[have[n] :]) for n, outputs in found)

    def _on_cluster(
        self, job: Callable[..., Written], examples: Sequence[Example], strategy: Strategy
    ) -> Written:
        size = max(1, _OUTPUTS_PER_JOB // strategy.k)
        starts = range(0, len(examples), size)
        jobs = (functools.partial(_listed, job, examples[n : n + size]) for n in starts)
        results = run_jobs(jobs, heavy=True, ray=self._ray, device=self._hardware.device)
        for start, done in zip(starts, results, strict=True):
            yield from ((start + n, outputs) for n, outputs in done)


def write_outputs(
    model: "Generator", examples: Sequence[Example], strategy: Strategy, seed: int
) -> Written:
    """Yield each example's position with its outputs, which depend only on that example and the seed."""
    from manyref.models.generators.decoding import decode

    if model.decoder_only:
        sources = _prompts(model.tokenizer, model.limit, examples)
    else:
        texts = ["\n".join(message.content for message in messages_of(e)) for e in examples]
        sources = Seq2SeqFraming.of(model.tokenizer).sources(texts, model.limit)
    return decode(model, sources, [seed_of(example, seed) for example in examples], strategy)


def _prompts(tokenizer: Tokenizer, limit: int, examples: Sequence[Example]) -> list[Ids]:
    """Tokenise the prompts for a decoder-only model. A prompt that is too long is refused, and never cut."""
    chats, prompts = Chats(tokenizer), []
    for example in examples:
        try:
            prompts.append(chats.prompt(messages_of(example)))
        except InputError as error:
            raise InputError(f"{example.label}: {error}") from None
        if len(prompts[-1]) >= limit:
            raise InputError(
                f"{example.label}: the prompt has {len(prompts[-1]):,} tokens, and the model holds "
                f"{limit:,} with its answer. Shorten it, or use a model with a longer context."
            )
    return prompts


def _write(
    checkpoint: Checkpoint,
    hardware: Hardware,
    strategy: Strategy,
    seed: int,
    examples: Sequence[Example],
) -> Written:
    from manyref.models.generators.load import load_generator

    model = load_generator(Models(remember=True), checkpoint, hardware.resolved())
    return write_outputs(model, examples, strategy, seed)


def _listed(
    job: Callable[..., Written], examples: Sequence[Example]
) -> list[tuple[int, list[Output]]]:
    return list(job(examples))

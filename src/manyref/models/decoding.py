"""From source texts to output texts, by beam search, nucleus sampling or a VAE's prior."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from manyref.models.hardware import run_batches
from manyref.models.latent import shifted
from manyref.models.loading import quietly
from manyref.models.search import Rules, beam_search, sample
from manyref.models.seq2seq import Seq2Seq
from manyref.models.strategy import Strategy
from manyref.runtime import progress

_USUAL_STEPS = 128


@torch.inference_mode()
def decode(
    model: Seq2Seq, sources: Sequence[str], seeds: Sequence[int], strategy: Strategy
) -> list[list[str]]:
    """`strategy.k` outputs for each source. They depend on the source and its seed alone."""
    config = model.network.generation_config
    stated = config.max_new_tokens or (
        config.max_length - 1 if (config.max_length or 0) > 20 else None
    )
    steps = min(strategy.max_tokens or stated or _USUAL_STEPS, model.encoder.limit - 1)
    rules = Rules.of(config, steps) if model.encoder.packs else None
    encoded = model.frame(sources)
    # A unit of work is a source with some of its outputs; beams cannot be split.
    most = strategy.k if strategy.name == "beam" else model.hardware.batch_tokens // 2
    units = [
        (n, range(at, min(at + most, strategy.k)))
        for n in range(len(sources))
        for at in range(0, strategy.k, most)
    ]
    units.sort(key=lambda unit: -len(encoded[unit[0]]))
    costs = [max(len(numbers), strategy.beams or 0) + len(encoded[n]) // 8 for n, numbers in units]

    def work(part: slice) -> list[list[int]]:
        batch = [encoded[n] for n, _ in units[part]]
        states = model.encoder.forward(batch).split(list(map(len, batch)))
        draws = [(seeds[n], numbers) for n, numbers in units[part]]
        if rules:
            return _own_search(model, rules, states, draws, strategy)
        return [
            s
            for one, draw in zip(states, draws, strict=True)
            for s in _library_search(model, steps, one, draw, strategy)
        ]

    outputs: list[list[str]] = [[] for _ in sources]
    with progress.task("Generating", len(sources) * strategy.k) as advance:
        for part, sequences in run_batches(costs, model.hardware.batch_tokens // 2, work):
            texts = model.encoder.tokenizer.inner.batch_decode(sequences, skip_special_tokens=True)
            for n, text in zip(
                (n for n, numbers in units[part] for _ in numbers), texts, strict=True
            ):
                outputs[n].append(text.strip())
            advance(len(texts))
    return outputs


def _shifts(
    model: Seq2Seq, states: Sequence[Tensor], draws: Sequence[tuple[int, range]], strategy: Strategy
) -> Tensor | None:
    """A row for each output of the vae strategy; for the others, the prior's mean a source."""
    if strategy.name != "vae" or model.latent is None:
        return model.mean_shift(states)
    prior = model.latent.prior(states)
    counts = torch.tensor([len(numbers) for _, numbers in draws], device=prior.loc.device)
    size = prior.loc.shape[1]
    noise = [
        np.random.default_rng([seed, n]).standard_normal(size)
        for seed, numbers in draws
        for n in numbers
    ]
    mean, scale = (side.repeat_interleave(counts, dim=0) for side in (prior.loc, prior.scale))
    shifts: Tensor = model.latent.project(
        mean + strategy.spread * scale * mean.new_tensor(np.array(noise))
    )
    return shifts


def _own_search(
    model: Seq2Seq,
    rules: Rules,
    states: Sequence[Tensor],
    draws: Sequence[tuple[int, range]],
    strategy: Strategy,
) -> list[list[int]]:
    shifts = _shifts(model, states, draws, strategy)
    if strategy.name == "beam":
        found = beam_search(model, rules, states, strategy.beams or strategy.k, shifts)
        return [best[min(n, len(best) - 1)] for best in found for n in range(strategy.k)]
    owners = np.repeat(np.arange(len(draws)), [len(numbers) for _, numbers in draws])
    seeds = np.array(
        [(seed + n) % 2**64 for seed, numbers in draws for n in numbers], dtype=np.uint64
    )
    greedy = strategy.name == "vae"
    return sample(
        model,
        rules,
        states,
        owners,
        seeds,
        strategy.nucleus,
        0 if greedy else strategy.spread,
        torch.empty(0) if shifts is None else shifts,
        np.arange(len(owners)) if greedy else owners,
    )


def _library_search(
    model: Seq2Seq, steps: int, states: Tensor, draw: tuple[int, range], strategy: Strategy
) -> list[list[int]]:
    """One source through transformers' `generate`, for networks and rules that need it."""
    count, beams = len(draw[1]), strategy.beams or strategy.k
    settings: dict[str, dict[str, Any]] = {
        "beam": {"num_beams": beams, "num_return_sequences": count},
        "nucleus": {
            "do_sample": True,
            "top_k": 0,
            "top_p": strategy.nucleus,
            "temperature": strategy.spread,
        },
        "vae": {},
    }
    rows = 1 if strategy.name == "beam" else count
    shifts = _shifts(model, [states], [draw], strategy)
    with shifted(shifts), torch.random.fork_rng(), quietly("the model", reading=False):
        torch.manual_seed((draw[0] + draw[1].start) % 2**63)
        sequences = model.network.generate(
            encoder_outputs=BaseModelOutput(states.expand(rows, -1, -1)),
            attention_mask=model.encoder.mask([states] * rows),
            **{"max_new_tokens": steps, "num_beams": 1, "do_sample": False}
            | settings[strategy.name],
        )
    return list(sequences.tolist())

"""From source texts to output texts, by beam search, nucleus sampling or a VAE's prior."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from manyref.models.generators.rules import Rules
from manyref.models.generators.search import beam_search, sample
from manyref.models.generators.seq2seq import Seq2Seq
from manyref.models.generators.strategy import Strategy
from manyref.models.guest import inference
from manyref.models.hardware import run_batches
from manyref.runtime import progress

_USUAL_STEPS = 128


@inference()
def decode(
    model: Seq2Seq, sources: Sequence[str], seeds: Sequence[int], strategy: Strategy
) -> list[list[str]]:
    """`strategy.k` outputs for each source. They depend on the source and its seed alone."""
    config = model.network.generation_config
    stated = config.max_new_tokens or (
        config.max_length - 1 if (config.max_length or 0) > 20 else None
    )
    steps = min(strategy.max_tokens or stated or _USUAL_STEPS, model.encoder.limit - 1)
    encoded = model.frame(sources)
    budget, units, costs = model.hardware.batch_tokens // 2, [], []
    # A unit of work is a source with some of its outputs; beams cannot be split.
    for n in sorted(range(len(sources)), key=lambda n: -len(encoded[n])):
        once = len(encoded[n]) // 8
        each = 1 if model.encoder.packs else 1 + len(encoded[n]) // 32  # its copy of the source
        most = strategy.k if strategy.name == "beam" else max(1, budget // each)
        for at in range(0, strategy.k, most):
            units.append((n, range(at, min(at + most, strategy.k))))
            costs.append(once + each * max(len(units[-1][1]), strategy.beams or 0))

    def work(part: slice) -> list[list[int]]:
        batch = [encoded[n] for n, _ in units[part]]
        states = model.encoder.forward(batch).split(list(map(len, batch)))
        draws = [(seeds[n], numbers) for n, numbers in units[part]]
        return _search(model, Rules(config, steps, batch), states, draws, strategy)

    outputs: list[list[str]] = [[] for _ in sources]
    with progress.task("Generating", len(sources) * strategy.k) as advance:
        for part, sequences in run_batches(costs, budget, work):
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


def _search(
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

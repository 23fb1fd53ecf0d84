"""Tune the English reader to tell answers from junk: `python -m fitting.adapter`.

It fits a change of low rank (LoRA) to the top half of Flan-T5's encoder, in one pass over the
rows, which takes about half an hour on one core. The heads that are trained beside it are thrown
away, and `fitting.reader` fits the ones that are shipped. The rated outputs, and the sources that
`is_tested` names, play no part, so the figures can be measured on them.
"""

import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import T5Model

from fitting.corpus import RATED, adapter_rows, is_tested
from fitting.places import prepared
from fitting.rows import Answer
from fitting.targets import OVERLAP_SCALE, REAL_GRADE, kind_index, rambling_target
from manyref.models.encoders.readers import T5_DECODER_LAYERS, T5_ENCODER_LAYERS, T5_PROMPT, Framed
from manyref.quality.reader import ADAPTER, ENGLISH, KINDS, Reader, overlap

FROZEN_LAYERS, RANK = 6, 8
ADAPTER_RATE, HEAD_RATE, HEAD_DECAY, DROPOUT = 2e-3, 5e-4, 5, 0.1
TOKENS_PER_BATCH, BATCHES_PER_STEP, ROWS_PER_STEP = 560, 3, 27
GRADE_WEIGHT = 5
WEIGHTS = {"evasions": 2, "apologies": 2}
LOOSE = ("replies", "completions")  # where another source's answer often fits too


class Item(NamedTuple):
    """A row as the network takes it. Each target holds the row's weight, shared among the classes."""

    framed: Framed
    overlap: list[float]
    kind: np.ndarray  # (KINDS,)
    rambling: np.ndarray  # (2,)
    grade: tuple[float, float]  # the rating, and its weight


class Adapted(nn.Module):
    """A frozen linear layer, plus a product of two thin matrices that starts at zero."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.layer, self.weight = layer, layer.weight
        self.scale = 4 * float(layer.weight.float().square().mean().sqrt())  # T5's layers differ
        self.down = nn.Parameter(torch.randn(RANK, layer.in_features) * 0.02)
        self.up = nn.Parameter(torch.zeros(layer.out_features, RANK))

    def forward(self, inputs: Tensor) -> Tensor:
        down, up = self.down.to(inputs), (self.up * self.scale).to(inputs)
        return self.layer(inputs) + functional.linear(functional.linear(inputs, down), up)


def adapt(t5: T5Model) -> dict[str, Adapted]:
    """Give the top layers their adapters, and return those by the layers' names."""
    adapters = {}
    for depth, block in list(enumerate(t5.encoder.block))[FROZEN_LAYERS:]:
        for name, layer in list(block.named_modules()):
            if isinstance(layer, nn.Linear):
                adapters[f"encoder.block.{depth}.{name}"] = adapter = Adapted(layer)
                block.set_submodule(name, adapter)
    return adapters


def kind_target(row: Answer) -> np.ndarray:
    """A weak model's output is more likely an answer than not, and counts for less."""
    target = np.zeros(len(KINDS))
    if row.kind in ("rated", "rambling"):
        target[:2] = 0.3, (0.2 if row.kind == "rated" else 0.1)
    else:
        target[kind_index(row)] = 0.5 if row.dataset in LOOSE and row.kind == "other" else 1
    return target * WEIGHTS.get(row.dataset, 1)


def items_of(rows: list[Answer], reader: Reader) -> Iterator[Item]:
    request, response, question = reader.tokenize(T5_PROMPT)
    end = [1]  # T5's end of text
    excerpts = reader.excerpts([(row.source, row.output) for row in rows])
    for row, (source, output) in zip(rows, excerpts, strict=True):
        unrated = (REAL_GRADE, 0.2 if row.kind == "real" else 0)
        yield Item(
            Framed.of(request + source + response, output, question + end),
            overlap(row.source, row.output),
            kind_target(row),
            rambling_target(row),
            (row.rating, 1) if row.rating else unrated,
        )


def features(t5: T5Model, batch: list[Item]) -> Tensor:
    """What `Reader.features` gives, (items, features), by transformers' own pass."""
    sequences = [torch.tensor(item.framed.ids) for item in batch]
    ids = nn.utils.rnn.pad_sequence(sequences, batch_first=True)
    start = ids.new_zeros(len(ids), 1)
    states = t5(ids, ids != 0, start, output_hidden_states=True, use_cache=False)

    def unit(layer: Tensor) -> Tensor:
        return functional.rms_norm(layer.float(), layer.shape[-1:])

    columns = []
    for depth in T5_ENCODER_LAYERS:
        own = zip(batch, unit(states.encoder_hidden_states[depth]), strict=True)
        columns.append(torch.stack([item.framed.mean(tokens) for item, tokens in own]))
    columns += [unit(states.decoder_hidden_states[depth][:, 0]) for depth in T5_DECODER_LAYERS]
    return torch.cat([*columns, torch.tensor([item.overlap for item in batch])], dim=1)


def batches_of(items: list[Item]) -> Iterator[list[Item]]:
    """Items of like length together, so that little of a batch is padding."""
    items = sorted(items, key=lambda item: -len(item.framed.ids))
    while items:
        size = max(1, TOKENS_PER_BATCH // len(items[0].framed.ids))
        yield items[:size]
        items = items[size:]


def loss_of(outputs: Tensor, batch: list[Item]) -> Tensor:
    """`outputs` is (items, KINDS + 2 + 1): the kind, whether it rambles, and its grade."""
    kind, rambling, grade = outputs.split([len(KINDS), 2, 1], dim=1)
    kinds, ramblings = (
        torch.tensor(np.array([getattr(item, name) for item in batch]))
        for name in ("kind", "rambling")
    )
    ratings, weights = torch.tensor([item.grade for item in batch]).T
    surprise = -(kinds * kind.log_softmax(1)).sum() - (ramblings * rambling.log_softmax(1)).sum()
    return surprise + GRADE_WEIGHT * (weights * (0.7 + 0.2 * grade[:, 0] - ratings) ** 2).sum()


def train(t5: T5Model, items: list[Item]) -> dict[str, Adapted]:
    torch.manual_seed(0)
    rng, adapters = random.Random(0), adapt(t5)
    with torch.no_grad():
        some = torch.cat([features(t5, batch) for batch in batches_of(rng.sample(items, 400))])
    mean, spread = some.mean(dim=0), some.std(dim=0) + 1e-3
    spread[-len(items[0].overlap) :] /= OVERLAP_SCALE
    head = nn.Linear(len(mean), len(KINDS) + 3)
    for weight in head.parameters():
        nn.init.zeros_(weight)

    batches = list(batches_of(rng.sample(items, len(items))))
    rng.shuffle(batches)
    steps = len(batches) // BATCHES_PER_STEP
    factors = [factor for adapter in adapters.values() for factor in (adapter.down, adapter.up)]
    groups = [
        {"params": factors, "lr": ADAPTER_RATE, "weight_decay": 0},
        {"params": head.parameters(), "lr": HEAD_RATE, "weight_decay": HEAD_DECAY},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98))
    rates = [lambda n, w=warm: min((n + 1) / w, 1 - n / steps) for warm in (0.08 * steps, 10)]
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, rates)
    for step in range(steps):
        optimiser.zero_grad()
        for batch in batches[step * BATCHES_PER_STEP :][:BATCHES_PER_STEP]:
            inputs = functional.dropout((features(t5, batch) - mean) / spread, DROPOUT)
            (loss_of(head(inputs), batch) / ROWS_PER_STEP).backward()
        nn.utils.clip_grad_norm_(factors, 1)
        optimiser.step()
        schedule.step()
        print(f"Step {step + 1} of {steps}", end="\r", flush=True)
    return adapters


def main() -> None:
    rows = [row for row in adapter_rows() if row.dataset not in RATED and not is_tested(row)]
    t5 = T5Model.from_pretrained(ENGLISH, dtype=torch.bfloat16).eval().requires_grad_(False)
    factors = {}
    for name, adapter in train(t5, list(items_of(rows, prepared("en")))).items():
        factors[f"{name}.down"] = adapter.down.detach().half()
        factors[f"{name}.up"] = (adapter.up.detach() * adapter.scale).half()
    save_file(factors, ADAPTER)
    print(f"Fitted the adapter on {len(rows):,} outputs.")


if __name__ == "__main__":
    main()

"""`manyref.generate`."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from manyref.data.arguments import from_rows
from manyref.data.example import Example
from manyref.data.systems import one_per_source, require
from manyref.models.generators.strategy import Strategy, StrategyName
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import Checkpoint, locate
from manyref.models.store import Models
from manyref.runtime import progress
from manyref.runtime.errors import InputError
from manyref.runtime.files import StrPath
from manyref.runtime.parallel import run_jobs

if TYPE_CHECKING:
    from manyref.models.generators.seq2seq import Seq2Seq

_OUTPUTS_A_JOB = 2000


def generate(
    model: StrPath,
    examples: Any,
    k: int = 3,
    strategy: StrategyName = "nucleus",
    *,
    top_p: float | None = None,
    temperature: float | None = None,
    beams: int | None = None,
    max_tokens: int | None = None,
    system: str | None = None,
    seed: int = 0,
    device: str = "auto",
    precision: str = "fp32",
    ray: str | None = None,
) -> list[Example]:
    """Decode k outputs for each example, or for each text in a list of sources.

    The result keeps the examples' ids, references and columns, so `compare` can score it.
    """
    chosen, hardware = (
        Strategy(strategy, k, top_p, temperature, beams, max_tokens),
        Hardware(device, precision),
    )
    if isinstance(examples, list | tuple) and all(isinstance(item, str) for item in examples):
        examples = [Example(source=text, id=str(n)) for n, text in enumerate(examples)]
    examples = one_per_source(from_rows(examples), system or strategy)
    require(examples, "source", "generating")
    checkpoint = locate(str(model))

    from manyref.models.generators.latent import has_latent
    from manyref.models.generators.seq2seq import check_seq2seq

    check_seq2seq(checkpoint)
    if strategy == "vae" and not has_latent(checkpoint):
        raise InputError(
            f"{model} is not a VAE. Train one with --latent 8, or use another strategy."
        )
    size = max(1, _OUTPUTS_A_JOB // k)
    parts = [examples[start : start + size] for start in range(0, len(examples), size)]
    jobs = (functools.partial(_job, checkpoint, hardware, part, chosen, seed) for part in parts)
    results: list[Example] = []
    with progress.task("Sources", len(examples) * (len(parts) > 1)) as advance:
        for done in run_jobs(jobs, heavy=True, ray=ray):
            results += done
            advance(len(done))
    return results


def _job(
    checkpoint: Checkpoint,
    hardware: Hardware,
    examples: list[Example],
    strategy: Strategy,
    seed: int,
) -> list[Example]:
    from manyref.models.generators.seq2seq import load_generator

    return with_outputs(
        load_generator(Models(remember=True), checkpoint, hardware.resolved()),
        examples,
        strategy,
        seed,
    )


def with_outputs(
    model: "Seq2Seq", examples: Sequence[Example], strategy: Strategy, seed: int
) -> list[Example]:
    """Decode with a loaded model. An example's samples follow from the seed and its content."""
    from manyref.models.generators.decoding import decode

    digests = (
        hashlib.blake2b(ascii((seed, e.id, e.source)).encode(), digest_size=8) for e in examples
    )
    seeds = [int.from_bytes(digest.digest()) for digest in digests]
    outputs = decode(model, [example.source or "" for example in examples], seeds, strategy)
    return [replace(e, outputs=tuple(texts)) for e, texts in zip(examples, outputs, strict=True)]

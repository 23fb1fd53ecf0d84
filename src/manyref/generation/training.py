"""`manyref.train`: a whole training run, which keeps all that it needs to resume in one folder."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from manyref.data.arguments import from_rows
from manyref.data.example import Example
from manyref.data.systems import one_per_source, require
from manyref.generation.recipe import PRESETS, Recipe
from manyref.models.hardware import Hardware
from manyref.models.loading.hub import Checkpoint, locate
from manyref.models.loading.kinds import check_seq2seq
from manyref.models.store import Models
from manyref.runtime.errors import InputError, plural, require_extra
from manyref.runtime.files import StrPath, write_json
from manyref.runtime.progress import log


def train(
    examples: Any,
    dev: Any,
    out: StrPath,
    *,
    preset: str | None = None,
    metrics: Sequence[str] | None = None,
    k: int = 3,
    top_p: float | None = None,
    max_tokens: int | None = None,
    lang: str | None = None,
    device: str = "auto",
    **settings: Any,
) -> dict[str, Any]:
    """Fine-tune on every (source, reference) pair, and return the run's summary.

    `settings` are the fields of `Recipe`, such as `model`, `epochs` and `latent`. Calling it again
    with the same arguments resumes the run.
    """
    if preset is not None and preset not in PRESETS:
        raise InputError(f"unknown preset {preset!r}. There is: {', '.join(PRESETS)}.")
    given = {key: value for key, value in settings.items() if value is not None}
    recipe = Recipe(**PRESETS.get(preset or "", {}) | given)  # type: ignore[arg-type]
    examples, dev = one_per_source(from_rows(examples)), one_per_source(from_rows(dev))
    require(examples, "source", "training")
    require(examples, "references", "training")
    require(dev, "source", "generating")
    for stage in set(recipe.schedule):
        if (needed := max(stage.references or [0]) + 1) > max(len(e.references) for e in examples):
            raise InputError(f"a stage names reference {needed}, but no example has that many.")
    if leaked := len({e.source for e in dev} & {e.source for e in examples}):
        log.warning(
            "The training set also has %s of the dev set, so the dev scores will be too good.",
            plural(leaked, "source"),
        )
    if recipe.precision == "int8":
        raise InputError("int8 is for scoring and decoding. Train in fp32, bf16 or fp16.")
    hardware = Hardware(device, recipe.precision)
    require_extra("train", "accelerate")

    from manyref.generation.loop import Loop, make_accelerator
    from manyref.generation.selection import FORMAT, Selection

    folder = Path(out)
    if max_tokens is None and (folder / "run.json").exists():
        # A run of version 0.1.0 chose a limit itself, and keeps it when it is resumed.
        max_tokens = json.loads((folder / "run.json").read_bytes()).get("max_tokens")
    selection = Selection(
        folder,
        dev,
        metrics,
        k,
        top_p,
        max_tokens,
        examples,
        lang=lang,
        device=device,
        seed=recipe.seed,
    )
    identity = {
        "format": FORMAT,
        **asdict(recipe),
        "model": str(recipe.model),
        "train": _digest(examples),
        "dev": _digest(dev),
        "metrics": metrics or None,
        "k": k,
        "top_p": top_p,
        "max_tokens": max_tokens,
        "lang": lang,
    }
    checkpoint = locate(str(recipe.model), check_seq2seq)
    if not (folder / "run.json").exists():
        _check_vocabulary(checkpoint, examples)
    drops_layers = any(value for key, value in checkpoint.config.items() if "layerdrop" in key)
    accelerator = make_accelerator(hardware, drops_layers)
    main, state = accelerator.is_main_process, folder / "state.pt"
    with _claimed(folder, identity | {"revision": checkpoint.revision}) if main else nullcontext():
        accelerator.wait_for_everyone()
        first = len(selection.summary["epochs"]) + 1
        if first <= len(recipe.schedule):
            loop = Loop(recipe, checkpoint, examples, accelerator)
            if state.exists():
                loop.restore(state)
            elif first > 1:
                raise InputError(f"{state} is gone, so the run cannot resume. Name a new folder.")
            for epoch in range(first, len(recipe.schedule) + 1):
                figures = loop.run_epoch(epoch, state)
                if main:
                    selection.add(epoch, loop.objective.save, figures)
                    log.info(_progress_line(selection.summary))
                accelerator.wait_for_everyone()
        state.unlink(missing_ok=True)
    return selection.summary


def _check_vocabulary(checkpoint: Checkpoint, examples: Sequence[Example]) -> None:
    """Refuse references that the model could only learn as its unknown token."""
    from manyref.models.loading.networks import load_tokenizer

    tokenizer = load_tokenizer(Models(), checkpoint)
    if unread := tokenizer.unknown_parts([example.source or "" for example in examples]):
        log.warning(
            "%s cannot read some characters in %s, such as %r.",
            checkpoint.name,
            plural(len(unread), "source"),
            next(iter(unread.values()))[0],
        )
    references = [text for example in examples for text in example.references]
    if unwritten := tokenizer.targets.unknown_parts(references):
        first = next(e for e in examples if not unwritten.keys().isdisjoint(e.references))
        parts = list(dict.fromkeys(part for found in unwritten.values() for part in found))
        raise InputError(
            f"{first.label}: {checkpoint.name} cannot write {', '.join(map(repr, parts[:10]))}, "
            f"and would learn an unknown token in {plural(len(unwritten), 'reference')}. Replace "
            "these, or use a model that reads bytes, such as facebook/bart-base or google/byt5-small."
        )


def _progress_line(summary: dict[str, Any]) -> str:
    record = summary["epochs"][-1]
    line = f"Epoch {record['epoch']}: loss {record['loss']:.3f}"
    if "kl" in record:
        line += f", KL {record['kl']:.2f} nats"
        line += f", z changes the output for {record['changes_with_z']:.0%} of the dev set"
    return f"{line}. Best so far: {summary['best']}."


def _digest(examples: Sequence[Example]) -> str:
    content = ascii([(e.source, e.references) for e in examples])
    return hashlib.sha256(content.encode()).hexdigest()[:16]


@contextmanager
def _claimed(folder: Path, identity: dict[str, Any]) -> Iterator[None]:
    """Lock the run's folder for this block. Refuse a folder that is neither new nor made by the same run."""
    from manyref.generation.selection import check_unused

    record, identity = folder / "run.json", json.loads(json.dumps(identity))
    if not record.exists():
        check_unused(folder)
        folder.mkdir(parents=True, exist_ok=True)
        write_json(record, identity)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another process is training in {folder}. Wait, or name a new folder."
        ) from None
    with lock:
        earlier = json.loads(record.read_bytes())
        if differing := [key for key in identity if earlier.get(key) != identity[key]]:
            raise InputError(
                f"{folder} holds a run with another {' and '.join(differing)}. Repeat that run's "
                "command to resume it, or name a new folder."
            )
        for draft in folder.glob(".*.state.pt"):  # left by a process that was killed
            draft.unlink()
        yield

"""Recognising a published model by its weights, wherever it lies and whatever it is called."""

import functools
import hashlib
import json
import re
from collections.abc import Collection, Iterator
from importlib import resources
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from manyref.models.loading.hub import Checkpoint, weight_files

# The matrices of an encoder's numbered layers, which every way of saving a model keeps.
_LAYER_KEY = re.compile(r"(?!.*decoder).*\.\d+\..*weight")
_SAMPLED = 64  # values of each


def is_model(checkpoint: Checkpoint, name: str) -> bool:
    """Whether a checkpoint holds the weights of the hub model with this name."""
    is_named = checkpoint.on_hub and checkpoint.name == name
    return is_named or recognise(checkpoint, [short_name(name)]) is not None


def short_name(name: str) -> str:
    """A model's name without its owner or revision, in lower case."""
    return name.rstrip("/").rpartition("/")[2].partition("@")[0].lower()


def recognise(checkpoint: Checkpoint, names: Collection[str]) -> str | None:
    """Which of some published models, given by their short names, a checkpoint is.

    A copy is known by its fingerprint: one that manyref ships, or that of a model in the hub's
    cache. Its own name counts only if there is no fingerprint of that model to compare.
    """
    own_name = short_name(checkpoint.name)
    if checkpoint.on_hub and own_name in names and own_name not in _shipped():
        return own_name
    own, compared = fingerprint(checkpoint), set()
    for name, known in _fingerprints(names, checkpoint.config.get("model_type")):
        if own is not None and known == own:
            return name
        compared.add(name)
    return own_name if own_name in names and own_name not in compared else None


@functools.lru_cache(maxsize=256)
def fingerprint(checkpoint: Checkpoint) -> str | None:
    """A hash of a few values of each layer's matrices, or None if there are none to read.

    It ignores the file format, the keys' prefixes, and a head that was added or dropped.
    """
    try:
        samples = [s for file in weight_files(checkpoint.path) for s in _samples(file)]
    except (OSError, RuntimeError, SafetensorError):
        return None  # loading the model will say what is wrong with it
    return hashlib.sha256(b"".join(sorted(samples))).hexdigest()[:16] if samples else None


def _samples(file: Path) -> Iterator[bytes]:
    """The first values of each matrix, in fp32. The usual file needs no torch."""
    if file.suffix != ".safetensors":
        from manyref.models.loading.networks import read_tensors

        for key, tensor in read_tensors(file).items():
            if tensor.dim() == 2 and _LAYER_KEY.fullmatch(key):
                yield tensor[0, :_SAMPLED].float().numpy().tobytes()
        return
    opened: Any = safe_open(file, "numpy")
    keys = filter(_LAYER_KEY.fullmatch, opened.keys())
    matrices = [key for key in keys if len(opened.get_slice(key).get_shape()) == 2]
    if all(opened.get_slice(key).get_dtype() in ("F32", "F16") for key in matrices):
        rows = (opened.get_slice(key)[:1].astype("float32") for key in matrices)
    else:
        opened = safe_open(file, "pt")
        rows = (opened.get_slice(key)[:1].float().numpy() for key in matrices)
    yield from (row[0, :_SAMPLED].tobytes() for row in rows)


@functools.cache
def _shipped() -> dict[str, str]:
    return dict(json.loads(resources.files(__package__).joinpath("fingerprints.json").read_bytes()))


def _fingerprints(names: Collection[str], kind: str | None) -> Iterator[tuple[str, str | None]]:
    """Yield the known fingerprints of these models: the shipped ones, then those in the cache."""
    from huggingface_hub import constants

    shipped = _shipped()
    yield from ((name, known) for name, known in shipped.items() if name in names)
    for repository in sorted(Path(constants.HF_HUB_CACHE).glob("models--*")):
        name = repository.name.rpartition("--")[2].lower()
        if name in names and name not in shipped:
            for config in sorted(repository.glob("snapshots/*/config.json")):
                cached = Checkpoint(name, config.parent, config.parent.name, on_hub=False)
                if cached.config.get("model_type") == kind and weight_files(cached.path):
                    yield name, fingerprint(cached)

"""Fetching a model's files from the hub into its cache."""

import functools
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from manyref.runtime.errors import InputError
from manyref.runtime.progress import log

# Given a model's name and its config.json, refuses a model of the wrong kind.
Check = Callable[[str, Mapping[str, Any]], None]

LATENT = "latent.safetensors"
WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # in order of preference
SMALL_FILES = (".json", ".txt", ".model", ".spm", ".codes", ".jinja")
_OPTIONAL_FILES = (
    LATENT,
    *("chat_template.jinja", "generation_config.json"),
    *("modules.json", "sentence_bert_config.json", "config_sentence_transformers.json"),
)
_TIMEOUT = 10


class Unlisted(InputError):
    """The hub gave no list of a model's files: it lacks the model, or cannot be reached."""


def download(name: str, revision: str | None, check: Check | None) -> Path:
    """Fetch all that manyref reads of a model, and give its folder in the cache."""
    import huggingface_hub as hub

    commit, sizes = _listing(name, revision)
    large = _listed_weights(name, [file for file in sizes if "/" not in file])
    # Sentence-Transformers keeps each further module in a numbered folder.
    modules = [file for file in sizes if file[0].isdigit() and file.endswith(("json", *WEIGHTS))]
    small = [f for f in sizes if "/" not in f and f.endswith((*SMALL_FILES, LATENT))] + modules
    try:
        if check:
            config = hub.hf_hub_download(name, "config.json", revision=revision)
            check(name, read_json(Path(config)))
        size = sum(
            sizes[f] or hub.get_hf_file_metadata(hub.hf_hub_url(name, f, revision=commit)).size or 0
            for f in large
        )
        log.warning("Downloading %s (%s MB) to the Hugging Face cache.", name, f"{size / 1e6:,.0f}")
        path = Path(hub.snapshot_download(name, revision=revision, allow_patterns=large + small))
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"downloading {name} failed ({error}). Run again to resume.") from error
    for absent in set(_OPTIONAL_FILES) - sizes.keys():
        _remember_absence(path, absent)
    return path


def fetch_file(model: str, snapshot: Path, name: str) -> Path | None:
    """Download a file that a model's cached snapshot lacks. Return None if the hub lacks it too."""
    if _absence(snapshot, name).exists():
        return None
    import huggingface_hub as hub

    try:
        files = _listing(model, snapshot.name)[1]
    except Unlisted as error:
        raise Unlisted(
            f"the cache holds {model} without {name}, and the hub cannot be reached to "
            "say whether it has one. Run once with the network, or give the model's folder."
        ) from error
    if name not in files:
        _remember_absence(snapshot, name)
        return None
    try:
        return Path(hub.hf_hub_download(model, name, revision=snapshot.name))
    except OSError as error:
        raise InputError(f"downloading {name} of {model} failed. Run again.") from error


def read_json(path: Path) -> Any:
    """The contents of one of a model's JSON files."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Fetch the model again.") from error


def adapter_refusal(name: str) -> InputError:
    """The error for a model that is only a PEFT adapter."""
    return InputError(
        f"{name} is a PEFT adapter, which lacks its base model's weights. Merge the two with peft's "
        "merge_and_unload(), save that and its tokeniser with save_pretrained, and give the folder."
    )


def _absence(snapshot: Path, name: str) -> Path:
    """The empty file by which the hub's cache remembers that a revision has no such file."""
    return snapshot.parent.parent / ".no_exist" / snapshot.name / name


def _remember_absence(snapshot: Path, name: str) -> None:
    with suppress(OSError):  # a read-only cache only costs a question to the hub next time
        _absence(snapshot, name).parent.mkdir(parents=True, exist_ok=True)
        _absence(snapshot, name).touch()


@functools.cache
def _listing(name: str, revision: str | None) -> tuple[str, dict[str, int | None]]:
    """A hub model's commit, and the size of each of its files."""
    import huggingface_hub as hub

    try:
        info = hub.HfApi().model_info(
            name, revision=revision, files_metadata=True, timeout=_TIMEOUT
        )
    except Exception as error:  # the hub's client has no common base for network errors
        raise Unlisted(
            f"cannot get the model {name}: it is not a folder or in the cache, and the hub said "
            f"{str(error).strip().splitlines()[0][:120]!r}. Check the name and the network, or "
            f"run `hf download {name}` elsewhere and give its folder as the model."
        ) from error
    return str(info.sha), {file.rfilename: file.size for file in info.siblings or ()}


def _listed_weights(name: str, files: list[str]) -> list[str]:
    for stem, _, suffix in (weights.partition(".") for weights in WEIGHTS):
        ours = [file for file in files if file.startswith((f"{stem}.{suffix}", f"{stem}-"))]
        if found := [file for file in ours if file.endswith(suffix)]:
            return found
    if "adapter_config.json" in files:
        raise adapter_refusal(name)
    raise InputError(f"{name} has no PyTorch weights on the hub. Choose another model.")

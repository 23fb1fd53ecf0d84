"""Finding a model's files: a folder, the hub's cache, or an announced download."""

import functools
import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from manyref.models.loading.downloads import (
    SMALL_FILES,
    WEIGHTS,
    Check,
    Unlisted,
    adapter_refusal,
    download,
    fetch_file,
    read_json,
)
from manyref.runtime.errors import InputError

_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model", "*.spm")
_NEED_NO_VOCABULARY = (b"ByT5Tokenizer", b"CanineTokenizer")  # they read bytes or characters
# Who holds the models that go by a name alone, by how the name starts.
_OWNERS = {
    ("roberta-", "xlm-"): "FacebookAI",
    ("bert-",): "google-bert",
    ("distil",): "distilbert",
    ("albert-",): "albert",
    ("xlnet-",): "xlnet",
    ("t5-",): "google-t5",
    ("gpt2",): "openai-community",
}


@dataclass(frozen=True)
class Checkpoint:
    """A model on disk. `revision` is its hub commit, or a hash of a folder's contents."""

    name: str = field(compare=False)
    path: Path
    revision: str
    on_hub: bool

    def __reduce__(self) -> tuple[Any, ...]:
        """On another machine, find the same revision in that machine's own cache."""
        if self.on_hub:
            return locate, (f"{self.name}@{self.revision}",)
        return Checkpoint, (self.name, self.path, self.revision, False)

    @functools.cached_property
    def config(self) -> dict[str, Any]:
        """The contents of config.json."""
        return dict(self.read_json("config.json"))

    @functools.cached_property
    def size(self) -> int:
        """The bytes of its weights."""
        return sum(file.stat().st_size for file in weight_files(self.path))

    @property
    def is_recent(self) -> bool:
        """Whether transformers 5 or later saved it. An older model lacks the newer kinds of file."""
        return int(self.config.get("transformers_version", "4").partition(".")[0]) >= 5

    def file(self, name: str) -> Path | None:
        """One of the model's files, fetched if the cache lacks it. None if there is none."""
        if (self.path / name).is_file():
            return self.path / name
        return fetch_file(self.name, self.path, name) if self.on_hub else None

    def read_json(self, name: str) -> Any:
        """A JSON file of the model's, or {} if it has none."""
        path = self.file(name)
        return read_json(path) if path else {}


def locate(model: str, check: Check | None = None) -> Checkpoint:
    """Find a folder, or a hub model as `name` or `name@revision`. A cached one needs no network.

    `check` sees the model's configuration before any weights are downloaded.
    """
    folder = Path(model).expanduser()
    checkpoint = _in_folder(model, folder) if folder.is_dir() else _on_hub(model, check)
    if check:
        check(checkpoint.name, checkpoint.config)
    return checkpoint


def weight_files(folder: Path) -> list[Path]:
    """The files that hold a network's weights. There are none if a shard is missing."""
    for name in WEIGHTS:
        files = [folder / name]
        if not files[0].is_file() and (index := folder / f"{name}.index.json").is_file():
            files = [folder / shard for shard in set(read_json(index)["weight_map"].values())]
        if all(file.is_file() for file in files):
            return files
    return []


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, read again only when the file has changed."""
    status = path.stat()
    return _digest(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.lru_cache(maxsize=4096)
def _digest(path: Path, *_stamps: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _in_folder(model: str, folder: Path) -> Checkpoint:
    if not _is_whole(folder):
        if (folder / "adapter_config.json").is_file():
            raise adapter_refusal(model)
        raise InputError(
            f"{model} is not a whole model: it needs config.json, weights and a tokeniser, "
            "as save_pretrained writes them."
        )
    kinds = (*SMALL_FILES, ".safetensors", ".bin")
    files = sorted(path for path in folder.rglob("*") if path.suffix in kinds)
    revision = hashlib.sha256("".join(map(file_digest, files)).encode()).hexdigest()
    return Checkpoint(model, folder.resolve(), revision, on_hub=False)


def _on_hub(model: str, check: Check | None) -> Checkpoint:
    import huggingface_hub as hub

    typed, _, pinned = model.partition("@")
    names, revision = [typed], pinned or None
    if "/" not in typed:
        owners = [owner for starts, owner in _OWNERS.items() if typed.startswith(starts)]
        names = [*(f"{owner}/{typed}" for owner in (*owners, "sentence-transformers")), typed]
    for name in names:
        try:
            cached = hub.try_to_load_from_cache(name, "config.json", revision=revision)
        except ValueError as error:
            raise InputError(f"the model {model} is neither a folder nor a hub name.") from error
        if isinstance(cached, str) and _is_whole(path := Path(cached).parent):
            return Checkpoint(name, path, path.name, on_hub=True)
    for name in names[:-1]:
        with suppress(Unlisted):
            return _downloaded(name, revision, check)
    return _downloaded(typed, revision, check)


def _downloaded(name: str, revision: str | None, check: Check | None) -> Checkpoint:
    path = download(name, revision, check)
    return Checkpoint(name, path, path.name, on_hub=True)


def _is_whole(folder: Path) -> bool:
    settings = folder / "tokenizer_config.json"
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in _VOCABULARIES) or (
        settings.is_file() and any(kind in settings.read_bytes() for kind in _NEED_NO_VOCABULARY)
    )
    return (folder / "config.json").is_file() and has_tokenizer and bool(weight_files(folder))

"""Finding a model's files: a folder, the hub's cache, or an announced download."""

import functools
import hashlib
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from manyref.runtime.errors import InputError
from manyref.runtime.progress import log

# Given a model's name and its config.json, refuses a model of the wrong kind.
Check = Callable[[str, Mapping[str, Any]], None]

LATENT = "latent.safetensors"
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # in order of preference
_SMALL_FILES = (".json", ".txt", ".model", ".spm", ".codes", ".jinja")
_OPTIONAL_FILES = (
    LATENT,
    *("chat_template.jinja", "generation_config.json"),
    *("modules.json", "sentence_bert_config.json", "config_sentence_transformers.json"),
)
_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model", "*.spm")
_NEED_NO_VOCABULARY = (b"ByT5Tokenizer", b"CanineTokenizer")  # they read bytes or characters
_TIMEOUT = 10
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


class Unlisted(InputError):
    """The hub gave no list of a model's files: it lacks the model, or cannot be reached."""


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
        if not self.on_hub or _absence(self.path, name).exists():
            return None
        import huggingface_hub as hub

        try:
            files = _listing(self.name, self.revision)[1]
        except Unlisted as error:
            raise Unlisted(
                f"the cache holds {self.name} without {name}, and the hub cannot be reached to "
                "say whether it has one. Run once with the network, or give the model's folder."
            ) from error
        if name not in files:
            _remember_absence(self.path, name)
            return None
        try:
            return Path(hub.hf_hub_download(self.name, name, revision=self.revision))
        except OSError as error:
            raise InputError(f"downloading {name} of {self.name} failed. Run again.") from error

    def read_json(self, name: str) -> Any:
        """A JSON file of the model's, or {} if it has none."""
        path = self.file(name)
        return _read_json(path) if path else {}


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
    for name in _WEIGHTS:
        files = [folder / name]
        if not files[0].is_file() and (index := folder / f"{name}.index.json").is_file():
            files = [folder / shard for shard in set(_read_json(index)["weight_map"].values())]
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


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Fetch the model again.") from error


def _in_folder(model: str, folder: Path) -> Checkpoint:
    if not _is_whole(folder):
        if (folder / "adapter_config.json").is_file():
            raise _adapter_refusal(model)
        raise InputError(
            f"{model} is not a whole model: it needs config.json, weights and a tokeniser, "
            "as save_pretrained writes them."
        )
    kinds = (*_SMALL_FILES, ".safetensors", ".bin")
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
            return _download(name, revision, check)
    return _download(typed, revision, check)


def _is_whole(folder: Path) -> bool:
    settings = folder / "tokenizer_config.json"
    has_tokenizer = any(any(folder.glob(pattern)) for pattern in _VOCABULARIES) or (
        settings.is_file() and any(kind in settings.read_bytes() for kind in _NEED_NO_VOCABULARY)
    )
    return (folder / "config.json").is_file() and has_tokenizer and bool(weight_files(folder))


def _adapter_refusal(name: str) -> InputError:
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
    for stem, _, suffix in (weights.partition(".") for weights in _WEIGHTS):
        ours = [file for file in files if file.startswith((f"{stem}.{suffix}", f"{stem}-"))]
        if found := [file for file in ours if file.endswith(suffix)]:
            return found
    if "adapter_config.json" in files:
        raise _adapter_refusal(name)
    raise InputError(f"{name} has no PyTorch weights on the hub. Choose another model.")


def _download(name: str, revision: str | None, check: Check | None) -> Checkpoint:
    import huggingface_hub as hub

    commit, sizes = _listing(name, revision)
    large = _listed_weights(name, [file for file in sizes if "/" not in file])
    # Sentence-Transformers keeps each further module in a numbered folder.
    modules = [file for file in sizes if file[0].isdigit() and file.endswith(("json", *_WEIGHTS))]
    small = [f for f in sizes if "/" not in f and f.endswith((*_SMALL_FILES, LATENT))] + modules
    try:
        if check:
            config = hub.hf_hub_download(name, "config.json", revision=revision)
            check(name, _read_json(Path(config)))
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
    return Checkpoint(name, path, path.name, on_hub=True)

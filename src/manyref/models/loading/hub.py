"""Finding a model's files: a folder, the hub's cache, or an announced download."""

import functools
import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from manyref.runtime.errors import InputError
from manyref.runtime.progress import log

_WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # in order of preference
_SMALL_FILES = (".json", ".txt", ".model", ".spm", ".codes")
_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model", "*.spm")
_TIMEOUT = 10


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
        kinds = (list(self.path.glob(pattern)) for pattern in ("*.safetensors", "*.bin"))
        return sum(file.stat().st_size for file in next(filter(None, kinds), []))

    def file(self, name: str) -> Path | None:
        """One of the model's files, fetched if the cache lacks it. None if there is none."""
        if (self.path / name).is_file():
            return self.path / name
        if not self.on_hub:
            return None
        import huggingface_hub as hub

        if hub.try_to_load_from_cache(self.name, name, revision=self.revision) is not None:
            return None  # the cache remembers that the hub has no such file
        listed = name in _listing(self.name, self.revision)[1]
        try:  # asking for a file that is not listed makes the cache remember that
            return Path(hub.hf_hub_download(self.name, name, revision=self.revision))
        except OSError as error:
            if not listed:
                return None
            raise InputError(f"downloading {name} of {self.name} failed. Run again.") from error

    def read_json(self, name: str) -> Any:
        """A JSON file of the model's, or {} if it has none."""
        path = self.file(name)
        try:
            return json.loads(path.read_bytes()) if path else {}
        except ValueError as error:
            raise InputError(f"{path} is damaged ({error}). Fetch the model again.") from error


def locate(model: str) -> Checkpoint:
    """Find a folder, or a hub model as `name` or `name@revision`. A cached one needs no network."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        if not _is_whole(folder):
            raise InputError(
                f"{model} is not a whole model: it needs config.json, weights and a tokeniser, "
                "as save_pretrained writes them."
            )
        files = sorted(
            p for p in folder.rglob("*") if p.suffix in (*_SMALL_FILES, ".safetensors", ".bin")
        )
        revision = hashlib.sha256("".join(map(file_digest, files)).encode()).hexdigest()
        return Checkpoint(model, folder.resolve(), revision, on_hub=False)

    import huggingface_hub as hub

    name, _, wanted = model.partition("@")
    try:
        cached = hub.try_to_load_from_cache(name, "config.json", revision=wanted or None)
    except ValueError as error:
        raise InputError(f"the model {model} is neither a folder nor a hub name.") from error
    path = Path(cached).parent if isinstance(cached, str) else None
    if path is None or not _is_whole(path):
        path = _download(name, wanted or None)
    return Checkpoint(name, path, path.name, on_hub=True)


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, read again only when the file has changed."""
    status = path.stat()
    return _digest(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.lru_cache(maxsize=4096)
def _digest(path: Path, *_stamps: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_whole(folder: Path) -> bool:
    def has_weights(name: str) -> bool:
        if (index := folder / f"{name}.index.json").is_file():
            shards = json.loads(index.read_bytes())["weight_map"].values()
            return all((folder / shard).is_file() for shard in shards)
        return (folder / name).is_file()

    has_vocabulary = any(any(folder.glob(pattern)) for pattern in _VOCABULARIES)
    return (folder / "config.json").is_file() and has_vocabulary and any(map(has_weights, _WEIGHTS))


@functools.cache
def _listing(name: str, revision: str | None) -> tuple[str, dict[str, int | None]]:
    """A hub model's commit, and the size of each of its files."""
    import huggingface_hub as hub

    try:
        info = hub.HfApi().model_info(
            name, revision=revision, files_metadata=True, timeout=_TIMEOUT
        )
    except Exception as error:  # the hub's client has no common base for network errors
        raise InputError(
            f"cannot get the model {name}: it is not a folder or in the cache, and the hub said "
            f"{str(error).strip().splitlines()[0][:120]!r}. Check the name and the network, or "
            f"run `hf download {name}` elsewhere and give its folder as the model."
        ) from error
    return str(info.sha), {file.rfilename: file.size for file in info.siblings or ()}


def _download(name: str, revision: str | None) -> Path:
    import huggingface_hub as hub

    commit, sizes = _listing(name, revision)
    top = [file for file in sizes if "/" not in file]
    for stem, _, suffix in (weights.partition(".") for weights in _WEIGHTS):
        if large := [
            f
            for f in top
            if f == f"{stem}.{suffix}" or (f.startswith(f"{stem}-") and f.endswith(suffix))
        ]:
            break
    else:
        raise InputError(f"{name} has no PyTorch weights on the hub. Choose another model.")
    files = large + [file for file in top if file.endswith(_SMALL_FILES)]
    try:
        size = sum(
            sizes[f] or hub.get_hf_file_metadata(hub.hf_hub_url(name, f, revision=commit)).size or 0
            for f in large
        )
        log.warning("Downloading %s (%s MB) to the Hugging Face cache.", name, f"{size / 1e6:,.0f}")
        path = Path(hub.snapshot_download(name, revision=revision, allow_patterns=files))
    except Exception as error:
        raise InputError(f"downloading {name} failed ({error}). Run again to resume.") from error
    return path

"""Writing files whole or not at all."""

import gzip
import json
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from manyref.runtime.errors import InputError

StrPath = str | os.PathLike[str]


def cache_folder() -> Path:
    """The folder named by MANYREF_CACHE, or the user's cache folder."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "manyref")
    try:
        return Path(os.environ.get("MANYREF_CACHE") or default).expanduser()
    except RuntimeError:
        raise OSError("there is no home folder for the cache. Set MANYREF_CACHE.") from None


def check_targets(targets: Iterable[Path | None], inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse, before any work, a target that cannot be written or that is an input or another target."""
    taken = {Path(path).resolve() for path in inputs if path}
    for target in filter(None, targets):
        place = target.resolve()
        if place in taken:
            raise InputError(f"{target} is already read or written by this run. Use another name.")
        if target.is_dir():
            raise InputError(f"{target} is a folder. Name a file to write.")
        if not is_stream(target) and not os.access(place.parent, os.W_OK):
            raise InputError(f"cannot write {target}: its folder is missing or read-only.")
        taken.add(place)


def is_stream(path: Path) -> bool:
    """Whether a path is /dev/stdout, a pipe or the like, which cannot be replaced."""
    return path.exists() and not path.is_file()


@contextmanager
def atomic(path: StrPath) -> Iterator[Path]:
    """Yield the path of a draft to write. The draft replaces `path` only if the block succeeds."""
    if is_stream(Path(path)):
        yield Path(path)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_json(path: StrPath, value: object) -> None:
    """Write one JSON document atomically."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")


def write_jsonl(path: StrPath, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write JSON Lines atomically, gzipped if the name ends in .gz."""
    opener = gzip.open if str(path).lower().endswith(".gz") else open
    with atomic(path) as draft, opener(draft, "wt", encoding="utf-8", newline="") as file:
        encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
        for row in rows:
            file.write(encode(row) + "\n")

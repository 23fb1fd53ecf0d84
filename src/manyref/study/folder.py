"""Reading and writing the files in a study's folder, apart from its ratings and its wording."""

import json
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from enum import Enum
from pathlib import Path
from typing import Any

from manyref.data.content import read_text
from manyref.runtime.errors import InputError
from manyref.runtime.files import write_json, write_jsonl, write_text
from manyref.study.groups import Group, group_of

_SHORTEST_SECRET = 12  # characters


class Kind(Enum):
    """The two kinds of study. The value is stored as `format` in study.json."""

    TRADEOFF = 1
    COMPARISON = 2


def read_design(folder: Path) -> dict[str, Any]:
    """Read study.json, which records how the study was made."""
    return dict(json.loads((folder / "study.json").read_bytes()))


def kind_of(folder: Path) -> Kind:
    """Return the kind of study that a folder holds, and refuse a folder that holds none."""
    try:
        version = read_design(folder)["format"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder} is not a study. Make one with `manyref study compare` or `prepare`."
        ) from None
    try:
        return Kind(version)
    except ValueError:
        raise InputError(f"{folder} was made by a newer manyref. Upgrade to open it.") from None


def check_target(folder: Path, kind: Kind) -> None:
    """Refuse, before any work, a folder that holds anything but a study of this kind."""
    in_use = folder.exists() and (not folder.is_dir() or any(folder.iterdir()))
    if in_use and kind_of(folder) is not kind:
        raise InputError(f"{folder} holds another kind of study. Name a new folder.")


def write_study(
    folder: Path, kind: Kind, design: Mapping[str, Any], groups: Sequence[Group], wording: str
) -> None:
    """Write the design and the groups. Ratings, wording and the secret are never replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    write_json(folder / "study.json", {"format": kind.value, **design})
    write_jsonl(folder / "groups.jsonl", map(asdict, groups))
    if not (folder / "study.toml").exists():
        write_text(folder / "study.toml", wording)
    if not (folder / "secret").exists():
        (folder / "secret").touch(mode=0o600)
        (folder / "secret").write_text(secrets.token_urlsafe(24) + "\n")


def read_groups(folder: Path) -> list[Group]:
    """Read the groups that raters are to rate."""
    kind_of(folder)
    path, groups = folder / "groups.jsonl", []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            if line.strip():
                groups.append(group_of(json.loads(line)))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"{path}, line {number} is not a group ({error!r}). Prepare again."
            ) from None
    return groups


def read_secret(folder: Path) -> str:
    """Read the password of the researcher's pages."""
    path = folder / "secret"
    secret = read_text(path).strip() if path.is_file() else ""
    if len(secret) < _SHORTEST_SECRET:
        raise InputError(f"{path} must hold a secret of at least {_SHORTEST_SECRET} characters.")
    return secret

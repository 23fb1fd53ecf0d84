"""study.toml: the researcher's wording and settings."""

import tomllib
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from manyref.data.content import read_text
from manyref.runtime.errors import InputError, suggest

_MAY_BE_ZERO = ("check_every", "max_failed_checks")


@dataclass(frozen=True)
class Wording:
    """The file's contents. Its own comments explain them."""

    title: str
    consent: str
    instructions: str
    standard: float
    standard_reference: int
    raters_per_group: int
    groups_per_rater: int
    lease_minutes: float
    check_every: int
    max_failed_checks: int
    completion_code: str
    criteria: dict[str, str]
    practice: dict[str, Any]


def default_wording() -> str:
    """The file that a new study starts with."""
    return resources.files("manyref.study").joinpath("study.toml").read_text(encoding="utf-8")


def read_wording(folder: Path) -> Wording:
    """Read and check a study's file. A setting that it lacks takes the default."""
    path, defaults = folder / "study.toml", tomllib.loads(default_wording())
    try:
        given = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    for key, value in given.items():
        if key not in defaults:
            raise InputError(f"{path}: unknown setting {key!r}.{suggest(key, defaults)}")
        kinds = (int, float) if key in ("standard", "lease_minutes") else (type(defaults[key]),)
        if type(value) not in kinds or (
            int in kinds and not (value > 0 or (value == 0 and key in _MAY_BE_ZERO))
        ):
            raise InputError(
                f"{path}: {key} cannot be {value!r}. Write it like {defaults[key]!r:.40}."
            )
    given["practice"] = defaults["practice"] | given.get("practice", {})
    wording = Wording(**defaults | given)
    options, hints = wording.practice["options"], wording.practice["hints"]
    if not (wording.criteria and options and isinstance(options, list) and isinstance(hints, dict)):
        raise InputError(
            f"{path} needs a criterion, a list of practice options, and a table of hints."
        )
    return wording

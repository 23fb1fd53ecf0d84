"""Reading study.toml, which holds the researcher's wording and settings."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from manyref.data.content import read_text
from manyref.report.pages import render
from manyref.runtime.errors import InputError, suggest
from manyref.study.folder import Kind, kind_of

USUAL_QUOTAS = {"groups_per_rater": 10, "lease_minutes": 20, "check_every": 4}
_MAY_BE_ZERO = ("check_every", "max_failed_checks")
_MAY_HAVE_DECIMALS = ("standard", "lease_minutes")


@dataclass(frozen=True)
class Wording:
    """The contents of study.toml. The comments in templates/study.toml explain each setting."""

    kind: Kind
    title: str
    consent: str
    instructions: str
    raters_per_group: int
    groups_per_rater: int
    lease_minutes: float
    check_every: int
    max_failed_checks: int
    completion_code: str
    failed_code: str
    declined_code: str
    full_code: str
    criteria: dict[str, str]
    practice: dict[str, Any]
    # Only a trade-off study sets these.
    standard: float = 100
    standard_reference: int = 2
    # Only a comparison sets these.
    show_references: bool = False
    markdown: bool = False


def default_wording(kind: Kind, **quotas: int) -> str:
    """Return the study.toml that a new study starts with. `quotas` replace those in USUAL_QUOTAS."""
    values = USUAL_QUOTAS | quotas | {"comparison": kind is Kind.COMPARISON}
    return render("study.toml", "manyref.study", **values).rstrip() + "\n"


def read_wording(folder: Path) -> Wording:
    """Read and check a study's study.toml. A setting that the file lacks gets its default."""
    kind, path = kind_of(folder), folder / "study.toml"
    defaults = tomllib.loads(default_wording(kind))
    try:
        given = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    for key, value in given.items():
        if key not in defaults:
            raise InputError(f"{path}: unknown setting {key!r}.{suggest(key, defaults)}")
        if not _fits(key, value, defaults[key]):
            raise InputError(
                f"{path}: {key} cannot be {value!r:.80}. Write it like {defaults[key]!r:.60}."
            )
    given["practice"] = defaults["practice"] | given.get("practice", {})
    return Wording(kind, **defaults | given)


def _fits(key: str, value: Any, default: Any) -> bool:
    """Return whether a setting's value has the same type as its default, and is in range."""
    if type(default) is int:
        kinds = (int, float) if key in _MAY_HAVE_DECIMALS else (int,)
        return type(value) in kinds and (value > 0 or (value == 0 and key in _MAY_BE_ZERO))
    if type(value) is not type(default):
        return False
    if isinstance(value, list):
        return bool(value) and all(_fits(key, item, default[0]) for item in value)
    if key == "practice":
        return all(_fits(name, value[name], default[name]) for name in value.keys() & default)
    if key == "criteria":
        return bool(value) and all(isinstance(question, str) for question in value.values())
    return True

"""A study's folder, and the groups of options in it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from manyref.data.content import Content
from manyref.data.formats.json_values import json_values
from manyref.runtime.errors import InputError

FORMAT = 1  # of the folder and of groups.jsonl


@dataclass(frozen=True)
class Option:
    """One candidate for the output that varies."""

    text: str
    accuracy: float
    diversity: float
    distance: float


@dataclass(frozen=True)
class OptionGroup:
    """Options at about one distance from the plane between `references[0]` and `references[1]`."""

    id: str
    example: str
    source: str | None
    references: list[str]
    fixed: str | list[str]
    distance: float
    options: list[Option]

    @property
    def earlier(self) -> list[str]:
        """The fixed outputs, as a list."""
        return [self.fixed] if isinstance(self.fixed, str) else self.fixed

    def to_row(self) -> dict[str, Any]:
        """A line of groups.jsonl."""
        return asdict(self)

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "OptionGroup":
        """Read a line of groups.jsonl."""
        options = [
            Option(o["text"], *(float(o[k]) for k in ("accuracy", "diversity", "distance")))
            for o in row["options"]
        ]
        example = str(row.get("example") or row["source"])
        return cls(
            str(row["id"]),
            example,
            row["source"],
            row["references"],
            row["fixed"],
            float(row["distance"]),
            options,
        )


def check_study(folder: Path) -> None:
    """Refuse a folder that is not a study which this version can read."""
    try:
        version = json.loads((folder / "study.json").read_bytes())["format"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder} is not a study. Make one with `manyref study prepare`."
        ) from None
    if version != FORMAT:
        raise InputError(f"{folder} was made by a newer manyref. Upgrade to open it.")


def read_groups(folder: Path) -> list[OptionGroup]:
    """The groups to rate."""
    check_study(folder)
    file, groups = Content(folder / "groups.jsonl"), []
    for line, row in json_values(file):
        try:
            groups.append(OptionGroup.from_row(row))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"{file.name}, line {line} is not a group ({error!r}). Prepare again."
            ) from None
    return groups

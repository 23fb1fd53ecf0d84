"""The rows that `quality` is fitted on, and the seeded choices that make them.

Each source belongs to one of `FOLDS` folds, and so does each family of non-answers, so a fit that
leaves out a fold has seen neither.
"""

import csv
import re
import tomllib
import zlib
from dataclasses import dataclass
from pathlib import Path

from tests import shared

FOLDS = 4
WRITTEN = Path(__file__).with_name("written")
WORDINGS = tomllib.loads((WRITTEN / "wordings.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Answer:
    """An output to learn from. `kind` is "real", "rambling", a kind of junk, or else "rated"."""

    dataset: str
    source: str
    output: str
    kind: str
    fold: int
    rating: float | None = None  # from 0 to 1


@dataclass(frozen=True)
class Prompt:
    """A source with real answers to it. `task` fills the gap in "I can't ..."."""

    source: str
    outputs: list[str]
    task: str = "do that"


def fold_of(text: str) -> int:
    return zlib.crc32(text.encode()) % FOLDS


def sample(items: list, count: int, seed: str = "") -> list:
    """A seeded sample. A larger one starts with the smaller."""
    return sorted(items, key=lambda item: zlib.crc32(f"{seed}{item}".encode()))[:count]


def table(name: str) -> list[dict[str, str]]:
    """The rows of a file of model-written texts, in which a line break is spelled out."""
    with (WRITTEN / name).open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [{key: text.replace("\\n", "\n") for key, text in row.items()} for row in rows]


def prompts_in(name: str, key: str, count: int, each: int = 1) -> list[Prompt]:
    """Some sources of a data set, each with a few of the texts under `key`."""
    texts: dict[str, set[str]] = {}
    for row in shared.rows(name):
        texts.setdefault(row["source"], set()).update(row[key])
    english = [source for source in texts if len(re.findall("[^ -~\n]", source)) < 9]
    return [Prompt(s, sample(list(texts[s]), each)) for s in sample(english, count)]

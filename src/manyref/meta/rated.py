"""Rated data: examples with human ratings, or pairs of a better and a worse output."""

import functools
import random
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from manyref.data.arguments import from_rows
from manyref.data.catalogue import DATASETS, find_dataset
from manyref.data.cells import as_number, as_outputs
from manyref.data.columns import Columns, normalise
from manyref.data.datasets import fetch, splits
from manyref.data.example import Example
from manyref.data.reader import read_table, system_names
from manyref.meta.protocols import Protocol, protocol_of
from manyref.runtime.errors import InputError, require_extra
from manyref.runtime.files import StrPath
from manyref.stats.types import Floats, Ints


@dataclass
class Rated:
    """Rated rows, sorted by source. A row is one example, or for a ranked pair the better and worse."""

    name: str
    rows: list[tuple[Example, ...]]
    sources: Ints  # a number for each row's source, from 0
    ratings: dict[str, Floats]  # by aspect; NaN where a row has none
    protocol: Protocol

    @property
    def paired(self) -> bool:
        """Whether the rows are ranked pairs."""
        return len(self.rows[0]) == 2

    @property
    def source_count(self) -> int:
        """The number of different sources."""
        return int(self.sources.max()) + 1

    def subset(self, at: Sequence[int] | Ints) -> "Rated":
        """The rows at some positions, with their sources numbered from 0 again."""
        return replace(
            self,
            rows=[self.rows[n] for n in at],
            sources=np.unique(self.sources[at], return_inverse=True)[1],
            ratings={aspect: values[at] for aspect, values in self.ratings.items()},
        )

    def shuffled_sources(self, seed: int) -> Ints:
        """For each row, the place of its source in a random order."""
        places = random.Random(seed).sample(range(self.source_count), self.source_count)
        return np.array(places)[self.sources]


def load_rated(
    data: Any,
    data_dir: StrPath | None = None,
    columns: Columns | None = None,
    human: Sequence[str] = (),
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    format: str | Sequence[str] | None = None,
) -> Rated:
    """Load a named data set, a file, or rows.

    `limit` keeps that many rows from the first sources, and `sample` that many from sources in a
    random order.
    """
    if limit is not None and sample is not None:
        raise InputError("give --limit or --sample, not both.")
    if (size := limit if sample is None else sample) is not None and size < 2:
        raise InputError(f"a statistic needs at least two rows, not {size}.")
    protocol = Protocol()
    if not isinstance(data, str | Path):
        name, examples = "rows", from_rows(data)
    elif _is_a_file(data):
        columns = replace(columns or Columns(), other=tuple(human))
        name = system_names([data])[0]
        examples = list(read_table(data, columns=columns, format=format, merge=False))
    else:
        dataset = find_dataset(str(data))
        name, protocol = dataset.name, protocol_of(dataset)
        examples = from_rows(splits(dataset, fetch(dataset, data_dir))[name])
    rated = _rated(name, examples, protocol, human)
    if size is not None:
        places = rated.sources if sample is None else rated.shuffled_sources(seed)
        rated = rated.subset(np.sort(np.argsort(places, kind="stable")[:size]))
    if protocol.detokenize:
        rated.rows = [tuple(map(_detokenized, row)) for row in rated.rows]
    return rated


def _is_a_file(data: str | Path) -> bool:
    """Whether an argument names a file. A folder with a data set's name stands for that data set."""
    path = Path(data)
    is_named_set = path.is_dir() and str(data).lower() in DATASETS
    return str(data) == "-" or (path.exists() and not is_named_set)


class _Entry(NamedTuple):
    """One row, with the number of its source and its rating for each aspect."""

    source: int
    row: tuple[Example, ...]
    ratings: dict[str, float]


def _rated(name: str, examples: list[Example], protocol: Protocol, human: Sequence[str]) -> Rated:
    numbers: dict[Hashable, int] = {}
    entries = []
    for position, example in enumerate(examples):
        subject = example.source or example.id or tuple(sorted(example.references))
        key = example.id if protocol.level == "source" else subject
        source = numbers.setdefault(key or position, len(numbers))
        try:
            entries.append(_entry(example, source, protocol, human))
        except InputError as error:
            raise InputError(f"{example.label}: {error}") from None
    if len({len(entry.row) for entry in entries}) > 1:
        raise InputError(f"{name} mixes rated rows and ranked pairs. Put them in two files.")
    entries.sort(key=lambda entry: entry.source)
    aspects = dict.fromkeys(aspect for entry in entries for aspect in entry.ratings)
    missing = [column for column in human if normalise(column) not in aspects]
    if missing or not aspects:
        raise InputError(
            f"{name} has no {missing or 'ratings'}. Rows need `human`, or `better` and `worse`; "
            f"--human names another column. They have {list(examples[0].columns)}."
        )
    ratings = {a: np.array([entry.ratings.get(a, np.nan) for entry in entries]) for a in aspects}
    sources = np.array([entry.source for entry in entries])
    return Rated(name, [entry.row for entry in entries], sources, ratings, protocol)


def _entry(example: Example, source: int, protocol: Protocol, human: Sequence[str]) -> _Entry:
    cells = {normalise(str(key)): value for key, value in example.columns.items()}
    if "better" in cells and "worse" in cells and not human:
        pair = (replace(example, outputs=as_outputs(cells[side])) for side in ("better", "worse"))
        return _Entry(source, tuple(pair), {protocol.aspect: 1.0})
    return _Entry(source, (example,), _ratings(cells, human))


def _ratings(cells: dict[str, Any], human: Sequence[str]) -> dict[str, float]:
    """A row's ratings by aspect: the columns named in `human`, or else those that say "human"."""
    found: dict[str, Any] = {}
    for column, value in cells.items():
        if column == "human" and isinstance(value, Mapping):
            found |= {normalise(str(aspect)): rating for aspect, rating in value.items()}
        elif named := re.fullmatch(r"human(?:[._](.+))?", column):
            found[named[1] or column] = value
    if human:
        every = cells | found
        found = {name: every[name] for name in map(normalise, human) if name in every}
    return {aspect: as_number(value) for aspect, value in found.items()}


def _detokenized(example: Example) -> Example:
    return replace(
        example,
        outputs=tuple(map(_detokenize, example.outputs)),
        references=tuple(map(_detokenize, example.references)),
        source=example.source and _detokenize(example.source),
    )


@functools.lru_cache(maxsize=4096)
def _detokenize(text: str) -> str:
    # Moses joins 's only to a letter or digit, and sacremoses to anything: hide the rest.
    guarded = re.sub(r"(?<=[\W_]) (?='[^\W\d_])", " \ue000", text)
    return str(_moses().detokenize(guarded.split(" "))).replace("\ue000", "")


@functools.cache
def _moses() -> Any:
    require_extra("datasets", "sacremoses")
    from sacremoses import MosesDetokenizer

    return MosesDetokenizer(lang="en")
